/* Config files and presets: what is written reads back, and each limit is refused by name. */
#include "unit.h"

#include <math.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "settings/config.h"
#include "settings/resolve.h"

static const struct path_facts facts = {&(text_vec){0}, 1, -1, 0};

static char *random_word(const char *words, uint64_t *seed)
{
    text_vec all = text_split(words, " ");
    char *word = must_strdup(all.items[next_random(seed) % all.count]);

    text_vec_free(&all);
    return word;
}

/* It may be refused, as most texts are for a regular expression. */
static char *random_value(const struct setting *setting, uint64_t *seed)
{
    static const char *const pieces[] = {"a",  "é", "'", "\"", "$HOME", "${x}", "#",  " #",
                                         "\\", ";", "<", "&",  "=",     "%r",   "\t", "''"};
    double number =
        setting->least + (setting->most - setting->least) * (double)(next_random(seed) % 98) / 97;
    const char *piece[3];

    if (setting->choices)
        return random_word(setting->choices, seed);
    switch (setting->type) {
    case TYPE_BOOLEAN:
        return random_word("on off", seed);
    case TYPE_INTEGER:
    case TYPE_NUMBER:
        return must_format("%.17g", setting->type == TYPE_INTEGER ? floor(number) : number);
    case TYPE_RANGES:
        return random_word("all none 0,2,4-7 9", seed);
    case TYPE_PERIODS:
        return random_word("1:0.5:3 0:1;2:3:0:realtime", seed);
    default:
        for (size_t i = 0; i < ARRAY_SIZE(piece); i++)
            piece[i] = pieces[next_random(seed) % ARRAY_SIZE(pieces)];
        return must_format("x%s%s%sy", piece[0], piece[1], piece[2]);
    }
}

static int read_back(struct settings *settings, const char *path, bool is_preset)
{
    struct preset preset = {0};

    settings_init(settings, false);
    if (!is_preset)
        settings_set(settings, SETTING_CONFIG_FILE, path, (struct origin){FROM_FLAG, "-c"});

    int status =
        is_preset ? preset_load(settings, path, &preset) : config_read_files(settings, &facts);
    preset_free(&preset);
    return status;
}

static void write_and_compare(const struct settings *given, const char *format)
{
    bool is_preset = !strcmp(format, "preset"), chosen[SETTING_COUNT];
    char *path = fresh_path(is_preset ? ".json" : "");
    FILE *out = fopen(path, "w");
    struct settings found;

    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        chosen[id] = is_preset ? !settings_table[id].is_not_exported : config_holds(given, id);
    if (is_preset) {
        json_t *root = preset_export(given, &(struct preset){0});

        json_dumpf(root, out, 0);
        json_decref(root);
    } else {
        config_write(given, chosen, format, true, out);
    }
    fclose(out);
    if (read_back(&found, path, is_preset))
        fail_msg("%s", error_message());
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (chosen[id] && strcmp(setting_text(&found, id), setting_text(given, id)) != 0)
            fail_msg("%s in %s is %s, not %s", settings_table[id].name, format,
                     setting_text(&found, id), setting_text(given, id));
    settings_free(&found);
    unlink(path);
    free(path);
}

TEST(random_settings_read_back_from_every_format)
{
    static const char *const formats[] = {"txt", "json", "xml", "preset"};

    for (uint64_t round = 0, seed = 1; round < 8; round++) {
        struct settings given;

        settings_init(&given, false);
        for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
            char *value = random_value(&settings_table[id], &seed);

            settings_set(&given, id, value, (struct origin){FROM_FLAG, "--flag"});
            free(value);
        }
        for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
            write_and_compare(&given, formats[i]);
        settings_free(&given);
    }
}

/* `each` is a format, for the numbers from 1 to `count`. */
struct excess {
    const char *start, *each;
    int count;
    const char *end, *message;
};

static void assert_refused(const struct excess *excess, bool is_preset)
{
    char *path = fresh_path(is_preset ? ".json" : "");
    FILE *out = fopen(path, "w");
    struct settings settings;

    fputs(excess->start, out);
    for (int i = 1; i <= excess->count; i++)
        fprintf(out, excess->each, i);
    fputs(excess->end, out);
    fclose(out);
    assert_true(read_back(&settings, path, is_preset) < 0);
    if (!strstr(error_message(), excess->message))
        fail_msg("no \"%s\" in: %s", excess->message, error_message());
    settings_free(&settings);
    unlink(path);
    free(path);
}

TEST(each_limit_is_refused_by_name)
{
    static const struct excess configs[] = {
        {"", "#%1023d\n", 4096, "", "over 4 MB"},
        {"", "$V%d = 1\n", 2001, "", "more than 2000 entries"},
        {"{", "\"%d_OPERATIONS\": \"\",", 2001, "\"TRACE\": 1}", "more than 2000 entries"},
        {"<settings>", "<TRACE>%d</TRACE>", 2001, "</settings>", "more than 2000 entries"},
        {"{\"TRACE\": ", "[", 3000, "", "maximum parsing depth"},
        {"CONFIG_FILE = ", "/dev/null:", 64, "", "more than 64 config files"},
        {"$A = a\n", "$A = $A$A\n", 40, "", "stand for over 4 MB"},
        {"OUTPUT_PATH = ", "%08d", 16385, "", "longer than 128 KB"},
        {"FUNCTIONS = ", "(", 100000, "", "nested at most 64 deep"},
        {"FUNCTIONS = a", "{99}", 5, "", "add at most 4096"},
        {"FUNCTIONS = (a|[(])", "+", 40, "", "add at most 4096"},
        {"\xff\xfe", "", 0, "a", "UTF-16 is cut"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(configs); i++)
        assert_refused(&configs[i], false);
    assert_refused(&(struct excess){"{\"", "%08d", 400000, "\": 1}", "unknown key"}, true);
}

TEST(a_file_cannot_include_itself)
{
    char *path = fresh_path("");

    assert_refused(&(struct excess){"CONFIG_FILE = ", "", 0, path, "over 16 deep"}, false);
    free(path);
}

TEST(a_long_list_of_functions_is_a_good_regular_expression)
{
    struct settings settings;
    byte_vec text = {0};

    for (int i = 0; i < 300; i++) {
        char *one = must_format("^solver::[({]*step_%d[0-9]+\\(.*|", i);

        bytes_add(&text, one, strlen(one));
        free(one);
    }
    *vec_last(&text) = '\0';
    settings_init(&settings, false);
    assert_int_equal(settings_set(&settings, SETTING_FUNCTIONS, (char *)text.items,
                                  (struct origin){FROM_FLAG, "--functions"}),
                     0);
    settings_free(&settings);
    vec_free(&text);
}

RUN_TESTS(cmocka_unit_test(random_settings_read_back_from_every_format),
          cmocka_unit_test(each_limit_is_refused_by_name),
          cmocka_unit_test(a_file_cannot_include_itself),
          cmocka_unit_test(a_long_list_of_functions_is_a_good_regular_expression))
