/* Config files in each syntax, presets, and the keys in paths. */
#include "fuzz.h"
#include "settings/config.h"
#include "settings/resolve.h"

static const struct path_facts facts = {&(text_vec){(char *[]){"/bin/app", "-n", "a b/c"}, 3, 0},
                                        1234, 5, 1700000000};

static void read_settings(const char *config, const char *preset_name, bool is_rocprof)
{
    struct settings settings;
    struct preset preset;

    settings_init(&settings, is_rocprof);
    settings_set(&settings, SETTING_CONFIG_FILE, config, (struct origin){FROM_FLAG, "-c"});
    if (!settings_gather_for(&settings, &facts, preset_name, &preset) &&
        !settings_resolve(&settings, true)) {
        json_t *exported = preset_export(&settings, &preset);

        require(exported);
        json_decref(exported);
    }
    preset_free(&preset);
    settings_free(&settings);
}

/* The contents decide the syntax. */
void fuzz_config(const uint8_t *data, size_t size)
{
    fuzz_write_file("in", data, size);
    read_settings("in", NULL, size % 2);
}

void fuzz_preset(const uint8_t *data, size_t size)
{
    fuzz_write_file("in.json", data, size);
    read_settings("", "in.json", size % 2);
}

void fuzz_path_keys(const uint8_t *data, size_t size)
{
    static struct settings settings;
    char *text = must_memdup(data, size);

    if (!setting_text(&settings, SETTING_OUTPUT_PATH))
        settings_init(&settings, false);
    settings_set(&settings, SETTING_OUTPUT_PATH, text, (struct origin){FROM_FLAG, "-o"});
    path_keys_check(&settings);
    free(path_keys_expand(text, &settings, &facts));
    free(text);
}
