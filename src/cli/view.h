/* What sonde report and sonde export share: both open a run and write it in some format. */
#pragma once

#include "cli/options.h"

/* Both commands have the options up to the last filter; only report has the rest. */
enum {
    OPTION_FORMAT,
    OPTION_OUTPUT,
    OPTION_PID,
    OPTION_RANKS,
    OPTION_THREAD,
    OPTION_REGION,
    OPTION_FROM,
    OPTION_TO,
    OPTION_VIEW,
    OPTION_FUNCTION,
    OPTION_ROWS,
    OPTION_MIN_SHARE,
    OPTION_DEPTH,
};

#define SHARED_OPTIONS \
    [OPTION_OUTPUT] = {"-o --output", "FILE", .help = "write here, not to standard output"}, \
    [OPTION_PID] = {"--pid", "LIST", .help = "only these processes, such as 4242,4250"}, \
    [OPTION_RANKS] = {"--ranks", "LIST", .help = "only these ranks, such as 0,2,4-7"}, \
    [OPTION_THREAD] = {"--thread", "ID|NAME", .help = "only this thread; may be repeated"}, \
    [OPTION_REGION] = {"--region", "NAME", \
                       .help = "only what happens inside this region; may be repeated"}, \
    [OPTION_FROM] = {"--from", "SECONDS", .help = "leave out what came before this"}, \
    [OPTION_TO] = {"--to", "SECONDS", .help = "leave out what came after this"}

struct view {
    const char *command, *usage;
    const char *formats; /* separated by spaces; the first is the default */
    const struct option *options;
    size_t option_count;
};

int view_main(const struct view *view, char **words);
