/* The members of the report's document. share/report/document.d.ts gives their shapes. */
#pragma once

#include "analysis/profile.h"
#include "export/html/page.h"
#include "export/json/values.h"

/* Ranks, threads or GPUs are grouped into at most this many rows of a heat map. */
#define HTML_HEAT_ROWS 64

/* Each list has a limit, which is halved until the document is small enough. */
static inline size_t html_limit(size_t most, unsigned halvings)
{
    return MAX(most >> halvings, 1);
}

/* How many members make a row. */
static inline size_t html_group_size(size_t members)
{
    return MAX((members + HTML_HEAT_ROWS - 1) / HTML_HEAT_ROWS, 1);
}

/* The name of such a row. Frees those of its first and last member. */
static inline json_t *html_group_name(char *first, char *last)
{
    json_t *name = html_take_name(strcmp(first, last) ? must_format("%s – %s", first, last)
                                                      : must_strdup(first));

    free(first);
    free(last);
    return name;
}

json_t *html_flames(const struct profile *profile, unsigned halvings);
json_t *html_tables(const struct profile *profile, const struct selection *selection,
                    unsigned halvings);
/* Each of these is null if the run has nothing for it. The first replays the run. */
json_t *html_timeline(const struct profile *profile, const struct selection *selection);
json_t *html_ranks(const struct profile *profile);
json_t *html_causal(const struct run *run, unsigned halvings);
