#include "cli/run_help.h"

#include <string.h>

#include "base/error.h"
#include "base/output.h"
#include "base/text.h"
#include "settings/vocabulary.h"

#define TOPICS \
    "preset general tracing profiling sampling functions process counters backend debug misc gpu " \
    "cpu rocm " \
    "parallel causal " FILTER_TOPIC
#define ESSENTIALS \
    "--preset --list-presets --explain --export-config -o -c --output-format --cpu " \
    "--sample-realtime --functions --gpu --rocm --parallel -T -P -v"

static void print_flag(const struct run_flag *flag, const struct settings *settings)
{
    const struct setting *setting = flag->setting < 0 ? NULL : &settings_table[flag->setting];
    const char *fallback = setting ? setting_default(settings, flag->setting) : "";
    const char *support = !setting                                      ? ""
                          : setting->no_need                            ? "(not needed) "
                          : setting->needs && !setting->working_choices ? "(unavailable) "
                                                                        : "";
    char *remark = must_format(*fallback ? "%s[%s]" : "%s%s", support, fallback);

    options_print(&flag->option, *remark ? remark : NULL);
    free(remark);
}

static bool is_about(const struct run_flag *flag, const char *topic)
{
    if (!strcasecmp(topic, "cpu"))
        return text_has_word("sampling process", flag->topic);
    if (!strcasecmp(topic, "backend") && strstr(flag->option.flags, "--use-") &&
        text_has_word("gpu rocm parallel", flag->topic))
        return true;
    return !strcasecmp(topic, flag->topic);
}

/* By a shortcut of the same name, which the parser finds first. */
static bool is_hidden(const struct run_flag *flag)
{
    for (const struct run_flag *other = run_flags_all()->items; other < flag; other++)
        if (text_has_word(other->option.flags, flag->option.flags))
            return true;
    return false;
}

static void print_essentials(const struct settings *settings)
{
    text_vec wanted = text_split(ESSENTIALS, " ");

    vec_each (name, &wanted) {
        vec_each (flag, run_flags_all()) {
            if (text_starts_with(flag->option.flags, *name) &&
                strchr(" ", flag->option.flags[strlen(*name)])) {
                print_flag(flag, settings);
                break;
            }
        }
    }
    text_vec_free(&wanted);
    puts("\nMore: --help=all, or --help=TOPIC, where TOPIC is one of\n  " TOPICS);
}

/* Later releases of rocprof-sys have two more. */
static const char *usual_topic(const char *topic)
{
    if (topic && !strcasecmp(topic, "output"))
        return "general";
    return topic && !strcasecmp(topic, "execution") ? "misc" : topic;
}

int run_help_print(const struct run_request *request, const struct settings *settings)
{
    const char *asked = usual_topic(request->help_topic);
    bool is_all = asked && !strcasecmp(asked, "all");

    if (asked && !is_all && !text_has_word(TOPICS, asked))
        return error_set(EINVAL, "no help topic %s%s; give all, or one of: " TOPICS, asked,
                         text_suggest(asked, TOPICS));
    printf("usage: %s [options] -- PROGRAM [arguments]\n"
           "Runs the program, records it, writes the outputs and prints a summary on stderr.\n"
           "A flag such as --sampling-freq is also SONDE_SAMPLING_FREQ or "
           "ROCPROFSYS_SAMPLING_FREQ.\n\n",
           request->command);
    if (!asked) {
        print_essentials(settings);
        return 0;
    }

    text_vec topics = text_split(is_all ? TOPICS : asked, " ");
    vec_each (topic, &topics) {
        if (is_all && !strcmp(*topic, "cpu"))
            continue;
        printf("%s%s:\n", topic == topics.items ? "" : "\n", *topic);
        vec_each (flag, run_flags_all())
            if ((is_all ? !strcmp(flag->topic, *topic) : is_about(flag, *topic)) &&
                !is_hidden(flag))
                print_flag(flag, settings);
    }
    text_vec_free(&topics);
    return 0;
}

static int compare_presets(const void *left, const void *right)
{
    const struct preset *a = left, *b = right;

    return strcmp(a->category, b->category) ? strcmp(a->category, b->category)
                                            : strcmp(basename(a->path), basename(b->path));
}

int run_help_list_presets(bool is_rocprof)
{
    text_vec paths = preset_find_all();
    VEC(struct preset) presets = {0};

    vec_each (path, &paths) {
        struct settings scratch;
        struct preset preset;

        settings_init(&scratch, is_rocprof);
        if (preset_load(&scratch, *path, &preset)) {
            text_print_line(stderr, "sonde: %s", error_message());
            preset_free(&preset);
        } else {
            vec_push(&presets, preset);
        }
        settings_free(&scratch);
    }
    vec_sort(&presets, compare_presets);
    puts("Available Presets:");
    for (size_t i = 0; i < presets.count; i++) {
        const struct preset *preset = &presets.items[i];
        const char *name = basename(preset->path);

        if (!i || strcmp(preset->category, preset[-1].category) != 0) {
            putchar('\n');
            text_print_line(stdout, "%s:", *preset->category ? preset->category : "other");
        }
        text_print_line(stdout, "  %.*s - %s", (int)(strlen(name) - strlen(".json")), name,
                        preset->description);
    }
    vec_each (preset, &presets)
        preset_free(preset);
    vec_free(&presets);
    text_vec_free(&paths);
    return 0;
}

int run_help_explain(const char *name, bool is_rocprof)
{
    struct settings settings;
    struct preset preset;

    settings_init(&settings, is_rocprof);

    int status = preset_load(&settings, name, &preset);
    if (!status) {
        text_print_line(stdout, "Preset: %s", *preset.name ? preset.name : name);
        text_print_line(stdout, "Description: %s", preset.description);
        text_print_line(stdout, "Use case: %s", preset.use_case);
        text_print_line(stdout, "Category: %s", preset.category);
        puts("Environment Variables:");
    }
    for (enum setting_id id = 0; !status && id < SETTING_COUNT; id++)
        if (setting_was_given(&settings, id))
            text_print_line(stdout, "  ROCPROFSYS_%s = %s%s", settings_table[id].name,
                            setting_text(&settings, id),
                            setting_is_unmet(&settings, id) ? "  (unavailable)" : "");
    preset_free(&preset);
    settings_free(&settings);
    return status;
}

int run_help_export(const struct settings *settings, const struct preset *preset, const char *path)
{
    struct output output;
    int status = output_open(&output, path && *path ? path : NULL);

    if (status)
        return error_set(-status, "cannot write %s: %s; give --export-config another file", path,
                         strerror(-status));

    json_t *root = preset_export(settings, preset);
    json_dumpf(root, output.stream, JSON_INDENT(4) | JSON_SORT_KEYS | JSON_REAL_PRECISION(15));
    fputc('\n', output.stream);
    json_decref(root);
    status = output_close(&output, 0);
    if (!status && path && *path)
        text_print_line(stderr, "Configuration exported to: %s", path);
    return status;
}
