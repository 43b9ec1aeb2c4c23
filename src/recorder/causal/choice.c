#include "recorder/causal/choice.h"

#include <math.h>

#include "analysis/causal/fit.h"
#include "base/hash.h"
#include "base/text.h"

/* Code that is faster by half cannot save more than half of its own time. */
#define MOST_GAIN(share) (MIN(share, 1) * FIT_RANKING_SPEEDUP)
/* Candidates beyond these are too small to change the top of the ranking. */
#define RIVALS_COMPARED 64
/* How much more an experiment is worth while a rank is in doubt, or an interval is too wide. */
#define DOUBT_WEIGHT 4
/* A few experiments can agree by chance, so no interval is believed to be narrower than this. */
#define LEAST_MARGIN(tries) (0.03 / sqrt((tries) + 1.0))

/* Mostly where candidates are ranked. The rest show the curve's slope, and where it levels off. */
static const uint32_t informative_speedups[] = {50, 100, 25, 50, 75};

void chooser_init(struct chooser *chooser, uint64_t seed, const char *speedups)
{
    text_vec words = text_split(speedups, ",");

    *chooser = (struct chooser){.random = hash_word(seed)};
    vec_each (word, &words)
        vec_push(&chooser->speedups, (uint32_t)strtoul(*word, NULL, 10));
    text_vec_free(&words);
}

void chooser_free(struct chooser *chooser)
{
    vec_free(&chooser->speedups);
    vec_free(&chooser->tries);
}

/* From 0 up to, but not including, 1. */
static double draw(struct chooser *chooser)
{
    return ldexp((double)(hash_word(++chooser->random) >> 11), -53);
}

static size_t draw_below(struct chooser *chooser, size_t limit)
{
    return (size_t)(draw(chooser) * (double)limit);
}

struct belief {
    uint32_t candidate;
    double low, high;
};

static struct belief belief_of(const struct evidence *evidence, uint32_t candidate, uint32_t tries)
{
    double most = MOST_GAIN(evidence->share);

    if (isnan(evidence->gain) || isnan(evidence->margin))
        return (struct belief){candidate, 0, most};

    double margin = MIN(MAX(evidence->margin, LEAST_MARGIN(tries)), most / 2);
    return (struct belief){candidate, evidence->gain - margin, evidence->gain + margin};
}

static int compare_hopes(const void *a, const void *b)
{
    const struct belief *first = a, *second = b;

    return first->high != second->high ? COMPARE(second->high, first->high)
                                       : COMPARE(first->candidate, second->candidate);
}

static bool is_in_doubt(const struct belief *belief, const struct belief rivals[], size_t count)
{
    if (belief->high - belief->low > 2 * FIT_WANTED_MARGIN)
        return true;
    /* The order of those that gain next to nothing is of no use, unless they are the best. */
    if (belief->high < rivals[0].low && belief->high < FIT_WANTED_MARGIN)
        return false;
    for (const struct belief *rival = rivals; rival < rivals + count; rival++)
        if (rival != belief && rival->low < belief->high && belief->low < rival->high)
            return true;
    return false;
}

static bool choose_candidate(struct chooser *chooser, const struct evidence evidence[],
                             size_t count, uint32_t *chosen)
{
    VEC(struct belief) beliefs = {0};
    double best = -1;

    for (uint32_t i = 0; i < count; i++)
        if (evidence[i].share > 0)
            vec_push(&beliefs, belief_of(&evidence[i], i, *vec_at(&chooser->tries, i)));
    vec_sort(&beliefs, compare_hopes);
    vec_each (belief, &beliefs) {
        /* One more experiment narrows an interval by about this. Chance breaks ties. */
        double worth = (belief->high - belief->low) /
                       (chooser->tries.items[belief->candidate] + 1) * (1 + draw(chooser) / 4);

        if (is_in_doubt(belief, beliefs.items, MIN(beliefs.count, RIVALS_COMPARED)))
            worth *= DOUBT_WEIGHT;
        if (worth > best) {
            best = worth;
            *chosen = belief->candidate;
        }
    }
    vec_free(&beliefs);
    return best >= 0;
}

/* Baselines come apart from the list, so its zeros count only if it has nothing else. */
static uint32_t speedup_of_try(const struct chooser *chooser, uint32_t try)
{
    size_t count = 0;

    if (!chooser->speedups.count)
        return informative_speedups[try % ARRAY_SIZE(informative_speedups)];
    vec_each (speedup, &chooser->speedups)
        count += *speedup != 0;

    size_t left = count ? try % count : 0;
    vec_each (speedup, &chooser->speedups)
        if (*speedup && !left--)
            return *speedup;
    return 0;
}

bool chooser_next(struct chooser *chooser, const struct evidence evidence[], size_t count,
                  struct choice *choice)
{
    if (!choose_candidate(chooser, evidence, count, &choice->candidate))
        return false;
    /* Never far from a baseline, against drift; but not in a rhythm that the program may share. */
    if (!chooser->until_baseline) {
        chooser->until_baseline = 1 + (uint32_t)draw_below(chooser, 3);
        choice->speedup = 0;
        return true;
    }
    chooser->until_baseline--;
    choice->speedup = speedup_of_try(chooser, chooser->tries.items[choice->candidate]++);
    return true;
}

bool chooser_only(struct chooser *chooser, const struct evidence evidence[], size_t count,
                  struct choice *choice)
{
    double total = 0;

    /* First, so that a seed gives the same speed-up however many candidates were seen by now. */
    if (chooser->speedups.count)
        choice->speedup = chooser->speedups.items[draw_below(chooser, chooser->speedups.count)];
    else if (draw_below(chooser, 3))
        choice->speedup =
            informative_speedups[draw_below(chooser, ARRAY_SIZE(informative_speedups))];
    else
        choice->speedup = 0;
    for (uint32_t i = 0; i < count; i++) {
        total += evidence[i].share;
        if (evidence[i].share > 0 && draw(chooser) * total <= evidence[i].share)
            choice->candidate = i;
    }
    return total > 0;
}
