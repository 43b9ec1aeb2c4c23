/* The records of rocprofv3's tracing flags: calls, markers, kernels, copies and allocations. */
#include "analysis/gpus.h"
#include "export/json/text.h"
#include "export/rocprofv3/writer.h"

#define DISPATCH_COMPLETE 2

enum marker_operation { MARK, RANGE_PUSH, RANGE_POP, RANGE_START };

/* The operations of calls are numbered as they appear. */
static const struct {
    const char *name, *operations;
} kinds[KIND_COUNT] = {
    [KIND_HSA_CORE_API] = {.name = "HSA_CORE_API"},
    [KIND_HSA_AMD_EXT_API] = {.name = "HSA_AMD_EXT_API"},
    [KIND_HSA_IMAGE_EXT_API] = {.name = "HSA_IMAGE_EXT_API"},
    [KIND_HSA_FINALIZE_EXT_API] = {.name = "HSA_FINALIZE_EXT_API"},
    [KIND_HIP_RUNTIME_API] = {.name = "HIP_RUNTIME_API"},
    [KIND_HIP_COMPILER_API] = {.name = "HIP_COMPILER_API"},
    [KIND_RCCL_API] = {.name = "RCCL_API"},
    [KIND_MARKER_CORE_API] = {"MARKER_CORE_API",
                              "roctxMarkA roctxRangePushA roctxRangePop roctxRangeStartA"},
    [KIND_MEMORY_COPY] = {"MEMORY_COPY",
                          "MEMORY_COPY_NONE MEMORY_COPY_HOST_TO_HOST MEMORY_COPY_HOST_TO_DEVICE "
                          "MEMORY_COPY_DEVICE_TO_HOST MEMORY_COPY_DEVICE_TO_DEVICE MEMORY_SET"},
    [KIND_KERNEL_DISPATCH] = {"KERNEL_DISPATCH", "KERNEL_DISPATCH_NONE KERNEL_DISPATCH_ENQUEUE "
                                                 "KERNEL_DISPATCH_COMPLETE"},
    [KIND_SCRATCH_MEMORY] = {"SCRATCH_MEMORY",
                             "SCRATCH_MEMORY_NONE SCRATCH_MEMORY_ALLOC SCRATCH_MEMORY_FREE"},
    [KIND_MEMORY_ALLOCATION] = {"MEMORY_ALLOCATION",
                                "MEMORY_ALLOCATION_NONE MEMORY_ALLOCATION_ALLOCATE "
                                "MEMORY_ALLOCATION_VMEM_ALLOCATE MEMORY_ALLOCATION_FREE "
                                "MEMORY_ALLOCATION_VMEM_FREE"},
};

struct pass {
    struct results_writer *writer;
    enum category category;
    bool wants_messages; /* of markers, in place of their records */
};

void results_put_span(struct results_writer *writer, uint64_t flow, uint64_t start, uint64_t end)
{
    fprintf(writer->out,
            "\"correlation_id\":{\"internal\":%" PRIu64 ",\"external\":0},"
            "\"start_timestamp\":%" PRIu64 ",\"end_timestamp\":%" PRIu64 ",",
            flow ? flow : ++writer->correlations, results_time(writer, start),
            results_time(writer, end));
}

/* `track` is an index plus one. No thread has the id 0, which to rocprofv3 means none. */
static void put_thread(struct results_writer *writer, uint32_t track)
{
    fprintf(writer->out, "\"thread_id\":%" PRIu64 ",",
            track ? writer->run->tracks.items[track - 1].number : 0);
}

void results_put_launcher(struct results_writer *writer, const struct slice *slice)
{
    const struct run *run = writer->run;
    const struct track *track = &run->tracks.items[slice->track];
    uint32_t launcher = run->origins.items[slice->origin].track;

    put_thread(writer, launcher ? launcher : track->launcher);
    fprintf(writer->out, "\"stream_id\":" HANDLE ",",
            gpu_stream_of(track, &run->shapes.items[slice->shape]));
}

void results_put_dispatch_info(struct results_writer *writer, const struct dispatch *dispatch)
{
    const struct run *run = writer->run;
    const struct track *track = &run->tracks.items[dispatch->slice.track];
    const struct shape *shape = &run->shapes.items[dispatch->slice.shape];
    const uint32_t *grid = shape->size.grid, *block = shape->size.block;

    /* Where a vendor hides its queues, each stream stands for one. */
    fprintf(
        writer->out,
        "\"dispatch_info\":{\"agent_id\":" HANDLE ",\"queue_id\":" HANDLE ",\"kernel_id\":%" PRIu64
        ",\"dispatch_id\":%" PRIu64,
        results_agent(track->gpu), shape->queue ? shape->queue : gpu_stream_of(track, shape) + 1,
        results_id(&writer->kernels, run->labels.items[dispatch->slice.label].name), dispatch->id);
    /* AMD's grids count threads, not blocks. */
    if (shape_has_grid(shape))
        fprintf(writer->out,
                ",\"private_segment_size\":%u,\"group_segment_size\":%u,"
                "\"workgroup_size\":{\"x\":%u,\"y\":%u,\"z\":%u},"
                "\"grid_size\":{\"x\":%" PRIu64 ",\"y\":%" PRIu64 ",\"z\":%" PRIu64 "}",
                shape->size.scratch_bytes, shape->size.shared_bytes, block[0], block[1], block[2],
                (uint64_t)grid[0] * block[0], (uint64_t)grid[1] * block[1],
                (uint64_t)grid[2] * block[2]);
    fputc('}', writer->out);
}

static void end_record(struct results_writer *writer, enum results_kind kind, uint64_t operation)
{
    fprintf(writer->out, "\"kind\":%d,\"operation\":%" PRIu64 "}", kind, operation);
}

static bool is_wanted(const struct pass *pass, uint32_t track, uint32_t label)
{
    const struct run *run = pass->writer->run;

    return run->labels.items[label].category == pass->category &&
           run->tracks.items[track].process == pass->writer->choice.process;
}

/* Both passes number markers alike, since a message is found by its record's correlation id. */
static void put_marker(const struct pass *pass, uint32_t thread, const struct slice *marker,
                       enum marker_operation operation)
{
    struct results_writer *writer = pass->writer;

    results_begin_item(writer);
    if (pass->wants_messages) {
        fprintf(writer->out, "\"key\":%" PRIu64 ",\"value\":", ++writer->correlations);
        json_text_put(writer->out, writer->run->labels.items[marker->label].name);
        fputc('}', writer->out);
        return;
    }
    put_thread(writer, thread);
    results_put_span(writer, 0, marker->start, marker->end);
    end_record(writer, KIND_MARKER_CORE_API, operation);
}

static enum results_kind kind_of_call(const struct label *label)
{
    if (label->category == CATEGORY_COLLECTIVE)
        return KIND_RCCL_API;
    if (label->category == CATEGORY_GPU_API)
        return text_starts_with(label->name, "__") ? KIND_HIP_COMPILER_API : KIND_HIP_RUNTIME_API;
    if (text_starts_with(label->name, "hsa_amd_"))
        return KIND_HSA_AMD_EXT_API;
    if (text_starts_with(label->name, "hsa_ext_program_"))
        return KIND_HSA_FINALIZE_EXT_API;
    return text_starts_with(label->name, "hsa_ext_") ? KIND_HSA_IMAGE_EXT_API : KIND_HSA_CORE_API;
}

static void on_end(void *context, const struct region *region)
{
    const struct pass *pass = context;
    struct results_writer *writer = pass->writer;
    const struct label *label = &writer->run->labels.items[region->label];

    if (!is_wanted(pass, region->track, region->label))
        return;
    if (pass->category == CATEGORY_GPU_MARKER) {
        put_marker(pass, region->track + 1,
                   &(struct slice){.label = region->label, region->start, .end = region->end},
                   RANGE_PUSH);
        return;
    }

    enum results_kind kind = kind_of_call(label);
    uint64_t operation = results_id(&writer->operations[kind], label->name);
    results_begin_item(writer);
    put_thread(writer, region->track + 1);
    results_put_span(writer, region->flow, region->start, region->end);
    end_record(writer, kind, MAX(operation, 1) - 1);
}

static void on_mark(void *context, const struct instant *mark)
{
    const struct pass *pass = context;

    if (pass->category == CATEGORY_GPU_MARKER && is_wanted(pass, mark->track, mark->label))
        put_marker(pass, mark->track + 1,
                   &(struct slice){.label = mark->label, mark->time, .end = mark->time}, MARK);
}

static uint64_t agent_of(const struct run *run, const struct track *own, uint32_t device)
{
    if (device == GPU_NO_DEVICE)
        return HOST_AGENT;
    if (device == own->device)
        return results_agent(own->gpu);
    vec_each (track, &run->tracks)
        if (track->kind == TRACK_GPU_STREAM && track->gpu && track->process == own->process &&
            track->device == device)
            return results_agent(track->gpu);
    return 0;
}

static void put_memory(struct results_writer *writer, const struct slice *slice,
                       enum category category)
{
    static const unsigned copies[GPU_OPERATION_COUNT] = {
        [GPU_HOST_TO_HOST] = 1,     [GPU_HOST_TO_DEVICE] = 2, [GPU_DEVICE_TO_HOST] = 3,
        [GPU_DEVICE_TO_DEVICE] = 4, [GPU_PEER_TO_PEER] = 4,   [GPU_SET] = 5};
    const struct run *run = writer->run;
    const struct track *track = &run->tracks.items[slice->track];
    const struct shape *shape = &run->shapes.items[slice->shape];
    bool is_free = shape->operation == GPU_FREE;

    if (category == CATEGORY_GPU_COPY) {
        struct copy_ends ends = gpu_copy_ends(track, shape);

        fprintf(writer->out,
                "\"src_agent_id\":" HANDLE ",\"dst_agent_id\":" HANDLE ",\"bytes\":%" PRIu64 ",",
                agent_of(run, track, ends.source), agent_of(run, track, ends.destination),
                slice->bytes);
        end_record(writer, KIND_MEMORY_COPY,
                   shape->operation < GPU_OPERATION_COUNT ? copies[shape->operation] : 0);
        return;
    }
    fprintf(writer->out, "\"agent_id\":" HANDLE ",\"allocation_size\":%" PRIu64 ",",
            agent_of(run, track, track->device), slice->bytes);
    if (category == CATEGORY_GPU_SCRATCH) {
        end_record(writer, KIND_SCRATCH_MEMORY, is_free ? 2 : 1);
        return;
    }
    fprintf(writer->out, "\"address\":\"0x%016" PRIx64 "\",", slice->address);
    end_record(writer, KIND_MEMORY_ALLOCATION, is_free ? 3 : 1);
}

static void on_slice(void *context, const struct slice *slice)
{
    const struct pass *pass = context;
    struct results_writer *writer = pass->writer;

    if (!is_wanted(pass, slice->track, slice->label))
        return;
    if (pass->category == CATEGORY_GPU_MARKER) {
        put_marker(pass, writer->run->origins.items[slice->origin].track, slice, RANGE_START);
        return;
    }
    results_begin_item(writer);
    results_put_launcher(writer, slice);
    results_put_span(writer, slice->flow, slice->start, slice->end);
    if (pass->category != CATEGORY_GPU_KERNEL) {
        put_memory(writer, slice, pass->category);
        return;
    }
    results_put_dispatch_info(writer, &(struct dispatch){*slice, ++writer->dispatches});
    fputc(',', writer->out);
    end_record(writer, KIND_KERNEL_DISPATCH, DISPATCH_COMPLETE);
}

static void put_list(struct pass pass, const char *key)
{
    struct results_writer *writer = pass.writer;
    bool is_call = category_is_gpu_call(pass.category) || pass.category == CATEGORY_COLLECTIVE;
    const struct visitor visitor = {.end = is_call || pass.category == CATEGORY_GPU_MARKER ? on_end
                                                                                           : NULL,
                                    .slice = is_call ? NULL : on_slice,
                                    .mark = on_mark};
    int rank = writer->run->processes.items[writer->choice.process].rank;
    /* Kernels are numbered by their order among those of all ranks, here as for their samples. */
    bool is_of_rank = rank >= 0 && pass.category != CATEGORY_GPU_KERNEL;
    const struct selection selection = {.to = UINT64_MAX,
                                        .ranks = {&(struct rank_range){rank, rank}, is_of_rank, 0}};

    results_begin_list(writer, key);
    if (writer->choice.categories & 1U << pass.category)
        replay(writer->run, &selection, &visitor, &pass, "writing the results");
    fputc(']', writer->out);
}

void results_put_traces(struct results_writer *writer)
{
    static const struct {
        const char *key;
        enum category category;
    } lists[] = {{"kernel_dispatch", CATEGORY_GPU_KERNEL},
                 {"hip_api", CATEGORY_GPU_API},
                 {"hsa_api", CATEGORY_GPU_DRIVER_API},
                 {"marker_api", CATEGORY_GPU_MARKER},
                 {"rccl_api", CATEGORY_COLLECTIVE},
                 {"memory_copy", CATEGORY_GPU_COPY},
                 {"memory_allocation", CATEGORY_GPU_ALLOCATION},
                 {"scratch_memory", CATEGORY_GPU_SCRATCH}};

    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        if (lists[i].category == CATEGORY_GPU_MARKER)
            writer->before_markers = writer->correlations;
        put_list((struct pass){writer, .category = lists[i].category}, lists[i].key);
        fputs(",\n", writer->out);
    }
    /* Readers expect these too. */
    fputs("\"rocdecode_api\":[],\"rocjpeg_api\":[],\"pc_sample_host_trap\":[],"
          "\"pc_sample_stochastic\":[]",
          writer->out);
}

void results_put_trace_strings(struct results_writer *writer)
{
    results_begin_list(writer, "buffer_records");
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        struct strset *operations = &writer->operations[kind];
        text_vec fixed = text_split(kinds[kind].operations ? kinds[kind].operations : "", " ");

        vec_each (name, &fixed)
            results_id(operations, *name);
        text_vec_free(&fixed);
        results_begin_item(writer);
        fprintf(writer->out, "\"kind\":\"%s\",\"operations\":[",
                kinds[kind].name ? kinds[kind].name : "NONE");
        for (uint32_t i = 0; i < operations->texts.count; i++) {
            fputs(i ? "," : "", writer->out);
            json_text_put(writer->out, operations->texts.items[i]);
        }
        fputs("]}", writer->out);
    }
    fputs("],\n", writer->out);
    writer->correlations = writer->before_markers;
    put_list((struct pass){writer, CATEGORY_GPU_MARKER, true}, "marker_api");
}
