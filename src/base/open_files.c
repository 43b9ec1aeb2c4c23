#include "base/open_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

static struct short_text link_to(int fd)
{
    struct short_text link;

    snprintf(link.text, sizeof(link.text), "/proc/self/fd/%d", fd);
    return link;
}

int nameless_file_create(const char *path)
{
    char *folder = must_format("%.*s.", (int)(basename(path) - path), path);
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666), failure = errno;

    free(folder);
    if (fd < 0)
        return -failure;
    if (!access(link_to(fd).text, F_OK))
        return fd;
    close(fd);
    return -ENOTSUP;
}

static int add_name(int fd, const char *path)
{
    return linkat(AT_FDCWD, link_to(fd).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW) ? -errno : 0;
}

int nameless_file_name(int fd, const char *path)
{
    int status = add_name(fd, path);

    if (status != -EEXIST)
        return status;

    /* Only a rename replaces a file. */
    char *temporary = must_format("%s.%d.part", path, getpid());
    unlink(temporary);
    status = add_name(fd, temporary);
    if (!status && rename(temporary, path)) {
        status = -errno;
        unlink(temporary);
    }
    free(temporary);
    return status;
}

char *open_folder_path(int fd)
{
    char *path = realpath(link_to(fd).text, NULL);
    struct stat held, found;

    if (path && !fstat(fd, &held) && !stat(path, &found) && held.st_dev == found.st_dev &&
        held.st_ino == found.st_ino)
        return path;
    free(path);
    return NULL;
}
