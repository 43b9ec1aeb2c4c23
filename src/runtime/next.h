/* Finds the definition that one of our wrappers stands in front of. */
#pragma once

#include <dlfcn.h>
#include <errno.h>

#include "runtime/sys.h"

/*
 * For a function that glibc has in two forms, name the `version` of the present one: before glibc
 * 2.36, dlsym gives the oldest. Inlined, because RTLD_NEXT depends on who asks.
 */
static inline __attribute__((always_inline)) void *next_definition(const char *name,
                                                                   const char *version)
{
    int saved_errno = errno;
    void *found = dlsym(RTLD_NEXT, name);

    if (found && version && found == dlvsym(RTLD_NEXT, name, CPU_GLIBC_BASE))
        found = dlvsym(RTLD_NEXT, name, version);
    if (!found || version)
        dlerror();
    errno = saved_errno;
    return found;
}
