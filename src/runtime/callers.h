/*
 * Remembers the return addresses on a stack when its unwinding begins. Nothing tells where an
 * exception has landed, but a return address that has changed since is of a call that was left.
 */
#pragma once

#include "runtime/unwind/unwind.h"

#define CALLERS_MAX 4096

struct callers {
    _Atomic size_t count;
    struct return_slot slots[CALLERS_MAX]; /* innermost first */
};

void callers_remember(struct callers *callers, struct unwinder *unwinder,
                      struct stack_bounds stack);
/* A position just above the outermost call that has been left; 0 if there is none. */
uintptr_t callers_left_up_to(const struct callers *callers, struct stack_bounds stack);
