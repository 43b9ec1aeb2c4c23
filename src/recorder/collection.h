/* What the user chose to record: windows of time, categories and threads. */
#pragma once

#include "format/vocabulary.h"
#include "settings/values.h"

struct collection {
    periods events, samples, metrics; /* empty means always */
    ranges sampled_threads;
    bool is_left_out[CATEGORY_COUNT], leaves_samples_out;
    bool filters_events;
};

void collection_init(struct collection *collection, const struct settings *settings);
/* Periods follow one another, from the start of the run. */
bool collection_is_open(const periods *windows, double seconds);
