/* An allocator that locks, and is in use before any preloaded library is ready. */
#include <pthread.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void *malloc(size_t size)
{
    pthread_mutex_lock(&lock);

    void *memory = __libc_malloc(size);
    pthread_mutex_unlock(&lock);
    return memory;
}

__attribute__((constructor)) static void allocate_early(void)
{
    void *volatile memory = malloc(1);

    free(memory);
}
