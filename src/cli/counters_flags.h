/* The flags of sonde counters, which are rocprofv3's. */
#pragma once

#include "settings/settings.h"

/* What the command line asks for, besides settings. */
struct counters_request {
    const char *command;       /* as the user called it */
    const char *folder, *name; /* of the results, with keys */
    char **program;            /* empty if there is none */
    text_vec spelt;            /* the flags as they were understood */
    bool wants_json, wants_pftrace, wants_otf2, wants_rocpd;
    bool wants_help, wants_version, wants_list;
};

int counters_flags_parse(char **words, struct settings *settings, struct counters_request *request);
void counters_flags_print_help(const char *command);
