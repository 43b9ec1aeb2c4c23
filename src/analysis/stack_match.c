#include "analysis/stack_match.h"

#include "base/text.h"

/* Deeper regions are matched as for a truncated stack, which bounds the work for a sample. */
#define MOST_OPEN_REGIONS 1024
#define NOWHERE SIZE_MAX

static bool is_in_module(const struct run *run, uint32_t function, const char *start)
{
    return text_starts_with(basename(run->functions.items[function].module), start);
}

static bool is_ours(const struct run *run, uint32_t function)
{
    return is_in_module(run, function, OUR_LIBRARIES) ||
           !strcmp(run->functions.items[function].name, PROBES_FRAME);
}

static bool only_starts_thread(const struct run *run, const struct stack_frame *frame)
{
    return !frame->site && (!strcmp(run->functions.items[frame->function].name, "_start") ||
                            is_in_module(run, frame->function, "libc.so") ||
                            is_in_module(run, frame->function, "libpthread.so"));
}

static void list_frames(struct stack_match *match, const struct run *run, uint32_t index)
{
    const struct path *paths = run->paths.items;

    match->frames.count = 0;
    do {
        const struct stack *stack = &run->stacks.items[index];
        uint32_t outer = stack->caller ? run->stacks.items[stack->caller].path : 0;

        for (uint32_t at = stack->path; at && at != outer; at = paths[at].caller) {
            bool is_inlined = paths[at].caller != outer;

            if (!is_ours(run, paths[at].function))
                vec_push(&match->frames,
                         (struct stack_frame){paths[at].function, is_inlined ? 0 : stack->site,
                                              is_inlined});
        }
        index = stack->caller;
    } while (index);

    struct stack_frame *frames = match->frames.items;
    size_t count = match->frames.count;
    while (count > 1 && only_starts_thread(run, &frames[count - 1]))
        count--;
    match->frames.count = count;
    for (size_t i = 0; i < count / 2; i++) {
        struct stack_frame inner = frames[i];

        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = inner;
    }
}

/* Whether the frame is the function that the region times, lies in or is named after. */
static bool belongs_to(const struct run *run, const struct stack_frame *frame,
                       const struct label *region)
{
    const char *name = run->functions.items[frame->function].name;

    if (!region->site)
        return !frame->site && name == region->name;
    if (frame->site)
        return run->labels.items[frame->site].site->function == region->site->function;
    return !frame->is_inlined && name == region->site->function;
}

static size_t find_frame(const struct stack_match *match, const struct run *run, size_t first,
                         const struct label *region)
{
    for (size_t at = first; at < match->frames.count; at++)
        if (belongs_to(run, &match->frames.items[at], region))
            return at;
    return NOWHERE;
}

/* Where the stack enters MPI's libraries, those for Fortran included. */
static size_t find_mpi(const struct stack_match *match, const struct run *run, size_t first)
{
    for (size_t at = first; at < match->frames.count; at++)
        if (is_in_module(run, match->frames.items[at].function, "libmpi"))
            return at;
    return NOWHERE;
}

/* The frames up to the region's are passed. A region that has left the stack passes none. */
static void match_region(struct stack_match *match, const struct run *run, uint32_t path,
                         const struct label *region)
{
    const struct stack_frame *frames = match->frames.items;
    size_t first = match->first_inside;
    bool is_loop = region->site && region->site->kind == PROBE_SITE_LOOP;

    if (is_loop && first && belongs_to(run, &frames[first - 1], region)) {
        vec_push(&match->gaps, (struct frame_gap){path, first, first});
        return;
    }

    size_t at = find_frame(match, run, first, region);
    size_t entry = region->category == CATEGORY_MPI ? find_mpi(match, run, first) : NOWHERE;
    if (entry < at) {
        /* The call's own frame is behind Fortran's, or gone after a tail call. */
        vec_push(&match->gaps, (struct frame_gap){path, first, entry});
        match->first_inside = at == NOWHERE ? entry : at + 1;
    } else if (at != NOWHERE) {
        vec_push(&match->gaps, (struct frame_gap){path, first, at + is_loop});
        match->first_inside = at + 1;
    } else if (!region->site) {
        /* Any frame may have opened it. Only a thread's first function is sure to be outside. */
        match->first_inside += !first && match->frames.count && !frames[0].site;
        vec_push(&match->gaps, (struct frame_gap){path, first, match->first_inside});
    }
}

/* With the outer frames missing, recursion leaves only the innermost match certain. */
static void match_innermost(struct stack_match *match, const struct run *run,
                            const struct region_paths *paths)
{
    vec_each (path, &match->open) {
        const struct label *region = &run->labels.items[paths->paths.items[*path].label];

        for (size_t end = match->frames.count; end && !match->first_inside; end--)
            if (belongs_to(run, &match->frames.items[end - 1], region))
                match->first_inside = end;
        if (match->first_inside || region->site)
            return;
    }
}

void stack_match(struct stack_match *match, const struct run *run, const struct region_paths *paths,
                 const struct path_samples *samples)
{
    uint32_t path = samples->path;

    list_frames(match, run, samples->stack);
    match->gaps.count = match->open.count = match->first_inside = 0;
    for (; path && match->open.count < MOST_OPEN_REGIONS; path = paths->paths.items[path].parent)
        vec_push(&match->open, path);
    /* A frame that is not code, such as [truncated] or [off CPU], stands for unknown callers. */
    if (path ||
        (match->frames.count && !*run->functions.items[match->frames.items[0].function].module)) {
        match_innermost(match, run, paths);
        return;
    }
    while (match->open.count) {
        path = match->open.items[--match->open.count];
        match_region(match, run, path, &run->labels.items[paths->paths.items[path].label]);
    }
}

void stack_match_free(struct stack_match *match)
{
    vec_free(&match->frames);
    vec_free(&match->gaps);
    vec_free(&match->open);
}
