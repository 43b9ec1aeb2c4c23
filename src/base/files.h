/* Files, folders and descriptors. */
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
/* The paths of a folder's entries, sorted; none if it cannot be read. */
text_vec folder_list(const char *path);
/* As rm -r, which follows no link. */
void folder_remove(const char *path);
/* Finds or makes a folder that only this user can write, inside one that all can. NULL if neither.
 */
char *folder_private_in(const char *shared);

/* Allocates the folder above that of this program, or gives NULL. */
char *folder_of_installation(void);

/* Closes every descriptor but the given ones, and points unkept standard ones at /dev/null. */
void descriptors_close_except(const int kept[], size_t kept_count);
/* Fills closed standard descriptors until the next exec, so that our files cannot land on them. */
void descriptors_guard_standard(void);

/* A file that appears under its name only once it is whole. */
struct output {
    FILE *stream;
    char *path, *temporary_path;
    bool is_nameless;
};

/* NULL and "-" mean standard output. */
int output_open(struct output *output, const char *path);
/* For a library that writes by name, to `temporary_path`. SIGKILL leaves that file behind. */
int output_open_named(struct output *output, const char *path);
/* Keeps the file only if `status` is 0 and every write worked. Gives the final status. */
int output_close(struct output *output, int status);
