/* Prints the nanoseconds to take and release a free mutex, alone and then beside another thread. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#define PAIRS 2000000
#define ROUNDS 9

static double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *measure(void *unused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    double least = 1e9;

    for (int round = 0; round < ROUNDS; round++) {
        double began = now_ns();

        for (int i = 0; i < PAIRS; i++) {
            pthread_mutex_lock(&lock);
            pthread_mutex_unlock(&lock);
        }

        double ns = (now_ns() - began) / PAIRS;
        least = ns < least ? ns : least;
    }
    printf("%f\n", least);
    return unused;
}

int main(void)
{
    pthread_t thread;

    measure(NULL);
    return pthread_create(&thread, NULL, measure, NULL) || pthread_join(thread, NULL);
}
