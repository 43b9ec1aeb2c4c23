/* The part of sonde run that other commands end with. */
#pragma once

#include "cli/run_flags.h"
#include "settings/path_keys.h"
#include "settings/preset.h"

/* Such as --help, whose answer is printed in place of a run. */
bool run_asks_question(const struct run_request *request);
int run_answer_question(const struct run_request *request, const struct settings *settings);

/* What is known of the program before it starts. The facts borrow `command`. */
struct path_facts run_facts_of(const struct settings *settings, char **program, text_vec *command);
/* The settings are resolved. It returns, with an exit status, only if the program did not start. */
int run_program(struct settings *settings, const struct preset *preset, char **program);

/* For a command with outputs of its own. If they fail, a program's status of 0 becomes 2. */
struct run_ending {
    bool keeps_stdout;
    /* Called by the last launcher, in place of writing the usual outputs. */
    int (*write)(void *context, const struct settings *settings, const char *folder);
    void *context;
    /* If not NULL, called once the program runs. It must not wait. */
    void (*follow)(void *context, const char *folder);
};

int run_program_with(struct settings *settings, char **program, const struct run_ending *ending);
