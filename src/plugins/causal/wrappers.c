/*
 * Preloaded in a causal run: wraps the calls by which threads wake and wait for each other. A
 * thread pays its delays before either, and owes nothing for a wait that another thread ended. A
 * sleep or a timeout would be no shorter in a faster program, so the delays during it are paid
 * after it.
 *
 * Every function here takes at most six integers or pointers, so one signature serves for all.
 */
#include <sys/stat.h>

#include "runtime/glibc_locks.h"
#include "runtime/next.h"
#include "runtime/plugin.h"

typedef long call(long, long, long, long, long, long);

#define PARAMETERS long a, long b, long c, long d, long e, long f
#define ARGUMENTS a, b, c, d, e, f
#define CONDITION_VERSION "GLIBC_2.3.2"

/* How a call's result tells that another thread ended it. */
enum waking { IF_ZERO, IF_POSITIVE, IF_NO_ERROR, IF_STREAM, ALWAYS, NEVER };

/* clang-format off */
/* The name, and its version if glibc has an older one. */
#define WAKING(X) \
    X(pthread_mutex_unlock, NULL) X(pthread_rwlock_unlock, NULL) X(pthread_spin_unlock, NULL) \
    X(pthread_cond_signal, CONDITION_VERSION) X(pthread_cond_broadcast, CONDITION_VERSION) \
    X(mtx_unlock, NULL) X(cnd_signal, NULL) X(cnd_broadcast, NULL) X(sem_post, NULL) \
    X(sigqueue, NULL) X(pthread_sigqueue, NULL) X(kill, NULL) X(mq_send, NULL) \
    X(mq_timedsend, NULL) X(sendmmsg, NULL) \
    X(write, NULL) X(writev, NULL) X(eventfd_write, NULL) \
    X(send, NULL) X(sendto, NULL) X(sendmsg, NULL)

/* The name, and when it must wait. C11's objects may be another library's, so we do not look. */
#define LOCKING(X) \
    X(pthread_mutex_lock, mutex_is_held) X(pthread_mutex_timedlock, mutex_is_held) \
    X(pthread_mutex_clocklock, mutex_is_held) \
    X(pthread_rwlock_rdlock, rwlock_has_writer) X(pthread_rwlock_timedrdlock, rwlock_has_writer) \
    X(pthread_rwlock_clockrdlock, rwlock_has_writer) \
    X(pthread_rwlock_wrlock, rwlock_is_held) X(pthread_rwlock_timedwrlock, rwlock_is_held) \
    X(pthread_rwlock_clockwrlock, rwlock_is_held)

#define WAITING(X) \
    X(pthread_cond_wait, IF_ZERO, CONDITION_VERSION) \
    X(pthread_cond_timedwait, IF_ZERO, CONDITION_VERSION) \
    X(pthread_cond_clockwait, IF_ZERO, NULL) X(pthread_barrier_wait, ALWAYS, NULL) \
    X(pthread_join, IF_ZERO, NULL) X(pthread_timedjoin_np, IF_ZERO, NULL) \
    X(pthread_clockjoin_np, IF_ZERO, NULL) X(thrd_join, IF_ZERO, NULL) \
    X(mtx_lock, IF_ZERO, NULL) X(mtx_timedlock, IF_ZERO, NULL) \
    X(cnd_wait, IF_ZERO, NULL) X(cnd_timedwait, IF_ZERO, NULL) \
    X(sem_wait, IF_ZERO, NULL) X(sem_timedwait, IF_ZERO, NULL) X(sem_clockwait, IF_ZERO, NULL) \
    X(sigwait, IF_ZERO, NULL) X(sigwaitinfo, IF_POSITIVE, NULL) X(sigtimedwait, IF_POSITIVE, NULL) \
    X(sigsuspend, ALWAYS, NULL) \
    X(wait, IF_POSITIVE, NULL) X(waitpid, IF_POSITIVE, NULL) X(wait4, IF_POSITIVE, NULL) \
    X(wait3, IF_POSITIVE, NULL) X(waitid, IF_ZERO, NULL) \
    X(system, ALWAYS, NULL) X(pclose, ALWAYS, NULL) \
    X(poll, IF_POSITIVE, NULL) X(ppoll, IF_POSITIVE, NULL) X(__poll_chk, IF_POSITIVE, NULL) \
    X(__ppoll_chk, IF_POSITIVE, NULL) X(select, IF_POSITIVE, NULL) X(pselect, IF_POSITIVE, NULL) \
    X(epoll_wait, IF_POSITIVE, NULL) X(epoll_pwait, IF_POSITIVE, NULL) \
    X(read, IF_STREAM, NULL) X(__read_chk, IF_STREAM, NULL) X(readv, IF_STREAM, NULL) \
    X(eventfd_read, IF_ZERO, NULL) X(mq_receive, IF_NO_ERROR, NULL) \
    X(accept, IF_NO_ERROR, NULL) X(accept4, IF_NO_ERROR, NULL) \
    X(recv, IF_NO_ERROR, NULL) X(__recv_chk, IF_NO_ERROR, NULL) X(recvfrom, IF_NO_ERROR, NULL) \
    X(recvmsg, IF_NO_ERROR, NULL) X(recvmmsg, IF_POSITIVE, NULL) \
    X(mq_timedreceive, IF_NO_ERROR, NULL) \
    X(sleep, NEVER, NULL) X(usleep, NEVER, NULL) X(nanosleep, NEVER, NULL) \
    X(clock_nanosleep, NEVER, NULL) X(thrd_sleep, NEVER, NULL)

#define EVERY(X) WAKING(X) LOCKING(X) WAITING(X) X(pthread_spin_lock, NULL)

#define AS_ID(name, ...) F_##name,
enum function { EVERY(AS_ID) F_COUNT };
/* clang-format on */

call __pthread_mutex_lock, __pthread_mutex_unlock;
FIRST_GLIBC_VERSION(__pthread_mutex_lock);
FIRST_GLIBC_VERSION(__pthread_mutex_unlock);

#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

static call *_Atomic next[F_COUNT];
static const struct sonde_runtime *_Atomic runtime;
static const _Atomic uint64_t no_delay_ns;
static const _Atomic uint64_t *_Atomic delay_ns = &no_delay_ns;
/* Until the delay grows, there is nothing to ask the runtime. */
static PER_THREAD uint64_t seen_delay_ns;

static long is_missing(PARAMETERS)
{
    (void)a, (void)b, (void)c, (void)d, (void)e, (void)f;
    errno = ENOSYS;
    return -1;
}

static __attribute__((noinline)) call *find(enum function id, const char *name, const char *version)
{
    static PER_THREAD volatile bool is_finding;
    bool was_finding = is_finding;

    /* dlsym may allocate, and the allocator may lock. */
    if (was_finding && id == F_pthread_mutex_lock)
        return __pthread_mutex_lock;
    if (was_finding && id == F_pthread_mutex_unlock)
        return __pthread_mutex_unlock;
    is_finding = true;

    call *found = next_definition(name, version);
    is_finding = was_finding;
    next[id] = found ? found : is_missing;
    return next[id];
}

#define NEXT(name, version) (next[F_##name] ? next[F_##name] : find(F_##name, #name, version))

static void pay(void)
{
    seen_delay_ns = *delay_ns;
    if (runtime)
        runtime->pay_delays();
}

/* A disk is no faster for the program's being so. */
static bool is_stream(long descriptor)
{
    struct stat status = {0};

    return !SYS(SYS_fstat, descriptor, &status) && !S_ISREG(status.st_mode) &&
           !S_ISBLK(status.st_mode) && !S_ISCHR(status.st_mode);
}

static bool was_woken(enum waking waking, int result, long descriptor)
{
    return waking == IF_ZERO       ? result == 0
           : waking == IF_POSITIVE ? result > 0
           : waking == IF_NO_ERROR ? result >= 0
           : waking == IF_STREAM
               ? result >= 0 && *delay_ns != seen_delay_ns && is_stream(descriptor)
               : waking == ALWAYS;
}

/* These two have the arguments first, so that a wrapper's usual way is a few loads and a jump. */
static __attribute__((noinline)) long pay_and_call(PARAMETERS, call *function)
{
    pay();
    return function(ARGUMENTS);
}

static __attribute__((noinline)) long wait_in(PARAMETERS, call *function, enum waking waking)
{
    const struct sonde_runtime *present = runtime;

    if (!present)
        return function(ARGUMENTS);
    present->begin_causal_wait();
    seen_delay_ns = *delay_ns;

    long result = function(ARGUMENTS);
    present->end_causal_wait(was_woken(waking, (int)result, a));
    return result;
}

#define WRAPPER(name) \
    EXPORT call wrap_##name __asm__(#name); \
    long wrap_##name(PARAMETERS)

#define IS_READY(name) likely(*delay_ns == seen_delay_ns && next[F_##name])

#define WRAP_WAKING(name, version) \
    static __attribute__((noinline)) long slow_##name(PARAMETERS) \
    { \
        return pay_and_call(ARGUMENTS, NEXT(name, version)); \
    } \
    WRAPPER(name) \
    { \
        return IS_READY(name) ? next[F_##name](ARGUMENTS) : slow_##name(ARGUMENTS); \
    }

/* It pays before it looks, since the lock may be taken or freed in the pause. */
#define WRAP_LOCKING(name, is_held) \
    static __attribute__((noinline)) long slow_##name(PARAMETERS) \
    { \
        call *function = NEXT(name, NULL); \
\
        pay(); \
        return is_held((void *)a) ? wait_in(ARGUMENTS, function, IF_ZERO) : function(ARGUMENTS); \
    } \
    WRAPPER(name) \
    { \
        return IS_READY(name) && !is_held((void *)a) ? next[F_##name](ARGUMENTS) \
                                                     : slow_##name(ARGUMENTS); \
    }

#define WRAP_WAITING(name, waking, version) \
    WRAPPER(name) \
    { \
        return wait_in(ARGUMENTS, NEXT(name, version), waking); \
    }

WAKING(WRAP_WAKING)
LOCKING(WRAP_LOCKING)
WAITING(WRAP_WAITING)

/* The spinning is no work of the caller's that could be made faster. */
WRAPPER(pthread_spin_lock)
{
    call *function = NEXT(pthread_spin_lock, NULL);

    if (*delay_ns != seen_delay_ns)
        pay();
    if (!runtime || !spin_lock_is_held((void *)a))
        return function(ARGUMENTS);

    bool was_idle = runtime->set_idle(true);
    long result = function(ARGUMENTS);
    runtime->set_idle(was_idle);
    return result;
}

/* Looks everything up now, since dlsym is not safe in a signal handler. */
__attribute__((constructor)) static void start(void)
{
#define FIND_WAKING(name, version) find(F_##name, #name, version);
#define FIND_LOCKING(name, is_held) find(F_##name, #name, NULL);
#define FIND_WAITING(name, waking, version) find(F_##name, #name, version);
    WAKING(FIND_WAKING)
    LOCKING(FIND_LOCKING)
    WAITING(FIND_WAITING)
    FIND_WAKING(pthread_spin_lock, NULL)
    runtime = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;
    if (!runtime)
        return;
    delay_ns = runtime->causal_delay_ns();
    pthread_atfork(pay, NULL, NULL);
}

/* The end of a process wakes its parent. */
__attribute__((destructor)) static void finish(void)
{
    pay();
}
