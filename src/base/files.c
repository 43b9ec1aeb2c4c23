#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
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

int folder_check_writable(char *path)
{
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        slash[1] = '\0';
        if (!access(path, W_OK | X_OK))
            return 0;
        if (errno != ENOENT)
            return -errno;
    }
    return 0;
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
