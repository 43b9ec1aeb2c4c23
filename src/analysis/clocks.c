#include "analysis/clocks.h"

#include <math.h>

#include "analysis/clock_lines.h"
#include "base/clock.h"
#include "base/text.h"

static void align_by_real_time(struct run *run)
{
    run->start_realtime_ns = UINT64_MAX;
    vec_each (part, &run->parts) {
        const uint64_t *first = part->first_anchor.fields;
        uint64_t rate = part->last_anchor.fields[ANCHOR_TICKS_PER_S];

        part->ns_per_tick = rate ? 1e9 / (double)rate : 0;
        if (rate && first[ANCHOR_REALTIME_NS] < run->start_realtime_ns) {
            run->start_realtime_ns = first[ANCHOR_REALTIME_NS];
            run->start_monotonic_ns = first[ANCHOR_MONOTONIC_NS];
        }
    }
    vec_each (part, &run->parts)
        if (part->ns_per_tick > 0)
            part->anchor_ns =
                (int64_t)(part->first_anchor.fields[ANCHOR_REALTIME_NS] - run->start_realtime_ns);
}

/* A launcher that outlives its recorder leaves a part with no processes. */
static bool is_node(const struct part *part)
{
    return part->ns_per_tick > 0 && part->processes.count;
}

static int64_t whole_ns(double ns)
{
    return llround(fmax(fmin(ns, 0x1p61), -0x1p61));
}

/* The run's clocks become those of the first node, and no part starts before time 0. */
static void take_lines(struct run *run, const struct clock_line *lines, uint32_t first)
{
    const uint64_t *anchor = run->parts.items[first].first_anchor.fields;
    int64_t earliest = 0;

    for (size_t i = 0; i < run->parts.count; i++)
        earliest = MIN(earliest, whole_ns(lines[i].offset));
    for (size_t i = 0; i < run->parts.count; i++) {
        run->parts.items[i].anchor_ns = whole_ns(lines[i].offset) - earliest;
        run->parts.items[i].ns_per_tick *= 1 + lines[i].drift;
    }
    run->start_realtime_ns = anchor[ANCHOR_REALTIME_NS] + (uint64_t)earliest;
    run->start_monotonic_ns =
        anchor[ANCHOR_MONOTONIC_NS] - MIN((uint64_t)-earliest, anchor[ANCHOR_MONOTONIC_NS]);
}

static void align_by_messages(struct run *run, uint32_t first)
{
    struct clock_line *lines = must_calloc(run->parts.count, sizeof(*lines));
    uint64_t origin = (uint64_t)run->parts.items[first].anchor_ns;

    for (size_t i = 0; i < run->parts.count; i++) {
        struct part *part = &run->parts.items[i];

        if (part->ns_per_tick > 0)
            lines[i].offset = (double)(int64_t)((uint64_t)part->anchor_ns - origin);
        /* Passages are in each part's own time. */
        part->anchor_ns = 0;
        lines[i].length = (double)part_time(part, part->last_anchor.fields[ANCHOR_TICK]);
    }

    passage_vec passages = passages_find(run);
    double early_ns = clock_lines_fit(lines, (uint32_t)run->parts.count, first, &passages);

    run->clocks.early_ns = (uint64_t)whole_ns(ceil(early_ns));
    run->clocks.nodes_unbounded = 0;
    for (size_t i = 0; i < run->parts.count; i++) {
        if (isfinite(lines[i].error))
            run->clocks.error_ns =
                MAX(run->clocks.error_ns, (uint64_t)whole_ns(ceil(lines[i].error)));
        else
            run->clocks.nodes_unbounded += is_node(&run->parts.items[i]);
    }
    take_lines(run, lines, first);
    vec_free(&passages);
    free(lines);
}

/* The node of the lowest rank, so that the names of files do not matter. */
static uint32_t first_node(const struct run *run)
{
    uint64_t least = UINT64_MAX;

    vec_each (process, &run->processes)
        if (is_node(&run->parts.items[process->part]))
            least = MIN(least, map_pair((uint32_t)process->rank, process->part));
    return (uint32_t)least;
}

void clocks_align(struct run *run)
{
    align_by_real_time(run);
    vec_each (part, &run->parts)
        run->clocks.nodes += is_node(part);
    if (run->clocks.nodes < 2)
        return;
    run->clocks.nodes_unbounded = run->clocks.nodes - 1;
    if (!run->is_folded)
        align_by_messages(run, first_node(run));
}

char *clocks_describe(const struct run *run)
{
    const struct clock_fit *fit = &run->clocks;

    if (fit->nodes < 2)
        return NULL;
    if (fit->early_ns)
        return must_format("clocks of %u nodes do not run evenly: messages seem to arrive up to %s "
                           "before they are sent",
                           fit->nodes, text_of_duration(seconds_of_ns(fit->early_ns)).text);
    if (fit->nodes_unbounded)
        return must_format("clocks of %u nodes: error unknown, since %u %s no timed messages to "
                           "and from the first",
                           fit->nodes, fit->nodes_unbounded,
                           plural(fit->nodes_unbounded, "has", "have"));
    return must_format("clocks of %u nodes are aligned by their messages, to within %s", fit->nodes,
                       text_of_duration(seconds_of_ns(fit->error_ns)).text);
}
