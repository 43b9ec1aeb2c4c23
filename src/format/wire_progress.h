/* The part of the shared memory in which a causal run counts its progress. */
#pragma once

#include <stdatomic.h>

#include "base/common.h"

#define WIRE_MAX_POINTS 256
/* Any region of rocprof-sys's API is a latency point, and they must not crowd out the others. */
#define WIRE_MAX_LATENCY_POINTS 192
/* Threads count on different cache lines, as far as these go round. */
#define WIRE_POINT_LANES 16

enum wire_point_kind { WIRE_POINT_THROUGHPUT, WIRE_POINT_LATENCY };

/*
 * A begin adds a stamp to `balance`, and an end takes one away. So one word, which is read whole,
 * holds the low bits of the number in flight below the sum of the begins' times less the ends'.
 */
#define WIRE_STAMP_COUNT_BITS 16
#define WIRE_STAMP_UNIT_NS 16

static inline uint64_t wire_point_stamp(uint64_t virtual_ns)
{
    return virtual_ns / WIRE_STAMP_UNIT_NS << WIRE_STAMP_COUNT_BITS | 1;
}

struct wire_point_lane {
    _Alignas(64) _Atomic uint64_t arrivals; /* or visits to a throughput point */
    _Atomic uint64_t departures, balance;
};

/* The layout of coz.h's counter, which the program increments itself. */
struct wire_coz_counter {
    _Atomic uint64_t count;
    uint64_t unused;
};

struct wire_point {
    struct wire_point_lane lanes[WIRE_POINT_LANES];
    struct wire_coz_counter coz_arrivals, coz_departures;
};

static inline uint32_t wire_point_key(uint32_t name, enum wire_point_kind kind)
{
    return name << 1 | kind;
}

struct wire_progress {
    _Atomic uint32_t keys[WIRE_MAX_POINTS]; /* a hash table that only grows; 0 is free */
    _Atomic uint32_t latency_count;
    struct wire_point points[WIRE_MAX_POINTS];
};
