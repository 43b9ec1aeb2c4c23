/* Writes what happened on the CPU: regions, marks, samples, waits and counters. */
#include "export/rocpd/rocpd.h"

#include <inttypes.h>

#include "analysis/health.h"
#include "base/hash.h"
#include "base/text.h"
#include "export/exchanges.h"
#include "export/rocpd/gpu.h"
#include "export/rocprof_names.h"
#include "export/timeline.h"

struct open_region {
    uint64_t stack_id;
    int64_t event; /* 0 until something refers to it */
    int64_t arguments;
};

typedef VEC(struct open_region) region_vec;

enum sample_kind { ON_CPU, WAITING, OVERFLOWING, SAMPLE_KINDS };

struct exporter {
    struct rocpd_ids ids;
    VEC(region_vec) open_regions; /* by track */
    uint64_t last_stack_id;
    struct map tracks, counters;
    VEC(int64_t) sample_events; /* one for each stack and kind */
    struct exchanges exchanges;
    id_vec traffic_counters; /* of its totals */
    struct health health;
};

static void add_argument(struct rocpd_file *file, int64_t event, int64_t position,
                         const struct argument *argument)
{
    static const char *const types[] = {
        [ARGUMENT_SIGNED] = "int64_t", [ARGUMENT_UNSIGNED] = "uint64_t", [ARGUMENT_REAL] = "double",
        [ARGUMENT_POINTER] = "void*",  [ARGUMENT_TEXT] = "string",
    };
    char number[32];

    if (argument->type == ARGUMENT_SIGNED)
        snprintf(number, sizeof(number), "%" PRId64, argument->whole);
    else if (argument->type != ARGUMENT_REAL)
        snprintf(number, sizeof(number),
                 argument->type == ARGUMENT_POINTER ? "0x%" PRIx64 : "%" PRIu64, argument->bits);
    /* As few digits as give the number back. */
    else if (snprintf(number, sizeof(number), "%.15g", argument->real) > 0 &&
             strtod(number, NULL) != argument->real)
        snprintf(number, sizeof(number), "%.17g", argument->real);
    ROCPD_ADD(file, ROCPD_ARG, cell_number(event), cell_number(position),
              cell_constant(types[argument->type]), cell_text(argument->name),
              cell_text(argument->type == ARGUMENT_TEXT ? argument->text : number));
}

static uint32_t add_counter(struct rocpd_ids *ids, uint32_t process, uint32_t agent,
                            const struct label *label, uint32_t category, bool is_growth)
{
    struct rocpd_owner owner = rocpd_owner(ids, process);

    return (uint32_t)ROCPD_ADD(
        &ids->file, ROCPD_PMC, cell_number(owner.node), cell_number(owner.process),
        cell_number(agent), cell_constant(label->category == CATEGORY_GPU_METRIC ? "GPU" : "CPU"),
        cell_text(label->name), cell_text(label->name),
        label->description && *label->description ? cell_text(label->description) : cell_null(),
        cell_constant(strset_text(&ids->strings, category - 1)), cell_text(label->unit),
        cell_constant(is_growth ? "RELATIVE" : "ABS"), cell_null(), cell_null(), cell_null(),
        cell_constant("{}"));
}

/* A value is a reading, or with `is_growth` the change over a region or since the last sample. */
static void add_value(struct exporter *exporter, uint32_t track, uint32_t index, int64_t event,
                      double value, bool is_growth)
{
    struct rocpd_ids *ids = &exporter->ids;
    uint32_t process = ids->run->tracks.items[track].process;
    const struct label *label = &ids->run->labels.items[index];
    bool is_of_gpu = label->category == CATEGORY_GPU_METRIC;
    uint64_t key = map_pair(is_of_gpu ? track : process, index);
    uint32_t counter = map_get(&exporter->counters, key);

    if (!counter) {
        char *name = is_of_gpu && ids->is_rocprof ? rocprof_gpu_metric_symbol(label)
                                                  : must_strdup(label->name);
        uint32_t agent =
            is_of_gpu ? rocpd_polled_agent(ids, track) : rocpd_agent(ids, process, GPU_NO_DEVICE);
        struct label renamed = *label;

        renamed.name = name;
        counter =
            add_counter(ids, process, agent, &renamed, rocpd_label(ids, index).category, is_growth);
        map_put(&exporter->counters, key, counter);
        free(name);
    }
    ROCPD_ADD(&ids->file, ROCPD_PMC_EVENT, cell_number(event), cell_number(counter),
              cell_real(value));
}

/* Of the innermost region that is open. */
static int64_t event_of(struct exporter *exporter, const struct region *region)
{
    const region_vec *open = &exporter->open_regions.items[region->track];
    struct open_region *own = vec_last(open);

    if (!own->event)
        own->event =
            rocpd_event_at(&exporter->ids, rocpd_label(&exporter->ids, region->label).category,
                           own->stack_id, open->count > 1 ? own[-1].stack_id : 0, region->flow,
                           region->stack ? &exporter->ids.run->stacks.items[region->stack] : NULL);
    return own->event;
}

static void add_region_extras(struct exporter *exporter, const struct region *region)
{
    struct open_region *own = vec_last(&exporter->open_regions.items[region->track]);
    int64_t event = event_of(exporter, region);

    vec_each (argument, &region->extras->arguments)
        add_argument(&exporter->ids.file, event, own->arguments++, argument);
    vec_each (amount, &region->extras->amounts)
        add_value(exporter, region->track, amount->label, event, (double)amount->total, true);
}

static void on_begin(void *context, const struct region *region)
{
    struct exporter *exporter = context;
    region_vec *open = vec_at(&exporter->open_regions, region->track);

    /* A launch shares its stack id with its work. Flows are far above the counted ids. */
    vec_push(open, (struct open_region){.stack_id = region->flow ? region->flow
                                                                 : ++exporter->last_stack_id});
    if (unlikely(region->extras))
        add_region_extras(exporter, region);
    if (unlikely(region->bytes) && bytes_at_begin(exporter->ids.run, region))
        add_argument(&exporter->ids.file, event_of(exporter, region), vec_last(open)->arguments++,
                     &(struct argument){"bytes", ARGUMENT_UNSIGNED, .bits = region->bytes});
}

static uint64_t innermost_region(struct exporter *exporter, uint32_t track)
{
    const region_vec *open = vec_at(&exporter->open_regions, track);

    return open->count ? vec_last(open)->stack_id : 0;
}

/* A sample takes its name from its track, so a thread has one of those for each name. */
static void add_sample(struct exporter *exporter, uint32_t index, uint32_t name, uint64_t time,
                       int64_t event, struct rocpd_cell extra)
{
    struct rocpd_ids *ids = &exporter->ids;
    uint32_t id = map_get(&exporter->tracks, map_pair(index, name));

    if (!id) {
        const struct track *track = &ids->run->tracks.items[index];
        struct rocpd_owner owner = rocpd_owner(ids, track->process);

        id = (uint32_t)ROCPD_ADD(
            &ids->file, ROCPD_TRACK, cell_number(owner.node), cell_number(owner.process),
            cell_id(track->kind == TRACK_THREAD ? rocpd_thread(ids, index) : 0), cell_number(name));
        map_put(&exporter->tracks, map_pair(index, name), id);
    }
    ROCPD_ADD(&ids->file, ROCPD_SAMPLE, cell_number(id), rocpd_time(ids, time), cell_number(event),
              extra);
}

/* A sample inside the call. */
static int64_t add_in_call(struct exporter *exporter, const struct region *call,
                           const char *category, const char *name, uint64_t time, uint64_t flow)
{
    struct rocpd_ids *ids = &exporter->ids;
    int64_t event = rocpd_event(ids, rocpd_string(ids, category), ++exporter->last_stack_id,
                                innermost_region(exporter, call->track), flow);

    add_sample(exporter, call->track, rocpd_string(ids, name), time, event, cell_constant("{}"));
    return event;
}

static void add_message(void *context, const struct region *call, const struct message *message)
{
    struct exporter *exporter = context;
    int64_t event =
        add_in_call(exporter, call, MESSAGE_CATEGORY, message->name, message->time, message->flow);

    for (size_t i = 0; i < message->arguments.count; i++)
        add_argument(&exporter->ids.file, event, (int64_t)i, &message->arguments.items[i]);
}

static void add_traffic(void *context, const struct region *call,
                        const struct traffic_total *traffic)
{
    struct exporter *exporter = context;
    struct rocpd_ids *ids = &exporter->ids;
    uint32_t process = ids->run->tracks.items[call->track].process;
    uint32_t *counter =
        vec_at(&exporter->traffic_counters, (size_t)process * TRAFFIC_IDS + traffic->id);
    int64_t event = add_in_call(exporter, call, TRAFFIC_CATEGORY, traffic->name, traffic->time, 0);

    if (!*counter)
        *counter = add_counter(ids, process, rocpd_agent(ids, process, GPU_NO_DEVICE),
                               &(struct label){.name = traffic->name, .unit = "bytes"},
                               rocpd_string(ids, TRAFFIC_CATEGORY), false);
    ROCPD_ADD(&ids->file, ROCPD_PMC_EVENT, cell_number(event), cell_number(*counter),
              cell_real((double)traffic->bytes));
}

static void add_exchanges(struct exporter *exporter, const struct region *call)
{
    static const struct exchange_writer writer = {add_message, add_traffic};
    struct exchange_arguments arguments;

    exchanges_end_call(&exporter->exchanges, call, &writer, exporter, &arguments);

    struct open_region *own = vec_last(&exporter->open_regions.items[call->track]);
    for (size_t i = 0; i < arguments.count; i++)
        add_argument(&exporter->ids.file, own->event, own->arguments++, &arguments.items[i]);
}

static void on_early_exchanges(void *context, const struct region *region)
{
    exchanges_hold(&((struct exporter *)context)->exchanges, region);
}

static void on_end(void *context, const struct region *region)
{
    struct exporter *exporter = context;
    struct rocpd_ids *ids = &exporter->ids;
    struct rocpd_owner owner = rocpd_owner(ids, ids->run->tracks.items[region->track].process);
    region_vec *open = &exporter->open_regions.items[region->track];
    int64_t event = event_of(exporter, region);

    ROCPD_ADD(&ids->file, ROCPD_REGION, cell_number(owner.node), cell_number(owner.process),
              cell_number(rocpd_thread(ids, region->track)), rocpd_time(ids, region->start),
              rocpd_time(ids, region->end), cell_number(rocpd_label(ids, region->label).name),
              cell_number(event));
    if (unlikely(region->extras))
        add_region_extras(exporter, region);
    if (unlikely(exchanges_may_end(&exporter->exchanges, region)))
        add_exchanges(exporter, region);
    if (unlikely(region->how != REGION_CLOSED))
        ROCPD_ADD(&ids->file, ROCPD_ARG, cell_number(event), cell_number(vec_last(open)->arguments),
                  cell_constant("bool"),
                  cell_constant(region->how == REGION_CUT ? "cut" : "left_open"),
                  cell_constant("true"));
    open->count--;
    exporter->health.regions_cut += region->how == REGION_CUT;
}

static int64_t add_instant(struct exporter *exporter, const struct instant *instant)
{
    struct rocpd_label label = rocpd_label(&exporter->ids, instant->label);
    int64_t event = rocpd_event(&exporter->ids, label.category, ++exporter->last_stack_id,
                                innermost_region(exporter, instant->track), 0);

    add_sample(exporter, instant->track, label.name, instant->time, event, cell_constant("{}"));
    return event;
}

static void on_mark(void *context, const struct instant *mark)
{
    struct exporter *exporter = context;
    int64_t event = add_instant(exporter, mark);

    if (mark->extras)
        vec_each (argument, &mark->extras->arguments)
            add_argument(&exporter->ids.file, event, argument - mark->extras->arguments.items,
                         argument);
}

static void on_value(void *context, const struct instant *value)
{
    add_value(context, value->track, value->label, add_instant(context, value), value->value,
              false);
}

/* Samples with the same stack share an event, since a stack's text can take kilobytes. */
static int64_t event_of_stack(struct exporter *exporter, uint32_t stack, enum sample_kind kind)
{
    static const char *const categories[] = {
        [ON_CPU] = "timer_sampling", [WAITING] = "wait", [OVERFLOWING] = "overflow_sampling"};
    struct rocpd_ids *ids = &exporter->ids;
    int64_t *event = vec_at(&exporter->sample_events, SAMPLE_KINDS * (size_t)stack + kind);

    if (!*event)
        *event = rocpd_event_at(ids, rocpd_string(ids, categories[kind]), 0, 0, 0,
                                &ids->run->stacks.items[stack]);
    return *event;
}

static void on_sample(void *context, const struct sample *sample)
{
    struct exporter *exporter = context;
    bool is_wait = sample->flags & SAMPLE_WAITING;
    char extra[64];

    snprintf(extra, sizeof(extra), "{\"weight_ns\":%" PRIu64 "}", sample->weight_ns);
    add_sample(exporter, sample->track,
               rocpd_string(&exporter->ids, is_wait ? "Waits" : "CPU samples"), sample->time,
               event_of_stack(exporter, sample->stack, is_wait ? WAITING : ON_CPU),
               cell_text(extra));
    if (!sample->extras)
        return;
    vec_each (amount, &sample->extras->amounts)
        add_value(exporter, sample->track, amount->label,
                  add_instant(exporter, &(struct instant){sample->track, amount->label,
                                                          .time = sample->time}),
                  (double)amount->total, true);
}

static void on_overflow(void *context, const struct overflow *overflow)
{
    struct exporter *exporter = context;
    char extra[64];

    snprintf(extra, sizeof(extra), "{\"count\":%" PRIu64 "}", overflow->count);
    add_sample(exporter, overflow->track, rocpd_label(&exporter->ids, overflow->label).name,
               overflow->time, event_of_stack(exporter, overflow->stack, OVERFLOWING),
               cell_text(extra));
}

static char *guid_of(const struct run *run, const struct selection *selection)
{
    uint64_t high = timeline_identity(run, selection), low = hash_word(high);

    /* The eights mark a UUID whose bits are its maker's choice. */
    return must_format("%08" PRIx64 "-%04" PRIx64 "-8%03" PRIx64 "-8%03" PRIx64 "-%012" PRIx64,
                       high >> 32, high >> 16 & 0xffff, high & 0xfff, low >> 52,
                       low & 0xffffffffffff);
}

static void add_metadata(struct exporter *exporter, const char *guid)
{
    struct rocpd_file *file = &exporter->ids.file;
    const struct run *run = exporter->ids.run;
    const struct {
        const char *tag;
        struct rocpd_cell value;
    } facts[] = {
        {"schema_version", cell_number(3)},
        {"schema_version_major", cell_number(3)},
        {"schema_version_minor", cell_number(0)},
        {"schema_version_patch", cell_number(0)},
        {"uuid", cell_text(file->suffix)},
        {"guid", cell_text(guid)},
        {"sonde_start_ns", cell_number((int64_t)run->start_monotonic_ns)},
        {"sonde_start_realtime_ns", cell_number((int64_t)run->start_realtime_ns)},
        {"sonde_complete", cell_number(exporter->health.is_complete)},
        {"sonde_events_lost", cell_number((int64_t)exporter->health.events_lost)},
    };
    struct exchange_arguments clocks;

    for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
        ROCPD_ADD(file, ROCPD_METADATA, cell_constant(facts[i].tag), facts[i].value);
    exchanges_describe_clocks(run, &clocks);
    for (size_t i = 0; i < clocks.count; i++)
        ROCPD_ADD(file, ROCPD_METADATA, cell_constant(clocks.items[i].name),
                  cell_number(clocks.items[i].whole));
    vec_each (label, &run->labels)
        if (label_is_switched_off(label))
            ROCPD_ADD(file, ROCPD_METADATA, cell_constant("sonde_switched_off"),
                      cell_text(label->name));
}

static void write_run(struct exporter *exporter, const struct selection *selection)
{
    static const struct visitor visitor = {on_begin,
                                           on_end,
                                           NULL,
                                           on_sample,
                                           .mark = on_mark,
                                           .value = on_value,
                                           .overflow = on_overflow,
                                           .early_exchanges = on_early_exchanges};
    struct rocpd_ids *ids = &exporter->ids;
    struct run *run = ids->run;
    bool has_gpu_work = false;

    /* Processes and threads are listed even if they recorded nothing. */
    for (uint32_t process = 0; process < run->processes.count; process++)
        if (selection_has_process(selection, &run->processes.items[process]))
            rocpd_owner(ids, process);
    vec_each (track, &run->tracks)
        if (track->kind == TRACK_THREAD && selection_has_track(selection, run, track))
            rocpd_thread(ids, (uint32_t)(track - run->tracks.items));
    replay(run, selection, &visitor, exporter, "writing the database");

    vec_each (track, &run->tracks)
        has_gpu_work |= track->kind == TRACK_GPU_STREAM || track->counter_set;
    if (has_gpu_work && !ids->file.status)
        rocpd_write_gpu_work(ids, selection);
    health_assess(&exporter->health, run, 0, 0);
}

int timeline_write_rocpd(struct run *run, const struct selection *selection,
                         struct timeline_style style, const char *path)
{
    struct exporter exporter = {.ids = {.run = run, .is_rocprof = style.is_rocprof},
                                .exchanges = {run, selection, .is_rocprof = style.is_rocprof}};
    char *guid = guid_of(run, selection);
    int status = rocpd_file_open(&exporter.ids.file, path, guid);

    if (!status) {
        write_run(&exporter, selection);
        add_metadata(&exporter, guid);
        status = rocpd_file_close(&exporter.ids.file);
    }
    rocpd_ids_free(&exporter.ids);
    vec_each (open, &exporter.open_regions)
        vec_free(open);
    vec_free(&exporter.open_regions);
    vec_free(&exporter.sample_events);
    vec_free(&exporter.traffic_counters);
    exchanges_free(&exporter.exchanges);
    map_free(&exporter.tracks);
    map_free(&exporter.counters);
    free(guid);
    return status;
}

int export_rocpd(struct run *run, const struct selection *selection, const char *path)
{
    return timeline_write_rocpd(run, selection, (struct timeline_style){0}, path);
}
