#include "unit.h"

#include <errno.h>

#include "analysis/spill.h"

#define ITEMS 30001

struct item {
    uint32_t key, place;
};

static int by_key(const void *a, const void *b)
{
    return COMPARE(((const struct item *)a)->key, ((const struct item *)b)->key);
}

static struct item item_at(struct spill *spill, uint64_t index)
{
    return *(const struct item *)spill_read(spill, index);
}

static struct spill shuffled(void)
{
    struct spill spill = {.item_size = sizeof(struct item)};
    uint64_t seed = 1;

    for (uint32_t i = 0; i < ITEMS; i++)
        spill_push(&spill, &(struct item){(uint32_t)(next_random(&seed) % 5000), i});
    return spill;
}

TEST(sorting_keeps_every_item_and_the_order_of_equals)
{
    struct spill spill = shuffled();
    uint64_t places = 0;

    spill_sort(&spill, by_key);
    assert_true(spill.has_file);
    assert_int_equal(spill.error, 0);
    assert_int_equal(spill.count, ITEMS);
    for (uint32_t i = 0; i < ITEMS; i++) {
        struct item item = item_at(&spill, i), before = item_at(&spill, i - !!i);

        assert_true(!i || before.key < item.key ||
                    (before.key == item.key && before.place < item.place));
        places += item.place;
    }
    assert_int_equal(places, (uint64_t)ITEMS * (ITEMS - 1) / 2);
    spill_free(&spill);
}

TEST(finding_gives_the_first_that_is_not_before_from_wherever_it_last_was)
{
    struct spill spill = {.item_size = sizeof(struct item)};
    uint64_t seed = 2;

    assert_int_equal(spill_find(&spill, &(struct item){0}, by_key), 0);
    for (uint32_t i = 0; i < 300; i++)
        spill_push(&spill, &(struct item){1 + i / 3, i});
    for (int i = 0; i < 20000; i++) {
        uint64_t key = next_random(&seed) % 103;

        assert_int_equal(spill_find(&spill, &(struct item){(uint32_t)key, 0}, by_key),
                         MIN(3 * (key - !!key), 300));
    }
    spill_free(&spill);
}

TEST(a_change_outlasts_its_page)
{
    struct spill spill = shuffled();

    ((struct item *)spill_change(&spill, 5))->place = 77;
    for (uint32_t i = 6; i < ITEMS; i++)
        assert_int_equal(item_at(&spill, i).place, i);
    assert_int_equal(item_at(&spill, 5).place, 77);
    spill_free(&spill);
}

TEST(a_missing_folder_is_an_error)
{
    setenv("TMPDIR", "no such folder", 1);

    struct spill spill = shuffled();
    spill_sort(&spill, by_key);
    assert_int_equal(spill.error, ENOENT);
    spill_free(&spill);
    unsetenv("TMPDIR");
}

RUN_TESTS(cmocka_unit_test(sorting_keeps_every_item_and_the_order_of_equals),
          cmocka_unit_test(finding_gives_the_first_that_is_not_before_from_wherever_it_last_was),
          cmocka_unit_test(a_change_outlasts_its_page),
          cmocka_unit_test(a_missing_folder_is_an_error))
