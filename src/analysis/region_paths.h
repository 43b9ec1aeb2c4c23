/* The calls and samples of all threads, added up by the path of regions that were open. */
#pragma once

#include "analysis/run.h"

struct region_path {
    uint32_t parent, label; /* a parent comes before its children */
    uint32_t last_child;    /* the path that was last entered from this one */
    uint32_t follower;      /* the path that last came after this one, in the same parent */
    uint64_t calls, total_ns;
    bool is_recursive;         /* a region with the same label is open around it */
    unsigned __int128 squares; /* of the calls' durations, as in struct moments */
};

/* The samples of one stack, taken while one path was open. */
struct path_samples {
    uint32_t path, stack;
    uint64_t count, ns;
};

struct region_paths {
    VEC(struct region_path) paths; /* path 0 has no region */
    VEC(struct path_samples) samples;
    struct map path_ids, sample_links;
};

void region_paths_start(struct region_paths *paths);
uint32_t region_paths_find(struct region_paths *paths, uint32_t parent, uint32_t label,
                           bool is_recursive);
void region_paths_add_samples(struct region_paths *paths, struct path_samples samples);
void region_paths_free(struct region_paths *paths);

/* As region_paths_find. Loops repeat their calls in order, which saves most look-ups. */
static inline uint32_t region_paths_enter(struct region_paths *paths, uint32_t parent,
                                          uint32_t label, bool is_recursive)
{
    uint32_t last = paths->paths.items[parent].last_child, id = paths->paths.items[last].follower;

    if (unlikely(!id || paths->paths.items[id].label != label)) {
        id = region_paths_find(paths, parent, label, is_recursive);
        paths->paths.items[last].follower = last ? id : 0;
    }
    return paths->paths.items[parent].last_child = id;
}
