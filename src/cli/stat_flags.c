#include "cli/stat_flags.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/options.h"

#define FORMATS "text csv json"
#define JOINING_LETTERS "gRWGItSoEVcCsMT"
#define SHORTEST_NS 1e3
#define LONGEST_NS 1e18

enum flag {
    GROUP,
    GPUS,
    MARKER,
    TIMELINE,
    LISTEN,
    INTERVAL,
    FORMAT,
    CSV,
    OUTPUT,
    STATISTICS,
    KEEP,
    RECORDING,
    LIST_GROUPS,
    GROUP_HELP,
    LIST_EVENTS,
    FIND_EVENTS,
    VERBOSE,
    VERSION,
    FIRST_REFUSED,
};

/* The help of one that is refused is the reason. */
static const struct option options[] = {
    [GROUP] = {"-g --group -R --rocmgroup -W --cudagroup", "GROUP",
               .help = "a group's name or file, or a list such as SQ_WAVES:ROCM0"},
    [GPUS] = {"-G -I --gpus", "LIST", .help = "which GPUs, such as 0,2-3; the default is all"},
    [MARKER] = {"-m --marker", .help = "also trace kernels, to check that regions wait for them"},
    [TIMELINE] = {"-t --timeline", "TIME", .help = "a line for each step, such as 300ms"},
    [LISTEN] = {"-S --stethoscope", "TIME", .help = "count for this long, with no program"},
    [INTERVAL] = {"--interval", "TIME", .help = "between readings of the counters"},
    [FORMAT] = {"--format", "NAME", .help = "text (the default), csv or json"},
    [CSV] = {"-O", .help = "the same as --format csv"},
    [OUTPUT] = {"-o --output", "FILE", .help = "write here, not to standard error; - is stdout"},
    [STATISTICS] = {"--stats", .help = "show Sum, Min, Max and Avg even for one GPU"},
    [KEEP] = {"--keep", "DIR", .help = "keep the recording in this folder"},
    [RECORDING] = {"--recording", "RUN", .help = "show the tables of a kept recording"},
    [LIST_GROUPS] = {"-a --list-groups", .help = "list the groups"},
    [GROUP_HELP] = {"-H", .help = "describe the group that -g names"},
    [LIST_EVENTS] = {"-e --list-events", .help = "list the GPUs' events"},
    [FIND_EVENTS] = {"-E", "TEXT", .help = "list those with this in their name"},
    [VERBOSE] = {"-v -V --verbose", "LEVEL", "-1 prints no notes; 1 the settings",
                 .is_optional = true},
    [VERSION] = {"--version", .help = "print the version"},
    {"-c -C -s --skip", .help = "it chooses CPUs, and sonde stat counts GPUs; pin with taskset, "
                                "and count CPU events with sonde run -C"},
    {"-M -f --force -Z --perfpid --execpid --perfflags",
     .help = "it is for CPU counters, and sonde stat counts GPUs; drop it"},
    {"-i --info", .help = "it describes the CPU; sonde doctor describes this machine"},
    {"-T", .help = "it switches between groups, and a run counts one; run once for each"},
    {"--outprefix", .help = "lines have no prefix; use -o to keep them apart"},
};

/* A number with s, ms, us or ns; alone, it is seconds. */
static int parse_time(const struct parser *parser, uint64_t *ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}};
    char *unit;
    double number = strtod(parser->value, &unit);

    for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
        double value = number * units[i].ns;

        if (!strcmp(unit, units[i].name) && value >= SHORTEST_NS && value <= LONGEST_NS) {
            *ns = (uint64_t)(value + 0.5);
            return 0;
        }
    }
    return error_set(EINVAL, "%s cannot be '%s'; give a time from 1us up, such as 2s or 300ms",
                     parser->flag, parser->value);
}

static int set(struct settings *settings, enum setting_id id, const char *text,
               const struct parser *parser)
{
    return settings_set(settings, id, text, (struct origin){FROM_FLAG, parser->flag});
}

static int take_interval(const struct parser *parser, struct settings *settings)
{
    uint64_t ns;
    int status = parse_time(parser, &ns);

    if (status)
        return status;

    char *seconds = must_format("%.9g", seconds_of_ns(ns));
    status = set(settings, SETTING_GPU_COUNTER_INTERVAL, seconds, parser);
    free(seconds);
    return status;
}

static int take_format(const char *name, struct stat_request *request)
{
    request->has_format = true;
    request->is_json = !strcasecmp(name, "json");
    request->layout.is_csv = !strcasecmp(name, "csv");
    return options_find_format("sonde stat", name, FORMATS) < 0 ? -EINVAL : 0;
}

static int take_switch(const struct parser *parser, struct stat_request *request)
{
    bool is_on;

    if (options_take_boolean(parser, &is_on))
        return -EINVAL;
    if (!is_on)
        return 0;
    request->traces_kernels |= parser->index == MARKER;
    request->layout.has_statistics |= parser->index == STATISTICS;
    request->wants_groups |= parser->index == LIST_GROUPS;
    request->wants_group_help |= parser->index == GROUP_HELP;
    request->wants_version |= parser->index == VERSION;
    if (parser->index == LIST_EVENTS)
        request->event_pattern = "";
    return parser->index == CSV ? take_format("csv", request) : 0;
}

static int take_option(const struct parser *parser, struct settings *settings,
                       struct stat_request *request)
{
    const char *value = parser->value;

    if (parser->index >= FIRST_REFUSED)
        return error_set(ENOTSUP, "likwid-perfctr's %s is not supported: %s", parser->flag,
                         options[parser->index].help);
    switch (parser->index) {
    case GROUP:
        if (request->group && strcmp(request->group, value) != 0)
            return error_set(EINVAL, "two groups are given, %s and %s; run once for each",
                             request->group, value);
        request->group = value;
        return set(settings, SETTING_GPU_COUNTER_GROUP, value, parser);
    case GPUS:
        return set(settings, SETTING_SAMPLING_GPUS, value, parser);
    case TIMELINE:
        return parse_time(parser, &request->layout.step_ns);
    case LISTEN:
        return parse_time(parser, &request->listen_ns);
    case INTERVAL:
        return take_interval(parser, settings);
    case FORMAT:
        return take_format(value, request);
    case OUTPUT:
        request->output = value;
        return 0;
    case KEEP:
        request->keeps_recording = true;
        return set(settings, SETTING_OUTPUT_PATH, value, parser);
    case RECORDING:
        request->recording = value;
        return 0;
    case FIND_EVENTS:
        request->event_pattern = value;
        return 0;
    case VERBOSE:
        /* Alone, -v asks likwid-perfctr for its version. */
        request->wants_version |= !value && !strcmp(parser->flag, "-v") && !*parser->words;
        return set(settings, SETTING_VERBOSE, value ? value : "1", parser);
    default:
        return take_switch(parser, request);
    }
}

/* likwid-perfctr also takes a value that is joined to its letter, as in -gMEM. */
static int next_option(struct parser *parser)
{
    const char *word = *parser->words;

    if (word && !parser->cluster && word[0] == '-' && word[1] && strchr(JOINING_LETTERS, word[1]) &&
        word[2] && word[2] != '=')
        *parser->words = must_format("%.2s=%s", word, word + 2);
    else if (word && (text_starts_with(word, "–") || text_starts_with(word, "—")))
        return error_set(EINVAL, "%.80s starts with a typographic dash; type - or -- instead",
                         word);
    return options_next(parser);
}

int stat_flags_parse(char **words, struct settings *settings, struct stat_request *request)
{
    struct parser parser = {"sonde stat", options, ARRAY_SIZE(options), .words = words,
                            .takes_program = true};
    int parsed = PARSED_END, status = 0;

    while (!status && (parsed = next_option(&parser)) == PARSED_OPTION)
        status = take_option(&parser, settings, request);
    request->wants_help = parsed == PARSED_HELP;
    request->program = parser.words;
    vec_free(&parser.values);
    if (!request->has_format && request->output) {
        request->is_json = text_ends_with(request->output, ".json");
        request->layout.is_csv = text_ends_with(request->output, ".csv");
    }
    return status ? status : MIN(parsed, 0);
}

void stat_flags_print_help(void)
{
    puts("usage: sonde stat -g GROUP [options] [--] PROGRAM [arguments]\n\n"
         "Counts what the GPUs do while a program runs, in all and in each of its regions.\n"
         "It takes the GPU flags of likwid-perfctr.\n");
    for (size_t i = 0; i < FIRST_REFUSED; i++)
        options_print(&options[i], NULL);
    puts("\nStart with: sonde stat -g MEM -- ./app");
}
