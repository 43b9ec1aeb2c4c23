/* Plans are applied to real code and run: hand-written shapes, and the system's SQLite. */
#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>

#include "patching.h"
#include "unit.h"

#define SQLITE "libsqlite3.so.0"
#define ARGUMENTS 6L

static const struct probe_request calls = {.times_calls = true};
static const struct probe_request loops = {.times_calls = true, .times_loops = true};
static const struct probe_request blocks = {.coverage = COVERAGE_BLOCKS};
static const struct probe_request everything = {
    .times_calls = true, .times_loops = true, .coverage = COVERAGE_BLOCKS};

static const char *const shapes[] = {
    "shorter_than_a_jump",
    "loop_at_entry",
    "loop_at_endbr",
    "far_loop_at_entry",
    "lone_return",
    "several_exits",
    "counted_branches",
    "relative_operands",
    "conditional_tail_call",
    "indirect_tail_call",
    "with_cold_part",
    "either_jump",
    "live_flags_and_red_zone",
    "unusual_frames",
    "call_at_once",
    "loop_after_call",
    "short_tail_after_padding",
    "short_tail_without_padding",
    "target_under_a_jump",
};

static void assert_unwound(const struct steps *steps, const char *name)
{
    if (steps->lost_in_image || steps->lost_outside)
        fail_msg("%s: lost %zu times in the image and %zu outside, first at %#lx", name,
                 steps->lost_in_image, steps->lost_outside, steps->first_lost);
    assert_true(steps->in_image > 0);
}

static void assert_blocks_counted(const struct patched *patched, const struct steps *alone)
{
    for (uint32_t i = 0; i < patched->plan.site_count; i++) {
        uint64_t address = patched->sites[i].address, count = seen.counts[i][PROBE_COUNT];

        if (patched->sites[i].kind == PROBE_SITE_COVERED_BLOCK &&
            count != map_get(&alone->executions, address))
            fail_msg("block %#lx counted %lu, and ran %u times", address, count,
                     map_get(&alone->executions, address));
    }
}

/* Leaves the library patched. */
static void run_shapes(struct patched *patched, struct probe_request wanted)
{
    long expected[ARRAY_SIZE(shapes)][ARGUMENTS];
    struct steps alone = {0};

    patched_plan(patched, SHAPES, wanted);
    for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
        for (long n = 0; n < ARGUMENTS; n++)
            expected[i][n] = patched_step(patched, patched_symbol(patched, shapes[i]), n, &alone);
    patched_apply(patched);
    for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
        struct steps steps = {0};

        for (long n = 0; n < ARGUMENTS; n++)
            if (patched_step(patched, patched_symbol(patched, shapes[i]), n, &steps) !=
                expected[i][n])
                fail_msg("%s(%ld) has changed", shapes[i], n);
        assert_unwound(&steps, shapes[i]);
        if (wanted.times_calls) {
            assert_int_equal(patched_count(patched, shapes[i], PROBE_CALL), ARGUMENTS);
            assert_int_equal(patched_count(patched, shapes[i], PROBE_RETURN), ARGUMENTS);
        }
    }
    assert_int_equal(seen.open, 0);
    assert_int_equal(seen.unmatched, 0);
    assert_blocks_counted(patched, &alone);
    map_free(&alone.executions);
}

TEST(every_shape_is_called_and_returns_once)
{
    struct patched patched;

    run_shapes(&patched, calls);
    patched_close(&patched);
}

TEST(a_loop_begins_once_however_often_it_turns)
{
    static const struct {
        const char *name;
        uint64_t count;
    } expected[] = {
        {"loop_at_entry", ARGUMENTS},        {"far_loop_at_entry", ARGUMENTS},
        {"counted_branches", ARGUMENTS - 1}, {"live_flags_and_red_zone", ARGUMENTS},
        {"unusual_frames", 2 * ARGUMENTS},   {"loop_after_call", ARGUMENTS},
    };
    struct patched patched;

    run_shapes(&patched, loops);
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
        assert_int_equal(patched_count(&patched, expected[i].name, PROBE_LOOP_BEGIN),
                         expected[i].count);
        assert_int_equal(patched_count(&patched, expected[i].name, PROBE_LOOP_END),
                         expected[i].count);
    }
    patched_close(&patched);
}

TEST(blocks_are_counted_as_often_as_they_run)
{
    struct patched patched;

    run_shapes(&patched, blocks);
    assert_true(patched_count(&patched, "call_at_once", PROBE_COUNT) >= ARGUMENTS);
    assert_true(patched_count(&patched, "live_flags_and_red_zone", PROBE_COUNT) == 5 * ARGUMENTS);
    patched_close(&patched);
    run_shapes(&patched, everything);
    patched_close(&patched);
}

TEST(function_coverage_counts_entries)
{
    struct patched patched;

    run_shapes(&patched, (struct probe_request){.coverage = COVERAGE_FUNCTIONS});
    for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
        assert_int_equal(patched_count(&patched, shapes[i], PROBE_COUNT), ARGUMENTS);
    patched_close(&patched);
}

static const char *add_by_name(struct plan *plan, const struct patched *patched, const char *name)
{
    struct probe_request request = calls;

    request.function = code_map_function_at(
        &patched->map, (uint64_t)((uint8_t *)patched_symbol(patched, name) - patched->base));
    assert_non_null(request.function);
    return plan_add(plan, &request);
}

TEST(a_refusal_has_a_reason_and_changes_nothing)
{
    struct patched patched;
    struct plan plan;

    patched_plan(&patched, SHAPES, calls);
    plan_start(&plan, &patched.map);
    assert_string_equal(add_by_name(&plan, &patched, "no_room_at_exit"),
                        "no room for a jump at one of its exits");
    assert_non_null(add_by_name(&plan, &patched, "jump_through_red_zone"));
    assert_int_equal(plan.image.count, sizeof(struct probe_header));
    assert_int_equal(plan.patches.count + plan.site_count + plan.module_distances.count, 0);

    assert_null(add_by_name(&plan, &patched, "add_one"));
    plan_finish(&plan, "A=1\n");
    assert_string_equal(plan.image.items + ((struct probe_header *)plan.image.items)->settings,
                        "A=1\n");
    assert_false(plan_place(&plan, 1LL << 31 | 1LL << 20));
    assert_false(plan_place(&plan, -(1LL << 31)));
    assert_true(plan_place(&plan, -(1LL << 30)));
    plan_free(&plan);
    patched_close(&patched);
}

static long query(long rows)
{
    char text[400];
    sqlite3 *database;
    sqlite3_stmt *statement = NULL;

    snprintf(text, sizeof(text),
             "with recursive n(i) as (select 1 union all select i + 1 from n where i < %ld) "
             "select sum(length(printf('%%d %%.2f', i, i / 3.0))) from "
             "(select i from n where i like '%%1%%' order by -i)",
             rows);
    sqlite3_open(":memory:", &database);
    sqlite3_prepare_v2(database, text, -1, &statement, NULL);
    sqlite3_step(statement);

    long result = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    sqlite3_close(database);
    return result;
}

static sqlite3_stmt *prepared;

static long run_prepared(long argument)
{
    sqlite3_bind_int64(prepared, 1, argument);
    sqlite3_step(prepared);

    long result = sqlite3_column_int64(prepared, 0);
    sqlite3_reset(prepared);
    return result;
}

TEST(sqlite_unwinds_from_every_instruction_and_counts_exactly)
{
    struct patched patched;
    struct steps alone = {0}, steps = {0};
    sqlite3 *database;

    sqlite3_open(":memory:", &database);
    sqlite3_prepare_v2(database,
                       "select length(printf('%d %.2f', ?1, ?1 / 3.0) || upper('a')) + "
                       "('abc' like '%b%') + unixepoch('1970-01-02')",
                       -1, &prepared, NULL);
    run_prepared(12);
    patched_plan(&patched, SQLITE, everything);
    assert_int_equal(patched_step(&patched, run_prepared, 12, &alone), 86409);
    patched_apply(&patched);
    assert_int_equal(patched_step(&patched, run_prepared, 12, &steps), 86409);
    assert_true(alone.count > 1000);
    assert_unwound(&steps, SQLITE);
    assert_blocks_counted(&patched, &alone);
    map_free(&alone.executions);
    patched_close(&patched);
    sqlite3_finalize(prepared);
    sqlite3_close(database);
}

TEST(sqlite_gives_the_same_answers_and_every_call_returns)
{
    const struct probe_request *requests[] = {&calls, &loops, &everything};
    long expected = query(500);

    assert_true(expected > 0);
    for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
        struct patched patched;

        patched_plan(&patched, SQLITE, *requests[i]);
        assert_true(patched.refused_without_obstacle * 100 < patched.map.functions.count * 3);
        patched_apply(&patched);
        assert_int_equal(query(500), expected);
        assert_int_equal(patched_count(&patched, "sqlite3_open", PROBE_CALL), 1);
        assert_int_equal(seen.open, 0);
        assert_int_equal(seen.unmatched, 0);
        patched_close(&patched);
    }
}

struct decoded {
    uint64_t address, target; /* of a direct branch or a relative operand; else 0 */
    char mnemonic[16];
};
typedef VEC(struct decoded) listing;

static int compare_decoded(const void *a, const void *b)
{
    return COMPARE(((const struct decoded *)a)->address, ((const struct decoded *)b)->address);
}

static const struct decoded *decoded_at(const listing *code, uint64_t address)
{
    if (!code->items)
        return NULL;
    return bsearch(&(struct decoded){.address = address}, code->items, code->count,
                   sizeof(struct decoded), compare_decoded);
}

static listing run_objdump(const char *options, const char *path)
{
    char *command = must_format("objdump --no-show-raw-insn %s '%s'", options, path), line[512];
    FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c) */
    listing code = {0};

    assert_non_null(output);
    while (fgets(line, sizeof(line), output)) {
        char *text, *comment = strchr(line, '#');
        struct decoded decoded = {.address = strtoull(line, &text, 16)};

        if (strncmp(text, ":\t", 2) != 0)
            continue;
        text += 2;
        assert_null(strstr(text, "(bad)"));

        int length = (int)strcspn(text, " \n");
        snprintf(decoded.mnemonic, sizeof(decoded.mnemonic), "%.*s", length, text);
        if (comment || *text == 'j' || !strncmp(text, "call", 4))
            decoded.target = strtoull(comment ? comment + 1 : text + length, NULL, 16);
        vec_push(&code, decoded);
    }
    assert_int_equal(pclose(output), 0);
    free(command);
    return code;
}

TEST(objdump_reads_the_stubs_as_the_instructions_that_they_stand_for)
{
    const uint64_t place = 0x10000000;
    struct patched patched;
    char *path = fresh_path(".bin");
    FILE *file = fopen(path, "w");
    size_t compared = 0;

    patched_plan(&patched, SQLITE, loops);
    assert_true(plan_place(&patched.plan, (int64_t)place));

    const uint8_t *image = patched.plan.image.items;
    const struct probe_header *header = (const struct probe_header *)image;
    const struct probe_origin *origins = (const void *)(image + header->origins.offset);

    /* The code is followed by up to 7 zeroes, which are not instructions. */
    fwrite(image + origins->offset, 1, origins[header->origins.count - 1].offset - origins->offset,
           file);
    fclose(file);

    char *options =
        must_format("-D -b binary -m i386:x86-64 --adjust-vma=%lu", place + origins->offset);
    listing stubs = run_objdump(options, path), own = run_objdump("-d", patched.path);

    for (const struct probe_origin *at = origins; at + 1 < origins + header->origins.count; at++) {
        const struct decoded *copy = decoded_at(&stubs, place + at->offset);
        const struct decoded *original = decoded_at(&own, at->address);

        assert_true(copy && original);
        if (copy->target >= place && copy->mnemonic[0] == 'j') {
            assert_non_null(decoded_at(&stubs, MIN(copy->target, vec_last(&stubs)->address)));
        } else if (!at->is_probe) {
            assert_int_equal(copy->target, original->target);
            if (strcmp(copy->mnemonic, "jmp") != 0)
                assert_string_equal(copy->mnemonic, original->mnemonic);
            compared++;
        }
    }
    assert_true(compared > 10000);
    unlink(path);
    free(path);
    free(options);
    vec_free(&stubs);
    vec_free(&own);
    patched_close(&patched);
}

static atomic_bool should_stop;

static void *keep_asking(void *expected)
{
    while (!should_stop)
        if (query(50) != *(long *)expected)
            abort();
    return NULL;
}

static void shuffle_patches(struct plan *plan, uint64_t seed)
{
    for (size_t i = plan->patches.count; i > 1; i--) {
        struct patch *other = &plan->patches.items[next_random(&seed) % i], kept = *other;

        *other = plan->patches.items[i - 1];
        plan->patches.items[i - 1] = kept;
    }
}

TEST(patches_are_undone_in_any_order_while_threads_run)
{
    struct patched patched;
    pthread_t threads[2];
    long expected = query(50);
    size_t undone = 0;

    patched_plan(&patched, SQLITE, loops);
    patched_apply(&patched);
    patched_silence(&patched);
    patched_unlock(&patched);
    shuffle_patches(&patched.plan, 1);
    for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
        pthread_create(&threads[i], NULL, keep_asking, &expected);
    vec_each (patch, &patched.plan.patches) {
        if (!patch->is_undone)
            continue;
        patched_undo(&patched, patch);
        if (++undone % 100 == 0)
            assert_int_equal(query(50), expected);
    }
    should_stop = true;
    for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
        pthread_join(threads[i], NULL);
    assert_true(undone * 100 > patched.plan.patches.count * 90);
    patched_close(&patched);
}

/* Any one patch of a shape may be the only one undone, or the only one left. */
TEST(each_patch_can_be_undone_first_or_last)
{
    struct patched patched;
    long expected[ARRAY_SIZE(shapes)][ARGUMENTS];

    run_shapes(&patched, loops);
    patched_silence(&patched);
    patched_unlock(&patched);
    for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
        for (long n = 0; n < ARGUMENTS; n++)
            expected[i][n] = ((stepped_function *)patched_symbol(&patched, shapes[i]))(n);
    for (size_t turn = 0; turn < 2 * patched.plan.patches.count; turn++) {
        vec_each (patch, &patched.plan.patches) {
            bool is_chosen = patch == &patched.plan.patches.items[turn / 2];

            memcpy(patched.base + patch->address,
                   patch->is_undone && is_chosen == turn % 2 ? patch->original : patch->bytes,
                   patch->size);
        }
        for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
            for (long n = 0; n < ARGUMENTS; n++)
                assert_int_equal(((stepped_function *)patched_symbol(&patched, shapes[i]))(n),
                                 expected[i][n]);
    }
    patched_close(&patched);
}

RUN_TESTS(cmocka_unit_test(every_shape_is_called_and_returns_once),
          cmocka_unit_test(a_loop_begins_once_however_often_it_turns),
          cmocka_unit_test(blocks_are_counted_as_often_as_they_run),
          cmocka_unit_test(function_coverage_counts_entries),
          cmocka_unit_test(a_refusal_has_a_reason_and_changes_nothing),
          cmocka_unit_test(each_patch_can_be_undone_first_or_last),
          cmocka_unit_test(sqlite_gives_the_same_answers_and_every_call_returns),
          cmocka_unit_test(sqlite_unwinds_from_every_instruction_and_counts_exactly),
          cmocka_unit_test(objdump_reads_the_stubs_as_the_instructions_that_they_stand_for),
          cmocka_unit_test(patches_are_undone_in_any_order_while_threads_run))
