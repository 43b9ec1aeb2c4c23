#include "unit.h"

#include <string.h>

#include "base/error.h"
#include "settings/settings.h"

TEST(every_default_is_valid)
{
    struct settings settings;

    settings_init(&settings);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        assert_string_equal(setting_text(&settings, id), settings_table[id].fallback);
    settings_free(&settings);
}

TEST(booleans_have_many_spellings)
{
    const char *const yes[] = {"ON", "True", "yes", "Y", "t", "2"}, *const no[] = {"off", "FALSE",
                                                                                   "No",  "n",
                                                                                   "F",   "0"};
    bool value;

    for (size_t i = 0; i < ARRAY_SIZE(yes); i++) {
        assert_true(settings_parse_boolean(yes[i], &value) && value);
        assert_true(settings_parse_boolean(no[i], &value) && !value);
    }
    assert_false(settings_parse_boolean("", &value));
    assert_false(settings_parse_boolean("nope", &value));
}

TEST(a_refused_value_changes_nothing)
{
    struct settings settings;

    settings_init(&settings);
    assert_int_equal(settings_set(&settings, SETTING_OUTPUT_FORMAT, "JSON, folded", "--x"), 0);
    assert_int_equal(settings_set(&settings, SETTING_OUTPUT_FORMAT, "text,xml", "--y"), -EINVAL);
    assert_non_null(strstr(error_message(), "--y cannot be 'text,xml'"));
    assert_true(setting_lists(&settings, SETTING_OUTPUT_FORMAT, "json"));
    assert_true(setting_lists(&settings, SETTING_OUTPUT_FORMAT, "folded"));
    assert_false(setting_lists(&settings, SETTING_OUTPUT_FORMAT, "text"));
    settings_free(&settings);
}

RUN_TESTS(cmocka_unit_test(every_default_is_valid), cmocka_unit_test(booleans_have_many_spellings),
          cmocka_unit_test(a_refused_value_changes_nothing))
