#include "recorder/counting_columns.h"

#include <ctype.h>

#include "base/bytes.h"
#include "base/error.h"

/* The event's place, or a negative errno. */
static int find_or_add(struct set_plan *plan, const char *name)
{
    struct counter_info info;
    int status = counting_look_up(plan->gpu, name, &info);

    if (status)
        return status;
    vec_each (known, &plan->infos)
        if (!strcmp(known->name, info.name))
            return (int)(known - plan->infos.items);
    if (info.instances > COLUMN_MAX_INSTANCES)
        return error_set(E2BIG, "%s has %u instances, and Sonde takes %d; choose a sum of them",
                         name, info.instances, COLUMN_MAX_INSTANCES);
    vec_push(&plan->infos, info);
    return (int)vec_push(&plan->events,
                         (struct column){must_strdup(name), "", info.unit, info.description, "",
                                         info.dimensions, info.kind, MAX(info.instances, 1), 0});
}

int set_plan_add_event(struct set_plan *plan, const char *name, enum column_use use)
{
    int place = find_or_add(plan, name);

    if (place >= 0)
        plan->events.items[place].uses |= use;
    return MIN(place, 0);
}

/* Two groups may give one name to different events. */
static const char *free_variable(const struct set_plan *plan, const char *wanted)
{
    vec_each (event, &plan->events)
        if (!strcasecmp(event->variable, wanted))
            return free_variable(plan, must_format("%s_", wanted));
    return wanted;
}

static int take_event(struct set_plan *plan, const struct column *event)
{
    int place = find_or_add(plan, event->name);

    if (place >= 0 && *event->variable && !*plan->events.items[place].variable)
        plan->events.items[place].variable = free_variable(plan, event->variable);
    return place;
}

static const struct column *event_called(const struct group *group, const char *word, size_t size)
{
    vec_each (column, &group->columns)
        if (column->kind != COLUMN_DERIVED && strlen(column->variable) == size &&
            !strncasecmp(column->variable, word, size))
            return column;
    return NULL;
}

/* Takes the events that a formula uses, and rewrites it with the plan's variables for them. */
static int take_formula(struct set_plan *plan, const struct group *group, const char **formula)
{
    byte_vec text = {0};
    int place = 0;

    for (const char *at = *formula; *at && place >= 0;) {
        size_t size = 0;

        while (isalnum((unsigned char)at[size]) || at[size] == '_' || at[size] == '.')
            size++;
        size = MAX(size, 1);

        const struct column *event = event_called(group, at, size);
        place = event ? take_event(plan, event) : 0;

        const char *variable = event && place >= 0 ? plan->events.items[place].variable : NULL;
        bytes_add(&text, variable ? variable : at, variable ? strlen(variable) : size);
        at += size;
    }
    bytes_add(&text, "", 1);
    *formula = (char *)text.items;
    return MIN(place, 0);
}

int set_plan_add_metric(struct set_plan *plan, const struct group *group,
                        const struct column *metric, const char *name, enum column_use use)
{
    struct column added = *metric;
    size_t before = plan->events.count;
    int status = take_formula(plan, group, &added.formula);

    if (status) {
        plan->events.count = plan->infos.count = before;
        return status;
    }
    vec_each (known, &plan->metrics) {
        if (!strcmp(known->name, name) && !strcmp(known->formula, added.formula)) {
            known->uses |= use;
            return 0;
        }
    }
    added.name = must_strdup(name);
    added.uses = use;
    vec_push(&plan->metrics, added);
    return 0;
}

int set_plan_add_group(struct set_plan *plan, const struct group *group, enum column_use use)
{
    struct counter_info info;
    int status = 0;

    vec_each (column, &group->columns)
        if (!status && column->kind != COLUMN_DERIVED)
            status = counting_look_up(plan->gpu, column->name, &info);
    vec_each (column, &group->columns) {
        if (!status && column->kind == COLUMN_DERIVED) {
            status = set_plan_add_metric(plan, group, column, column->name, use);
        } else if (!status) {
            int place = take_event(plan, column);

            if (place >= 0)
                plan->events.items[place].uses |= use;
            status = MIN(place, 0);
        }
    }
    if (!status)
        plan->set.group = group->name;
    return status;
}

int set_plan_close(struct set_plan *plan)
{
    size_t count = plan->events.count + plan->metrics.count;

    if (count > COUNTER_SET_MAX_COLUMNS)
        return error_set(E2BIG,
                         "%zu counters and metrics are more than the %d of one run; ask for "
                         "fewer",
                         count, COUNTER_SET_MAX_COLUMNS);

    struct column *columns = must_calloc(count, sizeof(*columns)), *next = columns;
    vec_each (event, &plan->events)
        *next++ = *event;
    vec_each (metric, &plan->metrics)
        *next++ = *metric;
    plan->set.columns = columns;
    plan->set.column_count = count;
    plan->set.architecture = plan->gpu->architecture;
    return 0;
}

counter_infos set_plan_counters(const struct set_plan *plan, id_vec *columns)
{
    counter_infos counters = {0};

    vec_each (info, &plan->infos) {
        if (sensor_events_have(info->name))
            continue;
        vec_push(&counters, *info);
        if (columns)
            vec_push(columns, (uint32_t)(info - plan->infos.items));
    }
    return counters;
}
