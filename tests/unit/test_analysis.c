#include "unit.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "export/export.h"
#include "export/timeline.h"
#include "format/folding.h"
#include "format/spans.h"

enum { OUTER = 1, INNER, MAIN, LEAF, NAMES };
enum { THREAD = 1 };

/* Ticks run at 2 a nanosecond from here. */
#define TICK(ns) (1000000 + 2 * (uint64_t)(ns))

struct fixture {
    char *path;
    struct writer writer;
    struct run run;
    struct profile profile;
};

static void start_either(struct fixture *fixture, bool is_folded)
{
    static const char *const names[NAMES] = {NULL, "outer", "inner", "main", "leaf"};
    struct writer *writer = &fixture->writer;
    const struct record node = {RECORD_NODE, .fields[NODE_IS_FOLDED] = is_folded};

    fixture->path = fresh_path(is_folded ? "-folded" RECORDING_SUFFIX : RECORDING_SUFFIX);
    assert_int_equal(writer_open(writer, fixture->path, &node), 0);
    if (is_folded)
        folding_start(writer, fixture->path, &node);
    WRITER_RECORD(writer, RECORD_ANCHOR, TICK(0), 5, 6, 2 * NS_PER_S);
    WRITER_RECORD(writer, RECORD_LAUNCH, 1, TICK(0));
    WRITER_RECORD(writer, RECORD_LAUNCH_END, 1, TICK(10000), 1);
    WRITER_RECORD(writer, RECORD_PROCESS, 1, 100, 1, 1);
    WRITER_RECORD(writer, RECORD_TRACK, THREAD, 1, TRACK_THREAD, 100);
    for (uint64_t id = 1; id < NAMES; id++) {
        writer_add_record(writer,
                          &(struct record){RECORD_STRING, {id}, names[id], strlen(names[id])});
        WRITER_RECORD(writer, RECORD_LABEL, id, id);
        WRITER_RECORD(writer, RECORD_LOCATION, id);
        WRITER_RECORD(writer, RECORD_SYMBOL, id, 0, id);
    }
}

static void start_recording(struct fixture *fixture)
{
    start_either(fixture, false);
}

/* As the recorder does several times a second. Gives what folding_save does. */
static int save(struct fixture *fixture, uint64_t ns)
{
    struct writer *writer = &fixture->writer;
    int failure = 0;

    WRITER_RECORD(writer, RECORD_ANCHOR, TICK(ns), 5 + ns, 6 + ns, 2 * NS_PER_S);
    if (writer->folding)
        failure = folding_save(writer, TICK(ns));
    else
        writer_flush(writer);
    WRITER_RECORD(writer, RECORD_TOTALS, [TOTALS_EVENTS] = writer->events_flushed);
    return failure;
}

static void analyse(struct fixture *fixture, struct selection selection)
{
    writer_flush(&fixture->writer);
    WRITER_RECORD(&fixture->writer, RECORD_TOTALS, [TOTALS_FINISHED] = 1);
    writer_flush(&fixture->writer);
    writer_close(&fixture->writer);
    assert_int_equal(run_open(&fixture->run, fixture->path), 0);
    profile_build(&fixture->profile, &fixture->run, &selection);
}

static void finish(struct fixture *fixture)
{
    profile_free(&fixture->profile);
    run_close(&fixture->run);
    unlink(fixture->path);
    free(fixture->path);
}

static void define_stacks(struct fixture *fixture)
{
    WRITER_RECORD(&fixture->writer, RECORD_STACK, 1, 0, MAIN);
    WRITER_RECORD(&fixture->writer, RECORD_STACK, 2, 1, LEAF);
    WRITER_RECORD(&fixture->writer, RECORD_STACK, 3, 2, LEAF);
}

static void begin(struct fixture *fixture, uint64_t ns, uint64_t label)
{
    WRITER_EVENT(&fixture->writer, THREAD, EVENT_BEGIN, TICK(ns), label);
}

static void end(struct fixture *fixture, uint64_t ns)
{
    WRITER_EVENT(&fixture->writer, THREAD, EVENT_END, TICK(ns), REGION_CLOSED);
}

/* "outer" from 0 to 1000, around eight "inner" whose mean is 50 and whose deviation is 20. */
static void write_nested_regions(struct fixture *fixture)
{
    static const uint64_t lengths[] = {20, 40, 40, 40, 50, 50, 70, 90};

    start_recording(fixture);
    begin(fixture, 0, OUTER);
    for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
        begin(fixture, 100 * (i + 1), INNER);
        end(fixture, 100 * (i + 1) + lengths[i]);
    }
    end(fixture, 1000);
}

TEST(region_statistics_are_exact)
{
    struct fixture fixture;

    write_nested_regions(&fixture);
    analyse(&fixture, SELECT_ALL);

    const struct region_total *outer = fixture.profile.regions.items, *inner = outer + 1;
    assert_int_equal(fixture.profile.regions.count, 2);
    assert_true(outer->total_ns == 1000 && outer->self_ns == 600);
    assert_true(inner->calls == 8 && inner->min_ns == 20 && inner->max_ns == 90);
    assert_float_equal(region_mean_ns(inner), 50, 1e-6);
    assert_float_equal(region_stddev_ns(inner), 20, 1e-6);
    assert_true(fixture.profile.wall_ns == 10000 && fixture.profile.health.is_complete);
    finish(&fixture);
}

TEST(a_window_clips_regions)
{
    struct fixture fixture;

    write_nested_regions(&fixture);
    analyse(&fixture, (struct selection){.from = 230, .to = 410});

    const struct region_total *outer = fixture.profile.regions.items, *inner = outer + 1;
    assert_true(outer->total_ns == 180 && outer->self_ns == 120);
    assert_true(inner->calls == 3 && inner->total_ns == 10 + 40 + 10);
    finish(&fixture);
}

TEST(recursion_is_counted_once_in_totals)
{
    struct fixture fixture;
    char *folded;
    size_t size;

    start_recording(&fixture);
    define_stacks(&fixture);
    begin(&fixture, 0, OUTER);
    begin(&fixture, 10, OUTER);
    for (uint64_t stack = 1; stack <= 3; stack++)
        WRITER_EVENT(&fixture.writer, THREAD, EVENT_SAMPLE, TICK(20), stack, stack * 1000);
    end(&fixture, 30);
    end(&fixture, 100);
    analyse(&fixture, SELECT_ALL);

    const struct region_total *region = fixture.profile.regions.items;
    const struct function_total *leaf = fixture.profile.functions.items, *root = leaf + 1;
    assert_true(region->calls == 2 && region->total_ns == 100 && region->self_ns == 100);
    assert_true(leaf->self_ns == 5000 && leaf->total_ns == 5000 && leaf->samples == 2);
    assert_true(root->self_ns == 1000 && root->total_ns == 6000);

    FILE *out = open_memstream(&folded, &size);
    export_folded(&fixture.profile, out);
    fclose(out);
    assert_text(folded, "main 1\nmain;leaf 2\nmain;leaf;leaf 3\n");
    finish(&fixture);
}

TEST(no_region_spans_a_lost_block)
{
    struct fixture fixture;

    start_recording(&fixture);
    begin(&fixture, 0, OUTER);
    WRITER_EVENT(&fixture.writer, THREAD, EVENT_MARK, TICK(40), INNER);
    writer_flush(&fixture.writer);
    /* As if a block with the end of that region, and the begin of another, had not been written. */
    fixture.writer.events_flushed += 2;
    end(&fixture, 9000);
    analyse(&fixture, SELECT_ALL);

    const struct region_total *region = fixture.profile.regions.items;
    assert_true(region->calls == 1 && region->cut == 1 && region->total_ns == 40);
    assert_true(fixture.profile.health.events_lost == 2 && !fixture.profile.health.is_complete);
    finish(&fixture);
}

TEST(kinds_and_fields_of_a_later_release_are_passed_over)
{
    struct fixture fixture;

    start_recording(&fixture);
    writer_add_record(&fixture.writer, &(struct record){99, {1, 2, 3}, "text", 4});
    WRITER_EVENT(&fixture.writer, THREAD, EVENT_BEGIN, TICK(0), OUTER, 0, 1, 2, 3, 4, 5, 6);
    WRITER_EVENT(&fixture.writer, THREAD, 15, TICK(5), 1, 2, 3);
    end(&fixture, 70);
    analyse(&fixture, SELECT_ALL);
    assert_int_equal(fixture.profile.regions.items[0].total_ns, 70);
    assert_true(fixture.profile.health.is_complete);
    finish(&fixture);
}

static void put_extra(struct fixture *fixture, enum event_kind kind, uint64_t ns, uint64_t label,
                      uint64_t second, uint64_t third)
{
    writer_ready_track(&fixture->writer, THREAD);
    writer_put_event(&fixture->writer, kind, TICK(ns), (const uint64_t[]){label, second, third}, 3);
}

static void put_amount(struct fixture *fixture, uint64_t ns, uint64_t label, int64_t total,
                       int64_t nested)
{
    put_extra(fixture, EVENT_AMOUNT, ns, label, signed_to_field(total), signed_to_field(nested));
}

static void print_extras(FILE *out, const char *what, const struct extras *extras)
{
    fprintf(out, "%s(", what);
    if (extras) {
        vec_each (amount, &extras->amounts)
            fprintf(out, "%u=%ld/%ld ", amount->label, amount->total, amount->self);
        vec_each (argument, &extras->arguments) {
            if (argument->type == ARGUMENT_TEXT)
                fprintf(out, "%s=%s ", argument->name, argument->text);
            else
                fprintf(out, "%s=%ld ", argument->name, argument->whole);
        }
    }
    fputs(") ", out);
}

static void print_begin(void *out, const struct region *region)
{
    print_extras(out, "begin", region->extras);
}

static void print_end(void *out, const struct region *region)
{
    print_extras(out, "end", region->extras);
}

static void print_sample(void *out, const struct sample *sample)
{
    print_extras(out, "sample", sample->extras);
}

static void assert_extras(struct run *run, struct selection selection, const char *expected)
{
    static const struct visitor visitor = {print_begin, print_end, .sample = print_sample};
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    replay(run, &selection, &visitor, out, "");
    fclose(out);
    assert_text(text, expected);
}

TEST(extras_come_with_the_next_event_across_blocks)
{
    struct fixture fixture;

    start_recording(&fixture);
    put_extra(&fixture, EVENT_ARGUMENT, 10, MAIN, ARGUMENT_SIGNED, signed_to_field(-3));
    put_extra(&fixture, EVENT_ARGUMENT, 10, LEAF, ARGUMENT_TEXT, INNER);
    writer_flush(&fixture.writer);
    begin(&fixture, 10, OUTER);
    begin(&fixture, 20, INNER);
    put_amount(&fixture, 25, LEAF, 7, 0);
    WRITER_EVENT(&fixture.writer, THREAD, EVENT_SAMPLE, TICK(25), 0, 1000);
    end(&fixture, 30);
    put_amount(&fixture, 40, LEAF, -5, 4);
    writer_flush(&fixture.writer);
    end(&fixture, 40);
    for (int exec = 0; exec < 2; exec++)
        WRITER_RECORD(&fixture.writer, RECORD_THREAD_AMOUNT, THREAD, LEAF, signed_to_field(50),
                      signed_to_field(20));
    analyse(&fixture, SELECT_ALL);

    assert_extras(&fixture.run, SELECT_ALL,
                  "begin(main=-3 leaf=inner ) begin() sample(4=7/7 ) end() end(4=-5/-9 ) ");
    assert_extras(&fixture.run, (struct selection){.from = 15, .to = 100},
                  "begin() begin() sample(4=7/7 ) end() end() ");
    const amount_vec *life = &fixture.run.tracks.items[0].amounts;
    assert_true(life->count == 1 && life->items[0].total == 100 && life->items[0].self == 60);
    assert_true(fixture.profile.health.is_complete);
    finish(&fixture);
}

static bool is_amount(const struct amount_total *amount, int64_t self, int64_t total,
                      uint64_t count)
{
    return amount->self == self && amount->total == total && amount->count == count;
}

TEST(amounts_and_overflows_add_up_and_stay_out_of_time)
{
    enum { COUNTER = NAMES };

    for (int is_folded = 0; is_folded < 2; is_folded++) {
        struct fixture fixture;
        struct writer *writer = &fixture.writer;
        char *text;
        size_t size;

        start_either(&fixture, is_folded);
        define_stacks(&fixture);
        writer_add_record(writer, &(struct record){RECORD_STRING, {COUNTER}, "misses", 6});
        WRITER_RECORD(writer, RECORD_LABEL, COUNTER, COUNTER, CATEGORY_COUNTER);
        begin(&fixture, 0, OUTER);
        begin(&fixture, 10, OUTER);
        for (uint64_t stack = 1; stack <= 3; stack++) {
            put_amount(&fixture, 20, COUNTER, (int64_t)stack, 0);
            WRITER_EVENT(writer, THREAD, EVENT_SAMPLE, TICK(20), stack, 1000);
            WRITER_EVENT(writer, THREAD, EVENT_OVERFLOW, TICK(20), stack, 5000, 0, COUNTER);
        }
        put_amount(&fixture, 30, COUNTER, 40, 0);
        end(&fixture, 30);
        put_amount(&fixture, 100, COUNTER, 70, 40);
        end(&fixture, 100);
        WRITER_RECORD(writer, RECORD_THREAD_AMOUNT, THREAD, COUNTER, signed_to_field(15001));
        save(&fixture, 100);
        analyse(&fixture, SELECT_ALL);

        const struct profile *profile = &fixture.profile;
        assert_true(is_amount(profile->regions.items[0].amounts.items, 70, 70, 2));
        assert_true(is_amount(profile->functions.items[0].amounts.items, 5, 5, 2));
        assert_true(is_amount(profile->functions.items[1].amounts.items, 1, 6, 1));
        assert_true(is_amount(&profile->overflows.items[0].events, 10000, 10000, 2));
        assert_true(is_amount(&profile->overflows.items[1].events, 5000, 15000, 1));
        assert_true(profile->sampled_cpu_ns == 3000 && profile->health.is_complete);

        FILE *out = open_memstream(&text, &size);
        export_text(profile, out);
        export_summary(profile, "", &(text_vec){0}, false, out);
        export_json(profile, out);
        fclose(out);
        assert_non_null(strstr(
            text, "misses by region\n                 70                70           2  outer\n"));
        assert_non_null(strstr(text, "counted 15,001 misses\n"));
        assert_non_null(strstr(text, "\"total\": 15001, \"threads\": 1}"));
        assert_non_null(strstr(text, "\"self\": 5000, \"total\": 15000, \"samples\": 1}"));
        free(text);
        finish(&fixture);
    }
}

/* Every kind of event, on two tracks, with regions still open at the end. */
static void write_busy_run(struct fixture *fixture)
{
    struct writer *writer = &fixture->writer;
    uint64_t seed = 1, ns = 0, depths[3] = {0};

    define_stacks(fixture);
    WRITER_RECORD(writer, RECORD_TRACK, 2, 1, TRACK_THREAD, 101);
    WRITER_RECORD(writer, RECORD_TRACK, 3, 1, TRACK_GPU_STREAM);
    for (int i = 1; i <= 200000; i++) {
        uint32_t track = 1 + next_random(&seed) % 2;
        uint64_t choice = next_random(&seed) % 14, label = 1 + next_random(&seed) % 3;
        uint64_t number = next_random(&seed) % 1000, tick = TICK(ns += number);

        if (number % 2 && track == THREAD)
            put_amount(fixture, ns, LEAF, (int64_t)number - 300, (int64_t)choice);
        if (choice < 5 && depths[track] < 5) {
            depths[track]++;
            WRITER_EVENT(writer, track, EVENT_BEGIN, tick, label);
        } else if (choice < 9 && depths[track] > 2) {
            depths[track]--;
            WRITER_EVENT(writer, track, EVENT_END, tick, number < 3 ? number : REGION_CLOSED);
        } else if (choice == 9) {
            WRITER_EVENT(writer, track, EVENT_VALUE, tick, label, value_to_field(i));
        } else if (choice == 10) {
            WRITER_EVENT(writer, 3, EVENT_SLICE, tick - 2 * number, label, 2 * number, 0, number);
        } else if (choice == 11) {
            WRITER_EVENT(writer, track, EVENT_OVERFLOW, tick, label, 100, 0, LEAF);
        } else if (choice == 12) {
            WRITER_EVENT(writer, track, EVENT_MARK, tick, label);
        } else {
            WRITER_EVENT(writer, track, EVENT_SAMPLE, tick, label, number, number % 4);
        }
        if (i % 2000 == 0)
            assert_int_equal(save(fixture, ns + 50), 0);
    }
}

/* Sums in another order differ in their last bits, so means and deviations are left to the caller.
 */
static char *json_of(struct fixture *fixture)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    vec_each (region, &fixture->profile.regions)
        region->times = (struct moments){0};
    /* Without a timeline, the critical path is only an estimate. */
    fixture->profile.critical.steps.count = 0;
    fixture->profile.critical.rest_ns = 0;
    fixture->run.is_folded = false;
    export_json(&fixture->profile, out);
    fclose(out);
    return text;
}

TEST(folding_changes_no_number)
{
    struct fixture both[2];

    for (int is_folded = 0; is_folded < 2; is_folded++) {
        start_either(&both[is_folded], is_folded);
        write_busy_run(&both[is_folded]);
        analyse(&both[is_folded], SELECT_ALL);
        assert_int_equal(both[is_folded].run.is_folded, is_folded);
        assert_int_equal(both[is_folded].profile.regions.count, 3);
    }
    for (size_t i = 0; i < 3; i++) {
        const struct region_total *whole = &both[0].profile.regions.items[i],
                                  *folded = &both[1].profile.regions.items[i];

        assert_true(fabs(region_mean_ns(folded) / region_mean_ns(whole) - 1) < 1e-9);
        assert_true(fabs(region_stddev_ns(folded) / region_stddev_ns(whole) - 1) < 1e-9);
    }

    char *whole = json_of(&both[0]);
    assert_text(json_of(&both[1]), whole);
    free(whole);
    finish(&both[0]);
    finish(&both[1]);
}

static void call_and_save(struct fixture *fixture, uint64_t step)
{
    begin(fixture, 1000 * step, INNER);
    end(fixture, 1000 * step + 100);
    WRITER_RECORD(&fixture->writer, RECORD_TRACK, THREAD, 1, TRACK_THREAD, 100, 0, 1 + step % 4);
    assert_int_equal(save(fixture, 1000 * step + 500), 0);
}

static void assert_steps(struct run *run, uint64_t steps)
{
    struct profile profile;

    profile_build(&profile, run, &SELECT_ALL);

    const struct region_total *outer = profile.regions.items, *inner = outer + 1;
    assert_true(inner->calls == steps && inner->total_ns == 100 * steps && !inner->cut);
    assert_true(outer->cut == 1 && outer->total_ns == 1000 * steps + 500 &&
                outer->self_ns == 900 * steps + 500);
    assert_int_equal(profile.health.events_lost, 0);
    profile_free(&profile);
}

TEST(a_folded_file_stays_small_and_reads_at_any_moment)
{
    struct fixture fixture;
    struct run early, now;
    struct stat file;
    const uint64_t steps = 5000; /* 25 minutes of a recorder's life */

    start_either(&fixture, true);
    begin(&fixture, 0, OUTER);
    call_and_save(&fixture, 1);
    assert_int_equal(run_open(&early, fixture.path), 0);
    for (uint64_t step = 2; step <= steps; step++) {
        call_and_save(&fixture, step);
        assert_true(!stat(fixture.path, &file) && file.st_size < (off_t)(FOLDING_SLACK + 4 * KIB));
        if (step > 500)
            continue;
        assert_int_equal(run_open(&now, fixture.path), 0);
        assert_steps(&now, step);
        assert_string_equal(now.tracks.items[0].name, now.labels.items[1 + step % 4].name);
        run_close(&now);
    }
    assert_true(fixture.writer.folding->definitions.count < KIB);
    assert_steps(&early, 1);
    run_close(&early);
    analyse(&fixture, SELECT_ALL);
    assert_steps(&fixture.run, steps);
    finish(&fixture);
}

TEST(a_file_that_cannot_be_rewritten_goes_on)
{
    struct fixture fixture;
    uint64_t step = 0;
    int failure = 0;

    start_either(&fixture, true);

    char *obstacle = must_format("%s.part", fixture.path);
    assert_int_equal(mkdir(obstacle, 0700), 0);
    begin(&fixture, 0, OUTER);
    while (!failure && ++step < 5000) {
        begin(&fixture, 1000 * step, INNER);
        end(&fixture, 1000 * step + 100);
        failure = save(&fixture, 1000 * step + 500);
    }
    call_and_save(&fixture, ++step);
    rmdir(obstacle);
    free(obstacle);
    assert_int_equal(failure, EEXIST);
    analyse(&fixture, SELECT_ALL);
    assert_steps(&fixture.run, step);
    finish(&fixture);
}

static void limit_file_size(rlim_t size)
{
    struct rlimit limit;

    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_int_equal(
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIN(size, limit.rlim_max), limit.rlim_max}), 0);
}

TEST(totals_catch_up_after_a_full_disk)
{
    struct fixture fixture;
    struct run run;

    start_either(&fixture, true);
    begin(&fixture, 0, OUTER);
    call_and_save(&fixture, 1);
    limit_file_size(0);
    call_and_save(&fixture, 2);
    limit_file_size(RLIM_INFINITY);
    assert_int_equal(fixture.writer.failure, EFBIG);
    assert_int_equal(run_open(&run, fixture.path), 0);
    assert_steps(&run, 1);
    run_close(&run);

    call_and_save(&fixture, 3);
    assert_int_equal(fixture.writer.failure, 0);
    analyse(&fixture, SELECT_ALL);
    assert_steps(&fixture.run, 3);
    finish(&fixture);
}

static uint64_t random_field(uint64_t *seed)
{
    return next_random(seed) % 8 ? next_random(seed) % 6
                                 : next_random(seed) << 24 >> next_random(seed) % 32;
}

/* Valid checksums around nonsense: every writer must still end, and touch only its own memory. */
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

TEST(a_window_takes_counts_in_proportion_and_says_what_it_lacks)
{
    enum { COUNTERS = 2 };
    static const struct column columns[] = {{.kind = COLUMN_COUNT, .instances = 2},
                                            {.kind = COLUMN_LEVEL, .instances = 1},
                                            {.kind = COLUMN_CONSTANT, .instances = 1}};
    static const struct column_value first[] = {{0, 1, 1000}, {1, 0, 10}, {2, 0, 96}};
    static const struct column_value second[] = {{0, 0, 400}, {1, 0, 40}, {2, 0, 96}};
    static const struct counted_span spans[] = {
        {TICK(100), TICK(200), .value_count = 3, first},
        {TICK(200), TICK(300), .lost_samples = 1},
        {TICK(400), TICK(500), .value_count = 3, second},
    };
    struct fixture fixture;
    struct span_codec codec;

    start_recording(&fixture);
    WRITER_RECORD(&fixture.writer, RECORD_TRACK, COUNTERS, 1, TRACK_GPU_COUNTERS);
    WRITER_RECORD(&fixture.writer, RECORD_COUNTER_SET, COUNTERS);
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
        WRITER_RECORD(&fixture.writer, RECORD_COLUMN, COUNTERS, [COLUMN_KIND] = columns[i].kind,
                      columns[i].instances);
    span_codec_init(&codec, &(struct counter_set){.columns = columns, ARRAY_SIZE(columns)});
    for (size_t i = 0; i < ARRAY_SIZE(spans); i++)
        span_write(&codec, &fixture.writer, COUNTERS, &spans[i]);
    span_codec_free(&codec);
    analyse(&fixture, SELECT_ALL);

    struct counter_history *history = counter_history_of(&fixture.run);
    struct counter_totals totals = counter_history_totals(history, 0);
    counter_history_add_window(history, &totals, 150, 425);
    assert_true(counter_totals_instances(&totals, 0)[0] == 100);
    assert_true(counter_totals_instances(&totals, 0)[1] == 500);
    assert_true(counter_totals_value(&totals, 1).value == 20);
    assert_true(counter_totals_value(&totals, 2).value == 96);
    assert_int_equal(totals.window_ns, 275);
    assert_int_equal(totals.covered_ns, 75);
    assert_int_equal(totals.lost_ns, 100);
    counter_totals_clear(&totals);
    counter_history_add_window(history, &totals, 300, 400);
    assert_true(isnan(counter_totals_value(&totals, 0).value));
    counter_totals_free(&totals);
    finish(&fixture);
}

RUN_TESTS(cmocka_unit_test(a_window_takes_counts_in_proportion_and_says_what_it_lacks),
          cmocka_unit_test(region_statistics_are_exact), cmocka_unit_test(a_window_clips_regions),
          cmocka_unit_test(recursion_is_counted_once_in_totals),
          cmocka_unit_test(no_region_spans_a_lost_block),
          cmocka_unit_test(kinds_and_fields_of_a_later_release_are_passed_over),
          cmocka_unit_test(extras_come_with_the_next_event_across_blocks),
          cmocka_unit_test(amounts_and_overflows_add_up_and_stay_out_of_time),
          cmocka_unit_test(folding_changes_no_number),
          cmocka_unit_test(a_folded_file_stays_small_and_reads_at_any_moment),
          cmocka_unit_test(a_file_that_cannot_be_rewritten_goes_on),
          cmocka_unit_test(totals_catch_up_after_a_full_disk),
          cmocka_unit_test(nonsense_is_survived), cmocka_unit_test(folded_nonsense_is_survived))
