#include "runtime/plugin.h"

#include "runtime/calls.h"
#include "runtime/delays.h"
#include "runtime/events.h"
#include "runtime/exchanges.h"
#include "runtime/markers.h"
#include "runtime/named_regions.h"
#include "runtime/process.h"
#include "runtime/progress.h"
#include "runtime/selection.h"
#include "runtime/wrap_threads.h"

static uint64_t tick(void)
{
    return link_tick();
}

static bool is_paused(void)
{
    return gate_state() == GATE_PAUSED;
}

static void set_paused(bool paused)
{
    process_set_paused(paused);
    local.pause = THREAD_AS_PROCESS;
}

static void set_thread_paused(bool paused)
{
    static _Atomic bool has_noted;

    if (!process_is_followed())
        return;
    local.pause = paused ? THREAD_PAUSED : is_paused() ? THREAD_RESUMED : THREAD_AS_PROCESS;
    /* The recorder, which works out the time off the CPU, knows only of the process's pauses. */
    if (local.pause != THREAD_AS_PROCESS && recorder.settings.sample_waits &&
        !atomic_exchange(&has_noted, true))
        events_note(false, "true waiting times of threads that stop or start alone",
                    "time off the CPU is counted whenever the process is recorded",
                    "stop and start the whole process instead");
}

static void end(void)
{
    events_end();
}

static void mark(uint32_t name)
{
    events_put(WIRE_MARK, name, NULL, 0);
}

static void value(uint32_t name, double number)
{
    events_put(WIRE_VALUE, name, &number, sizeof(number));
}

static void progress(const char *text, const struct wire_argument *arguments, size_t count)
{
    if (progress_is_counted()) {
        progress_visit(text);
        return;
    }
    if (selection_is_outside())
        return;
    events_put_arguments(arguments, count);
    events_put_unpaused(WIRE_MARK, events_name(text, CATEGORY_PROGRESS), NULL, 0);
}

static const _Atomic uint64_t *causal_delay_ns(void)
{
    return &recorder.control->causal.delay_ns;
}

static void lost(uint64_t events)
{
    link_count_loss(WIRE_LOST_EVENTS, events);
}

static void hold_events(bool holding)
{
    if (process_is_followed())
        recorder.process->unflushed += holding ? 1 : -1;
}

static const struct wire_kernel_plan *kernel_plan(void)
{
    return process_is_followed() && recorder.control->kernel_plan.set_count
               ? &recorder.control->kernel_plan
               : NULL;
}

EXPORT const struct sonde_runtime *sonde_runtime(uint32_t version)
{
    static const struct sonde_runtime runtime = {
        .settings = &recorder.settings,
        .tick = tick,
        .is_paused = is_paused,
        .set_paused = set_paused,
        .set_thread_paused = set_thread_paused,
        .is_recorded = thread_is_recorded,
        .name = events_name,
        .begin = calls_begin,
        .begin_transfer = calls_begin_transfer,
        .end = end,
        .mark = mark,
        .value = value,
        .arguments = events_put_arguments,
        .begin_named = named_regions_begin,
        .end_named = named_regions_end,
        .progress = progress,
        .mark_progress = progress_mark,
        .progress_point = progress_point,
        .marker_push = markers_push,
        .marker_pop = markers_pop,
        .marker_mark = markers_mark,
        .marker_start = markers_start,
        .marker_stop = markers_stop,
        .device = events_device,
        .slice = events_put_slice,
        .kernel_plan = kernel_plan,
        .counts = events_put_counts,
        .site = exchanges_site,
        .begin_at = exchanges_begin_at,
        .exchange = exchanges_add,
        .end_with = exchanges_end_with,
        .whole_call = exchanges_whole_call,
        .repeat = exchanges_repeat,
        .communicator = exchanges_communicator,
        .joins_job = exchanges_join_job,
        .wait_begin = events_wait_begin,
        .wait_end = events_wait_end,
        .causal_delay_ns = causal_delay_ns,
        .pay_delays = delays_pay,
        .begin_causal_wait = delays_begin_wait,
        .end_causal_wait = delays_end_wait,
        .set_idle = delays_set_idle,
        .lost = lost,
        .note = events_note,
        .hold_events = hold_events,
        .start_thread = threads_start_ours,
        .claim_new_threads = threads_claim_new,
    };

    return version == WIRE_VERSION && process_is_followed() ? &runtime : NULL;
}
