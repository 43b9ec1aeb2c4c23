/* Locks of every kind, used in known ways. */
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <threads.h>

#include "harness.h"

#define MOST_THREADS 4

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spin_lock;
static pthread_barrier_t barrier;
static mtx_t c11_mutex;
static _Atomic int turn;

static void in_threads(int count, void *(*routine)(void *))
{
    pthread_t threads[MOST_THREADS];

    for (int i = 0; i < count; i++)
        CHECK(!pthread_create(&threads[i], NULL, routine, NULL));
    for (int i = 0; i < count; i++)
        CHECK(!pthread_join(threads[i], NULL));
}

static void await_turn(int wanted)
{
    while (turn < wanted)
        usleep(200);
}

/* Holds each lock until a while after the main thread has said that it will ask for it. */
static void *hold_each(void *unused)
{
    CHECK(!pthread_mutex_lock(&mutex) && !pthread_rwlock_wrlock(&rwlock));
    CHECK(!pthread_spin_lock(&spin_lock) && mtx_lock(&c11_mutex) == thrd_success);
    turn = 1;
    for (int step = 2; step <= 5; step++) {
        await_turn(step);
        usleep(100000);
        CHECK(!(step == 2   ? pthread_mutex_unlock(&mutex)
                : step == 3 ? pthread_rwlock_unlock(&rwlock)
                : step == 4 ? pthread_spin_unlock(&spin_lock)
                            : mtx_unlock(&c11_mutex)));
    }
    return unused;
}

#define TIMED(function, lock) \
    do { \
        double began = seconds_on(CLOCK_MONOTONIC); \
        turn++; \
        errno = EDOM; \
        CHECK(!function(lock) && errno == EDOM); \
        printf(#function " %f\n", seconds_on(CLOCK_MONOTONIC) - began); \
    } while (0)

static void waits_once_for_each(void)
{
    pthread_t holder;

    CHECK(!pthread_spin_init(&spin_lock, 0) && mtx_init(&c11_mutex, mtx_plain) == thrd_success);
    CHECK(!pthread_create(&holder, NULL, hold_each, NULL));
    await_turn(1);
    TIMED(pthread_mutex_lock, &mutex);
    TIMED(pthread_rwlock_rdlock, &rwlock);
    TIMED(pthread_spin_lock, &spin_lock);
    TIMED(mtx_lock, &c11_mutex);
    CHECK(!pthread_join(holder, NULL));
}

static void *use_free_locks(void *unused)
{
    for (int i = 0; i < 100; i++) {
        CHECK(!pthread_mutex_lock(&mutex) && pthread_mutex_trylock(&mutex) == EBUSY);
        CHECK(!pthread_mutex_unlock(&mutex));
        CHECK(!pthread_rwlock_rdlock(&rwlock) && !pthread_rwlock_unlock(&rwlock));
        CHECK(!pthread_rwlock_wrlock(&rwlock) && !pthread_rwlock_unlock(&rwlock));
        CHECK(!pthread_spin_lock(&spin_lock) && !pthread_spin_unlock(&spin_lock));
    }
    return unused;
}

static void never_waits(void)
{
    CHECK(!pthread_spin_init(&spin_lock, 0));
    in_threads(1, use_free_locks);
}

static void *meet(void *unused)
{
    for (int i = 0; i < 5; i++)
        turn += pthread_barrier_wait(&barrier) != 0;
    return unused;
}

static void meets(void)
{
    for (int i = 0; i < 2; i++) {
        CHECK(!pthread_barrier_init(&barrier, NULL, 3));
        in_threads(3, meet);
        CHECK(!pthread_barrier_destroy(&barrier));
    }
    CHECK(turn == 10);
}

static void *die_holding(void *lock)
{
    CHECK(!pthread_mutex_lock(lock));
    return NULL;
}

/* Prints what each call gives. It runs in a second thread, as glibc treats a lone one apart. */
static void *try_each_kind(void *unused)
{
    const int types[] = {PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_RECURSIVE};
    const int protocols[] = {PTHREAD_PRIO_NONE, PTHREAD_PRIO_INHERIT, PTHREAD_PRIO_PROTECT};
    const struct timespec bad = {.tv_nsec = -1};
    pthread_mutexattr_t attributes;
    pthread_mutex_t lock;
    pthread_t owner;

    for (int kind = 0; kind < 12; kind++) {
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_settype(&attributes, types[kind % 2]);
        pthread_mutexattr_setprotocol(&attributes, protocols[kind % 3]);
        pthread_mutexattr_setrobust(&attributes, kind / 6);
        if (pthread_mutex_init(&lock, &attributes))
            continue;
        for (int i = 0; i < 5; i++)
            printf("%d ", i < 2 ? pthread_mutex_lock(&lock) : pthread_mutex_unlock(&lock));
        if (kind / 6) {
            CHECK(!pthread_create(&owner, NULL, die_holding, &lock) && !pthread_join(owner, NULL));
            CHECK(pthread_mutex_lock(&lock) == EOWNERDEAD && !pthread_mutex_unlock(&lock));
            for (int i = 0; i < 2; i++)
                CHECK(pthread_mutex_lock(&lock) == ENOTRECOVERABLE);
        }
        printf("%d\n", pthread_mutex_destroy(&lock));
    }
    CHECK(pthread_rwlock_timedwrlock(&rwlock, &bad) == EINVAL && !pthread_rwlock_wrlock(&rwlock));
    CHECK(pthread_rwlock_rdlock(&rwlock) == EDEADLK && pthread_rwlock_wrlock(&rwlock) == EDEADLK);
    return unused;
}

static void uses_each_kind(void)
{
    in_threads(1, try_each_kind);
}

static void shares_with_a_child(void)
{
    pthread_mutex_t *lock = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    int status;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    CHECK(!pthread_mutex_init(lock, &attributes) && !pthread_mutex_lock(lock));
    CHECK(pthread_mutex_lock(lock) == EDEADLK);
    if (!fork())
        _exit(pthread_mutex_timedlock(lock, &(struct timespec){1, 0}) != ETIMEDOUT);
    CHECK(wait(&status) > 0 && !status);
}

/* Each of these is a wait, which ends at once. */
static KEEP void times_out(void)
{
    for (int i = 0; i < 20000; i++)
        CHECK(pthread_mutex_timedlock(&mutex, &(struct timespec){-1, 0}) == ETIMEDOUT);
}

static void *time_out(void *unused)
{
    times_out();
    return unused;
}

static void waits_very_often(void)
{
    CHECK(!pthread_mutex_lock(&mutex));
    in_threads(2, time_out);
    times_out();
}

static void *join_forever(void *thread)
{
    pthread_join(*(pthread_t *)thread, NULL);
    return NULL;
}

static sigjmp_buf way_out;

static void wait_and_jump(int signal)
{
    (void)signal;
    CHECK(pthread_mutex_timedlock(&mutex, &(struct timespec){-1, 0}) == ETIMEDOUT);
    siglongjmp(way_out, 1);
}

static void leaves_waits(void)
{
    pthread_t self = pthread_self(), joiner;
    void *result;

    CHECK(!pthread_create(&joiner, NULL, join_forever, &self) && !pthread_cancel(joiner));
    CHECK(!pthread_join(joiner, &result) && result == PTHREAD_CANCELED);
    CHECK(!pthread_mutex_lock(&mutex));
    signal(SIGALRM, wait_and_jump);
    if (!sigsetjmp(way_out, 1)) {
        ualarm(100000, 0);
        pthread_mutex_lock(&mutex);
    }
}

static KEEP void take_lock(void)
{
    CHECK(!pthread_mutex_lock(&mutex));
}

/* It sleeps, so that the load of the machine does not change what the lock costs. */
static KEEP void update_table(bool is_locked)
{
    if (is_locked)
        take_lock();
    usleep(20000);
    if (is_locked)
        CHECK(!pthread_mutex_unlock(&mutex));
}

static void *update(void *unused)
{
    for (int i = 0; i < 4; i++)
        update_table(!strcmp(arguments[0], "locked"));
    return unused;
}

static void contends(void)
{
    double began = seconds_on(CLOCK_MONOTONIC);

    for (int generation = 0; generation < 2; generation++)
        in_threads(4, update);
    printf("%f\n", seconds_on(CLOCK_MONOTONIC) - began);
}

static void *stay_busy(void *unused)
{
    for (double end = seconds_on(CLOCK_MONOTONIC) + 0.5; seconds_on(CLOCK_MONOTONIC) < end;)
        if (!strcmp(arguments[1], "asleep"))
            usleep(100000);
    return unused;
}

/* The number of threads, and what they do. */
static void shares_one_cpu(void)
{
    cpu_set_t cpus;
    int first = 0;

    CHECK(!sched_getaffinity(0, sizeof(cpus), &cpus));
    while (!CPU_ISSET(first, &cpus))
        first++;
    CPU_ZERO(&cpus);
    CPU_SET(first, &cpus);
    CHECK(!sched_setaffinity(0, sizeof(cpus), &cpus));
    in_threads((int)strtol(arguments[0], NULL, 10), stay_busy);
    printf("%d\n", first);
}

MAIN(MODE(waits_once_for_each), MODE(never_waits), MODE(meets), MODE(uses_each_kind),
     MODE(shares_with_a_child), MODE(waits_very_often), MODE(leaves_waits), MODE(contends),
     MODE(shares_one_cpu))
