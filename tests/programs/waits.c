/* Waits in known places, and prints how long each took. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>

#include "harness.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t shared_lock = PTHREAD_RWLOCK_INITIALIZER;
static int ends[2];

static KEEP void sleeps(void)
{
    for (int i = 0; i < 30; i++)
        CHECK(!usleep(10000));
}

static KEEP void reads(void)
{
    char byte;

    CHECK(read(ends[0], &byte, 1) == 1);
}

static KEEP void locks(void)
{
    pthread_mutex_lock(&lock);
}

static KEEP void shares_lock(void)
{
    pthread_rwlock_rdlock(&shared_lock);
}

static void *release_slowly(void *unused)
{
    pthread_mutex_lock(&lock);
    pthread_rwlock_wrlock(&shared_lock);
    usleep(600000);
    CHECK(write(ends[1], "", 1) == 1);
    usleep(300000);
    pthread_mutex_unlock(&lock);
    usleep(100000);
    pthread_rwlock_unlock(&shared_lock);
    return unused;
}

static void timed(const char *name, void (*wait)(void))
{
    double began = seconds_on(CLOCK_MONOTONIC);

    wait();
    printf("%s %f\n", name, seconds_on(CLOCK_MONOTONIC) - began);
}

static void known(void)
{
    pthread_t thread;

    CHECK(!pipe(ends));
    pthread_create(&thread, NULL, release_slowly, NULL);
    timed("sleeps", sleeps);
    timed("reads", reads);
    timed("locks", locks);
    timed("shares_lock", shares_lock);
    work(0.2);
    pthread_join(thread, NULL);
}

static void write_to_null(int signal)
{
    CHECK(write(open("/dev/null", O_WRONLY), &signal, 1) == 1);
}

/* The read goes on after a handler has made calls of its own. */
static void with_handler(void)
{
    pthread_t thread;
    sigset_t alarm;

    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    CHECK(!pipe(ends));
    pthread_create(&thread, NULL, release_slowly, NULL);
    sigprocmask(SIG_UNBLOCK, &alarm, NULL);
    signal(SIGALRM, write_to_null);
    ualarm(100000, 100000);
    timed("reads", reads);
}

static void deadlocks(void)
{
    locks();
    puts("ready");
    locks();
}

MAIN(MODE(known), MODE(with_handler), MODE(deadlocks))
