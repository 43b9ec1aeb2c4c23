#include "recorder/plain_events.h"

#include "recorder/regions.h"

/* Off the thread's own stack, a position further in than this may be on yet another. */
#define SAME_STACK_REACH (64 * KIB)

/* What the loop changes. It stays in registers, since every function here is inlined. */
struct pass {
    uint8_t *out;
    struct open_region *open, *free; /* the outermost, and the place after the innermost */
    uint64_t written_tick;
    uint32_t written, probe_events, silenced_events;
};

#define INLINE static inline __attribute__((always_inline))

INLINE void put_fields(struct pass *pass, enum event_kind kind, uint64_t tick,
                       const uint64_t *fields, unsigned count)
{
    pass->out = writer_encode_event(pass->out, kind, tick - pass->written_tick, fields, count);
    pass->written_tick = tick;
}

INLINE void put(struct pass *pass, enum event_kind kind, uint64_t tick, uint64_t label)
{
    put_fields(pass, kind, tick, &label, kind != EVENT_END);
    pass->written++;
}

INLINE uint64_t innermost_place(const struct pass *pass)
{
    return likely(pass->free > pass->open) ? pass->free[-1].place : 0;
}

INLINE bool take_probe(struct pass *pass, struct session *session, const struct stacks *stacks,
                       enum wire_kind kind, uint64_t tick, uint64_t word, bool is_watched)
{
    uint32_t site = word & WIRE_SITE_MASK;
    uint32_t label = site < session->sites.labels.count ? session->sites.labels.items[site] : 0;
    uint64_t depth = regions_depth_of(stacks, kind, word), place = wire_place(depth, site);
    uint64_t outer = innermost_place(pass), outer_depth = outer >> WIRE_SITE_BITS;
    bool ends = wire_kind_ends(kind);

    if (unlikely(!label &&
                 (!ends || site < WIRE_SITE_FIRST || site >= session->sites.labels.count)))
        return false;
    if (ends && likely(place == outer && pass->free[-1].is_plain)) {
        put(pass, EVENT_END, tick, 0);
        pass->free--;
        if (is_watched) {
            budget_see_watched(&session->budget, site);
            budget_see_end(&session->budget, site, tick - pass->free->tick);
        }
        pass->probe_events++;
        return true;
    }
    if (kind != WIRE_COUNT &&
        unlikely(depth <= outer_depth || kind == WIRE_LOOP_END ||
                 (depth >= stacks->size && depth - outer_depth > SAME_STACK_REACH)))
        return false;
    pass->probe_events++;
    if (unlikely(label == SITE_IS_OFF)) {
        pass->silenced_events++;
        return true;
    }
    if (is_watched)
        budget_see_watched(&session->budget, site);
    /* A return may be all that is seen of a call, as in a pause. */
    if (!ends)
        put(pass, kind == WIRE_COUNT ? EVENT_MARK : EVENT_BEGIN, tick, label);
    if (!ends && kind != WIRE_COUNT)
        *pass->free++ = (struct open_region){
            place, tick, label, REGION_SHOWN, .is_plain = true, .is_loop = kind == WIRE_LOOP_BEGIN};
    return true;
}

/* Not if the function that it is in may be about to return. `next` is the event after it. */
INLINE bool open_own(struct pass *pass, uint32_t label, uint64_t tick,
                     const volatile uint64_t *next, const volatile uint64_t *end)
{
    uint64_t outer = innermost_place(pass);

    if (unlikely(!label ||
                 ((outer & WIRE_SITE_MASK) && (next == end || (*next & 0xff) == WIRE_RETURN))))
        return false;
    *pass->free++ = (struct open_region){outer & ~(uint64_t)WIRE_SITE_MASK, tick, label,
                                         REGION_SHOWN, .is_plain = true};
    return true;
}

INLINE bool take_begin(struct pass *pass, const id_vec *labels, uint64_t tick,
                       const volatile uint64_t *at, const volatile uint64_t *end)
{
    uint32_t name = (uint32_t)at[1], label = name < labels->count ? labels->items[name] : 0;

    if (unlikely(!open_own(pass, label, tick, at + 2, end)))
        return false;
    put(pass, EVENT_BEGIN, tick, label);
    return true;
}

INLINE bool innermost_is_own(const struct pass *pass)
{
    return pass->free > pass->open && pass->free[-1].is_plain &&
           !(pass->free[-1].place & WIRE_SITE_MASK);
}

INLINE bool take_end(struct pass *pass, uint64_t tick)
{
    if (unlikely(!innermost_is_own(pass)))
        return false;
    put(pass, EVENT_END, tick, 0);
    pass->free--;
    return true;
}

INLINE bool take_begin_at(struct pass *pass, struct catalog *catalog, uint64_t tick,
                          const volatile uint64_t *at, const volatile uint64_t *end)
{
    if (unlikely(end - at < WIRE_BEGIN_AT_WORDS))
        return false;

    uint64_t second = at[1], frame = at[2];
    const struct call_site *site = catalog_call_site(catalog, (uint32_t)second, frame);
    const uint64_t fields[] = {[BEGIN_LABEL] = site->label, [BEGIN_STACK] = site->stack};
    if (unlikely(second != wire_second(site->name, 1) || frame != site->frame ||
                 !open_own(pass, site->label, tick, at + WIRE_BEGIN_AT_WORDS, end)))
        return false;
    put_fields(pass, EVENT_BEGIN, tick, fields, ARRAY_SIZE(fields));
    pass->written++;
    return true;
}

INLINE bool take_exchange(struct pass *pass, struct writer *writer, uint64_t tick,
                          const volatile uint64_t *at, const volatile uint64_t *end)
{
    if (unlikely(end - at < (ptrdiff_t)WIRE_EXCHANGE_WORDS ||
                 at[1] != wire_second(0, WIRE_EXCHANGE_WORDS - 2) || !innermost_is_own(pass)))
        return false;

    const volatile struct exchange *shared = (const volatile void *)(at + 2);
    const struct exchange exchange = {shared->kind,          shared->peer,  shared->tag,
                                      shared->group,         shared->order, shared->bytes,
                                      shared->received_bytes};
    uint64_t fields[EXCHANGED_FIELDS];
    if (unlikely(!exchange_kind_is_known(exchange.kind)))
        return false;
    exchange_encode(&writer->slots, writer->track, &exchange, fields);
    /* Most are like the last in their slot, and then the fields can stay in registers. */
    if (likely(!(fields[EXCHANGED_ORDER] | fields[EXCHANGED_BYTES] |
                 fields[EXCHANGED_RECEIVED_BYTES] | fields[EXCHANGED_KIND] |
                 fields[EXCHANGED_PEER] | fields[EXCHANGED_TAG] | fields[EXCHANGED_GROUP])))
        put_fields(pass, EVENT_EXCHANGE, tick, fields, 1);
    else
        put_fields(pass, EVENT_EXCHANGE, tick, fields, EXCHANGED_FIELDS);
    return true;
}

/* Gives how many words it took: 0 if the event is not a plain one of these three. */
INLINE size_t take_call(struct pass *pass, struct session *session, enum wire_kind kind,
                        uint64_t tick, const volatile uint64_t *at, const volatile uint64_t *end)
{
    if (kind == WIRE_BEGIN_AT)
        return take_begin_at(pass, &session->catalog, tick, at, end) ? WIRE_BEGIN_AT_WORDS : 0;
    if (unlikely(!take_exchange(pass, &session->writer, tick, at, end)))
        return 0;
    if (kind == WIRE_END_WITH)
        take_end(pass, tick);
    return WIRE_EXCHANGE_WORDS;
}

INLINE void write_run(struct session *session, struct thread *thread, struct span *span,
                      bool is_watched)
{
    struct writer *writer = &session->writer;
    const volatile uint64_t *at = span->at, *end = span->end;
    const struct stacks stacks = {.top = thread->stacks.top, .size = thread->stacks.size};
    const uint64_t now = span->now,
                   next_sample_tick = thread->next_sample < thread->samples.count
                                          ? thread->samples.items[thread->next_sample].tick
                                          : UINT64_MAX;
    struct pass pass = {bytes_room(&writer->events, (size_t)(end - at) * WRITER_EVENT_SIZE(0)),
                        thread->open_regions.items,
                        thread->open_regions.items + thread->open_regions.count,
                        .written_tick = writer->tick};
    uint64_t last_tick = thread->last_tick, count = 0;

    for (; end - at >= 2; count++) {
        uint64_t head = at[0], tick = span_tick(head, now);
        enum wire_kind kind = head & 0xff;
        size_t words = kind == WIRE_END ? 1 : 2;
        bool is_taken;

        /* These lines were last written on another core. */
        __builtin_prefetch((const void *)(at + 64));
        if (unlikely(tick < last_tick) && kind == WIRE_BEGIN_AT)
            break;
        tick = kind == WIRE_EXCHANGE ? last_tick : MAX(tick, last_tick);
        if (unlikely(tick >= next_sample_tick))
            break;
        if (kind == WIRE_CALL)
            is_taken = take_probe(&pass, session, &stacks, WIRE_CALL, tick, at[1], is_watched);
        else if (kind == WIRE_RETURN)
            is_taken = take_probe(&pass, session, &stacks, WIRE_RETURN, tick, at[1], is_watched);
        else if (kind == WIRE_BEGIN)
            is_taken = take_begin(&pass, &session->catalog.by_wire_name, tick, at, end);
        else if (kind == WIRE_END)
            is_taken = take_end(&pass, tick);
        else if (kind >= WIRE_BEGIN_AT && kind <= WIRE_END_WITH)
            is_taken = (words = take_call(&pass, session, kind, tick, at, end)) != 0;
        else
            is_taken = kind > WIRE_RETURN && kind <= WIRE_COUNT &&
                       take_probe(&pass, session, &stacks, kind, tick, at[1], is_watched);
        if (unlikely(!is_taken))
            break;
        at += words;
        last_tick = tick;
    }
    bytes_commit(&writer->events, pass.out);
    writer->tick = pass.written_tick;
    writer->event_count += pass.written;
    session->event_count += count;
    session->probe_event_count += pass.probe_events;
    thread->budget.events += pass.probe_events - pass.silenced_events;
    thread->open_regions.count = (size_t)(pass.free - pass.open);
    thread->last_tick = last_tick;
    span->at = at;
}

void plain_events_write(struct session *session, struct thread *thread, struct span *span)
{
    size_t most_open = thread->open_regions.count + (size_t)(span->end - span->at) / 2 + 1;

    if (session->collection.filters_events || session->wire.region_measures ||
        thread->arguments.count || thread->is_switching || thread->stacks.inner.size ||
        session->writer.track != thread->track || most_open > MAX_OPEN_REGIONS)
        return;
    writer_ready_track(&session->writer, thread->track);
    vec_reserve(&thread->open_regions, most_open);
    if (thread->budget.is_watched)
        write_run(session, thread, span, true);
    else
        write_run(session, thread, span, false);
}
