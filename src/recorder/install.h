/* Finds Sonde's libraries from where the command is, so that an installation can be moved. */
#pragma once

#include "format/wire.h"
#include "settings/settings.h"

/* What the runtime needs to know, with every path and default worked out. */
int install_resolve_settings(const struct settings *settings, struct wire_settings *wire);
bool install_has_nvidia_driver(void);
/* A path to lib/sonde that can stand in a list such as LD_PRELOAD. */
int install_find_libraries(char folder[PATH_MAX]);
