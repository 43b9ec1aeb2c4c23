/* cmocka, with the headers that it needs first, and a few helpers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/memory.h"
#include "random.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define RUN_TESTS(...) \
    int main(void) \
    { \
        const struct CMUnitTest tests[] = {__VA_ARGS__}; \
        return cmocka_run_group_tests(tests, NULL, NULL); \
    }

/* Checks an allocated text, and frees it. */
#define assert_text(expression, expected) \
    do { \
        char *text_ = (expression); \
        assert_string_equal(text_, expected); \
        free(text_); \
    } while (0)

/* A path in the working folder at which there is no file. */
static inline char *fresh_path(const char *ending)
{
    char *path = must_format("test-%d%s", getpid(), ending);

    unlink(path);
    return path;
}
