#include "runtime/plugin.h"

#include "runtime/events.h"
#include "runtime/process.h"
#include "runtime/wrap_threads.h"

static uint64_t tick(void)
{
    return link_tick();
}

static bool is_paused(void)
{
    return gate_state() == GATE_PAUSED;
}

static void begin(uint32_t name, uint64_t flow)
{
    if (flow)
        events_put(WIRE_BEGIN_FLOW, name, &flow, sizeof(flow));
    else
        events_begin(name);
}

static void end(void)
{
    events_end();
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

EXPORT const struct sonde_runtime *sonde_runtime(uint32_t version)
{
    static const struct sonde_runtime runtime = {
        .settings = &recorder.settings,
        .tick = tick,
        .is_paused = is_paused,
        .name = events_name,
        .begin = begin,
        .end = end,
        .slice = events_put_slice,
        .wait_begin = events_wait_begin,
        .wait_end = events_wait_end,
        .lost = lost,
        .note = events_note,
        .hold_events = hold_events,
        .start_thread = threads_start_ours,
    };

    return version == WIRE_VERSION && process_is_followed() ? &runtime : NULL;
}
