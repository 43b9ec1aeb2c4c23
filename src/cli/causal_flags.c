#include "cli/causal_flags.h"

#include "base/error.h"
#include "base/text.h"
#include "settings/causal.h"

#define MANY OPTION_ANY_NUMBER

enum action { SET, SPEEDUPS, REGEXES, NAME, ITERATIONS, ONLY_RUN, CONFIGS, NO_DEFAULTS };

static const struct flag {
    struct option option; /* with no help, it is not meant to be typed */
    enum action action;
    enum setting_id setting;
} flags[] = {
    {{"-m --mode", "NAME", .help = "speed up a function (the default) or a line"},
     SET,
     SETTING_CAUSAL_MODE},
    {{"-n --iterations", "N", .help = "run the program this many times [1]"}, .action = ITERATIONS},
    {{"-s --speedups", "LIST", "percents to try, such as 0,10 or 20-50 or 0-40:10", .extra = MANY},
     SPEEDUPS,
     SETTING_CAUSAL_FIXED_SPEEDUP},
    {{"-e --end-to-end", .help = "make each run one experiment, which needs no progress point"},
     SET,
     SETTING_CAUSAL_END_TO_END},
    {{"-w --wait", "SECONDS", .help = "start experiments after this long"},
     SET,
     SETTING_CAUSAL_DELAY},
    {{"-d --duration", "SECONDS", .help = "then go on for this long"},
     SET,
     SETTING_CAUSAL_DURATION},
    {{"-B --binary-scope", "REGEX", "only code in these modules [%MAIN%]", true, MANY},
     REGEXES,
     SETTING_CAUSAL_BINARY_SCOPE},
    {{"-S --source-scope", "REGEX", "only code in these files, or at FILE:LINE", true, MANY},
     REGEXES,
     SETTING_CAUSAL_SOURCE_SCOPE},
    {{"-F --function-scope", "REGEX", "only code in these functions", true, MANY},
     REGEXES,
     SETTING_CAUSAL_FUNCTION_SCOPE},
    {{"-BE --binary-exclude", "REGEX", "not these modules", true, MANY},
     REGEXES,
     SETTING_CAUSAL_BINARY_EXCLUDE},
    {{"-SE --source-exclude", "REGEX", "not these files or lines", true, MANY},
     REGEXES,
     SETTING_CAUSAL_SOURCE_EXCLUDE},
    {{"-FE --function-exclude", "REGEX", "not these functions", true, MANY},
     REGEXES,
     SETTING_CAUSAL_FUNCTION_EXCLUDE},
    {{"-b --backend", "NAME", .help = "sample with perf or timer [auto]"},
     SET,
     SETTING_CAUSAL_BACKEND},
    {{"-r --reset", .help = "leave out the runs before this command"},
     SET,
     SETTING_CAUSAL_FILE_RESET},
    {{"--output-name", "NAME", "name the results; runs with one name add up [experiments]",
      .extra = MANY},
     NAME,
     SETTING_CAUSAL_FILE},
    {{"-g --generate-configs", "DIR", "write each run's settings as causal-N.cfg",
      .is_optional = true},
     .action = CONFIGS},
    {{"--no-defaults", .help = "leave TIME_OUTPUT, USE_PID and the runtimes as they are for run"},
     .action = NO_DEFAULTS},
    {{"--only-run", "N", .help = NULL}, .action = ONLY_RUN},
};

/* To rocprof-sys-causal, -o is the name. To sonde causal, it is the folder, as everywhere. */
static struct option option_of(const struct flag *flag, bool is_rocprof)
{
    struct option option = flag->option;

    if (is_rocprof && flag->action == NAME)
        option.flags = "-o --output-name";
    return option;
}

void causal_flags_print_help(const struct causal_request *request, bool is_rocprof)
{
    printf("usage: %s [options] -- PROGRAM [arguments]\n\n"
           "Predicts what speeding up each function or line would gain, by pausing the other\n"
           "threads while it runs. Results add up over the runs of one build in one folder.\n\n",
           request->run.command);
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
        const struct option option = option_of(&flags[i], is_rocprof);

        if (option.help)
            options_print(&option, NULL);
    }
    printf("\nEach word after -s, a scope or an exclusion gets a run, in every combination; "
           "a ; joins\nregular expressions in one word. With -e, each speed-up gets a run.\n"
           "The other flags of sonde run work too, such as %s DIR, -c FILE and -l REGEX;\n"
           "see --help=causal and --help=all.\n",
           is_rocprof ? "--output" : "-o");
}

/* Every value is checked now, so that a mistake does not wait for its run. */
static int take_list(const struct flag *flag, const struct parser *parser,
                     struct settings *settings, struct causal_list *list)
{
    id_vec percents = {0};
    int status = 0;

    free(list->flag);
    list->flag = must_strdup(parser->flag);
    vec_each (value, &parser->values) {
        status =
            settings_set(settings, flag->setting, *value, (struct origin){FROM_FLAG, list->flag});
        if (!status && flag->action == REGEXES)
            status = causal_check(settings, flag->setting);
        else if (!status && causal_parse_speedups(*value, &percents))
            status = error_set(EINVAL, "%s cannot be '%s'; give %s", parser->flag, *value,
                               error_message());
        if (status)
            break;
        vec_push(&list->values, must_strdup(*value));
    }
    vec_free(&percents);
    return status;
}

static int take_flag(void *context, const struct parser *parser, struct settings *settings)
{
    struct causal_request *request = context;
    const struct flag *flag = &flags[parser->index];

    switch (flag->action) {
    case SPEEDUPS:
    case REGEXES:
        return take_list(flag, parser, settings, &request->lists[flag->setting]);
    case ITERATIONS:
        return options_take_count(parser, false, INT32_MAX, &request->iterations);
    case ONLY_RUN:
        return options_take_count(parser, false, INT32_MAX, &request->only_run);
    case CONFIGS:
        request->config_folder = parser->value && *parser->value ? parser->value
                                 : settings->is_rocprof          ? "rocprof-sys-causal-config"
                                                                 : "sonde-causal-config";
        return 0;
    case NO_DEFAULTS:
        return options_take_boolean(parser, &request->skips_defaults);
    default:
        if (parser->values.count > 1)
            return error_set(EINVAL, "%s takes one name, but got %s and %s; keep one", parser->flag,
                             parser->value, parser->values.items[1]);
        return run_flags_take_setting(parser, settings, flag->setting);
    }
}

int causal_flags_parse(char **words, struct settings *settings, struct causal_request *request)
{
    struct option options[ARRAY_SIZE(flags)];
    const struct own_flags own = {options, ARRAY_SIZE(flags), take_flag, request};

    for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
        options[i] = option_of(&flags[i], settings->is_rocprof);
    request->iterations = 1;
    return run_flags_parse_with(words, &own, settings, &request->run);
}

void causal_flags_split_speedups(struct causal_request *request)
{
    text_vec *words = &request->lists[SETTING_CAUSAL_FIXED_SPEEDUP].values;
    id_vec percents = {0};

    vec_each (word, words)
        causal_parse_speedups(*word, &percents);
    text_vec_free(words);
    vec_each (percent, &percents)
        vec_push(words, must_format("%u", *percent));
    vec_free(&percents);
}

size_t causal_flags_count_combinations(const struct causal_request *request, size_t most)
{
    size_t count = 1;

    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        count = MIN(count * MAX(request->lists[id].values.count, 1), most + 1);
    return count;
}

/* The speed-ups come first in the table and so change fastest: a baseline is near its experiments.
 */
void causal_flags_choose(const struct causal_request *request, size_t run,
                         struct settings *settings)
{
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const struct causal_list *list = &request->lists[id];

        if (!list->values.count)
            continue;
        settings_set(settings, id, list->values.items[run % list->values.count],
                     (struct origin){FROM_FLAG, list->flag});
        run /= list->values.count;
    }
}
