#include "recorder/kernel_counts.h"

#include <math.h>
#include <stdio.h>

#include "recorder/counter_sets.h"
#include "recorder/kernel_rows.h"

#define RECENT_KERNELS 65536
#define MAX_WAITING_BYTES (128 * MIB)

/* Our own copy of the plan, since the program can overwrite the shared one. */
struct kernel_plans {
    size_t count, spare_bytes;
    struct planned_set {
        const struct counter_set *set;
        uint64_t pci;
        size_t first_cells[COUNTER_SET_MAX_COLUMNS + 1]; /* by column, and then a row's width */
    } sets[WIRE_MAX_KERNEL_SETS];
};

struct kernel {
    struct wire_dispatch dispatch;
    uint32_t execs, device;
    bool has_slice, has_total;
    uint64_t received, total, interval_cycles;
    struct counted_span whole; /* its kernel is 0 if it is not wanted */
    struct kernel_rows rows;
};

struct kernel_counts {
    struct recorded_set *recorded[WIRE_MAX_KERNEL_SETS];
    VEC(struct column_value) values;
    struct kernel *kernels[RECENT_KERNELS]; /* by their number, modulo this one */
};

void kernel_counts_plan(struct session *session, uint64_t pci, const struct counter_set *set,
                        const char *const *vendor_names)
{
    if (!session->kernel_plans) {
        session->kernel_plans = must_calloc(1, sizeof(*session->kernel_plans));
        session->kernel_plans->spare_bytes = MAX_WAITING_BYTES;
    }

    struct kernel_plans *plans = session->kernel_plans;
    if (plans->count == WIRE_MAX_KERNEL_SETS) {
        catalog_note(&session->catalog, false, "kernel counters of some GPUs",
                     "they can be collected on 64 GPUs at most", "choose fewer with --gpus");
        return;
    }
    if (plans->count && plans->sets->set->source != set->source) {
        catalog_note(&session->catalog, true, "kernel counters of some GPUs",
                     "a program cannot have ROCM_EVENTS on one GPU and SPM on another",
                     "use a run for each");
        return;
    }

    struct wire_kernel_plan *plan = &session->pool.control->kernel_plan;
    struct wire_kernel_set *shared = &plan->sets[plans->count];
    struct planned_set *planned = &plans->sets[plans->count];

    planned->set = set;
    shared->pci = planned->pci = pci;
    shared->interval_cycles = set->interval_cycles;
    shared->column_count = (uint32_t)set->column_count;
    for (size_t i = 0; i < set->column_count; i++) {
        const char *name = vendor_names[i];

        snprintf(shared->names[i], WIRE_COUNTER_NAME_SIZE, "%s", name ? name : "");
        planned->first_cells[i + 1] =
            planned->first_cells[i] + (name ? set->columns[i].instances : 0);
    }
    plan->source = set->source;
    plan->set_count = (uint32_t)++plans->count;
}

static const struct planned_set *set_of(const struct session *session,
                                        struct wire_dispatch dispatch)
{
    const struct kernel_plans *plans = session->kernel_plans;

    return plans && dispatch.set && dispatch.set <= plans->count ? &plans->sets[dispatch.set - 1]
                                                                 : NULL;
}

static void list_values(struct kernel_counts *waiting, const struct planned_set *planned,
                        const double *cells, uint64_t samples)
{
    for (uint32_t column = 0; column < planned->set->column_count; column++) {
        size_t first = planned->first_cells[column];
        double divisor = planned->set->columns[column].kind == COLUMN_COUNT ? 1 : (double)samples;

        for (size_t cell = first; cell < planned->first_cells[column + 1]; cell++)
            if (cells[cell] != 0)
                vec_push(&waiting->values,
                         (struct column_value){column, (uint32_t)(cell - first),
                                               isinf(cells[cell]) ? NAN : cells[cell] / divisor});
    }
}

/* Samples are evenly spaced in the GPU's cycles, so they share the kernel's time evenly. */
static uint64_t time_of(const struct kernel *kernel, uint64_t sample)
{
    const struct counted_span *whole = &kernel->whole;
    double share = (double)sample / (double)kernel->rows.sample_count;

    return sample == kernel->rows.sample_count
               ? whole->end
               : whole->start + (uint64_t)(share * (double)(whole->end - whole->start));
}

static void write_rows(struct session *session, struct kernel_counts *waiting,
                       const struct kernel *kernel, struct recorded_set *recorded)
{
    const struct kernel_rows *rows = &kernel->rows;
    size_t count = kernel_rows_count(rows);

    for (size_t row = 0, next; row < count; row = next) {
        struct counted_span span = kernel->whole;

        for (next = row + 1; next < count && rows->is_lost[row] && rows->is_lost[next];)
            next++;

        uint64_t first = kernel_rows_first_sample(rows, row);
        uint64_t samples = kernel_rows_first_sample(rows, next) - first;
        waiting->values.count = 0;
        if (rows->is_lost[row])
            span.lost_samples = samples;
        else
            list_values(waiting, set_of(session, kernel->dispatch), rows->cells + row * rows->width,
                        samples);
        span.start = time_of(kernel, first);
        span.end = time_of(kernel, first + samples);
        span.values = waiting->values.items;
        span.value_count = (uint32_t)waiting->values.count;
        counter_sets_add_span(session, recorded, &span);
    }
    if (rows->merges)
        catalog_note(&session->catalog, false, "SPM samples at the interval that was asked for",
                     "some kernels had more than the recorder holds, so neighbouring samples were "
                     "added together",
                     "sample less often, or fewer counters");
}

static bool is_complete(const struct kernel *kernel)
{
    return kernel->has_slice && kernel->has_total && kernel->received >= kernel->total;
}

static void write_kernel(struct session *session, const struct process *process,
                         struct kernel_counts *waiting, struct kernel *kernel)
{
    const struct planned_set *planned = set_of(session, kernel->dispatch);
    struct recorded_set **recorded = &waiting->recorded[kernel->dispatch.set - 1];

    kernel_rows_close(&kernel->rows);

    bool is_whole = is_complete(kernel) && !kernel->rows.has_failed;
    if (is_whole && kernel->rows.is_sampled && !kernel->rows.sample_count) {
        catalog_note(&session->catalog, false, "SPM samples of some kernels",
                     "they ended before their first sample",
                     "shorten the interval, or count them with ROCM_EVENTS");
        return;
    }
    if (!*recorded) {
        struct counter_set set = *planned->set;

        set.interval_cycles =
            kernel->interval_cycles ? kernel->interval_cycles : set.interval_cycles;
        *recorded = counter_sets_define(
            session, process, &(struct gpu_identity){kernel->device, planned->pci, "", "AMD"},
            &set);
    }
    if (is_whole && kernel->rows.sample_count) {
        write_rows(session, waiting, kernel, *recorded);
        return;
    }
    kernel->whole.lost_samples = MAX(kernel->rows.sample_count, 1);
    counter_sets_add_span(session, *recorded, &kernel->whole);
}

/* Counts that got no slice are of a kernel that the recording does not have. */
static void settle(struct session *session, const struct process *process,
                   struct kernel_counts *waiting, struct kernel **place)
{
    if (!*place)
        return;
    if ((*place)->whole.kernel)
        write_kernel(session, process, waiting, *place);
    kernel_rows_free(&(*place)->rows);
    free(*place);
    *place = NULL;
}

static struct kernel **place_of(struct session *session, const struct process *process,
                                struct kernel_counts **waiting, struct wire_dispatch dispatch)
{
    const struct planned_set *planned = set_of(session, dispatch);

    if (!planned)
        return NULL;
    *waiting = *waiting ? *waiting : must_calloc(1, sizeof(**waiting));

    struct kernel **place = &(*waiting)->kernels[dispatch.number % RECENT_KERNELS];
    if (*place && (*place)->dispatch.number == dispatch.number &&
        (*place)->dispatch.set == dispatch.set && (*place)->execs == process->execs)
        return place;
    settle(session, process, *waiting, place);
    *place = must_calloc(1, sizeof(**place));
    **place = (struct kernel){
        .dispatch = dispatch,
        .execs = process->execs,
        .rows = {.width = planned->first_cells[planned->set->column_count],
                 .spare_bytes = &session->kernel_plans->spare_bytes,
                 .is_sampled = planned->set->source == SPANS_IN_KERNELS},
    };
    return place;
}

static void add_count(const struct planned_set *planned, struct kernel *kernel,
                      const struct wire_count *count)
{
    const size_t *first_cells = planned->first_cells;
    uint32_t column = count->value.column, instance = count->value.instance;

    if (column < planned->set->column_count &&
        instance < first_cells[column + 1] - first_cells[column])
        kernel_rows_add(&kernel->rows, first_cells[column] + instance, count->time,
                        count->value.value);
    else
        kernel->rows.has_failed = true;
}

bool kernel_counts_take(struct session *session, struct process *process,
                        struct kernel_counts **waiting, const struct wire_counts *counts,
                        size_t size)
{
    if (size < wire_counts_size(0) || counts->count > WIRE_MAX_COUNTS ||
        size != wire_counts_size(counts->count))
        return false;

    struct kernel **place = place_of(session, process, waiting, counts->dispatch);
    if (!place)
        return false;

    struct kernel *kernel = *place;
    kernel->rows.has_loss |= counts->flags & WIRE_COUNTS_FOLLOW_LOSS;
    for (uint32_t i = 0; i < counts->count; i++)
        add_count(set_of(session, counts->dispatch), kernel, &counts->items[i]);
    kernel->received += counts->count;
    kernel->interval_cycles = counts->interval_cycles;
    if (counts->flags & WIRE_COUNTS_ARE_LAST) {
        kernel->has_total = true;
        kernel->total = counts->total;
    }
    if (is_complete(kernel))
        settle(session, process, *waiting, place);
    return true;
}

void kernel_counts_see_slice(struct session *session, struct process *process,
                             struct kernel_counts **waiting, uint32_t label, uint64_t start,
                             const struct wire_slice *slice)
{
    struct kernel **place = place_of(session, process, waiting, slice->dispatch);

    if (!place)
        return;
    (*place)->has_slice = true;
    (*place)->device = (uint32_t)slice->device;
    (*place)->whole = (struct counted_span){
        .start = start,
        .end = start + MIN(slice->duration, (uint64_t)INT64_MAX),
        .flow = slice->flow,
        .kernel = label,
    };
    if (is_complete(*place))
        settle(session, process, *waiting, place);
}

void kernel_counts_finish(struct session *session, struct process *process,
                          struct kernel_counts *waiting)
{
    if (!waiting)
        return;
    for (size_t i = 0; i < RECENT_KERNELS; i++)
        settle(session, process, waiting, &waiting->kernels[i]);
    vec_free(&waiting->values);
    free(waiting);
}
