/* The DWARF expressions that unwind rules may hold. */
#pragma once

#include "base/cursor.h"
#include "runtime/unwind/stack_memory.h"

/* `first`, unless NULL, starts on the expression's stack. */
bool expression_evaluate(struct cursor code, const uint64_t *registers, struct stack_memory *memory,
                         const uint64_t *first, uint64_t *result);
