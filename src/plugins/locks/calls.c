/*
 * A wait for a lock is a region with its whole stack, taken before the wait, while the lock is
 * another's. A contended lock can make millions, so past an allowance a thread only adds them up.
 * The wait that brings the sum to a limit gives its stack to all of them: a place is chosen in
 * proportion to its time, as by a sampler, while counts and totals stay exact.
 */
#include "plugins/locks/calls.h"

#include <pthread.h>

#include "runtime/sys.h"

/* A tick is a cycle or a nanosecond, so these are 1 to 4 ms and a quarter of that. */
#define TICKS_FOR_A_REGION (1ULL << 22)
#define TICKS_FOR_A_SUM (1ULL << 20)
#define REGIONS_AT_ONCE 256
/* glibc allocates for later keys, and the lock that we hold may be the allocator's. */
#define KEYS_WITH_NO_ALLOCATION 32

struct sum {
    struct repeated_calls calls;
    const void *return_address;
    uint32_t name;
};

static _Thread_local __attribute__((tls_model("initial-exec"))) struct waiter {
    uint64_t spent_until_tick; /* runs ahead of the clock as the allowance is used */
    struct sum sums[USE_COUNT];
    int id;
    bool is_adding; /* keeps a signal handler's waits out of the sums */
    bool will_send_at_end;
} waiter;

const struct sonde_runtime *runtime;
static pthread_key_t end_key = KEYS_WITH_NO_ALLOCATION;

int calls_thread_id(void)
{
    if (!waiter.id)
        waiter.id = (int)SYS(SYS_gettid);
    return waiter.id;
}

static void end_region(void *exchange)
{
    if (exchange)
        runtime->end_with(exchange);
    else
        runtime->end();
}

int call_as_region(const struct call *call, uint64_t site, const struct exchange *exchange)
{
    struct _pthread_cleanup_buffer ending;

    runtime->begin_at(call->name, site);
    _pthread_cleanup_push(&ending, end_region, (void *)exchange);

    int status = call_plainly(call);
    _pthread_cleanup_pop(&ending, true);
    return status;
}

static void send_sum(struct sum *sum, uint64_t site)
{
    struct repeated_calls calls = sum->calls;

    sum->calls = (struct repeated_calls){0};
    runtime->repeat(sum->name, site, &calls);
}

static void send_rest_of(struct sum *sum)
{
    if (sum->calls.count)
        send_sum(sum, runtime->site(sum->return_address));
}

__attribute__((destructor)) static void send_sums(void)
{
    waiter.will_send_at_end = false;
    for (size_t i = 0; i < USE_COUNT; i++)
        send_rest_of(&waiter.sums[i]);
}

static void end_thread(void *unused)
{
    (void)unused;
    send_sums();
}

static void add_wait(struct sum *sum, const struct call *call, uint64_t began, uint64_t ticks)
{
    struct repeated_calls *calls = &sum->calls;

    if (sum->name != call->name)
        send_rest_of(sum);
    if (!calls->count++) {
        calls->first_tick = began;
        calls->least_ticks = ticks;
    }
    calls->ticks += ticks;
    calls->least_ticks = MIN(calls->least_ticks, ticks);
    calls->most_ticks = MAX(calls->most_ticks, ticks);
    sum->name = call->name;
    sum->return_address = call->return_address;
    if (calls->ticks >= TICKS_FOR_A_SUM)
        send_sum(sum, SITE_WHOLE_STACK);
    if (!waiter.will_send_at_end && end_key < KEYS_WITH_NO_ALLOCATION)
        waiter.will_send_at_end = !pthread_setspecific(end_key, &waiter);
}

static bool take_from_allowance(uint64_t now)
{
    if (waiter.spent_until_tick > now + REGIONS_AT_ONCE * TICKS_FOR_A_REGION)
        return false;
    waiter.spent_until_tick = MAX(waiter.spent_until_tick, now) + TICKS_FOR_A_REGION;
    return true;
}

int call_as_lock_wait(const struct call *call, enum lock_use use)
{
    if (!runtime->is_recorded())
        return call_plainly(call);

    struct exchange exchange = call_lock_exchange(call);
    uint64_t began = runtime->tick();
    if (waiter.is_adding || take_from_allowance(began))
        return call_as_region(call, SITE_WHOLE_STACK, &exchange);

    int status = call_plainly(call);
    uint64_t ended = runtime->tick(), ticks = ended - MIN(began, ended);
    if (ticks >= TICKS_FOR_A_SUM) {
        runtime->whole_call(call->name, SITE_WHOLE_STACK, began, &exchange, 1);
        return status;
    }
    waiter.is_adding = true;
    atomic_signal_fence(memory_order_seq_cst);
    add_wait(&waiter.sums[use], call, began, ticks);
    atomic_signal_fence(memory_order_seq_cst);
    waiter.is_adding = false;
    return status;
}

static void forget_parent(void)
{
    waiter = (struct waiter){0};
}

void calls_prepare_process(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
    pthread_key_create(&end_key, end_thread);
}
