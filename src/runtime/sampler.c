#include "runtime/sampler.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/hash.h"
#include "runtime/delays.h"
#include "runtime/events.h"
#include "runtime/overflow.h"
#include "runtime/perf_event.h"
#include "runtime/private_signal.h"
#include "runtime/probes.h"
#include "runtime/python/merge.h"
#include "runtime/readings.h"

/* The calling thread's user + system time, and its user time, as the kernel's tick counts them. */
#define CLOCK_THREAD_TICKED (-4)
#define CLOCK_THREAD_TICKED_USER (-3)
/* If a perf event's signal cannot be queued, the kernel sends SIGIO, which kills. */
#define SIGNAL_QUEUE_FOR_PERF 1024
/* However deep the stack, the program gets this many times what its last sample took. */
#define REST_FACTOR 3

static _Atomic bool perf_is_off, timer_failure_noted;

static uint64_t system_time_ns(void)
{
    uint64_t user = sys_clock_ns(CLOCK_THREAD_TICKED_USER);

    return sys_clock_ns(CLOCK_THREAD_TICKED) - user;
}

static bool tick_hit_kernel(struct sampler *sampler, const ucontext_t *context)
{
    uint64_t before = sampler->system_ns;

    sampler->system_ns = system_time_ns();
    return sampler->system_ns > before && cpu_context_left_kernel(context);
}

static uint64_t weight_of(struct sampler *sampler, const siginfo_t *info, const ucontext_t *context)
{
    /*
     * A thread may end before its perf event first fires, so until then the timer stands for all
     * its time. Each perf sample stands for the half period on either side, the first for one only.
     */
    if (info->si_code != SI_TIMER && sampler->perf_has_fired)
        return recorder.settings.sample_period_ns;
    if (info->si_code != SI_TIMER) {
        sampler->perf_has_fired = true;
        sampler->system_ns = system_time_ns();
        return recorder.settings.sample_period_ns / 2;
    }
    if (sampler->perf_page && sampler->perf_has_fired && !tick_hit_kernel(sampler, context))
        return 0;
    return sampler->timer_period_ns * (1 + (uint64_t)info->si_overrun);
}

static bool put_frames(struct thread *thread, const ucontext_t *context, uint64_t tick,
                       uint64_t *flags)
{
    struct unwinder *unwinder = &thread->in_handler;

    cpu_registers_of_context(context, unwinder->registers);
    if (probes_are_active)
        unwind_skip_patch(unwinder);
    unwinder->frame_count = 0;
    *flags = unwind_with_python(unwinder, thread->state.stack) ? 0 : SAMPLE_TRUNCATED;
    return stream_put_pieces(&thread->state.samples, WIRE_FRAMES, tick, unwinder->frames,
                             unwinder->frame_count * sizeof(unwinder->frames[0]));
}

static bool record_sample(struct thread *thread, const ucontext_t *context, uint64_t tick,
                          uint64_t weight_ns)
{
    struct stream *stream = &thread->state.samples;
    struct wire_sample sample = {.weight_ns = weight_ns,
                                 .position = cpu_context_stack_pointer(context)};

    if (probes_are_active) {
        uintptr_t left = callers_left_up_to(&thread->callers, thread->state.stack);

        sample.position = MAX(sample.position, left);
    }
    if (recorder.settings.sample_waits)
        sample.cpu_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!put_frames(thread, context, tick, &sample.flags))
        return false;
    readings_put_for_sample(thread, stream, tick);
    return stream_put(stream, WIRE_SAMPLE, tick, 0, &sample, sizeof(sample));
}

static bool record_overflow(struct thread *thread, const ucontext_t *context, uint64_t tick,
                            uint64_t events)
{
    uint64_t payload[2] = {events};

    return put_frames(thread, context, tick, &payload[1]) &&
           stream_put(&thread->state.samples, WIRE_OVERFLOW, tick, 0, payload, sizeof(payload));
}

/* Our lines may have left the cache by now. Asked for at once, they come at once. */
static void prefetch(const struct thread *thread)
{
    const struct stream *stream = &thread->state.samples;

    __builtin_prefetch(thread->state.slot);
    __builtin_prefetch(stream->chunk);
    for (size_t line = 0; line < 6; line++) {
        __builtin_prefetch((const char *)stream->cursor + 64 * line);
        __builtin_prefetch((const char *)thread->in_handler.frames + 64 * line);
    }
}

static HOT bool on_signal(const siginfo_t *info, const ucontext_t *context)
{
    bool from_timer = info->si_code == SI_TIMER && info->si_value.sival_ptr == &recorder;
    struct thread *thread = local.thread;

    if (!from_timer && info->si_code != POLL_IN)
        return false;
    if (!thread)
        return true;
    prefetch(thread);
    if (gate_state() == GATE_SHUT)
        sampler_stop(thread);

    struct sampler *sampler = &thread->state.sampler;
    uint64_t events = from_timer ? 0 : overflow_take_signal(thread, info);
    if (!thread_is_recorded())
        return true;

    struct pace *pace = events ? &sampler->overflow.pace : &sampler->pace;
    uint64_t began = link_tick(), weight = events ? events : weight_of(sampler, info, context);
    if (!weight || began < pace->rest_until_tick) {
        pace->skipped += weight;
        return true;
    }
    weight += pace->skipped;
    if (!(events ? record_overflow(thread, context, began, weight)
                 : record_sample(thread, context, began, weight)))
        link_count_loss(WIRE_LOST_EVENTS, 1);

    uint64_t cost = link_tick() - began;
    /* The lesser of two, so that being preempted in one sample does not silence the next ones. */
    pace->rest_until_tick = began + cost + REST_FACTOR * MIN(cost, pace->last_cost);
    pace->last_cost = cost;
    pace->skipped = 0;
    atomic_fetch_add_explicit(&thread->state.slot->cost_ticks, cost, memory_order_relaxed);
    if (recorder.settings.counts_progress && !events)
        delays_take_sample(thread, weight);
    return true;
}

/* Timers fire only on ticks, so a shorter period would only leave the thread's end uncounted. */
static long start_timer(struct sampler *sampler, int tid)
{
    uint64_t tick_ns = recorder.settings.kernel_tick_ns;
    uint64_t period_ns = MAX(recorder.settings.sample_period_ns, tick_ns);
    struct sigevent delivery = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = PRIVATE_SIGNAL,
        .sigev_value.sival_ptr = &recorder,
        ._sigev_un._tid = tid,
    };
    /* A random start gives threads that live less than a period their fair share of samples. */
    struct itimerspec schedule = {
        .it_interval = timespec_of_ns(period_ns),
        .it_value = timespec_of_ns(1 + hash_word(link_tick()) % (period_ns - tick_ns + 1)),
    };
    long status = SYS(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &delivery, &sampler->timer);

    if (status)
        return status;
    sampler->has_timer = true;
    sampler->timer_period_ns = period_ns;
    return SYS(SYS_timer_settime, sampler->timer, 0, &schedule, NULL);
}

static long start_perf(struct thread *thread, bool is_alone)
{
    const struct wire_perf_event user_time = {.type = PERF_TYPE_SOFTWARE,
                                              .config = PERF_COUNT_SW_TASK_CLOCK,
                                              .exclude_kernel = true,
                                              .exclude_hv = true};
    struct sampler *sampler = &thread->state.sampler;
    struct perf_request request = {
        .attributes = wire_perf_attributes(&user_time, recorder.settings.sample_period_ns),
        .size = CPU_PAGE_SIZE,
        .raises_signal = true,
        .taken_tags = {sampler->overflow.tag, sampler->overflow.earlier_tag},
    };

    sampler->perf_has_fired = false;

    long status = perf_event_start(thread, &request, is_alone);
    sampler->perf_tag = request.tag;
    sampler->perf_page = request.page;
    return status;
}

static void stop_perf(struct thread *thread)
{
    void *page = atomic_exchange(&thread->state.sampler.perf_page, NULL);

    if (page)
        SYS(SYS_munmap, page, CPU_PAGE_SIZE);
    overflow_stop(thread);
}

static void give_up_perf(const char *why, const char *fix)
{
    if (!atomic_exchange(&perf_is_off, true))
        events_note(false, "sampling faster than the kernel's tick", why, fix);
}

static bool wants_perf(void)
{
    const struct wire_settings *settings = &recorder.settings;

    return settings->use_perf_events && !perf_is_off && settings->sample_period_ns &&
           settings->sample_period_ns < settings->kernel_tick_ns;
}

void sampler_heed_signal_limit(uint64_t limit)
{
    if (limit >= SIGNAL_QUEUE_FOR_PERF)
        return;
    if (wants_perf())
        give_up_perf("the limit on queued signals is too low", "raise it with ulimit -i");
    overflow_give_up("the limit on queued signals is too low", "raise it with ulimit -i");
    thread_for_each(stop_perf);
}

void sampler_start(struct thread *thread, bool is_alone)
{
    struct sampler *sampler = &thread->state.sampler;
    int tid = thread->state.slot->tid;

    private_signal_unblock();
    if (wants_perf() || overflow_is_wanted())
        sampler_heed_signal_limit(sys_limit(RLIMIT_SIGPENDING));

    long status = wants_perf() ? start_perf(thread, is_alone) : 0;
    if (status == -EMFILE || status == -ENFILE)
        give_up_perf("no file descriptor was free to open a perf event", "raise ulimit -n");
    else if (status)
        give_up_perf("the kernel refused a perf event",
                     "set kernel.perf_event_paranoid to 2 or less, allow perf_event_open in the "
                     "container, or raise ulimit -l");
    overflow_start(thread, is_alone);
    if (recorder.settings.sample_period_ns && start_timer(sampler, tid) &&
        !atomic_exchange(&timer_failure_noted, true))
        events_note(true, "samples of some threads", "the kernel refused a CPU timer",
                    "raise the limit on queued signals (ulimit -i)");
}

void sampler_stop(struct thread *thread)
{
    struct sampler *sampler = &thread->state.sampler;

    if (atomic_exchange(&sampler->has_timer, false))
        SYS(SYS_timer_delete, sampler->timer);
    stop_perf(thread);
}

void sampler_prepare_process(void)
{
    if (threads_are_sampled())
        private_signal_install(on_signal);
}
