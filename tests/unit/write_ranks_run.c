/*
 * write_ranks_run FOLDER RANKS RANKS_ON_A_NODE STEPS [folded] [gpu] [one-host]: the recordings of a
 * large MPI job whose answers are known, for tests/e2e/test_team_report.py and bench/ranks.py.
 *
 * In each step a rank solves for 1 ms plus up to 63 us, sends 1 KiB to the next rank, and joins an
 * MPI_Allreduce. Before it sends, the rank at two thirds of the job also refines for 0.5 ms.
 */
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/hash.h"
#include "format/folding.h"
#include "format/writer.h"

/* A tick is a nanosecond. */
#define START_TICK NS_PER_S
#define SOLVE_NS NS_PER_MS
#define REFINE_NS (500 * NS_PER_US)
#define LATENCY_NS (5 * NS_PER_US)
#define MESSAGE_BYTES 1024
#define WORLD 1
#define STEPS_IN_A_DRAIN 64

enum { SOLVE = 1, REFINE, SENDRECV, ALLREDUCE, RESIDUAL, CYCLES, KERNEL, POWER };
enum { IN_MAIN = 1, IN_SOLVE, IN_REFINE };

static struct {
    uint32_t ranks, ranks_on_node, steps, late_rank;
    bool is_folded, has_gpus, has_one_host;
} job;

static struct writer writer;
static uint64_t last_string;

static uint64_t string(const char *text)
{
    writer_add_record(&writer,
                      &(struct record){RECORD_STRING, {++last_string}, text, strlen(text)});
    return last_string;
}

static void define_names(void)
{
    static const struct {
        const char *name;
        enum category category;
    } labels[] = {
        [SOLVE] = {"solve", CATEGORY_USER},          [REFINE] = {"refine", CATEGORY_USER},
        [SENDRECV] = {"MPI_Sendrecv", CATEGORY_MPI}, [ALLREDUCE] = {"MPI_Allreduce", CATEGORY_MPI},
        [RESIDUAL] = {"residual", CATEGORY_USER},    [CYCLES] = {"cycles", CATEGORY_COUNTER},
        [KERNEL] = {"stencil", CATEGORY_GPU_KERNEL}, [POWER] = {"power", CATEGORY_GPU_METRIC}};
    static const char *const functions[] = {
        [IN_MAIN] = "main", [IN_SOLVE] = "solve_cells", [IN_REFINE] = "refine_mesh"};
    byte_vec members = {0};

    last_string = 0;
    for (uint64_t id = 1; id < ARRAY_SIZE(labels); id++)
        WRITER_RECORD(&writer, RECORD_LABEL, id, string(labels[id].name), labels[id].category);
    WRITER_RECORD(&writer, RECORD_MODULE, 1, string("/opt/app"));
    for (uint64_t id = 1; id < ARRAY_SIZE(functions); id++) {
        WRITER_RECORD(&writer, RECORD_LOCATION, id, 1, 0x1000 * id);
        WRITER_RECORD(&writer, RECORD_SYMBOL, id, 0, string(functions[id]));
        WRITER_RECORD(&writer, RECORD_STACK, id, id == IN_MAIN ? 0 : IN_MAIN, id);
    }
    bytes_add_varint(&members, 0);
    bytes_add_varint(&members, job.ranks);
    bytes_add_varint(&members, signed_to_field(1));
    writer_add_record(&writer, &(struct record){RECORD_COMMUNICATOR,
                                                {WORLD, string("MPI_COMM_WORLD")},
                                                (const char *)members.items,
                                                members.count});
    vec_free(&members);
}

/* Ids count from 1 on each node. A rank has a thread and a stream, after the node's GPU's track. */
static uint32_t process_of(uint32_t rank)
{
    return 1 + rank % job.ranks_on_node;
}

static uint32_t thread_of(uint32_t rank)
{
    return 2 * process_of(rank);
}

static void define_rank(uint32_t rank)
{
    uint32_t id = process_of(rank), pid = 1000 + id;

    writer_add_record(&writer,
                      &(struct record){RECORD_LAUNCH, {id, START_TICK, rank + 1}, "app", 4});
    writer_add_record(&writer,
                      &(struct record){RECORD_PROCESS, {id, pid, 1, id, START_TICK}, "app", 4});
    WRITER_RECORD(&writer, RECORD_RANK, id, rank, job.ranks);
    WRITER_RECORD(&writer, RECORD_TRACK, thread_of(rank), id, TRACK_THREAD, pid);
    if (!job.has_gpus)
        return;
    WRITER_RECORD(&writer, RECORD_DEVICE, id, 0, 0x1b00, string("GPU"));
    WRITER_RECORD(&writer, RECORD_TRACK, thread_of(rank) + 1, id, TRACK_GPU_STREAM, 7, 0);
    WRITER_RECORD(&writer, RECORD_ORIGIN, 2ULL * id - 1, 0, thread_of(rank));
    WRITER_RECORD(&writer, RECORD_ORIGIN, 2ULL * id, 2ULL * id - 1, 0, SOLVE);
    WRITER_RECORD(&writer, RECORD_SHAPE, id, 7, 0, 0, 0, 1 + rank % 3, 1, 1, 128, 1, 1);
    if (id > 1)
        return;
    WRITER_RECORD(&writer, RECORD_DEVICE, 0, 0, 0x1b00, string("GPU"));
    WRITER_RECORD(&writer, RECORD_TRACK, 1, id, TRACK_GPU_METRICS, 0, 0);
}

static uint64_t solve_ns(uint32_t rank, uint32_t step)
{
    return SOLVE_NS + NS_PER_US * ((7 * rank + 13 * step) % 64);
}

static uint64_t work_ns(uint32_t rank, uint32_t step)
{
    return solve_ns(rank, step) + (rank == job.late_rank ? REFINE_NS : 0);
}

static uint64_t step_ns(uint32_t step)
{
    return work_ns(job.late_rank, step) + 3 * LATENCY_NS;
}

static void write_work(uint32_t track, uint32_t label, uint32_t stack, uint64_t start, uint64_t ns)
{
    WRITER_EVENT(&writer, track, EVENT_BEGIN, start, label);
    WRITER_EVENT(&writer, track, EVENT_SAMPLE, start + ns - 1, stack, ns);
    WRITER_EVENT(&writer, track, EVENT_AMOUNT, start + ns, CYCLES,
                 signed_to_field(3 * (int64_t)ns));
    WRITER_EVENT(&writer, track, EVENT_END, start + ns, REGION_CLOSED);
}

static void write_step(uint32_t rank, uint32_t step, uint64_t start)
{
    uint32_t track = thread_of(rank), previous = (rank + job.ranks - 1) % job.ranks;
    uint64_t sent = start + work_ns(rank, step), end = start + step_ns(step);
    uint64_t received = MAX(sent, start + work_ns(previous, step)) + LATENCY_NS;

    write_work(track, SOLVE, IN_SOLVE, start, solve_ns(rank, step));
    if (rank == job.late_rank)
        write_work(track, REFINE, IN_REFINE, sent - REFINE_NS, REFINE_NS);
    WRITER_EVENT(&writer, track, EVENT_BEGIN, sent, SENDRECV, 0, 0, IN_MAIN);
    writer_add_exchange(&writer, track, sent,
                        &(struct exchange){EXCHANGE_SEND, (rank + 1) % job.ranks, 0, WORLD, step,
                                           MESSAGE_BYTES, 0});
    writer_add_exchange(
        &writer, track, received,
        &(struct exchange){EXCHANGE_RECEIVE, previous, 0, WORLD, step, MESSAGE_BYTES, 0});
    WRITER_EVENT(&writer, track, EVENT_END, received, REGION_CLOSED);
    WRITER_EVENT(&writer, track, EVENT_BEGIN, received, ALLREDUCE, 0, 0, IN_MAIN);
    writer_add_exchange(&writer, track, end,
                        &(struct exchange){EXCHANGE_COLLECTIVE, EXCHANGE_NO_PEER,
                                           COLLECTIVE_ALL_TO_ALL, WORLD, step, sizeof(double),
                                           sizeof(double)});
    WRITER_EVENT(&writer, track, EVENT_END, end, REGION_CLOSED);
    WRITER_EVENT(&writer, track, EVENT_VALUE, end, RESIDUAL, value_to_field(rank + step));
    if (!job.has_gpus)
        return;
    WRITER_EVENT(&writer, track + 1, EVENT_SLICE, start, KERNEL, solve_ns(rank, step) / 3, 0, 0,
                 process_of(rank), 2ULL * process_of(rank));
    if (process_of(rank) == 1)
        WRITER_EVENT(&writer, 1, EVENT_VALUE, start, POWER,
                     value_to_field(0.1 * (double)(hash_word(rank + step) % 3000)));
}

/* As a recorder does, it takes a stretch of each rank's events in turn. Gives the last tick. */
static uint64_t write_steps(uint32_t first_rank, uint32_t end_rank)
{
    uint64_t start = START_TICK, tick = start;

    for (uint32_t first = 0; first < job.steps; first += STEPS_IN_A_DRAIN, start = tick) {
        for (uint32_t rank = first_rank; rank < end_rank; rank++) {
            tick = start;
            for (uint32_t step = first; step < MIN(first + STEPS_IN_A_DRAIN, job.steps); step++) {
                write_step(rank, step, tick);
                tick += step_ns(step);
            }
        }
    }
    return tick;
}

static int write_node(const char *folder, uint32_t node)
{
    uint32_t first = node * job.ranks_on_node, end = MIN(first + job.ranks_on_node, job.ranks);
    char host[32], path[4096];

    snprintf(host, sizeof(host), "node%05u", job.has_one_host ? 0 : node);
    snprintf(path, sizeof(path), "%s/node%05u" RECORDING_SUFFIX, folder, node);

    struct record header = {
        RECORD_NODE, {NS_PER_S + node, SOLVE_NS, 0, job.is_folded}, host, strlen(host)};
    if (writer_open(&writer, path, &header))
        return -1;
    if (job.is_folded)
        folding_start(&writer, path, &header);
    WRITER_RECORD(&writer, RECORD_ANCHOR, START_TICK, NS_PER_S, NS_PER_S, NS_PER_S);
    define_names();
    for (uint32_t rank = first; rank < end; rank++)
        define_rank(rank);
    writer_flush(&writer);

    uint64_t tick = write_steps(first, end);
    for (uint32_t rank = first; rank < end; rank++) {
        WRITER_RECORD(&writer, RECORD_PROCESS_END, process_of(rank), tick);
        WRITER_RECORD(&writer, RECORD_LAUNCH_END, process_of(rank), tick, 1);
    }
    writer_flush(&writer);
    WRITER_RECORD(&writer, RECORD_ANCHOR, tick, tick, tick, NS_PER_S);
    WRITER_RECORD(&writer, RECORD_TOTALS, 0, writer.events_flushed, 0, true);
    if (job.is_folded)
        folding_save(&writer, tick);
    writer_flush(&writer);
    writer_close(&writer);
    return writer.failure
               ? error_set(writer.failure, "cannot write %s: %s", path, strerror(writer.failure))
               : 0;
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    job.ranks = (uint32_t)strtoul(argv[2], NULL, 10);
    job.ranks_on_node = (uint32_t)strtoul(argv[3], NULL, 10);
    job.steps = (uint32_t)strtoul(argv[4], NULL, 10);
    job.late_rank = 2 * job.ranks / 3;
    for (int i = 5; i < argc; i++) {
        job.is_folded |= !strcmp(argv[i], "folded");
        job.has_gpus |= !strcmp(argv[i], "gpu");
        job.has_one_host |= !strcmp(argv[i], "one-host");
    }
    if (!job.ranks_on_node)
        return 2;
    mkdir(argv[1], 0777);
    for (uint32_t node = 0; node * job.ranks_on_node < job.ranks; node++) {
        if (write_node(argv[1], node)) {
            fprintf(stderr, "%s\n", error_message());
            return 1;
        }
    }
    return 0;
}
