/* The recorder: a process beside the programs that does all the work that need not be in them. */
#pragma once

#include "format/wire.h"
#include "recorder/nodes.h"
#include "settings/settings.h"

/* Runs until the last launcher is done, in a process that has been forked for it. */
__attribute__((noreturn)) void recorder_run(const struct settings *settings,
                                            const struct wire_settings *wire,
                                            const struct run_place *place, int launcher_fd,
                                            int listener);
