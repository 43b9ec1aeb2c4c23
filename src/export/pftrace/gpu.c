#include "export/pftrace/gpu.h"

#include <inttypes.h>

#include "analysis/gpus.h"
#include "export/pftrace/annotations.h"

#define STACK_FRAMES 64

static void annotate_stack(struct pftrace_exporter *exporter, const char *name, uint32_t stack)
{
    if (!stack)
        return;

    char *text =
        run_path_text(exporter->run, exporter->run->stacks.items[stack].path, STACK_FRAMES);
    pftrace_annotate_text(&exporter->file.packets, name, text);
    free(text);
}

static void annotate_if_any(byte_vec *out, const char *name, uint64_t value)
{
    if (value)
        pftrace_annotate(out, name, ANNOTATION_UINT, value);
}

static void annotate_extent(byte_vec *out, const char *name, const uint32_t extent[3],
                            const uint32_t scale[3])
{
    char text[80];

    snprintf(text, sizeof(text), "(%" PRIu64 ",%" PRIu64 ",%" PRIu64 ")",
             (uint64_t)extent[0] * scale[0], (uint64_t)extent[1] * scale[1],
             (uint64_t)extent[2] * scale[2]);
    pftrace_annotate_text(out, name, text);
}

static void annotate_size(byte_vec *out, const struct kernel_size *size, bool is_rocprof)
{
    static const uint32_t ones[] = {1, 1, 1};

    if (!is_rocprof) {
        annotate_extent(out, "grid", size->grid, ones);
        annotate_extent(out, "block", size->block, ones);
        annotate_if_any(out, "shared_bytes", size->shared_bytes);
        annotate_if_any(out, "scratch_bytes", size->scratch_bytes);
        return;
    }
    /* AMD's grids count threads, not blocks. */
    annotate_extent(out, "grid_size", size->grid, size->block);
    annotate_extent(out, "workgroup_size", size->block, ones);
    pftrace_annotate(out, "private_segment_size", ANNOTATION_UINT, size->scratch_bytes);
    pftrace_annotate(out, "group_segment_size", ANNOTATION_UINT, size->shared_bytes);
}

/* The host is agent 0, as in rocpd. */
static void annotate_agent(byte_vec *out, const char *name, uint32_t device)
{
    if (device != GPU_UNKNOWN_DEVICE)
        pftrace_annotate(out, name, ANNOTATION_UINT, device == GPU_NO_DEVICE ? 0 : device + 1);
}

static void annotate_as_rocprof(struct pftrace_exporter *exporter, const struct slice *slice)
{
    const struct run *run = exporter->run;
    const struct track *track = &run->tracks.items[slice->track];
    const struct shape *shape = &run->shapes.items[slice->shape];
    enum category category = run->labels.items[slice->label].category;
    byte_vec *out = &exporter->file.packets;

    if (!category_is_gpu_work(category))
        return;
    pftrace_annotate(out, "stream_id", ANNOTATION_UINT, gpu_stream_of(track, shape));
    annotate_if_any(out, "queue", shape->queue);
    if (category == CATEGORY_GPU_KERNEL) {
        pftrace_annotate(out, "dispatch_id", ANNOTATION_UINT, ++exporter->dispatches);
        pftrace_annotate(out, "kernel_id", ANNOTATION_UINT, slice->label);
        return;
    }
    annotate_agent(out, "src_agent", gpu_copy_ends(track, shape).source);
    annotate_agent(out, "dst_agent", gpu_copy_ends(track, shape).destination);
}

void pftrace_annotate_work(struct pftrace_exporter *exporter, const struct slice *slice)
{
    const struct run *run = exporter->run;
    const struct shape *shape = &run->shapes.items[slice->shape];
    byte_vec *out = &exporter->file.packets;

    if (exporter->style.is_rocprof)
        annotate_as_rocprof(exporter, slice);
    if (shape_has_grid(shape))
        annotate_size(out, &shape->size, exporter->style.is_rocprof);
    annotate_if_any(out, "bytes", slice->bytes);
    if (slice->address)
        pftrace_annotate(out, "address", ANNOTATION_POINTER, slice->address);
    annotate_stack(exporter, "launched_from", run->origins.items[slice->origin].stack);
}

void pftrace_annotate_call(struct pftrace_exporter *exporter, const struct region *call)
{
    annotate_if_any(&exporter->file.packets, "bytes", bytes_at_begin(exporter->run, call));
    annotate_stack(exporter, "called_from", call->stack);
}
