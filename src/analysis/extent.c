#include "analysis/extent.h"

#include <math.h>

#include "analysis/team.h"
#include "base/cover.h"

struct stay {
    size_t depth;
    uint64_t folded_ns;
    bool is_seen;
};

/* Nodes are measured one by one, so that the result does not depend on who replays which. */
struct meter {
    const struct run *run;
    VEC(struct stay) stays; /* by track */
    struct cover cover;
    uint32_t part;
    uint64_t longest_ns;
};

static void finish_part(struct meter *meter)
{
    uint64_t ns = cover_length(&meter->cover);

    meter->longest_ns = MAX(meter->longest_ns, ns);
    cover_free(&meter->cover);
    meter->cover = (struct cover){0};
}

static void add_span(struct meter *meter, uint32_t track, uint64_t start, uint64_t end)
{
    const struct run *run = meter->run;
    uint32_t part = run->processes.items[run->tracks.items[track].process].part;

    if (part != meter->part)
        finish_part(meter);
    meter->part = part;
    cover_add(&meter->cover, start, end);
}

static void on_begin(void *context, const struct region *region)
{
    struct stay *stay = vec_at(&((struct meter *)context)->stays, region->track);

    stay->depth++;
    stay->is_seen = true;
}

static void on_end(void *context, const struct region *region)
{
    struct meter *meter = context;

    if (!--vec_at(&meter->stays, region->track)->depth)
        add_span(meter, region->track, region->start, region->end);
}

/* Only their sum is known, so they count as if they had come back to back. */
static void on_repeat(void *context, const struct repeat *repeat)
{
    struct meter *meter = context;
    struct stay *stay = vec_at(&meter->stays, repeat->track);
    uint64_t ns = MIN((uint64_t)repeat->durations.sum, repeat->end - repeat->start);

    stay->is_seen = true;
    if (!stay->depth)
        add_span(meter, repeat->track, repeat->end - ns, repeat->end);
}

static void on_slice(void *context, const struct slice *slice)
{
    struct meter *meter = context;

    if (category_is_gpu_work(meter->run->labels.items[slice->label].category))
        add_span(meter, slice->track, slice->start, slice->end);
}

static void on_folded_calls(void *context, const struct folded_calls *calls)
{
    struct stay *stay = vec_at(&((struct meter *)context)->stays, calls->track);

    stay->is_seen |= !calls->is_slice;
    stay->folded_ns += calls->parent ? 0 : (uint64_t)calls->total.sum;
}

static struct extent extent_of_regions(struct run *run, const struct selection *selection)
{
    static const struct visitor visitor = {on_begin, on_end, on_slice, .repeat = on_repeat,
                                           .folded_calls = on_folded_calls};
    struct meter meter = {run, .part = 0};
    uint64_t threads = 0, folded_tracks = 0;

    replay(run, selection, &visitor, &meter, "finding the regions");
    finish_part(&meter);
    vec_each (stay, &meter.stays) {
        threads += stay->is_seen;
        folded_tracks += stay->folded_ns > 0;
        meter.longest_ns = MAX(meter.longest_ns, stay->folded_ns);
    }
    vec_free(&meter.stays);
    team_sum(&threads, 1);
    team_sum(&folded_tracks, 1);
    team_max(&meter.longest_ns, 1);
    /* Totals do not say how far the tracks overlapped. */
    return (struct extent){folded_tracks > 1 ? 0 : meter.longest_ns, threads};
}

static struct interval life_of(const struct run *run, const struct run_process *process)
{
    const struct part *part = &run->parts.items[process->part];

    return (struct interval){
        process->start,
        process->has_end ? process->end : part_time(part, part->last_anchor.fields[ANCHOR_TICK])};
}

struct extent extent_of(struct run *run, const struct selection *selection)
{
    if (selection->regions.count)
        return extent_of_regions(run, selection);

    struct interval span = {UINT64_MAX, 0};
    struct extent extent = {0};
    vec_each (track, &run->tracks) {
        struct interval life = life_of(run, &run->processes.items[track->process]);

        if (track->kind != TRACK_THREAD || !selection_has_track(selection, run, track) ||
            life.start > selection->to || life.end < selection->from)
            continue;
        extent.threads++;
        span = (struct interval){MIN(span.start, life.start), MAX(span.end, life.end)};
    }
    if (selection_has_all_threads(selection) && run->launches.count) {
        span = (struct interval){0};
        vec_each (launch, &run->launches)
            span.end = MAX(span.end, launch->end);
    }
    span = (struct interval){MAX(span.start, selection->from), MIN(span.end, selection->to)};
    extent.wall_ns = span.end - MIN(span.start, span.end);
    return extent;
}

/* The kernel counts these for whole processes. */
static void narrow_usage(struct profile *profile, const struct selection *selection)
{
    uint64_t user_ns = 1, system_ns = 1;
    bool is_known = true;

    profile->user_ns = profile->system_ns = profile->peak_memory = 0;
    if (selection_has_window(selection) || selection_splits_processes(selection))
        return;
    vec_each (process, &profile->run->processes) {
        const uint64_t *usage = process->usage;

        if (!selection_has_process(selection, process))
            continue;
        is_known &= usage[USAGE_USER_NS] && usage[USAGE_SYSTEM_NS];
        user_ns += usage[USAGE_USER_NS] - 1;
        system_ns += usage[USAGE_SYSTEM_NS] - 1;
        profile->peak_memory = MAX(profile->peak_memory, usage[USAGE_PEAK_MEMORY]);
    }
    profile->user_ns = is_known ? user_ns : 0;
    profile->system_ns = is_known ? system_ns : 0;
    profile->peak_memory = is_known ? profile->peak_memory : 0;
}

void profile_narrow(struct profile *profile, const struct selection *selection,
                    const struct extent *extent)
{
    if (selection_is_whole(selection))
        return;
    profile->wall_ns = extent->wall_ns;
    profile->threads = extent->threads;
    narrow_usage(profile, selection);
    health_narrow(&profile->health, profile->run, selection);
    if (selection_has_window(selection) || selection->regions.count)
        profile->cpu_counters.count = 0;
    if (selection_has_window(selection) || selection_splits_processes(selection))
        profile->coverage.sites.count = 0;
    vec_each (gpu, &profile->gpu.gpus)
        gpu->knows_busy &= !profile->run->is_folded;
    if (selection_has_all_threads(selection))
        return;

    struct parallel *parallel = &profile->parallel;
    parallel->efficiency = (struct efficiency){NAN, NAN, NAN};
    if (selection_splits_processes(selection))
        parallel->ranks.count = 0;
}
