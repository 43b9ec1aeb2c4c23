/* What the parts of sonde avail share. */
#pragma once

#include <stdio.h>

#include "settings/settings.h"

enum avail_option {
    SETTINGS,
    COMPONENT_LIST,
    COUNTER_LIST,
    ALL,
    ADVANCED,
    CATEGORY_LIST,
    KEYS,
    EXPAND_KEYS,
    DOMAIN_LIST,
    OPERATION_LIST,
    SCHEMA,
    AVAILABLE,
    FILTER,
    CATEGORY_FILTER,
    IGNORE_CASE,
    ALPHABETICAL,
    BRIEF,
    DESCRIPTION,
    ID_COLUMN,
    TYPE_COLUMN,
    FILE_COLUMN,
    CATEGORY_COLUMN,
    COLUMN_WIDTH,
    TOTAL_WIDTH,
    GENERATE,
    CONFIG_FORMAT,
    FORCE,
    OUTPUT,
    TAG,
    MARKDOWN,
    CSV,
    CSV_SEPARATOR,
    VERSION,
    IGNORED_SWITCHES,
    IGNORED_VALUES,
    OPTION_COUNT
};

struct avail_request {
    bool has[OPTION_COUNT];
    text_vec values[OPTION_COUNT];
    struct settings settings;
    FILE *out;
};

static inline const char *avail_value(const struct avail_request *request, enum avail_option option,
                                      const char *fallback)
{
    return request->values[option].count ? *vec_last(&request->values[option]) : fallback;
}

/* Whether the filters, whose patterns must be valid, keep this setting. */
bool avail_keeps_setting(const struct avail_request *request, enum setting_id id);
int avail_print_lists(const struct avail_request *request);
int avail_write_configs(const struct avail_request *request);
