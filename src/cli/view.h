/* What sonde report and sonde export share: both open a run and write it in some format. */
#pragma once

#include "cli/options.h"

/* The options of both commands start like this; export has the rest too. */
enum { VIEW_FORMAT, VIEW_OUTPUT, VIEW_FROM, VIEW_TO, VIEW_RANKS };

struct view {
    const char *command, *usage;
    const char *formats; /* separated by spaces; the first is the default */
    const struct option *options;
    size_t option_count;
};

int view_main(const struct view *view, char **words);
