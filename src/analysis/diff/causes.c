/* Tests each function, region and kernel, and picks those that account for a slowdown. */
#include <math.h>

#include "analysis/diff/steps.h"
#include "base/statistics.h"
#include "base/text.h"

/* Of a kind's self time on both sides. Testing every crumb would only hide the real changes. */
#define LEAST_TESTED_SHARE 0.005
#define FALSE_DISCOVERY_RATE 0.05
/* Of the largest cause's growth, and of the slowdown. */
#define LEAST_CAUSE_SHARE 0.2
#define LEAST_CALLER_SHARE 0.75
#define MOST_CAUSES 3
#define TIMED_GRAIN 1e-6

static double growth_of(const struct diff *diff, const struct run_sums sums[SIDES])
{
    return diff_mean(diff, sums, SIDE_B) - diff_mean(diff, sums, SIDE_A);
}

static bool is_on_both_sides(const struct diff_item *item)
{
    return item->total[SIDE_A].sum > 0 && item->total[SIDE_B].sum > 0;
}

/*
 * Without debug information, an inlined function's time shows as its caller's. So where a function
 * of one side has a caller that changed the opposite way, that much only moved.
 */
static void find_moved_time(struct diff *diff)
{
    struct diff_path *paths = diff->paths.items;
    struct diff_item *items = diff->items.items;

    for (uint32_t id = 1; id < diff->paths.count; id++) {
        struct diff_item *callee = &items[paths[id].item];
        uint32_t at = id;

        while (at && !is_on_both_sides(&items[paths[at].item]))
            at = paths[at].caller;
        if (!at || at == id)
            continue;

        struct diff_item *caller = &items[paths[at].item];
        double change = growth_of(diff, paths[id].self);
        double opposite = caller->moved - growth_of(diff, caller->self);
        if (change * opposite > 0 && fabs(opposite) > fabs(change) / 2) {
            double moved = copysign(fmin(fabs(change), fabs(opposite)), change);

            callee->moved += moved;
            caller->moved -= moved;
            paths[id].moved += moved;
            paths[at].moved -= moved;
        }
    }
}

static double size_of(const struct diff_item *item)
{
    return item->change.mean[SIDE_A] + item->change.mean[SIDE_B];
}

static void correct_for_many_tests(struct diff *diff, enum diff_kind kind)
{
    number_vec p_values = {0};
    double least = 0;

    vec_each (item, &diff->items)
        least += item->kind == kind ? LEAST_TESTED_SHARE * size_of(item) : 0;
    vec_each (item, &diff->items)
        if (item->kind == kind && size_of(item) > least && diff->knows_noise)
            vec_push(&p_values, item->change.p_value);

    double threshold = discovery_threshold(p_values.items, p_values.count, FALSE_DISCOVERY_RATE);
    vec_each (item, &diff->items)
        if (item->kind == kind)
            item->change.is_significant =
                size_of(item) > least && item->change.p_value <= threshold;
    vec_free(&p_values);
}

static int compare_changes(const void *left, const void *right, void *items)
{
    const struct diff_item *a = (struct diff_item *)items + *(const uint32_t *)left;
    const struct diff_item *b = (struct diff_item *)items + *(const uint32_t *)right;
    int order = COMPARE(fabs(b->change.delta), fabs(a->change.delta));

    order = order ? order : COMPARE(size_of(b), size_of(a));
    order = order ? order : COMPARE(b->total[SIDE_B].sum, a->total[SIDE_B].sum);
    return order ? order : strcmp(a->name, b->name);
}

static bool is_wait(const struct diff_item *item)
{
    static const char waiting[] = "mpi shmem ucx collective pthread gpu_api gpu_driver_api";

    return item->kind == DIFF_REGION && text_has_word(waiting, item->group);
}

/* Many threads may wait for one that got slower, and then their growth is the larger. */
static double blame_of(const struct diff *diff, const struct diff_item *item, bool skips_waits)
{
    if (skips_waits && item->kind == DIFF_FUNCTION)
        return fmin(item->change.delta, growth_of(diff, item->critical));
    return skips_waits && is_wait(item) ? 0 : item->change.delta;
}

static double slowdown_of(const struct diff *diff)
{
    return (diff->is_judged_by_cpu ? diff->cpu : diff->wall).delta;
}

/* Says whether it found any. */
static bool pick_causes(struct diff *diff, enum diff_kind kind, bool skips_waits, bool must_be_sure)
{
    double least = LEAST_CAUSE_SHARE * slowdown_of(diff);
    size_t found = 0;

    vec_each (item, &diff->items)
        if (item->kind == kind)
            least = fmax(least, LEAST_CAUSE_SHARE * blame_of(diff, item, skips_waits));
    vec_each (index, &diff->ranking) {
        const struct diff_item *item = &diff->items.items[*index];

        if (item->kind == kind && found < MOST_CAUSES &&
            blame_of(diff, item, skips_waits) > least &&
            (item->change.is_significant || !must_be_sure || !diff->knows_noise)) {
            vec_push(&diff->causes, *index);
            found++;
        }
    }
    return found;
}

/* Once work is to blame, the waits for it are no cause. A library's function may only spin. */
static void drop_explained_waits(struct diff *diff)
{
    bool is_explained = false;
    size_t kept = 0;

    vec_each (cause, &diff->causes) {
        const struct diff_item *item = &diff->items.items[*cause];
        bool may_spin =
            item->kind == DIFF_FUNCTION && (strstr(item->group, ".so") || *item->group == '[');

        is_explained |=
            !is_wait(item) && !may_spin && (item->change.is_significant || !diff->knows_noise);
    }
    vec_each (cause, &diff->causes)
        if (!is_explained || !is_wait(&diff->items.items[*cause]))
            diff->causes.items[kept++] = *cause;
    diff->causes.count = kept;
}

static bool is_system_code(const struct diff_item *item)
{
    static const char *const modules[] = {"libc.so", "libc-",  "libm.so",    "libstdc++", "libc++",
                                          "libgomp", "libomp", "libpthread", "ld-",       "["};

    for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
        if (text_starts_with(item->group, modules[i]))
            return true;
    return text_starts_with(item->name, "std::") || strstr(item->name, " std::__") ||
           text_has_word("_start main", item->name);
}

/* A slowdown may lie in memcpy, or be spread thin. The code to change is then a caller. */
static void find_caller(struct diff *diff)
{
    const struct diff_item *best = NULL;
    double growth = 0;

    vec_each (path, &diff->paths)
        growth += growth_of(diff, path->self);
    if (growth < LEAST_CAUSE_SHARE * slowdown_of(diff))
        return;
    /* Of equals, the callee comes later. */
    vec_each (path, &diff->paths) {
        const struct diff_item *item = &diff->items.items[path->item];

        if (path != diff->paths.items && !is_system_code(item) &&
            growth_of(diff, item->total) - fmax(item->moved, 0) > LEAST_CALLER_SHARE * growth &&
            (!best || item->total[SIDE_B].sum <= best->total[SIDE_B].sum))
            best = item;
    }
    if (!best || best->change.delta > LEAST_CALLER_SHARE * growth)
        return;
    diff->caller_change = diff_test(diff, best->total, diff->sample_period, 0);
    diff->caller = diff->caller_change.is_significant || !diff->knows_noise ? best : NULL;
}

void diff_explain(struct diff *diff)
{
    const struct diff_side *b = &diff->sides[SIDE_B];
    bool is_parallel = b->runs.items[b->slowest].threads > 1;

    find_moved_time(diff);
    vec_each (item, &diff->items) {
        double grain = item->kind == DIFF_FUNCTION ? diff->sample_period : 0;

        item->change = diff_test(diff, item->self, fmax(grain, TIMED_GRAIN), item->moved);
        if (item->total[SIDE_A].sum + item->total[SIDE_B].sum > 0)
            vec_push(&diff->ranking, (uint32_t)(item - diff->items.items));
    }
    if (diff->ranking.count)
        qsort_r(diff->ranking.items, diff->ranking.count, sizeof(uint32_t), compare_changes,
                diff->items.items);
    for (enum diff_kind kind = 0; kind < DIFF_KINDS; kind++) {
        bool skips_waits = is_parallel || kind != DIFF_FUNCTION;

        correct_for_many_tests(diff, kind);
        if (diff->verdict == DIFF_REGRESSION && !pick_causes(diff, kind, skips_waits, true) &&
            !(skips_waits && pick_causes(diff, kind, false, true)))
            pick_causes(diff, kind, false, false);
    }
    drop_explained_waits(diff);
    if (diff->verdict == DIFF_REGRESSION && diff->paths.count > 1)
        find_caller(diff);
}
