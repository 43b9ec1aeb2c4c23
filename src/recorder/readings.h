/* Turns a thread's readings into the amounts of its regions, of its samples and of its life. */
#pragma once

#include "base/vec.h"
#include "format/wire.h"
#include "settings/settings.h"

struct session;
struct thread;

struct reading {
    uint64_t measures, values[MEASURE_COUNT];
};

struct open_reading {
    struct reading begin;
    int64_t nested[MEASURE_COUNT];
    size_t depth; /* of its region, in the thread's open ones */
};

/* A thread has one from its first reading on. */
struct thread_readings {
    struct reading first, last, latest, at_last_sample;
    bool has_moved_on; /* `latest` is later than `first` */
    bool is_pending;   /* `latest` is for the next event */
    int64_t nested[MEASURE_COUNT];
    VEC(struct open_reading) open;
};

/* Sets the measures that the components, counters and windows need. */
void readings_choose(const struct settings *settings, struct wire_settings *wire);

/* False if the words are no reading. */
bool readings_unpack(struct reading *reading, const volatile uint64_t *words, size_t count);
/* `purpose` is the name field of its WIRE_READING. */
void readings_accept(struct session *session, struct thread *thread, uint32_t purpose,
                     const struct reading *reading);

/* As of the thread's latest reading. */
uint64_t readings_process_cpu_ns(const struct thread *thread);

/* Each comes just before its event is written. */
void readings_begin_region(struct thread *thread);
void readings_end_region(struct session *session, struct thread *thread);
void readings_sample(struct session *session, struct thread *thread, const struct reading *reading,
                     uint64_t tick, bool is_written);
/* A thread that `was_cut` has no last reading, so its latest stands for that. Frees them all. */
void readings_end_thread(struct session *session, struct thread *thread, bool was_cut);
