/* What the text report says of probes: their cost, and what the budget switched off. */
#include "export/text/page.h"

/* The share of the CPU time from which the summary suggests a budget. */
#define HIGH_COST_PERCENT 10
#define SUMMARY_NAMES 3

static double cost_percent(const struct profile *profile)
{
    uint64_t cpu_ns = profile_cpu_ns(profile);

    return cpu_ns ? MIN(100 * (double)profile->probe_ns / (double)cpu_ns, 100) : 0;
}

static void put_cost(const struct page *page)
{
    const struct profile *profile = page->profile;
    const struct probe_cost *cost = &profile->run->probe_cost;
    char *calls = must_format("%s probed %s", text_of_count(profile->probed_calls).text,
                              plural(profile->probed_calls, "call", "calls"));
    char *share = cost_percent(profile) >= 0.01
                      ? must_format(", %s of the CPU time", percent(cost_percent(profile)).text)
                      : must_strdup("");

    if (cost->is_known)
        put_line(page, false, "  %s at %s each cost about %s%s%s", calls,
                 text_of_duration((cost->inside_ns + cost->outside_ns) / NS_PER_S).text,
                 text_of_duration(seconds_of_ns(profile->probe_ns)).text, share,
                 profile->coverage.sites.count ? ", without coverage's probes" : "");
    else
        put_line(page, false, "  %s, whose cost is unknown: the recording has no measurement",
                 calls);
    if (cost->is_known && !page->is_summary)
        put_line(page, false,
                 "    times include it: %s in the function's own time, %s in its caller's",
                 text_of_duration(cost->inside_ns / NS_PER_S).text,
                 text_of_duration(cost->outside_ns / NS_PER_S).text);
    free(calls);
    free(share);
}

static void put_switched_off_line(const struct page *page)
{
    const struct profile *profile = page->profile;
    size_t count = profile->switched_off.count;
    text_vec names = {0};

    for (size_t i = 0; i < MIN(count, SUMMARY_NAMES); i++)
        vec_push(&names, (char *)profile->switched_off.items[i].label->name);

    char *list = text_join(&names, ", ");
    put_line(
        page, true,
        "  the budget switched off %s %s (> is a lower bound; callers' self has the rest): %s%s",
        text_of_count(count).text, plural(count, "function", "functions"), list,
        count > SUMMARY_NAMES ? ", ..." : "");
    free(list);
    vec_free(&names);
}

static void put_switched_off_table(const struct page *page)
{
    const struct profile *profile = page->profile;
    size_t shown = MIN(profile->switched_off.count, REPORT_ROWS);

    fprintf(page->out, "\n  %9s %11s  switched off by the budget (> is a lower bound)\n", "after",
            "calls");
    for (size_t i = 0; i < shown; i++) {
        const struct switched_off *off = &profile->switched_off.items[i];

        put_line(page, true, "  %9s %11s  %s", duration(off->label->site->switched_off_time).text,
                 marked(true, '>', text_of_count(off->calls)).text, off->label->name);
    }
    put_remainder(page, shown, profile->switched_off.count);
    put_line(page, false,
             "  their later time is self time of their callers, except in the call tree");
}

static bool wants_budget(const struct profile *profile)
{
    return !profile->switched_off.count && cost_percent(profile) >= HIGH_COST_PERCENT;
}

size_t text_probe_lines(const struct profile *profile)
{
    return (size_t)(profile->probed_calls > 0) +
           (profile->switched_off.count || wants_budget(profile));
}

void text_put_probes(const struct page *page, bool may_suggest_budget)
{
    const struct profile *profile = page->profile;

    if (profile->probed_calls) {
        fputs(page->is_summary ? "" : "\n", page->out);
        put_cost(page);
    }
    if (profile->switched_off.count)
        (page->is_summary ? put_switched_off_line : put_switched_off_table)(page);
    if (may_suggest_budget && wants_budget(profile))
        put_line(page, false,
                 "  to cut that, add --budget 5: it switches off the small functions that are "
                 "called most");
}
