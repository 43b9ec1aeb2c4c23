/* Stacks in which Python frames take the place of the interpreter's own. */
#pragma once

#include "runtime/unwind/unwind.h"

/* As `unwind`, for the calling thread, with its Python frames if it has any. */
bool unwind_with_python(struct unwinder *unwinder, struct stack_bounds bounds);
