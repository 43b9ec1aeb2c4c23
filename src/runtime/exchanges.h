/* Calls with a place in the source, and what they exchange. plugin.h describes each function. */
#pragma once

#include "format/exchange.h"

uint64_t exchanges_site(const void *address);
void exchanges_begin_at(uint32_t name, uint64_t site);
void exchanges_add(const struct exchange *exchange);
void exchanges_end_with(const struct exchange *exchange);
void exchanges_whole_call(uint32_t name, uint64_t site, uint64_t start_tick,
                          const struct exchange *exchanges, size_t count);
void exchanges_repeat(uint32_t name, uint64_t site, const struct repeated_calls *calls);
void exchanges_communicator(uint64_t group, const char *name, const struct rank_run *members,
                            size_t run_count);
void exchanges_join_job(uint32_t rank, uint32_t rank_count);
