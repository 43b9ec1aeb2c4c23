/* What the runtime keeps for each thread, from its first instruction to its last destructor. */
#pragma once

#include "runtime/callers.h"
#include "runtime/counter_page.h"
#include "runtime/deferred.h"
#include "runtime/delay_account.h"
#include "runtime/stream.h"
#include "runtime/unwind/unwind.h"

#define NAMED_REGIONS_DEPTH 4096

/* Keeps the samples of one source from taking too much of the thread's time. */
struct pace {
    uint64_t rest_until_tick, last_cost, skipped;
};

struct overflow_source {
    void *_Atomic page;
    int tag, earlier_tag; /* signals may still be queued from before the period last grew */
    uint64_t period, signals, burst_start_ns;
    struct pace pace;
};

struct sampler {
    int timer;
    _Atomic bool has_timer;
    bool perf_has_fired;
    void *_Atomic perf_page;
    uint64_t timer_period_ns, system_ns;
    int perf_tag;
    struct pace pace;
    struct overflow_source overflow;
};

struct counters {
    _Atomic uint32_t open; /* a bit for each event */
    bool is_scaling, has_missed;
};

struct thread_counter {
    const struct perf_event_mmap_page *page;
    uint64_t start;
    struct counter_estimate estimate;
};

/* The payload of a WIRE_READING. */
struct packed_reading {
    uint64_t measures, values[MEASURE_COUNT];
    size_t size;
};

/* See runtime/python/launch.h. */
struct python_launcher {
    int tid; /* for which the role holds: a fork changes it */
    enum launcher_role { LAUNCHER_OTHER, LAUNCHER_MAIN, LAUNCHER_AUTOGRAD } role;
    uint64_t waiters_cpu_ns;
    size_t waiters_frame_count;
};

/* See runtime/delays.h. The sampler's handler reads the flags. */
struct thread_delays {
    struct delay_account account;
    uint64_t pause_cpu_ns; /* used by the handler's pauses, and so in the next sample's weight */
    volatile bool is_waiting, is_idle, is_pausing;
};

/* The part that is cleared when the memory goes to a new thread. */
struct thread_state {
    struct stream events, samples;
    struct wire_thread *slot;
    struct sampler sampler;
    struct counters counters;
    struct deferred deferred;
    struct thread_delays delays;
    struct python_launcher python_launcher;
    struct stack_bounds stack;
    uint64_t signal_stack;        /* the one in force, by wire_stack */
    stack_t program_signal_stack; /* as the program set it */
    bool uses_our_signal_stack, blocks_our_signal;
    unsigned destructor_rounds;
    uint64_t peak_memory;  /* as it last read it */
    uint64_t own_switches; /* the context switches that readings have caused */
    size_t selected_depth; /* open regions from the outermost selected one inwards */
    size_t named_depth;    /* open regions that end by name; it may pass NAMED_REGIONS_DEPTH */
};

struct thread {
    struct thread_state state;
    struct thread *next_free, *next_allocated;
    /* What pthread_create was asked for. */
    void *(*routine)(void *);
    void *argument;
    size_t stack_size;
    bool is_ours;
    stack_t signal_stack;
    struct unwinder in_handler, in_call;
    struct callers callers;        /* from a WIRE_LEAVING until the next event */
    struct packed_reading reading; /* for an event: the thread's stack may be tiny */
    struct thread_counter counters[WIRE_MAX_PERF_EVENTS];
    _Alignas(16) char helper_stack[8 * KIB];
    char *exec_room[16384]; /* for an environment: the thread's stack may be tiny */
    uint64_t named_regions[NAMED_REGIONS_DEPTH]; /* the hash of each name, outermost first */
    uint64_t waiters_frames[UNWIND_PYTHON_FRAMES];
};

enum thread_pause { THREAD_AS_PROCESS, THREAD_PAUSED, THREAD_RESUMED };

/* Static TLS comes out of each thread's stack, so this stays small. */
extern _Thread_local __attribute__((tls_model("initial-exec"))) struct local {
    struct thread *thread;
    uintptr_t busy;   /* while an event is being written: a place on the writer's stack */
    bool done;        /* the thread has ended, or could not be followed */
    uint8_t pause;    /* enum thread_pause */
    bool is_starting; /* with signals blocked, so any probe is in a function that we have called */
    bool claims_threads; /* those that it creates are ours */
} local;

/* Whether the calling thread's samples and events are wanted now. */
static inline bool thread_is_recorded(void)
{
    enum gate state = gate_state();

    return state == GATE_OPEN ? local.pause != THREAD_PAUSED
                              : state == GATE_PAUSED && local.pause == THREAD_RESUMED;
}

/* By time, by a counter's overflow, or both. */
static inline bool threads_are_sampled(void)
{
    return recorder.settings.sample_period_ns || recorder.settings.counters.overflow_period;
}

static inline struct thread *thread_if_sampled(void)
{
    return threads_are_sampled() ? local.thread : NULL;
}

void thread_prepare_process(void);
/* NULL, and a loss counted, if there is no memory. */
struct thread *thread_allocate(void);
void thread_recycle(struct thread *thread);
/* Follows the calling thread. */
void thread_begin(struct thread *thread, struct stack_bounds stack);
/* Follows the calling thread if that has not been tried. NULL if it is not followed. */
struct thread *thread_adopt(void);
/* After a thread has begun with signals blocked: keeps ours unblocked if it is sampled. */
void thread_restore_signals(uint64_t mask);
/* In the child of a fork. */
void thread_restart_alone(void);
/* Leaves the calling thread's present name in its slot. */
void thread_publish_name(void);
void thread_for_each(void (*visit)(struct thread *));
