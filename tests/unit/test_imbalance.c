/* Simulated jobs, whose answers are known exactly. */
#include "unit.h"

#include <math.h>

#include "analysis/findings/ids.h"
#include "analysis/findings/imbalance.h"
#include "format/folding.h"

/* Each has a string, a label, a location and a stack with its number. */
enum name {
    MAIN = 1,
    PROGRAM,
    LIBM,
    SINE,
    COMMON,
    SLOW,
    OTHER,
    INIT,
    FINALIZE,
    ALLREDUCE,
    BCAST,
    REDUCE,
    ISEND,
    SEND,
    RECV,
    WAITALL,
    TASK,
    BARRIER,
    NAMES
};
enum pattern { ALL_REDUCE, REDUCE_AND_BCAST, HALO, SEND_TO_NEXT, ONLY_FINALIZE, OPENMP };
enum clue { SAMPLES, REGIONS, NO_CLUE };

#define MS NS_PER_MS
#define CALL_NS NS_PER_US
#define TICK(ns) (1000000 + (uint64_t)(ns))
#define MOST_RANKS 4096

struct job {
    enum pattern pattern;
    enum clue clue;
    uint32_t ranks, steps;
    uint32_t late, late_count;
    bool rotates, is_folded;
    uint64_t slow_ns, other_ns; /* on the late ranks; and on rank 0, in a second half of the step */
    uint64_t common_ns;

    char *path;
    struct writer writer;
    uint64_t now[MOST_RANKS], arrived[MOST_RANKS], order;
    struct run run;
    struct profile profile;
    finding_vec all, findings; /* the second borrows all but the hot functions */
};

static void define_names(struct writer *writer)
{
    static const char *const names[NAMES] = {NULL,
                                             "main",
                                             "/app",
                                             "/lib/libm.so.6",
                                             "sin",
                                             "common",
                                             "slow",
                                             "other",
                                             "MPI_Init",
                                             "MPI_Finalize",
                                             "MPI_Allreduce",
                                             "MPI_Bcast",
                                             "MPI_Reduce",
                                             "MPI_Isend",
                                             "MPI_Send",
                                             "MPI_Recv",
                                             "MPI_Waitall",
                                             "ompt_implicit_task a.c:1",
                                             "ompt_implicit_barrier a.c:1"};

    for (uint64_t id = 1; id < NAMES; id++)
        writer_add_record(writer,
                          &(struct record){RECORD_STRING, {id}, names[id], strlen(names[id])});
    WRITER_RECORD(writer, RECORD_MODULE, 1, PROGRAM);
    WRITER_RECORD(writer, RECORD_MODULE, 2, LIBM);
    for (uint64_t id = 1; id < NAMES; id++) {
        WRITER_RECORD(writer, RECORD_LABEL, id, id,
                      id >= TASK   ? CATEGORY_OPENMP
                      : id >= INIT ? CATEGORY_MPI
                                   : CATEGORY_USER);
        WRITER_RECORD(writer, RECORD_LOCATION, id, id == SINE ? 2 : 1, id);
        WRITER_RECORD(writer, RECORD_SYMBOL, id, 0, id);
        WRITER_RECORD(writer, RECORD_STACK, id, id == MAIN ? 0 : MAIN, id);
    }
    /* The samples: each function calls sin. */
    for (uint64_t id = NAMES; id <= NAMES + OTHER - COMMON; id++)
        WRITER_RECORD(writer, RECORD_STACK, id, id - NAMES + COMMON, SINE);
}

static void begin(struct job *job, uint32_t rank, enum name name)
{
    job->arrived[rank] = job->now[rank];
    WRITER_EVENT(&job->writer, rank + 1, EVENT_BEGIN, TICK(job->now[rank]), name);
}

static void end(struct job *job, uint32_t rank, uint64_t ns)
{
    job->now[rank] = MAX(job->now[rank], ns);
    WRITER_EVENT(&job->writer, rank + 1, EVENT_END, TICK(job->now[rank]), REGION_CLOSED);
}

static void exchange(struct job *job, uint32_t rank, enum exchange_kind kind, uint32_t peer,
                     int64_t tag)
{
    writer_add_exchange(
        &job->writer, rank + 1, TICK(job->now[rank]),
        &(struct exchange){kind, peer, tag, 1, job->order, kind == EXCHANGE_MEETING ? 0 : 100, 0});
}

static void compute(struct job *job, uint32_t rank, enum name name, uint64_t ns)
{
    if (job->clue == REGIONS)
        begin(job, rank, name);
    for (uint64_t done = MS / 2; job->clue == SAMPLES && done < ns; done += MS)
        WRITER_EVENT(&job->writer, rank + 1, EVENT_SAMPLE, TICK(job->now[rank] + done),
                     NAMES + name - COMMON, MS);
    job->now[rank] += ns;
    if (job->clue == REGIONS)
        end(job, rank, 0);
}

static uint64_t latest(const struct job *job)
{
    uint64_t ns = 0;

    for (uint32_t rank = 0; rank < job->ranks; rank++)
        ns = MAX(ns, job->now[rank]);
    return ns;
}

/* The root is rank 0. */
static void collective(struct job *job, enum name name, enum collective_flow flow)
{
    uint64_t last = flow == COLLECTIVE_FROM_ROOT ? job->now[0] : latest(job);

    for (uint32_t rank = 0; rank < job->ranks; rank++) {
        begin(job, rank, name);
        exchange(job, rank, EXCHANGE_COLLECTIVE, flow ? 0 : EXCHANGE_NO_PEER, flow);
        end(job, rank,
            MAX(flow == COLLECTIVE_TO_ROOT && rank ? 0 : last, job->now[rank]) + CALL_NS);
    }
    job->order++;
}

static void halo(struct job *job)
{
    uint32_t ranks = job->ranks;

    for (uint32_t rank = 0; rank < ranks; rank++) {
        begin(job, rank, ISEND);
        exchange(job, rank, EXCHANGE_SEND, (rank + 1) % ranks, 0);
        exchange(job, rank, EXCHANGE_SEND, (rank + ranks - 1) % ranks, 1);
        end(job, rank, 0);
    }
    for (uint32_t rank = 0; rank < ranks; rank++) {
        uint32_t left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;

        begin(job, rank, WAITALL);
        exchange(job, rank, EXCHANGE_RECEIVE, left, 0);
        exchange(job, rank, EXCHANGE_RECEIVE, right, 1);
        end(job, rank, MAX(MAX(job->arrived[left], job->arrived[right]), job->now[rank]) + CALL_NS);
    }
    job->order++;
}

/* Rank 0 to rank 1, and neither goes on without the other. */
static void send_to_next(struct job *job)
{
    uint64_t last = latest(job);

    for (uint32_t rank = 0; rank < 2; rank++) {
        begin(job, rank, rank ? RECV : SEND);
        exchange(job, rank, rank ? EXCHANGE_RECEIVE : EXCHANGE_SEND, !rank, 0);
        end(job, rank, last + CALL_NS);
    }
    job->order++;
}

/* Only the first thread's barrier has a length. */
static void end_parallel_region(struct job *job)
{
    uint64_t last = latest(job) + CALL_NS;

    for (uint32_t thread = 0; thread < job->ranks; thread++) {
        end(job, thread, 0);
        begin(job, thread, BARRIER);
        exchange(job, thread, EXCHANGE_MEETING, job->ranks, 0);
        end(job, thread, thread ? 0 : last);
        job->now[thread] = last;
    }
    job->order++;
}

static void meet(struct job *job)
{
    if (job->pattern == ALL_REDUCE)
        collective(job, ALLREDUCE, COLLECTIVE_ALL_TO_ALL);
    if (job->pattern == REDUCE_AND_BCAST) {
        collective(job, REDUCE, COLLECTIVE_TO_ROOT);
        collective(job, BCAST, COLLECTIVE_FROM_ROOT);
    }
    if (job->pattern == HALO)
        halo(job);
    if (job->pattern == SEND_TO_NEXT)
        send_to_next(job);
    if (job->pattern == OPENMP)
        end_parallel_region(job);
}

/* The uneven work comes first, so the others wait while the late rank is in `common`. */
static void half_step(struct job *job, enum name name, uint32_t late, uint32_t count, uint64_t ns)
{
    for (uint32_t rank = 0; rank < job->ranks; rank++) {
        if (job->pattern == OPENMP)
            begin(job, rank, TASK);
        compute(job, rank, name, rank >= late && rank < late + count ? ns : 0);
        compute(job, rank, COMMON, job->common_ns ? job->common_ns : 10 * MS);
    }
    meet(job);
}

static void call_on_all(struct job *job, enum name name)
{
    for (uint32_t rank = 0; job->pattern != OPENMP && rank < job->ranks; rank++) {
        begin(job, rank, name);
        end(job, rank, job->now[rank] + CALL_NS);
    }
}

static void write_job(struct job *job)
{
    struct writer *writer = &job->writer;
    struct record node = {RECORD_NODE,
                          .fields = {[NODE_SAMPLE_PERIOD_NS] = job->clue == SAMPLES ? MS : 0,
                                     [NODE_IS_FOLDED] = job->is_folded}};

    assert_int_equal(writer_open(writer, job->path, &node), 0);
    if (job->is_folded)
        folding_start(writer, job->path, &node);
    WRITER_RECORD(writer, RECORD_ANCHOR, TICK(0), 5, 6, NS_PER_S);
    WRITER_RECORD(writer, RECORD_LAUNCH, 1, TICK(0));
    define_names(writer);
    for (uint32_t id = 1; id <= job->ranks; id++) {
        uint32_t process = job->pattern == OPENMP ? 1 : id;

        if (process == id)
            WRITER_RECORD(writer, RECORD_PROCESS, id, 100 + id, 1, 1);
        if (job->pattern != OPENMP)
            WRITER_RECORD(writer, RECORD_RANK, id, id - 1, job->ranks);
        WRITER_RECORD(writer, RECORD_TRACK, id, process, TRACK_THREAD, 100 + id);
    }
    call_on_all(job, INIT);
    for (uint32_t step = 0; step < job->steps; step++) {
        half_step(job, SLOW, (job->late + job->rotates * step) % MAX(job->ranks, 1),
                  MAX(job->late_count, 1), job->slow_ns);
        if (job->other_ns)
            half_step(job, OTHER, 0, 1, job->other_ns);
    }
    call_on_all(job, FINALIZE);

    uint64_t wall = latest(job);
    WRITER_RECORD(writer, RECORD_LAUNCH_END, 1, TICK(wall), 1);
    WRITER_RECORD(writer, RECORD_ANCHOR, TICK(wall), 5 + wall, 6 + wall, NS_PER_S);
    if (job->is_folded)
        assert_int_equal(folding_save(writer, TICK(wall)), 0);
    writer_flush(writer);
    writer_close(writer);
}

static struct job *analyse(struct job *job)
{
    job->path = fresh_path(RECORDING_SUFFIX);
    write_job(job);
    assert_int_equal(run_open(&job->run, job->path), 0);
    profile_build(&job->profile, &job->run, &SELECT_ALL);
    job->all = findings_of(&job->profile);
    vec_each (finding, &job->all) {
        if (strcmp(finding->kind, "hot_function") != 0)
            vec_push(&job->findings, *finding);
        else /* Neither the late code nor the waiting for it is told again. */
            assert_string_equal(finding->subject, "common");
    }
    return job;
}

#define ANALYSE(...) analyse(&(struct job){__VA_ARGS__})

static void finish(struct job *job)
{
    vec_free(&job->findings);
    findings_free(&job->all);
    profile_free(&job->profile);
    run_close(&job->run);
    unlink(job->path);
    free(job->path);
}

static void assert_finding(const struct job *job, size_t index, const char *text, double gain_ms,
                           double tolerance)
{
    assert_true(index < job->findings.count);
    assert_string_equal(job->findings.items[index].text, text);
    assert_float_equal((double)job->findings.items[index].gain_ns / MS, gain_ms,
                       gain_ms * tolerance);
}

/* Also finishes the job. */
static void assert_only_finding(struct job *job, const char *text, double gain_ms)
{
    assert_finding(job, 0, text, gain_ms, 0.002);
    assert_int_equal(job->findings.count, 1);
    finish(job);
}

TEST(times_and_efficiency_are_exact_with_and_without_a_timeline)
{
    for (int is_folded = 0; is_folded < 2; is_folded++) {
        struct job *job = ANALYSE(ALL_REDUCE, SAMPLES, 4, 10, .late = 2, .slow_ns = 8 * MS,
                                  .is_folded = is_folded);
        const struct parallel *parallel = &job->profile.parallel;

        assert_int_equal(parallel->ranks.count, 4);
        vec_each (rank, &parallel->ranks) {
            assert_int_equal(rank->computing_ns, rank->rank == 2 ? 180 * MS : 100 * MS);
            assert_int_equal(rank->waiting_ns, (rank->rank == 2 ? 0 : 80 * MS) + 10 * CALL_NS);
        }
        assert_float_equal(parallel->efficiency.load_balance, 120 / 180.0, 1e-6);
        assert_float_equal(parallel->efficiency.communication, 180 / 180.01, 1e-6);
        assert_float_equal(parallel->efficiency.parallel, 120 / 180.01, 1e-6);
        assert_only_finding(
            job, is_folded ? "slow makes rank 2 late" : "slow makes rank 2 late for MPI_Allreduce",
            60);
    }
}

TEST(traffic_is_exact_with_and_without_a_timeline)
{
    for (int is_folded = 0; is_folded < 2; is_folded++) {
        struct job *job = ANALYSE(HALO, NO_CLUE, 5, 7, .is_folded = is_folded);

        assert_int_equal(job->profile.parallel.traffic.count, 10);
        vec_each (pair, &job->profile.parallel.traffic) {
            assert_true((pair->from + 1) % 5 == pair->to || (pair->to + 1) % 5 == pair->from);
            assert_int_equal(pair->messages, 7);
            assert_int_equal(pair->bytes, 700);
        }
        finish(job);
    }
}

TEST(each_way_of_waiting_leads_to_the_slow_function)
{
    assert_only_finding(ANALYSE(HALO, SAMPLES, 8, 20, .late = 3, .slow_ns = 8 * MS),
                        "slow makes rank 3 late for MPI_Isend", 140);
    assert_only_finding(ANALYSE(REDUCE_AND_BCAST, SAMPLES, 4, 10, .late = 3, .slow_ns = 8 * MS),
                        "slow makes rank 3 late for MPI_Reduce", 60);
    assert_only_finding(ANALYSE(SEND_TO_NEXT, SAMPLES, 2, 10, .late = 0, .slow_ns = 8 * MS),
                        "slow makes rank 0 late for MPI_Send", 40);
    assert_only_finding(ANALYSE(SEND_TO_NEXT, SAMPLES, 2, 10, .late = 1, .slow_ns = 8 * MS),
                        "slow makes rank 1 late for MPI_Recv", 40);
    assert_only_finding(ANALYSE(ONLY_FINALIZE, SAMPLES, 4, 10, .late = 1, .slow_ns = 8 * MS),
                        "slow makes rank 1 late for MPI_Finalize", 60);
    assert_only_finding(ANALYSE(OPENMP, SAMPLES, 4, 10, .late = 1, .slow_ns = 8 * MS),
                        "slow makes thread 102 late for ompt_implicit_barrier a.c:1", 60);
}

TEST(a_late_rank_that_changes_is_found_though_totals_are_even)
{
    struct job *job = ANALYSE(ALL_REDUCE, SAMPLES, 4, 12, .rotates = true, .slow_ns = 8 * MS);

    assert_float_equal(job->profile.parallel.efficiency.load_balance, 12 / 18.0, 1e-6);
    assert_only_finding(job, "slow makes each rank in turn late for MPI_Allreduce", 72);
    assert_only_finding(ANALYSE(HALO, SAMPLES, 3, 12, .rotates = true, .slow_ns = 9 * MS),
                        "slow makes each rank in turn late for MPI_Isend", 72);
}

TEST(without_samples_regions_or_the_call_site_are_named)
{
    struct job *job = ANALYSE(ALL_REDUCE, NO_CLUE, 4, 10, .late = 2, .slow_ns = 8 * MS);

    assert_non_null(strstr(job->findings.items[0].next, "sonde run --cpu=250 -- "));
    assert_only_finding(job, "the code before MPI_Allreduce makes rank 2 late", 60);
    assert_only_finding(ANALYSE(ALL_REDUCE, REGIONS, 4, 10, .late = 2, .slow_ns = 8 * MS),
                        "slow makes rank 2 late for MPI_Allreduce", 60);
    assert_only_finding(
        ANALYSE(ALL_REDUCE, REGIONS, 4, 10, .late = 2, .slow_ns = 8 * MS, .is_folded = true),
        "slow makes rank 2 late", 60);
}

TEST(two_imbalances_come_in_order_each_with_its_rank)
{
    struct job *job =
        ANALYSE(ALL_REDUCE, SAMPLES, 4, 10, .late = 2, .slow_ns = 4 * MS, .other_ns = 8 * MS);

    assert_finding(job, 0, "other makes rank 0 late for MPI_Allreduce", 60, 0.002);
    assert_finding(job, 1, "slow makes rank 2 late for MPI_Allreduce", 30, 0.002);
    assert_int_equal(job->findings.count, 2);
    finish(job);
}

TEST(a_balanced_job_gets_no_finding)
{
    for (enum pattern pattern = ALL_REDUCE; pattern <= OPENMP; pattern++) {
        struct job *job = ANALYSE(pattern, SAMPLES, 2, 10, .slow_ns = 0);

        assert_int_equal(job->findings.count, 0);
        finish(job);
    }
}

/* It has more waits than are kept, so this is an estimate. */
TEST(thousands_of_ranks_are_named_in_a_line)
{
    struct job *job = ANALYSE(ALL_REDUCE, REGIONS, MOST_RANKS, 50, .late = 1024, .late_count = 1024,
                              .slow_ns = MS, .common_ns = MS);

    assert_finding(job, 0, "slow makes ranks 1024-2047 late for MPI_Allreduce", 37.5, 0.02);
    finish(job);
    assert_text(ids_text(&(id_vec){(uint32_t[]){0, 1, 3, 5, 7, 9, 10}, 7, 0}, "rank", "ranks"),
                "ranks 0-1, 3, 5, 7 and 2 more");
}

RUN_TESTS(cmocka_unit_test(times_and_efficiency_are_exact_with_and_without_a_timeline),
          cmocka_unit_test(traffic_is_exact_with_and_without_a_timeline),
          cmocka_unit_test(each_way_of_waiting_leads_to_the_slow_function),
          cmocka_unit_test(a_late_rank_that_changes_is_found_though_totals_are_even),
          cmocka_unit_test(without_samples_regions_or_the_call_site_are_named),
          cmocka_unit_test(two_imbalances_come_in_order_each_with_its_rank),
          cmocka_unit_test(a_balanced_job_gets_no_finding),
          cmocka_unit_test(thousands_of_ranks_are_named_in_a_line))
