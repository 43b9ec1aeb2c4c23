/* Recordings of nodes whose clocks are off and drift by known amounts. */
#include "unit.h"

#include <math.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "analysis/team.h"
#include "base/files.h"
#include "format/writer.h"

#define MOST_NODES 27
#define EPOCH_NS (1700000000 * NS_PER_S)
#define LATENCY_NS 1000
#define LENGTH_NS 2e9

enum { CALL = 1, BARRIER };
enum { THREAD = 1 };

struct node {
    struct writer writer;
    double offset_ns, drift, wander_ns;
    uint64_t sent[MOST_NODES];
};

struct message {
    uint32_t from, to;
    double sent_ns, received_ns;
};

static struct world {
    char *folder;
    uint32_t count;
    struct node nodes[MOST_NODES];
    VEC(struct message) messages;
    double now_ns;
    uint64_t seed;
    struct run run;
} world;

static double random_below(double limit)
{
    return (double)(next_random(&world.seed) % 1000000) / 1e6 * limit;
}

static uint64_t tick_of(uint32_t number, double true_ns)
{
    const struct node *node = &world.nodes[number];

    return NS_PER_S * (number + 1) +
           (uint64_t)(2 * (true_ns * (1 + node->drift) + node->wander_ns * sin(true_ns / 2e8)));
}

static void write_anchor(uint32_t number, double true_ns)
{
    struct node *node = &world.nodes[number];
    uint64_t tick = tick_of(number, true_ns), ns = (tick - tick_of(number, 0)) / 2;

    WRITER_RECORD(&node->writer, RECORD_ANCHOR, tick, ns + 1,
                  EPOCH_NS + (uint64_t)(int64_t)node->offset_ns + ns, 2 * NS_PER_S);
}

/* One rank on each node. The first node's clock is the true one. */
static void start_world(uint32_t count, double most_offset_ns, double most_drift, uint64_t seed)
{
    world = (struct world){fresh_path("-nodes"), count, .seed = seed};
    assert_int_equal(mkdir(world.folder, 0777), 0);
    for (uint32_t number = 0; number < count; number++) {
        struct node *node = &world.nodes[number];
        char *path = must_format("%s/%u" RECORDING_SUFFIX, world.folder, 100 + number);

        node->offset_ns = number ? random_below(2 * most_offset_ns) - most_offset_ns : 0;
        node->drift = number ? random_below(2 * most_drift) - most_drift : 0;
        assert_int_equal(
            writer_open(&node->writer, path, &(struct record){RECORD_NODE, .fields = {number}}), 0);
        write_anchor(number, 0);
        WRITER_RECORD(&node->writer, RECORD_LAUNCH, 1, tick_of(number, 0), number + 1, count);
        WRITER_RECORD(&node->writer, RECORD_PROCESS, 1, 100, 1, 1);
        WRITER_RECORD(&node->writer, RECORD_TRACK, THREAD, 1, TRACK_THREAD, 100);
        writer_add_record(&node->writer, &(struct record){RECORD_STRING, {CALL}, "MPI_Call", 8});
        writer_add_record(&node->writer,
                          &(struct record){RECORD_STRING, {BARRIER}, "MPI_Barrier", 11});
        WRITER_RECORD(&node->writer, RECORD_LABEL, CALL, CALL, CATEGORY_MPI);
        WRITER_RECORD(&node->writer, RECORD_LABEL, BARRIER, BARRIER, CATEGORY_MPI);
        free(path);
    }
}

static void call(uint32_t node, uint64_t label, double start_ns, double end_ns,
                 struct exchange exchange)
{
    struct writer *writer = &world.nodes[node].writer;

    exchange.group = 1;
    WRITER_EVENT(writer, THREAD, EVENT_BEGIN, tick_of(node, start_ns), label);
    writer_add_exchange(writer, THREAD, tick_of(node, end_ns), &exchange);
    WRITER_EVENT(writer, THREAD, EVENT_END, tick_of(node, end_ns), REGION_CLOSED);
}

/* One in four takes up to 20 times as long as the quickest. */
static void send_message(uint32_t from, uint32_t to)
{
    double sent = world.now_ns;
    double received = sent + LATENCY_NS * (1 + random_below(random_below(4) < 1 ? 19 : 1));
    uint64_t order = world.nodes[from].sent[to]++;

    call(from, CALL, sent, sent + 10, (struct exchange){EXCHANGE_SEND, to, .order = order});
    call(to, CALL, received - 10, received,
         (struct exchange){EXCHANGE_RECEIVE, from, .order = order});
    vec_push(&world.messages, (struct message){from, to, sent, received});
    world.now_ns = received;
}

enum pattern { CHAIN, RING_ONE_WAY, CUBE, ALL_PAIRS, FAN_OUT, BARRIERS };

static bool talks_to(enum pattern pattern, uint32_t from, uint32_t to)
{
    int distance = abs((int)from - (int)to);

    return pattern == CHAIN          ? distance == 1
           : pattern == RING_ONE_WAY ? to == (from + 1) % world.count
           : pattern == CUBE         ? distance == 1 || distance == 3 || distance == 9
           : pattern == FAN_OUT      ? !from && to
                                     : pattern == ALL_PAIRS && distance;
}

static void talk(enum pattern pattern, uint32_t rounds)
{
    for (uint32_t round = 0; round < rounds; round++) {
        world.now_ns = fmax(world.now_ns, LENGTH_NS * (round + 0.5) / rounds);
        for (uint32_t from = 0; from < world.count; from++) {
            if (pattern == BARRIERS)
                call(from, BARRIER, world.now_ns - random_below(LATENCY_NS),
                     world.now_ns + LATENCY_NS + random_below(LATENCY_NS),
                     (struct exchange){EXCHANGE_COLLECTIVE, EXCHANGE_NO_PEER, .order = round});
            for (uint32_t to = 0; to < world.count; to++)
                if (talks_to(pattern, from, to))
                    send_message(from, to);
        }
    }
}

static void finish_recordings(void)
{
    for (uint32_t number = 0; number < world.count; number++) {
        write_anchor(number, fmax(world.now_ns, LENGTH_NS));
        writer_flush(&world.nodes[number].writer);
        writer_close(&world.nodes[number].writer);
    }
}

static void open_run(void)
{
    finish_recordings();
    assert_int_equal(run_open(&world.run, world.folder), 0);
    assert_int_equal(world.run.clocks.nodes, world.count);
}

static void end_world(void)
{
    text_vec paths = folder_list(world.folder);

    vec_each (path, &paths)
        unlink(*path);
    rmdir(world.folder);
    text_vec_free(&paths);
    vec_free(&world.messages);
    run_close(&world.run);
    free(world.folder);
}

static double shown_ns(uint32_t node, double true_ns)
{
    return (double)part_time(&world.run.parts.items[node], tick_of(node, true_ns));
}

static double most_early_ns(void)
{
    double most = 0;

    vec_each (message, &world.messages)
        most = fmax(most, shown_ns(message->from, message->sent_ns) -
                              shown_ns(message->to, message->received_ns));
    return most;
}

static double true_error_ns(void)
{
    double most = 0;

    for (uint32_t node = 1; node < world.count; node++)
        most = fmax(most, fmax(fabs(shown_ns(node, 0) - shown_ns(0, 0)),
                               fabs(shown_ns(node, LENGTH_NS) - shown_ns(0, LENGTH_NS))));
    return most;
}

TEST(messages_are_in_order_and_the_bound_holds)
{
    static const struct {
        enum pattern pattern;
        uint32_t nodes;
        double most_bound_ns;
    } cases[] = {{CHAIN, 2, 5e3},          {CHAIN, 16, 80e3},   {CUBE, 27, 30e3},
                 {ALL_PAIRS, 8, 10e3},     {BARRIERS, 8, 10e3}, {RING_ONE_WAY, 3, 20e6},
                 {RING_ONE_WAY, 16, 100e6}};

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        for (uint64_t seed = 1; seed <= 12; seed++) {
            start_world(cases[i].nodes, seed % 2 ? 5e9 : 1e5, seed % 3 ? 100e-6 : 1e-6, seed);
            talk(cases[i].pattern, 50);
            open_run();
            assert_int_equal(most_early_ns(), 0);
            assert_int_equal(world.run.clocks.early_ns, 0);
            assert_int_equal(world.run.clocks.nodes_unbounded, 0);
            assert_in_range(world.run.clocks.error_ns, true_error_ns(), cases[i].most_bound_ns);
            end_world();
        }
    }
}

TEST(a_clock_that_is_decades_off_is_found)
{
    start_world(3, 1.6e18, 50e-6, 1);
    talk(ALL_PAIRS, 50);
    open_run();
    assert_int_equal(most_early_ns(), 0);
    assert_in_range(world.run.clocks.error_ns, true_error_ns(), 10e3);
    end_world();
}

TEST(messages_in_one_direction_are_put_in_order_but_bound_nothing)
{
    start_world(6, 1e9, 100e-6, 1);
    talk(FAN_OUT, 50);
    open_run();
    assert_int_equal(most_early_ns(), 0);
    assert_int_equal(world.run.clocks.nodes_unbounded, 5);
    assert_text(clocks_describe(&world.run), "clocks of 6 nodes: error unknown, since 5 have no "
                                             "timed messages to and from the first");
    end_world();
}

TEST(silent_nodes_keep_their_real_time)
{
    start_world(2, 1e9, 0, 1);
    open_run();
    assert_float_equal(shown_ns(1, 1e9) - shown_ns(0, 1e9), world.nodes[1].offset_ns, 100);
    assert_int_equal(world.run.clocks.nodes_unbounded, 1);
    end_world();
}

TEST(a_clock_that_wanders_is_reported)
{
    start_world(2, 1e6, 10e-6, 1);
    world.nodes[1].wander_ns = 50e3;
    talk(CHAIN, 200);
    open_run();
    assert_in_range(world.run.clocks.early_ns, 40e3, 55e3);
    assert_float_equal((double)world.run.clocks.early_ns, most_early_ns(), 4);
    end_world();
}

static int partner;

static void send_to_partner(__attribute__((unused)) uint32_t to, const void *data, size_t size)
{
    if (size && send(partner, data, size, MSG_NOSIGNAL) != (ssize_t)size)
        abort();
}

static void receive_from_partner(__attribute__((unused)) uint32_t from, void *data, size_t size)
{
    if (size && recv(partner, data, size, MSG_WAITALL) != (ssize_t)size)
        abort();
}

/* Each member has more ends of messages than are held in memory. */
TEST(two_processes_find_what_one_does)
{
    struct run shared;
    int ends[2], status;

    start_world(4, 1e9, 100e-6, 1);
    talk(ALL_PAIRS, 24000);
    open_run();
    assert_int_equal(most_early_ns(), 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    fflush(NULL);

    pid_t child = fork();
    partner = ends[!child];
    close(ends[!!child]);
    team_join(&(struct team_link){!child, 2, send_to_partner, receive_from_partner, NULL});
    assert_int_equal(run_open(&shared, world.folder), 0);
    if (!child)
        _exit(shared.clocks.error_ns != world.run.clocks.error_ns);
    team_disband();
    assert_true(waitpid(child, &status, 0) == child && !status);
    assert_memory_equal(&shared.clocks, &world.run.clocks, sizeof(shared.clocks));
    for (uint32_t node = 0; node < world.count; node++)
        assert_int_equal(part_time(&shared.parts.items[node], tick_of(node, LENGTH_NS)),
                         shown_ns(node, LENGTH_NS));
    close(partner);
    run_close(&shared);
    end_world();
}

RUN_TESTS(cmocka_unit_test(messages_are_in_order_and_the_bound_holds),
          cmocka_unit_test(a_clock_that_is_decades_off_is_found),
          cmocka_unit_test(messages_in_one_direction_are_put_in_order_but_bound_nothing),
          cmocka_unit_test(silent_nodes_keep_their_real_time),
          cmocka_unit_test(a_clock_that_wanders_is_reported),
          cmocka_unit_test(two_processes_find_what_one_does))
