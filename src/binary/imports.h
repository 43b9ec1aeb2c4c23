/* What a file takes from other modules. */
#pragma once

#include "binary/elf_file.h"

/* Whether it needs a symbol that matches the pattern, which is for fnmatch with FNM_EXTMATCH. */
bool imports_include(const struct elf_file *file, const char *pattern);
