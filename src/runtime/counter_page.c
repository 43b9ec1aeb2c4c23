#include "runtime/counter_page.h"

#include "runtime/arch/x86_64/pmu.h"
#include "runtime/sys.h"

/* Between being enabled and first being put on the PMU, an event is absent for a moment. */
#define START_SLACK_NS (100 * NS_PER_US)
/* Several ticks, since without cap_user_time the page's times move only at a tick. */
#define RATE_WINDOW_NS (20 * NS_PER_MS)

uint64_t counter_page_records(const volatile struct perf_event_mmap_page *page)
{
    return page->data_head / sizeof(struct perf_event_header);
}

static uint64_t ns_since_update(const volatile struct perf_event_mmap_page *page)
{
    unsigned __int128 cycles = cpu_cycle_counter();

    return page->time_offset + (uint64_t)(cycles * page->time_mult >> page->time_shift);
}

bool counter_page_read(const volatile struct perf_event_mmap_page *page, bool must_run,
                       struct counter_snapshot *snapshot)
{
    uint32_t version, index;

    do {
        version = page->lock;
        index = page->index;
        if (!page->cap_user_rdpmc)
            return false;
        *snapshot = (struct counter_snapshot){(uint64_t)page->offset, page->time_enabled,
                                              page->time_running};
        if (page->cap_user_time && !must_run) {
            uint64_t since = ns_since_update(page);

            snapshot->enabled_ns += since;
            snapshot->running_ns += index ? since : 0;
        }
        if (index) {
            unsigned spare_bits = 64 - page->pmc_width;
            int64_t raised = (int64_t)(cpu_performance_counter(index - 1) << spare_bits);

            snapshot->count += (uint64_t)(raised >> spare_bits);
        }
    } while (page->lock != version);
    return !must_run || (index && snapshot->enabled_ns <= snapshot->running_ns + START_SLACK_NS);
}

/*
 * Scaling the whole count by enabled / running would let each new turn rewrite the past, and so
 * give regions any value, even negative. Each absence is filled in once, at the rate of its time.
 */
bool counter_page_scale(struct counter_estimate *estimate, const struct counter_snapshot *snapshot,
                        uint64_t *total)
{
    uint64_t running_ns = snapshot->running_ns;
    uint64_t absent_ns = MAX(snapshot->enabled_ns, running_ns) - running_ns;
    bool window_is_full = running_ns >= estimate->window_ns + RATE_WINDOW_NS;

    if (!running_ns)
        return false;
    if (window_is_full || !estimate->window_ns)
        estimate->rate = (double)(snapshot->count - estimate->window_count) /
                         (double)(running_ns - estimate->window_ns);
    if (window_is_full) {
        estimate->window_count = snapshot->count;
        estimate->window_ns = running_ns;
    }
    if (absent_ns > estimate->absent_ns) {
        estimate->missed += estimate->rate * (double)(absent_ns - estimate->absent_ns);
        estimate->absent_ns = absent_ns;
    }
    *total = snapshot->count + (uint64_t)estimate->missed;
    return true;
}
