/* The flags of sonde causal, and the runs that they ask for. */
#pragma once

#include "cli/run_flags.h"

/* A setting that takes each of its values in turn. */
struct causal_list {
    char *flag;
    text_vec values;
};

struct causal_request {
    struct run_request run;
    struct causal_list lists[SETTING_COUNT];
    size_t iterations;
    size_t only_run; /* from 1; under a launcher, each run is started anew */
    const char *config_folder;
    bool skips_defaults;
};

int causal_flags_parse(char **words, struct settings *settings, struct causal_request *request);
void causal_flags_print_help(const struct causal_request *request, bool is_rocprof);
/* With one experiment a run, each speed-up needs a run of its own. */
void causal_flags_split_speedups(struct causal_request *request);
/* How many different runs there are, or one more than `most`. */
size_t causal_flags_count_combinations(const struct causal_request *request, size_t most);
/* Gives each listed setting its value for a run. */
void causal_flags_choose(const struct causal_request *request, size_t run,
                         struct settings *settings);
