/* Small definitions that every file uses. Safe in signal handlers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
/* Keeps the functions of one fast path side by side, on as few pages as can be. */
#define HOT __attribute__((hot))
#define EXPORT __attribute__((visibility("default")))

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
