/* A recording of one thread, which a test writes event by event and then analyses. */
#pragma once

#include "unit.h"

#include "analysis/profile.h"
#include "format/writer.h"

enum { OUTER = 1, INNER, MAIN, LEAF, NAMES };
enum { THREAD = 1 };

/* Ticks run at 2 a nanosecond from here. */
#define TICK(ns) (1000000 + 2 * (uint64_t)(ns))

struct fixture {
    char *path;
    struct writer writer;
    struct run run;
    struct profile profile;
};

void start_either(struct fixture *fixture, bool is_folded);
void start_recording(struct fixture *fixture);
/* As the recorder does several times a second. Gives what folding_save does. */
int save(struct fixture *fixture, uint64_t ns);
void analyse(struct fixture *fixture, struct selection selection);
void finish(struct fixture *fixture);
void define_stacks(struct fixture *fixture);
void begin(struct fixture *fixture, uint64_t ns, uint64_t label);
void end(struct fixture *fixture, uint64_t ns);
void put_extra(struct fixture *fixture, enum event_kind kind, uint64_t ns, uint64_t label,
               uint64_t second, uint64_t third);
void put_amount(struct fixture *fixture, uint64_t ns, uint64_t label, int64_t total,
                int64_t nested);
