/* What a recording says of ranks: which process has which, their communicators, and their CPUs. */
#pragma once

#include "analysis/run.h"

/* NULL if its definition was lost. */
const struct communicator *run_communicator(const struct run *run, uint64_t group);
/* The job's rank of a member; EXCHANGE_NO_PEER if there is no such member. */
uint32_t communicator_member(const struct communicator *communicator, uint32_t index);
/* The reverse. */
uint32_t communicator_index_of(const struct communicator *communicator, uint32_t rank);

/* Takes a RECORD_COMMUNICATOR, a RECORD_RANK or a RECORD_AFFINITY. */
void ranks_load(struct run *run, struct part *part, const id_vec *strings,
                const struct record *record);
/* Once the parts have their clocks: until then, the times of affinities are ticks. */
void ranks_place_in_time(struct run *run);
void ranks_free(struct run *run);
