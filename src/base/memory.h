/* Allocation that ends the process when memory runs out. Never used in the profiled program. */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "base/common.h"

__attribute__((returns_nonnull)) void *must_calloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *must_realloc(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) char *must_strdup(const char *text);
/* Copies `size` bytes, NULs included, and adds a terminator. */
__attribute__((returns_nonnull)) char *must_memdup(const void *data, size_t size);
__attribute__((returns_nonnull)) PRINTF_LIKE(1, 2) char *must_format(const char *format, ...);
__attribute__((returns_nonnull))
PRINTF_LIKE(1, 0) char *must_vformat(const char *format, va_list args);
__attribute__((noreturn)) void out_of_memory(void);
