/*
 * Which function of a sampled stack the user would change: not a library below it, not a helper
 * that does others' work too, and not `main` above it.
 */
#pragma once

#include "analysis/stack_match.h"

struct profile;

struct subjects {
    const struct run *run;
    struct function_facts *functions;
    struct map call_links; /* by caller and callee */
    VEC(uint64_t) call_ns; /* the time of the samples with that call */
    uint32_t *by_stack;    /* plus one; 0 until it is worked out */
    struct stack_match match;
};

void subjects_start(struct subjects *subjects, const struct profile *profile);
/* A function, or 0 if none of the stack is the user's. */
uint32_t subject_of_stack(struct subjects *subjects, uint32_t stack);
/* Whether the function was inlined in all its samples. */
bool subject_is_inlined(const struct subjects *subjects, uint32_t function);
/* Whether a function or a region with this name holds all of a thread's work. */
bool subject_is_outermost(const char *name);
void subjects_free(struct subjects *subjects);
