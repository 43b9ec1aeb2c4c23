/* Waits in every way while another thread runs `hot`, and prints all that a pause might change. */
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROUNDS 25

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_spinlock_t spin_lock;
static pthread_barrier_t barrier;
static sem_t semaphore;
static int ends[2], turn, word;
static atomic_int faults, serials;

#define EXPECT(truth) ((truth) ? 0 : (faults++, printf("line %d\n", __LINE__)))

__attribute__((noinline)) static void hot(void)
{
    for (volatile int i = 0; i < 1000000; i++)
        ;
}

static void meet(void)
{
    errno = EDOM;
    serials += pthread_barrier_wait(&barrier) != 0;
    EXPECT(!pthread_rwlock_wrlock(&rwlock) && !pthread_rwlock_unlock(&rwlock));
    EXPECT(!pthread_spin_lock(&spin_lock) && !pthread_spin_unlock(&spin_lock));
    EXPECT(errno == EDOM);
}

static void *follow(void *result)
{
    sigset_t mask;
    char byte;

    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    for (int round = 1; round <= ROUNDS; round++) {
        EXPECT(!usleep(500) && !poll(NULL, 0, 1));
        EXPECT(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &(struct timespec){0, 1000}) == -1 &&
               errno == ETIMEDOUT);
        EXPECT(!sem_wait(&semaphore) && read(ends[0], &byte, 1) == 1);
        pthread_mutex_lock(&mutex);
        while (turn < round)
            EXPECT(!pthread_cond_wait(&condition, &mutex));
        EXPECT(pthread_cond_timedwait(&condition, &mutex, &(struct timespec){0}) != EINTR);
        pthread_mutex_unlock(&mutex);
        meet();
    }
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    EXPECT(sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGTERM));
    return result;
}

static void *wait_for_ever(void *unused)
{
    sem_wait(&semaphore);
    return unused;
}

static void lead(void)
{
    for (int round = 1; round <= ROUNDS; round++) {
        hot();
        sem_post(&semaphore);
        hot();
        EXPECT(write(ends[1], "x", 1) == 1);
        pthread_mutex_lock(&mutex);
        hot();
        turn = round;
        pthread_cond_signal(&condition);
        pthread_mutex_unlock(&mutex);
        meet();
    }
}

static int count_in_a_team(void)
{
    int count = 0;

#pragma omp parallel num_threads(2)
    for (int round = 0; round < 5; round++) {
#pragma omp single
#pragma omp task
        hot();
#pragma omp critical
        count++;
    }
    return count;
}

int main(void)
{
    pthread_t thread;
    void *result;
    int status;

    EXPECT(!pipe(ends) && !sem_init(&semaphore, 0, 0) && !pthread_spin_init(&spin_lock, 0));
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, follow, &turn);
    lead();
    EXPECT(!pthread_join(thread, &result) && result == &turn);

    pthread_create(&thread, NULL, wait_for_ever, NULL);
    hot();
    pthread_cancel(thread);
    EXPECT(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);

    if (!fork()) {
        hot();
        _exit(7);
    }
    EXPECT(wait(&status) > 0 && WEXITSTATUS(status) == 7);
    printf("%d faults, %d meetings, %d counted\n", faults, serials, count_in_a_team());
    return 0;
}
