#include "runtime/delay_account.h"

static bool holds(const struct wire_frame_range *ranges, size_t count, uint64_t frame)
{
    size_t low = 0, high = count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (ranges[middle].end <= frame)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && ranges[low].start <= frame;
}

static bool is_selected(const struct wire_causal *causal, const uint64_t *frames, size_t count)
{
    size_t in_scope = causal->scope_count, selected = causal->selected_count;

    if (in_scope > WIRE_MAX_SCOPE_RANGES || selected > WIRE_MAX_SELECTED_RANGES)
        return false;
    for (size_t i = 0; selected && i < count && frames[i] != WIRE_FRAME_OTHER_THREAD; i++) {
        uint64_t frame = frames[i] & ~WIRE_FRAME_IN_PROBE;

        if (holds(causal->selected, selected, frame))
            return true;
        if (holds(causal->scope, in_scope, frame))
            return false;
    }
    return false;
}

static void leave_old_experiments(struct delay_account *account, const struct wire_causal *causal)
{
    uint64_t forgiven_ns = causal->forgiven_ns;

    if (forgiven_ns != account->forgiven_ns)
        *account = (struct delay_account){.paid_ns = MAX(account->paid_ns, forgiven_ns),
                                          .forgiven_ns = forgiven_ns};
}

void delay_account_charge(struct delay_account *account, struct wire_causal *causal,
                          const uint64_t *frames, size_t count, uint64_t weight_ns)
{
    uint32_t edition = causal->edition;
    uint64_t percent = causal->speedup_percent;

    if (edition & 1 || percent > 100 || !is_selected(causal, frames, count))
        return;
    atomic_thread_fence(memory_order_acquire);
    if (edition != causal->edition)
        return;
    causal->selected_samples++;
    causal->selected_ns += weight_ns;
    leave_old_experiments(account, causal);
    account->paid_ns += weight_ns * percent / 100;
    /* The most that any has paid, so threads that all run the code do not pause each other. */
    for (uint64_t due = causal->delay_ns; due < account->paid_ns;)
        if (atomic_compare_exchange_weak(&causal->delay_ns, &due, account->paid_ns))
            break;
}

static bool pay_up_to(struct delay_account *account, const struct wire_causal *causal, uint64_t due,
                      delay_pause *pause)
{
    for (;;) {
        leave_old_experiments(account, causal);
        if (account->paid_ns >= due)
            return true;

        uint64_t owed = due - account->paid_ns;
        if (!account->overslept_ns)
            account->overslept_ns = pause(MIN(owed, DELAY_LONGEST_PAUSE_NS));
        if (!account->overslept_ns)
            return false;

        uint64_t payment = MIN(owed, account->overslept_ns);
        account->paid_ns += payment;
        account->overslept_ns -= payment;
    }
}

void delay_account_pay(struct delay_account *account, const struct wire_causal *causal,
                       unsigned rounds, delay_pause *pause)
{
    while (rounds-- && delay_account_owes(account, causal))
        if (!pay_up_to(account, causal, causal->delay_ns, pause))
            return;
}
