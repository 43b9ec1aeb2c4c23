#include "analysis/parallel/lateness.h"

#include <math.h>

#include "analysis/team.h"
#include "base/hash.h"

#define MOST_WAITS ((size_t)1 << 17)
#define LAST_LEVEL 63
/* A rank that computed less than this part longer is jitter, and not the source of a chain. */
#define JITTER_PART 10
/* A send can end a moment before the receiver's call that takes the message begins. */
#define RECEIVER_SLACK_PART 8

/* Of all the arrivals with one key. */
struct answer {
    uint64_t last_time;
    struct arrival busiest; /* the key is 0 if there was none */
    bool ran_tasks;
};

struct inquiry {
    struct map links; /* by key */
    VEC(struct answer) answers;
};

/* The waiting of one job's ranks that no longer computing explains, and what could. */
struct chain {
    uint32_t ranks;
    double passed_on_ns, sources_ns;
};

/* All the waits of one call draw the same lot. */
static bool is_kept(const struct possible_wait *wait, unsigned level)
{
    uint64_t lot = hash_word(hash_word(wait->start) + wait->track);

    return wait->most_ns > (lot & ((1ULL << level) - 1));
}

static void thin(struct wait_sample *sample)
{
    size_t kept = 0;

    vec_each (wait, &sample->waits)
        if (is_kept(wait, sample->level))
            sample->waits.items[kept++] = *wait;
    sample->waits.count = kept;
}

void wait_sample_add(void *context, const struct possible_wait *wait)
{
    struct wait_sample *sample = context;

    if (!is_kept(wait, sample->level))
        return;
    vec_push(&sample->waits, *wait);
    while (sample->waits.count > MOST_WAITS && sample->level < LAST_LEVEL) {
        sample->level++;
        thin(sample);
    }
}

static int compare_waits(const void *left, const void *right)
{
    const struct possible_wait *a = left, *b = right;

    if (a->track != b->track)
        return COMPARE(a->track, b->track);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->key, b->key);
}

static void share_sample(struct wait_sample *sample)
{
    uint64_t level = sample->level, count;

    team_max(&level, 1);
    for (sample->level = (unsigned)level;; sample->level++) {
        thin(sample);
        count = sample->waits.count;
        team_sum(&count, 1);
        if (count <= MOST_WAITS || sample->level == LAST_LEVEL)
            break;
    }
    team_gather_sorted(&sample->waits, compare_waits);
}

static bool is_busier(const struct arrival *a, const struct arrival *b)
{
    if (!a->key || !b->key)
        return a->key != 0;
    return a->stretch.computing_ns != b->stretch.computing_ns
               ? a->stretch.computing_ns > b->stretch.computing_ns
               : a->track < b->track;
}

static void add_answers(void *total, const void *more)
{
    struct answer *answer = total;
    const struct answer *other = more;

    answer->last_time = MAX(answer->last_time, other->last_time);
    answer->ran_tasks |= other->ran_tasks;
    if (is_busier(&other->busiest, &answer->busiest))
        answer->busiest = other->busiest;
}

static void on_arrival(void *context, const struct arrival *arrival)
{
    struct inquiry *inquiry = context;
    uint32_t link = map_get(&inquiry->links, arrival->key);

    if (link)
        add_answers(&inquiry->answers.items[link - 1],
                    &(struct answer){arrival->stretch.to, *arrival, arrival->ran_tasks});
}

static void inquire(struct inquiry *inquiry, const struct wait_sample *sample,
                    const struct survey *given)
{
    static const struct visitor visitor = {
        .begin = steps_begin, .end = steps_end, .repeat = steps_repeat, .sample = steps_sample};
    struct stepper stepper = {given, {.arrival = on_arrival}, inquiry, {0}};

    vec_each (wait, &sample->waits)
        if (!map_get(&inquiry->links, wait->key))
            map_put(&inquiry->links, wait->key,
                    1 + (uint32_t)vec_push(&inquiry->answers, (struct answer){0}));
    replay(given->run, given->selection, &visitor, &stepper, "finding who was late");
    steps_finish(&stepper);
    team_reduce(inquiry->answers.items, inquiry->answers.count, sizeof(struct answer), add_answers);
}

/* NULL unless it was waited for. */
static const struct answer *answer_to(const struct inquiry *inquiry,
                                      const struct possible_wait *wait)
{
    const struct answer *answer = &inquiry->answers.items[map_get(&inquiry->links, wait->key) - 1];

    if (answer->last_time <= wait->start || answer->ran_tasks ||
        (wait->kind == WAIT_FOR_RECEIVER &&
         answer->last_time - wait->start > wait->most_ns + wait->most_ns / RECEIVER_SLACK_PART))
        return NULL;
    return answer;
}

/* Of the waits of one call, the one that ended last, or NULL. Moves `at` to the next call. */
static const struct possible_wait *longest_of_call(const struct inquiry *inquiry,
                                                   const struct wait_sample *sample, size_t *at)
{
    const struct possible_wait *first = &sample->waits.items[*at], *longest = NULL;
    uint64_t last_time = 0;

    for (; *at < sample->waits.count; ++*at) {
        const struct possible_wait *wait = &sample->waits.items[*at];

        if (wait->track != first->track || wait->start != first->start)
            break;

        const struct answer *answer = answer_to(inquiry, wait);
        if (answer && answer->last_time > last_time) {
            last_time = answer->last_time;
            longest = wait;
        }
    }
    return longest;
}

static uint32_t job_of(const struct survey *given, uint32_t track)
{
    return given->jobs[given->run->tracks.items[track].process];
}

/*
 * A rank that waits is late for its own neighbours in turn. That waiting is shared among the delays
 * that can start such a chain, each of which can hold up every other rank once.
 */
static double chain_factor(const struct chain *chain)
{
    return 1 + fmin(chain->passed_on_ns / chain->sources_ns, fmax((double)chain->ranks - 2, 0));
}

/* What one thread did before the other existed, such as reading the input, made nobody wait. */
static struct stretch while_both_ran(struct stretch stretch, const struct arrival *late,
                                     const struct possible_wait *wait)
{
    uint64_t from =
        MIN(MAX(late->first_seen, wait->first_seen), MIN(late->stretch.to, wait->stretch.to));

    if (late->first_seen && wait->first_seen && from > stretch.from)
        return (struct stretch){from, stretch.to, stretch.to - from};
    return stretch;
}

lateness_vec lateness_find(struct wait_sample *sample, const struct survey *given,
                           const struct parallel *parallel)
{
    struct inquiry inquiry = {0};
    VEC(struct chain) chains = {0}; /* by job */
    lateness_vec found = {0};
    id_vec sources = {0};

    share_sample(sample);
    if (sample->waits.count)
        inquire(&inquiry, sample, given);
    vec_each (rank, &parallel->ranks)
        vec_at(&chains, given->jobs[rank->process])->ranks++;
    for (size_t at = 0; at < sample->waits.count;) {
        const struct possible_wait *wait = longest_of_call(&inquiry, sample, &at);

        if (!wait)
            continue;

        const struct answer *answer = answer_to(&inquiry, wait);
        const struct arrival *late = &answer->busiest;
        struct chain *chain = vec_at(&chains, job_of(given, wait->track));
        bool is_of_ranks = wait->kind != WAIT_FOR_THREADS;
        uint64_t busy_ns = late->stretch.computing_ns;
        uint64_t extra_ns = busy_ns - MIN(wait->stretch.computing_ns, busy_ns);
        uint64_t waited_ns = MIN(answer->last_time - wait->start, wait->most_ns);
        double share = fmax(ldexp(1, (int)sample->level) / (double)wait->most_ns, 1) /
                       MAX(is_of_ranks ? chain->ranks : wait->threads, 1);
        double gain_ns = share * (double)MIN(waited_ns, extra_ns);

        chain->passed_on_ns += is_of_ranks ? share * (double)waited_ns - gain_ns : 0;
        if (!extra_ns)
            continue;
        if (is_of_ranks && wait->kind != WAIT_FOR_ALL_RANKS && extra_ns >= busy_ns / JITTER_PART) {
            chain->sources_ns += gain_ns;
            vec_push(&sources, (uint32_t)found.count);
        }
        vec_push(&found, (struct lateness){is_of_ranks ? AMONG_RANKS : AMONG_THREADS, late->site,
                                           late->track, wait->track,
                                           while_both_ran(late->stretch, late, wait),
                                           while_both_ran(wait->stretch, late, wait), gain_ns});
    }
    vec_each (source, &sources) {
        struct lateness *lateness = vec_at(&found, *source);

        lateness->gain_ns *= chain_factor(vec_at(&chains, job_of(given, lateness->early_track)));
    }
    vec_free(&sources);
    vec_free(&chains);
    vec_free(&inquiry.answers);
    map_free(&inquiry.links);
    vec_free(&sample->waits);
    return found;
}

lateness_vec lateness_of_totals(const struct parallel *parallel, const id_vec *tracks)
{
    const struct rank_time *ranks = parallel->ranks.items;
    lateness_vec found = {0};
    size_t slowest = 0;

    for (size_t i = 1; i < tracks->count; i++)
        if (ranks[i].computing_ns > ranks[slowest].computing_ns)
            slowest = i;
    for (size_t i = 0; i < tracks->count; i++) {
        uint64_t most_ns = ranks[slowest].computing_ns, ns = ranks[i].computing_ns;

        if (ns < most_ns)
            vec_push(&found, (struct lateness){AMONG_RANKS,
                                               {0},
                                               tracks->items[slowest],
                                               tracks->items[i],
                                               {0, UINT64_MAX, most_ns},
                                               {0, UINT64_MAX, ns},
                                               (double)(most_ns - ns) / (double)tracks->count});
    }
    return found;
}
