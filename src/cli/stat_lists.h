/* What sonde stat says without a program: its groups, one group in full, and the GPUs' events. */
#pragma once

#include "cli/stat_flags.h"

/* Prints whichever of the three the request asks for. */
int stat_lists_print(const struct stat_request *request, const struct settings *settings,
                     FILE *out);
