#include "base/threads.h"

#include <signal.h>

int thread_start(pthread_t *thread, void *(*work)(void *context), void *context)
{
    sigset_t all, before;
    pthread_t detached;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int failure = pthread_create(thread ? thread : &detached, NULL, work, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure && !thread)
        pthread_detach(detached);
    return -failure;
}
