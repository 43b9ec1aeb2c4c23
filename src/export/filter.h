/* What a report says about the part of the run that it has. */
#pragma once

#include <jansson.h>

#include "export/text_page.h"

/* The heading's lines about a filtered profile: its filter, its times and its threads. */
void text_put_filter(const struct page *page);
/* null if the profile is of the whole run. */
json_t *json_of_filter(const struct profile *profile);

static inline bool profile_has_process(const struct profile *profile,
                                       const struct run_process *process)
{
    return !profile->health.filter || selection_has_process(profile->health.filter, process);
}
