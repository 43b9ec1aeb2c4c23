#include "base/output.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/open_files.h"

static int cannot_write(const char *path, int code)
{
    const char *fix = code == ENOSPC || code == EDQUOT || code == EFBIG
                          ? "free some space, or choose another place with -o"
                          : "choose another place with -o";

    return error_set(code, "cannot write %s: %s; %s", path, strerror(code), fix);
}

static const char *volatile unfinished;

static void remove_unfinished(int number)
{
    if (unfinished)
        unlink(unfinished);
    signal(number, SIG_DFL);
    raise(number);
}

static void do_nothing(__attribute__((unused)) int number)
{
}

/* What is ignored stays so. A handler ends at an exec, so a program starts as it would alone. */
static void handle(int number, void (*handler)(int number))
{
    if (signal(number, handler) == SIG_IGN)
        signal(number, SIG_IGN);
}

static void remove_if_interrupted(const char *path)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};

    unfinished = path;
    for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
        handle(signals[i], remove_unfinished);
}

/* What is there already may be a link that another user has made. */
static FILE *create_temporary(const char *path, char **temporary)
{
    for (int number = getpid();; number++) {
        FILE *stream = fopen(*temporary = must_format("%s.%d.part", path, number), "wxe");

        if (stream || errno != EEXIST)
            return stream;
        free(*temporary);
    }
}

static int open_output(struct output *output, const char *path, bool needs_name)
{
    struct stat status;

    /* A limit on file size should give an error, not end us. */
    handle(SIGXFSZ, do_nothing);
    *output = (struct output){.stream = stdout};
    if (!path || !strcmp(path, "-"))
        return 0;

    /* A device, a pipe or a link is written through, not replaced. */
    bool in_place = !lstat(path, &status) && !S_ISREG(status.st_mode);
    char *temporary = NULL;
    int nameless = in_place || needs_name ? -1 : nameless_file_create(path);
    output->is_nameless = nameless >= 0;
    output->stream = in_place        ? fopen(path, "we")
                     : nameless >= 0 ? fdopen(nameless, "w")
                                     : create_temporary(path, &temporary);
    if (!output->stream) {
        int code = errno;

        free(temporary);
        return cannot_write(path, code);
    }
    output->path = must_strdup(path);
    output->temporary_path = temporary;
    remove_if_interrupted(temporary);
    return 0;
}

int output_open(struct output *output, const char *path)
{
    return open_output(output, path, false);
}

int output_open_named(struct output *output, const char *path)
{
    return open_output(output, path, true);
}

int output_close(struct output *output, int status)
{
    bool failed = fflush(output->stream) || ferror(output->stream);

    if (!failed && !status && output->is_nameless)
        failed = (errno = -nameless_file_name(fileno(output->stream), output->path)) != 0;
    if (output->path)
        failed |= fclose(output->stream) != 0;
    if (!failed && !status && output->temporary_path)
        failed = rename(output->temporary_path, output->path) != 0;
    if (failed && !status)
        status = cannot_write(output->path ? output->path : "the standard output", errno);
    if (status && output->temporary_path)
        unlink(output->temporary_path);
    unfinished = NULL;
    free(output->path);
    free(output->temporary_path);
    return status;
}
