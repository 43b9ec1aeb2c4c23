#include "base/log_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

static int open_log(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666);
}

/* No descriptor is kept, since children close theirs and go on printing. */
static ssize_t write_both(void *path, const char *text, size_t size)
{
    int fd = open_log(path);

    if (fd >= 0) {
        dprintf(fd, "%.*s", (int)size, text);
        close(fd);
    }
    dprintf(STDERR_FILENO, "%.*s", (int)size, text);
    return (ssize_t)size;
}

int log_file_start(const char *path)
{
    char *folder = must_memdup(path, (size_t)(basename(path) - path));

    folder_create(folder);
    free(folder);

    int fd = open_log(path);
    char *whole = fd < 0 ? NULL : realpath(path, NULL);
    if (!whole)
        return error_set(errno, "cannot write the log file %s: %s; correct LOG_FILE", path,
                         strerror(errno));
    close(fd);

    FILE *both = fopencookie(whole, "w", (cookie_io_functions_t){.write = write_both});
    if (!both)
        out_of_memory();
    setvbuf(both, NULL, _IOLBF, 0);
    stderr = both;
    return 0;
}
