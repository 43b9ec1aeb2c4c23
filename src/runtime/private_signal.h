/*
 * The sampling signal. It is the one that glibc reserves for cancelling threads: glibc lets no
 * program handle, ignore, block or wait for it, so every signal that a program can use stays
 * wholly its own. Whatever arrives that is not ours goes on to the handler that we displaced.
 */
#pragma once

#include "runtime/sys.h"

#define PRIVATE_SIGNAL 32
#define PRIVATE_SIGNAL_BIT (1ULL << (PRIVATE_SIGNAL - 1))

/* `sample` says whether the signal was for it. */
void private_signal_install(bool (*sample)(const siginfo_t *, const ucontext_t *));
/* Puts our handler back in front of one that glibc has just installed. Fits `cleanup`. */
void private_signal_reclaim(const int *unused);
void private_signal_unblock(void);

/* For programs that go round glibc with syscall(): they see what they set. Give -errno. */
long private_signal_set_action(const struct cpu_sigaction *action, struct cpu_sigaction *old);
long private_signal_set_mask(long how, const uint64_t *mask, uint64_t *old, bool *blocked);
