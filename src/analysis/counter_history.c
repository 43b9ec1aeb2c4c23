#include "analysis/counter_history.h"

#include "analysis/spill.h"
#include "base/error.h"

struct stored_span {
    uint64_t start, end, flow, lost_samples;
    uint64_t first_value;
    uint64_t kernel_ns; /* the time of all kernels in it, added up */
    uint32_t kernel, value_count;
};

struct stored_kernel {
    uint64_t start, end, flow;
};

struct set_history {
    struct spill spans;   /* by time */
    struct spill by_flow; /* the same spans, if they belong to kernels */
    struct spill kernels; /* by flow, in that case */
    double *constants;
    struct counter_extent extent;
    uint64_t sampled_ns;
    struct counter_totals last_kernel;
};

struct counter_history {
    struct run *run;
    struct set_history *sets;
    struct spill values;
    VEC(struct column_value) span_values; /* of the span that was last fetched */
};

static int order_by_time(const void *left, const void *right)
{
    const struct stored_span *a = left, *b = right;

    return COMPARE(a->start, b->start);
}

static uint64_t middle(uint64_t a, uint64_t b)
{
    return a / 2 + b / 2;
}

static int order_by_flow(const void *left, const void *right)
{
    const struct stored_span *a = left, *b = right;

    return a->flow != b->flow ? COMPARE(a->flow, b->flow)
                              : COMPARE(middle(a->start, a->end), middle(b->start, b->end));
}

static int order_kernels(const void *left, const void *right)
{
    const struct stored_kernel *a = left, *b = right;

    return a->flow != b->flow ? COMPARE(a->flow, b->flow) : COMPARE(a->end, b->end);
}

static struct stored_span span_at(struct spill *spans, uint64_t index)
{
    return *(const struct stored_span *)spill_read(spans, index);
}

static struct stored_kernel kernel_at(struct set_history *set, uint64_t index)
{
    return *(const struct stored_kernel *)spill_read(&set->kernels, index);
}

static uint64_t overlap(const struct stored_span *span, uint64_t from, uint64_t to)
{
    uint64_t start = MAX(span->start, from), end = MIN(span->end, to);

    return end > start ? end - start : 0;
}

static uint64_t first_span_from(struct set_history *set, uint64_t time)
{
    uint64_t index = spill_find(&set->spans, &(struct stored_span){.start = time}, order_by_time);

    while (index && span_at(&set->spans, index - 1).end > time)
        index--;
    return index;
}

/* A kernel too short for the clock still takes its share. */
static struct stored_kernel kernel_of(const struct slice *slice)
{
    return (struct stored_kernel){slice->start, MAX(slice->end, slice->start + 1), slice->flow};
}

bool counter_set_covers(const struct run *run, const struct run_counter_set *set,
                        const struct slice *slice)
{
    const struct track *track = &run->tracks.items[slice->track];

    return run->labels.items[slice->label].category == CATEGORY_GPU_KERNEL &&
           track->gpu == set->gpu && (!set->process || set->process == track->process + 1);
}

static void on_slice(void *context, const struct slice *slice)
{
    struct counter_history *history = context;
    const struct run *run = history->run;
    struct stored_kernel kernel = kernel_of(slice);

    for (size_t i = 0; i < run->counter_sets.count; i++)
        if (counter_set_covers(run, &run->counter_sets.items[i], slice))
            spill_push(&history->sets[i].kernels, &kernel);
}

static void on_counted(void *context, uint32_t index, const struct counted_span *span)
{
    struct counter_history *history = context;
    const struct run_counter_set *of = &history->run->counter_sets.items[index];
    struct set_history *set = &history->sets[index];
    struct stored_span stored = {
        span->start,           span->end, span->flow, span->lost_samples, history->values.count,
        .kernel = span->kernel};

    for (uint32_t i = 0; i < span->value_count; i++) {
        const struct column_value *value = &span->values[i];

        if (of->set.columns[value->column].kind == COLUMN_CONSTANT) {
            set->constants[of->offsets[value->column] + value->instance] = value->value;
        } else if (value->value != 0) {
            spill_push(&history->values, value);
            stored.value_count++;
        }
    }
    set->extent.start = set->spans.count ? MIN(set->extent.start, span->start) : span->start;
    set->extent.end = MAX(set->extent.end, span->end);
    if (!span->lost_samples) {
        set->sampled_ns += span->end - span->start;
        set->extent.interval_ns = set->sampled_ns / ++set->extent.samples;
    }
    spill_push(&set->spans, &stored);
    if (of->set.source != SPANS_OF_DEVICE)
        spill_push(&set->by_flow, &stored);
}

static void weigh_spans(struct set_history *set)
{
    for (uint64_t i = 0; i < set->kernels.count; i++) {
        struct stored_kernel kernel = kernel_at(set, i);

        for (uint64_t at = first_span_from(set, kernel.start);
             at < set->spans.count && span_at(&set->spans, at).start < kernel.end; at++) {
            struct stored_span *span = spill_change(&set->spans, at);

            span->kernel_ns += overlap(span, kernel.start, kernel.end);
        }
    }
}

static int first_error(const struct counter_history *history)
{
    int error = history->values.error;

    for (size_t i = 0; !error && i < history->run->counter_sets.count; i++) {
        const struct set_history *set = &history->sets[i];

        error = MAX(set->spans.error, MAX(set->by_flow.error, set->kernels.error));
    }
    return error;
}

struct counter_history *counter_history_open(struct run *run)
{
    static const struct visitor visitor = {.slice = on_slice, .counted = on_counted};
    struct counter_history *history = must_calloc(1, sizeof(*history));
    size_t count = run->counter_sets.count;

    *history = (struct counter_history){run, must_calloc(count + 1, sizeof(struct set_history)),
                                        .values = {.item_size = sizeof(struct column_value)}};
    for (size_t i = 0; i < count; i++) {
        const struct run_counter_set *of = &run->counter_sets.items[i];
        struct set_history *set = &history->sets[i];

        set->spans.item_size = set->by_flow.item_size = sizeof(struct stored_span);
        set->kernels.item_size = sizeof(struct stored_kernel);
        set->constants = must_calloc(of->offsets[of->set.column_count] + 1, sizeof(double));
    }
    if (count)
        replay(run, &SELECT_ALL, &visitor, history, "reading the GPU's counters");
    for (size_t i = 0; i < count; i++) {
        struct set_history *set = &history->sets[i];

        spill_sort(&set->spans, order_by_time);
        spill_sort(&set->by_flow, order_by_flow);
        if (run->counter_sets.items[i].set.source == SPANS_OF_DEVICE)
            weigh_spans(set);
        else
            spill_sort(&set->kernels, order_kernels);
    }
    if (!first_error(history))
        return history;
    error_describe("the GPU's counters need a temporary file in %s (%s); set TMPDIR to a folder "
                   "with room",
                   spill_folder(), strerror(first_error(history)));
    counter_history_close(history);
    return NULL;
}

struct counter_history *counter_history_of(struct run *run)
{
    if (run->counter_history || !run->counter_sets.count)
        return run->counter_history;
    run->counter_history = counter_history_open(run);
    if (!run->counter_history)
        run_add_note(run, false, "GPU counters", error_message(),
                     "they are in the recording, for `sonde report` and `sonde export`");
    return run->counter_history;
}

void counter_history_close(struct counter_history *history)
{
    if (!history)
        return;
    for (size_t i = 0; i < history->run->counter_sets.count; i++) {
        spill_free(&history->sets[i].spans);
        spill_free(&history->sets[i].by_flow);
        spill_free(&history->sets[i].kernels);
        free(history->sets[i].constants);
        counter_totals_free(&history->sets[i].last_kernel);
    }
    spill_free(&history->values);
    vec_free(&history->span_values);
    free(history->sets);
    free(history);
}

struct counter_totals counter_history_totals(const struct counter_history *history, uint32_t set)
{
    struct counter_totals totals;

    counter_totals_start(&totals, &history->run->counter_sets.items[set]);
    totals.constants = history->sets[set].extent.samples ? history->sets[set].constants : NULL;
    return totals;
}

struct counter_extent counter_history_extent(const struct counter_history *history, uint32_t set)
{
    return history->sets[set].extent;
}

static struct set_history *set_of(struct counter_history *history,
                                  const struct counter_totals *totals)
{
    return &history->sets[totals->of - history->run->counter_sets.items];
}

static struct counted_span fetch(struct counter_history *history, const struct stored_span *span)
{
    history->span_values.count = 0;
    for (uint64_t i = span->first_value; i < span->first_value + span->value_count; i++)
        vec_push(&history->span_values,
                 *(const struct column_value *)spill_read(&history->values, i));
    /* What can no longer be read is lost, not zero. */
    return (struct counted_span){span->start,
                                 span->end,
                                 MAX(span->lost_samples, history->values.error != 0),
                                 span->flow,
                                 span->kernel,
                                 span->value_count,
                                 history->span_values.items};
}

/* A span's counts are spread over its own length, or with `among_kernels` over their time in it. */
static void add_overlaps(struct counter_history *history, struct counter_totals *totals,
                         uint64_t from, uint64_t to, bool among_kernels)
{
    struct set_history *set = set_of(history, totals);

    totals->window_ns += to - from;
    for (uint64_t at = first_span_from(set, from); at < set->spans.count; at++) {
        struct stored_span stored = span_at(&set->spans, at);
        uint64_t ns = overlap(&stored, from, to);
        uint64_t whole_ns = among_kernels ? stored.kernel_ns : stored.end - stored.start;

        if (stored.start >= to)
            break;
        if (!ns && (among_kernels || stored.start < from))
            continue;

        struct counted_span span = fetch(history, &stored);
        counter_totals_add_span(totals, &span, ns < whole_ns ? (double)ns / (double)whole_ns : 1,
                                ns);
    }
}

void counter_history_add_window(struct counter_history *history, struct counter_totals *totals,
                                uint64_t from, uint64_t to)
{
    if (from < to)
        add_overlaps(history, totals, from, to, false);
}

/* With a visitor, the totals are of one span at a time. */
struct taker {
    struct counter_totals *totals;
    span_visitor *visit;
    void *context;
};

static void take_whole(struct counter_history *history, const struct taker *taker,
                       const struct stored_span *stored)
{
    struct counted_span span = fetch(history, stored);

    if (taker->visit)
        counter_totals_clear(taker->totals);
    taker->totals->window_ns += span.end - span.start;
    counter_totals_add_span(taker->totals, &span, 1, span.end - span.start);
    if (taker->visit)
        taker->visit(taker->context, &span, taker->totals);
}

/* From the span `at` to the last that starts by `to`. */
static void take_until(struct counter_history *history, const struct taker *taker, uint64_t at,
                       uint64_t to)
{
    struct set_history *set = set_of(history, taker->totals);

    for (; at < set->spans.count; at++) {
        struct stored_span stored = span_at(&set->spans, at);

        if (stored.start > to)
            break;
        take_whole(history, taker, &stored);
    }
}

/* The kernels of a graph share one flow. Each gets the spans that are nearest to it. */
static void take_own_spans(struct counter_history *history, const struct taker *taker,
                           const struct slice *slice)
{
    struct set_history *set = set_of(history, taker->totals);
    struct stored_kernel own = {slice->start, slice->end, slice->flow};
    uint64_t index = spill_find(&set->kernels, &own, order_kernels), from = 0, to = UINT64_MAX;

    if (index == set->kernels.count)
        return;
    own = kernel_at(set, index);
    if (index && kernel_at(set, index - 1).flow == own.flow)
        from = middle(kernel_at(set, index - 1).end, own.start);
    if (index + 1 < set->kernels.count && kernel_at(set, index + 1).flow == own.flow)
        to = middle(own.end, kernel_at(set, index + 1).start);

    struct stored_span first = {from, from, .flow = slice->flow};
    struct stored_span past = {to, to, .flow = slice->flow};
    for (uint64_t at = spill_find(&set->by_flow, &first, order_by_flow); at < set->by_flow.count;
         at++) {
        struct stored_span stored = span_at(&set->by_flow, at);

        if (order_by_flow(&stored, &past) >= 0)
            break;
        take_whole(history, taker, &stored);
    }
}

bool counter_history_add_kernel(struct counter_history *history, struct counter_totals *totals,
                                const struct slice *kernel)
{
    uint64_t samples = totals->samples;

    if (!counter_set_covers(history->run, totals->of, kernel))
        return false;
    if (totals->of->set.source == SPANS_OF_DEVICE)
        add_overlaps(history, totals, kernel->start, kernel_of(kernel).end, true);
    else
        take_own_spans(history, &(struct taker){.totals = totals}, kernel);
    return totals->samples > samples;
}

struct counter_totals *counter_history_of_kernel(struct counter_history *history, uint32_t set,
                                                 const struct slice *kernel)
{
    struct counter_totals *totals = &history->sets[set].last_kernel;

    if (!counter_set_covers(history->run, &history->run->counter_sets.items[set], kernel))
        return NULL;
    if (!totals->of)
        *totals = counter_history_totals(history, set);
    counter_totals_clear(totals);
    counter_history_add_kernel(history, totals, kernel);
    return counter_totals_are_whole(totals) ? totals : NULL;
}

bool counter_history_is_too_short(const struct counter_history *history, uint32_t set,
                                  const struct slice *kernel)
{
    return history->run->counter_sets.items[set].set.source == SPANS_OF_DEVICE &&
           kernel->end - kernel->start < history->sets[set].extent.interval_ns;
}

void counter_history_visit(struct counter_history *history, uint32_t set,
                           const struct selection *selection, span_visitor *visit, void *context)
{
    struct counter_totals totals = counter_history_totals(history, set);
    struct stored_span first = {.start = selection->from};

    take_until(history, &(struct taker){&totals, visit, context},
               spill_find(&history->sets[set].spans, &first, order_by_time), selection->to);
    counter_totals_free(&totals);
}

void counter_history_visit_kernel(struct counter_history *history, uint32_t set,
                                  const struct slice *kernel, span_visitor *visit, void *context)
{
    if (!counter_set_covers(history->run, &history->run->counter_sets.items[set], kernel))
        return;

    struct counter_totals totals = counter_history_totals(history, set);
    struct taker taker = {&totals, visit, context};
    if (totals.of->set.source == SPANS_OF_DEVICE)
        take_until(history, &taker, first_span_from(&history->sets[set], kernel->start),
                   kernel_of(kernel).end - 1);
    else
        take_own_spans(history, &taker, kernel);
    counter_totals_free(&totals);
}
