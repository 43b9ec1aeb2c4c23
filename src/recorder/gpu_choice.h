/* Which GPU events the settings ask for. */
#pragma once

#include "format/wire.h"
#include "settings/settings.h"

/* A domain's three lists of patterns follow one another in the table of settings. */
enum operation_list {
    OPERATIONS_ONLY,
    OPERATIONS_EXCLUDED,
    OPERATIONS_WITH_STACK,
    OPERATION_LISTS
};

struct wire_gpu gpu_choice_resolve(const struct settings *settings);
/* The setting with one of a domain's lists. */
enum setting_id gpu_choice_list(enum gpu_domain domain, enum operation_list list);
