/* Threads that work in the background. */
#pragma once

#include <pthread.h>

/* It takes no signals, and is detached if `thread` is NULL. 0, or -errno with no message. */
int thread_start(pthread_t *thread, void *(*work)(void *context), void *context);
