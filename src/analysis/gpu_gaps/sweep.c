/*
 * Goes through each GPU's work in order of time, and sorts the gaps.
 *
 * A GPU stays busy only while the host is ahead of it. A host that spends some time in a
 * synchronisation, a blocking copy or needless launches would otherwise have been that far ahead.
 * So each of those leaves a wake of that length, and idle time in the wake is its doing.
 */
#include "analysis/gpu_gaps/builder.h"
#include "base/hash.h"
#include "base/search.h"

/* A framework takes up to this long to get from one launch to the next. */
#define LAUNCH_PACE_NS 100000
/* A kernel this short is nearly all fixed cost, which fusing saves. */
#define EMPTY_KERNEL_NS 5000
/* Drivers take smaller copies into a buffer at once, so those say nothing of pinning. */
#define LEAST_PAGEABLE_BYTES (256 << 10)
/* About what 16 lanes of PCIe 5 carry. A slower link gains less from pinning. */
#define PINNED_BYTES_PER_NS 50

struct wake {
    uint64_t end;
    uint32_t suspect;
};

struct sweep {
    struct gap_builder *builder;
    struct map suspects, stalls, sites;
    uint32_t gpu;
    uint64_t busy_until;
    bool has_run_kernel;
    struct gpu_work last; /* the work that ends at `busy_until` */
    struct gpu_call last_launch;
    struct wake of_wait, of_launches;
};

static uint32_t stack_of(const struct sweep *sweep, const struct gpu_work *work)
{
    return sweep->builder->run->origins.items[work->origin].stack;
}

static struct suspect *suspect_at(const struct sweep *sweep, uint32_t index)
{
    return &sweep->builder->suspects.items[index];
}

/* Without stacks, the work's name is all that tells places apart. */
static uint32_t find_suspect(struct sweep *sweep, enum idle_cause cause,
                             const struct gpu_work *work, uint32_t label)
{
    struct suspect suspect = {cause, sweep->gpu, stack_of(sweep, work), label,
                              .is_near = cause == IDLE_SYNC && !work->crosses_bus};

    return FIND_OR_ADD(&sweep->builder->suspects, &sweep->suspects, suspect, cause, sweep->gpu,
                       work->origin, work->label, label);
}

static void charge_placeless(struct sweep *sweep, enum idle_cause cause, uint64_t until)
{
    if (until <= sweep->busy_until)
        return;

    uint64_t ns = until - sweep->busy_until;
    idle_amounts_add(&suspect_at(sweep, find_suspect(sweep, cause, &(struct gpu_work){0}, 0))->sum,
                     &(struct idle_amounts){ns, 1, .longest_ns = ns});
}

static void extend_wake(struct wake *wake, uint64_t end, uint32_t suspect)
{
    if (end > wake->end)
        *wake = (struct wake){end, suspect};
}

/* Looks for a call that returned because the GPU ran out of work. */
static void see_drain(struct sweep *sweep, const struct gpu_work *next)
{
    struct spill *waits = &sweep->builder->waits;
    uint64_t drained = sweep->busy_until;
    uint64_t first =
        gaps_find_wait(sweep->builder, next->process, drained - MIN(drained, CLOCK_SLACK_NS));

    for (uint64_t i = first; i < MIN(waits->count, first + WAITS_TO_SEARCH); i++) {
        struct gpu_call call = *(const struct gpu_call *)spill_read(waits, i);

        if (call.process != next->process || call.end > next->start)
            return;
        if (call.start >= drained || call.suspect)
            continue;

        uint32_t suspect = find_suspect(sweep, IDLE_SYNC, &sweep->last, call.label);
        idle_amounts_add(&suspect_at(sweep, suspect)->sum,
                         &(struct idle_amounts){.count = 1, .call_ns = call.end - call.start});
        ((struct gpu_call *)spill_change(waits, i))->suspect = suspect + 1;
        extend_wake(&sweep->of_wait, drained + (drained - call.start), suspect);
        return;
    }
}

static bool is_pageable(const struct sweep *sweep, const struct gpu_work *work,
                        const struct gpu_call *launch)
{
    if (!work->crosses_bus || work->bytes < LEAST_PAGEABLE_BYTES || !launch->label)
        return false;
    if (work->host_memory)
        return work->host_memory == GPU_HOST_PAGEABLE;
    /* An asynchronous copy holds its caller only if the driver has to stage the memory. */
    return launch->end > work->start + (work->end - work->start) / 2 &&
           launch->end - launch->start > (work->end - work->start) / 2 &&
           strstr(sweep->builder->run->labels.items[launch->label].name, "Async");
}

static void see_pageable(struct sweep *sweep, const struct gpu_work *work,
                         const struct gpu_call *launch)
{
    struct spill *waits = &sweep->builder->waits;
    uint32_t suspect = find_suspect(sweep, IDLE_PAGEABLE, work, launch->label);
    uint64_t ns = work->end - work->start, call_ns = launch->end - launch->start;
    uint64_t staging_from = MAX(sweep->busy_until, launch->start);
    uint64_t pinned_end = MAX(work->start + work->bytes / PINNED_BYTES_PER_NS, sweep->busy_until);
    uint64_t index = gaps_find_wait(sweep->builder, launch->process, launch->end);

    idle_amounts_add(&suspect_at(sweep, suspect)->sum,
                     &(struct idle_amounts){work->start - MIN(staging_from, work->start), 1, 0,
                                            call_ns, ns, work->bytes,
                                            work->end - MIN(pinned_end, work->end)});
    if (index < waits->count &&
        ((const struct gpu_call *)spill_read(waits, index))->flow == launch->flow)
        ((struct gpu_call *)spill_change(waits, index))->suspect = suspect + 1;
    extend_wake(&sweep->of_wait, launch->end + call_ns, suspect);
}

static void note_gpu_of(struct gap_builder *builder, uint32_t process, uint32_t gpu)
{
    id_vec *gpus = vec_at(&builder->gpus, process);

    if (!gpus->count || *vec_last(gpus) != gpu)
        vec_push(gpus, gpu);
}

static void add_host_gap(struct sweep *sweep, const struct gpu_work *next, uint64_t end)
{
    struct gap_builder *builder = sweep->builder;
    const struct work_origin *origins = builder->run->origins.items;
    uint64_t start = sweep->busy_until, ns = end - start;
    const struct wake *wake = sweep->of_wait.end > start ? &sweep->of_wait : &sweep->of_launches;
    uint32_t suspect = wake->end > start ? wake->suspect + 1 : 0;
    struct stall added = {sweep->gpu, stack_of(sweep, next), next->label, .suspect = suspect};
    uint32_t stall = FIND_OR_ADD(&builder->stalls, &sweep->stalls, added, sweep->gpu, next->origin,
                                 next->label, suspect);

    idle_amounts_add(&builder->stalls.items[stall].sum,
                     &(struct idle_amounts){ns, 1, .longest_ns = ns});
    builder->stalls.items[stall].wake_ns += suspect ? MIN(wake->end, end) - start : 0;
    note_gpu_of(builder, next->process, sweep->gpu);
    spill_push(&builder->gaps,
               &(struct host_gap){
                   start,
                   end,
                   sweep->gpu,
                   next->process,
                   stall,
                   {origins[next->origin].track,
                    sweep->last.process == next->process ? origins[sweep->last.origin].track : 0}});
}

/* How long the host took to launch this, if it was launching as fast as it could; or else 0. */
static uint64_t pace_of(const struct sweep *sweep, const struct gpu_call *launch)
{
    const struct gpu_call *last = &sweep->last_launch;

    if (!last->flow || launch->process != last->process || launch->end <= last->end)
        return 0;
    return launch->end - last->end < LAUNCH_PACE_NS ? launch->end - last->end : 0;
}

static void see_small_launch(struct sweep *sweep, const struct gpu_work *work, uint64_t pace_ns)
{
    uint32_t suspect = find_suspect(sweep, IDLE_LAUNCHES, work, work->label);
    uint64_t start = MIN(sweep->busy_until, work->start), ns = work->end - work->start;
    uint64_t wake_end = MIN(MAX(sweep->of_wait.end, start), work->start);
    uint64_t alone_ns = work->end - MIN(MAX(sweep->busy_until, work->start), work->end);

    if (wake_end > start)
        suspect_at(sweep, sweep->of_wait.suspect)->sum.idle_ns += wake_end - start;
    idle_amounts_add(&suspect_at(sweep, suspect)->sum,
                     &(struct idle_amounts){work->start - wake_end, 1, 0, pace_ns, ns,
                                            .excess_ns = ns < EMPTY_KERNEL_NS ? alone_ns : 0});
    /* A long wake belongs to the launches that built it, and not to the last few. */
    if (sweep->of_launches.end <= start ||
        suspect_at(sweep, suspect)->sum.call_ns >
            suspect_at(sweep, sweep->of_launches.suspect)->sum.call_ns)
        sweep->of_launches.suspect = suspect;
    sweep->of_launches.end = MAX(sweep->of_launches.end, start) + pace_ns;
}

static void see_repeated_work(struct sweep *sweep, const struct gpu_work *work,
                              const struct gpu_call *launch)
{
    bool was_pageable = is_pageable(sweep, work, launch);
    uint64_t launched = MIN(was_pageable ? launch->start : launch->end, work->start);
    uint64_t pace_ns = pace_of(sweep, launch);

    if (launched > sweep->busy_until)
        see_drain(sweep, work);
    if (!was_pageable && pace_ns > work->end - work->start &&
        work->start < MAX(sweep->busy_until, launched) + LAUNCH_PACE_NS) {
        see_small_launch(sweep, work, pace_ns);
        return;
    }
    if (launched > sweep->busy_until) {
        add_host_gap(sweep, work, launched);
        sweep->busy_until = launched;
    }
    if (was_pageable)
        see_pageable(sweep, work, launch);
    else
        charge_placeless(sweep, IDLE_QUEUED, work->start);
}

/* Whether work that was not recorded may have been launched between the last work and this. */
static bool follows_pause(const struct sweep *sweep, const struct gpu_work *work)
{
    const struct run *run = sweep->builder->run;
    const struct run_process *process = &run->processes.items[work->process];
    const struct part *part = &run->parts.items[process->part];
    uint64_t since = MIN(sweep->last_launch.start, sweep->busy_until);
    const struct pause_ticks *pauses = process->pauses.items;
    size_t at = search_first(i, process->pauses.count, part_time(part, pauses[i].end) > since);

    return at < process->pauses.count && part_time(part, pauses[at].start) < work->start;
}

/* Whether work that was lost was launched after the last work, and by `time`. */
static bool follows_loss(const struct sweep *sweep, uint32_t process, uint64_t time)
{
    return gaps_has_lost_work(sweep->builder, process, sweep->last_launch.start, time);
}

static void see_work(struct sweep *sweep, const struct gpu_work *work)
{
    const struct gpu_call *found = gaps_find_launch(sweep->builder, work->flow);
    struct gpu_call launch =
        found ? *found
              : (struct gpu_call){work->start, work->start, UINT64_MAX, .process = work->process};
    uint64_t site = map_pair(work->origin, work->label);

    if (follows_pause(sweep, work))
        charge_placeless(sweep, IDLE_PAUSED, work->start);
    else if (follows_loss(sweep, work->process, launch.start))
        charge_placeless(sweep, IDLE_LOST, work->start);
    else if (sweep->has_run_kernel && map_get(&sweep->sites, site))
        see_repeated_work(sweep, work, &launch);
    else
        charge_placeless(sweep, IDLE_START_UP, work->start);
    map_put(&sweep->sites, site, 1);
    sweep->has_run_kernel |=
        sweep->builder->run->labels.items[work->label].category == CATEGORY_GPU_KERNEL;
    sweep->last_launch = launch;
    if (work->end >= sweep->busy_until) {
        sweep->busy_until = work->end;
        sweep->last = *work;
    }
}

void gaps_sweep(struct gap_builder *builder)
{
    for (uint64_t i = 0; i < builder->work.count;) {
        struct gpu_work work = *(const struct gpu_work *)spill_read(&builder->work, i);
        struct sweep sweep = {builder, .gpu = work.gpu, .busy_until = builder->from};

        while (work.gpu == sweep.gpu) {
            see_work(&sweep, &work);
            if (++i == builder->work.count)
                break;
            work = *(const struct gpu_work *)spill_read(&builder->work, i);
        }
        charge_placeless(&sweep,
                         follows_loss(&sweep, sweep.last.process, builder->to) ? IDLE_LOST
                                                                               : IDLE_SHUTDOWN,
                         builder->to);
        map_free(&sweep.suspects);
        map_free(&sweep.stalls);
        map_free(&sweep.sites);
    }
}
