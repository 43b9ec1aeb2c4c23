/* The interpreter's command line, from what the user wrote after sonde python's options. */
#pragma once

#include "cli/python_flags.h"

struct python_command {
    text_vec words;   /* ends with NULL */
    const char *name; /* the script or the module; NULL if the source is -c or standard input */
};

/* Fails if the script is not there, or a flag would keep tracing from starting. */
int python_command_make(const struct python_request *request, struct python_command *command);
/* Such as python3.12, with any folder. */
bool python_command_names_interpreter(const char *word);
/* Looks here, and then on PATH. Allocates the path, or fails and gives NULL. */
char *python_command_find_script(const char *name);
