#include "cli/python_command.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/target.h"

/* A pipe is not read, since the interpreter would miss what we took. */
static bool is_binary(const char *path)
{
    struct stat file;
    char start[5];

    return !stat(path, &file) && S_ISREG(file.st_mode) &&
           file_read_text(start, sizeof(start), "%s", path) && !strcmp(start, "\177ELF");
}

char *python_command_find_script(const char *name)
{
    char *path = access(name, F_OK) && !strchr(name, '/') ? target_find_script(name) : NULL;

    path = path ? path : must_strdup(name);
    if (access(path, R_OK))
        error_describe("cannot read the script %s: %s; check the path, or name a module with -m",
                       path, strerror(errno));
    else if (is_binary(path))
        error_describe("%s is not a Python script; to profile it, use sonde run", path);
    else
        return path;
    free(path);
    return NULL;
}

bool python_command_names_interpreter(const char *word)
{
    const char *name = basename(word);

    return text_starts_with(name, "python") &&
           !name[strlen("python") + strspn(name + strlen("python"), "0123456789.")];
}

static const char *default_interpreter(void)
{
    const char *named = getenv("PYTHON_EXECUTABLE");

    return named && *named ? named : "python3";
}

static int take_script(struct python_command *command, char **word)
{
    if (!strcmp(*word, "-"))
        return 0;
    command->name = *word = python_command_find_script(*word);
    return *word ? 0 : -ENOENT;
}

/* Passes over the interpreter's own flags, to what it is to run. */
static int find_source(struct python_command *command, const char *our_name)
{
    char **word = command->words.items + 1;

    for (; *word && **word == '-' && (*word)[1]; word++) {
        if ((*word)[1] == '-') {
            word += word[1] && !strcmp(*word, "--check-hash-based-pycs");
            continue;
        }

        const char *letter = *word + strcspn(*word, "IEScmWX");
        if (!*letter)
            continue;
        if (strchr("IES", *letter))
            return error_set(EINVAL,
                             "Python's -%c keeps tracing from starting; leave it out, or sample "
                             "with sonde run. The flags of %s go before --",
                             *letter, our_name);

        const char *value = letter[1] ? letter + 1 : *++word;
        if (!value)
            return error_set(EINVAL, "Python's -%c needs a value after it", *letter);
        if (strchr("cm", *letter)) {
            command->name = *letter == 'm' ? value : NULL;
            return 0;
        }
    }
    return *word ? take_script(command, word)
                 : error_set(EINVAL, "no script to run; name it after --, as in %s -- script.py",
                             our_name);
}

int python_command_make(const struct python_request *request, struct python_command *command)
{
    char **rest = request->run.program;
    const char *interpreter = *rest && python_command_names_interpreter(*rest) ? *rest++
                              : request->interpreter ? request->interpreter
                                                     : default_interpreter();

    vec_push(&command->words, (char *)interpreter);
    vec_each (flag, &request->interpreter_flags)
        vec_push(&command->words, *flag);
    for (; *rest; rest++)
        vec_push(&command->words, *rest);
    vec_push(&command->words, NULL);
    return find_source(command, request->run.command);
}
