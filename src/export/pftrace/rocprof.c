/* What the layout of rocprof-sys adds to a trace: a slice for the life of each process. */
#include "export/pftrace/annotations.h"
#include "export/pftrace/pftrace.h"

struct process_state {
    uint32_t root_track; /* plus one; 0 if it has no root slice */
    uint64_t last_seen;
};

struct layout {
    struct pftrace_exporter exporter; /* first, so that pftrace_visitor can take a layout */
    VEC(struct process_state) processes;
};

/* Events tell how long a process lived, if its end was never recorded. */
static void seen_alive(struct layout *layout, uint32_t track, uint64_t time)
{
    struct process_state *state =
        vec_at(&layout->processes, layout->exporter.run->tracks.items[track].process);

    state->last_seen = MAX(state->last_seen, time);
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
    struct layout *layout = context;
    enum category category = layout->exporter.run->labels.items[value->label].category;

    /* The node's metrics outlast the process whose track they are on. */
    if (category != CATEGORY_NODE && category != CATEGORY_GPU_METRIC)
        seen_alive(layout, value->track, value->time);
    pftrace_visitor.value(context, value);
}

static void on_sample(void *context, const struct sample *sample)
{
    seen_alive(context, sample->track, sample->time);
    pftrace_visitor.sample(context, sample);
}

/* With no `title`, the end. */
static void put_root_event(struct pftrace_exporter *exporter, uint32_t track, uint64_t time,
                           const struct pftrace_title *title)
{
    struct pftrace_event packet =
        pftrace_open_event(exporter, pftrace_regions(&exporter->tracks, track),
                           title ? TYPE_SLICE_BEGIN : TYPE_SLICE_END, time, title);

    if (!exporter->style.omits_annotations)
        pftrace_annotate(&exporter->file.packets, title ? "begin_ns" : "end_ns", ANNOTATION_UINT,
                         exporter->run->start_monotonic_ns + time);
    pftrace_close_event(exporter, packet);
}

static void begin_root(struct layout *layout, uint32_t index)
{
    const struct selection *selection = layout->exporter.selection;
    const struct run *run = layout->exporter.run;
    const struct track *track = &run->tracks.items[index];
    const struct run_process *process = &run->processes.items[track->process];
    struct process_state *state = vec_at(&layout->processes, track->process);

    if (track->kind != TRACK_THREAD || track->number != (uint64_t)process->pid ||
        state->root_track || !selection_has_process(selection, process) || !process->has_start ||
        process->start > selection->to || (process->has_end && process->end < selection->from))
        return;
    state->root_track = index + 1;
    put_root_event(&layout->exporter, index, MAX(process->start, selection->from),
                   &(struct pftrace_title){pftrace_spare_title_id(run), PFTRACE_HOST,
                                           run_executable_of(process)});
}

static void end_root(struct layout *layout, uint32_t index)
{
    const struct run_process *process = &layout->exporter.run->processes.items[index];
    const struct process_state *state = &layout->processes.items[index];

    if (state->root_track)
        put_root_event(&layout->exporter, state->root_track - 1,
                       MIN(MAX(process->end, state->last_seen), layout->exporter.selection->to),
                       NULL);
}

void pftrace_write_rocprof(struct pftrace_pass *pass)
{
    const struct visitor visitor = {pftrace_visitor.begin,
                                    on_end,
                                    on_slice,
                                    on_sample,
                                    .mark = on_mark,
                                    .value = on_value,
                                    .overflow = pftrace_visitor.overflow,
                                    .early_exchanges = pftrace_visitor.early_exchanges};
    struct layout layout = {0};

    pftrace_open(&layout.exporter, pass);
    for (uint32_t track = 0; track < pass->run->tracks.count; track++)
        begin_root(&layout, track);
    pftrace_replay(&layout.exporter, &visitor);
    for (uint32_t process = 0; process < layout.processes.count; process++)
        end_root(&layout, process);
    vec_free(&layout.processes);
    pftrace_close(&layout.exporter, pass);
}
