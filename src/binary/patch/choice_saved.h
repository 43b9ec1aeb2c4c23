/* The functions in lists that sonde instrument or rocprof-sys-instrument saved, as JSON or XML. */
#pragma once

#include "base/strset.h"

struct saved_functions {
    struct strset keys;
    uint32_t count;
};

/* A folder stands for the `instrumented` list in it. */
int saved_functions_read(struct saved_functions *saved, const char *path);
bool saved_functions_include(struct saved_functions *saved, const char *module,
                             const char *function);
void saved_functions_free(struct saved_functions *saved);
