#include "analysis/critical/activity.h"

#include "analysis/team.h"

#define BINS_OF_ALL_TRACKS (1U << 19)
#define LEAST_BINS 32
#define MOST_BINS 1024
#define MOST_FOLDED_BINS 64
#define WORDS_OF_ALL_GPUS (1U << 21)
#define MOST_WORDS_PER_BIN 64
#define WORD_BITS 64

static struct bin *bin_at(struct activity *activity, uint32_t track, uint32_t index)
{
    uint32_t *link = &activity->last_links[track];

    if (*link && activity->bins.items[*link - 1].index == index)
        return &activity->bins.items[*link - 1];
    *link = map_get(&activity->links, map_pair(track, index));
    if (!*link) {
        *link =
            1 + (uint32_t)vec_push(&activity->bins, (struct bin){.track = track, .index = index});
        map_put(&activity->links, map_pair(track, index), *link);
    }
    return &activity->bins.items[*link - 1];
}

/* With WAITING_NONE it is work. */
static void add_spell(void *context, const struct spell *spell, enum waiting kind)
{
    struct activity *activity = context;
    uint32_t last = activity_index_of(activity, spell->to - 1);

    for (uint32_t index = activity_index_of(activity, spell->from); index <= last; index++) {
        struct bin *bin = bin_at(activity, spell->track, index);

        *(kind == WAITING_NONE      ? &bin->work_ns
          : kind == WAITING_FOR_GPU ? &bin->gpu_wait_ns
                                    : &bin->wait_ns) +=
            spell_ns_between(spell, activity_time_of(activity, index),
                             activity_time_of(activity, index + 1));
        bin->meets_peers |= kind == WAITING_FOR_PEERS;
    }
}

static void add_work(void *context, const struct spell *spell,
                     __attribute__((unused)) uint32_t stack)
{
    add_spell(context, spell, WAITING_NONE);
}

/* Rounding both ends of a slice keeps the sum right for slices that are shorter than a moment. */
static size_t moment_of(const struct activity *activity, uint64_t time)
{
    double bins = (double)(time - activity->walk->from) / (double)activity->bin_ns;

    return (size_t)(bins * (double)(activity->words_per_bin * WORD_BITS));
}

static void add_gpu_work(void *context, const struct spell *spell,
                         __attribute__((unused)) uint32_t label)
{
    struct activity *activity = context;
    const struct run *run = activity->walk->run;
    uint64_t **words = &activity->gpu_moments[run->tracks.items[spell->track].process];

    if (!*words)
        *words = must_calloc(activity->bin_count * activity->words_per_bin + 1, sizeof(uint64_t));
    /* Without moments, a bin's first word has its time. */
    if (run->is_folded) {
        for (uint32_t index = 0; index < activity->bin_count; index++)
            (*words)[index * activity->words_per_bin] += spell_ns_between(
                spell, activity_time_of(activity, index), activity_time_of(activity, index + 1));
        return;
    }

    size_t end = moment_of(activity, spell->to);
    for (size_t at = moment_of(activity, spell->from), count; at < end; at += count) {
        count = MIN(end - at, WORD_BITS - at % WORD_BITS);
        (*words)[at / WORD_BITS] |= UINT64_MAX >> (WORD_BITS - count) << at % WORD_BITS;
    }
}

bool activity_has_gpu_work_at(const struct activity *activity, uint32_t process, uint64_t time)
{
    const uint64_t *words = activity->gpu_moments[process];

    if (!words || activity->walk->run->is_folded)
        return false;

    size_t at = moment_of(activity, time);
    return words[at / WORD_BITS] >> at % WORD_BITS & 1;
}

static uint64_t gpu_ns_in(const struct activity *activity, const uint64_t *words)
{
    double moments = 0;

    if (activity->walk->run->is_folded)
        return *words;
    for (size_t i = 0; i < activity->words_per_bin; i++)
        moments += __builtin_popcountll(words[i]);
    return (uint64_t)(moments * (double)activity->bin_ns /
                      (double)(activity->words_per_bin * WORD_BITS));
}

static void list_gpu_bins(struct activity *activity)
{
    for (uint32_t process = 0; process < activity->walk->run->processes.count; process++) {
        const uint64_t *words = activity->gpu_moments[process];

        for (uint32_t index = 0; words && index < activity->bin_count; index++)
            vec_push(
                &activity->gpu_bins,
                (struct gpu_bin){process, index,
                                 gpu_ns_in(activity, words + index * activity->words_per_bin)});
    }
}

static int compare_bins(const void *left, const void *right)
{
    const struct bin *a = left, *b = right;

    return COMPARE(map_pair(a->track, a->index), map_pair(b->track, b->index));
}

static int compare_gpu_bins(const void *left, const void *right)
{
    const struct gpu_bin *a = left, *b = right;

    return COMPARE(map_pair(a->process, a->index), map_pair(b->process, b->index));
}

void activity_build(struct activity *activity, const struct walk *walk)
{
    static const struct spell_visitor visitor = {add_work, add_spell, add_gpu_work};
    const struct run *run = walk->run;
    uint64_t ns = walk->to - walk->from;
    size_t most = MIN(MAX(BINS_OF_ALL_TRACKS / (run->tracks.count + 1), LEAST_BINS),
                      run->is_folded ? MOST_FOLDED_BINS : MOST_BINS);
    uint64_t bin_ns = MAX(ns / most + 1, MIN(run->sample_period_ns, ns));
    size_t words = WORDS_OF_ALL_GPUS / most / (run->processes.count + 1);

    *activity =
        (struct activity){.walk = walk,
                          .bin_count = (uint32_t)((ns - 1) / bin_ns + 1),
                          .bin_ns = bin_ns,
                          .gpu_moments = must_calloc(run->processes.count + 1, sizeof(uint64_t *)),
                          .words_per_bin = MIN(MAX(words, 1), MOST_WORDS_PER_BIN),
                          .last_links = must_calloc(run->tracks.count + 1, sizeof(uint32_t))};
    walk_spells(walk, &visitor, activity);
    map_free(&activity->links);
    free(activity->last_links);
    list_gpu_bins(activity);
    team_gather_sorted(&activity->bins, compare_bins);
    team_gather_sorted(&activity->gpu_bins, compare_gpu_bins);
}

void activity_free(struct activity *activity)
{
    for (size_t i = 0; i < activity->walk->run->processes.count; i++)
        free(activity->gpu_moments[i]);
    free(activity->gpu_moments);
    vec_free(&activity->bins);
    vec_free(&activity->gpu_bins);
}
