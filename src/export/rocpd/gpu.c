#include "export/rocpd/gpu.h"

#include <inttypes.h>

#include "base/hash.h"
#include "export/rocpd/counters.h"

struct gpu_writer {
    struct rocpd_ids *ids;
    struct map streams, queues, code_objects, symbols;
    int64_t dispatches;
    struct rocpd_counters counters;
};

/* A slice, with what its rows refer to. */
struct work {
    const struct slice *slice;
    const struct track *track;
    const struct shape *shape;
    const struct work_origin *origin;
    struct rocpd_owner owner;
    int64_t thread, event;
};

#define SPAN_CELLS(ids, work) \
    cell_number((work)->owner.node), cell_number((work)->owner.process), cell_id((work)->thread), \
        rocpd_time(ids, (work)->slice->start), rocpd_time(ids, (work)->slice->end)

static uint32_t line_of(struct gpu_writer *writer, const struct work *work, enum rocpd_table table)
{
    bool is_queue = table == ROCPD_QUEUE && work->shape->queue;
    /* Where a vendor hides its queues, each stream stands for one. */
    uint64_t number = is_queue ? work->shape->queue : gpu_stream_of(work->track, work->shape);
    uint64_t key = map_pair(work->track->process, work->track->device) +
                   hash_word(hash_word(number) + is_queue);
    struct map *known = table == ROCPD_QUEUE ? &writer->queues : &writer->streams;

    if (!map_get(known, key)) {
        char *name = must_format("GPU %d %s %" PRIu64, (int)work->track->device,
                                 is_queue ? "queue" : "stream", number);

        map_put(known, key,
                (uint32_t)ROCPD_ADD(&writer->ids->file, table, cell_number(work->owner.node),
                                    cell_number(work->owner.process), cell_text(name)));
        free(name);
    }
    return map_get(known, key);
}

/* AMD's views leave out a kernel whose region is NULL. */
static uint32_t region_of(struct rocpd_ids *ids, const struct work *work)
{
    return work->origin->label ? rocpd_label(ids, work->origin->label).name : rocpd_string(ids, "");
}

#define WORK_CELLS(writer, work) \
    SPAN_CELLS((writer)->ids, work), cell_number(line_of(writer, work, ROCPD_QUEUE)), \
        cell_number(line_of(writer, work, ROCPD_STREAM)), \
        cell_number(region_of((writer)->ids, work)), cell_number((work)->event)

/* A recording has no code objects, so one for each agent holds all its kernels. */
static uint32_t symbol_of(struct gpu_writer *writer, struct rocpd_owner owner, uint32_t agent,
                          uint32_t label)
{
    struct rocpd_file *file = &writer->ids->file;
    const char *name = writer->ids->run->labels.items[label].name;
    uint32_t symbol = map_get(&writer->symbols, map_pair(agent, label));

    if (symbol)
        return symbol;
    if (!map_get(&writer->code_objects, agent))
        map_put(&writer->code_objects, agent,
                (uint32_t)ROCPD_ADD(file, ROCPD_CODE_OBJECT, cell_number(owner.node),
                                    cell_number(owner.process), cell_number(agent)));
    symbol = (uint32_t)ROCPD_ADD(
        file, ROCPD_KERNEL_SYMBOL, cell_number(owner.node), cell_number(owner.process),
        cell_number(map_get(&writer->code_objects, agent)), cell_text(name), cell_text(name));
    map_put(&writer->symbols, map_pair(agent, label), symbol);
    return symbol;
}

static struct rocpd_cell size_cell(const struct shape *shape, uint64_t size)
{
    return shape_has_grid(shape) ? cell_number((int64_t)size) : cell_null();
}

static void add_kernel(struct gpu_writer *writer, const struct work *work)
{
    const struct shape *shape = work->shape;
    const uint32_t *grid = shape->size.grid, *block = shape->size.block;
    uint32_t agent = rocpd_agent(writer->ids, work->track->process, work->track->device);

    /* AMD's grids count threads, not blocks. */
    ROCPD_ADD(&writer->ids->file, ROCPD_KERNEL_DISPATCH, WORK_CELLS(writer, work),
              cell_number(agent),
              cell_number(symbol_of(writer, work->owner, agent, work->slice->label)),
              cell_number(++writer->dispatches), size_cell(shape, shape->size.scratch_bytes),
              size_cell(shape, shape->size.shared_bytes), size_cell(shape, block[0]),
              size_cell(shape, block[1]), size_cell(shape, block[2]),
              size_cell(shape, (uint64_t)grid[0] * block[0]),
              size_cell(shape, (uint64_t)grid[1] * block[1]),
              size_cell(shape, (uint64_t)grid[2] * block[2]));
    rocpd_add_kernel_counters(&writer->counters, work->slice, work->event);
}

static void add_copy(struct gpu_writer *writer, const struct work *work)
{
    struct rocpd_ids *ids = writer->ids;
    struct shape shape = *work->shape;

    /* In a recording with no shapes, only a name such as `copy host to device` tells. */
    for (enum gpu_operation named = 1; named <= GPU_SET && !shape.operation; named++)
        if (text_ends_with(ids->run->labels.items[work->slice->label].name,
                           gpu_operation_name(named)))
            shape.operation = named;

    struct copy_ends ends = gpu_copy_ends(work->track, &shape);
    ROCPD_ADD(&ids->file, ROCPD_MEMORY_COPY, WORK_CELLS(writer, work),
              cell_number(rocpd_label(ids, work->slice->label).name),
              cell_number(rocpd_agent(ids, work->track->process, ends.source)),
              cell_number(rocpd_agent(ids, work->track->process, ends.destination)),
              cell_number((int64_t)work->slice->bytes));
}

static void add_allocation(struct rocpd_ids *ids, const struct work *work, bool is_scratch)
{
    ROCPD_ADD(&ids->file, ROCPD_MEMORY_ALLOCATE, SPAN_CELLS(ids, work), cell_number(work->event),
              cell_number(rocpd_agent(ids, work->track->process, work->track->device)),
              cell_constant(work->shape->operation == GPU_FREE ? "FREE" : "ALLOC"),
              cell_constant(is_scratch ? "SCRATCH" : "REAL"),
              cell_id((int64_t)work->slice->address), cell_number((int64_t)work->slice->bytes));
}

/* A region needs a thread, and a range has none. Its track stands for one. */
static void add_range(struct rocpd_ids *ids, struct work *work)
{
    work->thread = rocpd_thread(ids, work->slice->track);
    ROCPD_ADD(&ids->file, ROCPD_REGION, SPAN_CELLS(ids, work),
              cell_number(rocpd_label(ids, work->slice->label).name), cell_number(work->event));
}

static void on_slice(void *context, const struct slice *slice)
{
    struct gpu_writer *writer = context;
    struct rocpd_ids *ids = writer->ids;
    const struct run *run = ids->run;

    if (ids->file.status)
        return;

    enum category category = run->labels.items[slice->label].category;
    const struct track *track = &run->tracks.items[slice->track];
    const struct work_origin *origin = &run->origins.items[slice->origin];
    struct work work = {slice,
                        track,
                        &run->shapes.items[slice->shape],
                        origin,
                        rocpd_owner(ids, track->process),
                        origin->track ? rocpd_thread(ids, origin->track - 1) : 0,
                        rocpd_event_at(ids, rocpd_label(ids, slice->label).category, slice->flow, 0,
                                       slice->flow,
                                       origin->stack ? &run->stacks.items[origin->stack] : NULL)};

    if (track->role == ROLE_RANGES)
        add_range(ids, &work);
    else if (category_is_gpu_memory(category))
        add_allocation(ids, &work, category == CATEGORY_GPU_SCRATCH);
    else if (category == CATEGORY_GPU_COPY)
        add_copy(writer, &work);
    else
        add_kernel(writer, &work);
}

void rocpd_write_gpu_work(struct rocpd_ids *ids, const struct selection *selection)
{
    static const struct visitor visitor = {.slice = on_slice};
    struct gpu_writer writer = {.ids = ids,
                                .counters = {ids, .history = counter_history_of(ids->run)}};

    replay(ids->run, selection, &visitor, &writer, "writing the GPU's work");
    rocpd_add_streams(&writer.counters, selection);
    map_free(&writer.counters.rows);
    map_free(&writer.streams);
    map_free(&writer.queues);
    map_free(&writer.code_objects);
    map_free(&writer.symbols);
}
