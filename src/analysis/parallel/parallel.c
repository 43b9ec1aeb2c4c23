#include "analysis/parallel/parallel.h"

#include <math.h>

#include "analysis/parallel/delays.h"
#include "analysis/parallel/rank_times.h"
#include "analysis/profile.h"

struct first_pass {
    struct rank_timer timer;
    struct stepper stepper;
};

static void on_begin(void *context, const struct region *region)
{
    struct first_pass *pass = context;

    rank_times_begin(&pass->timer, region);
    steps_begin(&pass->stepper, region);
}

static void on_end(void *context, const struct region *region)
{
    struct first_pass *pass = context;

    rank_times_end(&pass->timer, region);
    steps_end(&pass->stepper, region);
}

static void on_repeat(void *context, const struct repeat *repeat)
{
    struct first_pass *pass = context;

    rank_times_add_repeat(&pass->timer, repeat);
    steps_repeat(&pass->stepper, repeat);
}

static void on_sample(void *context, const struct sample *sample)
{
    steps_sample(&((struct first_pass *)context)->stepper, sample);
}

static void on_early_exchanges(void *context, const struct region *region)
{
    rank_times_add_exchanges(&((struct first_pass *)context)->timer, region);
}

static void on_folded_calls(void *context, const struct folded_calls *calls)
{
    rank_times_add_folded(&((struct first_pass *)context)->timer, calls);
}

/* A replay may add a stand-in for a lost process, but the profile's own has done so by now. */
static uint32_t *number_jobs(const struct run *run)
{
    uint32_t *jobs = must_calloc(run->processes.count + 1, sizeof(*jobs));
    struct map uses = {0};

    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];

        if (!process->rank_count)
            continue;
        jobs[i] = map_get(&uses, (uint32_t)process->rank);
        map_put(&uses, (uint32_t)process->rank, jobs[i] + 1);
    }
    map_free(&uses);
    return jobs;
}

/* Totals hide a late rank that changes from step to step, so the lateness found counts too. */
static void assess(struct parallel *parallel, const lateness_vec *all)
{
    double ranks = (double)parallel->ranks.count;
    double computing = 0, waiting = 0, slowest = 0, elapsed = 0, late = 0;

    vec_each (rank, &parallel->ranks) {
        computing += (double)rank->computing_ns / ranks;
        waiting += (double)rank->waiting_ns / ranks;
        slowest = fmax(slowest, (double)rank->computing_ns);
        elapsed = fmax(elapsed, (double)(rank->computing_ns + rank->waiting_ns));
    }
    vec_each (lateness, all)
        late += lateness->scope == AMONG_RANKS ? lateness->gain_ns : 0;
    slowest = fmin(fmax(slowest, computing + late), elapsed);
    parallel->mean_computing_ns = (uint64_t)llround(computing);
    parallel->mean_waiting_ns = (uint64_t)llround(waiting);
    if (ranks > 1 && slowest > 0)
        parallel->efficiency =
            (struct efficiency){computing / elapsed, computing / slowest, slowest / elapsed};
}

void parallel_build(struct parallel *parallel, const struct profile *profile,
                    const struct selection *selection)
{
    static const struct visitor visitor = {.begin = on_begin,
                                           .end = on_end,
                                           .repeat = on_repeat,
                                           .sample = on_sample,
                                           .early_exchanges = on_early_exchanges,
                                           .folded_calls = on_folded_calls};
    struct run *run = profile->run;
    struct survey given = {run, selection, profile->wall_ns, roles_of_labels(run), NULL};
    struct wait_sample sample = {0};
    struct first_pass pass = {{.given = &given, .parallel = parallel},
                              {&given, {.possible_wait = wait_sample_add}, &sample, {0}}};

    *parallel = (struct parallel){.efficiency = {NAN, NAN, NAN}};
    if (!given.roles)
        return;
    given.jobs = number_jobs(run);
    replay(run, selection, &visitor, &pass, "adding up the waits");
    steps_finish(&pass.stepper);

    id_vec tracks = rank_times_finish(&pass.timer);
    lateness_vec lateness = run->is_folded ? lateness_of_totals(parallel, &tracks)
                                           : lateness_find(&sample, &given, parallel);
    assess(parallel, &lateness);
    delays_find(parallel, profile, &given, &lateness);
    vec_free(&sample.waits);
    vec_free(&lateness);
    vec_free(&tracks);
    free(given.roles);
    free(given.jobs);
}

void parallel_free(struct parallel *parallel)
{
    vec_each (delay, &parallel->delays)
        vec_free(&delay->tracks);
    vec_free(&parallel->delays);
    vec_free(&parallel->ranks);
    vec_free(&parallel->traffic);
}
