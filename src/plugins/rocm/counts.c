/*
 * Has the SDK count each kernel, as a whole or in samples (SPM), and passes the records on as they
 * come. The recorder puts them together with the kernel's slice.
 */
#include <errno.h>
#include <stdio.h>

#include "plugins/rocm/counted_sets.h"

/* Kernels run one at a time on each GPU, so few have samples under way. */
#define RUNNING_KERNELS 4096

/* The sets of the kernels whose slices are yet to be sent. */
static struct word_map chosen;
static _Atomic uint64_t sent_so_far[RUNNING_KERNELS];

static void choose(const struct rocp_dispatch_info *info, uint64_t *config, uint64_t *kept)
{
    int saved_errno = errno;
    struct counted_set *set = runtime->is_recorded() ? counted_sets_of(info->agent) : NULL;

    if (set && id_map_add(&chosen, info->dispatch, set->number)) {
        *config = set->config;
        *kept = (uintptr_t)set;
    }
    errno = saved_errno;
}

struct wire_dispatch counts_take_dispatch(uint64_t dispatch)
{
    return (struct wire_dispatch){(uint32_t)dispatch, (uint32_t)id_map_take(&chosen, dispatch)};
}

struct sending {
    struct counted_set *set;
    struct wire_counts counts; /* its total is what this call has added */
};

static bool begin(struct sending *sending, uint64_t kept, const struct rocp_dispatch_info *info)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    struct counted_set *set = (struct counted_set *)kept;

    if (!set)
        return false;
    sending->set = set;
    sending->counts.dispatch = (struct wire_dispatch){(uint32_t)info->dispatch, set->number};
    sending->counts.interval_cycles = set->interval_cycles;
    sending->counts.flags = sending->counts.count = 0;
    sending->counts.total = 0;
    return true;
}

static void add(struct sending *sending, uint64_t instance, uint64_t time, double value)
{
    static _Atomic bool has_noted;
    struct wire_counts *counts = &sending->counts;
    struct wire_count item = {{.value = value}, time};

    /* The recorder takes a value with no place to mean that the kernel's counts are unknown. */
    if (!counted_sets_place(sending->set, instance, &item.value)) {
        item.value.column = UINT32_MAX;
        if (!atomic_exchange(&has_noted, true))
            runtime->note(true, "GPU counters of some kernels",
                          "rocprofiler-sdk gave records that fit none of the counters' instances",
                          "report this with your ROCm version");
    }
    do {
        if (counts->count == WIRE_MAX_COUNTS) {
            runtime->counts(counts);
            counts->count = 0;
        }
        counts->items[counts->count++] = item;
        counts->total++;
    } while (item.value.column != UINT32_MAX &&
             (item.value.column = sending->set->columns[item.value.column].twin));
}

static void on_dispatch(struct rocp_counted_dispatch dispatch, uint64_t *config, uint64_t *kept,
                        void *unused)
{
    (void)unused;
    if (sdk_payload(&dispatch, sizeof(dispatch)))
        choose(&dispatch.info, config, kept);
}

static void on_counts(struct rocp_counted_dispatch dispatch, struct rocp_count *records,
                      size_t count, uint64_t kept, void *unused)
{
    struct sending sending;

    (void)unused;
    if (!begin(&sending, kept, &dispatch.info))
        return;
    for (size_t i = 0; i < count; i++)
        add(&sending, records[i].instance, 0, records[i].value);
    sending.counts.flags = WIRE_COUNTS_ARE_LAST;
    runtime->counts(&sending.counts);
}

static void on_spm_dispatch(const struct rocp_spm_dispatch *dispatch, uint64_t *config,
                            uint64_t *kept, void *unused)
{
    (void)unused;
    if (sdk_payload(dispatch, sizeof(*dispatch)))
        choose(&dispatch->info, config, kept);
}

/* Samples come on one thread while the kernel runs, and the end on another, after the last. */
static void on_spm_counts(const struct rocp_spm_dispatch *dispatch,
                          const struct rocp_spm_count **records, size_t count, int flags,
                          uint64_t kept, void *unused)
{
    struct sending sending;

    (void)unused;
    if (!dispatch || !begin(&sending, kept, &dispatch->info))
        return;
    if (flags & ROCP_SPM_DATA_LOST)
        sending.counts.flags = WIRE_COUNTS_FOLLOW_LOSS;
    for (size_t i = 0; records && i < count; i++)
        if (sdk_payload(records[i], sizeof(**records)))
            add(&sending, records[i]->instance, records[i]->timestamp, records[i]->value);
        else
            sending.counts.flags = WIRE_COUNTS_FOLLOW_LOSS;

    _Atomic uint64_t *sent = &sent_so_far[dispatch->info.dispatch % RUNNING_KERNELS];
    *sent += sending.counts.total;
    if (flags & ROCP_SPM_DISPATCH_END) {
        sending.counts.flags |= WIRE_COUNTS_ARE_LAST;
        sending.counts.total = atomic_exchange(sent, 0);
    }
    runtime->counts(&sending.counts);
}

static bool load(bool is_streamed)
{
    const char *missing = NULL;
    char why[256];

#define X(result, name, ...) \
    counter_sdk.name = sdk_find("rocprofiler_" #name); \
    missing = counter_sdk.name ? missing : "rocprofiler_" #name;
    ROCP_COUNTER_FUNCTIONS(X)
    if (is_streamed) {
        ROCP_SPM_FUNCTIONS(X)
    } else {
        ROCP_DISPATCH_COUNTING_FUNCTIONS(X)
    }
#undef X
    if (!missing)
        return true;
    snprintf(why, sizeof(why), "this rocprofiler-sdk has no %s", missing);
    runtime->note(true, is_streamed ? SPM_SAMPLES : KERNEL_COUNTERS, why,
                  is_streamed ? "use ROCm 7.14 or later" : "use ROCm 7");
    return false;
}

/* In a context of its own, so that tracing goes on if another tool has the counters. */
void counts_start(void)
{
    const struct wire_kernel_plan *plan = runtime->kernel_plan();
    bool is_streamed = plan && plan->source == SPANS_IN_KERNELS;
    uint64_t context = 0;

    if (!plan || (is_streamed && !runtime->settings->gpu.enables_spm) || !load(is_streamed))
        return;

    int status = sdk.create_context(&context);
    if (!status)
        status = is_streamed ? counter_sdk.spm_configure_callback_dispatch_service(
                                   context, on_spm_dispatch, NULL, on_spm_counts, NULL)
                             : counter_sdk.configure_callback_dispatch_counting_service(
                                   context, on_dispatch, NULL, on_counts, NULL);
    counted_sets_succeeded(is_streamed, status ? status : sdk.start_context(context),
                           "start counting");
}
