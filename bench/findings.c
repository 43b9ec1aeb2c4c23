/* One fault of each kind, and its fix: `findings KIND faulty|fixed`. */
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
#define STEPS 50
#define UNIT 1000000L
#define CELLS 4096

/* A chain of dependent steps, which no compiler shortens. */
#define WORKER(name) \
    static KEEP void name(long count) \
    { \
        uint64_t state = 1; \
        for (long i = 0; i < count; i++) \
            state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9 + 1; \
        sink = state; \
    }

static bool is_fixed;
static volatile uint64_t sink;
static uint32_t cells[CELLS];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;

WORKER(advance)
WORKER(make_table)
WORKER(look_up)
WORKER(refine)

static void hot_function(void)
{
    for (int step = 0; step < STEPS; step++) {
        if (!is_fixed || !step)
            make_table(3 * UNIT);
        advance(UNIT);
    }
}

static KEEP uint32_t scaled(uint32_t value)
{
    return value * 3 + 1;
}

static KEEP void scale_all(void)
{
    for (int i = 0; i < CELLS; i++)
        cells[i] = cells[i] * 3 + 1;
}

static void frequent_small_calls(void)
{
    for (int step = 0; step < 1000 * STEPS; step++) {
        if (is_fixed)
            scale_all();
        for (int i = 0; !is_fixed && i < CELLS; i++)
            cells[i] = scaled(cells[i]);
    }
}

static KEEP void by_key(void)
{
    look_up(UNIT / 2);
}

static KEEP void by_name(void)
{
    look_up(is_fixed ? UNIT / 2 : 4 * UNIT);
}

static void context_variance(void)
{
    for (int step = 0; step < STEPS; step++) {
        by_key();
        by_name();
    }
}

/* Its fix is another build. */
static void build_flags(void)
{
    for (int step = 0; step < 800 * STEPS; step++)
        for (int i = 0; i + 1 < CELLS; i++)
            cells[i] = (cells[i] + cells[i + 1] + (uint32_t)step) / 2;
    sink = cells[0];
}

static void on_two_threads(void *(*body)(void *))
{
    pthread_t other;

    pthread_create(&other, NULL, body, &other);
    body(NULL);
    pthread_join(other, NULL);
}

static KEEP void *update(void *is_other)
{
    for (int step = 0; step < STEPS; step++) {
        if (is_fixed)
            advance(2 * UNIT);
        pthread_mutex_lock(&mutex);
        advance(is_fixed ? 1 : 2 * UNIT);
        pthread_mutex_unlock(&mutex);
    }
    return is_other;
}

static void lock_contention(void)
{
    on_two_threads(update);
}

static long share_of(bool is_late)
{
    return is_fixed ? 3 * UNIT : is_late ? 5 * UNIT : UNIT;
}

static void *take_steps(void *is_other)
{
    for (int step = 0; step < STEPS; step++) {
        refine(share_of(is_other));
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void thread_imbalance(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    on_two_threads(take_steps);
}

#ifdef WITH_MPI
static void rank_imbalance(void)
{
    int rank;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < STEPS; step++) {
        refine(share_of(rank));
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
#endif

static void *compute(void *is_other)
{
    advance(3L * STEPS * UNIT);
    return is_other;
}

static void oversubscription(void)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (!is_fixed)
        sched_setaffinity(0, sizeof(one), &one);
    on_two_threads(compute);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {
        {"hot_function", hot_function},         {"frequent_small_calls", frequent_small_calls},
        {"context_variance", context_variance}, {"build_flags", build_flags},
        {"lock_contention", lock_contention},   {"thread_imbalance", thread_imbalance},
        {"oversubscription", oversubscription},
#ifdef WITH_MPI
        {"rank_imbalance", rank_imbalance},
#endif
    };

    for (size_t i = 0; argc == 3 && i < sizeof(kinds) / sizeof(kinds[0]); i++) {
        if (!strcmp(argv[1], kinds[i].name)) {
            is_fixed = !strcmp(argv[2], "fixed");
            kinds[i].run();
            return 0;
        }
    }
    return 2;
}
