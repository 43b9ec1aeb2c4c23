#include "manual/help.h"

#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

#define USAGE "usage: "
#define HEADING_END " OPTIONS]"

static const char *past_spaces(const char *text)
{
    return text + strspn(text, " ");
}

/* "-o, --output FILE  write here" */
static struct help_line parse_option(const char *at)
{
    struct help_line option = {.kind = LINE_OPTION};
    const char *end = strstr(at, "  ") ? strstr(at, "  ") : strchr(at, '\0');

    for (bool has_more = true; has_more; at += has_more ? strlen(", ") : 0) {
        size_t size = strcspn(at, ", [");

        vec_push(&option.flags, must_format("%.*s", (int)size, at));
        at += size;
        has_more = *at == ',';
    }
    option.value = must_format("%.*s", (int)(end - at), at);
    option.text = must_strdup(past_spaces(end));
    return option;
}

static struct help_line parse_line(const char *line, enum line_kind previous)
{
    const char *usage = strcasestr(line, USAGE);
    int size = (int)strlen(line);

    if (text_starts_with(line, "  -"))
        return parse_option(past_spaces(line));
    if (usage && (usage == line || *line == '['))
        return (struct help_line){LINE_USAGE, .text = must_strdup(usage + strlen(USAGE))};
    if (*line == ' ')
        return (struct help_line){previous == LINE_USAGE ? LINE_USAGE : LINE_INDENTED,
                                  .text = must_strdup(past_spaces(line))};
    if (*line == '[' && text_ends_with(line, HEADING_END))
        return (struct help_line){LINE_HEADING, .text = must_format("%.*s", size - 2, line + 1)};
    if (text_ends_with(line, ":") && !strchr(line, ' '))
        return (struct help_line){LINE_HEADING, .text = must_format("%.*s", size - 1, line)};
    return (struct help_line){size ? LINE_TEXT : LINE_BLANK, .text = must_strdup(line)};
}

static void add_line(struct help *help, const char *line)
{
    struct help_line *last = help->lines.count ? vec_last(&help->lines) : NULL;

    if (last && last->kind == LINE_OPTION && text_starts_with(line, "   ")) {
        char *longer = must_format("%s%s%s", last->text, *last->text ? " " : "", past_spaces(line));

        free(last->text);
        last->text = longer;
    } else {
        vec_push(&help->lines, parse_line(line, last ? last->kind : LINE_BLANK));
    }
}

/* The builder's own settings and config files must not show in the manual. */
static int spawn_plainly(pid_t *pid, char *const words[], int output)
{
    const char *folders = getenv("LD_LIBRARY_PATH");
    char *libraries = must_format("LD_LIBRARY_PATH=%s", folders ? folders : "");
    char *environment[] = {libraries, "SONDE_SUPPRESS_CONFIG=true", NULL};
    posix_spawn_file_actions_t actions;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);

    int error = posix_spawn(pid, words[0], &actions, NULL, words, environment);
    posix_spawn_file_actions_destroy(&actions);
    free(libraries);
    return error;
}

int help_read(struct help *help, char *const words[])
{
    FILE *printed = tmpfile();
    char *line = NULL;
    size_t capacity = 0;
    pid_t pid;
    int exit_status = -1;

    if (!printed)
        return error_set(errno, "cannot make a temporary file: %m");
    if (!spawn_plainly(&pid, words, fileno(printed)))
        waitpid(pid, &exit_status, 0);
    rewind(printed);
    while (getline(&line, &capacity, printed) > 0) {
        line[strcspn(line, "\n")] = '\0';
        add_line(help, line);
    }
    free(line);
    fclose(printed);
    if (exit_status || !help_says(help, LINE_USAGE, ""))
        return error_set(EINVAL, "%s %s failed, or printed no line with '" USAGE "'", words[0],
                         words[1]);
    return 0;
}

bool help_has_flag(const struct help *help, const char *flag)
{
    vec_each (line, &help->lines)
        vec_each (own, &line->flags)
            if (!strcmp(*own, flag))
                return true;
    return false;
}

bool help_says(const struct help *help, enum line_kind kind, const char *text)
{
    vec_each (line, &help->lines)
        if (line->kind == kind && strstr(line->text, text))
            return true;
    return false;
}

void help_free(struct help *help)
{
    vec_each (line, &help->lines) {
        text_vec_free(&line->flags);
        free(line->value);
        free(line->text);
    }
    vec_free(&help->lines);
    free(help->name);
    free(help->summary);
}
