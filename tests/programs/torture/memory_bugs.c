/* Bugs for AddressSanitizer and LeakSanitizer to find, each after a while of sound work. */
#include <pthread.h>

#include "../harness.h"

static char *volatile block;

static KEEP void *allocates(void *size)
{
    work(0.05);
    block = malloc((size_t)size);
    return NULL;
}

static KEEP void allocate_in_thread(size_t size)
{
    pthread_t thread;

    CHECK(!pthread_create(&thread, NULL, allocates, (void *)size));
    pthread_join(thread, NULL);
}

static KEEP void uses_after_free(void)
{
    allocate_in_thread(10);
    free(block);
    block[1] = 1; /* NOLINT: this is the test */
}

static KEEP void leaks(void)
{
    allocate_in_thread(123);
    allocate_in_thread(1);
}

static KEEP void follows_null(void)
{
    work(0.05);
    *block = 1;
}

MAIN(MODE(uses_after_free), MODE(leaks), MODE(follows_null))
