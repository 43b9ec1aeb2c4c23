/* The bytes that calls move between ranks, as a tree of each call's name and then its peers. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/replay.h"

/* Where the rows go. In them, `time` holds bytes. */
struct traffic_rows {
    struct run *run;
    struct call_tree *tree;
    struct map *known; /* shared by all the trees of a profile */
    uint32_t process, thread, label;
    uint64_t time;
    bool has_peers;
};

void call_traffic_add(const struct traffic_rows *rows, const struct folded_exchange *exchanges);
