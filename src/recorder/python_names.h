/* What the name of a Python function on the wire says, and its qualified name before 3.11. */
#pragma once

#include "base/common.h"

struct python_name {
    uint32_t first_line;
    char *function; /* allocated */
    const char *file;
};

/* `file` points into `text`. False if that makes no sense. */
bool python_name_read(const char *text, struct python_name *name);
