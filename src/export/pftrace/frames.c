#include "export/pftrace/frames.h"

#include <inttypes.h>

#include "export/pftrace/annotations.h"

struct frame {
    uint32_t path;
    uint32_t stack; /* the first that ended in this frame; 0 if none has */
    uint64_t count; /* of the counter's events */
};

struct pftrace_frames {
    struct pftrace_row row;
    uint32_t label; /* the counter, if these are overflows */
    uint32_t category;
    VEC(struct frame) open; /* the outermost first */
    id_vec opening;         /* paths, the innermost first */
    uint64_t end;           /* nothing more is drawn before this */
    uint64_t cpu_step_ns;   /* the weight of the last CPU sample */
};

static void annotate_frame(struct pftrace_exporter *exporter, const struct pftrace_frames *frames,
                           const struct frame *frame)
{
    const struct stack *place = &exporter->run->stacks.items[frame->stack];
    byte_vec *out = &exporter->file.packets;

    if (place->file && *place->file)
        pftrace_annotate_text(out, "file", place->file);
    if (place->line)
        pftrace_annotate(out, "line", ANNOTATION_UINT, place->line);
    if (frames->category != PFTRACE_OVERFLOW)
        return;
    pftrace_annotate(out, "count", ANNOTATION_UINT, frame->count);
    if (!frame->path)
        pftrace_annotate_text(out, "event", exporter->run->labels.items[frames->label].name);
}

static void close_down_to(struct pftrace_exporter *exporter, struct pftrace_frames *frames,
                          size_t depth)
{
    for (; frames->open.count > depth; frames->open.count--) {
        struct pftrace_event packet =
            pftrace_open_event(exporter, &frames->row, TYPE_SLICE_END, frames->end, NULL);

        if (!exporter->style.omits_annotations)
            annotate_frame(exporter, frames, vec_last(&frames->open));
        pftrace_close_event(exporter, packet);
    }
}

/* The empty path, which every stack starts from, is the outer slice. */
static struct pftrace_title title_of_path(const struct pftrace_exporter *exporter, uint32_t path,
                                          uint32_t category)
{
    const struct run *run = exporter->run;
    uint32_t function = run->paths.items[path].function;

    if (!path)
        return (struct pftrace_title){pftrace_spare_title_id(run), category,
                                      exporter->style.is_rocprof ? "samples [rocprof-sys]"
                                                                 : "samples"};
    return (struct pftrace_title){(uint32_t)run->labels.count + function, category,
                                  run->functions.items[function].name};
}

/* From the end of what has been drawn, or from `start` if nothing is open. */
static void change_stack(struct pftrace_exporter *exporter, struct pftrace_frames *frames,
                         uint32_t stack, uint64_t start)
{
    const struct run *run = exporter->run;
    id_vec *opening = &frames->opening;
    size_t shared = 0;

    for (uint32_t path = run->stacks.items[stack].path; path; path = run->paths.items[path].caller)
        vec_push(opening, path);
    vec_push(opening, 0);
    for (; opening->count && shared < frames->open.count &&
           frames->open.items[shared].path == *vec_last(opening);
         shared++)
        opening->count--;
    close_down_to(exporter, frames, shared);
    for (; opening->count; opening->count--) {
        vec_push(&frames->open, (struct frame){.path = *vec_last(opening)});
        pftrace_begin_slice(exporter, &frames->row, start,
                            title_of_path(exporter, *vec_last(opening), frames->category));
    }
    if (!vec_last(&frames->open)->stack)
        vec_last(&frames->open)->stack = stack;
}

static char *name_row(struct pftrace_exporter *exporter, uint32_t index, const char *counter)
{
    const struct track *track = &exporter->run->tracks.items[index];

    if (!exporter->style.is_rocprof)
        return must_format("%s %" PRIu64 " overflows of %s", track->name, track->number, counter);
    return must_format("Thread %u%s (S) %" PRIu64,
                       pftrace_describe_track(&exporter->tracks, index)->number,
                       counter ? " Overflow" : "", track->number);
}

/* `overflow` is NULL for the timer's samples. */
static struct pftrace_frames *row_of(struct pftrace_exporter *exporter, uint32_t track,
                                     const struct overflow *overflow)
{
    const struct run *run = exporter->run;
    uint64_t key = map_pair(track, overflow ? overflow->label : UINT32_MAX);
    uint32_t link = map_get(&exporter->frame_links, key);

    if (link)
        return exporter->frames.items[link - 1];

    uint32_t process = run->tracks.items[track].process;
    struct pftrace_frames *frames = must_calloc(1, sizeof(*frames));
    frames->category = overflow ? PFTRACE_OVERFLOW : PFTRACE_SAMPLED;
    frames->label = overflow ? overflow->label : 0;
    frames->end = overflow ? overflow->time
                           : MAX(run->processes.items[process].start, exporter->selection->from);
    pftrace_start_row(
        &exporter->tracks, process,
        name_row(exporter, track, overflow ? run->labels.items[overflow->label].name : NULL),
        &frames->row);
    map_put(&exporter->frame_links, key, 1 + (uint32_t)vec_push(&exporter->frames, frames));
    return frames;
}

/*
 * A sample stands for the time before it. Samples never abut exactly, so one that is less than a
 * step late is moved up to the last. It is not stretched: the gaps add up until they show.
 */
void pftrace_draw_sample(struct pftrace_exporter *exporter, const struct sample *sample)
{
    struct pftrace_frames *frames = row_of(exporter, sample->track, NULL);
    uint64_t start = MAX(sample->time - MIN(sample->weight_ns, sample->time), frames->end);

    if (!(sample->flags & SAMPLE_WAITING))
        frames->cpu_step_ns = sample->weight_ns;
    if (start >= sample->time)
        return;
    if (frames->open.count &&
        start - frames->end <= MAX(frames->cpu_step_ns, exporter->run->sample_period_ns))
        start = frames->end;
    else
        close_down_to(exporter, frames, 0);
    change_stack(exporter, frames, sample->stack, start);
    frames->end = start + MIN(sample->weight_ns, sample->time - start);
}

/* An overflow covers the time since the last. When the first began to count is not known. */
void pftrace_draw_overflow(struct pftrace_exporter *exporter, const struct overflow *overflow)
{
    struct pftrace_frames *frames = row_of(exporter, overflow->track, overflow);

    change_stack(exporter, frames, overflow->stack, frames->end);
    vec_each (frame, &frames->open)
        frame->count += overflow->count;
    frames->end = MAX(overflow->time, frames->end + 1);
}

void pftrace_finish_drawing(struct pftrace_exporter *exporter)
{
    vec_each (entry, &exporter->frames) {
        close_down_to(exporter, *entry, 0);
        vec_free(&(*entry)->open);
        vec_free(&(*entry)->opening);
        free(*entry);
    }
    vec_free(&exporter->frames);
    map_free(&exporter->frame_links);
}
