/* This process's connection to its recorder. All but link_attach is safe in signal handlers. */
#pragma once

#include "format/wire.h"
#include "runtime/sys.h"

struct link {
    struct wire_control *control; /* NULL when there is no recorder */
    struct wire_process *process;
    uint32_t process_index, launch;
    int segment, pid;
    bool has_withdrawn;    /* this process and its children must do nothing more for us */
    bool has_plain_events; /* a begin or an end is the cycle counter and nothing more */
    char handle[WIRE_HANDLE_SIZE];
    /* A private copy, since the program may scribble on the shared one. */
    struct wire_settings settings;
};

extern struct link recorder;

enum gate { GATE_UNKNOWN, GATE_OPEN, GATE_PAUSED, GATE_SHUT };

/* The kernel wipes this page in a child, so even a raw fork cannot write to its parent's chunks. */
extern struct gate_page {
    _Alignas(CPU_PAGE_SIZE) _Atomic uint32_t state;
} gate;

static inline enum gate gate_state(void)
{
    return atomic_load_explicit(&gate.state, memory_order_relaxed);
}

static inline uint64_t link_tick(void)
{
    return likely(recorder.settings.use_cycle_counter) ? cpu_cycle_counter()
                                                       : clock_ns(CLOCK_MONOTONIC);
}

bool link_attach(const char *handle);
/* Whether the recorder is still there, and a program exec'd now would be let in. */
bool link_is_closed(void);
bool link_admits_new_program(void);

/* Takes the lowest free slot for `owner`. -1 if there is none. */
int link_claim(_Atomic uint32_t owners[], uint32_t count, _Atomic uint32_t *used, uint32_t owner);
/* NULL if there is no such chunk, or its pool cannot be mapped. */
struct wire_chunk *link_chunk(uint32_t index);

/* Wakes the recorder from a long sleep; with `urgent`, from any. */
void link_ring(bool urgent);

/* What a child that outlives the run does after its end is no part of it. */
static inline void link_count_loss(enum wire_loss loss, uint64_t count)
{
    if (!recorder.control->closed)
        atomic_fetch_add_explicit(&recorder.control->lost[loss], count, memory_order_relaxed);
}
