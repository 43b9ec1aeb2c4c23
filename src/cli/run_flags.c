#include "cli/run_flags.h"

#include <ctype.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "settings/values.h"
#include "settings/vocabulary.h"

#define MANY OPTION_ANY_NUMBER
#define BUILT_IN_PRESETS \
    "--balanced --profile-only --detailed --trace-gpu --workload-trace --trace-hw-counters " \
    "--trace-hpc --trace-openmp --profile-mpi --sys-trace --runtime-trace"
#define RUNTIMES \
    "mpi=USE_MPIP mpip=USE_MPIP openmp=USE_OMPT omp=USE_OMPT ompt=USE_OMPT kokkos=USE_KOKKOSP " \
    "kokkosp=USE_KOKKOSP rccl=USE_RCCLP rcclp=USE_RCCLP shmem=USE_OPENSHMEM ucx=USE_UCX " \
    "pthread=TRACE_LOCK_WAITS+TRACE_THREAD_BARRIERS+TRACE_THREAD_JOIN "
#define ALL_RUNTIMES \
    "USE_MPIP+USE_OMPT+USE_KOKKOSP+USE_RCCLP+?USE_OPENSHMEM+?TRACE_LOCK_WAITS" \
    "+?TRACE_THREAD_BARRIERS"
#define ONLY_IF_LISTED "?USE_UCX+?TRACE_THREAD_JOIN"
#define SOURCES \
    RUNTIMES \
    "amd-smi=USE_AMD_SMI rocm=USE_ROCM mutex-locks=TRACE_THREAD_LOCKS " \
    "rw-locks=TRACE_THREAD_RW_LOCKS spin-locks=TRACE_THREAD_SPIN_LOCKS all=" ALL_RUNTIMES \
    "+USE_AMD_SMI+USE_ROCM+TRACE_THREAD_LOCKS+TRACE_THREAD_RW_LOCKS+TRACE_THREAD_SPIN_LOCKS"

enum action { SET, PRESET, LIST, EXPLAIN, EXPORT_CONFIG, VERSION, ENVIRONMENT, LAUNCHER, NOTHING };

/* In these texts, a plus joins settings that are set alike. rocprof-sys skips one after a `?`. */
static const struct shortcut {
    const char *topic;
    struct option option;
    const char *turns_on;   /* a switch sets these to its value */
    const char *targets;    /* the settings for its values, in order; the last takes the rest */
    const char *bare;       /* its value if it is given none */
    const char *words;      /* each WORD=SETTING that its values can turn on */
    const char *first_off;  /* turned off before that */
    const char *depends_on; /* turned on with it, and never off */
    enum action action;
    bool yields; /* to the flags of its own settings, in any order */
    bool words_turn_off;
} shortcuts[] = {
    {"preset",
     {"--preset", "NAME", .help = "start from a preset, or from a JSON file"},
     .action = PRESET},
    {"preset", {"--list-presets", .help = "list the presets"}, .action = LIST},
    {"preset", {"--explain", "NAME", .help = "show what a preset sets"}, .action = EXPLAIN},
    {"preset",
     {"--export-config", "FILE", "write all that is set as a preset, and run nothing",
      .is_optional = true},
     .action = EXPORT_CONFIG},
    {"preset", {BUILT_IN_PRESETS, .help = "older spellings of --preset"}, .action = PRESET},
    {"general",
     {"-o --output", "DIR", "the output folder, and then a prefix", .extra = 1},
     .targets = "OUTPUT_PATH OUTPUT_PREFIX"},
    {"general", {"-c --config", "FILE", "config files", .extra = MANY}, .targets = "CONFIG_FILE"},
    {"general",
     {"-w --wait", "SECONDS", .help = "record nothing for this long"},
     .targets = "TRACE_DELAY+SAMPLING_DELAY",
     .yields = true},
    {"general",
     {"-d --duration", "SECONDS", .help = "then record for this long"},
     .targets = "TRACE_DURATION+SAMPLING_DURATION",
     .yields = true},
    {"general", {"--version", .help = "print the version"}, .action = VERSION},
    {"profiling",
     {"-F --flat-profile", .help = "write profiles with one row for each name"},
     .turns_on = "PROFILE+FLAT_PROFILE"},
    {"profiling",
     {"--profile-format", "FORMAT", "text, json or console", .extra = 2},
     .words = "text=TEXT_OUTPUT txt=TEXT_OUTPUT json=JSON_OUTPUT+TREE_OUTPUT console=COUT_OUTPUT",
     .first_off = "TEXT_OUTPUT+JSON_OUTPUT+TREE_OUTPUT+COUT_OUTPUT",
     .depends_on = "PROFILE"},
    {"profiling",
     {"--profile-diff", "DIR", "compare with this run, and then its prefix", .extra = 1},
     .turns_on = "DIFF_OUTPUT",
     .targets = "INPUT_PATH INPUT_PREFIX"},
    {"sampling",
     {"--cpu", "HZ", "sample call stacks, by default at 100 Hz", .is_optional = true},
     .turns_on = "USE_SAMPLING",
     .targets = "SAMPLING_FREQ",
     .bare = "100"},
    {"sampling",
     {"-S --sample", "TIMER", "sample call stacks; realtime also shows waits", true, 1},
     .turns_on = "USE_SAMPLING",
     .words = "cputime=SAMPLING_CPUTIME realtime=SAMPLING_REALTIME"},
    {"sampling",
     {"--sample-cputime --cputime", "HZ", "sample CPU time; then a delay and threads", true, MANY},
     .turns_on = "USE_SAMPLING+SAMPLING_CPUTIME",
     .targets = "SAMPLING_CPUTIME_FREQ SAMPLING_CPUTIME_DELAY SAMPLING_CPUTIME_TIDS"},
    {"sampling",
     {"--sample-realtime --realtime", "HZ",
      "also show where threads wait; then a delay and threads", true, MANY},
     .turns_on = "USE_SAMPLING+SAMPLING_REALTIME",
     .targets = "SAMPLING_REALTIME_FREQ SAMPLING_REALTIME_DELAY SAMPLING_REALTIME_TIDS"},
    {"sampling",
     {"--sample-overflow", "EVENT", "sample on a counter; then a period and threads", true, MANY},
     .turns_on = "USE_SAMPLING+SAMPLING_OVERFLOW",
     .targets = "SAMPLING_OVERFLOW_EVENT SAMPLING_OVERFLOW_FREQ SAMPLING_OVERFLOW_TIDS"},
    {"process",
     {"-H --host", .help = "record each process's metrics"},
     .turns_on = "CPU_FREQ_ENABLED",
     .depends_on = "USE_PROCESS_SAMPLING"},
    {"process",
     {"-D --device", .help = "record GPU metrics"},
     .turns_on = "USE_AMD_SMI",
     .depends_on = "USE_PROCESS_SAMPLING"},
    {"gpu",
     {"--gpu", "METRICS", "record GPU metrics: temp, power, busy, mem_usage, clocks",
      .is_optional = true},
     .turns_on = "USE_AMD_SMI",
     .targets = "AMD_SMI_METRICS",
     .depends_on = "USE_PROCESS_SAMPLING"},
    {"rocm",
     {"--rocm --cuda", "DOMAINS", "trace GPU work: hip, kernel, memory, marker, hsa, rccl",
      .is_optional = true},
     .turns_on = "USE_ROCM",
     .targets = "ROCM_DOMAINS",
     .bare = DEFAULT_DOMAINS},
    {"rocm",
     {"--hsa-interrupt", "0|1", .help = "set HSA_ENABLE_INTERRUPT for the program"},
     .action = ENVIRONMENT},
    {"parallel",
     {"--parallel", "RUNTIMES", "trace mpi, openmp, kokkos, rccl, shmem, ucx or pthread",
      .is_optional = true},
     .bare = "all",
     .words = RUNTIMES "all=" ALL_RUNTIMES,
     .first_off = ALL_RUNTIMES "+" ONLY_IF_LISTED},
    {"backend",
     {"-I --include", "SOURCE", "turn sources on, such as mpip, ompt, rocm or all", .extra = MANY},
     .words = SOURCES},
    {"backend",
     {"-E --exclude", "SOURCE", "turn them off", .extra = MANY},
     .words = SOURCES,
     .words_turn_off = true},
    {"misc",
     {"-l --launcher", "REGEX",
      .help = "the command is a launcher such as srun; profile from the word that matches"},
     .action = LAUNCHER},
    {"misc",
     {"--fork", .help = "run the program as a child, which is always done"},
     .action = NOTHING},
};

static struct run_flag flag_of_setting(enum setting_id id)
{
    static const char *const value_names[] = {
        [TYPE_INTEGER] = "N",     [TYPE_NUMBER] = "N",  [TYPE_TEXT] = "TEXT",
        [TYPE_CHOICE] = "NAME",   [TYPE_LIST] = "LIST", [TYPE_RANGES] = "IDS",
        [TYPE_PERIODS] = "WINDOW"};
    const struct setting *setting = &settings_table[id];
    char *flags = must_format("%s%s--%s", setting->flags ? setting->flags : "",
                              setting->flags ? " " : "", setting->name);

    for (char *at = flags + strlen(flags) - strlen(setting->name); *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower(*at));
    return (struct run_flag){{flags, setting->is_regex ? "REGEX" : value_names[setting->type],
                              setting->help, .is_optional = setting->bare,
                              .extra = setting->type >= TYPE_LIST ? MANY : 0},
                             setting->topic,
                             (int)id};
}

const run_flags *run_flags_all(void)
{
    static run_flags all;

    for (size_t i = all.count; i < ARRAY_SIZE(shortcuts); i++)
        vec_push(&all, (struct run_flag){shortcuts[i].option, shortcuts[i].topic, -1});
    for (size_t id = all.count - ARRAY_SIZE(shortcuts); id < SETTING_COUNT; id++)
        vec_push(&all, flag_of_setting((enum setting_id)id));
    return &all;
}

static int set_each(struct settings *settings, const char *names, const char *text,
                    const struct parser *parser)
{
    text_vec list = text_split(names ? names : "", "+");
    int status = 0;

    vec_each (name, &list) {
        bool is_ours = **name == '?';

        if (!status && !(is_ours && settings->is_rocprof))
            status = settings_set(settings, settings_find(*name + is_ours), text,
                                  (struct origin){FROM_FLAG, parser->flag});
    }
    text_vec_free(&list);
    return status;
}

/* Sets those of `names` that no other flag has set. */
static int set_unclaimed(struct settings *settings, const char *names, const char *text,
                         const struct parser *parser)
{
    text_vec list = text_split(names, "+");
    int status = 0;

    vec_each (name, &list) {
        const struct setting_value *value = &settings->values[settings_find(*name)];

        if (!status && (value->source != FROM_FLAG || !strcmp(value->origin, parser->flag)))
            status = set_each(settings, *name, text, parser);
    }
    text_vec_free(&list);
    return status;
}

static int set_word(struct settings *settings, const struct shortcut *shortcut, const char *word,
                    const struct parser *parser)
{
    text_vec pairs = text_split(shortcut->words, " ="), known = {0};
    const char *names = NULL;

    for (size_t i = 0; i + 1 < pairs.count; i += 2) {
        names = strcasecmp(pairs.items[i], word) ? names : pairs.items[i + 1];
        vec_push(&known, pairs.items[i]);
    }

    char *all = text_join(&known, " ");
    int status =
        names ? set_each(settings, names, shortcut->words_turn_off ? "false" : "true", parser)
              : error_set(EINVAL, "%s cannot be '%s'%s; give any of: %s", parser->flag, word,
                          text_suggest(word, all), all);
    free(all);
    vec_free(&known);
    text_vec_free(&pairs);
    return status;
}

static int set_values(struct settings *settings, const struct shortcut *shortcut,
                      const text_vec *values, const struct parser *parser)
{
    text_vec targets = text_split(shortcut->targets ? shortcut->targets : "", " ");
    char *joined = text_join(values, ",");
    text_vec words = text_split(shortcut->words ? joined : "", ", ");
    int status = 0;

    for (size_t i = 0; !status && i < MIN(targets.count, values->count); i++) {
        char *text = text_join(
            &(text_vec){values->items + i, i + 1 < targets.count ? 1 : values->count - i, 0}, ",");

        status =
            (shortcut->yields ? set_unclaimed : set_each)(settings, targets.items[i], text, parser);
        free(text);
    }
    vec_each (word, &words)
        status = status ? status : set_word(settings, shortcut, *word, parser);
    text_vec_free(&targets);
    text_vec_free(&words);
    free(joined);
    return status;
}

static int apply_shortcut(struct settings *settings, const struct shortcut *shortcut,
                          const struct parser *parser)
{
    char *bare = (char *)shortcut->bare;
    text_vec values = parser->value ? parser->values : (text_vec){&bare, bare != NULL, 0};
    double number;
    bool is_on;

    if (!shortcut->option.value_name) {
        if (value_parse_boolean(parser->value, &is_on) && is_on)
            set_each(settings, shortcut->depends_on, "true", parser);
        return set_each(settings, shortcut->turns_on, parser->value, parser);
    }
    /* --sample=off and --sample-realtime=false are switches too; a rate of 0 is a mistake. */
    if (shortcut->option.is_optional && parser->value &&
        value_parse_boolean(parser->value, &is_on) &&
        !(shortcut->targets && text_to_number(parser->value, &number))) {
        const char *own = shortcut->turns_on ? strrchr(shortcut->turns_on, '+') : NULL;

        if (!is_on)
            return set_each(settings,
                            own                  ? own
                            : shortcut->turns_on ? shortcut->turns_on
                                                 : shortcut->first_off,
                            "false", parser);
        values = (text_vec){&bare, bare != NULL, 0};
    }
    set_each(settings, shortcut->turns_on, "true", parser);
    set_each(settings, shortcut->depends_on, "true", parser);
    set_each(settings, shortcut->first_off, "false", parser);
    return set_values(settings, shortcut, &values, parser);
}

/* Each is checked alone, so that a mistake is named. A repeated flag adds to the earlier. */
static int take_regexes(const struct parser *parser, struct settings *settings, enum setting_id id)
{
    const struct origin origin = {FROM_FLAG, parser->flag};
    text_vec all = {0};
    int status = 0;

    if (settings->values[id].source == FROM_FLAG && setting_is_changed(settings, id))
        vec_push(&all, must_strdup(setting_text(settings, id)));
    vec_each (regex, &parser->values) {
        status = status ? status : settings_set(settings, id, *regex, origin);
        if (**regex)
            vec_push(&all, must_strdup(*regex));
    }

    char *text = text_join(&all, "|");
    status = status ? status : settings_set(settings, id, text, origin);
    free(text);
    text_vec_free(&all);
    return status;
}

int run_flags_take_setting(const struct parser *parser, struct settings *settings,
                           enum setting_id id)
{
    if (!parser->value)
        return set_each(settings, settings_table[id].name, settings_table[id].bare, parser);
    if (settings_table[id].is_regex)
        return take_regexes(parser, settings, id);

    bool is_timer = id == SETTING_SAMPLING_CPUTIME || id == SETTING_SAMPLING_REALTIME;
    char *text = text_join(&parser->values, ",");
    int status = set_each(settings, settings_table[id].name, text, parser);
    double rate;

    /* rocprof-sys's release notes write --sampling-realtime 100 for --sample-realtime 100. */
    if (!status && is_timer && text_to_number(text, &rate) && rate > 1) {
        set_each(settings, "USE_SAMPLING", "true", parser);
        status = set_each(settings,
                          id == SETTING_SAMPLING_CPUTIME ? "SAMPLING_CPUTIME_FREQ"
                                                         : "SAMPLING_REALTIME_FREQ",
                          text, parser);
    }
    free(text);
    return status;
}

static int take_option(struct parser *parser, struct settings *settings,
                       struct run_request *request)
{
    if (parser->index >= ARRAY_SIZE(shortcuts))
        return run_flags_take_setting(parser, settings, parser->index - ARRAY_SIZE(shortcuts));

    const struct shortcut *shortcut = &shortcuts[parser->index];
    const char *preset = shortcut->option.value_name ? parser->value : parser->words[-1] + 2;
    switch (shortcut->action) {
    case PRESET:
        if (request->preset && strcmp(request->preset, preset) != 0)
            return error_set(EINVAL, "two presets are given, %s and %s; keep one", request->preset,
                             preset);
        request->preset = preset;
        return 0;
    case EXPORT_CONFIG:
        request->export_path = parser->value;
        request->wants_export = true;
        return 0;
    case LAUNCHER:
        request->launcher = parser->value;
        return 0;
    case ENVIRONMENT:
        if (!text_has_word("0 1", parser->value))
            return error_set(EINVAL, "%s cannot be '%s'; give 0 or 1", parser->flag, parser->value);
        return setenv("HSA_ENABLE_INTERRUPT", parser->value, 1);
    default:
        request->wants_list |= shortcut->action == LIST;
        request->wants_version |= shortcut->action == VERSION;
        request->explain = shortcut->action == EXPLAIN ? parser->value : request->explain;
        return shortcut->action == SET ? apply_shortcut(settings, shortcut, parser) : 0;
    }
}

static bool asks_for_export(char **words)
{
    while (*words && strcmp(*words, "--") != 0 && !text_starts_with(*words, "--export-config"))
        words++;
    return *words && strcmp(*words, "--") != 0;
}

int run_flags_parse_with(char **words, const struct own_flags *own, struct settings *settings,
                         struct run_request *request)
{
    VEC(struct option) options = {0};
    int parsed = PARSED_END, status = 0;

    for (size_t i = 0; i < own->count; i++)
        vec_push(&options, own->options[i]);
    vec_each (flag, run_flags_all())
        vec_push(&options, flag->option);

    struct parser parser = {request->command, options.items, options.count, .words = words,
                            .takes_program = !asks_for_export(words)};
    while (!status && (parsed = options_next(&parser)) == PARSED_OPTION) {
        if (parser.index < own->count) {
            status = own->take(own->context, &parser, settings);
        } else {
            parser.index -= own->count;
            status = take_option(&parser, settings, request);
        }
    }
    request->wants_help = parsed == PARSED_HELP;
    request->help_topic = request->wants_help ? parser.value : NULL;
    request->program = parser.words;
    vec_free(&parser.values);
    vec_free(&options);
    return status ? status : MIN(parsed, 0);
}

int run_flags_parse(char **words, struct settings *settings, struct run_request *request)
{
    return run_flags_parse_with(words, &(struct own_flags){0}, settings, request);
}
