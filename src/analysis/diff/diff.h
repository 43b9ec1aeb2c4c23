/*
 * Two sets of runs compared by name; docs/diff.md explains the statistics. Runs are read one at a
 * time, and only sums are kept of each. Times are seconds for one run, and an unknown is NAN.
 */
#pragma once

#include "analysis/profile.h"

#define DIFF_CONFIDENCE 0.95
/* Limits are shares of side A's time. The second is past what a drifting machine does. */
#define DIFF_DEFAULT_LIMIT 0.05
#define DIFF_GROSS_LIMIT 0.5
/* As `runs_needed`, it means that no sensible number would do. */
#define DIFF_MOST_RUNS_ADVISED 1000

enum { SIDE_A, SIDE_B, SIDES };

/* One quantity over a side's runs. The slowest run's part is kept, so that it can be taken out. */
struct run_sums {
    double sum, squares, in_slowest;
};

struct change {
    double mean[SIDES];
    double delta, margin, p_value; /* B less A, and half the width of its confidence interval */
    bool is_significant;
};

enum diff_kind { DIFF_FUNCTION, DIFF_REGION, DIFF_KERNEL, DIFF_KINDS };

struct diff_item {
    enum diff_kind kind;
    const char *name;
    const char *group; /* a function's module, or a region's category */
    const char *file;  /* of a function's hottest line; NULL if it is not known */
    uint32_t line;
    struct run_sums self[SIDES], total[SIDES], calls[SIDES], critical[SIDES];
    /* The part of the self time's change that only went from a callee to its caller or back. */
    double moved;
    struct change change; /* of the self time; all but the means leave out `moved` */
};

/* A chain of calls. Path 0 is the empty one, and a caller comes before its callees. */
struct diff_path {
    uint32_t caller, item;
    struct run_sums self[SIDES];
    double moved; /* as in an item */
};

/* What must be alike for times to be comparable. */
enum diff_trait { TRAIT_COMMAND, TRAIT_HOSTS, TRAIT_RANKS, TRAIT_RECORDING, TRAITS };

struct diff_run {
    const char *folder;
    const char *why_left_out; /* NULL if it counts */
    const char *traits[TRAITS];
    uint64_t start_ns, threads;
    double wall, cpu;
    double queued; /* ready, but waiting for a CPU; added up over threads */
};

struct diff_side {
    const char *place;
    VEC(struct diff_run) runs;
    size_t used, slowest; /* how many of the runs count, and an index among them all */
    bool drops_slowest;
};

enum diff_verdict { DIFF_UNCHANGED, DIFF_FASTER, DIFF_INCONCLUSIVE, DIFF_REGRESSION };

struct diff {
    struct diff_side sides[SIDES];
    struct strset strings;
    VEC(struct diff_item) items;
    VEC(struct diff_path) paths;
    struct map item_links, path_ids;
    double sample_period; /* the longest */
    text_vec warnings;

    double limit;
    bool knows_noise;
    struct change wall, cpu;
    enum diff_verdict verdict;
    bool is_judged_by_cpu;
    bool blames_machine;            /* B was slower only because other jobs had its CPU */
    size_t runs_needed;             /* on each side, to settle an inconclusive verdict; or else 0 */
    id_vec ranking;                 /* all items, the largest change first */
    id_vec causes;                  /* the items that account for a slowdown */
    const struct diff_item *caller; /* holds most of it with its callees; may be NULL */
    struct change caller_change;    /* of its total time */
};

/* A NAN limit means the default. Call diff_free even after a failure. */
int diff_build(struct diff *diff, const char *const places[SIDES], double limit);
void diff_free(struct diff *diff);

double diff_mean(const struct diff *diff, const struct run_sums sums[SIDES], int side);

static inline double change_share(const struct change *change, double seconds)
{
    return seconds / change->mean[SIDE_A];
}

static inline const char *diff_kind_name(enum diff_kind kind)
{
    return kind == DIFF_FUNCTION ? "function" : kind == DIFF_REGION ? "region" : "kernel";
}

static inline char side_letter(int side)
{
    return side == SIDE_A ? 'A' : 'B';
}
