/* Reads the state of glibc's locks and barriers, as they have been laid out since 2.25. */
#pragma once

#include <linux/futex.h>
#include <pthread.h>

#include "base/common.h"

#define PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

enum {
    MUTEX_TYPE = 3,
    MUTEX_ROBUST = 16,
    MUTEX_INHERITS_PRIORITY = 32,
    MUTEX_HAS_CEILING = 64,
    MUTEX_BELOW_CEILING = (1 << 19) - 1,
};

/* Only for these does a trylock that succeeds leave all as the lock would have. */
static inline bool mutex_is_plain(const pthread_mutex_t *mutex)
{
    return !(PEEK(mutex->__data.__kind) &
             (MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY | MUTEX_HAS_CEILING));
}

static inline bool mutex_is_held(const pthread_mutex_t *mutex)
{
    bool has_ceiling = PEEK(mutex->__data.__kind) & MUTEX_HAS_CEILING;

    return PEEK(mutex->__data.__lock) & (has_ceiling ? MUTEX_BELOW_CEILING : FUTEX_TID_MASK);
}

/* The thread that can lock it again and not wait; 0 if there is none. */
static inline int mutex_relocker(const pthread_mutex_t *mutex)
{
    int type = PEEK(mutex->__data.__kind) & MUTEX_TYPE;

    return type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK
               ? PEEK(mutex->__data.__owner)
               : 0;
}

/* A phase bit, the writer's bit, and then the count of readers. */
#define RWLOCK_HAS_WRITER 2U

static inline bool rwlock_has_writer(const pthread_rwlock_t *lock)
{
    return PEEK(lock->__data.__readers) & RWLOCK_HAS_WRITER;
}

static inline bool rwlock_is_held(const pthread_rwlock_t *lock)
{
    return PEEK(lock->__data.__readers) >= RWLOCK_HAS_WRITER;
}

static inline int rwlock_writer(const pthread_rwlock_t *lock)
{
    return PEEK(lock->__data.__cur_writer);
}

/* On x86-64 it counts down from 1. */
static inline bool spin_lock_is_held(const pthread_spinlock_t *lock)
{
    return PEEK(*lock) != 1;
}

struct glibc_barrier {
    unsigned entered, released, count;
    int is_shared;
};
