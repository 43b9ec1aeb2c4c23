/* Prints the seconds that two threads take to count under one mutex. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#define STEPS 1000000

static void *count(void *unused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static volatile long total;

    for (int i = 0; i < STEPS; i++) {
        pthread_mutex_lock(&lock);
        for (int inside = 0; inside < 50; inside++)
            total++;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int main(void)
{
    struct timespec began, ended;
    pthread_t thread;

    clock_gettime(CLOCK_MONOTONIC, &began);
    if (pthread_create(&thread, NULL, count, NULL))
        return 1;
    count(NULL);
    pthread_join(thread, NULL);
    clock_gettime(CLOCK_MONOTONIC, &ended);
    printf("%f\n",
           (double)(ended.tv_sec - began.tv_sec) + (double)(ended.tv_nsec - began.tv_nsec) / 1e9);
    return 0;
}
