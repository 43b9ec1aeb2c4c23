/* Lines a sampled stack up with the regions that were open when it was taken. */
#pragma once

#include "analysis/region_paths.h"

struct stack_frame {
    uint32_t function;
    uint32_t site; /* its label, if it is a timed function and not an inlined copy of one */
    bool is_inlined;
};

/* The frames from `first` up to `end` lie between the region of `path` and the one around it. */
struct frame_gap {
    uint32_t path;
    size_t first, end;
};

/* A zeroed one is ready, and can be used again. */
struct stack_match {
    /* Outermost first; without Sonde's own, and those that only start a process or a thread. */
    VEC(struct stack_frame) frames;
    VEC(struct frame_gap) gaps; /* for the regions of which the stack tells that */
    size_t first_inside;        /* the frames from here on are inside the innermost region */
    id_vec open;
};

void stack_match(struct stack_match *match, const struct run *run, const struct region_paths *paths,
                 const struct path_samples *samples);
void stack_match_free(struct stack_match *match);
