/* The overview of a run in time: what its CPUs, threads, GPUs and ranks did in each bin. */
#include <inttypes.h>

#include "analysis/parallel/roles.h"
#include "analysis/parallel/steps.h"
#include "export/html/counter_lanes.h"
#include "export/html/gpu_counters.h"

/* The functions that have a colour of their own. The rest share one more layer. */
#define NAMED_LAYERS 6

struct thread_lane {
    double *running, *communicating;
    uint32_t open_calls;
};

struct gpu_lane {
    struct cover cover; /* first, so that its callback finds the rest */
    const struct bins *bins;
    double *busy;
};

struct overview {
    const struct profile *profile;
    struct bins bins;
    uint8_t *roles;
    const struct function *named[NAMED_LAYERS];
    double *layers[NAMED_LAYERS + 1];
    VEC(struct thread_lane) threads; /* by track */
    VEC(struct gpu_lane) gpus;
    struct counter_lanes counters;
};

static void on_sample(void *context, const struct sample *sample)
{
    struct overview *overview = context;
    const struct run *run = overview->profile->run;
    uint32_t function = run->paths.items[run->stacks.items[sample->stack].path].function;
    uint64_t start = sample->time - MIN(sample->weight_ns, sample->time);
    size_t layer = 0;

    if (sample->flags & SAMPLE_WAITING)
        return;
    while (layer < NAMED_LAYERS && overview->named[layer] != &run->functions.items[function])
        layer++;
    bins_add(&overview->bins, &overview->layers[layer], start, sample->time, 1);
    bins_add(&overview->bins, &vec_at(&overview->threads, sample->track)->running, start,
             sample->time, 1);
}

/* NULL unless the label is a call that communicates. */
static struct thread_lane *caller_of(struct overview *overview, uint32_t track, uint32_t label)
{
    return overview->roles && role_communicates(overview->roles[label])
               ? vec_at(&overview->threads, track)
               : NULL;
}

static void on_begin(void *context, const struct region *region)
{
    struct thread_lane *lane = caller_of(context, region->track, region->label);

    if (lane)
        lane->open_calls++;
}

static void on_end(void *context, const struct region *region)
{
    struct overview *overview = context;
    struct thread_lane *lane = caller_of(overview, region->track, region->label);

    if (lane && !--lane->open_calls)
        bins_add(&overview->bins, &lane->communicating, region->start, region->end, 1);
}

static void on_repeat(void *context, const struct repeat *repeat)
{
    struct overview *overview = context;
    struct thread_lane *lane = caller_of(overview, repeat->track, repeat->label);

    if (lane && !lane->open_calls && repeat->end > repeat->start)
        bins_add(&overview->bins, &lane->communicating, repeat->start, repeat->end,
                 (double)repeat_waiting_ns(repeat) / (double)(repeat->end - repeat->start));
}

static void add_busy(struct cover *cover, struct interval busy)
{
    struct gpu_lane *lane = (struct gpu_lane *)cover;

    bins_add(lane->bins, &lane->busy, busy.start, busy.end, 1);
}

static void on_slice(void *context, const struct slice *slice)
{
    struct overview *overview = context;
    const struct run *run = overview->profile->run;
    uint32_t gpu = run->tracks.items[slice->track].gpu;

    if (!gpu || !category_is_gpu_work(run->labels.items[slice->label].category))
        return;

    struct gpu_lane *lane = vec_at(&overview->gpus, gpu - 1);
    lane->bins = &overview->bins;
    lane->cover.on_settled = add_busy;
    cover_add(&lane->cover, slice->start, slice->end);
}

static void on_value(void *context, const struct instant *value)
{
    counter_lanes_see(&((struct overview *)context)->counters, value);
}

static json_t *cpu_layers(struct overview *overview)
{
    json_t *layers = json_array();

    for (size_t i = 0; i <= NAMED_LAYERS; i++) {
        if (!overview->layers[i])
            continue;

        json_t *values = json_array();
        for (size_t bin = 0; bin < BIN_COUNT; bin++)
            json_array_append_new(values, real(round(overview->layers[i][bin] * 1e4) / 1e4));
        json_array_append_new(
            layers, OBJECT({"name", html_name(i < NAMED_LAYERS ? overview->named[i]->name : NULL)},
                           {"values", values}));
        free(overview->layers[i]);
    }
    return layers;
}

/* A thread, a GPU or a rank, and the share of each bin in which it was busy. It owns both. */
struct member {
    char *name;
    double *busy;
};

typedef VEC(struct member) member_vec;

/* A row shows the busiest of its members, so that one straggler among many still shows. */
static json_t *heat_map(member_vec members)
{
    size_t size = html_group_size(members.count);
    json_t *rows = json_array();

    for (size_t first = 0; first < members.count; first += size) {
        size_t last = MIN(first + size, members.count) - 1;
        json_t *percents = json_array();

        for (size_t bin = 0; bin < BIN_COUNT; bin++) {
            double most = 0;

            for (size_t i = first; i <= last; i++)
                most = fmax(most, members.items[i].busy[bin]);
            json_array_append_new(percents, json_integer(lround(100 * fmin(most, 1))));
        }
        json_array_append_new(
            rows, OBJECT({"name", html_group_name(must_strdup(members.items[first].name),
                                                  must_strdup(members.items[last].name))},
                         {"values", percents}));
    }
    vec_each (member, &members) {
        free(member->name);
        free(member->busy);
    }
    vec_free(&members);
    return OBJECT({"group_size", count(size)}, {"rows", rows});
}

static member_vec take_threads(struct overview *overview)
{
    member_vec members = {0};

    vec_each (lane, &overview->threads) {
        const struct track *track =
            &overview->profile->run->tracks.items[lane - overview->threads.items];

        if (lane->running)
            vec_push(&members,
                     (struct member){must_format("%s %" PRIu64, track->name, track->number),
                                     lane->running});
    }
    return members;
}

static member_vec take_gpus(struct overview *overview)
{
    const struct run *run = overview->profile->run;
    member_vec members = {0};
    bool has_hosts = false;

    vec_each (gpu, &run->gpus)
        has_hosts |= strcmp(gpu->host, run->gpus.items[0].host) != 0;
    vec_each (lane, &overview->gpus) {
        const struct gpu *gpu = &run->gpus.items[lane - overview->gpus.items];

        cover_length(&lane->cover);
        vec_each (busy, &lane->cover.recent)
            add_busy(&lane->cover, *busy);
        cover_free(&lane->cover);
        if (lane->busy)
            vec_push(&members,
                     (struct member){has_hosts ? must_format("%s:%u", gpu->host, gpu->index)
                                               : must_format("GPU %u", gpu->index),
                                     lane->busy});
    }
    return members;
}

static double sum_of(const double *lane)
{
    double sum = 0;

    for (size_t bin = 0; lane && bin < BIN_COUNT; bin++)
        sum += lane[bin];
    return sum;
}

/* A rank computes while it lives, and its thread that communicates most is in no such call. */
static member_vec computing_ranks(const struct overview *overview)
{
    const struct run *run = overview->profile->run;
    VEC(const double *) calls = {0};
    member_vec members = {0};

    vec_each (lane, &overview->threads) {
        const double **most =
            vec_at(&calls, run->tracks.items[lane - overview->threads.items].process);

        if (sum_of(lane->communicating) > sum_of(*most))
            *most = lane->communicating;
    }
    vec_each (rank, &overview->profile->parallel.ranks) {
        const struct run_process *process = &run->processes.items[rank->process];
        const double *communicating = *vec_at(&calls, rank->process);
        double *busy = must_calloc(BIN_COUNT, sizeof(*busy));

        bins_add(&overview->bins, &busy, process->has_start ? process->start : 0,
                 process->has_end ? process->end : UINT64_MAX, 1);
        for (size_t bin = 0; communicating && bin < BIN_COUNT; bin++)
            busy[bin] -= communicating[bin];
        vec_push(&members, (struct member){must_format("%u", rank->rank), busy});
    }
    vec_free(&calls);
    return members;
}

static void name_layers(struct overview *overview)
{
    size_t named = 0;

    vec_each (total, &overview->profile->functions)
        if (named < NAMED_LAYERS && total->self_ns > 2 * total->wait_ns)
            overview->named[named++] = total->function;
}

static struct bins bins_of(const struct profile *profile, const struct selection *selection)
{
    uint64_t end = selection->from + profile->wall_ns;

    vec_each (launch, &profile->run->launches)
        end = MAX(end, launch->end);
    return (struct bins){selection->from, MIN(end, selection->to)};
}

json_t *html_timeline(const struct profile *profile, const struct selection *selection)
{
    static const struct visitor visitor = {.begin = on_begin,
                                           .end = on_end,
                                           .repeat = on_repeat,
                                           .sample = on_sample,
                                           .slice = on_slice,
                                           .value = on_value};
    struct overview overview = {profile, .bins = bins_of(profile, selection)};
    bool has_ranks = profile->parallel.ranks.count && !selection_splits_processes(selection);

    if (profile->run->is_folded || overview.bins.to <= overview.bins.from)
        return json_null();
    overview.roles = has_ranks ? roles_of_labels(profile->run) : NULL;
    overview.counters = (struct counter_lanes){profile->run, .bins = &overview.bins};
    name_layers(&overview);
    replay(profile->run, selection, &visitor, &overview, "drawing the timeline");

    json_t *timeline = OBJECT(
        {"from_s", seconds(overview.bins.from)},
        {"span_s", seconds(overview.bins.to - overview.bins.from)}, {"cpu", cpu_layers(&overview)},
        {"threads", heat_map(take_threads(&overview))}, {"gpus", heat_map(take_gpus(&overview))},
        {"ranks", heat_map(has_ranks ? computing_ranks(&overview) : (member_vec){0})});
    counter_lanes_finish(&overview.counters, timeline);
    html_add_gpu_counter_lanes(timeline, profile, &overview.bins);
    vec_each (lane, &overview.threads)
        free(lane->communicating);
    vec_free(&overview.threads);
    vec_free(&overview.gpus);
    free(overview.roles);
    return timeline;
}
