/* Formulas against known answers, and group files as people write them. */
#include <ftw.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/output.h"
#include "devices/groups/formula.h"
#include "devices/groups/group.h"
#include "unit.h"

#define EVENTS "EVENTSET\nROCM0 SQ_WAVES\nROCM1 GRBM_COUNT\n"

static const struct column columns[] = {
    {.name = "TA_BUSY", .variable = "ROCM0", .instances = 4},
    {.name = "ACTIVE", .variable = "ROCM1", .instances = 1},
    {.name = "IDLE", .variable = "ROCM10", .instances = 2},
    {.name = "LOST", .variable = "GONE", .instances = 1},
    {.name = "Rate", .variable = "RATE", .kind = COLUMN_DERIVED},
};
static const struct counter_set set = {.columns = columns, .column_count = ARRAY_SIZE(columns)};

static struct formula_result evaluate(const char *text)
{
    const double *values[] = {(double[]){10, 40, 20, 30}, (double[]){50}, (double[]){0, 0}, NULL,
                              NULL};
    struct formula *formula = formula_parse(text, &set);

    if (!formula)
        fail_msg("%s: %s", text, error_message());

    struct formula_result result =
        formula_evaluate(formula, &(struct formula_inputs){&set, values, 0.5});
    formula_free(formula);
    return result;
}

static void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

TEST(formulas_give_known_answers)
{
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"1+2*3-4/8", 6.5},
        {"8-4-2", 2},
        {"8/4/2", 1},
        {"2^3^2", 512},
        {"-2^2", 4},
        {"1-2^2", -3},
        {"2^-1", 0.5},
        {"7%4", 3},
        {"1.E-02*300", 3},
        {" ( 1 + .5 ) * -2 ", -3},
        {"true+false", 1},
        {"ROCM0/time", 200},
        {"ROCM10+ROCM1", 50},
        {"sum(ROCM0)", 100},
        {"min(ROCM0)", 10},
        {"100*MAX(rocm0)/ROCM1", 80},
        {"avg(ROCM0)", 25},
        {"median(ROCM0)", 20},
        {"var(ROCM0)", 125},
        {"count(ROCM0)", 4},
        {"max(ROCM0,16)", 100},
        {"max(ROCM0*1)", 100},
        {"max(ROCM10,16)", 16},
        {"mean(96,96,96,96)", 96},
        {"median(3,1,2)", 2},
        {"sqrt(ROCM0)", 10},
        {"floor(2.5)+ceil(2.5)+abs(-1)", 6},
        {"log(exp(2))", 2},
        {"ROCM10/ROCM1", 0},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct formula_result result = evaluate(cases[i].text);

        if (!(fabs(result.value - cases[i].value) < 1e-12) || *result.why)
            fail_msg("%s gave %g %s", cases[i].text, result.value, result.why);
    }
    assert_false(signbit(evaluate("-ROCM10").value));
}

TEST(what_cannot_be_computed_says_why)
{
    static const char *const cases[][2] = {
        {"ROCM0/ROCM10", "it divides by IDLE, which is 0"},
        {"0%ROCM10", "it divides by IDLE, which is 0"},
        {"1/(ROCM1*max(ROCM10))", "it divides by max(IDLE), which is 0"},
        {"1/(ROCM1-50)", "it divides by ROCM1-50, which is 0"},
        {"min(1,1/0)", "it divides by 0, which is 0"},
        {"max(GONE)", "LOST is unavailable"},
        {"GONE^0", "LOST is unavailable"},
        {"1+sqrt(-1)", "sqrt(-1) is not a finite number"},
        {"1/10^999", "10^999 is not a finite number"},
        {"inverseClock", "inverseClock is of the CPU's clock, which is not measured"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct formula_result result = evaluate(cases[i][0]);

        assert_true(isnan(result.value));
        assert_string_equal(result.why, cases[i][1]);
    }
}

TEST(bad_formulas_are_refused)
{
    static const char *const cases[][2] = {
        {"", "at its end"},
        {"1+", "at its end"},
        {"(1", "needs a )"},
        {"1)", "needs a ("},
        {"1,5", "an operator before \",5\""},
        {"2ROCM0", "an operator"},
        {"max()", "a number"},
        {"sqrt(1,2)", "one argument"},
        {"1e999", "finite"},
        {"RATE", "no variable RATE"},
        {"runtime", "did you mean time"},
        {"avr(ROCM0)", "did you mean avg"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_null(formula_parse(cases[i][0], &set));
        assert_has(error_message(), cases[i][1]);
    }
}

TEST(formulas_have_limits)
{
    char text[FORMULA_MAX_LENGTH + 2] = "";

    memset(text, '-', FORMULA_MAX_NESTING);
    text[FORMULA_MAX_NESTING] = '1';
    assert_true(evaluate(text).value == 1);
    memset(text, '(', FORMULA_MAX_NESTING + 1);
    assert_null(formula_parse(text, &set));
    assert_has(error_message(), "nested more than 32");
    for (size_t i = 0; i <= FORMULA_MAX_LENGTH; i++)
        text[i] = i % 2 ? '+' : '1';
    assert_null(formula_parse(text, &set));
    assert_has(error_message(), "longer than 1024");
    text[FORMULA_MAX_LENGTH - 1] = '\0';
    assert_true(evaluate(text).value == 512);
}

static void write_text(const char *path, const char *text)
{
    struct output output;

    assert_int_equal(output_open(&output, path), 0);
    fputs(text, output.stream);
    assert_int_equal(output_close(&output, 0), 0);
}

static int load_text(struct group *group, const char *text)
{
    char *path = fresh_path(".txt");

    write_text(path, text);

    int status = group_load(group, path, "amd", "gfx90a");
    unlink(path);
    free(path);
    return status;
}

TEST(a_group_reads_the_same_however_it_was_saved)
{
    static const char *const texts[] = {
        "SHORT Waves\n\n" EVENTS "\nMETRICS\nWave rate [1/s] ROCM0/time\n\nLONG\nOne\n\n two\n",
        "\xef\xbb\xbfSHORT\tWaves \r\nEVENTSET\r\n ROCM0\tSQ_WAVES # all\r\n\r\nROCM1  GRBM_COUNT"
        "\r\n# off\r\nMETRICS\r\nWave  rate [1/s]\tROCM0/time # by 2\r\nLONG\r\nOne\r\n\r\n two",
        "A title\nshort Waves\nREQUIRE_NOHT\nMetrics\nWave rate [1/s] ROCM0/time\n" EVENTS
        "LONG\n\nOne\n\n two\n\n",
    };

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        struct group group;

        assert_int_equal(load_text(&group, texts[i]), 0);
        assert_string_equal(group.summary, "Waves");
        assert_string_equal(group.description, "One\n\n two");
        assert_int_equal(group.warnings.count, 0);
        assert_int_equal(group.columns.count, 3);
        assert_string_equal(group.columns.items[0].name, "SQ_WAVES");
        assert_string_equal(group.columns.items[1].variable, "ROCM1");

        const struct column *metric = group_find_metric(&group, "wave rate");
        assert_string_equal(metric->name, "Wave rate [1/s]");
        assert_string_equal(metric->unit, "1/s");
        assert_string_equal(metric->formula, "ROCM0/time");
        assert_null(group_find_metric(&group, "Wave"));
        group_free(&group);
    }
}

TEST(a_name_ends_where_the_formula_starts)
{
    static const char *const cases[][2] = {
        {"Rate", "ROCM0 / time"},
        {"Rate", "( ROCM0 - ROCM1 ) * max(1, 2)"},
        {"Rest", "ROCM0 % 2"},
        {"Gap", "ROCM0 -ROCM1"},
        {"Busy time %", "100*ROCM0"},
        {"Lost time", "-ROCM0"},
        {"Reads + writes (L2)", "(ROCM0+ROCM1)"},
        {"Level 2", "ROCM0"},
        {"Long waves [#]", "ROCM0"},
        {"Wave #", "ROCM0"},
        {"Mean # of waves", "ROCM0"},
        {"L1<-", "ROCM0"},
        {"Loads,", "ROCM0"},
        {"Busy max", "(ROCM0)"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char *text = must_format(EVENTS "METRICS\n%s %s\n", cases[i][0], cases[i][1]);
        struct group group;

        if (load_text(&group, text))
            fail_msg("%s: %s", text, error_message());
        assert_string_equal(vec_last(&group.columns)->name, cases[i][0]);
        assert_string_equal(vec_last(&group.columns)->formula, cases[i][1]);
        group_free(&group);
        free(text);
    }
}

TEST(faults_name_their_line)
{
    static const char *const cases[][2] = {
        {"", ".txt has no events"},
        {EVENTS "ROCM2\n", ".txt:4: an event needs two words"},
        {EVENTS "ROCM1 OTHER\n", ".txt:4: the counter ROCM1 already counts GRBM_COUNT"},
        {EVENTS "time OTHER\n", ".txt:4: a counter cannot be called time"},
        {EVENTS "METRICS\nROCM0\n", ".txt:5: a metric needs a name"},
        {EVENTS "METRICS\n\nRate ROCM2/time\n", ".txt:6: the formula has no variable ROCM2"},
        {EVENTS "METRICS\nRate (ROCM0/time\n", ".txt:5: the formula needs a )"},
        {EVENTS "METRICS\nA 1\nA 2\n", ".txt:6: there is already a metric \"A\""},
    };
    struct group group;

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(load_text(&group, cases[i][0]), -EINVAL);
        assert_has(error_message(), cases[i][1]);
    }
}

TEST(doubtful_lines_give_warnings)
{
    struct group group;

    assert_int_equal(load_text(&group, EVENTS "METRICS\nBusy 100*max(ROCM0,16)/ROCM1\n"
                                              "Safe ROCM0/max(ROCM1,1)\n\nsome old note\nLUA\nx=1"),
                     0);
    assert_int_equal(group.columns.count, 4);
    assert_int_equal(group.warnings.count, 3);
    assert_has(group.warnings.items[0], ":9: the LUA section is not run");
    assert_has(group.warnings.items[1], ":5: max(ROCM0,16) is no reduction");
    assert_has(group.warnings.items[1], "write max(ROCM0)");
    assert_has(group.warnings.items[2], ":8: skipped");
    group_free(&group);
}

TEST(each_limit_of_a_group_file_is_refused_by_name)
{
    static const struct {
        const char *repeated;
        size_t count;
        const char *message;
    } cases[] = {{"\n", 2000, "at most 2000 lines"},
                 {"x", 4097, "at most 4096 bytes"},
                 {"x", 201, "longer than 200 bytes"},
                 {"x ", 128, "more than 128 words"}};

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char text[8192], *end = stpcpy(text, "EVENTSET\nROCM0 SQ_WAVES\nMETRICS\n");
        struct group group;

        for (size_t copy = 0; copy < cases[i].count; copy++)
            end = stpcpy(end, cases[i].repeated);
        stpcpy(end, " ROCM0\n");
        assert_true(load_text(&group, text) < 0);
        assert_has(error_message(), cases[i].message);
    }
}

TEST(a_list_of_events_is_a_group)
{
    char many[2 * (COUNTER_SET_MAX_COLUMNS + 1) + 1] = "";
    struct group group;

    assert_int_equal(group_load(&group, "RSMI_POWER_AVE[0]:ROCM0, a.sum", "amd", NULL), 0);
    assert_int_equal(group.columns.count, 2);
    assert_string_equal(group.columns.items[0].name, "RSMI_POWER_AVE[0]");
    assert_string_equal(group.columns.items[0].variable, "ROCM0");
    assert_string_equal(group.columns.items[1].name, "a.sum");
    group_free(&group);
    assert_int_equal(group_load(&group, "A:ROCM0,B:ROCM0", "amd", NULL), -EINVAL);
    assert_int_equal(group_load(&group, ":ROCM0", "amd", NULL), -EINVAL);
    for (size_t i = 0; i + 1 < sizeof(many); i++)
        many[i] = i % 2 ? ',' : 'A';
    assert_int_equal(group_load(&group, many, "amd", NULL), -EINVAL);
    assert_has(error_message(), "more than 128");
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int type, __attribute__((unused)) struct FTW *place)
{
    return remove(path);
}

TEST(the_nearest_folder_hides_the_others)
{
    static const char *const folders[] = {"own/amd/gfx90a", "own/amd", "own/amd_gpu", "own",
                                          "home/.likwid/groups/amd_gpu"};
    char root[] = "groups-XXXXXX";
    text_vec paths = {0};
    struct group group;

    assert_int_equal(chdir(mkdtemp(root)), 0);
    setenv("HOME", "home", 1);
    setenv("SONDE_GROUP_PATH", "missing::own", 1);
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        assert_int_equal(folder_create(folders[i]), 0);
        vec_push(&paths, must_format("%s/MINE.txt", folders[i]));
        write_text(paths.items[i], EVENTS);
    }
    write_text("own/amd/gfx90a/BROKEN.txt", "");
    assert_int_equal(group_load(&group, "MIME", "amd", "gfx942"), -ENOENT);
    assert_has(error_message(), "did you mean MINE");
    assert_int_equal(group_load(&group, "BROKEN", "amd", "gfx942"), -ENOENT);

    group_vec groups = groups_list("amd", NULL);
    assert_int_equal(groups.count, 2);
    assert_has(groups.items[0].summary, "unusable: own/amd/gfx90a/BROKEN.txt has no events");
    assert_string_equal(groups.items[1].path, "own/amd/MINE.txt");
    vec_each (each, &groups)
        group_free(each);
    vec_free(&groups);
    unlink("own/amd/gfx90a/BROKEN.txt");

    for (size_t i = 0; i < paths.count; i++) {
        assert_int_equal(group_load(&group, "mine", "amd", "gfx90a"), 0);
        assert_string_equal(group.name, "MINE");
        assert_string_equal(group.path, paths.items[i]);
        group_free(&group);
        unlink(paths.items[i]);
    }
    text_vec_free(&paths);
    assert_int_equal(chdir(".."), 0);
    assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static size_t check_groups_below(const char *folder)
{
    text_vec paths = folder_list(folder);
    size_t count = 0;

    vec_each (path, &paths) {
        struct group group;

        count += check_groups_below(*path);
        if (!text_ends_with(*path, ".txt"))
            continue;
        if (group_load(&group, *path, "amd", NULL))
            fail_msg("%s", error_message());
        if (group.warnings.count)
            fail_msg("%s", group.warnings.items[0]);
        assert_true(*group.summary && *group.description);
        group_free(&group);
        count++;
    }
    text_vec_free(&paths);
    return count;
}

TEST(our_own_groups_are_clean)
{
    assert_true(check_groups_below(GROUPS) > 0);
}

RUN_TESTS(cmocka_unit_test(formulas_give_known_answers),
          cmocka_unit_test(what_cannot_be_computed_says_why),
          cmocka_unit_test(bad_formulas_are_refused), cmocka_unit_test(formulas_have_limits),
          cmocka_unit_test(a_group_reads_the_same_however_it_was_saved),
          cmocka_unit_test(a_name_ends_where_the_formula_starts),
          cmocka_unit_test(faults_name_their_line), cmocka_unit_test(doubtful_lines_give_warnings),
          cmocka_unit_test(each_limit_of_a_group_file_is_refused_by_name),
          cmocka_unit_test(a_list_of_events_is_a_group),
          cmocka_unit_test(the_nearest_folder_hides_the_others),
          cmocka_unit_test(our_own_groups_are_clean))
