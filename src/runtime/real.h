/* The functions behind the runtime's wrappers. */
#pragma once

#include "base/common.h"

#define REAL_FUNCTIONS(X) \
    X(__longjmp_chk, NULL) \
    X(_exit, NULL) \
    X(_Fork, NULL) \
    X(_longjmp, NULL) \
    X(clone, NULL) \
    X(dlclose, NULL) \
    X(execve, NULL) \
    X(execvpe, NULL) \
    X(longjmp, NULL) \
    X(popen, NULL) \
    X(posix_spawn, "GLIBC_2.15") \
    X(posix_spawnp, "GLIBC_2.15") \
    X(prctl, NULL) \
    X(pthread_cancel, NULL) \
    X(pthread_create, NULL) \
    X(pthread_sigmask, NULL) \
    X(setcontext, NULL) \
    X(sigaction, NULL) \
    X(siglongjmp, NULL) \
    X(sigprocmask, NULL) \
    X(swapcontext, NULL) \
    X(syscall, NULL) \
    X(system, NULL) \
    X(thrd_create, NULL)

enum real_function {
#define X(name, version) REAL_##name,
    REAL_FUNCTIONS(X)
#undef X
        REAL_COUNT
};

void *real_function(enum real_function function);
/* Looks them all up now: dlsym is not safe in a signal handler or after vfork. */
void real_find_all(void);

#define REAL(name) ((__typeof__(name) *)real_function(REAL_##name))
