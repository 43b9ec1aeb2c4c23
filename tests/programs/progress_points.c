/* Visits each kind of progress point 1,000 times in each of 3 threads and a forked child. */
#include <coz.h>
#include <pthread.h>
#include <rocprofiler-systems/causal.h>
#include <sonde.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sink;

__attribute__((noinline)) static int handle_request(int number)
{
    sink = number;
    return sink * 3 + 1;
}

static inline __attribute__((always_inline)) void always_inlined(int number)
{
    sink += number;
}

/* One byte, with no padding that a jump could take. */
void too_small(void);
__asm__(".text\n"
        ".type before_it, @function; before_it: ret; .size before_it, 1\n"
        ".type too_small, @function; too_small: ret; .size too_small, 1\n"
        ".type after_it, @function; after_it: ret; .size after_it, 1\n");

static void *work(void *unused)
{
    for (int i = 0; i < 1000; i++) {
        ROCPROFSYS_CAUSAL_BEGIN("request")
        COZ_BEGIN("coz request");
        always_inlined(handle_request(i));
        too_small();
        COZ_END("coz request");
        ROCPROFSYS_CAUSAL_END("request")
        sonde_progress("ours");
        ROCPROFSYS_CAUSAL_PROGRESS_NAMED("theirs")
        COZ_PROGRESS_NAMED("coz");
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[2];
    char name[32];

    work(NULL);
    if (!fork())
        _exit(work(NULL) != NULL);
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    wait(NULL);
    ROCPROFSYS_CAUSAL_BEGIN("request")
    for (int i = 0; argc > 1 && i < 300; i++) {
        snprintf(name, sizeof(name), "%s %d", argv[1], i);
        ROCPROFSYS_CAUSAL_BEGIN(name)
        ROCPROFSYS_CAUSAL_END(name)
    }
    sonde_progress("last");
    puts(dlsym(RTLD_DEFAULT, "_coz_get_counter") ? "Coz is here" : "no Coz");
    return 0;
}
