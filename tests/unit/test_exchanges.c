#include "unit.h"

#include "analysis/ranks.h"
#include "analysis/replay.h"
#include "format/folding.h"

enum { OUTER = 1, INNER };
enum { THREADS = 2 };

#define GROUP 0x9000000000000007ULL

/* A tick is a nanosecond. The first thread is of rank 0, and the second of rank 1. */
struct fixture {
    char *path;
    struct writer writer;
    struct run run;
    VEC(struct exchange) exchanges;
    VEC(struct folded_exchange) folded;
    size_t most_at_once;
    uint64_t bytes[INNER + 1], nested_ns;
    struct tally inner;
};

static void start(struct fixture *fixture, bool is_folded)
{
    const struct record node = {RECORD_NODE, .fields[NODE_IS_FOLDED] = is_folded};
    struct writer *writer = &fixture->writer;

    *fixture = (struct fixture){.path = fresh_path(RECORDING_SUFFIX)};
    assert_int_equal(writer_open(writer, fixture->path, &node), 0);
    if (is_folded)
        folding_start(writer, fixture->path, &node);
    WRITER_RECORD(writer, RECORD_ANCHOR, 1, 1, 1, NS_PER_S);
    WRITER_RECORD(writer, RECORD_LAUNCH, 1, 1);
    for (uint64_t id = 1; id <= THREADS; id++) {
        writer_add_record(writer, &(struct record){RECORD_STRING, {id}, &"oi"[id - 1], 1});
        WRITER_RECORD(writer, RECORD_LABEL, id, id);
        WRITER_RECORD(writer, RECORD_PROCESS, id, 100 + id, 1, 1);
        WRITER_RECORD(writer, RECORD_RANK, id, id - 1, THREADS);
        WRITER_RECORD(writer, RECORD_TRACK, id, id, TRACK_THREAD, 100 + id);
    }
}

static void on_exchanges(void *context, const struct region *region)
{
    struct fixture *fixture = context;

    if (!region->extras)
        return;
    fixture->most_at_once = MAX(fixture->most_at_once, region->extras->exchanges.count);
    vec_each (exchange, &region->extras->exchanges)
        vec_push(&fixture->exchanges, *exchange);
}

static void on_end(void *context, const struct region *region)
{
    struct fixture *fixture = context;

    on_exchanges(context, region);
    fixture->bytes[MIN(region->label, INNER)] += region->bytes;
    if (region->label == INNER)
        tally_add(&fixture->inner, (int64_t)(region->end - region->start));
    else
        fixture->nested_ns += region->nested_ns;
}

static void on_repeat(void *context, const struct repeat *repeat)
{
    tally_merge(&((struct fixture *)context)->inner, &repeat->durations);
}

static void on_folded(void *context, const struct folded_calls *calls)
{
    struct fixture *fixture = context;

    fixture->bytes[MIN(calls->label, INNER)] += calls->bytes;
    if (calls->label == INNER)
        tally_merge(&fixture->inner, &calls->total);
    else
        fixture->nested_ns += (uint64_t)(calls->total.sum - calls->self.sum);
    vec_each (exchange, &calls->exchanges)
        vec_push(&fixture->folded, *exchange);
}

static void play(struct fixture *fixture, const struct selection *selection)
{
    static const struct visitor visitor = {.end = on_end,
                                           .early_exchanges = on_exchanges,
                                           .repeat = on_repeat,
                                           .folded_calls = on_folded};

    if (fixture->writer.folding)
        folding_save(&fixture->writer, 0);
    writer_flush(&fixture->writer);
    writer_close(&fixture->writer);
    assert_int_equal(run_open(&fixture->run, fixture->path), 0);
    replay(&fixture->run, selection, &visitor, fixture, "testing");
}

static void finish(struct fixture *fixture)
{
    run_close(&fixture->run);
    vec_free(&fixture->exchanges);
    vec_free(&fixture->folded);
    unlink(fixture->path);
    free(fixture->path);
}

/* Small, so that like ones recur, or else of any size. */
static uint64_t random_field(uint64_t *seed)
{
    uint64_t number = next_random(seed);

    return number % 8 ? number / 8 % 4 : number * 0x9e3779b97f4a7c15;
}

static struct exchange random_exchange(uint64_t *seed)
{
    struct exchange exchange = {.kind = 1 + next_random(seed) % (EXCHANGE_KIND_COUNT - 1)};

    exchange.peer = (uint32_t)random_field(seed) - 1;
    exchange.tag = (int64_t)(random_field(seed) - 1);
    exchange.group = random_field(seed);
    exchange.order = random_field(seed);
    exchange.bytes = random_field(seed);
    exchange.received_bytes = random_field(seed);
    return exchange;
}

/* The other rank, which is not selected, shares the blocks and their slots. */
TEST(any_number_of_exchanges_come_back_exactly_in_bounded_memory)
{
    const size_t count = 50000;
    struct fixture fixture;
    uint64_t seed = 1, other_seed = 2;

    start(&fixture, false);
    for (uint32_t track = 1; track <= THREADS; track++)
        WRITER_EVENT(&fixture.writer, track, EVENT_BEGIN, 10, OUTER);
    for (size_t i = 0; i < count; i++) {
        struct exchange other = random_exchange(&other_seed), own = random_exchange(&seed);

        writer_add_exchange(&fixture.writer, 1, 10, &other);
        writer_add_exchange(&fixture.writer, 2, 10, &own);
    }
    play(&fixture,
         &(struct selection){.to = UINT64_MAX, .ranks = {&(struct rank_range){1, 1}, 1, 0}});

    assert_int_equal(fixture.exchanges.count, count);
    assert_true(fixture.most_at_once < count / 10);
    seed = 1;
    vec_each (exchange, &fixture.exchanges) {
        struct exchange own = random_exchange(&seed);

        assert_memory_equal(exchange, &own, sizeof(own));
    }
    finish(&fixture);
}

static void put_exchange(struct fixture *fixture, uint64_t tick, uint32_t peer, uint64_t bytes)
{
    writer_add_exchange(&fixture->writer, 1, tick,
                        &(struct exchange){EXCHANGE_COLLECTIVE, peer, 0, GROUP, 0, bytes, 1});
}

TEST(timelines_and_folded_recordings_agree)
{
    for (int is_folded = 0; is_folded < 2; is_folded++) {
        struct fixture fixture;
        struct writer *writer = &fixture.writer;

        start(&fixture, is_folded);
        put_exchange(&fixture, 5, 1, 1000); /* of no region */
        WRITER_EVENT(writer, 1, EVENT_BEGIN, 10, OUTER);
        put_exchange(&fixture, 10, EXCHANGE_NO_PEER, 10);
        WRITER_EVENT(writer, 1, EVENT_SAMPLE, 50, 0, 1);
        WRITER_EVENT(writer, 1, EVENT_BEGIN, 20, INNER);
        put_exchange(&fixture, 120, 1, 200);
        WRITER_EVENT(writer, 1, EVENT_END, 120, REGION_CLOSED);
        WRITER_EVENT(writer, 1, EVENT_REPEAT, 500, INNER, 0, 4, 300, 40, 5, 20);
        put_exchange(&fixture, 900, EXCHANGE_NO_PEER, 30);
        WRITER_EVENT(writer, 1, EVENT_END, 900, REGION_CLOSED);
        play(&fixture, &SELECT_ALL);

        assert_true(fixture.bytes[OUTER] == 42 && fixture.bytes[INNER] == 201);
        assert_true(fixture.inner.count == 5 && fixture.inner.sum == 140);
        assert_true(fixture.inner.min == 5 && fixture.inner.max == 100);
        assert_int_equal(fixture.nested_ns, 140);
        assert_int_equal(is_folded ? fixture.folded.count : fixture.exchanges.count, 3 - is_folded);
        if (is_folded)
            assert_memory_equal(
                fixture.folded.items,
                (&(struct folded_exchange){EXCHANGE_COLLECTIVE, EXCHANGE_NO_PEER, 2, 40, 2}),
                sizeof(struct folded_exchange));
        finish(&fixture);
    }
}

static void put_communicator(struct fixture *fixture, uint64_t group, const char *runs, size_t size)
{
    writer_add_record(&fixture->writer,
                      &(struct record){RECORD_COMMUNICATOR, {group, OUTER}, runs, size});
}

TEST(communicators_are_read_unless_they_make_no_sense)
{
    static const uint32_t members[] = {9, 7, 5, 0, 1, EXCHANGE_NO_PEER};
    struct fixture fixture;

    start(&fixture, false);
    put_communicator(&fixture, GROUP, "\x09\x03\x03\x00\x02\x02", 6);
    put_communicator(&fixture, 1, "\x01\x03\x01", 3); /* it runs below rank 0 */
    put_communicator(&fixture, 2, "\x01\x03", 2);
    put_communicator(&fixture, 3, "\x00\xff\xff\xff\xff\x0f\x00", 7);
    WRITER_RECORD(&fixture.writer, RECORD_RANK, 1, 7, 7);
    play(&fixture, &SELECT_ALL);

    const struct communicator *communicator = run_communicator(&fixture.run, GROUP);
    assert_int_equal(fixture.run.communicators.count, 1);
    assert_int_equal(communicator->size, 5);
    assert_string_equal(communicator->name, "o");
    for (uint32_t i = 0; i < ARRAY_SIZE(members); i++) {
        assert_int_equal(communicator_member(communicator, i), members[i]);
        assert_int_equal(communicator_index_of(communicator, members[i]),
                         i < communicator->size ? i : EXCHANGE_NO_PEER);
    }
    assert_int_equal(communicator_index_of(communicator, 8), EXCHANGE_NO_PEER);
    assert_int_equal(fixture.run.processes.items[0].rank, 0);
    finish(&fixture);
}

TEST(damaged_exchanges_are_passed_over)
{
    static const enum event_kind kinds[] = {EVENT_BEGIN, EVENT_END, EVENT_EXCHANGE, EVENT_REPEAT};
    size_t seen = 0;

    for (uint64_t round = 0; round < 100; round++) {
        struct fixture fixture;
        uint64_t seed = round;

        start(&fixture, round % 2);
        for (uint64_t i = 0; i < 200; i++) {
            struct record record = {RECORD_COMMUNICATOR + i % 4, {0}, (const char *)&seed, i % 8};

            for (size_t field = 0; field < EXCHANGED_FIELDS; field++)
                record.fields[field] = random_field(&seed);
            writer_add_record(&fixture.writer, &record);
            writer_add_event(&fixture.writer, 1, kinds[next_random(&seed) % ARRAY_SIZE(kinds)], i,
                             record.fields, EXCHANGED_FIELDS);
        }
        play(&fixture, &SELECT_ALL);
        vec_each (exchange, &fixture.exchanges)
            assert_true(exchange_kind_is_known(exchange->kind));
        vec_each (exchange, &fixture.folded)
            assert_true(exchange_kind_is_known(exchange->kind));
        seen += fixture.exchanges.count + fixture.folded.count;
        finish(&fixture);
    }
    assert_true(seen > 0);
}

RUN_TESTS(cmocka_unit_test(any_number_of_exchanges_come_back_exactly_in_bounded_memory),
          cmocka_unit_test(timelines_and_folded_recordings_agree),
          cmocka_unit_test(communicators_are_read_unless_they_make_no_sense),
          cmocka_unit_test(damaged_exchanges_are_passed_over))
