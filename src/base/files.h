/* Files and folders. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/vec.h"

/* Reads up to size - 1 bytes of a small file, such as those in /proc, as a string. */
PRINTF_LIKE(3, 4) bool file_read_text(char *text, size_t size, const char *path_format, ...);
/* Opens a regular file for reading without ever blocking on a pipe or a device. Else -errno. */
int file_open_regular(const char *path);
/* 0, or -errno with no message. */
int file_write_at(int fd, const void *data, size_t size, off_t offset);
/* How many bytes could be read. */
size_t file_read_at(int fd, void *data, size_t size, off_t offset);

/* As mkdir -p. 0, or -errno with no message. */
int folder_create(const char *path);
/*
 * Whether the folder of `path` could be written in, or else made; nothing is created. 0, or -errno
 * with no message. It cuts `path` down to the folder that decided.
 */
int folder_check_writable(char *path);
/* The paths of a folder's entries, sorted; none if it cannot be read. */
text_vec folder_list(const char *path);
/* As rm -r, which follows no link. */
void folder_remove(const char *path);
/* Finds or makes a folder that only this user can write, inside one that all can. NULL if neither.
 */
char *folder_private_in(const char *shared);

/* Allocates the folder above that of this program, or gives NULL. */
char *folder_of_installation(void);
