/* Which GPU events the settings ask for. */
#pragma once

#include "format/wire.h"
#include "settings/settings.h"

struct wire_gpu gpu_choice_resolve(const struct settings *settings);
