/* Begins a call whose region shows its arguments, in its label or as annotations. */
#pragma once

#include "plugins/python_trace/functions.h"

/* `code` is the one that is running, or NULL for a C function, whose arguments are not known. */
void details_begin(const struct function *function, PyObject *code);
