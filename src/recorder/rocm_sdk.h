/* Finds AMD's rocprofiler-sdk. One that would end the program as it loads is not used. */
#pragma once

#include <stdio.h>

struct rocm_sdk {
    char *path;    /* NULL unless it loads */
    char *failure; /* the loader's words, if one is there and does not load */
};

/* Looks once. */
const struct rocm_sdk *rocm_sdk_find(void);
/* Prints the names of the operations of a ROCM_DOMAINS word, as the SDK has them. */
int rocm_sdk_print_operations(FILE *out, const char *domain);
