#include "runtime/exchanges.h"

#include "runtime/events.h"
#include "runtime/plugin.h"

#define INLINE static inline __attribute__((always_inline))

uint64_t exchanges_site(const void *address)
{
    /* The call is just before the address that it returns to. */
    uintptr_t call = (uintptr_t)address - 1;

    if (unlikely(!address))
        return 0;
    if (unlikely(!events_enter_fast(0)))
        return events_frame_of(call);

    uint64_t frame = unwind_frame_of(&local.thread->in_call, call);
    events_leave();
    return frame;
}

static struct wire_caller caller_at(uint64_t site)
{
    return site == SITE_WHOLE_STACK ? (struct wire_caller){.has_stack = events_put_stack()}
                                    : (struct wire_caller){.frame = site};
}

/* With a `start_tick` of 0, it begins now. */
INLINE void begin_at(uint32_t name, uint64_t site, uint64_t start_tick)
{
    struct stream *stream =
        likely(site != SITE_WHOLE_STACK) ? events_enter_fast(WIRE_BEGIN_AT_WORDS) : NULL;

    if (unlikely(!stream)) {
        struct wire_caller caller = caller_at(site);

        events_put_since(start_tick, WIRE_BEGIN_AT, name, &caller, sizeof(caller));
        return;
    }
    /* The recorder's CPU read these lines last, so ask for them back ahead of time. */
    cpu_prefetch_for_write(stream->cursor + 64);
    stream->cursor[1] = wire_second(name, 1);
    stream->cursor[2] = site;
    stream->cursor[0] = wire_head(WIRE_BEGIN_AT, start_tick ? start_tick : cpu_cycle_counter());
    stream_commit(stream, WIRE_BEGIN_AT_WORDS);
    events_leave();
}

INLINE void put_exchange(enum wire_kind kind, const struct exchange *exchange)
{
    struct stream *stream = events_enter_fast(WIRE_EXCHANGE_WORDS);

    if (unlikely(!stream)) {
        /* The region's begin has settled whether it is shown. */
        events_put_unpaused(kind, 0, exchange, sizeof(*exchange));
        return;
    }

    uint64_t *at = stream->cursor;
    cpu_prefetch_for_write(at + 64);
    at[0] = wire_head(kind, kind == WIRE_END_WITH ? cpu_cycle_counter() : 0);
    at[1] = wire_second(0, WIRE_EXCHANGE_WORDS - 2);
    __builtin_memcpy(at + 2, exchange, sizeof(*exchange));
    stream_commit(stream, WIRE_EXCHANGE_WORDS);
    events_leave();
}

void exchanges_begin_at(uint32_t name, uint64_t site)
{
    begin_at(name, site, 0);
}

void exchanges_add(const struct exchange *exchange)
{
    put_exchange(WIRE_EXCHANGE, exchange);
}

void exchanges_end_with(const struct exchange *exchange)
{
    put_exchange(WIRE_END_WITH, exchange);
}

void exchanges_whole_call(uint32_t name, uint64_t site, uint64_t start_tick,
                          const struct exchange *exchanges, size_t count)
{
    begin_at(name, site, start_tick);
    for (size_t i = 0; i + 1 < count; i++)
        exchanges_add(&exchanges[i]);
    if (count)
        exchanges_end_with(&exchanges[count - 1]);
    else
        events_end();
}

/* Calls are told of late, and those from before a pause belong in the recording. */
static bool came_before_pause(uint64_t tick)
{
    return gate_state() == GATE_PAUSED && local.pause != THREAD_PAUSED &&
           tick >= recorder.process->resumed_tick && tick < recorder.process->paused_tick;
}

void exchanges_repeat(uint32_t name, uint64_t site, const struct repeated_calls *calls)
{
    if (!calls->count)
        return;

    struct wire_repeat repeat = {caller_at(site), *calls};
    if (came_before_pause(calls->first_tick))
        events_put_unpaused(WIRE_REPEAT, name, &repeat, sizeof(repeat));
    else
        events_put(WIRE_REPEAT, name, &repeat, sizeof(repeat));
}

void exchanges_communicator(uint64_t group, const char *name, const struct rank_run *members,
                            size_t run_count)
{
    if (run_count > WIRE_MAX_RANK_RUNS)
        events_note(false, "the members of some communicators",
                    "they are too many, in no regular order", "none is needed for times and bytes");
    else
        events_communicator(group, events_name(name ? name : "", CATEGORY_ARGUMENT), members,
                            run_count);
}

void exchanges_join_job(uint32_t rank, uint32_t rank_count)
{
    const uint64_t payload[] = {rank, rank_count};

    events_put_unpaused(WIRE_RANK, 0, payload, sizeof(payload));
}
