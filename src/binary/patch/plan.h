/*
 * A plan: the image that holds a module's probes and moved code, and the patches that lead into it.
 * One plan serves both patching at run time and rewriting the file.
 */
#pragma once

#include "base/bytes.h"
#include "binary/code/loops.h"
#include "format/probes.h"

/* The texts are the caller's, and need last only for the call. `file` may be NULL. */
struct site_names {
    const char *label, *name, *file;
    uint32_t line;
};

enum coverage { COVERAGE_NONE, COVERAGE_FUNCTIONS, COVERAGE_BLOCKS };

/* What is wanted in one function. */
struct probe_request {
    const struct code_function *function;
    struct site_names names;
    bool times_calls, times_loops;
    enum coverage coverage;
    /* Names a loop (PROBE_SITE_LOOP, `number` counting from 0) or a block. May be NULL. */
    struct site_names (*name_part)(void *context, const struct code_function *function,
                                   enum probe_site_kind kind, struct code_range range,
                                   unsigned number);
    void *context;
};

#define PATCH_MAX_SIZE 8
#define PATCH_LINE_SIZE 64

/*
 * A change of the module's own bytes: always one whole instruction. Those of one function follow
 * one another in the plan, and no two overlap. All are applied before any of the code runs.
 *
 * To undo a function's patches, silence all its sites first, and keep the image mapped and the code
 * executable. A patch within one cache line takes one store. For one that crosses a line or a page,
 * store a jump to itself (eb fe) over its first two bytes, which share a line; then the rest; then
 * the first two; with the cores synchronised between the steps, and no signal handler or fork
 * meanwhile. It is as safe to leave any patch in place.
 */
struct patch {
    uint64_t address;
    uint32_t function; /* the index of its first site */
    uint8_t size;
    /* Where in `bytes` a 32-bit distance to the image is, plus one; 0 if none is. */
    uint8_t image_distance_at;
    /*
     * Whether it may be undone while threads run, each patch by one atomic change and in any order.
     * The others, such as jumps in padding, stay, and do no harm.
     */
    bool is_undone;
    uint8_t bytes[PATCH_MAX_SIZE], original[PATCH_MAX_SIZE];
};

/* It is laid out for an image at the module's address 0, and plan_place moves it. */
struct plan {
    byte_vec image; /* starts with a probe_header, once finished */
    VEC(struct patch) patches;
    id_vec module_distances; /* offsets in the image of 32-bit distances to the module */
    uint32_t site_count;
    /* Those of the added functions that could not be patched, and have no site. */
    uint32_t skipped_loops, skipped_blocks;
    struct plan_work *work; /* private */
};

void plan_start(struct plan *plan, const struct code_map *map);
/* NULL if it has added the function. Otherwise why it cannot, in a few words; nothing has changed.
 */
const char *plan_add(struct plan *plan, const struct probe_request *request);
/* `settings` is for the header, and may be NULL. */
void plan_finish(struct plan *plan, const char *settings);
/* Once: puts the image at that address of the module. False if that is too far from its code. */
bool plan_place(struct plan *plan, int64_t image_address);
void plan_free(struct plan *plan);
