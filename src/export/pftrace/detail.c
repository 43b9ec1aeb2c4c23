#include "export/pftrace/detail.h"

#include "base/text.h"

/* Of the limit. The rest is for estimates that fall short. */
#define AIM 0.9
/* Past this, a coarser grain merges nothing more of any run. */
#define COARSEST (1000000 * NS_PER_S)

uint64_t detail_events(const struct pftrace_census *census)
{
    uint64_t events = 0;

    for (size_t kind = 0; kind < DETAIL_KINDS; kind++)
        events += census->events[kind];
    return events;
}

/* Each kind has an equal share, and what the small ones leave goes to the others. */
static double largest_share(const struct pftrace_census *census, double room)
{
    double share = room / DETAIL_KINDS;

    for (size_t round = 1; round < DETAIL_KINDS; round++) {
        double left = room, large = 0;

        for (size_t kind = 0; kind < DETAIL_KINDS; kind++) {
            if ((double)census->events[kind] > share)
                large++;
            else
                left -= (double)census->events[kind];
        }
        share = large ? left / large : share;
    }
    return share;
}

/* 1, 2, 5, 10 and so on, which read well. */
static uint64_t round_up(double wanted)
{
    for (uint64_t power = 1; power < COARSEST; power *= 10)
        for (uint64_t digit = 1; digit <= 5; digit = digit * digit + 1)
            if ((double)(digit * power) >= wanted)
                return digit * power;
    return COARSEST;
}

/* Long spans stay, and short ones leave `for_group` events in each grain of their time. */
static uint64_t first_grain(const struct detail_spans *spans, double for_span, double for_group,
                            double share)
{
    double long_ones = 0, short_ns = 0;
    size_t bits = 0;

    for (size_t i = 0; i < ARRAY_SIZE(spans->counts); i++)
        long_ones += (double)spans->counts[i];
    for (; 1ULL << bits < COARSEST; bits++) {
        long_ones -= (double)spans->counts[bits];
        short_ns += (double)spans->sums[bits];
        if (for_span * long_ones + for_group * short_ns / (double)(1ULL << bits) <= share)
            break;
    }
    return round_up((double)(1ULL << bits));
}

bool detail_coarsen(struct pftrace_detail *detail, const struct pftrace_census *census,
                    uint64_t most_events)
{
    static const double costs[][2] = {
        [DETAIL_SLICES] = {2, 2}, [DETAIL_MARKS] = {1, 2}, [DETAIL_POINTS] = {1, 4}};
    double share = largest_share(census, AIM * (double)most_events);
    bool has_changed = false;

    for (size_t kind = 0; kind < DETAIL_KINDS; kind++) {
        uint64_t *grain = &detail->grain[kind];
        double excess = (double)census->events[kind] / share;

        if (excess <= 1 || *grain == COARSEST)
            continue;
        *grain = *grain || kind == DETAIL_SAMPLES
                     ? round_up((double)MAX(*grain, 1) * excess)
                     : first_grain(&census->spans[kind], costs[kind][0], costs[kind][1], share);
        has_changed = true;
    }
    return has_changed;
}

char *detail_describe(const struct pftrace_detail *detail)
{
    static const char *const words[][2] = {
        [DETAIL_SLICES] = {"slices under", "are merged"},
        [DETAIL_MARKS] = {"marks within", "are merged"},
        [DETAIL_POINTS] = {"counter values within", "are thinned"},
        [DETAIL_SAMPLES] = {"one sample in", "is kept"}};
    text_vec parts = {0};

    for (size_t kind = 0; kind < DETAIL_KINDS; kind++) {
        uint64_t grain = detail->grain[kind];
        struct short_text amount =
            kind == DETAIL_SAMPLES ? text_of_count(grain) : text_of_duration((double)grain / 1e9);

        if (grain)
            vec_push(&parts, must_format("%s %s %s", words[kind][0], amount.text, words[kind][1]));
    }

    char *text = parts.count ? text_join(&parts, ", ") : NULL;
    text_vec_free(&parts);
    return text;
}
