/* Sees what the launching threads and their workers were doing in the gaps and in the calls. */
#include "analysis/gpu_gaps/builder.h"
#include "base/hash.h"

/* A fork server or a shell may stand between a program and its workers. */
#define MOST_GENERATIONS 4

struct placer {
    struct gap_builder *builder;
    struct map sightings;
    uint32_t *feeders; /* by process, plus one: itself or its nearest ancestor that has gaps */
};

static bool has_gaps(const struct gap_builder *builder, uint32_t process)
{
    return process < builder->gpus.count && builder->gpus.items[process].count;
}

static uint32_t *find_feeders(const struct gap_builder *builder)
{
    const struct run_process *processes = builder->run->processes.items;
    uint32_t count = (uint32_t)builder->run->processes.count;
    uint32_t *feeders = must_calloc(count, sizeof(*feeders));
    struct map by_pid = {0};

    for (uint32_t i = 0; i < count; i++)
        if (processes[i].pid)
            map_put(&by_pid, map_pair(processes[i].part, (uint32_t)processes[i].pid), i + 1);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t link = i + 1;

        for (int up = 0; link && up < MOST_GENERATIONS && !has_gaps(builder, link - 1); up++)
            link = map_get(&by_pid,
                           map_pair(processes[i].part, (uint32_t)processes[link - 1].parent_pid));
        feeders[i] = link && has_gaps(builder, link - 1) ? link : 0;
    }
    map_free(&by_pid);
    return feeders;
}

static void add_sighting(struct placer *placer, enum witness witness, uint32_t subject,
                         uint32_t stack, uint64_t ns)
{
    struct gap_builder *builder = placer->builder;
    struct sighting added = {witness, subject, stack, 0};
    uint32_t index = FIND_OR_ADD(&builder->sightings, &placer->sightings, added, witness, subject,
                                 gaps_line_key(builder->run, builder->frames[stack]));

    builder->sightings.items[index].ns += ns;
}

/* Calls have no stacks, but the samples in them do. */
static void place_in_call(struct placer *placer, const struct host_sample *sample, uint32_t process)
{
    struct spill *waits = &placer->builder->waits;
    uint64_t time =
        sample->time - (sample->is_waiting ? MIN(sample->weight_ns / 2, sample->time) : 0);
    uint64_t first = gaps_find_wait(placer->builder, process, time);

    for (uint64_t i = first; i < MIN(waits->count, first + WAITS_TO_SEARCH); i++) {
        const struct gpu_call *call = spill_read(waits, i);

        if (call->track != sample->track)
            continue;
        if (call->suspect && call->start <= time)
            add_sighting(placer, SEEN_IN_CALL, call->suspect - 1, sample->stack, sample->weight_ns);
        return;
    }
}

static void place_in_gap(struct placer *placer, const struct host_sample *sample,
                         const struct host_gap *gap, uint64_t ns)
{
    uint32_t link = sample->track + 1;
    bool is_launcher = link == gap->tracks[0] || link == gap->tracks[1];

    if (!sample->is_waiting)
        add_sighting(placer, is_launcher ? SEEN_RUNNING : SEEN_WORKING, gap->stall, sample->stack,
                     ns);
    else if (link == gap->tracks[0])
        add_sighting(placer, SEEN_WAITING, gap->stall, sample->stack, ns);
    else if (placer->builder->run->tracks.items[sample->track].process != gap->process &&
             placer->builder->owners[sample->stack].is_own)
        add_sighting(placer, SEEN_WORKER_WAITING, gap->stall, sample->stack, ns);
}

static int compare_gaps(const void *left, const void *right)
{
    const struct host_gap *a = left, *b = right;

    return a->gpu != b->gpu ? COMPARE(a->gpu, b->gpu) : COMPARE(a->end, b->end);
}

/* A sample of the CPU stands at its time, and a wait ends there. */
static void place_in_gaps(struct placer *placer, const struct host_sample *sample, uint32_t feeder,
                          uint32_t gpu)
{
    struct spill *gaps = &placer->builder->gaps;
    uint64_t start = sample->time - (sample->is_waiting ? MIN(sample->weight_ns, sample->time) : 0);

    for (uint64_t i =
             spill_find(gaps, &(struct host_gap){.end = start + 1, .gpu = gpu}, compare_gaps);
         i < gaps->count; i++) {
        const struct host_gap *gap = spill_read(gaps, i);

        if (gap->gpu != gpu || gap->start > sample->time)
            return;
        if (gap->process == feeder)
            place_in_gap(placer, sample, gap,
                         sample->is_waiting ? MIN(gap->end, sample->time) - MAX(gap->start, start)
                                            : sample->weight_ns);
    }
}

void gaps_place_samples(struct gap_builder *builder)
{
    struct placer placer = {builder, .feeders = find_feeders(builder)};

    for (uint64_t i = 0; i < builder->samples.count; i++) {
        const struct host_sample *sample = spill_read(&builder->samples, i);
        uint32_t process = builder->run->tracks.items[sample->track].process;
        uint32_t link = placer.feeders[process];

        place_in_call(&placer, sample, process);
        if (link)
            vec_each (gpu, &builder->gpus.items[link - 1])
                place_in_gaps(&placer, sample, link - 1, *gpu);
    }
    free(placer.feeders);
    map_free(&placer.sightings);
}
