/*
 * A program repeats its messages, so an EVENT_EXCHANGE holds only how it differs from the last one
 * in the same slot. All slots are zero at the start of a block.
 */
#pragma once

#include "base/tally.h"
#include "format/exchange.h"
#include "format/recording.h"

#define EXCHANGE_SLOT_BITS 7 /* so that a slot's number takes one byte */
#define EXCHANGE_SLOTS (1U << EXCHANGE_SLOT_BITS)

struct exchange_slots {
    struct exchange last[EXCHANGE_SLOTS];
};

/* Any slot would do; this keeps each series of like messages in one. */
static inline uint32_t exchange_slot_of(uint32_t track, const struct exchange *exchange)
{
    uint64_t key = exchange->group + ((uint64_t)exchange->tag << 40) + ((uint64_t)track << 28) +
                   ((uint64_t)exchange->peer << 4) + exchange->kind;

    return (uint32_t)(key * 0x9e3779b97f4a7c15 >> (64 - EXCHANGE_SLOT_BITS));
}

static inline __attribute__((always_inline)) void exchange_encode(struct exchange_slots *slots,
                                                                  uint32_t track,
                                                                  const struct exchange *exchange,
                                                                  uint64_t fields[EXCHANGED_FIELDS])
{
    uint32_t slot = exchange_slot_of(track, exchange);
    struct exchange *last = &slots->last[slot];

    fields[EXCHANGED_SLOT] = slot;
    fields[EXCHANGED_ORDER] = signed_to_field((int64_t)(exchange->order - last->order - 1));
    fields[EXCHANGED_BYTES] = exchange->bytes ^ last->bytes;
    fields[EXCHANGED_RECEIVED_BYTES] = exchange->received_bytes ^ last->received_bytes;
    fields[EXCHANGED_KIND] = exchange->kind ^ last->kind;
    fields[EXCHANGED_PEER] = exchange->peer ^ last->peer;
    fields[EXCHANGED_TAG] = (uint64_t)exchange->tag ^ (uint64_t)last->tag;
    fields[EXCHANGED_GROUP] = exchange->group ^ last->group;
    *last = *exchange;
}

/* Those of an EVENT_REPEAT, in ticks. The spread is the least that its other figures allow. */
static inline struct tally repeat_durations(const uint64_t *fields)
{
    const uint64_t limit = 1ULL << 62;
    uint64_t count = fields[REPEAT_COUNT], sum = MIN(fields[REPEAT_TICKS], limit);
    uint64_t most = MIN(fields[REPEAT_MOST_TICKS], sum),
             least = MIN(fields[REPEAT_LEAST_TICKS], most);
    struct tally durations = {count, (int64_t)sum, (int64_t)least, (int64_t)most, 0};
    double above = (double)most - tally_mean(&durations),
           below = tally_mean(&durations) - (double)least;

    durations.spread = count > 1 ? above * above + below * below : 0;
    return durations;
}

/* Call it for every such event of a block, in order. NULL if its kind is not known. */
static inline const struct exchange *exchange_decode(struct exchange_slots *slots,
                                                     const uint64_t *fields)
{
    struct exchange *last = &slots->last[fields[EXCHANGED_SLOT] % EXCHANGE_SLOTS];

    last->order += (uint64_t)signed_of_field(fields[EXCHANGED_ORDER]) + 1;
    last->bytes ^= fields[EXCHANGED_BYTES];
    last->received_bytes ^= fields[EXCHANGED_RECEIVED_BYTES];
    last->kind ^= (uint32_t)fields[EXCHANGED_KIND];
    last->peer ^= (uint32_t)fields[EXCHANGED_PEER];
    last->tag = (int64_t)((uint64_t)last->tag ^ fields[EXCHANGED_TAG]);
    last->group ^= fields[EXCHANGED_GROUP];
    return exchange_kind_is_known(last->kind) ? last : NULL;
}
