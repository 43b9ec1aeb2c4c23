#include "cli/python_flags.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define MANY OPTION_ANY_NUMBER
#define LABEL_PARTS "args file line"

enum action { SWITCH, FILTER, LABEL, SETUP, VERBOSITY, INTERPRETER, INTERPRETER_FLAG };

static const struct flag {
    struct option option;
    enum action action;
    const char *name; /* of its option in Python */
} flags[] = {
    {{"-b --builtin", .help = "trace only under @profile or with profile:"}, SWITCH, "builtin"},
    {{"-s --setup", "FILE", .help = "run this first, untraced"}, .action = SETUP},
    {{"--label", "PART", "add any of args, file and line to each name", true, MANY},
     .action = LABEL},
    {{"-F --full-filepath", .help = "add the file's whole path"}, SWITCH, "full_filepath"},
    {{"-I --function-include", "REGEX", "trace these functions, whatever leaves them out",
      .extra = MANY},
     FILTER,
     "include_functions"},
    {{"-E --function-exclude", "REGEX", "leave out these, and all that they call", .extra = MANY},
     FILTER,
     "exclude_functions"},
    {{"-R --function-restrict", "REGEX", "trace only these", .extra = MANY},
     FILTER,
     "restrict_functions"},
    {{"-MI --module-include", "REGEX", "trace the functions of these files, in spite of -ME",
      .extra = MANY},
     FILTER,
     "include_modules"},
    {{"-ME --module-exclude", "REGEX", "leave out those of these files", .extra = MANY},
     FILTER,
     "exclude_modules"},
    {{"-MR --module-restrict", "REGEX", "trace only those of these files", .extra = MANY},
     FILTER,
     "restrict_modules"},
    {{"--trace-c", .help = "also trace the C functions that traced functions call"},
     SWITCH,
     "trace_c"},
    {{"-a --annotate-trace", .help = "attach each call's file, line and arguments to its region"},
     SWITCH,
     "annotate_trace"},
    {{"-v --verbosity", "N", .help = "-1 prints only errors; 2 why each function is traced or not"},
     .action = VERBOSITY},
    {{"--python", "PATH", .help = "the interpreter [$PYTHON_EXECUTABLE, or python3]"},
     .action = INTERPRETER},
    {{"--python-flag", "FLAG", .help = "a flag for it, as in --python-flag=-u"},
     .action = INTERPRETER_FLAG},
};

void python_flags_print_help(const struct python_request *request)
{
    printf(
        "usage: %s [options] -- SCRIPT [arguments]\n"
        "       %s [options] -m MODULE [arguments]\n\n"
        "Runs a Python program, and times every call of it and of the Pythons that it starts.\n\n",
        request->run.command, request->run.command);
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
        options_print(&flags[i].option, NULL);
    puts("\nThe other flags of sonde run work too, such as -c FILE and -o DIR; see --help=all.");
}

static int take_label(const struct parser *parser, text_vec *options)
{
    char *joined = text_join(&parser->values, ",");
    text_vec parts = text_split(joined, ", ");
    int status = 0;

    vec_each (part, &parts)
        if (!text_has_word(LABEL_PARTS, *part))
            status = error_set(EINVAL, "--label cannot be '%s'%s; give any of: " LABEL_PARTS, *part,
                               text_suggest(*part, LABEL_PARTS));
    vec_push(options, must_format("include_args=%d", text_has_word(joined, "args")));
    vec_push(options, must_format("include_filename=%d", text_has_word(joined, "file")));
    vec_push(options, must_format("include_line=%d", text_has_word(joined, "line")));
    text_vec_free(&parts);
    free(joined);
    return status;
}

static int take_flag(void *context, const struct parser *parser, struct settings *settings)
{
    struct python_request *request = context;
    const struct flag *flag = &flags[parser->index];
    bool is_on;

    switch (flag->action) {
    case SWITCH:
        if (options_take_boolean(parser, &is_on))
            return -EINVAL;
        vec_push(&request->options, must_format("%s=%d", flag->name, is_on));
        return 0;
    case FILTER:
        vec_each (regex, &parser->values)
            if (**regex)
                vec_push(&request->options, must_format("%s=%s", flag->name, *regex));
        return 0;
    case LABEL:
        return take_label(parser, &request->options);
    case SETUP:
        request->setup = parser->value;
        return 0;
    case INTERPRETER:
        request->interpreter = parser->value;
        return 0;
    case INTERPRETER_FLAG:
        vec_push(&request->interpreter_flags, (char *)parser->value);
        return 0;
    default:
        return run_flags_take_setting(parser, settings, SETTING_VERBOSE);
    }
}

/* Where -- belongs if it was left out: at a script or at -m. Otherwise SIZE_MAX. */
static size_t find_unmarked_program(char **words)
{
    size_t script = SIZE_MAX, i = 0;
    bool in_module_filter = false;

    for (; words[i] && strcmp(words[i], "-m") != 0; i++) {
        if (!strcmp(words[i], "--"))
            return SIZE_MAX;
        if (words[i][0] == '-')
            in_module_filter =
                text_starts_with(words[i], "-M") || text_starts_with(words[i], "--module-");
        else if (!in_module_filter && text_ends_with(words[i], ".py") &&
                 !(i && text_has_word("-s --setup -l --launcher", words[i - 1])))
            script = MIN(script, i);
    }
    return MIN(script, words[i] ? i : SIZE_MAX);
}

int python_flags_parse(char **words, struct settings *settings, struct python_request *request)
{
    struct option options[ARRAY_SIZE(flags)];
    size_t start = find_unmarked_program(words);
    text_vec copy = {0};

    for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
        options[i] = flags[i].option;
    for (size_t i = 0; words[i]; i++) {
        if (i == start)
            vec_push(&copy, "--");
        vec_push(&copy, words[i]);
    }
    vec_push(&copy, NULL);
    request->words = copy.items;

    const struct own_flags own = {options, ARRAY_SIZE(flags), take_flag, request};
    int status = run_flags_parse_with(copy.items, &own, settings, &request->run);
    /* The program began earlier, so that word is one of its arguments. */
    if (start != SIZE_MAX && request->run.program < copy.items + start)
        memmove(copy.items + start, copy.items + start + 1,
                (copy.count - start - 1) * sizeof(char *));
    return status;
}
