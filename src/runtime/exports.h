/*
 * Looks a name up among one module's dynamic symbols. Unlike dlsym, this reaches a library that was
 * opened with RTLD_LOCAL, takes no lock, and leaves no error behind.
 */
#pragma once

#include <link.h>

#include "base/common.h"

/* The address is 0 if the module does not define the name. */
struct exported {
    uintptr_t address, size;
};

struct exported exports_find(const struct link_map *map, const char *name);
