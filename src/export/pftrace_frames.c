#include "export/pftrace_frames.h"

static void close_down_to(struct pftrace_exporter *exporter, struct pftrace_frames *frames,
                          size_t depth)
{
    for (; frames->open.count > depth; frames->open.count--)
        pftrace_end_slice(exporter, &frames->row, frames->end);
}

/* The empty path, which every stack starts from, is the outer slice. */
static struct pftrace_title title_of_path(const struct run *run, uint32_t path)
{
    uint32_t function = run->paths.items[path].function;

    if (!path)
        return (struct pftrace_title){pftrace_spare_title_id(run), PFTRACE_SAMPLED,
                                      "samples [rocprof-sys]"};
    return (struct pftrace_title){(uint32_t)run->labels.count + function, PFTRACE_SAMPLED,
                                  run->functions.items[function].name};
}

static void change_stack(struct pftrace_exporter *exporter, struct pftrace_frames *frames,
                         uint32_t path, uint64_t time)
{
    id_vec *opening = &frames->opening;
    size_t shared = 0;

    for (; path; path = exporter->run->paths.items[path].caller)
        vec_push(opening, path);
    vec_push(opening, 0);
    for (; opening->count && shared < frames->open.count &&
           frames->open.items[shared] == *vec_last(opening);
         shared++)
        opening->count--;
    close_down_to(exporter, frames, shared);
    for (; opening->count; opening->count--) {
        vec_push(&frames->open, *vec_last(opening));
        pftrace_begin_slice(exporter, &frames->row, time,
                            title_of_path(exporter->run, *vec_last(opening)));
    }
}

/*
 * A sample stands for the time before it. Samples never abut exactly, so one that is less than a
 * step late is moved up to the last. It is not stretched: the gaps add up until they show.
 */
void pftrace_frames_add(struct pftrace_exporter *exporter, struct pftrace_frames *frames,
                        const struct sample *sample)
{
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
    change_stack(exporter, frames, exporter->run->stacks.items[sample->stack].path, start);
    frames->end = start + MIN(sample->weight_ns, sample->time - start);
}

void pftrace_frames_finish(struct pftrace_exporter *exporter, struct pftrace_frames *frames)
{
    close_down_to(exporter, frames, 0);
    vec_free(&frames->open);
    vec_free(&frames->opening);
}
