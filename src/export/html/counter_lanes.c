#include "export/html/counter_lanes.h"

struct counter_lane {
    double *sums, *weights;
    uint32_t holders;
    bool is_left_out;
};

/* A value holds until the next. */
struct held_value {
    uint32_t track, label;
    uint64_t since;
    double value;
};

static void release(struct counter_lanes *counters, const struct held_value *held, uint64_t time)
{
    struct counter_lane *lane = vec_at(&counters->lanes, held->label);

    if (!isfinite(held->value))
        return;
    bins_add(counters->bins, &lane->sums, held->since, time, held->value);
    bins_add(counters->bins, &lane->weights, held->since, time, 1);
}

static bool has_room(struct counter_lanes *counters, uint32_t label)
{
    struct counter_lane *lane = vec_at(&counters->lanes, label);
    enum category category = counters->run->labels.items[label].category;

    if (!lane->holders && !lane->is_left_out) {
        lane->is_left_out =
            counters->seen[category < CATEGORY_COUNT ? category : 0]++ >= MOST_COUNTER_LANES;
        counters->left_out += lane->is_left_out;
    }
    return !lane->is_left_out;
}

void counter_lanes_see(struct counter_lanes *counters, const struct instant *value)
{
    if (!has_room(counters, value->label))
        return;

    const struct run *run = counters->run;
    bool is_of_gpu = run->labels.items[value->label].category == CATEGORY_GPU_METRIC;
    uint64_t key =
        map_pair(is_of_gpu ? value->track : run->tracks.items[value->track].process, value->label);
    uint32_t link = map_get(&counters->held_links, key);
    struct held_value next = {value->track, value->label, value->time, value->value};

    if (!link) {
        map_put(&counters->held_links, key, 1 + (uint32_t)vec_push(&counters->held, next));
        vec_at(&counters->lanes, value->label)->holders++;
    } else if (value->time >= counters->held.items[link - 1].since) {
        release(counters, &counters->held.items[link - 1], value->time);
        counters->held.items[link - 1] = next;
    }
}

static uint64_t end_of(const struct run *run, const struct held_value *held)
{
    enum category category = run->labels.items[held->label].category;
    const struct run_process *process =
        &run->processes.items[run->tracks.items[held->track].process];

    return process->has_end && category != CATEGORY_GPU_METRIC && category != CATEGORY_NODE
               ? process->end
               : UINT64_MAX;
}

static json_t *lane_row(const struct counter_lane *lane, const struct label *label)
{
    json_t *values = json_array();

    for (size_t bin = 0; bin < BIN_COUNT; bin++)
        json_array_append_new(values, lane->weights[bin] > 0
                                          ? real(lane->sums[bin] / lane->weights[bin])
                                          : json_null());
    return OBJECT({"name", html_name(label->name)}, {"unit", html_name(label->unit)},
                  {"is_own", json_boolean(label->category == CATEGORY_USER)},
                  {"holders", count(lane->holders)}, {"values", values});
}

void counter_lanes_finish(struct counter_lanes *counters, json_t *timeline)
{
    json_t *rows = json_array();

    vec_each (held, &counters->held)
        release(counters, held, end_of(counters->run, held));
    vec_each (lane, &counters->lanes) {
        const struct label *label = &counters->run->labels.items[lane - counters->lanes.items];

        if (lane->sums)
            json_array_append_new(rows, lane_row(lane, label));
        free(lane->sums);
        free(lane->weights);
    }
    json_object_set_new(timeline, "counters", rows);
    json_object_set_new(timeline, "counters_left_out", count(counters->left_out));
    vec_free(&counters->lanes);
    vec_free(&counters->held);
    map_free(&counters->held_links);
}
