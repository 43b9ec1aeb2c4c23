/*
 * A run's events in OTF2's order: by location, then by time. A replay gives neither, and libotf2
 * holds megabytes and a descriptor for each open location, so they are sorted in a spill first.
 */
#pragma once

#include "analysis/replay.h"
#include "analysis/spill.h"

enum otf2_step {
    STEP_NOTHING,
    STEP_ATTRIBUTE, /* of the next step */
    STEP_ENTER,
    STEP_LEAVE,
    STEP_CPU_SAMPLE,
    STEP_WAIT_SAMPLE,
    STEP_OVERFLOW,
    STEP_LEVEL,
    STEP_GROWTH, /* since the last sample */
    STEP_EXCHANGE_BEGIN,
    STEP_EXCHANGE_END,
};

struct otf2_event {
    uint64_t time;
    uint32_t location, label;
    uint8_t step;
    uint8_t exchange_kind;
    union {
        uint32_t stack, peer;
    };
    union {
        struct argument attribute;
        double value;
        struct {
            uint64_t group, bytes;
            union {
                uint64_t tag, received_bytes;
            };
        };
    };
};

/* A track, or one of the lanes over which its overlapping slices are spread. */
struct otf2_location {
    uint32_t track, lane;
    uint64_t busy_until, event_count;
};

struct otf2_track {
    id_vec lanes;
    VEC(uint64_t) undated; /* by open region: its first event that waits for its end, plus one */
};

struct otf2_events {
    struct run *run;
    const struct selection *selection;
    bool wants_samples, has_samples;
    uint32_t rank_count; /* enough for every process, peer and communicator */
    struct spill spill;
    VEC(struct otf2_location) locations;
    VEC(struct otf2_track) tracks;
};

/* Needs the first three members. A failure is left in the spill. */
void otf2_events_collect(struct otf2_events *events);
void otf2_events_free(struct otf2_events *events);
