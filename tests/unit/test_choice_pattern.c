/* Skipping symbols without demangling them must never lose a match. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "binary/demangle.h"
#include "binary/patch/choice_pattern.h"

static void the_shortcut_agrees_with_the_regex(void **state)
{
    static const char *const symbols[] = {"solve",
                                          "solve.isra.0",
                                          "sole",
                                          "resolve2",
                                          "_ZN4Grid5solveEid",
                                          "_ZNSs6appendEPKcm",
                                          "_ZN4GridplERKS_",
                                          "_ZN12_GLOBAL__N_14stepEv",
                                          "_ZZ4mainENKUlvE_clEv",
                                          "_ZThn8_N4GridD1Ev",
                                          "_Z3sumILi12EEdPKd",
                                          "_RINvC3app3sumjEB2_",
                                          "_ZNSaIcEC2Ev"};
    static const char *const regexes[] = {"solve",
                                          "^solve$",
                                          "solv?e",
                                          "solv*e",
                                          "solv{0,1}e",
                                          "solv+?e",
                                          "Grid::solve$",
                                          "step|solve",
                                          "(step|nothing)",
                                          "step|",
                                          "[x|]?step",
                                          "[]s]olve",
                                          "[[:alpha:]|]olve",
                                          "s\\olve",
                                          "\\bsolve",
                                          "(nothing)?solve",
                                          "std::",
                                          "string",
                                          "operator\\+",
                                          "anonymous",
                                          "lambda",
                                          "thunk",
                                          "~Grid",
                                          "double const",
                                          "<12>",
                                          "allocator<char>",
                                          "unsigned long",
                                          "e{1}$",
                                          "sum::<usize>",
                                          "nothing\\|x|sum"};
    size_t matches = 0;

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(regexes); i++) {
        struct pattern pattern;

        pattern_compile(&pattern, regexes[i]);
        for (size_t j = 0; j < ARRAY_SIZE(symbols); j++) {
            char *name = demangle(symbols[j]), *brief = demangle_briefly(symbols[j]);
            bool expected = pattern_matches(&pattern, name) || pattern_matches(&pattern, brief);

            if (pattern_matches_symbol(&pattern, symbols[j]) != expected)
                fail_msg("%s on %s", regexes[i], name);
            matches += expected;
            free(name);
            free(brief);
        }
        pattern_free(&pattern);
    }
    assert_true(matches > ARRAY_SIZE(regexes));
}

static void a_word_does_not_match_an_address(void **state)
{
    struct pattern word, address, anything;

    (void)state;
    pattern_compile(&word, "add");
    pattern_compile(&address, "\\+0x1add0$");
    pattern_compile(&anything, ".");
    assert_int_equal(word.clues.count, 1);
    assert_false(pattern_matches_unnamed(&word, "app+0x1add0"));
    assert_true(pattern_matches_unnamed(&address, "app+0x1add0"));
    assert_false(pattern_matches_unnamed(&address, "app+0x1000"));
    assert_true(pattern_matches_unnamed(&anything, "app+0x1add0"));
    pattern_free(&word);
    pattern_free(&address);
    pattern_free(&anything);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_shortcut_agrees_with_the_regex),
                                       cmocka_unit_test(a_word_does_not_match_an_address)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
