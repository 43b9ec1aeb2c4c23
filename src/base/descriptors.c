#include "base/descriptors.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"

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
