#include "unit.h"

#include "runtime/environment.h"

static const struct wire_settings settings = {.preload =
                                                  "/p/libsonde-runtime.so:/p/libsonde-waits.so"};

static void assert_hidden_again(char *original[], const char *preload)
{
    /* Exactly the size asked for, so that ASan sees an overrun. */
    char **room = must_calloc(environment_room(original, &settings), sizeof(*room)),
         **saved = environ;

    environ = (char **)environment_with_ours(original, &settings, "1,2,3", room);
    assert_string_equal(environment_find(environ, "LD_PRELOAD"), preload);
    assert_string_equal(environment_find(environ, WIRE_HANDLE_VARIABLE), "1,2,3");
    assert_ptr_equal(environment_with_ours(environ, &settings, "4,5,6", NULL), environ);
    environment_hide_ours();

    size_t i = 0;
    for (; original && original[i]; i++)
        assert_string_equal(environ[i], original[i]);
    assert_null(environ[i]);
    environ = saved;
    free(room);
}

TEST(our_variables_come_and_go_without_trace)
{
    assert_hidden_again(NULL, settings.preload);
    assert_hidden_again((char *[]){"LD_PRELOADED=1", "no equals sign", NULL}, settings.preload);
    assert_hidden_again((char *[]){"LD_PRELOAD=", "ASAN_OPTIONS=", NULL},
                        "/p/libsonde-runtime.so:/p/libsonde-waits.so:");
    assert_hidden_again((char *[]){"ASAN_OPTIONS=verify_asan_link_order=0:a=1",
                                   "LD_PRELOAD=/libsonde-x/a.so b.so", NULL},
                        "/p/libsonde-runtime.so:/p/libsonde-waits.so:/libsonde-x/a.so b.so");
}

RUN_TESTS(cmocka_unit_test(our_variables_come_and_go_without_trace))
