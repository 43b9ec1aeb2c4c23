/* sonde avail: lists the settings and components, and writes config files. */
#include <regex.h>
#include <string.h>

#include "base/error.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/avail.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "settings/resolve.h"

#define MANY OPTION_ANY_NUMBER

static const struct option options[OPTION_COUNT] = {
    [SETTINGS] = {"-S --settings --print-settings", .help = "list the settings; the default"},
    [COMPONENT_LIST] = {"-C --components --print-components",
                        .help = "list the components of profiles"},
    [COUNTER_LIST] = {"-H --hw-counters --print-hw-counters", .help = "list the hardware counters"},
    [ALL] = {"-a --all", .help = "all three, with every column"},
    [ADVANCED] = {"--advanced", .help = "also the settings that are not needed, and GPU filters"},
    [CATEGORY_LIST] = {"--list-categories", .help = "list the categories"},
    [KEYS] = {"--list-keys", .help = "list the keys that paths can hold"},
    [EXPAND_KEYS] = {"--expand-keys", .help = "fill in the keys, in that list and in settings"},
    [DOMAIN_LIST] = {"--list-domains", .help = "list the GPU domains"},
    [OPERATION_LIST] = {"--list-operations", "DOMAIN", .help = "list its operations on AMD GPUs"},
    [SCHEMA] = {"--preset-schema", .help = "print the JSON schema of presets"},
    [AVAILABLE] = {"-A --available", .help = "only what works"},
    [FILTER] = {"-r --filter", "REGEX", "only rows that match; a leading ~ negates", .extra = MANY},
    [CATEGORY_FILTER] = {"-R --category-filter", "REGEX", "the same, for the category",
                         .extra = MANY},
    [IGNORE_CASE] = {"-i --ignore-case", .help = "match in any case"},
    [ALPHABETICAL] = {"--alphabetical", .help = "sort by name"},
    [BRIEF] = {"-b --brief", .help = "leave out values"},
    [DESCRIPTION] = {"-d --description", .help = "show descriptions"},
    [ID_COLUMN] = {"-s --string", .help = "show each component's name in TIMEMORY_COMPONENTS"},
    [TYPE_COLUMN] = {"-v --value", .help = "show the type of its values"},
    [FILE_COLUMN] = {"-f --filename", .help = "show the name of its files"},
    [CATEGORY_COLUMN] = {"-c --categories", "NAME", "show categories, and only those named", true,
                         MANY},
    [COLUMN_WIDTH] = {"-w --column-width", "N", .help = "cut each cell to this width"},
    [TOTAL_WIDTH] = {"-W --max-total-width", "N",
                     .help = "wrap tables to this width, not the terminal's; 0 is no limit"},
    [GENERATE] = {"-G --generate-config", "FILE", "write a config file with the present settings",
                  .is_optional = true},
    [CONFIG_FORMAT] = {"-F --config-format", "FORMAT", "txt, json or xml", .extra = 2},
    [FORCE] = {"--force", .help = "replace that file without asking"},
    [OUTPUT] = {"-O --output", "FILE", .help = "write here, not to standard output"},
    [TAG] = {"-t --tag", "NAME", .help = "the program's name, for --expand-keys"},
    [MARKDOWN] = {"-M --markdown", .help = "print Markdown"},
    [CSV] = {"--csv", .help = "print CSV"},
    [CSV_SEPARATOR] = {"--csv-separator", "TEXT", "with this separator", .is_optional = true},
    [VERSION] = {"--version", .help = "print the version"},
    [IGNORED_SWITCHES] = {"--monochrome --debug -p --hl --highlight",
                          .help = "accepted; there is no colour and no more to say"},
    [IGNORED_VALUES] = {"--verbose", "N", "the same", .is_optional = true},
};

/* Gives PARSED_HELP if that is all that is wanted. */
static int parse(char **words, struct avail_request *request)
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
            options_take_boolean(&parser, &request->has[parser.index]))
            return -EINVAL;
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

static int check_patterns(const text_vec *patterns)
{
    vec_each (pattern, patterns) {
        regex_t regex;

        if (regcomp(&regex, *pattern + (**pattern == '~'), REG_EXTENDED | REG_NOSUB))
            return error_set(EINVAL, "'%s' is not a regular expression; see grep -E", *pattern);
        regfree(&regex);
    }
    return 0;
}

static int check_width(const char *text)
{
    double width;

    if (text_to_number(text, &width) && width >= 0 && width < 1e9 && width == (int)width)
        return 0;
    return error_set(
        EINVAL, "a width cannot be '%s'; give a number of characters, or 0 for no limit", text);
}

static int check(const struct avail_request *request)
{
    if (request->has[CSV] && request->has[MARKDOWN])
        return error_set(EINVAL, "--csv and --markdown cannot both be given; drop one");
    if (check_patterns(&request->values[FILTER]) ||
        check_patterns(&request->values[CATEGORY_FILTER]) ||
        check_patterns(&request->values[CATEGORY_COLUMN]) ||
        check_width(avail_value(request, COLUMN_WIDTH, "0")) ||
        check_width(avail_value(request, TOTAL_WIDTH, "0")))
        return -EINVAL;
    return 0;
}

int command_avail(char **words)
{
    static struct avail_request request;
    struct preset none;
    struct output output;
    int status = parse(words, &request);

    if (status)
        return status < 0 ? complain() : 0;
    if (request.has[VERSION])
        return puts("sonde " SONDE_VERSION) < 0;
    settings_init(&request.settings, called_as_rocprof);
    status = check(&request);
    if (!status && !request.has[SCHEMA])
        status = settings_gather(&request.settings, NULL, &none);
    if (!status && request.has[GENERATE])
        return avail_write_configs(&request) ? complain() : 0;
    status = status ? status : output_open(&output, avail_value(&request, OUTPUT, NULL));
    if (status)
        return complain();
    request.out = output.stream;
    return output_close(&output, avail_print_lists(&request)) ? complain() : 0;
}
