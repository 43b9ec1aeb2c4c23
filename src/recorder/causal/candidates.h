/*
 * The functions or lines that experiments can be on, and where their code is. A function is mapped
 * when a sample first has a frame in it: each piece goes to the innermost function in scope that is
 * inlined there. So the cost follows the code that runs, and not the size of the program.
 */
#pragma once

#include "base/strset.h"
#include "format/experiments.h"
#include "format/wire_causal.h"
#include "recorder/causal/scope.h"

typedef VEC(struct wire_frame_range) frame_ranges;

struct candidate {
    const char *function, *file, *module; /* the file is "" if it is not known */
    uint32_t line;
    uint32_t recorded_id; /* 0 until it is in the recording */
    uint64_t address, samples, sampled_ns, recorded_samples;
};

struct sampled_module {
    uint32_t name;               /* on the wire */
    const char *path, *build_id; /* they must last */
    int fd;                      /* taken over; negative if the path is to be opened */
};

struct mapped_module {
    const char *path;
    char *identity;          /* set if it is an executable */
    struct symbols *symbols; /* set if it is in scope and can be read */
    uint64_t samples;        /* of an executable, all that have it in their stack */
    uint64_t leaf_samples;
    bool is_in_scope, has_lines;
};

struct candidates {
    enum candidate_kind kind;
    struct scope scope;
    const char *debug_folders;
    VEC(struct candidate) all; /* an id is an index plus one */
    VEC(struct mapped_module) modules;
    VEC(struct piece) pieces; /* in order */
    VEC(struct charge) by_stack;
    struct map by_key, by_module_name, asked_for;
    struct strset texts;
    uint64_t samples, samples_in_scope;
    bool has_grown; /* since the caller last cleared it */
};

void candidates_init(struct candidates *candidates, const struct settings *settings);
void candidates_add_module(struct candidates *candidates, struct sampled_module module);
/* The frames are leaf first, and are needed only with a stack's first sample. */
void candidates_add_sample(struct candidates *candidates, uint32_t stack, const uint64_t *frames,
                           size_t count, uint64_t weight_ns);
/* The code of one candidate, or with id 0 of all: sorted, and with neighbours joined. */
frame_ranges candidates_ranges(const struct candidates *candidates, uint32_t id);
/* What identifies the most sampled executable, or NULL. */
const char *candidates_program(const struct candidates *candidates);
