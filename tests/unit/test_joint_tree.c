/* The call tree, the cost of probes and coverage, each from a timeline and from folded totals. */
#include "unit.h"

#include <inttypes.h>

#include "base/text.h"
#include "export/export.h"
#include "format/folding.h"

/* Each name is a string, a label and a location. Capitals are timed functions. */
static const char names[] = "MABCxyzuil!~";
enum { THREAD = 1, PROGRAM = sizeof(names), OURS, COLD, FIRST_SPARE };

struct fixture {
    struct writer writer;
    uint64_t time, last_stack;
    struct run run;
    struct profile profile;
};

static uint64_t id_of(char name)
{
    return 1 + (uint64_t)(strchr(names, name) - names);
}

static void add_string(struct writer *writer, uint64_t id, const char *text, size_t size)
{
    writer_add_record(writer, &(struct record){RECORD_STRING, {id}, text, size});
}

/* `u` is a user's region, `l` a loop in A, `!` is [truncated] and `~` is our own code. */
static void define_name(struct writer *writer, char name)
{
    uint64_t id = id_of(name);
    bool is_timed = name >= 'A' && name <= 'Z';

    add_string(writer, id, &name, 1);
    WRITER_RECORD(writer, RECORD_LABEL, id, id,
                  is_timed || name == 'l' ? CATEGORY_HOST : CATEGORY_USER);
    if (is_timed)
        WRITER_RECORD(writer, RECORD_SITE, id, PROBE_SITE_FUNCTION, PROGRAM, 100 * id, id);
    if (name == 'l')
        WRITER_RECORD(writer, RECORD_SITE, id, PROBE_SITE_LOOP, PROGRAM, 100 * id, id_of('A'));
    WRITER_RECORD(writer, RECORD_LOCATION, id, name == '!' ? 0 : name == '~' ? 2 : 1, 100 * id + 1);
    /* `i` is a copy of B, inlined in A's cold part. */
    WRITER_RECORD(writer, RECORD_SYMBOL, id, 0, name == 'i' ? COLD : id);
    if (name == 'i')
        WRITER_RECORD(writer, RECORD_SYMBOL, id, 1, id_of('B'));
}

static void start(struct fixture *fixture, const char *path, bool is_folded)
{
    const struct record node = {RECORD_NODE, .fields[NODE_IS_FOLDED] = is_folded};
    struct writer *writer = &fixture->writer;

    *fixture = (struct fixture){.time = 1};
    assert_int_equal(writer_open(writer, path, &node), 0);
    if (is_folded)
        folding_start(writer, path, &node);
    WRITER_RECORD(writer, RECORD_ANCHOR, 1, 5, 6, NS_PER_S);
    WRITER_RECORD(writer, RECORD_PROCESS, 1, 100);
    WRITER_RECORD(writer, RECORD_TRACK, THREAD, 1, TRACK_THREAD, 100);
    add_string(writer, PROGRAM, "/app", 4);
    add_string(writer, OURS, "/libsonde-runtime.so", 20);
    add_string(writer, COLD, "A.cold", 6);
    WRITER_RECORD(writer, RECORD_MODULE, 1, PROGRAM);
    WRITER_RECORD(writer, RECORD_MODULE, 2, OURS);
    for (const char *name = names; *name; name++)
        define_name(writer, *name);
}

/* Words: `+A` begins a region, `-` ends one, `30` lets time pass, and `30:MAx` also samples;
 * `30=9:MAx` with a weight of 9. */
static void play(struct fixture *fixture, const char *script)
{
    struct writer *writer = &fixture->writer;
    text_vec words = text_split(script, " ");

    vec_each (word, &words) {
        char *rest = *word;
        uint64_t stack = 0;

        if (*rest == '+') {
            WRITER_EVENT(writer, THREAD, EVENT_BEGIN, fixture->time, id_of(rest[1]));
        } else if (*rest == '-') {
            WRITER_EVENT(writer, THREAD, EVENT_END, fixture->time, REGION_CLOSED);
        } else {
            uint64_t ns = strtoull(*word, &rest, 10), weight = ns;

            fixture->time += ns;
            if (*rest == '=')
                weight = strtoull(rest + 1, &rest, 10);
            for (rest += *rest == ':'; *rest; stack = fixture->last_stack)
                WRITER_RECORD(writer, RECORD_STACK, ++fixture->last_stack, stack, id_of(*rest++));
            if (stack)
                WRITER_EVENT(writer, THREAD, EVENT_SAMPLE, fixture->time, stack, weight);
        }
    }
    text_vec_free(&words);
}

/* Runs `check` on what `script` and `more` record, in both kinds of recording. */
static void both_ways(const char *script, void (*more)(struct writer *writer),
                      void (*check)(const struct profile *profile, const char *expected),
                      const char *expected)
{
    for (int is_folded = 0; is_folded < 2; is_folded++) {
        char *path = fresh_path(RECORDING_SUFFIX);
        struct fixture fixture;

        start(&fixture, path, is_folded);
        play(&fixture, script);
        if (more)
            more(&fixture.writer);
        if (is_folded)
            folding_save(&fixture.writer, fixture.time);
        writer_flush(&fixture.writer);
        writer_close(&fixture.writer);
        assert_int_equal(run_open(&fixture.run, path), 0);
        profile_build(&fixture.profile, &fixture.run, &SELECT_ALL);
        check(&fixture.profile, expected);
        profile_free(&fixture.profile);
        run_close(&fixture.run);
        unlink(path);
        free(path);
    }
}

/* A row is its depth in dots, its name, its calls, and its total and self time. */
static void check_tree(const struct profile *profile, const char *expected)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    vec_each (row, &profile->tree.rows) {
        fprintf(out, "%s%.*s%s%s", row == profile->tree.rows.items ? "" : " ", (int)row->depth,
                "........", joint_row_name(row), row->is_inlined ? "'" : "");
        if (row->calls)
            fprintf(out, "*%" PRIu64, row->calls);
        fprintf(out, "%s%" PRIu64 "/%" PRIu64, joint_row_is_sampled(row) ? "~" : "=", row->total_ns,
                row->self_ns);
        vec_each (name, &row->via)
            fprintf(out, "<%s", *name);
    }
    fclose(out);
    assert_text(text, expected);
}

#define assert_tree(script, expected) both_ways(script, NULL, check_tree, expected)

TEST(samples_fill_the_gaps_between_regions)
{
    assert_tree("+M 10:M 20:Mx +A 30:MxA 40:MxAy - +A 5 - 7 -",
                "M*1=112/17 .x~95/20 ..A*2=75/35 ...y~40/40");
    assert_tree("10:x 20:xy", "x~30/10 .y~20/20");
}

TEST(a_region_with_several_untimed_callers_appears_once)
{
    assert_tree("+M 5:Mzx +A 10:MzxA - +A 20:MzyA - -", "M*1=35/0 .z~35/0 ..A*2=30/30<y<x ..x~5/5");
}

TEST(samples_take_no_more_time_than_their_region_has)
{
    assert_tree("+A 20=600:Ax 20=200:Ay -", "A*1=40/0 .x~30/30 .y~10/10");
}

TEST(probes_and_the_edges_of_a_call_belong_to_the_caller)
{
    assert_tree("+M 10:MA~ +A 20:MA~ - 30:MA -", "M*1=60/40 .A*1=20/20");
}

TEST(a_tail_call_is_beside_its_caller)
{
    assert_tree("+M +A 10:MA - +B 20:MB - 30:Mx -", "M*1=60/0 .x~30/30 .B*1=20/20 .A*1=10/10");
}

TEST(direct_recursion_is_one_row)
{
    assert_tree("+A 1 +A 2 +A 10:AAAxx - - +B +A 4:ABA - - -",
                "A*3=17/3 .x~10/10 .B*1=4/0 ..A*1=4/4");
}

TEST(a_cold_part_is_its_function_and_an_inlined_copy_is_not)
{
    assert_tree("+A 10:i +B 20:AB - -", "A*1=30/0 .B*1=20/20 .B'~10/10");
}

TEST(a_truncated_stack_goes_under_the_open_regions)
{
    assert_tree("+M +A 10:MxA 20:!yAz 5:!y - -",
                "M*1=35/0 .x~35/0 ..A*1=35/10 ...z~20/20 ...!~5/0 ....y~5/5");
}

TEST(loops_and_user_regions_have_no_frames)
{
    assert_tree("+A +l 10:Ax +u 20:Ay +B 5:AyB - - - -",
                "A*1=35/0 .l*1=35/0 ..u*1=25/0 ...y~25/20 ....B*1=5/5 ..x~10/10");
    assert_tree("+l 10:xAy -", "x~10/0 .A~10/0 ..l*1=10/0 ...y~10/10");
    assert_tree("5:x +u 10:xy - +z 20:xzy -", "x~35/5 .z*1=20/0 ..y~20/20 .u*1=10/0 ..y~10/10");
}

static void switch_off_a(struct writer *writer)
{
    WRITER_RECORD(writer, RECORD_SWITCHED_OFF, id_of('A'), 11);
}

TEST(samples_go_on_where_the_budget_stopped_a_function)
{
    both_ways("+M +A 10 - 20:MA +B 5:MAB - -", switch_off_a, check_tree,
              "M*1=35/0 .A*1~35/30 ..B*1=5/5");
}

static void check_sums(const struct profile *profile, __attribute__((unused)) const char *expected)
{
    const struct joint_row *end = profile->tree.rows.items + profile->tree.rows.count;
    uint64_t calls = 0;

    vec_each (row, &profile->tree.rows) {
        uint64_t sum = row->self_ns;

        for (const struct joint_row *below = row + 1; below < end && below->depth > row->depth;
             below++)
            sum += below->depth == row->depth + 1 ? below->total_ns : 0;
        assert_int_equal(sum, row->total_ns);
        assert_true(row->total_ns >= row->timed_ns);
        calls += row->calls;
    }
    vec_each (region, &profile->regions)
        calls -= region->calls;
    assert_int_equal(calls, 0);
}

TEST(a_tree_adds_up_even_if_stacks_and_regions_disagree)
{
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        char *script;
        size_t size;
        FILE *out = open_memstream(&script, &size);

        for (int word = 0; word < 100; word++) {
            fprintf(out, " +%c", names[next_random(&seed) % strlen(names)]);
            fprintf(out, "%.*s 9=%d:", 2 * (int)(next_random(&seed) % 3), " - -", word % 20);
            for (uint64_t depth = next_random(&seed) % 6; depth; depth--)
                fputc(names[next_random(&seed) % strlen(names)], out);
        }
        fclose(out);
        both_ways(script, round % 2 ? switch_off_a : NULL, check_sums, NULL);
        free(script);
    }
}

/* Inside M, a region for each time from 1 ns up. */
static void add_many_regions(struct writer *writer)
{
    uint64_t time = 1;

    for (uint64_t ns = 1; ns <= 3ULL * JOINT_TREE_ROWS; ns++) {
        WRITER_RECORD(writer, RECORD_LABEL, FIRST_SPARE + ns, id_of('x'), CATEGORY_HOST);
        WRITER_RECORD(writer, RECORD_SITE, FIRST_SPARE + ns, PROBE_SITE_LOOP, PROGRAM, ns);
        WRITER_EVENT(writer, THREAD, EVENT_BEGIN, time, FIRST_SPARE + ns);
        WRITER_EVENT(writer, THREAD, EVENT_END, time += ns, REGION_CLOSED);
    }
}

static void check_largest(const struct profile *profile, const char *expected)
{
    const struct joint_tree *tree = &profile->tree;

    assert_int_equal(tree->rows.count, JOINT_TREE_ROWS);
    assert_int_equal(tree->rows_left_out, 2 * JOINT_TREE_ROWS + 1);
    assert_string_equal(joint_row_name(tree->rows.items), expected);
    assert_int_equal(vec_last(&tree->rows)->total_ns, 2 * JOINT_TREE_ROWS + 2);
}

TEST(a_large_tree_keeps_the_rows_with_the_most_time)
{
    both_ways("+M", add_many_regions, check_largest, "M");
}

static void measure_cost(struct writer *writer)
{
    WRITER_RECORD(writer, RECORD_PROBE_COST, 1, 1);
    WRITER_RECORD(writer, RECORD_PROBE_COST, 2000, 3000);
}

static void check_costs(const struct profile *profile, const char *expected)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    vec_each (region, &profile->regions)
        fprintf(out, "%s%g/%g ", region->label->name, region->probe_ns, region->probe_self_ns);
    fprintf(out, "%" PRIu64 " in %" PRIu64 ", tree %" PRIu64, profile->probe_ns,
            profile->probed_calls, profile->tree.rows.items[0].probe_ns);
    fclose(out);
    assert_text(text, expected);
}

TEST(a_region_holds_the_cost_of_the_probes_inside_it)
{
    both_ways("+M 99 +u 99 +A 99 +A 99 +B 99 - - - +B 99 - - -", measure_cost, check_costs,
              "M22/2 u20/6 A12/10 B4/4 25 in 5, tree 22");
}

/* Three static functions named x, of which the second is never called and the third has a clone. */
static void cover(struct writer *writer)
{
    for (uint64_t i = 0; i < 4; i++) {
        WRITER_RECORD(writer, RECORD_LABEL, FIRST_SPARE + i, id_of('x'), CATEGORY_COVERAGE);
        WRITER_RECORD(writer, RECORD_SITE, FIRST_SPARE + i, PROBE_SITE_COVERED_FUNCTION, PROGRAM,
                      0x10 + i, id_of('x'), i == 1 ? id_of('y') : 0, i < 2 ? 0 : 7);
    }
    for (int i = 0; i < 3; i++)
        WRITER_EVENT(writer, THREAD, EVENT_MARK, 1, FIRST_SPARE + (i ? i + 1 : 0));
}

static void check_coverage(const struct profile *profile, const char *expected)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    assert_int_equal(profile->marks.count, 0);
    export_coverage_text(profile, out);
    export_coverage_shares(profile, "", out);
    fclose(out);
    assert_text(text, expected);
}

TEST(coverage_keeps_namesakes_apart_and_lists_what_was_never_reached)
{
    both_ways("", cover, check_coverage,
              "       2      0x12  x\n"
              "       1      0x10  x\n"
              "       0      0x11  x\n"
              "code coverage     ::  66.67%\n"
              "module coverage   ::  50.00%\n"
              "function coverage ::  66.67%\n");
}

RUN_TESTS(cmocka_unit_test(samples_fill_the_gaps_between_regions),
          cmocka_unit_test(a_region_with_several_untimed_callers_appears_once),
          cmocka_unit_test(samples_take_no_more_time_than_their_region_has),
          cmocka_unit_test(probes_and_the_edges_of_a_call_belong_to_the_caller),
          cmocka_unit_test(a_tail_call_is_beside_its_caller),
          cmocka_unit_test(direct_recursion_is_one_row),
          cmocka_unit_test(a_cold_part_is_its_function_and_an_inlined_copy_is_not),
          cmocka_unit_test(a_truncated_stack_goes_under_the_open_regions),
          cmocka_unit_test(loops_and_user_regions_have_no_frames),
          cmocka_unit_test(samples_go_on_where_the_budget_stopped_a_function),
          cmocka_unit_test(a_tree_adds_up_even_if_stacks_and_regions_disagree),
          cmocka_unit_test(a_large_tree_keeps_the_rows_with_the_most_time),
          cmocka_unit_test(a_region_holds_the_cost_of_the_probes_inside_it),
          cmocka_unit_test(coverage_keeps_namesakes_apart_and_lists_what_was_never_reached))
