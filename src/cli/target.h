/* The file that a command names, and the libraries that it loads at its start. */
#pragma once

#include "base/vec.h"
#include "binary/elf_file.h"

/* Each allocates a path, or gives NULL. The first looks as execvp does, the second as the loader.
 */
char *target_find_program(const char *name);
char *target_find_library(const char *name);
/* On PATH, though it need not be executable. */
char *target_find_script(const char *name);

bool target_is_script(const char *path);
bool target_is_library(const struct elf_file *file);
/* Their paths, with links followed, from the system's loader. None of their code runs. */
text_vec target_libraries(const char *path);
