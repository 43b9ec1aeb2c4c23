#include "cli/run_launcher.h"

#include <regex.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"

static int find_program(const struct run_request *request, char ***found)
{
    regex_t regex;

    if (regcomp(&regex, request->launcher, REG_EXTENDED | REG_NOSUB))
        return error_set(EINVAL, "--launcher '%s' is not a regular expression; see grep -E",
                         request->launcher);
    /* By the last part of a path, so that the name of a folder chooses nothing. */
    for (*found = request->program; **found; ++*found)
        if (!regexec(&regex, strchr(request->launcher, '/') ? **found : basename(**found), 0, NULL,
                     0))
            break;
    regfree(&regex);
    return **found ? 0
                   : error_set(EINVAL,
                               "--launcher '%s' matches no word of the command; give the name of "
                               "the program that %s starts",
                               request->launcher, request->program[0]);
}

static void add_words(text_vec *command, char **first, char **end)
{
    for (; first != end && *first; first++)
        vec_push(command, *first);
}

int run_launcher_exec(const struct run_request *request, char **words)
{
    char **program;

    if (find_program(request, &program))
        return complain();

    char *prefix = folder_of_installation();
    text_vec self = text_split(request->command, " "), command = {0};
    char *path = must_format("%s/bin/%s", prefix ? prefix : "", self.items[0]);
    bool has_dashes = !strcmp(request->program[-1], "--");

    add_words(&command, request->program, program);
    vec_push(&command, path);
    add_words(&command, self.items + 1, self.items + self.count);
    add_words(&command, words, request->program - has_dashes);
    vec_push(&command, "--launcher=");
    vec_push(&command, "--");
    add_words(&command, program, NULL);
    vec_push(&command, NULL);
    execvp(command.items[0], command.items);

    int status = error_set(errno, "cannot run %s: %s", command.items[0], strerror(errno));
    complain();
    vec_free(&command);
    text_vec_free(&self);
    free(path);
    free(prefix);
    return status == -ENOENT ? 127 : 126;
}
