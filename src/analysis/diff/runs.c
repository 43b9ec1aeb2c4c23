/* Reads the runs of one side, and decides which of them count. */
#include <math.h>

#include "analysis/diff/steps.h"
#include "analysis/locate.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/statistics.h"

#define OUTLIER_LEVEL 0.05
/* Among very steady runs, one may stand out and still be too close to matter. */
#define LEAST_DISTURBANCE 1.02

/* Allocated; NULL if its time is that of the whole program. */
static char *why_unusable(const struct diff_side *side, const struct profile *profile)
{
    const struct launch *outcome = profile->outcome;

    if (!outcome || !outcome->has_ended || !profile->wall_ns)
        return must_strdup("its recording has no end: it was killed, cut, or is still running");
    if (outcome->signal > 0)
        return must_format("it was killed by signal %d", outcome->signal);
    if (outcome->code > 0)
        return must_format("it failed with status %d", outcome->code);
    if (profile->run->experiments)
        return must_strdup("causal experiments paused it");
    vec_each (other, &side->runs)
        if (!other->why_left_out && other->start_ns == profile->run->start_realtime_ns)
            return must_format("it is a copy of %s", other->folder);
    return NULL;
}

static void take_profile(struct diff *diff, int index, const struct profile *profile,
                         struct diff_run *run)
{
    struct diff_side *side = &diff->sides[index];
    char *why = why_unusable(side, profile);

    if (why) {
        run->why_left_out = diff_take(diff, why);
        return;
    }
    run->start_ns = profile->run->start_realtime_ns;
    run->threads = profile->threads;
    run->wall = seconds_of_ns(profile->wall_ns);
    run->cpu = profile->user_ns ? seconds_of_ns(profile_cpu_ns(profile)) : NAN;
    vec_each (affinity, &profile->run->affinities)
        run->queued += seconds_of_ns(affinity->queued_ns);
    diff_describe_traits(diff, profile, run);
    if (!profile->health.is_complete)
        vec_push(&diff->warnings,
                 must_format("%s is incomplete, so its functions and regions may read low; it "
                             "lost %s",
                             run->folder,
                             profile->run->notes.count && profile->run->notes.items[0].is_loss
                                 ? profile->run->notes.items[0].what
                                 : "events"));

    bool is_slowest = !side->used++ || run->wall > side->runs.items[side->slowest].wall;
    if (is_slowest)
        side->slowest = side->runs.count;
    diff_add_profile(diff, index, profile, is_slowest);
}

static void read_run(struct diff *diff, int side, const char *folder)
{
    struct diff_run facts = {diff_keep(diff, folder), .wall = NAN, .cpu = NAN};
    struct profile profile;
    struct run run;

    if (run_open(&run, folder)) {
        facts.why_left_out = diff_keep(diff, error_message());
    } else {
        profile_build(&profile, &run, &SELECT_ALL);
        take_profile(diff, side, &profile, &facts);
        profile_free(&profile);
        run_close(&run);
    }
    vec_push(&diff->sides[side].runs, facts);
}

/* Only the slowest is a suspect, since a disturbance never makes a run faster. */
static void drop_disturbed_run(struct diff *diff, struct diff_side *side)
{
    struct diff_run *slowest = &side->runs.items[side->slowest];
    number_vec walls = {0};

    vec_each (run, &side->runs)
        if (!run->why_left_out)
            vec_push(&walls, run->wall);

    double excess = slowest->wall / median_of(walls.items, walls.count);
    if (excess > LEAST_DISTURBANCE && largest_is_outlier(walls.items, walls.count, OUTLIER_LEVEL)) {
        slowest->why_left_out = diff_take(
            diff, must_format("it looks disturbed, at %.0f%% above the median of its side",
                              100 * (excess - 1)));
        side->drops_slowest = true;
        side->used--;
    }
    vec_free(&walls);
}

int diff_read_side(struct diff *diff, int index)
{
    struct diff_side *side = &diff->sides[index];
    text_vec folders;
    int status = locate_runs(side->place, &folders);

    for (size_t i = 0; !status && i < folders.count; i++)
        read_run(diff, index, folders.items[i]);
    text_vec_free(&folders);
    if (status)
        return status;
    if (!side->used)
        return error_set(EINVAL, "%s has no run that can be compared (%s: %s); record it again",
                         side->place, side->runs.items[0].folder, side->runs.items[0].why_left_out);
    drop_disturbed_run(diff, side);
    vec_each (run, &side->runs)
        if (run->why_left_out)
            vec_push(&diff->warnings,
                     must_format("%s is left out: %s", run->folder, run->why_left_out));
    return 0;
}
