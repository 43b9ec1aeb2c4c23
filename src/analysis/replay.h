/*
 * Streams a run's events to a visitor. Regions always come balanced and in order on their track,
 * whatever was lost; slices come by their start, unless one is very late. Memory grows with tracks
 * and nesting, never with events.
 */
#pragma once

#include "analysis/region_paths.h"
#include "analysis/selection.h"
#include "base/tally.h"
#include "format/exchange.h"

struct argument {
    const char *name;
    enum argument_type type;
    union {
        int64_t whole;
        uint64_t bits; /* unsigned, or a pointer */
        double real;
        const char *text;
    };
};

typedef VEC(struct argument) argument_vec;

/* What came with an event. It lasts only for the visitor's call, and is NULL if nothing did. */
struct extras {
    amount_vec amounts;     /* of a region's end, unless the region was clipped; or of a sample */
    argument_vec arguments; /* of a begin, an end or a mark */
    VEC(struct exchange) exchanges; /* of a region's end; see also `early_exchanges` */
};

struct region {
    uint32_t track, label;
    uint64_t start, flow; /* the flow is 0, or shared with the slices that the region caused */
    /* Known at its end. */
    uint64_t end, nested_ns;
    enum region_end how;
    bool is_recursive; /* a region with the same label is open around it */
    bool is_clipped;   /* it began before the window */
    uint32_t path;     /* only from replay_with_paths */
    uint32_t stack;    /* of the call, or 0 */
    const struct extras *extras;
    uint64_t bytes; /* at its end, with all that its exchanges sent and received */
};

/*
 * Calls that stand together in place of their regions, inside the innermost open one, whose
 * `nested_ns` has their time. They are in the window if their end is.
 */
struct repeat {
    uint32_t track, label, stack;
    uint32_t path; /* with its own label last; only from replay_with_paths */
    uint64_t start, end;
    struct tally durations; /* in ns; the spread is the least that the rest allows */
    bool is_recursive;
};

struct slice {
    uint32_t track, label;
    uint64_t start, end, flow, bytes, address;
    uint32_t shape, origin;
};

struct sample {
    uint32_t track, stack, flags;
    uint64_t time, weight_ns;
    const struct extras *extras;
    uint32_t path; /* of the open regions; only from replay_with_paths */
};

/* A sample taken after `count` events of the counter `label`. */
struct overflow {
    uint32_t track, stack, flags, label;
    uint64_t time, count;
};

/* A mark, or a counter's new value. */
struct instant {
    uint32_t track, label;
    uint64_t time;
    double value;
    const struct extras *extras;
};

/* The amounts of one label in many calls or samples. */
struct folded_amount {
    uint32_t label;
    struct tally total, self;
    uint64_t highest_level;
};

typedef VEC(struct folded_amount) folded_amount_vec;

/* The exchanges of one kind with one peer, in many calls. */
struct folded_exchange {
    uint32_t kind, peer;
    uint64_t count, bytes, received_bytes;
};

typedef VEC(struct folded_exchange) folded_exchange_vec;

/* All the calls from one site on one path of regions, repeated ones too, or all the like slices of
 * one label, on one track. */
struct folded_calls {
    uint32_t id,
        parent; /* ids count from 1 through a replay, and a parent comes first; 0 is none */
    uint32_t track, label;
    uint64_t first_time, last_time; /* the first begin and the last end */
    struct tally total, self;       /* in ns */
    uint64_t cut, left_open, bytes;
    bool is_recursive, is_slice;
    folded_amount_vec amounts;
    uint32_t shape, origin; /* of slices */
    uint32_t stack;         /* of the calls, or 0 */
    folded_exchange_vec exchanges;
};

/* All the samples of one stack and one set of flags, in one path of regions on one track. */
struct folded_samples {
    uint32_t track, stack, flags;
    uint32_t label; /* 0, or the counter whose overflows these are */
    uint64_t first_time, last_time;
    struct tally weights; /* ns, or that counter's events */
    folded_amount_vec amounts;
    uint32_t parent; /* the id of the calls around them, or 0 */
};

/* All the marks, or all the values, of one label on one track. */
struct folded_instants {
    uint32_t track, label;
    bool is_mark;
    uint64_t count, last_time;
    double last, least, most;
    uint64_t first_time;
};

/* Any may be NULL. Tracks may be added to the run during a replay. */
struct visitor {
    void (*begin)(void *context, const struct region *region);
    void (*end)(void *context, const struct region *region);
    void (*slice)(void *context, const struct slice *slice);
    void (*sample)(void *context, const struct sample *sample);
    void (*mark)(void *context, const struct instant *mark);
    void (*value)(void *context, const struct instant *value);
    void (*overflow)(void *context, const struct overflow *overflow);
    /*
     * `set` indexes the run's counter sets. A span that touches the window comes whole. Its kernel
     * is a label, its flow is that of the kernel's slice, and its values all lie within the set.
     */
    void (*counted)(void *context, uint32_t set, const struct counted_span *span);
    /*
     * Some thousands of the exchanges of a region that is still open, in its `extras`, when it has
     * too many to hold. Its end does not have those again.
     */
    void (*early_exchanges)(void *context, const struct region *region);
    /* Without this, they come to `mark`, with their number and time as arguments. */
    void (*repeat)(void *context, const struct repeat *repeat);
    /* A folded run has these in place of all the above, and no window applies to them. */
    void (*folded_calls)(void *context, const struct folded_calls *calls);
    void (*folded_samples)(void *context, const struct folded_samples *samples);
    void (*folded_instants)(void *context, const struct folded_instants *instants);
    /* In any run, the marks of coverage come only here. */
    void (*passes)(void *context, uint32_t label, uint64_t count);
};

/* Also works out each part's `events_missing`. `activity` is for the progress line. */
void replay(struct run *run, const struct selection *selection, const struct visitor *visitor,
            void *context, const char *activity);
/* Also adds the path of each region of a timeline to `paths`, with no calls. */
void replay_with_paths(struct run *run, const struct selection *selection,
                       const struct visitor *visitor, void *context, struct region_paths *paths,
                       const char *activity);
