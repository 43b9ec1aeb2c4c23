#include "unit.h"

#include <fcntl.h>
#include <jansson.h>

#include "base/error.h"
#include "base/files.h"
#include "export/timemory/timemory.h"
#include "format/writer.h"

enum { OUTER = 1, INNER, MAIN, LEAF, NAMES };
enum { WORKER = 1, FIRST, STREAM };
enum { IN_MAIN = 1, IN_LEAF, IN_LEAF_TWICE };

#define TICK(us) (5000 + NS_PER_US * (us))

static struct writer writer;
static struct timemory_options options;
static text_vec written;
static char *recording;
static char text[64 * KIB];

static char *path_here(const void *context, const struct run_process *process, const char *name,
                       const char *extension)
{
    return must_format("%s-%s-%d.%s", (const char *)context, name, process->pid, extension);
}

static void call(uint32_t track, uint64_t label, uint64_t from_us, uint64_t to_us)
{
    WRITER_EVENT(&writer, track, EVENT_BEGIN, TICK(from_us), label);
    if (to_us)
        WRITER_EVENT(&writer, track, EVENT_END, TICK(to_us), REGION_CLOSED);
}

static void leave(uint32_t track, uint64_t us)
{
    WRITER_EVENT(&writer, track, EVENT_END, TICK(us), REGION_CLOSED);
}

/*
 * A process that lives 1000 us. On its first thread, "outer" lasts 500 around three "inner" of
 * 20, 40 and 60, and the last of those around one more of 10. A worker has one "inner" of 30.
 */
static int record(__attribute__((unused)) void **state)
{
    static const char *const names[NAMES] = {NULL, "outer", "inner", "main", "leaf"};

    recording = fresh_path(RECORDING_SUFFIX);
    options = (struct timemory_options)TIMEMORY_DEFAULTS;
    options.path_of = path_here;
    options.context = recording;
    options.components = "wall_clock";
    options.time.unit = "usec";
    options.time.precision = 0;
    assert_int_equal(writer_open(&writer, recording, &(struct record){.kind = RECORD_NODE}), 0);
    WRITER_RECORD(&writer, RECORD_ANCHOR, TICK(0), 5, 6, NS_PER_S);
    WRITER_RECORD(&writer, RECORD_LAUNCH, 1, TICK(0));
    writer_add_record(&writer,
                      &(struct record){RECORD_PROCESS, {1, 100, 1, 1, TICK(0)}, "/bin/app", 8});
    WRITER_RECORD(&writer, RECORD_PROCESS_END, 1, TICK(1000));
    WRITER_RECORD(&writer, RECORD_TRACK, STREAM, 1, TRACK_GPU_STREAM, 100);
    WRITER_RECORD(&writer, RECORD_TRACK, WORKER, 1, TRACK_THREAD, 101);
    WRITER_RECORD(&writer, RECORD_TRACK, FIRST, 1, TRACK_THREAD, 100);
    for (uint64_t id = OUTER; id < NAMES; id++) {
        writer_add_record(&writer,
                          &(struct record){RECORD_STRING, {id}, names[id], strlen(names[id])});
        WRITER_RECORD(&writer, id < MAIN ? RECORD_LABEL : RECORD_LOCATION, id, id < MAIN ? id : 0);
        WRITER_RECORD(&writer, RECORD_SYMBOL, id, 0, id);
    }
    WRITER_RECORD(&writer, RECORD_STACK, IN_MAIN, 0, MAIN);
    WRITER_RECORD(&writer, RECORD_STACK, IN_LEAF, IN_MAIN, LEAF);
    WRITER_RECORD(&writer, RECORD_STACK, IN_LEAF_TWICE, IN_LEAF, LEAF);
    call(WORKER, INNER, 700, 730);
    call(FIRST, OUTER, 100, 0);
    call(FIRST, INNER, 200, 220);
    call(FIRST, INNER, 300, 340);
    call(FIRST, INNER, 400, 0);
    call(FIRST, INNER, 410, 420);
    leave(FIRST, 460);
    leave(FIRST, 600);
    return 0;
}

static int clean_up(__attribute__((unused)) void **state)
{
    vec_each (path, &written)
        unlink(*path);
    text_vec_free(&written);
    unlink(recording);
    free(recording);
    return 0;
}

static int export_part(struct selection selection)
{
    struct run run;

    writer_flush(&writer);
    writer_close(&writer);
    assert_int_equal(run_open(&run, recording), 0);

    int status = export_timemory(&run, &selection, &options, &written);
    run_close(&run);
    return status;
}

static void export_all(void)
{
    assert_int_equal(export_part(SELECT_ALL), 0);
}

static const char *table_of(const char *component)
{
    assert_true(file_read_text(text, sizeof(text), "%s-%s-100.txt", recording, component));
    return text;
}

static json_t *json_of(const char *component)
{
    char *path = must_format("%s-%s-100.json", recording, component);
    json_t *root = json_load_file(path, JSON_REJECT_DUPLICATES, NULL);
    json_t *body = json_incref(json_object_get(json_object_get(root, "timemory"), component));

    assert_non_null(body);
    json_decref(root);
    free(path);
    return body;
}

/* Each row of the flat layout, as "LABEL COUNT SUM;". */
static char *rows_of(const char *component)
{
    json_t *body = json_of(component), *rows, *row;
    char *all = must_strdup("");

    assert_int_equal(json_unpack(body, "{s:[{s:o}]}", "ranks", "graph", &rows), 0);
    for (size_t i = 0; (row = json_array_get(rows, i)); i++) {
        char *label, *before = all;
        double sum;
        int laps;

        assert_int_equal(json_unpack(row, "{s:s,s:{s:i},s:{s:f}}", "prefix", &label, "entry",
                                     "laps", &laps, "stats", "sum", &sum),
                         0);
        all = must_format("%s%s %d %g;", before, label, laps, sum);
        free(before);
    }
    json_decref(body);
    return all;
}

static void add_samples(void)
{
    WRITER_EVENT(&writer, FIRST, EVENT_SAMPLE, TICK(800), IN_MAIN, 10 * NS_PER_US);
    WRITER_EVENT(&writer, FIRST, EVENT_SAMPLE, TICK(810), IN_LEAF_TWICE, 40 * NS_PER_US);
    WRITER_EVENT(&writer, FIRST, EVENT_SAMPLE, TICK(990), IN_LEAF, 150 * NS_PER_US, SAMPLE_WAITING);
    WRITER_EVENT(&writer, WORKER, EVENT_SAMPLE, TICK(900), IN_MAIN, 7 * NS_PER_US);
}

TEST(a_hierarchy_has_exact_statistics)
{
    static const char *const rows[][2] = {
        {"|0>>> app         |      1 |      0",
         "  1000 |   1000 |   1000 |   1000 |      0 |      0 |   50.0"},
        {"|0>>> |_outer     |      1 |      1",
         "   500 |    500 |    500 |    500 |      0 |      0 |   76.0"},
        {"|0>>>   |_inner   |      3 |      2",
         "   120 |     40 |     20 |     60 |    400 |     20 |   91.7"},
        {"|0>>>     |_inner |      1 |      3",
         "    10 |     10 |     10 |     10 |      0 |      0 |  100.0"},
        {"|1>>> |_inner     |      1 |      1",
         "    30 |     30 |     30 |     30 |      0 |      0 |  100.0"},
    };

    export_all();
    assert_int_equal(written.count, 2);
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        char *line = must_format("\n| %s | wall_clock | usec   | %s |\n", rows[i][0], rows[i][1]);

        assert_non_null(strstr(table_of("wall_clock"), line));
        free(line);
    }
}

TEST(a_flat_profile_counts_the_time_of_recursion_once)
{
    options.flat = true;
    add_samples();
    export_all();
    assert_text(rows_of("wall_clock"),
                "|0>>> app 1 1000;|0>>> outer 1 500;|0>>> inner 4 120;|1>>> inner 1 30;");
    assert_text(rows_of("sampling_wall_clock"),
                "|0>>> main 3 200;|0>>> leaf 2 190;|1>>> main 1 7;");
}

TEST(a_timeline_has_a_row_for_each_call)
{
    options.timeline = true;
    export_all();
    assert_text(rows_of("wall_clock"),
                "|0>>> app 1 1000;|0>>> |_outer 1 500;|0>>>   |_inner 1 20;|0>>>   |_inner 1 40;"
                "|0>>>   |_inner 1 60;|0>>>     |_inner 1 10;|1>>> |_inner 1 30;");
}

TEST(a_flat_timeline_of_all_threads_is_in_order_of_time)
{
    options.timeline = options.flat = options.collapse_threads = true;
    export_all();
    assert_text(rows_of("wall_clock"),
                ">>> app 1 1000;>>> outer 1 500;>>> inner 1 20;"
                ">>> inner 1 40;>>> inner 1 60;>>> inner 1 10;>>> inner 1 30;");
}

TEST(collapsed_threads_share_rows)
{
    options.collapse_threads = true;
    call(WORKER, OUTER, 800, 900);
    add_samples();
    export_all();
    assert_text(rows_of("wall_clock"), ">>> app 1 1000;>>> |_outer 2 600;>>>   |_inner 3 120;"
                                       ">>>     |_inner 1 10;>>> |_inner 1 30;");
    assert_text(rows_of("sampling_percent"), ">>> main 4 100;>>> leaf 2 91.7874;");
}

TEST(what_is_too_deep_becomes_self_time)
{
    options.max_depth = 1;
    add_samples();
    export_all();
    assert_text(rows_of("wall_clock"), "|0>>> app 1 1000;|0>>> |_outer 1 500;|1>>> |_inner 1 30;");
    assert_null(strstr(table_of("wall_clock"), "76.0"));
    assert_text(rows_of("sampling_cpu_clock"), "|0>>> main 2 50;|0>>> |_leaf 1 40;|1>>> main 1 7;");
    assert_non_null(strstr(table_of("sampling_cpu_clock"), " 40 |      0 |      0 |  100.0 |"));
}

TEST(waits_count_as_wall_time_only)
{
    add_samples();
    export_all();
    assert_int_equal(written.count, 8);
    assert_text(rows_of("sampling_cpu_clock"),
                "|0>>> main 2 50;|0>>> |_leaf 1 40;|0>>>   |_leaf 1 40;|1>>> main 1 7;");
    assert_text(rows_of("sampling_wall_clock"),
                "|0>>> main 3 200;|0>>> |_leaf 2 190;|0>>>   |_leaf 1 40;|1>>> main 1 7;");
    assert_text(rows_of("sampling_percent"), "|0>>> main 3 100;|0>>> leaf 2 95;|1>>> main 1 100;");
}

TEST(a_window_clips_the_root_too_and_streams_come_last)
{
    WRITER_EVENT(&writer, STREAM, EVENT_SLICE, TICK(310), OUTER, 5 * NS_PER_US);
    assert_int_equal(
        export_part((struct selection){.from = 210 * NS_PER_US, .to = 320 * NS_PER_US}), 0);
    assert_text(rows_of("wall_clock"),
                "|0>>> app 1 110;|0>>> |_outer 1 110;|0>>>   |_inner 2 30;|2>>> |_outer 1 5;");
}

TEST(width_units_and_notation_shape_the_text)
{
    options.max_width = 13;
    options.time.unit = "msec";
    options.time.precision = 2;
    options.time.scientific = true;
    options.flat_json = options.tree_json = false;
    export_all();
    assert_int_equal(written.count, 1);
    assert_non_null(strstr(table_of("wall_clock"),
                           "| |0>>>   |_... |      3 |      2 | wall_clock | msec   | 1.20e-01 |"));
}

TEST(a_table_can_go_to_standard_output_and_a_layout_be_left_out)
{
    char *path = fresh_path(".out");
    int saved = dup(STDOUT_FILENO), file = creat(path, 0600);

    options.text_files = options.flat_json = false;
    options.to_stdout = true;
    fflush(stdout);
    dup2(file, STDOUT_FILENO);

    int status = export_part(SELECT_ALL);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    close(file);
    assert_true(status == 0 && written.count == 1 &&
                file_read_text(text, sizeof(text), "%s", path));
    assert_non_null(strstr(text, "| |0>>> |_outer "));
    vec_push(&written, path);

    json_t *body = json_of("wall_clock");
    assert_true(json_object_get(body, "mpi") && !json_object_get(body, "ranks"));
    json_decref(body);
}

TEST(an_unknown_unit_is_refused)
{
    options.time.unit = "days";
    assert_int_equal(export_part(SELECT_ALL), -EINVAL);
    assert_true(strstr(error_message(), "days") && !written.count);
}

TEST(regions_may_nest_very_deep)
{
    for (int i = 0; i < 20000; i++)
        call(WORKER, OUTER, 800, 0);
    options.text_files = false;
    export_all();

    json_t *body = json_of("wall_clock");
    int rows;
    assert_int_equal(json_unpack(body, "{s:[{s:i}]}", "ranks", "graph_size", &rows), 0);
    assert_int_equal(rows, 5 + 20000);
    json_decref(body);
}

/* Tracks and processes that nothing defines, ends without begins, and times out of order. */
TEST(nonsense_gives_valid_files)
{
    uint64_t seed = 1;

    for (int i = 0; i < 5000; i++) {
        uint64_t fields[] = {next_random(&seed) % 6, next_random(&seed), next_random(&seed) % 4};

        writer_add_event(&writer, 1 + next_random(&seed) % 9, 1 + next_random(&seed) % 6,
                         TICK(next_random(&seed) % 2000), fields, ARRAY_SIZE(fields));
    }
    export_all();
    assert_int_equal(written.count, 16);
    for (size_t i = 1; i < written.count; i += 2) {
        json_t *root = json_load_file(written.items[i], 0, NULL);

        assert_non_null(root);
        json_decref(root);
    }
}

enum { CPU = NAMES, RESIDENT, FAULTS };

static void define(uint64_t id, const char *name, enum category category, const char *unit)
{
    writer_add_record(&writer, &(struct record){RECORD_STRING, {2 * id}, name, strlen(name)});
    writer_add_record(&writer, &(struct record){RECORD_STRING, {2 * id + 1}, unit, strlen(unit)});
    WRITER_RECORD(&writer, RECORD_LABEL, id, 2 * id, category, 2 * id + 1);
}

static void measured_call(uint64_t label, uint64_t from_us, uint64_t to_us, int64_t total)
{
    call(WORKER, OUTER, from_us, 0);
    WRITER_EVENT(&writer, WORKER, EVENT_AMOUNT, TICK(to_us), label, signed_to_field(total));
    leave(WORKER, to_us);
}

TEST(what_was_not_measured_is_no_zero)
{
    define(RESIDENT, "resident_memory", CATEGORY_MEASURE, "bytes");
    measured_call(RESIDENT, 800, 810, 1000000);
    measured_call(RESIDENT, 820, 830, -4000000);
    call(WORKER, OUTER, 840, 850);
    options.components = "page_rss,peak_rss";
    options.memory.precision = 1;
    export_all();
    assert_int_equal(written.count, 2);
    assert_non_null(
        strstr(table_of("page_rss"),
               "| |0>>> app     |      - |      0 | page_rss | MB     |      - |      - |"));
    assert_non_null(strstr(text, "| |1>>> |_outer |      2 |      1 | page_rss | MB     |   -3.0 |"
                                 "   -1.5 |   -4.0 |    1.0 |   12.5 |    3.5 |  100.0 |"));
    assert_null(strstr(text, "inner"));
}

TEST(utilization_is_all_the_cpu_time_by_all_the_wall_time)
{
    define(CPU, "thread_cpu_time", CATEGORY_MEASURE, "ns");
    measured_call(CPU, 800, 810, 10 * NS_PER_US);
    measured_call(CPU, 820, 910, 15 * NS_PER_US);
    WRITER_RECORD(&writer, RECORD_THREAD_AMOUNT, FIRST, CPU, signed_to_field(600 * NS_PER_US));
    WRITER_RECORD(&writer, RECORD_THREAD_AMOUNT, WORKER, CPU, signed_to_field(32 * NS_PER_US),
                  signed_to_field(25 * NS_PER_US));
    options.components = "thread_cpu_util,thread_cpu_clock";
    export_all();
    assert_text(rows_of("thread_cpu_util"), "|0>>> app 1 60;|1>>> |_outer 2 25;");
    assert_text(rows_of("thread_cpu_clock"),
                "|0>>> app 1 600;|1>>> |_outer 2 25;|1>>> |_[outside of regions] 1 7;");
}

TEST(a_window_has_no_amounts_of_whole_threads)
{
    define(CPU, "thread_cpu_time", CATEGORY_MEASURE, "ns");
    WRITER_RECORD(&writer, RECORD_THREAD_AMOUNT, FIRST, CPU, signed_to_field(600 * NS_PER_US));
    options.components = "thread_cpu_clock";
    assert_int_equal(export_part((struct selection){.to = 320 * NS_PER_US}), 0);
    assert_int_equal(written.count, 0);
}

TEST(counters_of_samples_and_overflows_have_their_own_profiles)
{
    define(FAULTS, "perf::FAULTS", CATEGORY_COUNTER, "count");
    WRITER_EVENT(&writer, FIRST, EVENT_AMOUNT, TICK(800), FAULTS, signed_to_field(7));
    WRITER_EVENT(&writer, FIRST, EVENT_SAMPLE, TICK(800), IN_LEAF, 10 * NS_PER_US);
    WRITER_EVENT(&writer, FIRST, EVENT_OVERFLOW, TICK(810), IN_MAIN, 100, 0, FAULTS);
    WRITER_EVENT(&writer, FIRST, EVENT_OVERFLOW, TICK(820), IN_LEAF, 300, 0, FAULTS);
    export_all();
    assert_non_null(strstr(table_of("sampling_papi_array"),
                           "| |0>>> |_leaf |      1 |      1 | perf::FAULTS |        |      7 |"));
    assert_non_null(strstr(table_of("sampling_overflow"),
                           "| |0>>> main   |      2 |      0 | perf::FAULTS |        |    400 |"));
    assert_non_null(strstr(text, " 25.0 |"));
    assert_text(rows_of("sampling_wall_clock"), "|0>>> main 1 10;|0>>> |_leaf 1 10;");
}

/* As timemory writes it: a hash of 64 bits, a dummy node and another unit. The rest is nonsense. */
TEST(a_difference_reads_what_it_can_of_another_tool)
{
    char *prefix = must_format("%s-old", recording);
    char *path = must_format("%s-old-wall_clock-5.json", recording);
    FILE *file = fopen(path, "w");

    assert_non_null(file);
    fputs("{\"timemory\": {\"wall_clock\": {\"type\": \"wall_clock\", \"unit_value\": 1000000,"
          "\"graph\": [[{\"node\": {\"hash\": 0}, \"children\": ["
          "{\"node\": {\"hash\": 18446744073709551615, \"prefix\": \"old\", \"tid\": [0],"
          "\"inclusive\": {\"entry\": {\"laps\": 1}, \"stats\": {\"sum\": 1.5}}}, \"children\": ["
          "7, {\"node\": {\"hash\": 1, \"tid\": [-1e300], \"prefix\": 3}, \"children\": {}},"
          "{\"node\": {\"hash\": 0}, \"children\": [{\"node\": {\"hash\": 2, \"prefix\": \"inner\","
          "\"tid\": [1], \"inclusive\": {\"entry\": {\"laps\": 3}, \"stats\": {\"sum\": 0.01}},"
          "\"exclusive\": {\"entry\": {\"laps\": 1e300}, \"stats\": []}}}]}]}]}]]}}}",
          file);
    fclose(file);
    vec_push(&written, path);
    options.earlier = &(struct timemory_input){".", prefix, ""};
    assert_int_equal(timemory_check(&options, -1), 0);
    export_all();
    assert_true(file_read_text(text, sizeof(text), "%s-wall_clock-100.diff.txt", recording));
    assert_non_null(strstr(text, " |      0 |      0 | wall_clock | usec   |   -500 |      - |"));
    assert_non_null(strstr(text, " |     -2 |      1 | wall_clock | usec   |     20 |      - |"));
    assert_null(strstr(text, "outer"));
    free(prefix);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, record, clean_up)

RUN_TESTS(CASE(a_hierarchy_has_exact_statistics),
          CASE(a_flat_profile_counts_the_time_of_recursion_once),
          CASE(a_timeline_has_a_row_for_each_call),
          CASE(a_flat_timeline_of_all_threads_is_in_order_of_time),
          CASE(collapsed_threads_share_rows), CASE(what_is_too_deep_becomes_self_time),
          CASE(waits_count_as_wall_time_only),
          CASE(a_window_clips_the_root_too_and_streams_come_last),
          CASE(width_units_and_notation_shape_the_text),
          CASE(a_table_can_go_to_standard_output_and_a_layout_be_left_out),
          CASE(an_unknown_unit_is_refused), CASE(regions_may_nest_very_deep),
          CASE(nonsense_gives_valid_files), CASE(a_difference_reads_what_it_can_of_another_tool),
          CASE(what_was_not_measured_is_no_zero),
          CASE(utilization_is_all_the_cpu_time_by_all_the_wall_time),
          CASE(a_window_has_no_amounts_of_whole_threads),
          CASE(counters_of_samples_and_overflows_have_their_own_profiles))
