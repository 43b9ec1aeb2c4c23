/* The parts of the man pages, in roff. The templates in share/man hold the rest. */
#pragma once

#include <stdio.h>

#include "manual/help.h"

/* From NAME to the notes after the options. */
void roff_put_command(FILE *out, const char *page, const struct help *help);
void roff_put_commands(FILE *out, const helps *commands);
void roff_put_settings(FILE *out);
