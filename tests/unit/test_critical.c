/* Simulated runs, in which what a function's removal would save is known exactly. */
#include "unit.h"

#include <math.h>

#include "analysis/profile.h"
#include "format/folding.h"

/* Each has a string, a label, a location and a stack with its number. */
enum name { MAIN = 1, PROGRAM, LIBGOMP, SPIN, A, B, C, ALLREDUCE, LOCK, SYNC, BIG, SMALL, NAMES };

static const char *const names[NAMES] = {NULL,
                                         "main",
                                         "/app",
                                         "/lib/libgomp.so.1",
                                         "do_spin",
                                         "a",
                                         "b",
                                         "c",
                                         "MPI_Allreduce",
                                         "pthread_mutex_lock",
                                         "cudaDeviceSynchronize",
                                         "big",
                                         "small"};

#define PERIOD_MS 4
#define NS(ms) ((uint64_t)llround((ms)*1e6))
#define TICK(ms) (1000000 + NS(ms))

/* Times are in ms. Thread 0 is the main thread, and the GPU's streams follow the threads. */
static struct simulation {
    uint32_t threads, streams;
    bool are_processes, are_ranks, is_folded;

    char *path;
    struct writer writer;
    double *until_sample, end;
    uint64_t seed, order;
    struct run run;
    struct profile profile;
} sim;

static double random_share(void)
{
    return (double)(next_random(&sim.seed) % 1000) / 1000;
}

static void define_names(struct writer *writer)
{
    static const enum category categories[NAMES] = {[ALLREDUCE] = CATEGORY_MPI,
                                                    [LOCK] = CATEGORY_PTHREAD,
                                                    [SYNC] = CATEGORY_GPU_API,
                                                    [BIG] = CATEGORY_GPU_KERNEL,
                                                    [SMALL] = CATEGORY_GPU_KERNEL};

    for (uint64_t id = 1; id < NAMES; id++)
        writer_add_record(writer,
                          &(struct record){RECORD_STRING, {id}, names[id], strlen(names[id])});
    WRITER_RECORD(writer, RECORD_MODULE, 1, PROGRAM);
    WRITER_RECORD(writer, RECORD_MODULE, 2, LIBGOMP);
    for (uint64_t id = 1; id < NAMES; id++) {
        WRITER_RECORD(writer, RECORD_LOCATION, id, id == SPIN ? 2 : 1, id);
        WRITER_RECORD(writer, RECORD_SYMBOL, id, 0, id);
        WRITER_RECORD(writer, RECORD_STACK, id, id == MAIN ? 0 : MAIN, id);
        WRITER_RECORD(writer, RECORD_LABEL, id, id, categories[id]);
    }
}

static void start(void)
{
    struct writer *writer = &sim.writer;
    struct record node = {
        RECORD_NODE,
        .fields = {[NODE_SAMPLE_PERIOD_NS] = NS(PERIOD_MS), [NODE_IS_FOLDED] = sim.is_folded}};

    sim.path = fresh_path(RECORDING_SUFFIX);
    sim.until_sample = must_calloc(sim.threads, sizeof(double));
    assert_int_equal(writer_open(writer, sim.path, &node), 0);
    if (sim.is_folded)
        folding_start(writer, sim.path, &node);
    WRITER_RECORD(writer, RECORD_ANCHOR, TICK(0), 5, 6, NS_PER_S);
    WRITER_RECORD(writer, RECORD_LAUNCH, 1, TICK(0));
    define_names(writer);
    for (uint32_t id = 1; id <= sim.threads; id++) {
        uint32_t process = sim.are_processes || sim.are_ranks ? id : 1;

        if (process == id)
            WRITER_RECORD(writer, RECORD_PROCESS, id, 100 + id, 1, 1);
        if (sim.are_ranks)
            WRITER_RECORD(writer, RECORD_RANK, id, id - 1, sim.threads);
        WRITER_RECORD(writer, RECORD_TRACK, id, process, TRACK_THREAD, 100 + id);
        sim.until_sample[id - 1] = PERIOD_MS * random_share();
    }
    for (uint32_t id = 1; id <= sim.streams; id++)
        WRITER_RECORD(writer, RECORD_TRACK, sim.threads + id, 1, TRACK_GPU_STREAM, id);
}

#define START(...) (sim = (struct simulation){__VA_ARGS__}, start())

/* These three give the time at which they end. A thread is sampled by its own CPU time. */
static double compute(uint32_t thread, enum name name, double from, double ms)
{
    double *due = &sim.until_sample[thread];

    while (*due < ms) {
        WRITER_EVENT(&sim.writer, thread + 1, EVENT_SAMPLE, TICK(from + *due), name, NS(PERIOD_MS));
        *due += PERIOD_MS;
    }
    *due -= ms;
    sim.end = fmax(sim.end, from + ms);
    return from + ms;
}

/* It spins, in code that only the region shows to be waiting. */
static double wait_in(uint32_t thread, enum name call, double from, double to)
{
    WRITER_EVENT(&sim.writer, thread + 1, EVENT_BEGIN, TICK(from), call);
    compute(thread, call, from, to - from);
    if (call == ALLREDUCE)
        writer_add_exchange(&sim.writer, thread + 1, TICK(to),
                            &(struct exchange){EXCHANGE_COLLECTIVE, EXCHANGE_NO_PEER,
                                               COLLECTIVE_ALL_TO_ALL, 1, sim.order, 8, 0});
    WRITER_EVENT(&sim.writer, thread + 1, EVENT_END, TICK(to), REGION_CLOSED);
    return to;
}

static double run_kernel(uint32_t stream, enum name name, double from, double ms)
{
    WRITER_EVENT(&sim.writer, sim.threads + stream + 1, EVENT_SLICE, TICK(from), name, NS(ms));
    sim.end = fmax(sim.end, from + ms);
    return from + ms;
}

static void analyse_part(const struct selection *selection)
{
    WRITER_RECORD(&sim.writer, RECORD_LAUNCH_END, 1, TICK(sim.end), 1);
    WRITER_RECORD(&sim.writer, RECORD_ANCHOR, TICK(sim.end), 5 + NS(sim.end), 6 + NS(sim.end),
                  NS_PER_S);
    if (sim.is_folded)
        assert_int_equal(folding_save(&sim.writer, TICK(sim.end)), 0);
    writer_flush(&sim.writer);
    writer_close(&sim.writer);
    assert_int_equal(run_open(&sim.run, sim.path), 0);
    profile_build(&sim.profile, &sim.run, selection);
}

static void analyse(void)
{
    analyse_part(&SELECT_ALL);
}

static int finish(__attribute__((unused)) void **state)
{
    profile_free(&sim.profile);
    run_close(&sim.run);
    unlink(sim.path);
    free(sim.path);
    free(sim.until_sample);
    return 0;
}

static double gain_ms(enum name name)
{
    vec_each (function, &sim.run.functions)
        if (!strcmp(function->name, names[name]))
            return (double)sim.profile.critical.gain_ns[function - sim.run.functions.items] / 1e6;
    return NAN;
}

static double path_ms(enum name name)
{
    vec_each (step, &sim.profile.critical.steps)
        if (!strcmp(step->function ? step->function->name : step->gpu_work->name, names[name]))
            return (double)step->ns / 1e6;
    return 0;
}

/* Within 15%, or for nothing, within 2% of the run. */
#define assert_near(ms, expected) \
    assert_in_range(llround(ms), llround(0.85 * (expected)), \
                    llround((expected) > 0 ? 1.15 * (expected) : 0.02 * sim.end))

TEST(serial_code_gains_all_of_its_time)
{
    START(.threads = 1);
    compute(0, B, compute(0, A, 0, 600) + 500, 200);
    analyse();
    assert_near(gain_ms(A), 600);
    assert_near(gain_ms(B), 200);
    assert_near((double)sim.profile.critical.rest_ns / 1e6, 500);
}

static void fork_and_join(void)
{
    compute(0, A, 0, 400);
    for (uint32_t thread = 1; thread < sim.threads; thread++)
        compute(thread, B, 400, 1000);
    compute(0, C, 1400, 200);
    analyse();
    assert_near(gain_ms(A), 400);
    assert_near(gain_ms(B), 1000);
    assert_near(gain_ms(C), 200);
    assert_near(path_ms(B), 1000);
}

TEST(code_on_all_threads_gains_the_time_of_one)
{
    START(.threads = 101);
    fork_and_join();
}

TEST(a_folded_run_is_estimated)
{
    START(.threads = 9, .is_folded = true);
    fork_and_join();
}

static double gain_of_all_but_c_ms(void)
{
    uint32_t *groups = must_calloc(sim.run.stacks.count, sizeof(*groups));
    uint64_t gain_ns;

    for (size_t stack = 0; stack < sim.run.stacks.count; stack++) {
        uint32_t function = sim.run.paths.items[sim.run.stacks.items[stack].path].function;

        groups[stack] = !strcmp(sim.run.functions.items[function].name, "c");
    }
    critical_gains(&sim.profile, groups, 1, &gain_ns);
    free(groups);
    return (double)gain_ns / 1e6;
}

TEST(the_longest_thread_gains_only_its_lead)
{
    START(.threads = 3);
    compute(1, C, compute(1, A, 0, 1000), 1000);
    compute(2, B, 0, 1700);
    compute(0, MAIN, 2000, 500);
    analyse();
    assert_near(gain_ms(A), 300);
    assert_near(gain_ms(C), 300);
    assert_near(gain_ms(B), 0);
    assert_near(path_ms(A), 1000);
    assert_near(path_ms(B), 0);
    assert_near(gain_of_all_but_c_ms(), 1500);
}

TEST(a_worker_that_outlasts_the_main_thread_is_on_the_path)
{
    START(.threads = 2);
    compute(0, A, 0, 700);
    compute(1, B, 0, 1000);
    analyse();
    assert_near(gain_ms(A), 0);
    assert_near(gain_ms(B), 300);
}

/* They share one CPU until the shorter is done. */
TEST(a_wait_for_a_cpu_is_no_wait_for_another_thread)
{
    static const double run_ms[] = {1200, 600};

    START(.threads = 2);
    for (uint32_t turn = 0; turn < 150; turn++)
        compute(turn % 2, turn % 2 ? B : A, sim.end, 8);
    compute(0, A, sim.end, 600);
    for (uint32_t thread = 0; thread < 2; thread++)
        writer_add_record(&sim.writer,
                          &(struct record){RECORD_AFFINITY,
                                           {thread + 1, TICK(0), TICK(run_ms[thread] + 600),
                                            NS(run_ms[thread]), NS(600), 1},
                                           "\1",
                                           1});
    analyse();
    assert_near(path_ms(A), 1800);
}

TEST(a_background_thread_gains_nothing)
{
    START(.threads = 2);
    compute(0, B, compute(0, A, 0, 700), 300);
    compute(1, C, 0, 1002);
    analyse();
    assert_near(gain_ms(A), 700);
    assert_near(gain_ms(B), 300);
    assert_near(gain_ms(C), 0);
    assert_near(path_ms(C), 0);
}

TEST(nor_does_one_beside_workers)
{
    START(.threads = 4);
    compute(0, A, 0, 300);
    compute(1, C, 0, 1300);
    compute(2, B, 300, 1000);
    compute(3, B, 300, 1000);
    analyse();
    assert_near(gain_ms(A), 300);
    assert_near(gain_ms(B), 1000);
    assert_near(gain_ms(C), 0);
}

static void run_pipeline(double item_ms)
{
    double now = 0;

    START(.threads = 3);
    while (now < 4000) {
        now = compute(1, A, now, item_ms);
        compute(2, C, compute(0, B, now, 0.6 * item_ms), 0.5 * item_ms);
    }
    analyse();
    assert_near(gain_ms(A), 1600);
    assert_near(gain_ms(B), 0);
    assert_near(gain_ms(C), 0);
}

TEST(a_pipeline_is_as_slow_as_its_slowest_stage)
{
    run_pipeline(1.3);
}

TEST(so_is_one_with_large_items)
{
    run_pipeline(50);
}

TEST(threads_that_take_turns_are_all_on_the_path)
{
    double since[4] = {0};

    START(.threads = 4);
    for (uint32_t thread = 0; sim.end < 2000; thread = (thread + 1) % 4)
        since[thread] =
            compute(thread, A, wait_in(thread, LOCK, since[thread], sim.end), 0.5 + random_share());
    analyse();
    assert_near(gain_ms(A), 2000);
    assert_near(gain_ms(LOCK), 0);
}

TEST(so_are_the_children_of_a_script)
{
    START(.threads = 200, .are_processes = true);
    for (uint32_t child = 1; child < 200; child++)
        compute(child, child < 199 ? A : B, sim.end, child < 199 ? 10 : 500);
    analyse();
    assert_near(gain_ms(A), 1980);
    assert_near(gain_ms(B), 500);
}

TEST(short_steps_of_a_pool_alternate_with_serial_code)
{
    START(.threads = 5);
    while (sim.end < 4000) {
        double from = compute(0, A, sim.end, 2 + 2 * random_share()), ms = 2 + 2 * random_share();

        for (uint32_t thread = 1; thread < 5; thread++)
            compute(thread, B, from, ms);
    }
    analyse();
    assert_near(gain_ms(A), 2000);
    assert_near(gain_ms(B), 2000);
}

TEST(spinning_in_a_runtime_is_no_work)
{
    START(.threads = 2);
    compute(0, B, compute(0, A, 0, 600), 400);
    compute(1, B, compute(1, SPIN, 0, 600), 400);
    analyse();
    assert_near(gain_ms(A), 600);
    assert_near(gain_ms(B), 400);
    assert_near(gain_ms(SPIN), 0);
}

TEST(a_hundred_thousand_threads_in_waves)
{
    START(.threads = 100000);
    for (uint32_t thread = 0; thread < sim.threads; thread++)
        compute(thread, A, 2. * (thread - thread % 8) / 8, 2);
    analyse();
    assert_near(gain_ms(A), 25000);
}

/* All ranks run `a` and `b`, and one then `c`. A third of the rest is communication. */
static void run_ranks(uint32_t ranks, uint32_t steps, double step_ms, bool rotates)
{
    START(.threads = ranks, .are_ranks = true);
    for (uint32_t step = 0; step < steps; step++, sim.order++) {
        double from = sim.end, ms = step_ms * (0.8 + 0.4 * random_share());

        for (uint32_t rank = 0; rank < ranks; rank++) {
            double now = compute(rank, B, compute(rank, A, from, 0.2 * ms), 0.3 * ms);

            now = compute(rank, C, now, rank == (1 + rotates * step) % ranks ? 0.25 * ms : 0);
            wait_in(rank, ALLREDUCE, now, from + ms);
        }
    }
    analyse();
    assert_near(gain_ms(A), 0.2 * sim.end);
    assert_near(gain_ms(B), 0.3 * sim.end);
    assert_near(gain_ms(C), 0.25 * sim.end);
    assert_near(path_ms(C), 0.25 * sim.end);
    assert_near(gain_ms(ALLREDUCE), 0);
}

TEST(one_late_rank_among_thousands)
{
    run_ranks(4096, 10, 60, false);
}

TEST(steps_shorter_than_a_sample)
{
    run_ranks(64, 2000, 3, false);
}

TEST(lateness_that_moves_from_rank_to_rank)
{
    run_ranks(4, 400, 10, true);
}

TEST(cpu_code_behind_gpu_work_gains_nothing)
{
    START(.threads = 1, .streams = 2);
    while (sim.end < 4000) {
        double ms = 8 + 4 * random_share(), launch = compute(0, A, sim.end, 0.4 * ms);

        run_kernel(1, SMALL, launch, 0.2 * ms);
        wait_in(0, SYNC, compute(0, B, launch, 0.3 * ms), run_kernel(0, BIG, launch, 0.6 * ms));
    }
    analyse();
    assert_near(gain_ms(A), 1600);
    assert_near(gain_ms(B), 0);
    assert_near(gain_ms(SYNC), 0);
    assert_near(path_ms(BIG), 2400);
    assert_near(path_ms(SMALL), 0);
}

TEST(a_gpu_that_keeps_up_is_not_on_the_path)
{
    START(.threads = 1, .streams = 1);
    while (sim.end < 4000) {
        double ms = 8 + 4 * random_share(), from = sim.end;

        run_kernel(0, BIG, from, 0.3 * ms);
        compute(0, B, compute(0, A, from, 0.2 * ms), 0.8 * ms);
    }
    analyse();
    assert_near(gain_ms(A), 800);
    assert_near(gain_ms(B), 2800);
    assert_near(path_ms(BIG), 0);
}

TEST(a_window_has_its_own_path)
{
    START(.threads = 2);
    compute(1, B, compute(0, A, 0, 1000), 1000);
    analyse_part(&(struct selection){.from = NS(800), .to = NS(1500)});
    assert_near(gain_ms(A), 200);
    assert_near(gain_ms(B), 500);
}

#define CASE(test) cmocka_unit_test_teardown(test, finish)

RUN_TESTS(CASE(serial_code_gains_all_of_its_time), CASE(code_on_all_threads_gains_the_time_of_one),
          CASE(a_folded_run_is_estimated), CASE(the_longest_thread_gains_only_its_lead),
          CASE(a_worker_that_outlasts_the_main_thread_is_on_the_path),
          CASE(a_wait_for_a_cpu_is_no_wait_for_another_thread),
          CASE(a_background_thread_gains_nothing), CASE(nor_does_one_beside_workers),
          CASE(a_pipeline_is_as_slow_as_its_slowest_stage), CASE(so_is_one_with_large_items),
          CASE(threads_that_take_turns_are_all_on_the_path), CASE(so_are_the_children_of_a_script),
          CASE(short_steps_of_a_pool_alternate_with_serial_code),
          CASE(spinning_in_a_runtime_is_no_work), CASE(a_hundred_thousand_threads_in_waves),
          CASE(one_late_rank_among_thousands), CASE(steps_shorter_than_a_sample),
          CASE(lateness_that_moves_from_rank_to_rank), CASE(cpu_code_behind_gpu_work_gains_nothing),
          CASE(a_gpu_that_keeps_up_is_not_on_the_path), CASE(a_window_has_its_own_path))
