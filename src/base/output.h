/* A file that appears under its name only once it is whole. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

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
