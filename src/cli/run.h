/* The part of sonde run that other commands end with. */
#pragma once

#include "settings/path_keys.h"
#include "settings/preset.h"

/* What is known of the program before it starts. The facts borrow `command`. */
struct path_facts run_facts_of(const struct settings *settings, char **program, text_vec *command);
/* The settings are resolved. It returns, with an exit status, only if the program did not start. */
int run_program(struct settings *settings, const struct preset *preset, char **program);
