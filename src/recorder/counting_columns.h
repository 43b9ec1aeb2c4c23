/* Builds one set of GPU counters from events, groups and metrics. Each event is counted once. */
#pragma once

#include "devices/counting_search.h"
#include "devices/groups/group.h"

/* It borrows texts from the groups and the GPU, and lasts as long as the counting process. */
struct set_plan {
    struct counting_gpu *gpu;
    struct counter_set set; /* its columns are there after set_plan_close */
    VEC(struct column) events, metrics;
    bool is_interval_given;
    counter_infos infos; /* by event */
};

/* If one of these fails, the plan is as it was. -ENOENT if the GPU lacks an event. */
int set_plan_add_event(struct set_plan *plan, const char *name, enum column_use use);
int set_plan_add_group(struct set_plan *plan, const struct group *group, enum column_use use);
/* One metric, under `name`, with the events that it needs. */
int set_plan_add_metric(struct set_plan *plan, const struct group *group,
                        const struct column *metric, const char *name, enum column_use use);
int set_plan_close(struct set_plan *plan);

/* The events that are no sensors, and the column of each if `columns` is not NULL. */
counter_infos set_plan_counters(const struct set_plan *plan, id_vec *columns);
