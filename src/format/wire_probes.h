/* The part of the shared memory by which a process gets probes, and what they send. */
#pragma once

#include <stdatomic.h>

#include "base/common.h"

/* A probe's second word is the low 40 bits of a stack position above a site's number. */
#define WIRE_SITE_BITS 24
#define WIRE_SITE_MASK ((1U << WIRE_SITE_BITS) - 1)
#define WIRE_POSITION_MASK (~0ULL >> WIRE_SITE_BITS)
/* For a whole stack, the position is its top and the site's place holds its size in these. */
#define WIRE_STACK_UNIT 16

enum {
    WIRE_SITE_NONE = 0,
    WIRE_SITE_TRIAL = 1, /* an empty function, called to measure the probes */
    WIRE_SITE_FIRST = 2,
};

#define WIRE_TRIAL_CALLS 256
#define WIRE_MAX_SWITCHED_OFF (1U << 20)

static inline uint64_t wire_place(uint64_t position, uint32_t site)
{
    return position << WIRE_SITE_BITS | site;
}

static inline uint64_t wire_stack(uint64_t low, uint64_t size)
{
    return wire_place(low + size, (uint32_t)MIN(size / WIRE_STACK_UNIT, WIRE_SITE_MASK));
}

/* A process asks about one module at a time. It is answered when the two tickets are equal. */
struct wire_question {
    _Atomic uint32_t asked, answered; /* the second is a futex */
    uint32_t module;                  /* its name */
    uint32_t is_executable, is_rewritten;
    uint32_t checksum; /* from a rewritten module's note */
    struct wire_answer {
        uint32_t first_site, site_count; /* no sites: leave the module alone */
        int32_t segment;                 /* holds a wire_plan, unless the module is rewritten */
        uint32_t segment_size;
    } answer;
};

/* As in binary/patch/plan.h. */
struct wire_patch {
    uint64_t address;
    uint32_t function;
    uint8_t size, image_distance_at, is_undone;
    uint8_t bytes[8], original[8];
};

/* After the patches come the offsets of the image's distances to the module, and the image. */
struct wire_plan {
    uint32_t patch_count, distance_count;
    struct wire_patch patches[];
};

/* What became of a module that was given sites. */
enum wire_outcome {
    WIRE_PROBED,
    WIRE_UNANSWERED,
    WIRE_PLAN_UNREACHABLE,
    WIRE_CODE_DIFFERS,
    WIRE_CODE_PROTECTED,
    WIRE_NO_ROOM,
    WIRE_SEEN_LATE,
    WIRE_OUTCOMES
};

struct wire_probes {
    _Alignas(64) _Atomic uint32_t questions; /* the last ticket; a futex */
    _Atomic uint32_t is_served;
    _Atomic uint32_t missed_late_calls; /* some thread had calls after its last destructor */
    _Alignas(64) _Atomic uint32_t switched_off_count;
    uint32_t switched_off[WIRE_MAX_SWITCHED_OFF]; /* sites, in the order of the budget's choice */
};
