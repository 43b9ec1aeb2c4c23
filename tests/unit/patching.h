/* Applies a plan to a library in this process, with handlers that count and check the probes. */
#pragma once

#include "base/map.h"
#include "binary/patch/plan.h"

struct patched {
    void *library;
    const char *path;
    uint8_t *base;
    struct elf_file file, debug;
    struct code_map map;
    struct plan plan;
    size_t refused, refused_without_obstacle;

    const struct probe_header *image; /* NULL until it is applied */
    const struct probe_site *sites;
    struct probe_data *data;
};

/* What the handlers saw. They serve one thread, and one library at a time. */
struct seen {
    uint64_t (*counts)[PROBE_HANDLERS]; /* for each site */
    size_t open, unmatched; /* calls and loops; ends that did not match the last beginning */
};

extern struct seen seen;

/* Plans `wanted` for every function. */
void patched_plan(struct patched *patched, const char *library, struct probe_request wanted);
void patched_apply(struct patched *patched);
void patched_silence(struct patched *patched);
/* By the steps that plan.h asks for, between patched_unlock and patched_close. */
void patched_unlock(struct patched *patched);
void patched_undo(struct patched *patched, const struct patch *patch);
void patched_close(struct patched *patched);

void *patched_symbol(const struct patched *patched, const char *name);
/* Summed over the function's sites. */
uint64_t patched_count(const struct patched *patched, const char *name, enum probe_handler handler);
bool patched_is_island(const struct patched *patched, uintptr_t address);

typedef long stepped_function(long);

struct steps {
    size_t count, in_image;
    struct map executions; /* by address in the library */
    /* Steps at which libgcc did not find the caller and its registers, in the image and outside. */
    size_t lost_in_image, lost_outside;
    uintptr_t first_lost;
};

/* Calls the function one instruction at a time. */
long patched_step(struct patched *patched, stepped_function *function, long argument,
                  struct steps *steps);
