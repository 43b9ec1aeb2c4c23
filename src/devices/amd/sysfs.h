/* Numbers and texts from the files of sysfs. */
#pragma once

#include "base/common.h"

/* 0, or -errno with no message: -EINVAL if the file holds no number. */
int sysfs_number(const char *folder, const char *name, uint64_t *number);
/* The file's first line; empty if it cannot be read. */
void sysfs_line(const char *folder, const char *name, char *line, size_t size);
/* How many bytes were read, or -errno. */
long sysfs_bytes(const char *folder, const char *name, void *data, size_t size);
