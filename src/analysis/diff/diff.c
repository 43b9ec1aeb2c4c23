#include <math.h>

#include "analysis/diff/steps.h"
#include "base/statistics.h"

const char *diff_keep(struct diff *diff, const char *text)
{
    return strset_text(&diff->strings, strset_add(&diff->strings, text, strlen(text)));
}

const char *diff_take(struct diff *diff, char *text)
{
    const char *kept = diff_keep(diff, text);

    free(text);
    return kept;
}

static double dropped_from(const struct diff *diff, const struct run_sums sums[SIDES], int side)
{
    return diff->sides[side].drops_slowest ? sums[side].in_slowest : 0;
}

double diff_mean(const struct diff *diff, const struct run_sums sums[SIDES], int side)
{
    double sum = sums[side].sum - dropped_from(diff, sums, side);

    return (sum < 0 ? 0 : sum) / (double)diff->sides[side].used;
}

/* Of the side's mean. A side with one run is taken to be as noisy as the other. */
static struct variance variance_of(const struct diff *diff, const struct run_sums sums[SIDES],
                                   int side, double grain)
{
    int source = diff->sides[side].used > 1 ? side : !side;
    size_t count = diff->sides[source].used;
    double dropped = dropped_from(diff, sums, source);
    double variance = sample_variance(sums[source].sum - dropped,
                                      sums[source].squares - dropped * dropped, count);

    /* Runs may agree to the sample by luck. Rounding at both ends of a span gives this much. */
    return (struct variance){fmax(variance, grain * grain / 6) / (double)diff->sides[side].used,
                             (double)count - 1};
}

struct change diff_test(const struct diff *diff, const struct run_sums sums[SIDES], double grain,
                        double known)
{
    struct change change = {{diff_mean(diff, sums, SIDE_A), diff_mean(diff, sums, SIDE_B)},
                            .margin = NAN,
                            .p_value = NAN};

    change.delta = change.mean[SIDE_B] - change.mean[SIDE_A] - known;
    if (!diff->knows_noise || isnan(change.delta))
        return change;

    struct variance a = variance_of(diff, sums, SIDE_A, grain);
    struct variance noise = variance_sum(a, variance_of(diff, sums, SIDE_B, grain));
    if (diff->sides[SIDE_A].used == 1 || diff->sides[SIDE_B].used == 1)
        noise.freedom = a.freedom;
    change.margin = margin_of(noise, DIFF_CONFIDENCE);
    change.p_value = student_tails(change.delta / sqrt(noise.value), noise.freedom);
    change.is_significant = change.p_value < 1 - DIFF_CONFIDENCE;
    return change;
}

int diff_build(struct diff *diff, const char *const places[SIDES], double limit)
{
    *diff = (struct diff){.sides = {{.place = places[SIDE_A]}, {.place = places[SIDE_B]}}};
    vec_push(&diff->paths, (struct diff_path){0});
    for (int side = 0; side < SIDES; side++) {
        int status = diff_read_side(diff, side);

        if (status)
            return status;
    }
    diff_warn_of_mismatches(diff);
    diff_judge(diff, limit);
    diff_explain(diff);
    return 0;
}

void diff_free(struct diff *diff)
{
    for (int side = 0; side < SIDES; side++)
        vec_free(&diff->sides[side].runs);
    strset_free(&diff->strings);
    vec_free(&diff->items);
    vec_free(&diff->paths);
    map_free(&diff->item_links);
    map_free(&diff->path_ids);
    text_vec_free(&diff->warnings);
    vec_free(&diff->ranking);
    vec_free(&diff->causes);
}
