/* The flags of sonde stat: its own, and likwid-perfctr's. */
#pragma once

#include "cli/stat_tables.h"
#include "settings/settings.h"

struct stat_request {
    char **program; /* empty if there is none */
    const char *group, *output, *recording, *event_pattern;
    struct stat_layout layout;
    uint64_t listen_ns; /* how long to count with no program */
    bool is_json, has_format, traces_kernels, keeps_recording;
    bool wants_help, wants_version, wants_groups, wants_group_help;
    struct stat_live *live; /* NULL unless the timeline is printed while the program runs */
    struct timeline_place printed;
};

/* Flags that stand for a setting set it. */
int stat_flags_parse(char **words, struct settings *settings, struct stat_request *request);
void stat_flags_print_help(void);
