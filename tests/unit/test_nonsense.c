/* Valid checksums around nonsense: every writer must still end, and touch only its own memory. */
#include "small_run.h"

#include "export/export.h"
#include "export/timeline.h"

static uint64_t random_field(uint64_t *seed)
{
    return next_random(seed) % 8 ? next_random(seed) % 6
                                 : next_random(seed) << 24 >> next_random(seed) % 32;
}

/* Chance alone would hardly ever define a set, a GPU and its kernels. */
static void write_counter_nonsense(struct writer *writer, uint64_t *seed)
{
    enum { COUNTERS = 2, STREAM, KERNEL = NAMES };
    static const enum event_kind kinds[] = {EVENT_COUNTS, EVENT_SPAN, EVENT_SLICE};

    WRITER_RECORD(writer, RECORD_LABEL, KERNEL, LEAF, CATEGORY_GPU_KERNEL);
    WRITER_RECORD(writer, RECORD_DEVICE, 1, 0, 1);
    WRITER_RECORD(writer, RECORD_TRACK, STREAM, 1, TRACK_GPU_STREAM);
    WRITER_RECORD(writer, RECORD_TRACK, COUNTERS, 1, TRACK_GPU_COUNTERS);
    WRITER_RECORD(writer, RECORD_COUNTER_SET, COUNTERS, next_random(seed) % 4, 1);
    for (int i = 0; i < 60; i++) {
        enum event_kind kind = kinds[next_random(seed) % ARRAY_SIZE(kinds)];
        struct record column = {RECORD_COLUMN, .fields = {COUNTERS}};
        uint64_t fields[READER_EVENT_FIELDS];

        for (size_t field = COLUMN_NAME; field <= COLUMN_USES; field++)
            column.fields[field] = random_field(seed);
        if (i % 10 == 0)
            writer_add_record(writer, &column);
        for (size_t field = 0; field < ARRAY_SIZE(fields); field++)
            fields[field] = next_random(seed) % 2 ? random_field(seed) : 0;
        if (kind == EVENT_SLICE)
            fields[SLICE_LABEL] = KERNEL;
        writer_add_event(writer, kind == EVENT_SLICE ? STREAM : COUNTERS, kind,
                         TICK(random_field(seed)), fields, ARRAY_SIZE(fields));
    }
}

TEST(nonsense_is_survived)
{
    for (uint64_t round = 0; round < 200; round++) {
        struct fixture fixture;
        uint64_t seed = round;
        char *text;
        size_t size;

        start_recording(&fixture);
        if (round % 2)
            write_counter_nonsense(&fixture.writer, &seed);
        for (int i = 0; i < 100; i++) {
            struct record record = {1 + next_random(&seed) % RECORD_SET_UNAVAILABLE,
                                    {0},
                                    "a\0b",
                                    next_random(&seed) % 4};

            for (size_t field = 0; field < 9; field++)
                record.fields[field] = random_field(&seed);
            writer_add_record(&fixture.writer, &record);
            writer_add_event(&fixture.writer, (uint32_t)random_field(&seed),
                             next_random(&seed) % 11, TICK(random_field(&seed)), record.fields, 4);
        }
        analyse(&fixture, SELECT_ALL);

        FILE *out = open_memstream(&text, &size);
        export_json(&fixture.profile, out);
        export_text(&fixture.profile, out);
        export_folded(&fixture.profile, out);
        timeline_put_trace(&fixture.run, &SELECT_ALL, (struct timeline_style){0}, out);
        fclose(out);
        assert_non_null(strstr(text, "\"findings\": []"));
        free(text);
        finish(&fixture);
    }
}

TEST(folded_nonsense_is_survived)
{
    for (uint64_t round = 0; round < 200; round++) {
        struct fixture fixture;
        byte_vec records = {0};
        uint64_t seed = round;
        char *text;
        size_t size;

        start_either(&fixture, true);
        define_stacks(&fixture);
        for (int i = 0; i < 50; i++) {
            struct record record = {.kind = RECORD_THREAD_AMOUNT + next_random(&seed) % 8};

            for (size_t field = 0; field < RECORDING_MAX_FIELDS; field++)
                record.fields[field] = random_field(&seed);
            record.fields[FOLDED_TRACK] = i % 10 ? THREAD : record.fields[FOLDED_TRACK];
            writer_encode_record(&records, &record);
        }
        writer_append_records(&fixture.writer, BLOCK_FOLDED, &records, KIB);
        vec_free(&records);
        analyse(&fixture, SELECT_ALL);

        FILE *out = open_memstream(&text, &size);
        export_json(&fixture.profile, out);
        export_text(&fixture.profile, out);
        export_folded(&fixture.profile, out);
        fclose(out);
        assert_non_null(strstr(text, "\"findings\": []"));
        free(text);
        finish(&fixture);
    }
}

static void assert_damaged(struct fixture *fixture, const char *why)
{
    analyse(fixture, SELECT_ALL);
    assert_false(fixture->profile.health.is_complete);
    assert_non_null(strstr(fixture->run.notes.items[0].why, why));
    finish(fixture);
}

TEST(a_record_past_a_limit_is_damage_with_a_name)
{
    static const struct {
        struct record record;
        const char *why;
    } cases[] = {
        {{RECORD_STRING, .fields = {1ULL << 40}}, "an id that is too large"},
        {{RECORD_STACK, .fields = {1, 1, MAIN}}, "comes before its caller"},
        {{RECORD_SYMBOL, .fields = {MAIN, 256, MAIN}}, "more than 256 functions"},
        {{RECORD_LAUNCH, .fields = {1, TICK(0), 1, UINT32_MAX}}, "more than 16,777,216 ranks"},
    };
    struct fixture fixture;

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        start_recording(&fixture);
        writer_add_record(&fixture.writer, &cases[i].record);
        assert_damaged(&fixture, cases[i].why);
    }
    start_recording(&fixture);
    for (uint64_t id = 1; id <= 32769; id++)
        WRITER_RECORD(&fixture.writer, RECORD_STACK, id, id - 1, LEAF);
    assert_damaged(&fixture, "more than 32,768 frames");
}

TEST(an_absurd_count_of_events_is_a_loss)
{
    struct fixture fixture;

    start_recording(&fixture);
    end(&fixture, 10);
    end(&fixture, 20);
    WRITER_RECORD(&fixture.writer, RECORD_TOTALS, [TOTALS_EVENTS] = INT64_MAX + 2ULL);
    analyse(&fixture, SELECT_ALL);
    assert_true(fixture.profile.health.events_lost > 1ULL << 60);
    finish(&fixture);
}

RUN_TESTS(cmocka_unit_test(an_absurd_count_of_events_is_a_loss),
          cmocka_unit_test(a_record_past_a_limit_is_damage_with_a_name),
          cmocka_unit_test(nonsense_is_survived), cmocka_unit_test(folded_nonsense_is_survived))
