#include "manual/completion.h"

#include <glob.h>
#include <string.h>

#include "base/text.h"
#include "settings/settings.h"

/* The help of a command that takes the flags of sonde run says this. */
#define TAKES_RUN_FLAGS "--help=all"
/* An option with one of these for its value may list the choices in its help. */
#define CHOSEN_VALUES "NAME FORMAT KIND PART METRICS DOMAINS RUNTIMES"

static void put_row(FILE *out, const char *commands, const char *flag, const char *takes,
                    const char *choices, const char *help)
{
    fprintf(out, "    '%s|%s|%s|%s|", commands, flag, takes, choices);
    for (const char *at = help; *at; at++)
        fprintf(out, *at == '\'' ? "'\\''" : "%c", *at);
    fputs("' \\\n", out);
}

/* The names of the files that match, without their extension. */
static char *names_of_files(const char *share, const char *pattern)
{
    char *path = must_format("%s/%s", share, pattern), *names = must_strdup("");
    glob_t found = {0};

    glob(path, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *name = basename(found.gl_pathv[i]), *fewer = names;

        name[strcspn(name, ".")] = '\0';
        if (!text_has_word(names, name)) {
            names = must_format("%s%s%s", fewer, *fewer ? " " : "", name);
            free(fewer);
        }
    }
    globfree(&found);
    free(path);
    return names;
}

/* From a help that ends, before any semicolon or default, in "text (the default), csv or json". */
static char *choices_in_help(const char *help)
{
    char *clause = must_format("%.*s", (int)strcspn(help, ";["), help);
    text_vec words = text_split(clause, " "), choices = {0};

    vec_each (word, &words) {
        bool has_comma = text_ends_with(*word, ",");
        const char *next = word < vec_last(&words) ? word[1] : "";

        if (text_has_word("the (the", *word) && text_starts_with(next, "default")) {
            word++;
            continue;
        }
        if (text_has_word("or and a", *word))
            continue;
        (*word)[strcspn(*word, ",")] = '\0';
        if (has_comma || text_has_word("or and (the", next) || (!*next && choices.count))
            vec_push(&choices, *word);
        else
            choices.count = 0;
    }

    char *joined = text_join(&choices, " ");
    vec_free(&choices);
    text_vec_free(&words);
    free(clause);
    return joined;
}

/* One spelling of a setting's flag is its name. */
static const struct setting *setting_of(const struct help_line *option)
{
    int id = -1;

    vec_each (flag, &option->flags) {
        char *name = must_strdup(*flag + strspn(*flag, "-"));

        for (char *dash = name; (dash = strchr(dash, '-'));)
            *dash = '_';
        id = id < 0 ? settings_find(name) : id;
        free(name);
    }
    return id < 0 ? NULL : &settings_table[id];
}

static char *value_name(const struct help_line *option)
{
    const char *name = option->value + strspn(option->value, " [=");

    return must_format("%.*s", (int)strcspn(name, ".]"), name);
}

static char *choices_of(const struct help_line *option, const struct setting *setting,
                        const char *value, const char *share)
{
    if (setting && setting->choices)
        return must_strdup(setting->working_choices ? setting->working_choices : setting->choices);
    if (text_has_word("--preset --explain", option->flags.items[0]))
        return names_of_files(share, "presets/*.json");
    if (!strcmp(value, "GROUP") || setting == &settings_table[SETTING_GPU_COUNTER_GROUP])
        return names_of_files(share, "groups/*/*.txt");
    return text_has_word(CHOSEN_VALUES, value) ? choices_in_help(option->text) : must_strdup("");
}

static const char *what_it_takes(const struct help_line *option, const char *value)
{
    if (*option->value != ' ')
        return *option->value ? "optional" : "";
    if (text_has_word("DIR RUN", value))
        return "folder";
    return text_has_word("FILE PATH LIBRARY TEXT LIST", value) ? "file" : "word";
}

static bool is_run_renamed(const struct help *command)
{
    return !strcmp(command->name, "sample");
}

/* The command, and those that take this flag of sonde run since they have none of that spelling. */
static char *commands_with(const helps *commands, const struct help *run, const char *flag,
                           bool is_setting)
{
    text_vec names = {0};

    vec_each (command, commands) {
        bool only_settings = help_says(command, LINE_TEXT, "Each setting");

        if (command == run || is_run_renamed(command) ||
            (help_says(command, LINE_TEXT, TAKES_RUN_FLAGS) && !help_has_flag(command, flag) &&
             (is_setting || !only_settings)))
            vec_push(&names, command->name);
    }

    char *joined = text_join(&names, " ");
    vec_free(&names);
    return joined;
}

static void put_option(FILE *out, const helps *commands, const struct help *command,
                       const struct help_line *option, const char *share)
{
    bool is_run = !strcmp(command->name, "run");
    const struct setting *setting = is_run ? setting_of(option) : NULL;
    char *value = value_name(option), *choices = choices_of(option, setting, value, share);

    vec_each (flag, &option->flags) {
        char *names =
            is_run ? commands_with(commands, command, *flag, setting) : must_strdup(command->name);

        put_row(out, names, *flag, what_it_takes(option, value), choices, option->text);
        free(names);
    }
    free(choices);
    free(value);
}

void completion_put_table(FILE *out, const helps *commands, const char *share)
{
    put_row(out, "sonde", "--help", "", "", "list the commands");
    put_row(out, "sonde", "--version", "", "", "print the version");
    vec_each (command, commands) {
        put_row(out, "sonde", command->name, "", "", command->summary);
        put_row(out, command->name, "--help", "", "", "list the options");
        if (help_says(command, LINE_USAGE, "PROGRAM"))
            put_row(out, command->name, "--", "program", "", "the program follows");
        vec_each (line, &command->lines)
            if (line->kind == LINE_OPTION && !is_run_renamed(command))
                put_option(out, commands, command, line, share);
    }
}
