#include "unit.h"

#include "recorder/kernel_counts.h"
#include "recorder/kernel_rows.h"

TEST(rows_that_outgrow_their_memory_keep_their_sums_and_order)
{
    enum { SAMPLES = 100003, ALLOWED = 4096 };
    size_t spare = ALLOWED;
    struct kernel_rows rows = {.width = 2, .spare_bytes = &spare, .is_sampled = true};

    /* One instance is far ahead of the other, and their clocks share nothing. */
    for (size_t cell = 0; cell < rows.width; cell++)
        for (uint64_t sample = 0; sample < SAMPLES; sample++)
            kernel_rows_add(&rows, cell, cell * 777 + sample * (cell + 5), (double)sample);
    kernel_rows_close(&rows);
    assert_int_equal(rows.sample_count, SAMPLES);
    assert_in_range(kernel_rows_count(&rows), 64, ALLOWED / 16);
    for (size_t row = 0; row < kernel_rows_count(&rows); row++) {
        uint64_t first = kernel_rows_first_sample(&rows, row);
        uint64_t end = kernel_rows_first_sample(&rows, row + 1);

        assert_false(rows.is_lost[row]);
        for (size_t cell = 0; cell < rows.width; cell++)
            assert_int_equal((uint64_t)rows.cells[row * rows.width + cell],
                             (first + end - 1) * (end - first) / 2);
    }
    kernel_rows_free(&rows);
    assert_int_equal(spare, ALLOWED);
}

TEST(a_loss_that_leaves_no_gap_still_shows)
{
    size_t spare = MIB;
    struct kernel_rows rows = {1, &spare, .is_sampled = true, .has_loss = true};

    for (uint64_t sample = 0; sample < 4; sample++)
        kernel_rows_add(&rows, 0, sample * 100, 1);
    kernel_rows_close(&rows);
    assert_int_equal(rows.sample_count, 5);
    assert_memory_equal(rows.is_lost, ((bool[]){false, false, false, false, true}), 5);
    kernel_rows_free(&rows);
}

TEST(counts_that_make_no_sense_are_refused_or_harmless)
{
    static const struct column column = {.instances = 3};
    static const struct counter_set set = {SPANS_IN_KERNELS, .columns = &column, .column_count = 1};
    static struct session session;
    static struct wire_counts counts = {.dispatch = {1, 1}};
    struct process process = {0};
    struct kernel_counts *waiting = NULL;
    uint64_t seed = 1;

    assert_false(kernel_counts_take(&session, &process, &waiting, &counts, wire_counts_size(0)));
    session.pool.control = must_calloc(1, sizeof(*session.pool.control));
    kernel_counts_plan(&session, 1, &set, (const char *[]){"SQ_WAVES"});
    for (int i = 0; i < 20000; i++) {
        uint32_t sent = next_random(&seed) % 4;

        counts.dispatch = (struct wire_dispatch){next_random(&seed) % 3, next_random(&seed) % 3};
        counts.flags = (uint32_t)next_random(&seed);
        counts.count = i % 7 ? sent : UINT32_MAX;
        for (uint32_t j = 0; j < sent; j++)
            counts.items[j] =
                (struct wire_count){{next_random(&seed) % 2, next_random(&seed) % 4, 1},
                                    i % 1000 ? (uint64_t)i : UINT64_MAX - (uint64_t)i};
        assert_int_equal(
            kernel_counts_take(&session, &process, &waiting, &counts, wire_counts_size(sent)),
            counts.dispatch.set == 1 && counts.count == sent);
    }
    kernel_counts_finish(&session, &process, waiting);
    free(session.kernel_plans);
    free(session.pool.control);
}

RUN_TESTS(cmocka_unit_test(rows_that_outgrow_their_memory_keep_their_sums_and_order),
          cmocka_unit_test(a_loss_that_leaves_no_gap_still_shows),
          cmocka_unit_test(counts_that_make_no_sense_are_refused_or_harmless))
