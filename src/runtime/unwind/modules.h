/*
 * Finds the loaded file that holds an address, without the loader's lock. No list is kept: the
 * loader's own is always current, and the unwinder's cache makes the question rare.
 */
#pragma once

#include <limits.h>
#include <link.h>

#include "runtime/unwind/eh_frame.h"

struct module {
    uintptr_t code_start, code_size, bias;
    struct eh_span eh_header, eh_frames;
    uint32_t name; /* in the job's table; 0 if that is full */
};

/* Room for a module's build id and path. */
struct module_scratch {
    char text[2 * 64 + 1 + PATH_MAX];
};

/* Rises before and after each dlclose, so that what was learnt of an address expires. */
extern _Atomic uint32_t modules_epoch;

void modules_prepare(const char *argv0);
/* Safe in signal handlers. */
bool modules_find(uintptr_t address, struct module *module, struct module_scratch *scratch);
