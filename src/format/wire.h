/*
 * The memory that profiled programs share with their recorder. It is never stored, so it may change
 * freely, with WIRE_VERSION. The recorder trusts nothing in it.
 *
 * One control segment holds a slot for each process and thread, and the job's names. A thread has
 * two streams, each a chain of chunks that it alone fills and that the recorder alone reads. It
 * keeps its chunks and refills those that have been read, so it meets no page faults.
 *
 * The segments are System V shared memory, which needs no descriptor and no file, and which the
 * kernel removes when the last user is gone.
 */
#pragma once

#include <limits.h>
#include <stdatomic.h>

#include "base/common.h"
#include "format/exchange.h"
#include "format/gpu.h"
#include "format/vocabulary.h"
#include "format/wire_causal.h"
#include "format/wire_counters.h"
#include "format/wire_kernel_counters.h"
#include "format/wire_parallel.h"
#include "format/wire_probes.h"
#include "format/wire_progress.h"

#define WIRE_VERSION 6
/* "SEGMENT,KEY,LAUNCH", in decimal: how a new process finds its recorder. */
#define WIRE_HANDLE_VARIABLE "SONDE_RECORDER"
#define WIRE_HANDLE_SIZE 64

#define WIRE_MAX_PROCESSES 16384
#define WIRE_MAX_THREADS 65536
#define WIRE_CHUNK_SIZE (32 * KIB)
/* Each pool is as large as all before it together, so a small job maps only a little. */
#define WIRE_POOLS 10
#define WIRE_FIRST_POOL_CHUNKS 128U
#define WIRE_MAX_CHUNKS (WIRE_FIRST_POOL_CHUNKS << (WIRE_POOLS - 1))
#define WIRE_NAME_SLOTS 65536
#define WIRE_NAME_WORDS (1U << 19)
#define WIRE_MAX_FRAMES 16384

/*
 * Events are 64-bit words. The first holds the tick above the kind. An END is that word alone. The
 * second word holds a name in its low half, and counts the payload words that follow in its high
 * half. From WIRE_CALL on, the second word is the last, and is as wire_probes.h says.
 */
enum wire_kind {
    WIRE_BEGIN = 1,
    WIRE_END,
    WIRE_BEGIN_FLOW, /* flow id, bytes, and 1 + sample flags if the frames before it are its stack
                      */
    WIRE_MARK,
    WIRE_VALUE,      /* a double */
    WIRE_SLICE,      /* struct wire_slice */
    WIRE_GAP,        /* struct wire_gap */
    WIRE_FRAMES,     /* frames, leaf first; the name field is the index of the first */
    WIRE_SAMPLE,     /* struct wire_sample, for the frames sent before it */
    WIRE_WAIT_BEGIN, /* the name field has sample flags, for the frames sent before it */
    WIRE_WAIT_END,   /* the thread's CPU time, or 0 if the call did not block */
    WIRE_TEXT,       /* bytes; the name field is their offset in the whole text, in words */
    WIRE_NAME,       /* category, size: the text sent before it becomes WIRE_NAME_INLINE */
    WIRE_COMMAND,    /* 0, size: the text is the process's arguments, each ended by a NUL */
    WIRE_NOTE,       /* is a loss, size: the text is what, why and fix, each ended by a NUL */
    WIRE_READING,    /* a set of measures, and each one's value; the name field is a purpose */
    WIRE_OVERFLOW,   /* events, sample flags: a counter's sample, for the frames sent before it */
    WIRE_ARGUMENT,   /* type, size, bits: the text is its name, a NUL, and its value if that is text
                      */
    WIRE_MODULE,     /* outcome, first site: the name field is a module that was to get probes */
    WIRE_DEVICE, /* ordinal, size, PCI address: the text is its name and vendor, each with a NUL */
    WIRE_COUNTS, /* 0, size: the text is as much of a struct wire_counts as is used */
    WIRE_BEGIN_AT, /* struct wire_caller, or its frame alone; samples may be later than its tick */
    WIRE_EXCHANGE, /* struct exchange; its tick means nothing */
    WIRE_END_WITH, /* the same, and then an END */
    WIRE_REPEAT,   /* struct wire_repeat */
    WIRE_COMMUNICATOR, /* group, size, name: the text is its struct rank_runs */
    WIRE_RANK,         /* the rank, and how many there are */
    /* In the order of `enum probe_handler`. */
    WIRE_CALL = 32,
    WIRE_RETURN,
    WIRE_LOOP_BEGIN,
    WIRE_LOOP_END,
    WIRE_COUNT,
    /* Hints, which make sense of the positions that follow. */
    WIRE_LEAVING,         /* an exception may be under way */
    WIRE_LEFT,            /* it has left the calls below this position */
    WIRE_JUMP,            /* the thread is at this position now, as after a longjmp */
    WIRE_SWITCH,          /* the thread goes on at this position, in another context */
    WIRE_COROUTINE_STACK, /* the stack of the switch that follows */
    WIRE_SIGNAL_STACK,
};

/* These two are about regions other than those of probes. */
static inline bool wire_kind_opens(enum wire_kind kind)
{
    return kind == WIRE_BEGIN || kind == WIRE_BEGIN_FLOW || kind == WIRE_BEGIN_AT;
}

static inline bool wire_kind_closes(enum wire_kind kind)
{
    return kind == WIRE_END || kind == WIRE_END_WITH;
}

static inline bool wire_kind_ends(enum wire_kind kind)
{
    return kind == WIRE_END || kind == WIRE_RETURN || kind == WIRE_LOOP_END;
}

enum wire_reading_purpose { WIRE_READING_FOR_NEXT, WIRE_READING_FIRST, WIRE_READING_LAST };

#define WIRE_MAX_ARGUMENTS 32

/* As a plug-in gives it. */
struct wire_argument {
    const char *name, *text;
    enum argument_type type;
    uint64_t bits;
};

#define WIRE_MAX_PAYLOAD_WORDS 1000

struct wire_sample {
    uint64_t weight_ns, flags;
    uint64_t cpu_ns;   /* the thread's CPU clock, when waits are wanted */
    uint64_t position; /* its stack pointer, or above the calls that are known to be left */
};

/* What many slices have in common. A recording holds each different one once. 0 is unknown. */
struct wire_shape {
    uint32_t grid[3], block[3];           /* blocks in the grid, and threads in a block */
    uint32_t shared_bytes, scratch_bytes; /* of a block, and of a thread */
    uint16_t operation, host_memory;      /* enum gpu_operation, and enum gpu_host_memory */
    uint32_t peer;                        /* where a copy to another device goes, plus one */
};

/* Something that has happened on a GPU. The event's tick is its start. */
struct wire_slice {
    uint64_t duration, device, stream, queue, flow, bytes;
    uint64_t address; /* of what is allocated or freed */
    struct wire_shape shape;
    struct wire_dispatch dispatch;
};

struct wire_caller {
    uint64_t frame;
    uint64_t has_stack; /* 1 + sample flags if the frames before it stand in place of that one */
};

struct wire_repeat {
    struct wire_caller caller;
    struct repeated_calls calls;
};

/* Of the whole event. */
#define WIRE_BEGIN_AT_WORDS 3
#define WIRE_EXCHANGE_WORDS (2 + sizeof(struct exchange) / sizeof(uint64_t))

#define WIRE_MAX_TEXT_WORDS (64 * KIB)
#define WIRE_MAX_RANK_RUNS (WIRE_MAX_TEXT_WORDS * sizeof(uint64_t) / sizeof(struct rank_run))

/* Events were dropped: how many open regions ended unseen, and how many began after that. */
struct wire_gap {
    uint64_t ended, begun;
};

static inline uint64_t wire_head(enum wire_kind kind, uint64_t tick)
{
    return tick << 8 | kind;
}

static inline uint64_t wire_second(uint32_t name, uint64_t payload_words)
{
    return payload_words << 32 | name;
}

/* A frame is a module's name above an address in its file. 0 is code in no module. */
#define WIRE_ADDRESS_BITS 40
#define WIRE_ADDRESS_MASK ((1ULL << (WIRE_ADDRESS_BITS - 1)) - 1)
/* The frame is in a probe that stands at that address. */
#define WIRE_FRAME_IN_PROBE (WIRE_ADDRESS_MASK + 1)
/* The frames outside this one are those of another thread, which waits for this one. */
#define WIRE_FRAME_OTHER_THREAD (UINT64_MAX & ~WIRE_FRAME_IN_PROBE)

/* A name is the index of its entry in `name_words`, or one of these. */
enum {
    WIRE_NAME_HIDDEN = 0, /* a region that began in a pause; it only keeps the ENDs paired */
    WIRE_NAME_INLINE = 1, /* the thread's last WIRE_NAME, for when the table is full */
    WIRE_NAME_LOST = 2,   /* the table was full and the text could not be sent */
    WIRE_NAME_FIRST = 3,
};

/* The text of a module's name is its build id in hex, a space, and its path. */
#define WIRE_CATEGORY_MODULE 0xffffU
/*
 * A Python frame has a function in place of a module, and a line for its address. The text of the
 * function's name is "FIRST_LINE KIND NAME\nFILE". KIND is q if the name is qualified, or else p.
 */
#define WIRE_CATEGORY_PYTHON 0xfffeU

struct wire_name {
    uint32_t size, category;
    char text[];
};

struct wire_chunk {
    _Atomic uint32_t used; /* words */
    _Atomic uint32_t next; /* index + 1, once the thread has moved on */
    _Alignas(64) uint64_t words[];
};

#define WIRE_CHUNK_WORDS ((WIRE_CHUNK_SIZE - sizeof(struct wire_chunk)) / sizeof(uint64_t))

static inline uint32_t wire_pool_of(uint32_t chunk)
{
    uint32_t above_first = chunk / WIRE_FIRST_POOL_CHUNKS;

    return above_first ? 32 - (uint32_t)__builtin_clz(above_first) : 0;
}

/* The first chunk of a pool, which is also the number of chunks in the pools before it. */
static inline uint32_t wire_pool_start(uint32_t pool)
{
    return pool ? WIRE_FIRST_POOL_CHUNKS << (pool - 1) % WIRE_POOLS : 0;
}

static inline struct wire_chunk *wire_chunk_in(char *pool, uint32_t chunk)
{
    return (void *)(pool + (chunk - wire_pool_start(wire_pool_of(chunk))) * WIRE_CHUNK_SIZE);
}

enum wire_state { WIRE_UNSET, WIRE_RUNNING, WIRE_EXECING, WIRE_ENDED };

/* A signal handler can land in the middle of an event, so samples have a stream of their own. */
enum wire_stream_id { WIRE_EVENTS, WIRE_SAMPLES, WIRE_STREAMS };

struct wire_stream {
    _Atomic uint32_t first;   /* index + 1 */
    _Atomic uint32_t drained; /* chunks read to their end; a futex */
    _Atomic uint32_t waiting;
};

struct wire_thread {
    _Atomic uint32_t state;
    int32_t tid;
    uint64_t start_tick, end_tick;
    uint64_t start_cpu_ns;       /* when waits are wanted */
    _Atomic uint64_t cost_ticks; /* spent sampling, and waiting for the recorder */
    struct wire_gap gap;         /* not yet sent */
    struct wire_stream streams[WIRE_STREAMS];
    char name[16];
    uint32_t is_ours;
    uint64_t stack, signal_stack; /* by wire_stack, until the process has probes; 0 if unknown */
};

struct wire_process {
    _Atomic uint32_t state;
    int32_t pid, parent_pid;
    uint32_t launch;
    int32_t rank; /* these two are from the environment, as in struct job_place */
    uint32_t rank_count;
    _Atomic uint32_t unflushed; /* plug-ins that hold events in a vendor's buffers */
    uint64_t pid_namespace, start_tick, start_cpu_ns, end_tick;
    _Atomic uint64_t paused_tick, resumed_tick;           /* the latest of each */
    _Atomic uint64_t pause_changes;                       /* pauses and resumptions */
    uint64_t usage[USAGE_COUNT];                          /* at its end */
    _Atomic uint64_t voluntary_switches, forced_switches; /* of threads that have ended */
    struct wire_question question;
};

enum gpu_domain {
    GPU_DOMAIN_RUNTIME_API,
    GPU_DOMAIN_EVERY_RUNTIME_CALL, /* also those that a plug-in leaves out by default, to save time
                                    */
    GPU_DOMAIN_COMPILER_API,
    GPU_DOMAIN_DRIVER_API,
    GPU_DOMAIN_DRIVER_VENDOR_API,
    GPU_DOMAIN_DRIVER_IMAGE_API,
    GPU_DOMAIN_DRIVER_FINALIZE_API,
    GPU_DOMAIN_MARKERS,
    GPU_DOMAIN_KERNELS,
    GPU_DOMAIN_COPIES,
    GPU_DOMAIN_ALLOCATIONS,
    GPU_DOMAIN_SCRATCH,
    GPU_DOMAIN_COLLECTIVES,
    GPU_DOMAIN_COUNT
};

/* The recorder filters what it gets, so a plug-in heeds these only to save work. */
struct wire_gpu {
    uint32_t domains; /* a set of `enum gpu_domain` */
    uint32_t groups_by_queue;
    uint32_t wants_call_arguments;
    uint32_t wants_launch_stacks;
    uint32_t enables_spm;      /* which the SDK learns from the environment */
    uint32_t stack_categories; /* a set of `enum category`, whose calls all get a stack */
};

static inline bool wire_gpu_wants(const struct wire_gpu *gpu, enum gpu_domain domain)
{
    return gpu->domains >> domain & 1;
}

struct wire_settings {
    uint64_t sample_period_ns; /* 0: no sampling */
    uint64_t kernel_tick_ns;
    uint32_t use_cycle_counter, use_perf_events, sample_waits, python_stacks;
    uint32_t spare_chunks; /* what a process may take beyond each thread's own few */
    uint32_t owner_uid;
    uint64_t region_measures, sample_measures; /* sets of `enum measure` */
    uint32_t starts_paused, wants_arguments, wants_probes;
    uint32_t counts_progress;    /* in place of recording each point */
    uint32_t counts_functions;   /* the probes that the recorder plans are progress points */
    uint32_t counts_gpu_regions; /* so LIKWID's markers wait for the GPU */
    char network_interface[64];
    char selected_regions[2048]; /* each ended by a NUL, and then one more */
    struct wire_counters counters;
    struct wire_gpu gpu;
    struct wire_parallel parallel;
    char preload[2 * PATH_MAX]; /* separated by colons, the runtime first */
    char cuda_injection[PATH_MAX], cupti_library[PATH_MAX];
    char rocm_tool[PATH_MAX];
    char rocm_sdk[PATH_MAX];
    char library_folder[PATH_MAX]; /* where the plug-ins are */
};

enum wire_loss { WIRE_LOST_EVENTS, WIRE_LOST_THREADS, WIRE_LOST_PROCESSES, WIRE_LOSSES };

/* Slots are taken lowest first by setting their owner, and given back by the recorder. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps writers on separate lines */
struct wire_control {
    uint64_t version, key;
    int32_t pool_ids[WIRE_POOLS];
    uint32_t chunk_count;

    _Alignas(64) _Atomic uint32_t doorbell; /* a futex */
    _Atomic uint32_t asleep, heartbeat, closed;
    _Atomic uint32_t slow_pass_ms; /* how much longer than usual a sound pass may take */
    _Atomic uint64_t lost[WIRE_LOSSES];

    _Alignas(64) _Atomic uint32_t processes_used, threads_used, chunks_used; /* high-water marks */
    _Atomic uint32_t name_words_used, name_count;

    _Atomic uint32_t process_owners[WIRE_MAX_PROCESSES]; /* 1 */
    _Atomic uint32_t thread_owners[WIRE_MAX_THREADS];    /* process slot + 1 */
    _Atomic uint32_t chunk_owners[WIRE_MAX_CHUNKS];      /* thread slot + 1 */
    _Atomic uint32_t name_slots[WIRE_NAME_SLOTS];
    uint64_t name_words[WIRE_NAME_WORDS];
    struct wire_process processes[WIRE_MAX_PROCESSES];
    struct wire_thread threads[WIRE_MAX_THREADS];
    struct wire_settings settings;
    struct wire_probes probes;
    struct wire_kernel_plan kernel_plan;
    struct wire_causal causal;
    struct wire_progress progress;
};
