/*
 * Work can be recorded long before or after its launch. So one replay lists the launches, in a
 * table of the file to keep them out of memory, and a second one writes the work.
 */
#include "export/rocpd_gpu.h"

#include <inttypes.h>

#include "base/text.h"

struct gpu_writer {
    struct rocpd_ids *ids;
    sqlite3_stmt *add_launch, *find_launch;
    VEC(id_vec) open_labels; /* by track */
    id_vec streams;          /* by track; a stream's queue has the same id */
    struct map code_objects, symbols;
    int64_t dispatches;
};

struct origin {
    int64_t thread, region_name;
};

static void on_begin(void *context, const struct region *region)
{
    struct gpu_writer *writer = context;
    struct rocpd_ids *ids = writer->ids;
    id_vec *open = vec_at(&writer->open_labels, region->track);

    if (region->flow && !ids->file.status) {
        sqlite3_bind_int64(writer->add_launch, 1, (int64_t)region->flow);
        sqlite3_bind_int64(writer->add_launch, 2, rocpd_thread(ids, region->track));
        sqlite3_bind_int64(writer->add_launch, 3,
                           open->count ? rocpd_label(ids, *vec_last(open)).name : 0);
        rocpd_file_check(&ids->file, sqlite3_step(writer->add_launch));
        sqlite3_reset(writer->add_launch);
    }
    vec_push(open, region->label);
}

static void on_end(void *context, const struct region *region)
{
    struct gpu_writer *writer = context;

    writer->open_labels.items[region->track].count--;
}

static struct origin origin_of(struct gpu_writer *writer, uint64_t flow)
{
    struct origin origin = {0};

    sqlite3_bind_int64(writer->find_launch, 1, (int64_t)flow);

    int result = sqlite3_step(writer->find_launch);
    if (rocpd_file_check(&writer->ids->file, result) && result == SQLITE_ROW)
        origin = (struct origin){sqlite3_column_int64(writer->find_launch, 0),
                                 sqlite3_column_int64(writer->find_launch, 1)};
    sqlite3_reset(writer->find_launch);
    /* AMD's views leave out a kernel whose region is NULL. */
    if (!origin.region_name)
        origin.region_name = rocpd_string(writer->ids, "");
    return origin;
}

static uint32_t stream_of(struct gpu_writer *writer, uint32_t index, struct rocpd_owner owner)
{
    const struct track *track = &writer->ids->run->tracks.items[index];
    uint32_t *known = vec_at(&writer->streams, index);

    if (!*known) {
        char *name = must_format("GPU %u stream %" PRIu64, track->device, track->number);
        struct rocpd_cell cells[] = {cell_number(owner.node), cell_number(owner.process),
                                     cell_text(name)};

        rocpd_file_add(&writer->ids->file, ROCPD_QUEUE, cells, ARRAY_SIZE(cells));
        *known =
            (uint32_t)rocpd_file_add(&writer->ids->file, ROCPD_STREAM, cells, ARRAY_SIZE(cells));
        free(name);
    }
    return *known;
}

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

/* Only a copy's name, such as `copy host to device`, tells its direction. */
static struct rocpd_cell end_of_copy(struct rocpd_ids *ids, const struct track *track,
                                     const char *name, bool is_host)
{
    bool is_unknown = !strcmp(name, "copy") || text_ends_with(name, " to peer");
    uint32_t device = is_unknown ? ROCPD_UNKNOWN_DEVICE : track->device;

    return cell_number(rocpd_agent(ids, track->process, is_host ? ROCPD_HOST : device));
}

static void on_slice(void *context, const struct slice *slice)
{
    struct gpu_writer *writer = context;
    struct rocpd_ids *ids = writer->ids;

    if (ids->file.status)
        return;

    const struct track *track = &ids->run->tracks.items[slice->track];
    const struct label *label = &ids->run->labels.items[slice->label];
    struct rocpd_label strings = rocpd_label(ids, slice->label);
    struct rocpd_owner owner = rocpd_owner(ids, track->process);
    struct origin origin = origin_of(writer, slice->flow);
    uint32_t stream = stream_of(writer, slice->track, owner);
    int64_t event = rocpd_event(ids, strings.category, slice->flow, 0, slice->flow);

#define COMMON_CELLS \
    cell_number(owner.node), cell_number(owner.process), cell_id(origin.thread), \
        rocpd_time(ids, slice->start), rocpd_time(ids, slice->end), cell_number(stream), \
        cell_number(stream), cell_number(origin.region_name), cell_number(event)

    if (label->category == CATEGORY_GPU_COPY) {
        ROCPD_ADD(&ids->file, ROCPD_MEMORY_COPY, COMMON_CELLS, cell_number(strings.name),
                  end_of_copy(ids, track, label->name, text_starts_with(label->name, "copy host ")),
                  end_of_copy(ids, track, label->name, text_ends_with(label->name, " to host")),
                  cell_number((int64_t)slice->bytes));
        return;
    }

    uint32_t agent = rocpd_agent(ids, track->process, track->device);
    ROCPD_ADD(&ids->file, ROCPD_KERNEL_DISPATCH, COMMON_CELLS, cell_number(agent),
              cell_number(symbol_of(writer, owner, agent, slice->label)),
              cell_number(++writer->dispatches));
}

void rocpd_write_gpu_work(struct rocpd_ids *ids, const struct selection *selection)
{
    static const struct visitor launches = {.begin = on_begin, .end = on_end};
    static const struct visitor work = {.slice = on_slice};
    struct gpu_writer writer = {.ids = ids};
    struct selection all_times = *selection;

    /* Work in the window may have been launched before it. */
    all_times.from = 0;
    all_times.to = UINT64_MAX;
    rocpd_file_execute(&ids->file,
                       "CREATE TABLE launch (flow INTEGER PRIMARY KEY, thread, region)");
    writer.add_launch =
        rocpd_file_prepare(&ids->file, "INSERT OR IGNORE INTO launch VALUES (?, ?, ?)");
    writer.find_launch =
        rocpd_file_prepare(&ids->file, "SELECT thread, region FROM launch WHERE flow = ?");
    replay(ids->run, &all_times, &launches, &writer, "finding the launches");
    replay(ids->run, selection, &work, &writer, "writing the GPU's work");
    sqlite3_finalize(writer.add_launch);
    sqlite3_finalize(writer.find_launch);
    rocpd_file_execute(&ids->file, "DROP TABLE launch");

    vec_each (open, &writer.open_labels)
        vec_free(open);
    vec_free(&writer.open_labels);
    vec_free(&writer.streams);
    map_free(&writer.code_objects);
    map_free(&writer.symbols);
}
