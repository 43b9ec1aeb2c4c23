/*
 * gcc's libgomp has no tool interface, so we stand in front of its entry points. Each is exported
 * under libgomp's version, but not as the default one: code that was linked against libgomp binds
 * to it, and a program that probes with dlsym or a weak symbol finds nothing.
 */
#pragma once

#include "plugins/openmp/regions.h"

/* clang-format off */
#define GOMP_FUNCTIONS(X) \
    X(GOMP_parallel) X(GOMP_parallel_reductions) X(GOMP_parallel_sections) \
    X(GOMP_parallel_loop_static) X(GOMP_parallel_loop_dynamic) X(GOMP_parallel_loop_guided) \
    X(GOMP_parallel_loop_nonmonotonic_dynamic) X(GOMP_parallel_loop_nonmonotonic_guided) \
    X(GOMP_parallel_loop_runtime) X(GOMP_parallel_loop_nonmonotonic_runtime) \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime) \
    X(GOMP_barrier) X(GOMP_loop_end) X(GOMP_sections_end) \
    X(GOMP_barrier_cancel) X(GOMP_loop_end_cancel) X(GOMP_sections_end_cancel) \
    X(GOMP_task) X(GOMP_taskloop) X(GOMP_taskloop_ull) X(GOMP_taskwait) X(GOMP_taskgroup_end) \
    X(GOMP_critical_start) X(GOMP_critical_name_start) X(GOMP_ordered_start) \
    X(omp_set_lock) X(omp_set_lock_) X(omp_set_nest_lock) X(omp_set_nest_lock_) \
    X(GOMP_target_ext) X(omp_get_num_threads)
/* clang-format on */

/* A process can have several: Python's wheels each bring their own. */
struct gomp_library {
    const struct gomp_library *next;
    uintptr_t start;
    /* Not if it is LLVM's or Intel's runtime, which reports through OMPT. */
    bool is_traced;
#define X(name) void *(name);
    GOMP_FUNCTIONS(X)
#undef X
};

/* The library that the code at an address would call if we were not there. */
const struct gomp_library *gomp_library_of(const void *address);
/* The same, after forgetting code that has been unloaded, which costs a little more. */
const struct gomp_library *gomp_library_of_region(const void *address);

/* What the calling thread is in now. */
struct gomp_context {
    struct member *member;
    const struct gomp_library *library; /* that called the body or the task that runs */
};

extern PER_THREAD struct gomp_context gomp_context;
/* A site in this plug-in. */
extern uint64_t gomp_own_site;

typedef void gomp_body(void *data);

#define CALLER __builtin_return_address(0)
#define REAL(library, name) ((__typeof__(&wrap_##name))(library)->name)
/* Heads the definition of a wrapper. */
#define WRAPPER(type, name, version, ...) \
    __asm__(".symver wrap_" #name "," #name "@" version); \
    EXPORT type wrap_##name(__VA_ARGS__); \
    EXPORT type wrap_##name(__VA_ARGS__)

static inline uint64_t gomp_site(const void *caller)
{
    return region_site(caller, gomp_own_site, gomp_context.member);
}

/* The compiler gives a body the line of its directive. */
static inline uint64_t gomp_site_of_body(gomp_body *body)
{
    return runtime->site((const char *)body + 1);
}
