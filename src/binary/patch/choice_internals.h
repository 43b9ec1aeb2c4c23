/* The code that is left alone: always, for safety, or by rocprof-sys's rules on internals. */
#pragma once

#include "base/map.h"
#include "binary/functions.h"

/* The loader, the C library, the unwinder, sanitizers and Sonde itself. `name` has no folder. */
bool internals_protect_library(const char *name);
/* Adds the entries of the same code, where it is linked into another module. */
void internals_find_protected(struct map *entries, const struct elf_file *file,
                              const struct functions *functions);

/* What the linker adds to every program. `symbol` may be NULL. */
bool internals_is_start_up_code(const char *symbol);

/* A user may change these three. */
bool internals_include_library(const char *name);
bool internals_include_source(const char *path);
/* `name` is demangled, without parameters. */
bool internals_include_function(const char *name);

/* Whether the two are one library, whatever their folders and versions. */
bool internals_are_one_library(const char *a, const char *b);
