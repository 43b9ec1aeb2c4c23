/* Drives libotf2, one location at a time. */
#pragma once

#include "export/otf2/events.h"

/* Writes NAME.otf2, NAME.def and NAME/ in `folder`. The message of an error has only its cause. */
int otf2_write_archive(struct otf2_events *events, const char *folder, const char *name);
