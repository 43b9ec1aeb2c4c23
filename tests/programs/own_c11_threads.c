/* With LIBRARY, C11's names over pthreads, where success is 1. Without, a program that uses them.
 */
#include <pthread.h>
#include <stdio.h>

int thrd_create(pthread_t *thread, void *(*routine)(void *), void *argument);
int thrd_join(pthread_t thread, int *result);
int mtx_lock(pthread_mutex_t *mutex);
int mtx_trylock(pthread_mutex_t *mutex);
int mtx_unlock(pthread_mutex_t *mutex);

#ifdef LIBRARY
int thrd_create(pthread_t *thread, void *(*routine)(void *), void *argument)
{
    return !pthread_create(thread, NULL, routine, argument);
}

int thrd_join(pthread_t thread, int *result)
{
    *result = 0;
    return !pthread_join(thread, NULL);
}

int mtx_lock(pthread_mutex_t *mutex)
{
    return !pthread_mutex_lock(mutex);
}

int mtx_trylock(pthread_mutex_t *mutex)
{
    return !pthread_mutex_trylock(mutex);
}

int mtx_unlock(pthread_mutex_t *mutex)
{
    return !pthread_mutex_unlock(mutex);
}
#else
static void *count(void *total)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

    *(int *)total += mtx_lock(&mutex);
    mtx_unlock(&mutex);
    return NULL;
}

int main(void)
{
    int total = 0, result;
    pthread_t thread;

    for (int i = 0; i < 20; i++)
        if (!thrd_create(&thread, count, &total) || !thrd_join(thread, &result))
            return 1;
    printf("%d\n", total);
}
#endif
