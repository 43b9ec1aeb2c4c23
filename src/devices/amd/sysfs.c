#include "devices/amd/sysfs.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"

long sysfs_bytes(const char *folder, const char *name, void *data, size_t size)
{
    char *path = must_format("%s/%s", folder, name);
    int fd = file_open_regular(path);

    free(path);
    if (fd < 0)
        return fd;

    /* Each read asks the firmware anew, so there is only one. */
    long count = read(fd, data, size);
    count = count < 0 ? -errno : count;
    close(fd);
    return count;
}

int sysfs_number(const char *folder, const char *name, uint64_t *number)
{
    char text[32] = "";
    long count = sysfs_bytes(folder, name, text, sizeof(text) - 1);

    *number = strtoull(text, NULL, 10);
    return count < 0 ? (int)count : isdigit((unsigned char)*text) ? 0 : -EINVAL;
}

void sysfs_line(const char *folder, const char *name, char *line, size_t size)
{
    memset(line, 0, size);
    sysfs_bytes(folder, name, line, size - 1);
    line[strcspn(line, "\n")] = '\0';
}
