/*
 * What a recording holds; docs/recording-format.md describes it. Kinds and fields are only ever
 * added at the end. A field that is left out reads as 0.
 */
#pragma once

#include "base/common.h"
#include "format/gpu.h"
#include "format/vocabulary.h"

#define RECORDING_VERSION 1
#define RECORDING_SUFFIX ".sonde"
#define RECORDING_MAX_FIELDS 20
/* How the file names of Sonde's own modules start. */
#define OUR_LIBRARIES "libsonde-"
/* The frame, with no module, of a sample that was taken in a probe. */
#define PROBES_FRAME "[probes]"
/* In a launch's stack: the frames outside this one are those of a thread that waited. */
#define OTHER_THREAD_FRAME "[other thread]"

/* Records define things and state facts. Each has numbered fields, and may have a text. */
enum record_kind {
    RECORD_NODE = 1,
    RECORD_ANCHOR,
    RECORD_STRING,
    RECORD_LABEL,
    RECORD_MODULE,
    RECORD_LOCATION,
    RECORD_SYMBOL,
    RECORD_STACK,
    RECORD_LAUNCH,
    RECORD_LAUNCH_END,
    RECORD_PROCESS,
    RECORD_PROCESS_END,
    RECORD_TRACK,
    RECORD_NOTE,
    RECORD_TOTALS,
    RECORD_THREAD_AMOUNT,
    /* These are in blocks of their own, which a folded recording has in place of events. */
    RECORD_FOLDED_CALLS,
    RECORD_FOLDED_SLICES,
    RECORD_FOLDED_SAMPLES,
    RECORD_FOLDED_MARKS,
    RECORD_FOLDED_VALUES,
    RECORD_FOLDED_AMOUNTS,
    /* These are among the first kinds again. */
    RECORD_SITE,
    RECORD_SWITCHED_OFF,
    RECORD_PROBE_COST,
    RECORD_DEVICE,
    RECORD_SHAPE,
    RECORD_ORIGIN,
    RECORD_GPU_BUSY,
    RECORD_COUNTER_SET,
    RECORD_COLUMN,
    RECORD_SET_UNAVAILABLE,
    RECORD_COMMUNICATOR,
    RECORD_RANK,
    RECORD_AFFINITY,
    RECORD_LABEL_PLACE,
    RECORD_FOLDED_EXCHANGES, /* in the blocks of the other folded kinds */
    /* See format/experiments.h. */
    RECORD_CANDIDATE,
    RECORD_EXPERIMENT,
    RECORD_EXPERIMENT_POINT,
    RECORD_CAUSAL_RUN,
    RECORD_POINT_TOTAL,
    RECORD_PAUSE,
};

/* The text is the host's name. For the last three, see analysis/causal_series.h. */
enum {
    NODE_START_REALTIME_NS,
    NODE_SAMPLE_PERIOD_NS,
    NODE_SAMPLES_WAITS,
    NODE_IS_FOLDED,
    NODE_CAUSAL_SERIES,
    NODE_CAUSAL_IS_RESET,
    NODE_PROGRAM_STAMP
};
enum { ANCHOR_TICK, ANCHOR_MONOTONIC_NS, ANCHOR_REALTIME_NS, ANCHOR_TICKS_PER_S };
enum { STRING_ID };
enum { LABEL_ID, LABEL_NAME, LABEL_CATEGORY, LABEL_UNIT, LABEL_DESCRIPTION };
enum { MODULE_ID, MODULE_PATH, MODULE_BUILD_ID, MODULE_IS_PYTHON };
enum { LOCATION_ID, LOCATION_MODULE, LOCATION_ADDRESS };
/* Depth 0 is the function that holds the code; each further one is inlined in the one before. */
enum {
    SYMBOL_LOCATION,
    SYMBOL_DEPTH,
    SYMBOL_NAME,
    SYMBOL_FILE,
    SYMBOL_LINE,
    SYMBOL_IDENTITY,
    SYMBOL_BUILD /* an `enum code_build` */
};
enum { STACK_ID, STACK_CALLER, STACK_LOCATION };
/* The text is the command. The rank is stored plus one. */
enum { LAUNCH_ID, LAUNCH_TICK, LAUNCH_RANK, LAUNCH_RANK_COUNT };
/* The exit code and the CPU times are stored plus one. */
enum {
    LAUNCH_END_ID,
    LAUNCH_END_TICK,
    LAUNCH_END_CODE,
    LAUNCH_END_SIGNAL,
    LAUNCH_END_USER_NS,
    LAUNCH_END_SYSTEM_NS
};
/* The text is the command. An exec repeats the record. The rank, plus one, is its environment's. */
enum {
    PROCESS_ID,
    PROCESS_PID,
    PROCESS_PARENT_PID,
    PROCESS_LAUNCH,
    PROCESS_TICK,
    PROCESS_RANK,
    PROCESS_RANK_COUNT
};
/* Every `enum usage` follows from PROCESS_END_USAGE. */
enum { PROCESS_END_ID, PROCESS_END_TICK, PROCESS_END_USAGE };
/* The number is a thread's or a stream's id. A new name repeats the record. */
enum { TRACK_ID, TRACK_PROCESS, TRACK_KIND, TRACK_NUMBER, TRACK_DEVICE, TRACK_NAME, TRACK_ROLE };
enum { NOTE_WHAT, NOTE_WHY, NOTE_FIX, NOTE_IS_LOSS };
/* Running totals; the largest stands. EVENTS counts those that a full disk refused too. */
enum { TOTALS_DROPPED, TOTALS_EVENTS, TOTALS_COST_NS, TOTALS_FINISHED, TOTALS_WRITE_ERROR };

/* An amount over the whole life of a thread. Its fields mean what they do in EVENT_AMOUNT. */
enum {
    THREAD_AMOUNT_TRACK,
    THREAD_AMOUNT_LABEL,
    THREAD_AMOUNT_TOTAL,
    THREAD_AMOUNT_NESTED,
    THREAD_AMOUNT_LEVEL
};

/*
 * The place of a probe, whether or not it is ever reached. It follows the record of its label,
 * which is its alone, even where another has the same name. The kind is an `enum probe_site_kind`.
 * Module, function and file are strings: the first two as a sample there would have them.
 */
enum { SITE_LABEL, SITE_KIND, SITE_MODULE, SITE_ADDRESS, SITE_FUNCTION, SITE_FILE, SITE_LINE };
/* The budget silenced the site with this label. The first such record stands. */
enum { SWITCHED_OFF_LABEL, SWITCHED_OFF_TICK };
/* A pause that has ended, or a stretch that holds several. */
enum { PAUSE_PROCESS, PAUSE_START_TICK, PAUSE_END_TICK };
/*
 * What the probes add to one call, in picoseconds: between its begin and its end, and around them.
 * The last such record stands.
 */
enum { PROBE_COST_INSIDE_PS, PROBE_COST_OUTSIDE_PS };

/* A GPU as a process numbers it, or, with no process, as the node does. See struct gpu_identity. */
enum { DEVICE_PROCESS, DEVICE_ORDINAL, DEVICE_PCI, DEVICE_NAME, DEVICE_VENDOR };

/* What many slices have in common. See struct wire_shape. */
enum {
    SHAPE_ID,
    SHAPE_STREAM,
    SHAPE_QUEUE,
    SHAPE_OPERATION,
    SHAPE_PEER,
    SHAPE_GRID,
    SHAPE_BLOCK = SHAPE_GRID + 3,
    SHAPE_SHARED_BYTES = SHAPE_BLOCK + 3,
    SHAPE_SCRATCH_BYTES,
    SHAPE_HOST_MEMORY,
};
/*
 * Where work was launched. Each has one of the last three fields, and the rest from its parent: a
 * thread's track comes first, then each open region, and last the call stack, if one was taken.
 */
enum origin_field { ORIGIN_ID, ORIGIN_PARENT, ORIGIN_TRACK, ORIGIN_LABEL, ORIGIN_STACK };

/*
 * Only in a folded recording, when a process ends: the union of all work so far on one of its
 * devices. Processes that use one GPU have the same union, and its last record stands.
 */
enum { BUSY_PROCESS, BUSY_ORDINAL, BUSY_UNION, BUSY_TICKS, BUSY_IS_LOWER_BOUND };

/*
 * A struct counter_set, known by its TRACK_GPU_COUNTERS, whose record comes first. The track's
 * device is numbered as the node does for SPANS_OF_DEVICE, and otherwise as its process does.
 */
enum {
    SET_TRACK,
    SET_SOURCE,
    SET_PCI,
    SET_GROUP,
    SET_ARCHITECTURE,
    SET_INTERVAL_NS,
    SET_INTERVAL_CYCLES,
    SET_COLUMN_COUNT,
};
/* A struct column. A set's columns follow it, in order. */
enum {
    COLUMN_TRACK,
    COLUMN_NAME,
    COLUMN_VARIABLE,
    COLUMN_UNIT,
    COLUMN_DESCRIPTION,
    COLUMN_FORMULA,
    COLUMN_DIMENSIONS,
    COLUMN_KIND,
    COLUMN_INSTANCES,
    COLUMN_USES,
};
/* What the set's hardware counted is not to be believed. The two strings are also in a note. */
enum { UNAVAILABLE_TRACK, UNAVAILABLE_WHY, UNAVAILABLE_FIX };

/* The name is a string. The text has three varints for each struct rank_run; the step is signed. */
enum { COMMUNICATOR_GROUP, COMMUNICATOR_NAME };
/* What the process itself said, which stands above its launch's rank. */
enum { RANK_PROCESS, RANK_NUMBER, RANK_COUNT };
/*
 * A span in which a thread kept one mask: its time on a CPU, and ready but waiting for one. The
 * text has a bit for each CPU that it may run on, lowest first.
 */
enum {
    AFFINITY_TRACK,
    AFFINITY_FIRST_TICK,
    AFFINITY_LAST_TICK,
    AFFINITY_RUN_NS,
    AFFINITY_QUEUED_NS,
    AFFINITY_NODE_CPUS
};
/* The label is for the calls from this stack alone, and a reader adds its place to the name. */
enum { PLACE_LABEL, PLACE_STACK };

/* Statistics take four fields: three signed ones, and a double. See struct tally. */
enum { TALLY_SUM, TALLY_MIN, TALLY_MAX, TALLY_SPREAD, TALLY_FIELDS };
/* Each folded record starts so. A later one with the same id replaces the earlier. */
enum {
    FOLDED_ID,
    FOLDED_PARENT, /* the calls around these calls or samples, or what these amounts are of */
    FOLDED_TRACK,
    FOLDED_LABEL,
    FOLDED_FIRST_TICK,
    FOLDED_LAST_TICK,
    FOLDED_COUNT,
    FOLDED_TOTAL,
    FOLDED_SELF = FOLDED_TOTAL + TALLY_FIELDS,
};
/* What follows the statistics that each kind has. Durations are in ticks. */
enum {
    CALLS_CUT = FOLDED_SELF + TALLY_FIELDS,
    CALLS_LEFT_OPEN,
    CALLS_BYTES,
    CALLS_STACK,
    CALLS_REPEATED
};
enum { SLICES_BYTES = FOLDED_SELF, SLICES_SHAPE, SLICES_ORIGIN };
enum { SAMPLES_STACK = FOLDED_SELF, SAMPLES_FLAGS };
enum { VALUES_LAST = FOLDED_TOTAL, VALUES_LEAST, VALUES_MOST };
/* The peer is stored plus one. */
enum { EXCHANGES_KIND = FOLDED_TOTAL, EXCHANGES_PEER, EXCHANGES_BYTES, EXCHANGES_RECEIVED_BYTES };
enum { AMOUNTS_HIGHEST_LEVEL = FOLDED_SELF + TALLY_FIELDS };

enum track_kind {
    TRACK_THREAD,
    TRACK_METRICS,
    TRACK_GPU_STREAM,
    TRACK_GPU_METRICS,
    TRACK_GPU_COUNTERS,
};

/* Which slices a TRACK_GPU_STREAM has. The number of ROLE_COPIES is the launching thread's track.
 */
enum track_role { ROLE_STREAM, ROLE_QUEUE, ROLE_COPIES, ROLE_MEMORY, ROLE_RANGES, ROLE_COUNT };

struct record {
    enum record_kind kind;
    uint64_t fields[RECORDING_MAX_FIELDS];
    const char *text;
    size_t text_size;
};

/* Events happen at a tick, on a track. */
enum event_kind {
    EVENT_TRACK = 0, /* the events that follow are on this track */
    EVENT_BEGIN,
    EVENT_END,
    EVENT_MARK,
    EVENT_VALUE,
    EVENT_SAMPLE,
    EVENT_SLICE,
    EVENT_AMOUNT,
    EVENT_OVERFLOW,
    EVENT_ARGUMENT,
    EVENT_COUNTS,
    EVENT_SPAN,
    EVENT_EXCHANGE,
    EVENT_REPEAT,
};

/* These never hold back a later begin. An amount is at the tick of the event that it is for. */
static inline bool event_is_of_sample(enum event_kind kind)
{
    return kind == EVENT_SAMPLE || kind == EVENT_OVERFLOW || kind == EVENT_AMOUNT;
}

enum { SWITCH_TRACK };
enum { BEGIN_LABEL, BEGIN_FLOW, BEGIN_BYTES, BEGIN_STACK };
enum { END_HOW };
enum { MARK_LABEL };
enum { VALUE_LABEL, VALUE_BITS };
enum { SAMPLE_STACK, SAMPLE_WEIGHT_NS, SAMPLE_FLAGS };
enum {
    SLICE_LABEL,
    SLICE_DURATION,
    SLICE_FLOW,
    SLICE_BYTES,
    SLICE_SHAPE,
    SLICE_ORIGIN,
    SLICE_ADDRESS
};
/*
 * How much a measure grew in the region that the next event of the track ends, or, if that event is
 * a sample, since the last sample. NESTED is the part in the regions inside; both are signed
 * fields. LEVEL is the reading itself at the end.
 */
enum { AMOUNT_LABEL, AMOUNT_TOTAL, AMOUNT_NESTED, AMOUNT_LEVEL };
/* A sample taken after COUNT events of the counter LABEL. The flags are a sample's. */
enum { OVERFLOW_STACK, OVERFLOW_COUNT, OVERFLOW_FLAGS, OVERFLOW_LABEL };
/* Of the begin, end or mark that comes next on the track. The label's name is the argument's. */
enum { ARGUMENT_LABEL, ARGUMENT_TYPE, ARGUMENT_VALUE };
/* Values of the span that follows in the block, from one slot on. See format/spans.h. */
enum { COUNTS_FIRST_SLOT, COUNTS_VALUES };
/* A struct counted_span that starts at the event's tick. The kernel is a label. */
enum { SPAN_DURATION, SPAN_LOST_SAMPLES, SPAN_FLOW, SPAN_KERNEL };
/* A struct exchange of the innermost open region. See format/exchange_codec.h. */
enum {
    EXCHANGED_SLOT,
    EXCHANGED_ORDER,
    EXCHANGED_BYTES,
    EXCHANGED_RECEIVED_BYTES,
    EXCHANGED_KIND,
    EXCHANGED_PEER,
    EXCHANGED_TAG,
    EXCHANGED_GROUP,
    EXCHANGED_FIELDS
};
/* A struct repeated_calls. The first of them began SPAN ticks before the event. */
enum {
    REPEAT_LABEL,
    REPEAT_STACK,
    REPEAT_COUNT,
    REPEAT_SPAN,
    REPEAT_TICKS,
    REPEAT_LEAST_TICKS,
    REPEAT_MOST_TICKS
};

enum region_end {
    REGION_CLOSED,
    REGION_LEFT_OPEN, /* its thread ended, in good order, without closing it */
    REGION_CUT,       /* by a kill or a loss: it lasted at least this long */
};

struct event {
    enum event_kind kind;
    uint64_t tick;
    uint64_t fields[RECORDING_MAX_FIELDS];
};

static inline uint64_t signed_to_field(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t signed_of_field(uint64_t field)
{
    return (int64_t)(field >> 1 ^ -(field & 1));
}

/* Amounts wrap, since a damaged recording may hold any numbers and signed overflow is undefined. */
static inline int64_t amount_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t amount_difference(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

/* A double with its bytes reversed, which makes round numbers short as varints. */
static inline uint64_t value_to_field(double value)
{
    uint64_t bits;

    __builtin_memcpy(&bits, &value, sizeof(bits));
    return __builtin_bswap64(bits);
}

static inline double value_of_field(uint64_t field)
{
    double value;

    field = __builtin_bswap64(field);
    __builtin_memcpy(&value, &field, sizeof(value));
    return value;
}
