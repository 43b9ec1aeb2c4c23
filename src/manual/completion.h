/*
 * The table that the scripts in share/completions read. Each row is a word, quoted so that bash,
 * zsh and fish all take it:
 *
 *   COMMANDS|FLAG|TAKES|CHOICES|HELP
 *
 * TAKES is file, folder or word; optional, for a value that needs an equals sign; program, for the
 * `--` that one follows; or empty. The commands themselves are the flags of the command `sonde`.
 */
#pragma once

#include <stdio.h>

#include "manual/help.h"

/* `share` is the folder with the presets and the groups. */
void completion_put_table(FILE *out, const helps *commands, const char *share);
