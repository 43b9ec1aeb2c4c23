/*
 * Adds up events as they come: regions and samples by call path, and the rest by label, for each
 * track. Memory grows with those, never with events. A zeroed fold is empty.
 */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "base/vec.h"
#include "format/recording.h"

struct fold {
    VEC(struct fold_node) nodes; /* by id */
    VEC(struct fold_lane) lanes; /* by track */
    struct map ids[RECORD_FOLDED_AMOUNTS - RECORD_FOLDED_CALLS + 1], exchange_ids;
    id_vec changed; /* since fold_forget_changes; a region that is open is always changing */
};

/* Takes the payload of a block of events. */
void fold_events(struct fold *fold, struct cursor events);
/* A node's record, as if the run were cut at `tick`. Its kind is 0 if the id has none. */
struct record fold_record(const struct fold *fold, uint32_t id, uint64_t tick);
void fold_forget_changes(struct fold *fold);
void fold_free(struct fold *fold);
