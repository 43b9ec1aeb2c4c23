#include "recorder/counter_sets.h"

#include "base/text.h"
#include "format/spans.h"

struct recorded_set {
    uint32_t track;
    struct span_codec codec;
};

struct recorded_set *counter_sets_define(struct session *session, const struct process *process,
                                         const struct gpu_identity *gpu,
                                         const struct counter_set *set)
{
    static const struct process first = {.id = 1};
    struct recorded_set *recorded = must_calloc(1, sizeof(*recorded));
    struct catalog *catalog = &session->catalog;

    if (!process)
        session_define_device(session, NULL, gpu);
    recorded->track = session_track(session, 0, process ? process : &first, TRACK_GPU_COUNTERS, 0,
                                    gpu->ordinal, NULL);
    span_codec_init(&recorded->codec, set);
    WRITER_RECORD(&session->writer, RECORD_COUNTER_SET, [SET_TRACK] = recorded->track,
                  [SET_SOURCE] = set->source, [SET_PCI] = gpu->pci,
                  [SET_GROUP] = catalog_string(catalog, set->group),
                  [SET_ARCHITECTURE] = catalog_string(catalog, set->architecture),
                  [SET_INTERVAL_NS] = set->interval_ns,
                  [SET_INTERVAL_CYCLES] = set->interval_cycles,
                  [SET_COLUMN_COUNT] = set->column_count);
    for (size_t i = 0; i < set->column_count; i++) {
        const struct column *column = &set->columns[i];

        WRITER_RECORD(&session->writer, RECORD_COLUMN, [COLUMN_TRACK] = recorded->track,
                      [COLUMN_NAME] = catalog_string(catalog, column->name),
                      [COLUMN_VARIABLE] = catalog_string(catalog, column->variable),
                      [COLUMN_UNIT] = catalog_string(catalog, column->unit),
                      [COLUMN_DESCRIPTION] = catalog_string(catalog, column->description),
                      [COLUMN_FORMULA] = catalog_string(catalog, column->formula),
                      [COLUMN_DIMENSIONS] = catalog_string(catalog, column->dimensions),
                      [COLUMN_KIND] = column->kind, [COLUMN_INSTANCES] = column->instances,
                      [COLUMN_USES] = column->uses);
    }
    vec_push(&session->counter_sets, recorded);
    return recorded;
}

void counter_sets_add_span(struct session *session, struct recorded_set *set,
                           const struct counted_span *span)
{
    span_write(&set->codec, &session->writer, set->track, span);
}
