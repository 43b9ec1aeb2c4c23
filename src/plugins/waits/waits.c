/*
 * Preloaded for --sample-realtime: wraps the calls that can block, so that the runtime takes the
 * stack before each. No signal is ever sent to a waiting thread, so no wait is cut short.
 *
 * Every function here takes at most six integers or pointers, so one signature serves for all.
 */
#include <stdio.h>

#include "runtime/glibc_locks.h"
#include "runtime/next.h"
#include "runtime/plugin.h"

typedef long call(long, long, long, long, long, long);

#define PARAMETERS long a, long b, long c, long d, long e, long f
#define ARGUMENTS a, b, c, d, e, f
#define CONDITION_VERSION "GLIBC_2.3.2"

/* Input that is already buffered, and a lock that is free, are far too common to unwind for. */
static bool has_input(long stream)
{
    return !stream || ((FILE *)stream)->_IO_read_ptr < ((FILE *)stream)->_IO_read_end;
}

/* clang-format off */
#define ALWAYS(X) \
    X(sleep) X(usleep) X(nanosleep) X(clock_nanosleep) X(thrd_sleep) \
    X(pause) X(sigsuspend) X(sigwait) X(sigwaitinfo) X(sigtimedwait) \
    X(poll) X(ppoll) X(__poll_chk) X(__ppoll_chk) X(select) X(pselect) \
    X(epoll_wait) X(epoll_pwait) X(epoll_pwait2) \
    X(wait) X(waitpid) X(wait3) X(wait4) X(waitid) X(system) X(pclose) \
    X(read) X(__read_chk) X(readv) X(pread) X(pread64) X(__pread_chk) X(__pread64_chk) \
    X(preadv) X(preadv64) X(write) X(writev) X(pwrite) X(pwrite64) X(pwritev) X(pwritev64) \
    X(open) X(open64) X(openat) X(openat64) X(fopen) X(fopen64) X(fflush) X(fclose) \
    X(fsync) X(fdatasync) X(msync) X(sendfile) X(sendfile64) X(splice) X(copy_file_range) \
    X(flock) X(lockf) X(ioctl) X(eventfd_read) X(getchar) X(__uflow) X(__underflow) \
    X(accept) X(accept4) X(connect) X(getaddrinfo) \
    X(recv) X(__recv_chk) X(recvfrom) X(__recvfrom_chk) X(recvmsg) X(recvmmsg) \
    X(send) X(sendto) X(sendmsg) X(sendmmsg) \
    X(msgrcv) X(msgsnd) X(semop) X(semtimedop) X(mq_receive) X(mq_timedreceive) \
    X(sem_wait) X(sem_timedwait) X(sem_clockwait) \
    X(pthread_join) X(pthread_timedjoin_np) X(pthread_clockjoin_np) X(thrd_join) \
    X(pthread_barrier_wait) X(pthread_cond_clockwait) X(cnd_wait) X(cnd_timedwait) \
    X(pthread_rwlock_timedrdlock) X(pthread_rwlock_timedwrlock)

/* The name, when it cannot block, and its version if glibc has an older one. */
#define SOMETIMES(X) \
    X(pthread_cond_wait, false, CONDITION_VERSION) \
    X(pthread_cond_timedwait, false, CONDITION_VERSION) \
    X(pthread_mutex_lock, !mutex_is_held((void *)a), NULL) \
    X(pthread_mutex_timedlock, !mutex_is_held((void *)a), NULL) \
    X(pthread_mutex_clocklock, !mutex_is_held((void *)a), NULL) \
    X(mtx_lock, !mutex_is_held((void *)a), NULL) \
    X(pthread_rwlock_rdlock, !rwlock_has_writer((void *)a), NULL) \
    X(pthread_rwlock_wrlock, !rwlock_is_held((void *)a), NULL) \
    X(fgetc, has_input(a), NULL) \
    X(getc, has_input(a), NULL) \
    X(fgets, has_input(c), NULL) \
    X(__fgets_chk, has_input(d), NULL) \
    X(getline, has_input(c), NULL) \
    X(getdelim, has_input(d), NULL) \
    X(__getdelim, has_input(d), NULL) \
    X(fread, has_input(d), NULL) \
    X(__fread_chk, has_input(e), NULL)
/* clang-format on */

static const struct sonde_runtime *_Atomic runtime;

static long wait_in(call *function, PARAMETERS)
{
    const struct sonde_runtime *present = runtime;

    if (!present)
        return function(ARGUMENTS);

    uint64_t began = present->wait_begin(function);
    long result = function(ARGUMENTS);
    present->wait_end(began);
    return result;
}

#define WRAP_SOMETIMES(name, cannot_block, version) \
    static call *_Atomic next_##name; \
    static call *find_##name(void) \
    { \
        if (!next_##name) \
            next_##name = next_definition(#name, version); \
        return next_##name; \
    } \
    EXPORT call wrap_##name __asm__(#name); \
    long wrap_##name(PARAMETERS) \
    { \
        call *next = find_##name(); \
        if (!next) \
            return errno = ENOSYS, -1; \
        return (cannot_block) ? next(ARGUMENTS) : wait_in(next, ARGUMENTS); \
    }
#define WRAP_ALWAYS(name) WRAP_SOMETIMES(name, false, NULL)

ALWAYS(WRAP_ALWAYS)
SOMETIMES(WRAP_SOMETIMES)

/* Looks everything up now, since dlsym is not safe in a signal handler. */
__attribute__((constructor)) static void start(void)
{
#define FIND_ALWAYS(name) find_##name();
#define FIND_SOMETIMES(name, cannot_block, version) find_##name();
    ALWAYS(FIND_ALWAYS)
    SOMETIMES(FIND_SOMETIMES)
    runtime = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;
}
