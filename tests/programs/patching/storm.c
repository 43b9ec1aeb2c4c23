/* Timer signals land anywhere in the calls of several threads. Prints how many calls there were. */
#include "traced.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

#define THREADS 3
#define SIGNALS 2000

static atomic_long handled, stepped;

TRACED void in_handler(void)
{
    handled++;
}

TRACED void handles(int number)
{
    (void)number;
    in_handler();
}

TRACED double step(double value, long count)
{
    EFFECT();
    return count & 1 ? value + 3 : value - 1;
}

static void block_alarms(void)
{
    sigset_t alarms;

    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarms, NULL);
}

TRACED void *thread(void *unused)
{
    double value = 0;
    long count = 0;

    for (; handled < SIGNALS || count & 1; count++)
        value = step(value, count);
    CHECK(value == (double)count);
    stepped += count;
    /* Nothing is recorded after a thread's destructors. */
    block_alarms();
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];

    signal(SIGALRM, handles);
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_create(&threads[i], NULL, thread, NULL));
    block_alarms();
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_join(threads[i], NULL));
    printf("%ld %ld\n", handled, stepped);
    return 0;
}
