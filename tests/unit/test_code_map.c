/* The code map of damaged files. tests/e2e/test_code_map.py checks it on whole ones. */
#include "unit.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/files.h"
#include "binary/code/loops.h"

#define MAX_SAMPLE_SIZE (4 * MIB)

/* cmocka's library is small, and is always at hand. */
static byte_vec read_sample(void)
{
    byte_vec bytes = {0};
    Dl_info library;

    assert_true(dladdr(dlsym(RTLD_NEXT, "_cmocka_run_group_tests"), &library));

    int fd = file_open_regular(library.dli_fname);
    bytes.count = file_read_at(fd, bytes_room(&bytes, MAX_SAMPLE_SIZE), MAX_SAMPLE_SIZE, 0);
    close(fd);
    return bytes;
}

static void check_function(const struct code_map *map, const struct code_function *function)
{
    code_loops loops = code_loops_find(map, function);
    uint64_t reached = 0;

    assert_ptr_equal(code_map_function_at(map, function->entry), function);
    assert_true(function->obstacle || code_instruction_at(function, function->entry));
    vec_each (instruction, &function->instructions) {
        assert_true(instruction->address >= reached);
        assert_non_null(code_map_bytes(map, instruction->address, instruction->size));
        reached = instruction->address + instruction->size;
        if (!function->obstacle &&
            (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH))
            assert_true(code_instruction_at(function, instruction->target)->flags &
                        REACHED_BY_BRANCH);
    }
    code_loops_free(&loops);
}

/* Gives the number of functions. */
static size_t check_file(const uint8_t *bytes, size_t size)
{
    int fd = memfd_create("sample", 0);
    struct elf_file file;
    struct code_map map = {0};

    assert_int_equal(file_write_at(fd, bytes, size, 0), 0);
    if (elf_file_open(&file, fd, "sample", "") || code_map_load(&map, &file, NULL, "sample"))
        assert_non_null(strstr(error_message(), "it"));
    vec_each (function, &map.functions)
        check_function(&map, function);

    size_t count = map.functions.count;
    code_map_free(&map);
    elf_file_close(&file);
    return count;
}

TEST(a_file_that_is_cut_short_is_refused)
{
    byte_vec sample = read_sample();

    assert_true(check_file(sample.items, sample.count) > 50);
    for (size_t size = 0; size < sample.count; size += 1 + size / 8)
        assert_int_equal(check_file(sample.items, size), 0);
    vec_free(&sample);
}

TEST(changed_bytes_give_a_message_or_a_consistent_map)
{
    enum { ROUNDS = 300, HEADERS = 2048 };
    byte_vec sample = read_sample();
    uint64_t seed = 1;
    size_t loaded = 0;

    for (int round = 0; round < ROUNDS && sample.count > HEADERS; round++) {
        uint8_t *copy = (uint8_t *)must_memdup(sample.items, sample.count);
        /* In turn: the program headers, the section headers, and anywhere. */
        size_t start = round % 3 == 1 ? sample.count - HEADERS : 0;
        size_t size = round % 3 == 2 ? sample.count : HEADERS;

        for (uint64_t left = 1 + next_random(&seed) % (size / 256); left; left--)
            copy[start + next_random(&seed) % size] = (uint8_t)next_random(&seed);
        loaded += check_file(copy, sample.count) > 0;
        free(copy);
    }
    assert_in_range(loaded, ROUNDS / 4, ROUNDS - 1);
    vec_free(&sample);
}

RUN_TESTS(cmocka_unit_test(a_file_that_is_cut_short_is_refused),
          cmocka_unit_test(changed_bytes_give_a_message_or_a_consistent_map))
