/* Shares each stall out between its workers, the suspect whose wake it is in, and the host's code.
 */
#include <math.h>

#include "analysis/gpu_gaps/builder.h"
#include "base/text.h"

/* Workers that are busy for less of a wait do not explain it. They may share a CPU, or do I/O. */
#define LEAST_WORKER_PART 4

static void keep_leader(struct leading_stack *leader, const struct sighting *sighting)
{
    if (sighting->ns > leader->ns)
        *leader = (struct leading_stack){sighting->stack, sighting->ns};
}

static void name_suspect(struct gap_builder *builder, const struct sighting *sighting)
{
    struct suspect *suspect = &builder->suspects.items[sighting->subject];

    if (sighting->ns <= suspect->sampled_ns)
        return;
    suspect->stack = sighting->stack;
    suspect->sampled_ns = sighting->ns;
    suspect->is_near = false;
}

static uint64_t line_of(const struct gap_builder *builder, uint32_t stack)
{
    return gaps_line_key(builder->run, builder->frames[stack]);
}

static void add_up_sightings(struct gap_builder *builder)
{
    vec_each (sighting, &builder->sightings) {
        if (sighting->witness == SEEN_IN_CALL)
            name_suspect(builder, sighting);
        else if (sighting->witness == SEEN_RUNNING)
            builder->stalls.items[sighting->subject].cpu_ns += sighting->ns;
        else if (sighting->witness == SEEN_WAITING)
            keep_leader(&builder->stalls.items[sighting->subject].waiter, sighting);
    }
    vec_each (sighting, &builder->sightings) {
        if (sighting->witness != SEEN_WORKING && sighting->witness != SEEN_WORKER_WAITING)
            continue;

        struct stall *stall = &builder->stalls.items[sighting->subject];
        /* A forked worker with nothing to do is still on its parent's line. */
        if (sighting->witness == SEEN_WORKER_WAITING &&
            line_of(builder, sighting->stack) == line_of(builder, stall->waiter.stack))
            continue;
        stall->worker_ns += sighting->ns;
        keep_leader(&stall->worker, sighting);
    }
}

/* The time that samples do not explain, unless chance does: each gap may miss up to one. */
static uint64_t off_cpu_ns(const struct stall *stall, uint64_t period_ns)
{
    uint64_t missing_ns = stall->sum.idle_ns - MIN(stall->cpu_ns, stall->sum.idle_ns);
    double period = (double)period_ns;
    double variance =
        period * fmin((double)stall->sum.count * period / 4, (double)stall->sum.idle_ns);

    return period_ns && (double)missing_ns > period + 2 * sqrt(variance) ? missing_ns : 0;
}

/* A forked worker keeps its parent's frames. If it was forked to serve an iteration, the line that
 * iterates is the one that waits for it. */
static uint32_t iterating_frame(const struct gap_builder *builder, uint32_t stack)
{
    const struct run *run = builder->run;
    uint32_t frame = 0;

    for (; stack; stack = run->stacks.items[stack].caller) {
        const struct function *function = gaps_place_of(run, stack).function;
        uint32_t caller = run->stacks.items[stack].caller;

        if (function->is_python && builder->owners[caller].is_own &&
            (text_ends_with(function->name, "__iter__") ||
             text_ends_with(function->name, "__next__")))
            frame = builder->frames[caller];
    }
    return frame;
}

static void charge_wait(struct gap_builder *builder, const struct stall *stall,
                        enum idle_cause cause, uint64_t ns)
{
    uint32_t worker = cause == IDLE_WORKERS ? stall->worker.stack : 0;
    uint32_t frame = stall->waiter.stack ? builder->frames[stall->waiter.stack]
                                         : iterating_frame(builder, worker);

    if (ns)
        vec_push(
            &builder->charges,
            (struct charge){cause,
                            stall->gpu,
                            frame ? frame : builder->frames[stall->stack],
                            stall->label,
                            builder->frames[worker],
                            !frame,
                            {ns, stall->sum.count, .longest_ns = MIN(stall->sum.longest_ns, ns)}});
}

static uint64_t part_of(uint64_t ns, uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((unsigned __int128)ns * part / whole) : 0;
}

/* Leaves in the stall the idle time that is to go to the code that ran. */
static void share_out(struct gap_builder *builder, struct stall *stall)
{
    uint64_t left_ns = stall->sum.idle_ns;
    uint64_t off_ns = off_cpu_ns(stall, builder->run->sample_period_ns);

    /* Workers come first: a host that got further ahead would only wait longer for them. */
    if (off_ns && stall->worker_ns >= off_ns / LEAST_WORKER_PART) {
        charge_wait(builder, stall, IDLE_WORKERS, off_ns);
        left_ns -= off_ns;
        off_ns = 0;
    }

    uint64_t wake_ns = MIN(stall->wake_ns, left_ns);
    if (stall->suspect)
        builder->suspects.items[stall->suspect - 1].sum.idle_ns += wake_ns;
    off_ns = part_of(left_ns - wake_ns, off_ns, left_ns);
    charge_wait(builder, stall, IDLE_WAITING, off_ns);
    left_ns -= wake_ns + off_ns;
    if (!stall->cpu_ns)
        charge_wait(builder, stall, IDLE_UNSAMPLED, left_ns);
    stall->sum.idle_ns = left_ns;
}

static void charge_code(struct gap_builder *builder, const struct sighting *sighting)
{
    struct stall *stall = &builder->stalls.items[sighting->subject];
    uint64_t ns = part_of(stall->sum.idle_ns, sighting->ns, stall->cpu_ns);

    stall->sum.idle_ns -= ns;
    stall->cpu_ns -= sighting->ns;
    if (ns)
        vec_push(&builder->charges,
                 (struct charge){IDLE_CPU, stall->gpu, builder->frames[sighting->stack],
                                 .sum = {.idle_ns = ns}});
}

void gaps_blame(struct gap_builder *builder)
{
    add_up_sightings(builder);
    vec_each (stall, &builder->stalls)
        share_out(builder, stall);
    vec_each (sighting, &builder->sightings)
        if (sighting->witness == SEEN_RUNNING)
            charge_code(builder, sighting);
    vec_each (suspect, &builder->suspects)
        if (suspect->sum.idle_ns || suspect->sum.excess_ns)
            vec_push(&builder->charges,
                     (struct charge){suspect->cause, suspect->gpu, builder->frames[suspect->stack],
                                     suspect->label, 0, suspect->is_near, suspect->sum});
}
