/* The Perfetto trace as rocprof-sys lays it out, so that queries written for that one work. */
#include <inttypes.h>

#include "base/text.h"
#include "export/export.h"
#include "export/pftrace.h"
#include "export/pftrace_frames.h"
#include "export/pftrace_metrics.h"

struct process_state {
    uint32_t root_track; /* plus one; 0 if it has no root slice */
    uint32_t later_threads;
    uint64_t last_seen;
    bool has_metrics;
};

struct thread_state {
    bool is_numbered;
    uint32_t number;
    struct pftrace_frames frames;
};

struct layout {
    struct pftrace_exporter exporter; /* first, so that pftrace_visitor can take a layout */
    const struct selection *selection;
    VEC(struct process_state) processes;
    VEC(struct thread_state) threads; /* by track */
};

static const char *name_category(uint32_t category)
{
    static const char *const names[] = {
        [CATEGORY_USER] = "user",
        [CATEGORY_PROCESS] = "process_sampling",
        [CATEGORY_GPU_API] = "rocm_hip_api",
        [CATEGORY_GPU_KERNEL] = "rocm_kernel_dispatch",
        [CATEGORY_GPU_COPY] = "rocm_memory_copy",
        [CATEGORY_PROGRESS] = "causal",
        [PFTRACE_HOST] = "host",
        [PFTRACE_SAMPLED] = "timer_sampling",
    };

    return names[category] ? names[category] : category_name(category);
}

static char *name_stream(const struct track *track)
{
    return must_format("HIP Activity Stream %" PRIu64, track->number);
}

/* Events tell how long a process lived, if its end was never recorded. */
static struct process_state *seen_alive(struct layout *layout, uint32_t track, uint64_t time)
{
    struct process_state *state =
        vec_at(&layout->processes, layout->exporter.run->tracks.items[track].process);

    state->last_seen = MAX(state->last_seen, time);
    return state;
}

/* Threads have the numbers that the profiles give them. */
static struct thread_state *thread_of(struct layout *layout, uint32_t index)
{
    const struct run *run = layout->exporter.run;
    const struct track *track = &run->tracks.items[index];
    struct thread_state *thread = vec_at(&layout->threads, index);

    if (!thread->is_numbered && track->number != (uint64_t)run->processes.items[track->process].pid)
        thread->number = ++vec_at(&layout->processes, track->process)->later_threads;
    thread->is_numbered = true;
    return thread;
}

static void on_end(void *context, const struct region *region)
{
    seen_alive(context, region->track, region->end);
    pftrace_visitor.end(context, region);
}

static void on_slice(void *context, const struct slice *slice)
{
    seen_alive(context, slice->track, slice->end);
    pftrace_visitor.slice(context, slice);
}

static void on_mark(void *context, const struct instant *mark)
{
    seen_alive(context, mark->track, mark->time);
    pftrace_visitor.mark(context, mark);
}

static void on_value(void *context, const struct instant *value)
{
    struct process_state *state = seen_alive(context, value->track, value->time);

    if (pftrace_put_metric(context, value))
        state->has_metrics = true;
    else
        pftrace_visitor.value(context, value);
}

static void on_sample(void *context, const struct sample *sample)
{
    struct layout *layout = context;
    const struct run *run = layout->exporter.run;
    const struct track *track = &run->tracks.items[sample->track];
    struct thread_state *thread = thread_of(layout, sample->track);

    seen_alive(layout, sample->track, sample->time);
    if (!thread->frames.row.sequence) {
        pftrace_start_row(&layout->exporter.tracks, track->process,
                          must_format("Thread %u (S) %" PRIu64, thread->number, track->number),
                          &thread->frames.row);
        thread->frames.end =
            MAX(run->processes.items[track->process].start, layout->selection->from);
    }
    pftrace_frames_add(&layout->exporter, &thread->frames, sample);
    /* Perfetto makes its flame graphs from these. */
    if (!(sample->flags & SAMPLE_WAITING))
        pftrace_visitor.sample(context, sample);
}

static void begin_root(struct layout *layout, uint32_t track)
{
    const struct selection *selection = layout->selection;
    const struct run *run = layout->exporter.run;
    const struct run_process *process = &run->processes.items[run->tracks.items[track].process];
    struct process_state *state = vec_at(&layout->processes, run->tracks.items[track].process);

    if (state->root_track || !selection_has_process(selection, process) || !process->has_start ||
        process->start > selection->to || (process->has_end && process->end < selection->from))
        return;
    state->root_track = track + 1;
    pftrace_begin_slice(&layout->exporter, pftrace_regions(&layout->exporter.tracks, track),
                        MAX(process->start, selection->from),
                        (struct pftrace_title){pftrace_spare_title_id(run), PFTRACE_HOST,
                                               run_executable_of(process)});
}

static void finish_process(struct layout *layout, uint32_t index)
{
    const struct run_process *process = &layout->exporter.run->processes.items[index];
    const struct process_state *state = &layout->processes.items[index];
    uint64_t end = MIN(MAX(process->end, state->last_seen), layout->selection->to);

    if (state->root_track)
        pftrace_end_slice(&layout->exporter,
                          pftrace_regions(&layout->exporter.tracks, state->root_track - 1), end);
    if (state->has_metrics && process->has_end && process->end <= end)
        pftrace_put_usage(&layout->exporter, index);
}

void export_rocprof_pftrace(struct run *run, const struct selection *selection, FILE *out)
{
    static const struct pftrace_names names = {name_category, name_stream};
    const struct visitor visitor = {pftrace_visitor.begin, on_end,           on_slice, on_sample,
                                    .mark = on_mark,       .value = on_value};
    struct layout layout = {.selection = selection};

    pftrace_open(&layout.exporter, run, selection, &names, out);
    for (uint32_t track = 0; track < run->tracks.count; track++)
        if (run->tracks.items[track].kind == TRACK_THREAD && !thread_of(&layout, track)->number)
            begin_root(&layout, track);
    replay(run, selection, &visitor, &layout, "writing the trace");
    vec_each (thread, &layout.threads)
        pftrace_frames_finish(&layout.exporter, &thread->frames);
    for (uint32_t process = 0; process < layout.processes.count; process++)
        finish_process(&layout, process);
    pftrace_close(&layout.exporter);
    vec_free(&layout.processes);
    vec_free(&layout.threads);
}
