/*
 * One thread's share of a causal experiment's delay. The thread's virtual time is the time less
 * what it has paid. It pays by pausing, by running the selected code, or by waiting for a thread
 * that has paid. There is no clock and no system call here, so tests can play whole programs.
 */
#pragma once

#include "format/wire.h"

/* A long pause is made in pieces, so that it ends with its experiment. */
#define DELAY_LONGEST_PAUSE_NS (10 * NS_PER_MS)
/* More falls due during a pause. The selected code may be spinning for us, so there is a limit. */
#define DELAY_ROUNDS_BEFORE_WAKING 16

struct delay_account {
    uint64_t paid_ns;
    uint64_t overslept_ns; /* comes off the next pauses */
    uint64_t forgiven_ns;  /* as last seen: it changes with the experiment */
};

/* Gives how long the pause took, which is at least `ns`; or 0 to give up. */
typedef uint64_t delay_pause(uint64_t ns);

/* A sample of the thread, with its frames leaf first. */
void delay_account_charge(struct delay_account *account, struct wire_causal *causal,
                          const uint64_t *frames, size_t count, uint64_t weight_ns);
/* Each round pays what is due at its start. */
void delay_account_pay(struct delay_account *account, const struct wire_causal *causal,
                       unsigned rounds, delay_pause *pause);

static inline bool delay_account_owes(const struct delay_account *account,
                                      const struct wire_causal *causal)
{
    uint64_t due = causal->delay_ns;

    return due > account->paid_ns && due > causal->forgiven_ns;
}

/* The thread was started or woken by another, which paid first. */
static inline void delay_account_credit(struct delay_account *account,
                                        const struct wire_causal *causal)
{
    account->paid_ns = causal->delay_ns;
}
