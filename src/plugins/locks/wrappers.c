/*
 * Preloaded to see the waits for locks, barriers and joins. Unless every call is wanted, a lock
 * that is free costs a jump or a call more than it does alone, and leaves no event.
 */
#include "plugins/forward/segment.h"
#include "plugins/locks/calls.h"
#include "runtime/glibc_locks.h"
#include "runtime/next.h"

#define PARAMETERS void *object, long second, long third
#define SOURCE(name) (1U << PARALLEL_##name)
#define BARRIER_SLOTS 1021
#define ADDRESS_BITS 48

/* clang-format off */
/* The name, its use, and the function that tries the same; a timed one checks its time first. */
#define LOCKING(X) \
    X(pthread_mutex_lock, USE_MUTEX, F_pthread_mutex_trylock) \
    X(pthread_mutex_timedlock, USE_MUTEX, F_NONE) \
    X(pthread_mutex_clocklock, USE_MUTEX, F_NONE) \
    X(mtx_lock, USE_MUTEX, F_mtx_trylock) \
    X(mtx_timedlock, USE_MUTEX, F_NONE) \
    X(pthread_rwlock_rdlock, USE_READING, F_pthread_rwlock_tryrdlock) \
    X(pthread_rwlock_timedrdlock, USE_READING, F_NONE) \
    X(pthread_rwlock_clockrdlock, USE_READING, F_NONE) \
    X(pthread_rwlock_wrlock, USE_WRITING, F_pthread_rwlock_trywrlock) \
    X(pthread_rwlock_timedwrlock, USE_WRITING, F_NONE) \
    X(pthread_rwlock_clockwrlock, USE_WRITING, F_NONE) \
    X(pthread_spin_lock, USE_SPINNING, F_pthread_spin_trylock)

/* The name, and what makes each call a region. */
#define OTHERS(X) \
    X(pthread_mutex_trylock, SOURCE(MUTEXES)) \
    X(pthread_mutex_unlock, SOURCE(MUTEXES)) \
    X(mtx_trylock, SOURCE(MUTEXES)) \
    X(mtx_unlock, SOURCE(MUTEXES)) \
    X(pthread_rwlock_tryrdlock, SOURCE(RW_LOCKS)) \
    X(pthread_rwlock_trywrlock, SOURCE(RW_LOCKS)) \
    X(pthread_rwlock_unlock, SOURCE(RW_LOCKS)) \
    X(pthread_spin_trylock, SOURCE(SPIN_LOCKS)) \
    X(pthread_spin_unlock, SOURCE(SPIN_LOCKS)) \
    X(pthread_join, SOURCE(JOINS)) \
    X(pthread_timedjoin_np, SOURCE(JOINS)) \
    X(pthread_clockjoin_np, SOURCE(JOINS)) \
    X(thrd_join, SOURCE(JOINS))

#define EVERY(X) LOCKING(X) OTHERS(X) X(pthread_barrier_init, 0) X(pthread_barrier_wait, 0)

#define AS_ID(name, ...) F_##name,
#define AS_TEXT(name, ...) #name,
enum function { EVERY(AS_ID) F_NONE };
static const char *const texts[F_NONE] = {EVERY(AS_TEXT)};
/* clang-format on */

static const uint32_t every_call_of[USE_COUNT] = {SOURCE(MUTEXES), SOURCE(RW_LOCKS),
                                                  SOURCE(RW_LOCKS), SOURCE(SPIN_LOCKS)};

thread_function __pthread_mutex_lock, __pthread_mutex_trylock, __pthread_mutex_unlock;
FIRST_GLIBC_VERSION(__pthread_mutex_lock);
FIRST_GLIBC_VERSION(__pthread_mutex_trylock);
FIRST_GLIBC_VERSION(__pthread_mutex_unlock);

static thread_function *_Atomic next[F_NONE];
static _Atomic uint32_t names[F_NONE];
/* Sets of sources. Until the constructor has run, every call goes the slow way, unrecorded. */
static _Atomic uint32_t wanted, goes_straight;
/*
 * While its flag is set we only look at a lock, and so miss a wait if another thread takes it just
 * then. Trying it misses none, but costs an atomic operation that glibc spares a lone thread, and
 * would hide the call from a sanitizer or another tool behind us.
 */
static const char *_Atomic only_looks[F_NONE];
/* Libraries such as TinyCThread have C11's names, with other results and objects, over pthreads. */
static _Atomic bool c11_is_foreign;

static inline bool is_foreign(enum function id)
{
    return (id == F_mtx_lock || id == F_mtx_timedlock || id == F_mtx_trylock ||
            id == F_mtx_unlock || id == F_thrd_join) &&
           c11_is_foreign;
}

static int is_missing(PARAMETERS)
{
    (void)object, (void)second, (void)third;
    return ENOSYS;
}

static thread_function *find_next(enum function id)
{
    static _Thread_local __attribute__((tls_model("initial-exec"))) volatile bool is_finding;

    if (next[id])
        return next[id];
    /* dlsym may allocate, and the allocator may lock. */
    if (is_finding && id == F_pthread_mutex_lock)
        return __pthread_mutex_lock;
    if (is_finding && id == F_pthread_mutex_trylock)
        return __pthread_mutex_trylock;
    if (is_finding && id == F_pthread_mutex_unlock)
        return __pthread_mutex_unlock;

    bool was_finding = is_finding;
    is_finding = true;

    thread_function *found = next_definition(texts[id], NULL);
    is_finding = was_finding;
    next[id] = found ? found : is_missing;
    return next[id];
}

static struct call call_of(enum function id, PARAMETERS, const void *return_address)
{
    return (struct call){find_next(id), object, second, third, names[id], return_address};
}

/* Names are given on first use, so that a program with no threads has none to pay for. */
static void give_name(struct call *call, enum function id)
{
    if (!call->name)
        call->name = runtime->name(texts[id], CATEGORY_PTHREAD);
    if (call->name >= WIRE_NAME_FIRST && !names[id])
        names[id] = call->name;
}

static inline bool is_held(enum lock_use use, const void *lock)
{
    return use == USE_MUTEX     ? mutex_is_held(lock)
           : use == USE_READING ? rwlock_has_writer(lock)
           : use == USE_WRITING ? rwlock_is_held(lock)
                                : spin_lock_is_held(lock);
}

/* Then the call succeeds or fails at once. */
static bool is_callers_own(enum lock_use use, const void *lock)
{
    int owner = use == USE_MUTEX      ? mutex_relocker(lock)
                : use == USE_SPINNING ? 0
                                      : rwlock_writer(lock);

    return owner && owner == calls_thread_id();
}

static __attribute__((noinline)) int lock_slowly(PARAMETERS, enum function id, enum lock_use use,
                                                 const void *return_address)
{
    struct call call = call_of(id, object, second, third, return_address);
    bool is_every_call = wanted & every_call_of[use];

    if (!is_every_call && !(wanted & SOURCE(LOCK_WAITS)))
        return call_plainly(&call);

    /* If free locks go straight, this one has just been found held. */
    bool waits = (goes_straight & every_call_of[use] || is_held(use, object)) &&
                 !is_callers_own(use, object);
    if (!waits && !is_every_call)
        return call_plainly(&call);
    give_name(&call, id);
    if (!is_every_call)
        return call_as_lock_wait(&call, use);

    struct exchange exchange = call_lock_exchange(&call);
    return waits ? call_as_region(&call, SITE_WHOLE_STACK, &exchange)
                 : call_as_region(&call, runtime->site(return_address), NULL);
}

static __attribute__((noinline)) int call_slowly(PARAMETERS, enum function id, uint32_t calls,
                                                 const void *return_address)
{
    struct call call = call_of(id, object, second, third, return_address);

    if (!(wanted & calls))
        return call_plainly(&call);
    give_name(&call, id);
    return call_as_region(
        &call, calls == SOURCE(JOINS) ? SITE_WHOLE_STACK : runtime->site(return_address), NULL);
}

#define WRAPPER(name) \
    EXPORT thread_function wrap_##name __asm__(#name); \
    int wrap_##name(PARAMETERS)

#define WRAP_LOCKING(name, use, trying) \
    WRAPPER(name) \
    { \
        if (is_foreign(F_##name)) \
            return next[F_##name](object, second, third); \
        if (likely(goes_straight & every_call_of[use])) { \
            if ((trying) != F_NONE && !*only_looks[F_##name] && \
                ((use) != USE_MUTEX || mutex_is_plain(object))) { \
                if (likely(!next[(trying) % F_NONE](object, 0, 0))) \
                    return 0; \
                second = third = 0; \
            } else if (likely(!is_held(use, object))) { \
                return next[F_##name](object, second, third); \
            } \
        } \
        return lock_slowly(object, second, third, F_##name, use, __builtin_return_address(0)); \
    }

#define WRAP_OTHER(name, calls) \
    WRAPPER(name) \
    { \
        if (likely(goes_straight & (calls)) || is_foreign(F_##name)) \
            return next[F_##name](object, second, third); \
        return call_slowly(object, second, third, F_##name, calls, __builtin_return_address(0)); \
    }

LOCKING(WRAP_LOCKING)
OTHERS(WRAP_OTHER)

/* A barrier that is made again in the same place counts its rounds from 0, so needs a new name. */
static _Atomic uint16_t *generation_of(const void *barrier)
{
    static _Atomic uint16_t generations[BARRIER_SLOTS];

    return &generations[(uintptr_t)barrier % BARRIER_SLOTS];
}

WRAPPER(pthread_barrier_init)
{
    ++*generation_of(object);
    return find_next(F_pthread_barrier_init)(object, second, third);
}

WRAPPER(pthread_barrier_wait)
{
    struct call call = call_of(F_pthread_barrier_wait, object, second, third, NULL);
    const struct glibc_barrier *barrier = object;

    if (!(wanted & SOURCE(BARRIERS)))
        return call_plainly(&call);

    /* Read now: the first thread that leaves may destroy it. A sanitizer may never fill it in. */
    struct exchange meeting = {
        .kind = EXCHANGE_MEETING,
        .peer = barrier->count,
        .group = (uintptr_t)object ^ (uint64_t)*generation_of(object) << ADDRESS_BITS,
        .order = PEEK(barrier->released) / MAX(barrier->count, 1U),
    };
    give_name(&call, F_pthread_barrier_wait);
    return call_as_region(&call, SITE_WHOLE_STACK,
                          barrier->count && !barrier->is_shared ? &meeting : NULL);
}

static bool is_in(struct segment code, enum function id)
{
    return (uintptr_t)next[id] - code.start < code.size;
}

static bool may_try(struct segment glibc, enum function id, enum lock_use use, enum function trying)
{
    /* Trying an rwlock can hang its waiters before glibc 2.30, which brought the clock forms. */
    if ((use == USE_READING || use == USE_WRITING) && !is_in(glibc, F_pthread_rwlock_clockwrlock))
        return false;
    return trying != F_NONE && is_in(glibc, id) && is_in(glibc, trying);
}

static void choose_how_to_ask(bool wants_waits)
{
    static const char never = false, always = true;
    /* No sanitizer wraps this one. */
    struct segment glibc = segment_of(_pthread_cleanup_push);
    const char *is_alone = dlsym(RTLD_DEFAULT, "__libc_single_threaded");
    const char *if_alone = !wants_waits ? &always : is_alone ? is_alone : &never;

    dlerror();
    c11_is_foreign = !is_in(glibc, F_mtx_unlock);
#define CHOOSE(name, use, trying) \
    only_looks[F_##name] = may_try(glibc, F_##name, use, trying) ? if_alone : &always;
    LOCKING(CHOOSE)
}

/* Looks everything up now, since dlsym is not safe in a signal handler. */
__attribute__((constructor)) static void start(void)
{
    for (enum function id = 0; id < F_NONE; id++)
        find_next(id);
    runtime = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;

    uint32_t sources = runtime ? runtime->settings->parallel.sources : 0;
    if (runtime)
        calls_prepare_process();
    choose_how_to_ask(sources & SOURCE(LOCK_WAITS));
    wanted = sources;
    goes_straight = ~sources;
}
