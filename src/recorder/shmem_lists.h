/* Checks the lists of OpenSHMEM calls to trace. */
#pragma once

#include "settings/settings.h"

int shmem_lists_check(const struct settings *settings);
