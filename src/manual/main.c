/*
 * write_manual BIN SHARE OUT DATE [NAME...]: a step of the build. It fills the templates of the man
 * pages and completions in SHARE from the --help of BIN/sonde and the table of settings, and writes
 * them to OUT/sonde. Those of the NAMEs, which are AMD's for the command, go to OUT/compat.
 */
#include <ctype.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/output.h"
#include "base/text.h"
#include "manual/completion.h"
#include "manual/roff.h"

#define FIRST_NAME 5
#define ROCPROF_PREFIX "rocprof-sys-"

struct manual {
    const char *bin, *share, *out, *date;
    helps commands;
    /* Of the file that is being written. */
    const char *name; /* the page's, or the commands that a script completes */
    const struct help *help;
};

static int put_part(FILE *out, const struct manual *manual, const char *key)
{
    if (!strcmp(key, "NAME"))
        fputs(manual->name, out);
    else if (!strcmp(key, "TITLE"))
        for (const char *at = manual->name; *at; at++)
            fputc(toupper(*at), out);
    else if (!strcmp(key, "DATE"))
        fputs(manual->date, out);
    else if (!strcmp(key, "VERSION"))
        fputs(SONDE_VERSION, out);
    else if (!strcmp(key, "HELP") && manual->help)
        roff_put_command(out, manual->name, manual->help);
    else if (!strcmp(key, "COMMANDS"))
        roff_put_commands(out, &manual->commands);
    else if (!strcmp(key, "SETTINGS"))
        roff_put_settings(out);
    else if (!strcmp(key, "TABLE"))
        completion_put_table(out, &manual->commands, manual->share);
    else
        return error_set(EINVAL, "a template has @%s@, which stands for nothing there", key);
    return 0;
}

/* A key that is alone on its line stands for whole lines. */
static int put_line(FILE *out, const struct manual *manual, char *line)
{
    int status = 0;

    for (char *at = line; *at && !status; at++) {
        size_t size = *at == '@' ? strspn(at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") : 0;

        if (size && at[size + 1] == '@') {
            bool is_alone = at == line && at[size + 2] == '\n';

            at[size + 1] = '\0';
            status = put_part(out, manual, at + 1);
            at += size + 1 + is_alone;
        } else {
            fputc(*at, out);
        }
    }
    return status;
}

/* The result goes to OUT/PACKAGE/FILE. */
static int fill(const struct manual *manual, const char *template, const char *package,
                const char *file)
{
    char *from = must_format("%s/%s", manual->share, template);
    char *folder = must_format("%s/%s", manual->out, package);
    char *to = must_format("%s/%s", folder, file), *line = NULL;
    FILE *in = fopen(from, "re");
    size_t capacity = 0;
    struct output output;

    folder_create(folder);

    int status = in ? output_open(&output, to) : error_set(errno, "cannot read %s: %m", from);
    if (in && !status) {
        while (!status && getline(&line, &capacity, in) > 0)
            status = put_line(output.stream, manual, line);
        status = output_close(&output, status);
    }
    if (in)
        fclose(in);
    free(line);
    free(to);
    free(folder);
    free(from);
    return status;
}

/* `command` is NULL if the program's name says which. */
static int read_help(const struct manual *manual, struct help *help, const char *program,
                     const char *command)
{
    const char *own = command ? command : program;
    bool has_topics = text_ends_with(own, "run") || text_ends_with(own, "sample");
    char *path = must_format("%s/%s", manual->bin, program);
    char *flag = has_topics ? "--help=all" : "--help";
    int status = help_read(help, command ? (char *[]){path, (char *)command, flag, NULL}
                                         : (char *[]){path, flag, NULL});
    free(path);
    return status;
}

static int read_commands(struct manual *manual)
{
    struct help list = {0};
    int status = read_help(manual, &list, "sonde", NULL);

    vec_each (line, &list.lines) {
        if (status || line->kind != LINE_INDENTED)
            continue;

        const char *end = strchrnul(line->text, ' ');
        struct help command = {.name = must_format("%.*s", (int)(end - line->text), line->text),
                               .summary = must_strdup(end + strspn(end, " "))};

        status = read_help(manual, &command, "sonde", command.name);
        vec_push(&manual->commands, command);
    }
    help_free(&list);
    return status;
}

static int write_page(struct manual manual, const char *package, const char *name,
                      const struct help *help)
{
    char *file = must_format("%s.1", name);

    manual.name = name;
    manual.help = help;

    int status = fill(&manual, "man/command.1.in", package, file);
    free(file);
    return status;
}

static int write_completions(struct manual manual, const char *package, const char *names)
{
    manual.name = names;

    int status = fill(&manual, "completions/bash.in", package, "bash");
    status = status ? status : fill(&manual, "completions/zsh.in", package, "zsh");
    return status ? status : fill(&manual, "completions/fish.in", package, "fish");
}

static int write_own(struct manual *manual)
{
    int status = fill(manual, "man/sonde.1.in", "sonde", "sonde.1");

    status = status ? status : fill(manual, "man/sonde-settings.7.in", "sonde", "sonde-settings.7");
    vec_each (command, &manual->commands) {
        char *name = must_format("sonde-%s", command->name);

        status = status ? status : write_page(*manual, "sonde", name, command);
        free(name);
    }
    return status ? status : write_completions(*manual, "sonde", "sonde");
}

static int write_compat(const struct manual *manual, const text_vec *names)
{
    char *all = text_join(names, " ");
    int status = write_completions(*manual, "compat", all);

    vec_each (name, names) {
        const char *command =
            text_starts_with(*name, ROCPROF_PREFIX) ? *name + strlen(ROCPROF_PREFIX) : "counters";
        struct help help = {.summary = must_format("AMD's name for sonde %.*s",
                                                   (int)strcspn(command, "-"), command)};

        status = status ? status : read_help(manual, &help, *name, NULL);
        status = status ? status : write_page(*manual, "compat", *name, &help);
        help_free(&help);
    }
    free(all);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < FIRST_NAME) {
        fputs("usage: write_manual BIN SHARE OUT DATE [NAME...]\n", stderr);
        return EXIT_FAILURE;
    }

    struct manual manual = {
        .bin = argv[1], .share = argv[2], .out = argv[3], .date = argv[4], .name = "sonde"};
    text_vec names = {.items = argv + FIRST_NAME, .count = (size_t)argc - FIRST_NAME};
    int status = read_commands(&manual);

    status = status ? status : write_own(&manual);
    if (!status && names.count)
        status = write_compat(&manual, &names);
    vec_each (command, &manual.commands)
        help_free(command);
    vec_free(&manual.commands);
    if (status)
        fprintf(stderr, "write_manual: %s\n", error_message());
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
