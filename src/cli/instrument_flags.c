#include "cli/instrument_flags.h"

#include <string.h>
#include <wordexp.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/run_flags.h"

#define MANY OPTION_ANY_NUMBER
#define LIST_STYLES "functions functions+ modules pair pair+"
#define NO_DYNINST "it tunes Dyninst, which is not used"
#define NO_TRAPS "no trap is ever used, and all that is safe to patch is patched"
#define NO_LIBRARY "the launcher brings the runtime, and nothing is linked into the program"

/* What a flag does with its values. */
enum action { HEADING, SETTING, SWITCH, TEXT, TEXTS, OUTPUT, COMMAND, VERBOSE, NEEDLESS, REFUSED };

#define SETS(name) .action = SETTING, .setting = SETTING_##name
#define FILLS(kind, member) .action = (kind), .offset = offsetof(struct instrument_request, member)
#define PRINTS(list) FILLS(TEXT, printed[list]), .choices = LIST_STYLES

/* An option with no help of its own has that of its setting, or its reason. */
static const struct flag {
    struct option option;
    enum action action;
    enum setting_id setting;
    size_t offset;
    const char *choices, *reason;
} flags[] = {
    {{"", .help = "DEBUG"}, .action = HEADING},
    {{"-v --verbose", "N", "1 names each function that is taken, 2 each that is left; -1 is silent",
      .is_optional = true},
     .action = VERBOSE},
    {{"--version", .help = "print the version"}, FILLS(SWITCH, wants_version)},
    {{"--debug", .help = "the same as -v 2"}, SETS(DEBUG)},
    {{"-e --error", .help = "stop at a warning"}, FILLS(SWITCH, is_strict)},
    {{"--log", "N", .help = NULL},
     NEEDLESS,
     .reason = "no log is held back; --log-file has all of it"},
    {{"--log-file", "NAME", .help = "write each decision to this file, beside the lists"},
     FILLS(TEXT, log_file)},
    {{"--simulate", .help = "write the lists of functions, and stop"}, FILLS(SWITCH, simulates)},
    {{"--dump-info", .help = "write the lists, and go on"}, FILLS(SWITCH, dumps)},
    {{"--print-format", "FORMAT", "of the lists: txt, json or xml [txt json]", .extra = 2},
     FILLS(TEXTS, formats),
     .choices = "txt json xml"},
    {{"--print-dir", "DIR", .help = "the lists go to DIR/instrumentation"},
     FILLS(TEXT, list_folder)},
    {{"--print-available", "STYLE", .help = "print that list as " LIST_STYLES},
     PRINTS(LIST_AVAILABLE)},
    {{"--print-instrumented", "STYLE", .help = "the same"}, PRINTS(LIST_INSTRUMENTED)},
    {{"--print-excluded", "STYLE", .help = "the same, with the reasons"}, PRINTS(LIST_EXCLUDED)},
    {{"--print-overlapping", "STYLE", .help = "the same, for functions that share code"},
     PRINTS(LIST_OVERLAPPING)},
    {{"--print-coverage", "STYLE", .help = "the same"}, PRINTS(LIST_COVERAGE)},
    {{"--print-instructions", .help = "put the disassembly in the JSON and XML lists"},
     FILLS(SWITCH, lists_instructions)},

    {{"", .help = "MODE"}, .action = HEADING},
    {{"-o --output", "FILE", "write a copy with probes built in, and run nothing",
      .is_optional = true},
     .action = OUTPUT},
    {{"-p --pid", "PID", .help = NULL},
     REFUSED,
     .reason = "a running process cannot be attached to; name its command after --"},
    {{"-M --mode", "MODE", .help = "trace; sampling, which takes only main; or coverage [trace]"},
     SETS(MODE),
     .choices = "trace sampling coverage"},
    {{"-f --force", .help = "run the file even if it looks like a library"},
     FILLS(SWITCH, is_forced)},
    {{"-c --command", "TEXT", .help = "the command in one word, in place of --"},
     .action = COMMAND},

    {{"", .help = "LIBRARY"}, .action = HEADING},
    {{"--prefer", "KIND", .help = NULL},
     NEEDLESS,
     .choices = "shared static",
     .reason = NO_LIBRARY},
    {{"-L --library", "NAME", NULL, true, MANY}, NEEDLESS, .reason = NO_LIBRARY},
    {{"-m --main-function", "NAME", .help = NULL}, SETS(MAIN_FUNCTION)},
    {{"--load", "LIBRARY", "preload these into the program; not with -o", .extra = MANY},
     FILLS(TEXTS, loaded)},
    {{"--load-instr", "FILE", .extra = MANY}, SETS(LOAD_INSTR)},
    {{"--init-functions --fini-functions", "NAME", .extra = MANY},
     REFUSED,
     .reason = "no call is ever added to a program; make them the constructors and destructors of "
               "a library for --load"},
    {{"--all-functions", .help = "also list as available what cannot be patched"},
     FILLS(SWITCH, lists_all)},

    {{"", .help = "SYMBOL SELECTION"}, .action = HEADING},
    {{"--functions", "REGEX", "choose as sonde run --functions does, not by size and name",
      .is_optional = true},
     SETS(FUNCTIONS)},
    {{"-I --function-include", "REGEX", .extra = MANY}, SETS(REGEX_INCLUDE)},
    {{"-E --function-exclude", "REGEX", .extra = MANY}, SETS(REGEX_EXCLUDE)},
    {{"-R --function-restrict", "REGEX", .extra = MANY}, SETS(REGEX_RESTRICT)},
    {{"--caller-include", "REGEX", .extra = MANY}, SETS(REGEX_CALLER_INCLUDE)},
    {{"-MI --module-include", "REGEX", .extra = MANY}, SETS(REGEX_MODULE_INCLUDE)},
    {{"-ME --module-exclude", "REGEX", .extra = MANY}, SETS(REGEX_MODULE_EXCLUDE)},
    {{"-MR --module-restrict", "REGEX", .extra = MANY}, SETS(REGEX_MODULE_RESTRICT)},
    {{"--instruction-exclude", "REGEX", .extra = MANY}, SETS(REGEX_INSTRUCTION_EXCLUDE)},
    {{"--internal-function-include", "REGEX", .extra = MANY}, SETS(REGEX_INTERNAL_INCLUDE)},
    {{"--internal-module-include", "REGEX", .extra = MANY}, SETS(REGEX_MODULE_INTERNAL_INCLUDE)},
    {{"--internal-library-append", "LIBRARY", .extra = MANY}, SETS(INTERNAL_LIBRARY_APPEND)},
    {{"--internal-library-remove", "LIBRARY", .extra = MANY}, SETS(INTERNAL_LIBRARY_REMOVE)},
    {{"--internal-library-deps", .help = "what the appended libraries load is internal too"},
     FILLS(SWITCH, adds_dependencies)},
    {{"--exclude-internal-lib-paths", .help = NULL},
     NEEDLESS,
     .reason = "internal libraries are always known by name, at any path"},
    {{"--exe-only", .help = NULL}, SETS(EXE_ONLY)},
    {{"--max-library-functions", "N", .help = NULL}, SETS(MAX_LIBRARY_FUNCTIONS)},
    {{"--linkage", "KIND", "take only these of global, local, unique and weak [all but weak]",
      .extra = MANY},
     SETS(LINKAGE)},
    {{"--visibility", "KIND", "take only these of default, hidden, internal and protected",
      .extra = MANY},
     SETS(VISIBILITY)},

    {{"", .help = "RUNTIME"}, .action = HEADING},
    {{"--label", "PART", "add any of file, line, return and args to each name", .extra = MANY},
     SETS(LABEL)},
    {{"-C --config", "FILE", "build these config files in, as defaults", .extra = MANY},
     FILLS(TEXTS, config_files)},
    {{"--env", "NAME=VALUE", "build these variables in, as defaults", .extra = MANY},
     FILLS(TEXTS, assignments)},
    {{"--preset", "NAME", .help = "start from a preset; not with -o"}, FILLS(TEXT, preset)},
    {{"--budget", "PERCENT", .help = NULL}, SETS(BUDGET)},
    {{"--selected-regions", "NAMES", .help = NULL}, SETS(SELECTED_REGIONS)},
    {{"--mpi", .help = "trace MPI calls, as is the default"}, SETS(USE_MPIP)},

    {{"", .help = "GRANULARITY"}, .action = HEADING},
    {{"-l --instrument-loops", .help = "also time the outermost loops of each function"},
     SETS(INSTRUMENT_LOOPS)},
    {{"-i --min-instructions", "N", .help = "leave out functions with fewer instructions [1024]"},
     SETS(MIN_INSTRUCTIONS)},
    {{"-r --min-address-range", "N",
      .help = "or with fewer bytes [4096]; either flag turns the other off"},
     SETS(MIN_ADDRESS_RANGE)},
    {{"--min-instructions-loop", "N", .help = "in place of -i, for functions with a loop"},
     SETS(MIN_INSTRUCTIONS_LOOP)},
    {{"--min-address-range-loop", "N", .help = "in place of -r, for functions with a loop"},
     SETS(MIN_ADDRESS_RANGE_LOOP)},
    {{"--coverage", "UNIT", "count how often each function or basic_block runs",
      .is_optional = true},
     SETS(COVERAGE)},
    {{"--dynamic-callsites", .help = NULL}, SETS(DYNAMIC_CALLSITES)},
    {{"--traps --loop-traps", .help = NULL}, NEEDLESS, .reason = NO_TRAPS},
    {{"--allow-overlapping", .help = NULL},
     NEEDLESS,
     .reason = "functions that share code are patched wherever that is safe"},
    {{"--parse-all-modules", .help = NULL}, NEEDLESS, .reason = NO_DYNINST},

    {{"", .help = "DYNINST"}, .action = HEADING},
    {{"-b --batch-size", "N", .help = NULL}, NEEDLESS, .reason = NO_DYNINST},
    {{"--dyninst-rt", "PATH", .extra = MANY}, NEEDLESS, .reason = NO_DYNINST},
    {{"--dyninst-options", "NAME", NULL, true, MANY}, NEEDLESS, .reason = NO_DYNINST},
};

void instrument_flags_print_help(const struct instrument_request *request)
{
    printf(
        "[%s] Usage: %s [options] -- PROGRAM [arguments]\n\n"
        "Runs the program with probes in the chosen functions of it and its libraries. With -o,\n"
        "writes a copy of one program or library instead, for sonde run or rocprof-sys-run.\n"
        "Each setting in sonde run --help=all is a flag here too, such as --output-path.\n",
        request->command, request->command);
    for (const struct flag *flag = flags; flag < flags + ARRAY_SIZE(flags); flag++) {
        struct option option = flag->option;

        if (!option.help)
            option.help = flag->reason ? flag->action == REFUSED ? "(unavailable)" : "(not needed)"
                                       : settings_table[flag->setting].help;
        if (flag->action == HEADING)
            printf("\n[%s OPTIONS]\n", option.help);
        else
            options_print(&option, flag->reason);
    }
}

static int split_command(const char *text, struct instrument_request *request)
{
    static wordexp_t words;

    if (wordexp(text, &words, WRDE_NOCMD))
        return error_set(EINVAL, "--command '%s' is not a plain command; put its words after --",
                         text);
    request->program = words.we_wordv;
    return 0;
}

static int take_flag(const struct flag *flag, const struct parser *parser,
                     struct settings *settings, struct instrument_request *request)
{
    void *member = (char *)request + flag->offset;

    vec_each (value, &parser->values)
        if (flag->choices && !text_has_word(flag->choices, *value))
            return error_set(EINVAL, "%s cannot be '%s'%s; give one of: %s", parser->flag, *value,
                             text_suggest(*value, flag->choices), flag->choices);
    switch (flag->action) {
    case SWITCH:
        return options_take_boolean(parser, member);
    case TEXT:
        *(const char **)member = parser->value;
        return 0;
    case TEXTS:
        vec_each (value, &parser->values)
            vec_push((text_vec *)member, *value);
        return 0;
    case OUTPUT:
        request->rewrites = true;
        request->output = parser->value && *parser->value ? parser->value : NULL;
        return 0;
    case COMMAND:
        return split_command(parser->value, request);
    case VERBOSE:
        return settings_set(settings, SETTING_VERBOSE, parser->value ? parser->value : "1",
                            (struct origin){FROM_FLAG, parser->flag});
    case NEEDLESS:
        vec_push(&request->needless,
                 must_format("%s is not needed: %s", parser->flag, flag->reason));
        return 0;
    case REFUSED:
        return error_set(ENOTSUP, "%s is not supported: %s", parser->flag, flag->reason);
    default:
        return run_flags_take_setting(parser, settings, flag->setting);
    }
}

int instrument_flags_parse(char **words, struct settings *settings,
                           struct instrument_request *request)
{
    VEC(struct option) options = {0};
    int parsed = PARSED_END, status = 0;

    /* Where two have one flag, the first counts. */
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
        vec_push(&options, flags[i].option);
    vec_each (flag, run_flags_all())
        if (flag->setting >= 0)
            vec_push(&options, flag->option);

    struct parser parser = {request->command, options.items, options.count, .words = words};
    while (!status && (parsed = options_next(&parser)) == PARSED_OPTION)
        status = parser.index < ARRAY_SIZE(flags)
                     ? take_flag(&flags[parser.index], &parser, settings, request)
                     : run_flags_take_setting(&parser, settings, parser.index - ARRAY_SIZE(flags));
    request->wants_help = parsed == PARSED_HELP;
    if (!status && parsed >= 0 && request->program && *parser.words)
        status =
            error_set(EINVAL, "there is a command after --command and another after --; keep one");
    request->program = request->program ? request->program : parser.words;
    vec_free(&parser.values);
    vec_free(&options);
    return status ? status : MIN(parsed, 0);
}
