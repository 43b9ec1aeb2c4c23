/* System calls made directly: safe in signal handlers, and invisible to errno and sanitizers. */
#pragma once

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/clock.h"

#if defined(__x86_64__)
#include "runtime/arch/x86_64/cpu.h"
#else
#error "Sonde supports x86-64 only"
#endif

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#define SYS_ARGUMENTS(a, b, c, d, e, f, ...) \
    (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define SYS_PADDED(number, ...) cpu_syscall(number, SYS_ARGUMENTS(__VA_ARGS__))
/* SYS(SYS_name, arguments...) gives the result, or -errno. */
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* The result of a call that gives an address; NULL if it failed. */
static inline void *sys_address(long result)
{
    return (unsigned long)result > -4096UL ? NULL : (void *)result;
}

static inline void *sys_allocate(size_t size)
{
    return sys_address(SYS(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

static inline uint64_t sys_clock_ns(clockid_t clock)
{
    struct timespec now = {0};

    SYS(SYS_clock_gettime, clock, &now);
    return ns_of_timespec(now);
}

/* The soft limit; none if it cannot be read. */
static inline uint64_t sys_limit(int resource)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};

    SYS(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

/* Blocks every signal, glibc's own too, and gives the mask to restore. */
static inline uint64_t sys_block_signals(void)
{
    uint64_t all = ~0ULL, before = 0;

    SYS(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all));
    return before;
}

static inline void sys_restore_signals(uint64_t mask)
{
    SYS(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

/* Sleeps while `*word` is `seen`. The word may be shared between processes. */
static inline void sys_futex_wait(_Atomic uint32_t *word, uint32_t seen, uint64_t timeout_ns)
{
    struct timespec timeout = timespec_of_ns(timeout_ns);

    SYS(SYS_futex, word, FUTEX_WAIT, seen, &timeout);
}

static inline void sys_futex_wake(_Atomic uint32_t *word)
{
    SYS(SYS_futex, word, FUTEX_WAKE, 1);
}

/* The kernel reads a new signal mask before it notices that the request makes no sense. */
static inline bool sys_is_readable(uintptr_t address)
{
    const long invalid_request = -22;
    uintptr_t page = address & ~(CPU_PAGE_SIZE - 1);

    return page && SYS(SYS_rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) == invalid_request;
}
