/* The code that is left alone: always, for safety, or by rocprof-sys's rules on internals. */
#pragma once

#include "base/common.h"

/* The loader, the C library, the unwinder, sanitizers and Sonde itself. `name` has no folder. */
bool internals_protect_library(const char *name);
/* The same code, where it is linked into another module. */
bool internals_protect_symbol(const char *symbol);

/* A user may change these three. */
bool internals_include_library(const char *name);
bool internals_include_source(const char *path);
/* `name` is demangled, without parameters. */
bool internals_include_function(const char *name);

/* Whether the two are one library, whatever their folders and versions. */
bool internals_are_one_library(const char *a, const char *b);
