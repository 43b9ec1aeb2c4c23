/*
 * deep SECONDS HZ [timer|perf]: spins under 34 frames, watching the cycle counter for the gaps that
 * HZ samples a second leave, and prints the median one in microseconds. The last argument arms an
 * empty handler on that kind of timer, for the floor.
 */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SHORTEST_GAP_TICKS 2000
#define MOST_GAPS 1000000
#define KEEP __attribute__((noinline))

static uint32_t gaps[MOST_GAPS];
static size_t gap_count;
static uint64_t end_tick;

static KEEP void spin(void)
{
    for (uint64_t last = __builtin_ia32_rdtsc(), now = last; now < end_tick; last = now) {
        now = __builtin_ia32_rdtsc();
        if (now - last > SHORTEST_GAP_TICKS && gap_count < MOST_GAPS)
            gaps[gap_count++] = (uint32_t)(now - last);
    }
}

/* Different functions, so that no unwinder gets by on one cached rule. */
#define LEVEL(name, inner) \
    static KEEP void name(void) \
    { \
        volatile char frame[40 + __COUNTER__]; \
        frame[0] = 0; \
        inner(); \
        frame[1] = frame[0]; \
    }
#define SEVEN(name, inner) \
    LEVEL(name##1, inner) \
    LEVEL(name##2, name##1) LEVEL(name##3, name##2) LEVEL(name##4, name##3) \
        LEVEL(name##5, name##4) LEVEL(name##6, name##5) LEVEL(name, name##6)

/* With spin, main and the three frames of glibc's start-up, 34. */
SEVEN(fourth, spin)
SEVEN(third, fourth)
SEVEN(second, third)
SEVEN(first, second)
LEVEL(top, first)

static void do_nothing(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
}

static int arm(const char *kind, long hertz)
{
    struct timespec period = {.tv_nsec = 1000000000 / hertz};
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof(attributes),
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .sample_period = (uint64_t)period.tv_nsec,
                                         .exclude_kernel = 1};
    struct sigevent delivery = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN, ._sigev_un._tid = getpid()};
    timer_t timer;

    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = do_nothing, .sa_flags = SA_SIGINFO},
              NULL);
    if (!strcmp(kind, "timer"))
        return timer_create(CLOCK_THREAD_CPUTIME_ID, &delivery, &timer) ||
               timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);

    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    return fd < 0 || fcntl(fd, F_SETSIG, SIGRTMIN) ||
           fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, getpid()}) ||
           fcntl(fd, F_SETFL, O_ASYNC);
}

static double ticks_per_us(void)
{
    struct timespec start, now;
    double us;

    clock_gettime(CLOCK_MONOTONIC, &start);

    uint64_t first = __builtin_ia32_rdtsc();
    do {
        clock_gettime(CLOCK_MONOTONIC, &now);
        us =
            (double)(now.tv_sec - start.tv_sec) * 1e6 + (double)(now.tv_nsec - start.tv_nsec) / 1e3;
    } while (us < 5000);
    return (double)(__builtin_ia32_rdtsc() - first) / us;
}

static int compare(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

int main(int argc, char **argv)
{
    double rate = ticks_per_us();

    if (argc < 3 || (argc > 3 && arm(argv[3], strtol(argv[2], NULL, 10))))
        return 2;

    double seconds = strtod(argv[1], NULL);
    size_t expected = (size_t)(seconds * strtod(argv[2], NULL));
    end_tick = __builtin_ia32_rdtsc() + (uint64_t)(seconds * 1e6 * rate);
    top();
    qsort(gaps, gap_count, sizeof(gaps[0]), compare);
    /* Other interruptions are mostly shorter, so the samples are the longest gaps. */
    printf("%f\n", gaps[gap_count - (gap_count < expected ? gap_count : expected) / 2 - 1] / rate);
    return 0;
}
