/* Records the calls of the threads library that wrappers.c hands over. */
#pragma once

#include <pthread.h>

#include "runtime/plugin.h"
#include "runtime/sys.h"

/* glibc runs these on cancellation and on longjmp, with no need for libgcc. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
                           void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);
FIRST_GLIBC_VERSION(_pthread_cleanup_push);
FIRST_GLIBC_VERSION(_pthread_cleanup_pop);

/* Every function that is wrapped takes at most three integers or pointers. */
typedef int thread_function(void *, long, long);

/* A thread adds up its waits apart for each of these. */
enum lock_use { USE_MUTEX, USE_READING, USE_WRITING, USE_SPINNING, USE_COUNT };

struct call {
    thread_function *function;
    void *object;
    long second, third;
    uint32_t name;
    const void *return_address;
};

extern const struct sonde_runtime *runtime;

void calls_prepare_process(void);
/* The calling thread's id, as glibc keeps it in a lock. */
int calls_thread_id(void);

/* Each makes the call and gives its result. `exchange` may be NULL. */
int call_as_region(const struct call *call, uint64_t site, const struct exchange *exchange);
/* For a lock that is held. However many there are, only a few thousand a second become regions. */
int call_as_lock_wait(const struct call *call, enum lock_use use);

static inline int call_plainly(const struct call *call)
{
    return call->function(call->object, call->second, call->third);
}

static inline struct exchange call_lock_exchange(const struct call *call)
{
    return (struct exchange){EXCHANGE_LOCK, EXCHANGE_NO_PEER, .group = (uintptr_t)call->object};
}
