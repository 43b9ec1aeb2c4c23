/*
 * deep SECONDS HZ [floor]: spins under 34 frames, watching the cycle counter for the gaps that HZ
 * samples a second leave, and prints the median one in microseconds.
 *
 * With `floor`, an empty handler takes the place of Sonde's in every other turn, and its median is
 * printed too. What an interrupt costs drifts by more than a sample does, so the two must
 * alternate.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>

#define SHORTEST_GAP_TICKS 2000
#define MOST_GAPS 1000000
#define TURN_SECONDS 0.04
#define SONDE_SIGNAL 32
#define KEEP __attribute__((noinline))

static struct gaps {
    uint32_t ticks[MOST_GAPS];
    size_t count;
} sampled, empty, *gaps;
static uint64_t end_tick;

static KEEP void spin(void)
{
    for (uint64_t last = __builtin_ia32_rdtsc(), now = last; now < end_tick; last = now) {
        now = __builtin_ia32_rdtsc();
        if (now - last > SHORTEST_GAP_TICKS && gaps->count < MOST_GAPS)
            gaps->ticks[gaps->count++] = (uint32_t)(now - last);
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
/* clang-format off */
#define SEVEN(name, inner) \
    LEVEL(name##1, inner) LEVEL(name##2, name##1) LEVEL(name##3, name##2) LEVEL(name##4, name##3) \
    LEVEL(name##5, name##4) LEVEL(name##6, name##5) LEVEL(name, name##6)
/* clang-format on */

/* With spin, main and the three frames of glibc's start-up, 34. */
SEVEN(fourth, spin)
SEVEN(third, fourth)
SEVEN(second, third)
SEVEN(first, second)
LEVEL(top, first)

static void do_nothing(void)
{
}

/* Through glibc's own syscall(), since the one in front of it is Sonde's. */
static void swap_handler(void)
{
    static void (*other)(void) = do_nothing;
    long (*call)(long, ...) = dlsym(dlopen("libc.so.6", RTLD_NOW), "syscall");
    struct {
        void (*handler)(void);
        unsigned long rest[3];
    } action;

    call(SYS_rt_sigaction, SONDE_SIGNAL, NULL, &action, sizeof(long));

    void (*present)(void) = action.handler;
    action.handler = other;
    other = present;
    call(SYS_rt_sigaction, SONDE_SIGNAL, &action, NULL, sizeof(long));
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

/* Other interruptions are mostly shorter, so the samples are the longest gaps. */
static double median_ticks(struct gaps *of, size_t samples)
{
    qsort(of->ticks, of->count, sizeof(of->ticks[0]), compare);
    return of->count ? of->ticks[of->count - (of->count < samples ? of->count : samples) / 2 - 1]
                     : 0;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;

    double rate = ticks_per_us(), seconds = strtod(argv[1], NULL);
    size_t samples = (size_t)(seconds * strtod(argv[2], NULL)), kinds = argc > 3 ? 2 : 1;
    for (size_t turn = 0; turn < kinds * (size_t)(seconds / TURN_SECONDS); turn++) {
        gaps = turn % kinds ? &empty : &sampled;
        end_tick = __builtin_ia32_rdtsc() + (uint64_t)(TURN_SECONDS * 1e6 * rate);
        top();
        if (kinds == 2)
            swap_handler();
    }
    printf("%f %f\n", median_ticks(&sampled, samples) / rate, median_ticks(&empty, samples) / rate);
    return 0;
}
