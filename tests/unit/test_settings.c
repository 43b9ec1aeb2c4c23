#include "unit.h"

#include <string.h>

#include "base/error.h"
#include "base/secrets.h"
#include "recorder/collection.h"

TEST(every_default_is_valid_and_in_its_usual_spelling)
{
    for (int is_rocprof = 0; is_rocprof < 2; is_rocprof++) {
        struct settings settings;

        settings_init(&settings, is_rocprof);
        for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
            assert_string_equal(setting_text(&settings, id), setting_default(&settings, id));
            assert_int_equal(settings_find(settings_table[id].name), id);
        }
        settings_free(&settings);
    }
}

TEST(periods_follow_one_another)
{
    const double open[] = {1, 1.4, 2.6, 5.1, 1001.5}, shut[] = {0, 0.9, 1.6, 3.1, 4.9, 1003.5};
    periods windows = {0};

    assert_true(value_parse_periods("1:0.5:2 2:1:0", &windows));
    for (size_t i = 0; i < ARRAY_SIZE(open); i++)
        assert_true(collection_is_open(&windows, open[i]));
    for (size_t i = 0; i < ARRAY_SIZE(shut); i++)
        assert_false(collection_is_open(&windows, shut[i]));
    vec_free(&windows);
}

TEST(secrets_are_masked_and_nothing_else)
{
    static const char command[] = "app\0--api-key\0two words\0--max-tokens=9\0HF_TOKEN=x\0sh -c "
                                  "'A_SECRET=1 go --password p'\0db://me:pw@host/x";
    static const char masked[] = "app\0--api-key\0***\0--max-tokens=9\0HF_TOKEN=***\0sh -c "
                                 "'A_SECRET=*** go --password ***\0db://me:***@host/x";
    byte_vec result = secrets_mask(command, sizeof(command));

    assert_int_equal(result.count, sizeof(masked));
    assert_memory_equal(result.items, masked, sizeof(masked));
    vec_free(&result);
}

TEST(secrets_are_found_inside_a_text)
{
    static const char *const cases[][2] = {
        {"-v 2 -- app --password p --api-key=k -n 3",
         "-v 2 -- app --password *** --api-key=*** -n 3"},
        {"--password=two words", "--password=***"},
        {"--env=API_TOKEN=t", "--env=API_TOKEN=***"},
        {"go --accessKey k --key 'a b' MY_PASS=\"c d\" x",
         "go --accessKey *** --key '***' MY_PASS=\"***\" x"},
        {"curl -H 'Authorization: Bearer t' x", "curl -H 'Authorization: ***' x"},
        {"Authorization=Bearer t", "Authorization=***"},
        {"{\"password\": \"p\", \"n\": 1}", "{\"password\": \"***\", \"n\": 1}"},
        {"AccountName=a;AccountKey=k", "AccountName=a;AccountKey=***"},
        {"https://h/x?a=1&token=t", "https://h/x?a=1&token=***"},
        {"db://me:p@ss@h/x https://t@h ssh://me@h", "db://me:***@h/x https://***@h ssh://me@h"},
        {"MYSQL_PWD=p GH_PAT=t SSHPASS=p API_KEYS=k",
         "MYSQL_PWD=*** GH_PAT=*** SSHPASS=*** API_KEYS=***"},
        {"PWD=/auth:/bin monkey=1 --num-keys 3 --no-auth -v key file", NULL},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        byte_vec result = secrets_mask(cases[i][0], strlen(cases[i][0]) + 1);

        assert_string_equal(result.items, cases[i][1] ? cases[i][1] : cases[i][0]);
        vec_free(&result);
    }
}

TEST(booleans_have_many_spellings)
{
    const char *const yes[] = {"ON", "True", "yes", "Y", "t", "2"}, *const no[] = {"off", "FALSE",
                                                                                   "No",  "n",
                                                                                   "F",   "0"};
    bool value;

    for (size_t i = 0; i < ARRAY_SIZE(yes); i++) {
        assert_true(value_parse_boolean(yes[i], &value) && value);
        assert_true(value_parse_boolean(no[i], &value) && !value);
    }
    assert_false(value_parse_boolean("", &value));
    assert_false(value_parse_boolean("nope", &value));
}

TEST(a_refused_value_changes_nothing)
{
    struct settings settings;

    settings_init(&settings, false);
    assert_int_equal(settings_set(&settings, SETTING_OUTPUT_FORMAT, "JSON, folded",
                                  (struct origin){FROM_FLAG, "--x"}),
                     0);
    assert_int_equal(settings_set(&settings, SETTING_OUTPUT_FORMAT, "text,xml",
                                  (struct origin){FROM_FLAG, "--y"}),
                     -EINVAL);
    assert_non_null(strstr(error_message(), "--y cannot be 'text,xml'"));
    assert_true(setting_lists(&settings, SETTING_OUTPUT_FORMAT, "json"));
    assert_true(setting_lists(&settings, SETTING_OUTPUT_FORMAT, "folded"));
    assert_false(setting_lists(&settings, SETTING_OUTPUT_FORMAT, "text"));
    settings_free(&settings);
}

RUN_TESTS(cmocka_unit_test(every_default_is_valid_and_in_its_usual_spelling),
          cmocka_unit_test(periods_follow_one_another),
          cmocka_unit_test(secrets_are_masked_and_nothing_else),
          cmocka_unit_test(secrets_are_found_inside_a_text),
          cmocka_unit_test(booleans_have_many_spellings),
          cmocka_unit_test(a_refused_value_changes_nothing))
