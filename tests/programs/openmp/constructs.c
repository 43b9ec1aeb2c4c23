/* OpenMP's constructs, each a known number of times. A test finds a line by the word after it. */
#include <stdatomic.h>
#include <sys/wait.h>

#include "../harness.h"

/* Room for either runtime's lock. */
typedef long lock[4];

int omp_get_thread_num(void);
void omp_set_max_active_levels(int levels);
void omp_init_lock(lock held);
void omp_set_lock(lock held);
void omp_unset_lock(lock held);

static atomic_long total;

static void teams(void)
{
    for (int i = 0; i < 5; i++) {
#pragma omp parallel num_threads(3) /* outer */
        {
            total++;
#pragma omp barrier /* explicit */
#pragma omp for schedule(dynamic)
            for (int j = 0; j < 30; j++)
                total += j;
            total++;
        }
    }
#pragma omp parallel num_threads(1) /* alone */
    total++;
    printf("%ld\n", total);
}

static void combined(void)
{
#pragma omp parallel for num_threads(2) schedule(dynamic, 3)
    for (int i = 0; i < 100; i++)
        total += i;
#pragma omp parallel for num_threads(2) schedule(guided)
    for (int i = 0; i < 100; i += 2)
        total += i;
#pragma omp parallel for num_threads(2) schedule(runtime)
    for (int i = 100; i > 0; i -= 3)
        total += i;
#pragma omp parallel sections num_threads(2)
    {
        total += 1000;
#pragma omp section
        total += 2000;
    }
    printf("%ld\n", total);
}

static void nested(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    for (int i = 0; i < 3; i++) {
#pragma omp parallel num_threads(2)
        {
            total++;
#pragma omp barrier
        }
#pragma omp barrier
    }
    printf("%ld\n", total);
}

static long fibonacci(int n)
{
    long first = 0, second = 0;

    if (n < 2)
        return n;
#pragma omp task shared(first) /* first */
    first = fibonacci(n - 1);
#pragma omp task shared(second) /* second */
    second = fibonacci(n - 2);
#pragma omp taskwait
    return first + second;
}

static void tasks(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        printf("%ld\n", fibonacci(12));
#pragma omp taskloop num_tasks(7)
        for (int i = 0; i < 70; i++)
            total += i;
#pragma omp taskgroup
        {
#pragma omp task if (0)
            total++;
        }
    }
    printf("%ld\n", total);
}

static void untied(void)
{
#pragma omp parallel num_threads(3)
    for (int i = 0; i < 1000; i++) {
#pragma omp task untied
        {
            total++;
#pragma omp taskyield
#pragma omp task
            total++;
#pragma omp taskwait
        }
    }
    printf("%ld\n", total);
}

static void reductions(void)
{
    long sum = 0;

#pragma omp parallel num_threads(2) reduction(task, + : sum)
    {
#pragma omp task in_reduction(+ : sum)
        sum += 21;
    }
    printf("%ld\n", sum);
}

static void cancelled(void)
{
    for (int i = 0; i < 4; i++) {
#pragma omp parallel num_threads(3)
        {
#pragma omp for schedule(static)
            for (int j = 0; j < 100; j++) {
#pragma omp cancel for if (j == 5)
            }
            total++;
        }
    }
#pragma omp parallel num_threads(3)
    {
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
        total++;
    }
    printf("%ld\n", total);
}

/* The second thread asks while the first holds on. */
static void contended(void)
{
    static atomic_int step;
    static lock held;

    omp_init_lock(held);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        omp_set_lock(held);
#pragma omp critical
        {
            for (step = 1; step != 2;)
                usleep(100);
            usleep(100000);
        }
        while (step != 3)
            usleep(100);
        usleep(100000);
        omp_unset_lock(held);
    } else {
        while (step != 1)
            usleep(100);
        step = 2;
#pragma omp critical /* entering */
        step = 3;
        omp_set_lock(held); /* locking */
        omp_unset_lock(held);
    }
}

static void free_locks(void)
{
    for (int i = 0; i < 100000; i++) {
#pragma omp critical(name)
        total++;
    }
}

static void idle_between(void)
{
    for (int i = 0; i < 2; i++) {
#pragma omp parallel num_threads(2)
        total++;
        usleep(150000);
    }
}

/* libgomp's threads do not outlive a fork, so the child's team is of one. */
static void forked(void)
{
#pragma omp parallel num_threads(2)
    total++;

    pid_t child = fork();
#pragma omp parallel num_threads(child ? 2 : 1)
    total++;
    if (!child)
        exit(0);

    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && !status);
}

static void keeps_errno(void)
{
#pragma omp parallel num_threads(1)
    total++;
    errno = EDOM;
#pragma omp parallel num_threads(1)
    {
#pragma omp task
        total++;
#pragma omp barrier
    }
    printf("%d\n", errno);
}

MAIN(MODE(teams), MODE(combined), MODE(nested), MODE(tasks), MODE(untied), MODE(reductions),
     MODE(cancelled), MODE(contended), MODE(free_locks), MODE(idle_between), MODE(forked),
     MODE(keeps_errno))
