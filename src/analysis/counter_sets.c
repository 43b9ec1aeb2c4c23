#include "analysis/counter_sets.h"

#include "devices/counting_sensors.h"
#include "devices/groups/formula.h"

static const char *text_of(const struct run *run, const id_vec *strings, uint64_t id)
{
    return strset_text(&run->strings, part_lookup(strings, id));
}

static void load_set(struct run *run, const id_vec *strings, struct track *own,
                     const uint64_t *fields)
{
    enum span_source source = (enum span_source)fields[SET_SOURCE];
    struct run_counter_set set = {.set = {source, text_of(run, strings, fields[SET_GROUP]),
                                          text_of(run, strings, fields[SET_ARCHITECTURE]),
                                          fields[SET_INTERVAL_NS], fields[SET_INTERVAL_CYCLES],
                                          NULL, 0},
                                  .process = source == SPANS_OF_DEVICE ? 0 : own->process + 1,
                                  .track = (uint32_t)(own - run->tracks.items),
                                  .pci = fields[SET_PCI]};

    own->counter_set = 1 + (uint32_t)vec_push(&run->counter_sets, set);
}

static void load_column(const struct run *run, const id_vec *strings, struct run_counter_set *set,
                        const uint64_t *fields)
{
    struct column *columns = must_realloc((struct column *)set->set.columns,
                                          set->set.column_count + 1, sizeof(*columns));
    /* A later version's kind still takes its slots, but is shown nowhere. */
    bool is_known = fields[COLUMN_KIND] <= COLUMN_DERIVED;
    enum column_kind kind = is_known ? (enum column_kind)fields[COLUMN_KIND] : COLUMN_COUNT;
    uint64_t instances = kind == COLUMN_DERIVED ? 0 : fields[COLUMN_INSTANCES];
    struct column column = {text_of(run, strings, fields[COLUMN_NAME]),
                            text_of(run, strings, fields[COLUMN_VARIABLE]),
                            text_of(run, strings, fields[COLUMN_UNIT]),
                            text_of(run, strings, fields[COLUMN_DESCRIPTION]),
                            text_of(run, strings, fields[COLUMN_FORMULA]),
                            text_of(run, strings, fields[COLUMN_DIMENSIONS]),
                            kind,
                            (uint32_t)MIN(instances, COLUMN_MAX_INSTANCES),
                            is_known ? (uint32_t)fields[COLUMN_USES] : 0};

    columns[set->set.column_count++] = column;
    set->set.columns = columns;
    set->uses |= column.uses;
}

void counter_sets_load(struct run *run, const struct part *part, const id_vec *strings,
                       const struct record *record)
{
    /* Each of the three has its track first. */
    uint32_t link = part_lookup(&part->tracks, record->fields[SET_TRACK]);
    struct track *track = link ? &run->tracks.items[link - 1] : NULL;
    const uint64_t *fields = record->fields;

    if (!track || track->kind != TRACK_GPU_COUNTERS)
        return;

    struct run_counter_set *set =
        track->counter_set ? &run->counter_sets.items[track->counter_set - 1] : NULL;
    if (record->kind == RECORD_COUNTER_SET && !track->counter_set &&
        fields[SET_SOURCE] <= SPANS_IN_KERNELS)
        load_set(run, strings, track, fields);
    else if (record->kind == RECORD_COLUMN && set &&
             set->set.column_count < COUNTER_SET_MAX_COLUMNS)
        load_column(run, strings, set, fields);
    else if (record->kind == RECORD_SET_UNAVAILABLE && set)
        set->why_unavailable = text_of(run, strings, fields[UNAVAILABLE_WHY]);
}

static void finish_set(struct run_counter_set *set)
{
    size_t count = set->set.column_count;

    set->offsets = must_calloc(count + 1, sizeof(*set->offsets));
    set->counts_time = must_calloc(count + 1, sizeof(*set->counts_time));
    set->needs_hardware = must_calloc(count + 1, sizeof(*set->needs_hardware));
    set->formulas = must_calloc(count + 1, sizeof(struct formula *));
    for (size_t i = 0; i < count; i++) {
        const struct column *column = &set->set.columns[i];

        set->offsets[i + 1] = set->offsets[i] + column->instances;
        set->counts_time[i] =
            strstr(column->name, "elapsed") || strstr(column->name, "time_duration");
        if (column->kind == COLUMN_DERIVED)
            set->formulas[i] = formula_parse(column->formula, &set->set);
        set->needs_hardware[i] = column_is_hardware_counter(column);
        for (size_t used = 0; set->formulas[i] && used < count; used++)
            set->needs_hardware[i] |= formula_uses(set->formulas[i], used) &&
                                      column_is_hardware_counter(&set->set.columns[used]);
    }
}

void counter_sets_finish(struct run *run)
{
    vec_each (set, &run->counter_sets) {
        set->gpu = run->tracks.items[set->track].gpu;
        finish_set(set);
    }
}

void counter_sets_free(struct run *run)
{
    vec_each (set, &run->counter_sets) {
        for (size_t i = 0; i < set->set.column_count; i++)
            if (set->formulas[i])
                formula_free(set->formulas[i]);
        free(set->formulas);
        free(set->offsets);
        free(set->counts_time);
        free(set->needs_hardware);
        free((struct column *)set->set.columns);
    }
    vec_free(&run->counter_sets);
}

uint32_t counter_set_process(const struct run *run, const struct run_counter_set *set,
                             const struct selection *selection)
{
    uint32_t process = set->process;

    if (selection_splits_processes(selection))
        return 0;
    /* Beside the kernels, if the GPU has any. */
    vec_each (track, &run->tracks) {
        if (set->process || track->kind != TRACK_GPU_STREAM || track->gpu != set->gpu)
            continue;
        process = track->process + 1;
        if (selection_has_process(selection, &run->processes.items[track->process]))
            break;
    }
    if (!process)
        process = run->tracks.items[set->track].process + 1;
    return selection_has_process(selection, &run->processes.items[process - 1]) ? process : 0;
}
