#include "runtime/probes.h"

#include <errno.h>

#include "runtime/events.h"
#include "runtime/probed_modules.h"
#include "runtime/process.h"

bool probes_are_active;

/* The recorder works out the cost from the ticks of these calls. */
static void run_trial(bool are_plain)
{
    static union {
        struct probe_data data;
        uint64_t room[PROBE_HANDLERS + 1];
    } trial;
    uint8_t pause = local.pause;

    cpu_probe_set_handlers(&trial.data, are_plain);
    trial.room[PROBE_HANDLERS] = WIRE_SITE_TRIAL;
    local.pause = THREAD_RESUMED;
    for (int i = 0; i <= WIRE_TRIAL_CALLS; i++)
        cpu_probe_trial(&trial.data);
    local.pause = pause;
}

void probes_connect(struct probe_data *data)
{
    bool are_plain = recorder.settings.use_cycle_counter && !recorder.settings.region_measures;

    cpu_probe_set_handlers(data, are_plain);
    if (!probes_are_active)
        run_trial(are_plain);
    probes_are_active = true;
}

static void follow_thread(void)
{
    int saved_errno = errno;

    if (process_is_followed())
        thread_adopt();
    errno = saved_errno;
}

uintptr_t probes_call_unseen(uintptr_t (*function)(void))
{
    if (likely(!probes_are_active))
        return function();

    uint64_t mask = sys_block_signals();
    uintptr_t busy = local.busy;
    bool was_starting = local.is_starting;

    /* The first sends a probe to its slow path, and the second sends it back from there. */
    local.busy = cpu_stack_pointer();
    local.is_starting = true;

    uintptr_t result = function();
    local.is_starting = was_starting;
    local.busy = busy;
    sys_restore_signals(mask);
    return result;
}

void probes_take(enum wire_kind kind, uint64_t place)
{
    if (!(place & WIRE_SITE_MASK) || local.is_starting)
        return;
    if (gate_state() == GATE_UNKNOWN || (!local.thread && !local.done)) {
        uint64_t mask = sys_block_signals();

        local.is_starting = true;
        if (!cpu_call_keeping_vectors(follow_thread))
            link_count_loss(WIRE_LOST_EVENTS, 1);
        local.is_starting = false;
        thread_restore_signals(mask);
    }
    if (gate_state() != GATE_OPEN && gate_state() != GATE_PAUSED)
        return;
    /* A return is sent in a pause too, since its call may have come before. */
    if (!thread_is_recorded() && !wire_kind_ends(kind))
        return;
    if (!local.thread) {
        recorder.control->probes.missed_late_calls |= thread_is_recorded();
        return;
    }
    if (kind != WIRE_RETURN)
        probed_modules_heed_budget();
    events_put_probe(kind, place);
    if (kind == WIRE_RETURN)
        probed_modules_heed_budget();
}

void probes_hint(enum wire_kind kind, uint64_t place)
{
    if (probes_are_active && local.thread &&
        (gate_state() == GATE_OPEN || gate_state() == GATE_PAUSED))
        events_put_probe(kind, place);
}
