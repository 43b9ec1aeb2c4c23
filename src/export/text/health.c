/* How far the numbers can be trusted: what was lost or unavailable, and why. */
#include "export/text/page.h"

#define LEAST_SHOWN_OVERHEAD 0.001
#define SUMMARY_NOTES 3

static char *health_text(const struct profile *profile)
{
    const struct health *health = &profile->health;
    char *state =
        health->events_lost
            ? must_format("INCOMPLETE, %s %s lost", text_of_count(health->events_lost).text,
                          plural(health->events_lost, "event", "events"))
            : must_strdup(health->is_complete ? "nothing lost" : "INCOMPLETE");
    char *truncated =
        health->stacks_truncated
            ? must_format(
                  " (%s with truncated stacks)",
                  percent(100 * (double)health->stacks_truncated / (double)health->samples).text)
            : must_strdup("");
    char *text = !health->samples && !profile->run->sample_period_ns
                     ? must_format("not sampled by time, %s", state)
                     : must_format("%s %s%s, %s", text_of_count(health->samples).text,
                                   plural(health->samples, "sample", "samples"), truncated, state);

    free(state);
    free(truncated);
    return text;
}

/* A loss gets its reason. The rest are only named, so that it all fits one line. */
void text_put_health_line(const struct page *page)
{
    const struct run *run = page->profile->run;
    char *line = health_text(page->profile);
    struct map seen = {0};

    vec_each (note, &run->notes) {
        /* Equal texts of a run have one address. */
        if (map_get(&seen, (uintptr_t)note->what))
            continue;

        size_t index = seen.count;
        map_put(&seen, (uintptr_t)note->what, 1);
        if (index >= SUMMARY_NOTES)
            continue;

        char *longer =
            note->is_loss && !index
                ? must_format("%s; unavailable: %s (%s)", line, note->what, note->why)
                : must_format("%s%s%s", line, index ? ", " : "; unavailable: ", note->what);
        free(line);
        line = longer;
    }
    if (seen.count > SUMMARY_NOTES)
        put_line(page, false, "  %s and %zu more", line, seen.count - SUMMARY_NOTES);
    else
        put_line(page, false, "  %s", line);
    map_free(&seen);
    free(line);
}

void text_put_clocks(const struct page *page)
{
    char *line = clocks_describe(page->profile->run);

    if (line)
        put_line(page, false, "  %s", line);
    free(line);
}

void text_put_health(const struct page *page)
{
    const struct health *health = &page->profile->health;
    char *text = health_text(page->profile);

    fputc('\n', page->out);
    put_line(page, false, "  %s", text);
    text_put_clocks(page);
    /* Only samples and waits are timed, so without them the bound says nothing. */
    if (health->overhead_percent >= LEAST_SHOWN_OVERHEAD)
        put_line(page, false, "  profiling took at least %s of the CPU time",
                 percent(health->overhead_percent).text);
    vec_each (note, &page->profile->run->notes) {
        put_line(page, false, "  unavailable: %s, because %s", note->what, note->why);
        put_line(page, false, "    fix: %s", note->fix);
    }
    free(text);
}
