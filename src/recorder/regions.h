/*
 * Keeps a thread's regions nested. The program's own end in the order that they began; those of
 * probes are matched by stack position, since an exit may never run, or run on another thread.
 */
#pragma once

#include "format/probes.h"
#include "recorder/session.h"

/* Past this, a program is pushing without popping; the deeper regions are counted as lost. */
#define MAX_OPEN_REGIONS (1U << 20)

/* A loop counts as just inside its function's frame: outside any call that it makes. */
static inline uint64_t regions_depth_of(const struct stacks *stacks, enum wire_kind kind,
                                        uint64_t place)
{
    bool is_loop = kind == WIRE_LOOP_BEGIN || kind == WIRE_LOOP_END;

    return stacks_depth(stacks, (place >> WIRE_SITE_BITS) + (is_loop ? PROBE_LOOP_DEPTH - 1 : 0));
}

/* Whether the user's windows and categories let it in. */
bool regions_is_wanted(struct session *session, const struct thread *thread, uint32_t label,
                       uint64_t tick);
/* Writes a mark or a value, with its arguments, if it is wanted. */
void regions_write_instant(struct session *session, struct thread *thread, enum event_kind kind,
                           uint32_t label, uint64_t value_field);

/* What a begin may have besides its label. */
struct call_details {
    uint64_t flow, bytes;
    uint32_t stack;
};

/* All of these happen at the thread's last tick. A label of 0 begins a hidden region. */
void regions_begin(struct session *session, struct thread *thread, uint32_t label,
                   struct call_details call);
/* Ends the innermost of the program's own, and gives what it was. There may be none. */
enum region_state regions_end(struct session *session, struct thread *thread, enum region_end how);
/* Of the innermost of the program's own, if that is shown. `is_last` comes just before its end. */
void regions_add_exchange(struct session *session, struct thread *thread,
                          const struct exchange *exchange, bool is_last);
void regions_bridge_gap(struct session *session, struct thread *thread, struct wire_gap gap);
void regions_end_all(struct session *session, struct thread *thread, enum region_end how);

/*
 * A probe's event or a hint takes two steps. The first comes while the last tick is still the
 * latest at which the functions that the event shows to be gone were known to run.
 */
void regions_before_probe(struct session *session, struct thread *thread, enum wire_kind kind,
                          uint64_t place);
/* False if the event makes no sense. */
bool regions_take_probe(struct session *session, struct thread *thread, enum wire_kind kind,
                        uint64_t place);
/* The same first step, for a sample. */
void regions_before_sample(struct session *session, struct thread *thread, uint64_t position);

/* Ends the innermost function ahead of its return, if that is the event. */
bool regions_end_ahead(struct session *session, struct thread *thread, enum wire_kind kind,
                       uint64_t place);
/* Ends the regions of the sites that have been switched off. */
void regions_end_silenced(struct session *session, struct thread *thread);
