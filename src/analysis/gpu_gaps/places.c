/* Names the causes of idle time, and the code that answers for them. */
#include "analysis/gpu_gaps/builder.h"

struct code_place gaps_place_of(const struct run *run, uint32_t frame)
{
    const struct stack *stack = &run->stacks.items[frame];
    uint32_t path = stack->own_line ? stack->own_path : stack->path;
    const struct function *function = &run->functions.items[run->paths.items[path].function];

    if (!frame)
        return (struct code_place){0};
    return stack->own_line
               ? (struct code_place){function, stack->own_file, stack->own_line}
               : (struct code_place){function, stack->line ? stack->file : NULL, stack->line};
}

uint64_t gaps_line_key(const struct run *run, uint32_t frame)
{
    struct code_place place = gaps_place_of(run, frame);

    return frame ? map_pair((uint32_t)(place.function - run->functions.items), place.line) : 0;
}

const char *idle_cause_name(enum idle_cause cause)
{
    static const char *const names[] = {
        [IDLE_START_UP] = "start_up",   [IDLE_SHUTDOWN] = "shutdown",
        [IDLE_SYNC] = "sync",           [IDLE_PAGEABLE] = "pageable_copy",
        [IDLE_LAUNCHES] = "launches",   [IDLE_WORKERS] = "workers",
        [IDLE_WAITING] = "waiting",     [IDLE_CPU] = "cpu",
        [IDLE_UNSAMPLED] = "unsampled", [IDLE_QUEUED] = "queued",
        [IDLE_PAUSED] = "paused",       [IDLE_LOST] = "lost"};

    return names[cause];
}

char *code_place_text(struct code_place place)
{
    return place.file
               ? must_format("%s (%s:%u)", place.function->name, basename(place.file), place.line)
               : must_strdup(place.function->name);
}

char *idle_row_where(const struct idle_row *row)
{
    if (!row->place.function && !row->label)
        return NULL;

    char *name = row->place.function ? code_place_text(row->place) : must_strdup(row->label->name);
    if (!row->is_near || (row->cause == IDLE_SYNC && !row->place.function))
        return name;

    char *text = must_format("the code %s %s", row->cause == IDLE_SYNC ? "after" : "before", name);
    free(name);
    return text;
}
