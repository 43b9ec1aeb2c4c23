/* Takes the GPUs' work, the calls of their APIs and the samples from a replay, and sorts them. */
#include "analysis/gpu_gaps/builder.h"

static void see_slice(void *context, const struct slice *slice)
{
    struct gap_builder *builder = context;
    const struct run *run = builder->run;
    const struct track *track = &run->tracks.items[slice->track];
    const struct shape *shape = &run->shapes.items[slice->shape];

    if (track->gpu && category_is_gpu_work(run->labels.items[slice->label].category))
        spill_push(&builder->work,
                   &(struct gpu_work){slice->start, slice->end, slice->flow, slice->bytes,
                                      track->gpu - 1, track->process, slice->label, slice->origin,
                                      shape->operation == GPU_HOST_TO_DEVICE ||
                                          shape->operation == GPU_DEVICE_TO_HOST,
                                      shape->host_memory});
}

/* Both vendors, and their drivers' APIs, use these words. Freeing waits for the whole GPU. */
static bool may_wait(const char *call)
{
    return strstr(call, "Synchronize") || strstr(call, "Memcpy") || strstr(call, "Free");
}

static void see_end(void *context, const struct region *region)
{
    struct gap_builder *builder = context;
    const struct label *label = &builder->run->labels.items[region->label];

    if (!category_is_gpu_call(label->category))
        return;

    struct gpu_call call = {region->start, region->end,
                            region->flow,  builder->run->tracks.items[region->track].process,
                            region->track, .label = region->label};
    if (call.flow)
        spill_push(&builder->launches, &call);
    if (call.end - call.start > CLOCK_SLACK_NS && may_wait(label->name))
        spill_push(&builder->waits, &call);
}

static void see_sample(void *context, const struct sample *sample)
{
    struct gap_builder *builder = context;

    spill_push(&builder->samples,
               &(struct host_sample){sample->time, sample->weight_ns, sample->track, sample->stack,
                                     sample->flags & SAMPLE_WAITING});
}

static int compare_work(const void *left, const void *right)
{
    const struct gpu_work *a = left, *b = right;

    return a->gpu != b->gpu ? COMPARE(a->gpu, b->gpu) : COMPARE(a->start, b->start);
}

static int compare_launches(const void *a, const void *b)
{
    return COMPARE(((const struct gpu_call *)a)->flow, ((const struct gpu_call *)b)->flow);
}

static int compare_ends(const void *left, const void *right)
{
    const struct gpu_call *a = left, *b = right;

    return a->process != b->process ? COMPARE(a->process, b->process) : COMPARE(a->end, b->end);
}

void gaps_gather_events(struct gap_builder *builder, const struct selection *selection)
{
    replay(builder->run, selection,
           &(struct visitor){.end = see_end, .slice = see_slice, .sample = see_sample}, builder,
           "explaining the GPU's idle time");
    spill_sort(&builder->work, compare_work);
    spill_sort(&builder->launches, compare_launches);
    spill_sort(&builder->waits, compare_ends);
}

/* A kind of call is taken to launch work if it has done so in that process. */
void gaps_find_lost_work(struct gap_builder *builder)
{
    struct spill *calls = &builder->launches;
    struct map launchers = {0};

    for (uint64_t i = 0; i < builder->work.count; i++) {
        struct gpu_call key = {.flow =
                                   ((const struct gpu_work *)spill_read(&builder->work, i))->flow};

        for (uint64_t at = spill_find(calls, &key, compare_launches);
             at < calls->count && !compare_launches(spill_read(calls, at), &key); at++) {
            struct gpu_call *call = spill_change(calls, at);

            call->has_work = true;
            map_put(&launchers, map_pair(call->process, call->label), 1);
        }
    }
    for (uint64_t i = 0; i < calls->count; i++) {
        const struct gpu_call *call = spill_read(calls, i);

        if (!call->has_work && map_get(&launchers, map_pair(call->process, call->label)))
            spill_push(&builder->lost, call);
    }
    spill_sort(&builder->lost, compare_ends);
    map_free(&launchers);
}

bool gaps_has_lost_work(struct gap_builder *builder, uint32_t process, uint64_t from, uint64_t to)
{
    struct spill *lost = &builder->lost;
    uint64_t index =
        spill_find(lost, &(struct gpu_call){.end = from, .process = process}, compare_ends);
    const struct gpu_call *call = index < lost->count ? spill_read(lost, index) : NULL;

    return call && call->process == process && call->end <= to;
}

const struct gpu_call *gaps_find_launch(struct gap_builder *builder, uint64_t flow)
{
    struct spill *launches = &builder->launches;
    uint64_t index = spill_find(launches, &(struct gpu_call){.flow = flow}, compare_launches);
    const struct gpu_call *call = index < launches->count ? spill_read(launches, index) : NULL;

    return call && call->flow == flow ? call : NULL;
}

uint64_t gaps_find_wait(struct gap_builder *builder, uint32_t process, uint64_t time)
{
    return spill_find(&builder->waits, &(struct gpu_call){.end = time, .process = process},
                      compare_ends);
}
