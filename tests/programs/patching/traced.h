/* Marks the functions whose every call the tests expect to see, whatever the optimizer does. */
#pragma once

#include "../harness.h"

#ifdef __cplusplus
#define LINKED extern "C"
#else
#define LINKED
#endif

#ifdef __clang__
#define TRACED LINKED __attribute__((noinline, used, disable_tail_calls))
#define TRACED_TAIL LINKED __attribute__((noinline, used))
#define TRACED_STATIC static __attribute__((noinline))
#else
#define TRACED LINKED __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define TRACED_TAIL LINKED __attribute__((noipa))
/* Its callers know which registers it leaves alone. */
#define TRACED_STATIC static __attribute__((noinline, noclone))
#endif

/* Keeps clang from merging or dropping calls of a pure function. It emits no instruction. */
#define EFFECT() __asm__ volatile("")

/* Enough calls to fill several chunks, so that a probe's slow path meets each kind of register. */
#define MANY 20000
