/* Waits for libgomp's critical sections and locks. One that is free leaves no event. */
#include "plugins/openmp/gomp.h"

/* `lock` tells the locks apart. `take` may ignore its argument. */
static inline __attribute__((always_inline)) void take_lock(const struct gomp_library *library,
                                                            void (*take)(void *), void *argument,
                                                            enum region region, uint64_t lock)
{
    if (!library->is_traced) {
        take(argument);
        return;
    }

    uint64_t asked_tick = runtime->tick();
    thread_set_idle(true);
    take(argument);
    thread_set_idle(false);
    if (lock_was_awaited(asked_tick))
        lock_record_wait(region, gomp_site(CALLER), asked_tick, lock);
}

#define LOCK(name, version, region) \
    WRAPPER(void, name, version, void *lock) \
    { \
        const struct gomp_library *library = gomp_library_of(CALLER); \
\
        take_lock(library, library->name, lock, region, (uintptr_t)lock); \
    }

LOCK(GOMP_critical_name_start, "GOMP_1.0", REGION_CRITICAL)
LOCK(omp_set_lock, "OMP_3.0", REGION_LOCK)
LOCK(omp_set_lock_, "OMP_3.0", REGION_LOCK)
LOCK(omp_set_nest_lock, "OMP_3.0", REGION_LOCK)
LOCK(omp_set_nest_lock_, "OMP_3.0", REGION_LOCK)

WRAPPER(void, GOMP_critical_start, "GOMP_1.0", void)
{
    const struct gomp_library *library = gomp_library_of(CALLER);

    take_lock(library, library->GOMP_critical_start, NULL, REGION_CRITICAL, library->start);
}

WRAPPER(void, GOMP_ordered_start, "GOMP_1.0", void)
{
    const struct gomp_library *library = gomp_library_of(CALLER);
    const struct member *member = gomp_context.member;

    take_lock(library, library->GOMP_ordered_start, NULL, REGION_ORDERED,
              member ? member->team->group : library->start);
}
