/* Regions, samples and amounts, added up from their events. */
#include "small_run.h"

#include "export/export.h"
#include "export/html/page.h"
#include "export/html/table.h"
#include "export/json/critical.h"
#include "export/metadata.h"
#include "export/text/page.h"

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

static void assert_written(void (*write)(const struct profile *profile, FILE *out),
                           const struct profile *profile, const char *expected)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    write(profile, out);
    fclose(out);
    if (!strstr(text, expected))
        fail_msg("no %s in %.4000s", expected, text);
    free(text);
}

static void write_lines_and_processes(const struct profile *profile, FILE *out)
{
    const struct page page = {out, profile, .columns = 200};

    text_put_python_lines(&page, 1);
    text_put_processes(&page);
}

TEST(an_unknown_line_or_pid_is_not_zero)
{
    struct run_process processes[] = {{.rank = -1, .usage[USAGE_PEAK_MEMORY] = 1 + 500},
                                      {.pid = 7, .rank = -1}};
    struct python_line line = {&(struct function){.name = "step"}, .file = "/src/train.py"};
    struct profile profile = {&(struct run){.processes = {processes, 2, 0}},
                              .python.lines = {&line, 1, 0}};

    assert_written(write_lines_and_processes, &profile, " train.py:? step\n");
    assert_written(write_lines_and_processes, &profile,
                   "\n          -     -        0         -     500 B");
}

TEST(a_copy_of_unknown_size_has_no_bytes)
{
    struct fixture fixture;

    write_nested_regions(&fixture);
    analyse(&fixture, SELECT_ALL);
    ((struct label *)fixture.profile.regions.items->label)->category = CATEGORY_GPU_COPY;
    fixture.profile.regions.items[1].bytes = 5;
    assert_written(export_json, &fixture.profile, "\"bytes\": null");
    finish(&fixture);
}

TEST(the_critical_path_names_modules_as_the_functions_do)
{
    struct path_step step = {.function = &(struct function){.name = "f", .module = "/lib/a.so"}};
    json_t *path = json_of_critical_path(
        &(struct profile){.critical = {.is_known = true, .steps = {&step, 1, 0}}});
    json_t *row = json_array_get(json_object_get(path, "steps"), 0);

    assert_string_equal(json_string_value(json_object_get(row, "module")), "a.so");
    json_decref(path);
}

static void write_gpu_tables(const struct profile *profile, FILE *out)
{
    struct html_tables tables = {json_array(), .most_rows = 10};

    html_add_gpu_tables(&tables, profile);
    html_page_write(out, "", tables.list, &(struct html_code){"", ""});
}

TEST(a_page_has_all_the_digits_of_an_amount_and_no_energy_from_one_reading)
{
    const struct gpu gpu = {.host = "node", .name = ""};
    struct gpu_total totals[] = {{&gpu, .energy_j = 0},
                                 {&gpu, .energy_j = 5368709121.0, .energy_ns = 1}};
    struct profile profile = {.gpu.gpus = {totals, 2, 0}};

    assert_written(write_gpu_tables, &profile, "0,0,null,\"node\"");
    assert_written(write_gpu_tables, &profile, "0,0,5368709121,\"node\"");
}

static void write_metadata(const struct profile *profile, FILE *out)
{
    export_metadata(profile->run, NULL, NULL, &(text_vec){(char *[]){"report.html"}, 1, 0}, out);
}

TEST(the_metadata_lists_no_page_as_a_trace)
{
    assert_written(write_metadata, &(struct profile){.run = &(struct run){0}}, "\"protobuf\": []");
}

RUN_TESTS(cmocka_unit_test(region_statistics_are_exact), cmocka_unit_test(a_window_clips_regions),
          cmocka_unit_test(recursion_is_counted_once_in_totals),
          cmocka_unit_test(no_region_spans_a_lost_block),
          cmocka_unit_test(kinds_and_fields_of_a_later_release_are_passed_over),
          cmocka_unit_test(extras_come_with_the_next_event_across_blocks),
          cmocka_unit_test(amounts_and_overflows_add_up_and_stay_out_of_time),
          cmocka_unit_test(an_unknown_line_or_pid_is_not_zero),
          cmocka_unit_test(a_copy_of_unknown_size_has_no_bytes),
          cmocka_unit_test(the_critical_path_names_modules_as_the_functions_do),
          cmocka_unit_test(a_page_has_all_the_digits_of_an_amount_and_no_energy_from_one_reading),
          cmocka_unit_test(the_metadata_lists_no_page_as_a_trace))
