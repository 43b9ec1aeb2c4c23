#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/open_files.h"
#include "base/text.h"

bool file_read_text(char *text, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list args;

    va_start(args, path_format);
    vsnprintf(path, sizeof(path), path_format, args);
    va_end(args);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    text[MAX(got, 0)] = '\0';
    return got > 0;
}

int file_open_regular(const char *path)
{
    struct stat status;

    if (stat(path, &status))
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -EINVAL;

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? -errno : fd;
}

int file_write_at(int fd, const void *data, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = pwrite(fd, (const char *)data + done, size - done, offset + (off_t)done);

        if (wrote < 0 && errno != EINTR)
            return -errno;
        done += (size_t)MAX(wrote, 0);
    }
    return 0;
}

size_t file_read_at(int fd, void *data, size_t size, off_t offset)
{
    size_t done = 0;

    while (done < size) {
        ssize_t got = pread(fd, (char *)data + done, size - done, offset + (off_t)done);

        if (got == 0 || (got < 0 && errno != EINTR))
            break;
        done += (size_t)MAX(got, 0);
    }
    return done;
}

int folder_create(const char *path)
{
    char *partial = must_format("%s/", path);
    int status = 0;

    for (char *slash = partial; !status && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(partial, F_OK) && mkdir(partial, 0777) && errno != EEXIST)
            status = -errno;
        *slash = '/';
    }
    free(partial);
    return status;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

text_vec folder_list(const char *path)
{
    text_vec paths = {0};
    DIR *folder = opendir(path);
    const char *slash = *path && path[strlen(path) - 1] == '/' ? "" : "/";

    if (!folder)
        return paths;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            vec_push(&paths, must_format("%s%s%s", path, slash, entry->d_name));
    closedir(folder);
    vec_sort(&paths, compare_texts);
    return paths;
}

void folder_remove(const char *path)
{
    if (!unlink(path) || errno != EISDIR)
        return;

    text_vec paths = folder_list(path);
    vec_each (inner, &paths)
        folder_remove(*inner);
    text_vec_free(&paths);
    rmdir(path);
}

static bool is_private_folder(const char *path)
{
    struct stat status;

    return !lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static char *first_private_folder(const char *shared, const char *start)
{
    text_vec paths = folder_list(shared);
    char *found = NULL;

    vec_each (path, &paths)
        if (!found && text_starts_with(basename(*path), start) && is_private_folder(*path))
            found = must_strdup(*path);
    text_vec_free(&paths);
    return found;
}

char *folder_private_in(const char *shared)
{
    char *usual = must_format("%s/sonde-%u", shared, geteuid());

    mkdir(usual, 0700);
    if (is_private_folder(usual))
        return usual;

    /* Another user has taken the name. Ranks that each make a folder still settle on the first. */
    char *start = must_format("%s-", basename(usual)), *fresh = must_format("%s-XXXXXX", usual);
    char *found = first_private_folder(shared, start);
    if (!found && mkdtemp(fresh))
        found = first_private_folder(shared, start);
    free(fresh);
    free(start);
    free(usual);
    return found;
}

char *folder_of_installation(void)
{
    char *path = realpath("/proc/self/exe", NULL);

    for (int level = 0; path && level < 2 && strrchr(path, '/'); level++)
        *strrchr(path, '/') = '\0';
    return path;
}

void descriptors_close_except(const int kept[], size_t kept_count)
{
    text_vec paths = folder_list("/proc/self/fd");

    vec_each (path, &paths) {
        int fd = (int)strtol(basename(*path), NULL, 10);
        bool keep = false;

        for (size_t i = 0; i < kept_count; i++)
            keep |= kept[i] == fd;
        if (!keep)
            close(fd);
    }
    text_vec_free(&paths);
    descriptors_guard_standard();
}

void descriptors_guard_standard(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            return;
}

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

static void remove_if_interrupted(const char *path)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};

    unfinished = path;
    for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
        if (signal(signals[i], remove_unfinished) == SIG_IGN)
            signal(signals[i], SIG_IGN);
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
