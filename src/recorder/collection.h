/* What the user chose to record: windows of time, categories and threads. */
#pragma once

#include "format/vocabulary.h"
#include "recorder/gpu_filter.h"
#include "settings/values.h"

struct collection {
    periods events, samples, metrics; /* empty means always */
    ranges sampled_threads, overflow_threads;
    bool is_left_out[CATEGORY_COUNT], leaves_samples_out, leaves_overflows_out;
    bool filters_events, is_in_cpu_time;
    struct gpu_filter gpu;
};

void collection_init(struct collection *collection, const struct settings *settings);
/* Whether the choice of categories leaves out what has any of these names, which spaces separate.
 */
bool collection_leaves_out(const struct settings *settings, const char *names);
/* Whether the windows for events are in each process's CPU time. */
bool collection_is_in_cpu_time(const struct settings *settings);
/* Periods follow one another, from the start of the run. */
bool collection_is_open(const periods *windows, double seconds);
/* Whether the setting lists one of `names`, which spaces separate. */
bool collection_lists_any(const struct settings *settings, enum setting_id id, const char *names);
