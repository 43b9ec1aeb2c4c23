/*
 * The one way to report an error: return a negative errno, and leave one sentence that says what
 * failed, on what, and what to do about it. Only the command prints it.
 */
#pragma once

#include <errno.h>

#include "base/common.h"

PRINTF_LIKE(1, 2) void error_describe(const char *format, ...);

/* Sets this thread's message and gives -code. The arguments may include error_message(). */
#define error_set(code, ...) \
    ({ \
        int error_status_ = -(code); \
        error_describe(__VA_ARGS__); \
        error_status_ < 0 ? error_status_ : -EIO; \
    })

const char *error_message(void);
