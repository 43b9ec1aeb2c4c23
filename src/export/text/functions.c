/* The table of sampled functions. */
#include "export/text/page.h"

/* A long name gives way to the place, which is what tells one overload from another. */
static void put_function(const struct page *page, const struct function_total *total)
{
    const struct profile *profile = page->profile;
    char *place = total->hottest
                      ? must_format("%s:%u", basename(total->hottest->file), total->hottest->line)
                      : must_strdup(basename(total->function->module));
    char *name = text_for_terminal(total->function->name);
    char *waiting = profile->run->has_waits ? must_format(" %9s", duration(total->wait_ns).text)
                                            : must_strdup("");
    size_t taken = 32 + strlen(waiting) + strlen(place);

    text_shorten(name, MAX(page->columns, taken + 30) - taken);
    put_line(page, true, "  %9s %5.1f%%%s %9s  %s%s%s", duration(total->self_ns).text,
             100 * (double)total->self_ns / (double)(profile->sampled_cpu_ns + profile->waited_ns),
             waiting, duration(total->total_ns).text, name, *place ? "  " : "", place);
    free(place);
    free(name);
    free(waiting);
}

void text_put_functions(const struct page *page, size_t most)
{
    const struct profile *profile = page->profile;
    size_t shown = 0;

    if (!profile->functions.count) {
        if (profile->health.is_complete && !profile->overflows.count &&
            profile_cpu_ns(profile) < 3 * profile->run->sample_period_ns)
            fputs("\n  No samples: too little CPU time for this rate. --sample-realtime shows "
                  "waits.\n",
                  page->out);
        return;
    }
    if (!most)
        return;
    fprintf(page->out, "\n  %9s %6s%s %9s  function\n", "self", "share",
            profile->run->has_waits ? "   waiting" : "", "total");
    /* Past those with self time come their callers, by total time. */
    vec_each (total, &profile->functions) {
        if (shown == most || (page->is_summary && !total->self_ns))
            break;
        put_function(page, total);
        shown++;
    }
    put_remainder(page, shown, profile->functions.count);
}
