/* What rocprof-sys calls the things in a timeline. */
#pragma once

#include "analysis/run.h"

struct rocprof_unit {
    const char *name;
    double divisor;
};

const char *rocprof_category(enum category category);
/* The same, but a metric or a measure has one of its own. */
const char *rocprof_category_of(const struct label *label);
/* The name of a metric's track, allocated; NULL if the label is not a metric. */
char *rocprof_metric_name(const struct label *label);
char *rocprof_gpu_metric_name(const struct label *label, uint32_t index);
/* What its databases call a GPU's metric, allocated. */
char *rocprof_gpu_metric_symbol(const struct label *label);
/* What stands for <x> in the name of the track `Thread <x> [<n>] (S)`; NULL if there is none. */
const char *rocprof_thread_counter(const struct label *label);
struct rocprof_unit rocprof_unit(const struct label *label);
