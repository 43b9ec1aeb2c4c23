/* sonde counters --list-avail: each GPU's counters, in rocprofv3's blocks. */
#pragma once

#include "settings/settings.h"

int counters_list(const struct settings *settings);
