#include "runtime/overflow.h"

#include "runtime/events.h"
#include "runtime/perf_event.h"

/*
 * The handler's own work is counted too. With a short period it would signal itself faster than it
 * runs, until the queue is full and the kernel sends SIGIO. So after a burst the period grows.
 */
#define BURST_SIGNALS 256
#define BURST_NS (10 * NS_PER_MS)
#define PERIOD_GROWTH 4

static _Atomic bool is_off;

bool overflow_is_wanted(void)
{
    return recorder.settings.counters.overflow_period && !is_off;
}

void overflow_give_up(const char *why, const char *fix)
{
    if (overflow_is_wanted() && !atomic_exchange(&is_off, true))
        events_note(true, "overflow sampling", why, fix);
}

/* Signals must be blocked: the handler knows this event's signals only once it has the tag. */
static bool open_event(struct thread *thread, uint64_t period, bool is_alone)
{
    struct sampler *sampler = &thread->state.sampler;
    struct overflow_source *source = &sampler->overflow;
    struct perf_request request = {
        .attributes = wire_perf_attributes(&recorder.settings.counters.overflow_event, period),
        .size = CPU_PAGE_SIZE,
        .raises_signal = true,
        .taken_tags = {sampler->perf_tag, source->tag},
    };

    if (perf_event_start(thread, &request, is_alone))
        return false;
    source->earlier_tag = source->tag;
    source->tag = request.tag;
    source->period = period;
    source->page = request.page;
    source->signals = 0;
    source->burst_start_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return true;
}

void overflow_start(struct thread *thread, bool is_alone)
{
    static _Atomic bool failure_is_noted;

    if (!overflow_is_wanted())
        return;

    uint64_t mask = sys_block_signals();
    bool is_open = open_event(thread, recorder.settings.counters.overflow_period, is_alone);
    sys_restore_signals(mask);
    if (!is_open && !atomic_exchange(&failure_is_noted, true))
        events_note(true, "overflow samples of some threads", "the kernel refused a perf event",
                    "raise ulimit -l or kernel.perf_event_mlock_kb");
}

static bool close_event(struct overflow_source *source)
{
    void *page = atomic_exchange(&source->page, NULL);

    return page && !SYS(SYS_munmap, page, CPU_PAGE_SIZE);
}

void overflow_stop(struct thread *thread)
{
    close_event(&thread->state.sampler.overflow);
}

/* If the handler has interrupted an event, a later signal will do. */
static void note_growth(void)
{
    static _Atomic bool is_noted;

    if (!is_noted && !local.busy && !atomic_exchange(&is_noted, true))
        events_note(false, "overflow samples as often as was asked",
                    "they came too fast, so each now stands for more events",
                    "ask for more events in each sample (SAMPLING_OVERFLOW_FREQ)");
}

static void grow_period_if_flooded(struct thread *thread)
{
    struct overflow_source *source = &thread->state.sampler.overflow;
    uint64_t before = source->burst_start_ns;

    source->burst_start_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (source->burst_start_ns - before < BURST_NS && close_event(source) &&
        !open_event(thread, source->period * PERIOD_GROWTH, false))
        link_count_loss(WIRE_LOST_EVENTS, 1);
}

uint64_t overflow_take_signal(struct thread *thread, const siginfo_t *info)
{
    struct overflow_source *source = &thread->state.sampler.overflow;
    uint64_t period = source->period;

    if (info->si_fd + 1 != source->tag)
        return info->si_fd + 1 == source->earlier_tag ? period / PERIOD_GROWTH : 0;
    if (++source->signals % BURST_SIGNALS == 0)
        grow_period_if_flooded(thread);
    if (source->period > recorder.settings.counters.overflow_period)
        note_growth();
    return period;
}
