/* sonde avail: lists the settings and components, and writes config files. */
#include <regex.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/table.h"
#include "settings/config.h"
#include "settings/path_keys.h"
#include "settings/resolve.h"
#include "settings/values.h"
#include "settings/vocabulary.h"

#define MANY OPTION_ANY_NUMBER

enum {
    SETTINGS,
    COMPONENT_LIST,
    COUNTER_LIST,
    ALL,
    ADVANCED,
    CATEGORY_LIST,
    KEYS,
    EXPAND_KEYS,
    DOMAIN_LIST,
    SCHEMA,
    AVAILABLE,
    FILTER,
    CATEGORY_FILTER,
    IGNORE_CASE,
    ALPHABETICAL,
    BRIEF,
    DESCRIPTION,
    CATEGORY_COLUMN,
    COLUMN_WIDTH,
    GENERATE,
    CONFIG_FORMAT,
    FORCE,
    OUTPUT,
    MARKDOWN,
    CSV,
    CSV_SEPARATOR,
    VERSION,
    IGNORED_SWITCHES,
    IGNORED_VALUES,
    OPTION_COUNT
};

static const struct option options[OPTION_COUNT] = {
    [SETTINGS] = {"-S --settings --print-settings", .help = "list the settings; the default"},
    [COMPONENT_LIST] = {"-C --components --print-components",
                        .help = "list the components of profiles"},
    [COUNTER_LIST] = {"-H --hw-counters --print-hw-counters", .help = "list the hardware counters"},
    [ALL] = {"-a --all", .help = "all three, with every column"},
    [ADVANCED] = {"--advanced", .help = "also the settings that Sonde has no need of"},
    [CATEGORY_LIST] = {"--list-categories", .help = "list the categories"},
    [KEYS] = {"--list-keys", .help = "list the keys that paths can hold"},
    [EXPAND_KEYS] = {"--expand-keys", .help = "show their values too"},
    [DOMAIN_LIST] = {"--list-domains", .help = "list the GPU domains"},
    [SCHEMA] = {"--preset-schema", .help = "print the JSON schema of presets"},
    [AVAILABLE] = {"-A --available", .help = "only what works"},
    [FILTER] = {"-r --filter", "REGEX", "only rows that match; a leading ~ negates", .extra = MANY},
    [CATEGORY_FILTER] = {"-R --category-filter", "REGEX", "the same, for the category",
                         .extra = MANY},
    [IGNORE_CASE] = {"-i --ignore-case", .help = "match in any case"},
    [ALPHABETICAL] = {"--alphabetical", .help = "sort by name"},
    [BRIEF] = {"-b --brief", .help = "leave out values"},
    [DESCRIPTION] = {"-d --description", .help = "show descriptions"},
    [CATEGORY_COLUMN] = {"-c --categories", "NAME", "show categories, and only those named", true,
                         MANY},
    [COLUMN_WIDTH] = {"-w --column-width", "N", .help = "cut each cell to this width"},
    [GENERATE] = {"-G --generate-config", "FILE", "write a config file with the present settings",
                  .is_optional = true},
    [CONFIG_FORMAT] = {"-F --config-format", "FORMAT", "txt, json or xml", .extra = 2},
    [FORCE] = {"--force", .help = "replace that file if it exists"},
    [OUTPUT] = {"-O --output", "FILE", .help = "write here, not to standard output"},
    [MARKDOWN] = {"-M --markdown", .help = "print Markdown"},
    [CSV] = {"--csv", .help = "print CSV"},
    [CSV_SEPARATOR] = {"--csv-separator", "TEXT", "with this separator", .is_optional = true},
    [VERSION] = {"--version", .help = "print the version"},
    [IGNORED_SWITCHES] =
        {"--monochrome --debug -p --hl --highlight -s --string -v --value -f --filename",
         .help = "accepted; they change nothing"},
    [IGNORED_VALUES] = {"--verbose -W --max-total-width -t --tag", "VALUE",
                        "accepted; they change nothing", .is_optional = true},
};

struct request {
    bool has[OPTION_COUNT];
    text_vec values[OPTION_COUNT];
    struct settings settings;
    FILE *out;
};

struct row {
    const char *name, *value, *type, *description, *category;
    bool works;
};

typedef VEC(struct row) row_vec;

static const char *value_of(const struct request *request, size_t option, const char *fallback)
{
    return request->values[option].count ? *vec_last(&request->values[option]) : fallback;
}

/* 1 if the text passes, 0 if not; negative for a bad pattern. */
static int passes(const struct request *request, size_t option, const char *text)
{
    bool is_wanted = false, wants_any = false;

    vec_each (pattern, &request->values[option]) {
        bool negates = **pattern == '~';
        regex_t regex;

        if (regcomp(&regex, *pattern + negates,
                    REG_EXTENDED | REG_NOSUB |
                        (request->has[IGNORE_CASE] || option != FILTER ? REG_ICASE : 0)))
            return error_set(EINVAL, "'%s' is not a regular expression; see grep -E", *pattern);

        bool matches = !regexec(&regex, text, 0, NULL, 0);
        regfree(&regex);
        if (negates && matches)
            return 0;
        wants_any |= !negates;
        is_wanted |= matches;
    }
    return is_wanted || !wants_any;
}

static int is_shown(const struct request *request, const struct row *row, const char *kind)
{
    char *category = must_format("%s::%s", kind, row->category);
    char *text = must_format("%s %s", row->name, request->has[DESCRIPTION] ? row->description : "");
    int shown = passes(request, FILTER, request->has[DESCRIPTION] ? text : row->name);

    shown = shown > 0 ? passes(request, CATEGORY_FILTER, category) : shown;
    shown = shown > 0 ? passes(request, CATEGORY_COLUMN, category) : shown;
    free(category);
    free(text);
    return shown > 0 ? row->works || !request->has[AVAILABLE] : shown;
}

static int compare_rows(const void *a, const void *b)
{
    return strcmp(((const struct row *)a)->name, ((const struct row *)b)->name);
}

static int print_rows(const struct request *request, const char *kind, struct row heading,
                      row_vec *rows)
{
    const bool *has = request->has;
    const bool wanted[] = {true, !has[BRIEF], !has[BRIEF], has[DESCRIPTION] || has[ALL],
                           has[CATEGORY_COLUMN] || has[ALL]};
    struct table table = {0};
    int status = 0;

    if (has[ALPHABETICAL])
        vec_sort(rows, compare_rows);
    for (size_t i = 0; i <= rows->count && status >= 0; i++) {
        const struct row *row = i ? &rows->items[i - 1] : &heading;
        const char *cells[] = {row->name, row->value, row->type, row->description, row->category};

        status = i ? is_shown(request, row, kind) : 1;
        for (size_t column = 0; status > 0 && column < ARRAY_SIZE(cells); column++)
            if (wanted[column])
                vec_push(&table.cells, (char *)cells[column]);
        table.columns = i ? table.columns : table.cells.count;
    }
    if (status >= 0)
        table_print(&table, has[CSV] ? value_of(request, CSV_SEPARATOR, ",") : NULL, has[MARKDOWN],
                    strtoul(value_of(request, COLUMN_WIDTH, "0"), NULL, 10), request->out);
    vec_free(&table.cells);
    vec_free(rows);
    return MIN(status, 0);
}

static char *description_of(const struct setting *setting)
{
    if (setting->no_need)
        return must_format("%s. Not needed: %s", setting->help, setting->no_need);
    if (setting->working_choices)
        return must_format("%s. These work: %s. Unavailable: %s", setting->help,
                           setting->working_choices, setting->needs);
    return must_format(setting->needs ? "%s. Unavailable: %s" : "%s", setting->help,
                       setting->needs);
}

static int print_settings(const struct request *request)
{
    static const char *const types[] = {"bool",   "integer", "number", "string",
                                        "choice", "list",    "ranges", "periods"};
    text_vec texts = {0};
    row_vec rows = {0};

    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = &settings_table[id];

        if (setting->no_need && !request->has[ADVANCED] && !request->has[ALL])
            continue;
        vec_push(&texts,
                 must_format("%s_%s", called_as_rocprof ? "ROCPROFSYS" : "SONDE", setting->name));
        vec_push(&texts, description_of(setting));
        vec_push(&rows, (struct row){vec_last(&texts)[-1], setting_text(&request->settings, id),
                                     types[setting->type], *vec_last(&texts), setting->topic,
                                     !setting->needs || setting->working_choices});
    }

    int status = print_rows(request, "settings",
                            (struct row){"ENVIRONMENT VARIABLE", "VALUE", "DATA TYPE",
                                         "DESCRIPTION", "CATEGORIES", true},
                            &rows);
    text_vec_free(&texts);
    return status;
}

static int print_components(const struct request *request)
{
    text_vec names =
        text_split(COMPONENTS " sampling_wall_clock sampling_cpu_clock sampling_percent", " ");
    row_vec rows = {0};

    vec_each (name, &names) {
        bool is_sampled = text_starts_with(*name, "sampling_");
        bool works =
            is_sampled ||
            text_has_word(settings_table[SETTING_TIMEMORY_COMPONENTS].working_choices, *name);

        vec_push(&rows, (struct row){*name, works ? "true" : "false", "double",
                                     is_sampled ? "from samples" : "for each region",
                                     is_sampled ? "sampling" : "regions", works});
    }

    int status = print_rows(
        request, "component",
        (struct row){"COMPONENT", "AVAILABLE", "VALUE_TYPE", "DESCRIPTION", "CATEGORY", true},
        &rows);
    text_vec_free(&names);
    return status;
}

static void print_words(const struct request *request, const char *words, bool with_values)
{
    text_vec list = text_split(words, " "), command = {(char *[]){program_invocation_name}, 1, 0};

    vec_each (word, &list) {
        char *value = path_keys_expand(*word, &request->settings,
                                       &(struct path_facts){&command, getpid(), -1, time(NULL)});

        fprintf(request->out, with_values ? "%-16s %s\n" : "%s\n", *word, value);
        free(value);
    }
    text_vec_free(&list);
}

static int print_lists(const struct request *request)
{
    const bool *has = request->has;
    int status = 0;

    if (has[SCHEMA]) {
        json_t *schema = preset_schema();

        json_dumpf(schema, request->out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
        json_decref(schema);
        return fputc('\n', request->out) < 0;
    }
    if (has[KEYS] || has[EXPAND_KEYS] || has[DOMAIN_LIST]) {
        print_words(request, has[DOMAIN_LIST] ? strchr(DOMAINS, ' ') : PATH_KEYS, has[EXPAND_KEYS]);
        return 0;
    }
    if (has[CATEGORY_LIST]) {
        fputs("component::regions\ncomponent::sampling\n", request->out);
        for (enum setting_id id = 0; id < SETTING_COUNT; id++)
            if (!id || strcmp(settings_table[id].topic, settings_table[id - 1].topic) != 0)
                fprintf(request->out, "settings::%s\n", settings_table[id].topic);
        return 0;
    }
    if (has[SETTINGS] || has[ALL] || !(has[COMPONENT_LIST] || has[COUNTER_LIST]))
        status = print_settings(request);
    if (!status && (has[COMPONENT_LIST] || has[ALL]))
        status = print_components(request);
    if (has[COUNTER_LIST] || has[ALL])
        fputs("sonde: hardware counters are not supported, so none is listed\n", stderr);
    return status;
}

static int generate_one(const struct request *request, const char *name, const char *format,
                        bool is_exact)
{
    char *path = is_exact ? must_strdup(name)
                          : must_format("%s.%s", name, strcmp(format, "txt") ? format : "cfg");
    struct output output;
    int status = 0;

    if (!request->has[FORCE] && !access(path, F_OK))
        status = error_set(EEXIST, "%s exists; add --force to replace it", path);
    status = status ? status : output_open(&output, path);
    if (!status) {
        config_write(&request->settings, format, request->has[DESCRIPTION] || request->has[ALL],
                     output.stream);
        status = output_close(&output, 0);
    }
    if (!status)
        fprintf(stderr, "sonde: wrote %s\n", path);
    free(path);
    return status;
}

static int generate(const struct request *request)
{
    const char *name = value_of(request, GENERATE, "rocprof-sys-config"),
               *dot = strrchr(basename(name), '.');
    const char *own = dot && text_has_word(".json .xml", dot)  ? dot + 1
                      : dot && text_has_word(".cfg .txt", dot) ? "txt"
                                                               : NULL;
    char *stem = must_memdup(name, own ? (size_t)(dot - name) : strlen(name));
    int status = 0;

    vec_each (format, &request->values[CONFIG_FORMAT])
        if (!status && strcmp(*format, "txt") != 0 && strcmp(*format, "json") != 0 &&
            strcmp(*format, "xml") != 0)
            status =
                error_set(EINVAL, "--config-format cannot be '%s'; give txt, json or xml", *format);
    if (!status && (own || !request->has[CONFIG_FORMAT]))
        status = generate_one(request, name, own ? own : "txt", own);
    vec_each (format, &request->values[CONFIG_FORMAT])
        if (!status && (!own || strcmp(own, *format) != 0))
            status = generate_one(request, stem, *format, false);
    free(stem);
    return status;
}

/* Gives PARSED_HELP if that is all that is wanted. */
static int parse(char **words, struct request *request)
{
    struct parser parser = {called_as_rocprof ? "rocprof-sys-avail" : "sonde avail", options,
                            OPTION_COUNT, .words = words};
    int parsed;

    while ((parsed = options_next(&parser)) > PARSED_END && parsed != PARSED_HELP) {
        if (parsed == PARSED_WORD)
            vec_push(&request->values[FILTER], *parser.words++);
        if (parsed != PARSED_OPTION)
            continue;
        request->has[parser.index] = true;
        if (!options[parser.index].value_name &&
            !value_parse_boolean(parser.value, &request->has[parser.index]))
            return error_set(EINVAL, "%s cannot be '%s'; give true or false", parser.flag,
                             parser.value);
        vec_each (value, &parser.values)
            vec_push(&request->values[parser.index], *value);
    }
    vec_free(&parser.values);
    if (parsed != PARSED_HELP)
        return parsed;
    printf("usage: %s [options] [REGEX]\n\nLists the settings, with their present values, and "
           "writes config files.\n\n",
           parser.command);
    for (size_t i = 0; i < OPTION_COUNT; i++)
        options_print(&options[i], NULL);
    return parsed;
}

int command_avail(char **words)
{
    static struct request request;
    struct preset none;
    struct output output;
    int status = parse(words, &request);

    if (status)
        return status < 0 ? complain() : 0;
    if (request.has[VERSION])
        return puts("sonde " SONDE_VERSION) < 0;
    settings_init(&request.settings, called_as_rocprof);
    status = request.has[SCHEMA] ? 0 : settings_gather(&request.settings, NULL, &none);
    if (!status && request.has[GENERATE])
        return generate(&request) ? complain() : 0;
    status = status ? status : output_open(&output, value_of(&request, OUTPUT, NULL));
    if (status)
        return complain();
    request.out = output.stream;
    return output_close(&output, print_lists(&request)) ? complain() : 0;
}
