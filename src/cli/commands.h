/* The commands. Each takes the words after its name, and gives the exit status. */
#pragma once

#include <stdbool.h>

#define EXIT_TROUBLE 2

/* Under rocprof-sys's names, its defaults hold, and trouble is status 1. */
extern bool called_as_rocprof;
extern bool called_as_rocprofv3;

int command_run(char **words);
int command_sample(char **words);
int command_instrument(char **words);
int command_python(char **words);
/* With python3.12 for the version "3.12", unless a flag names another. */
int command_python_version(char **words, const char *version);
int command_causal(char **words);
int command_counters(char **words);
int command_stat(char **words);
int command_avail(char **words);
int command_report(char **words);
int command_export(char **words);
int command_diff(char **words);
int command_doctor(char **words);
int command_watch(char **words);

/* Prints the last error as one line, and gives the exit status for it. */
int complain(void);
