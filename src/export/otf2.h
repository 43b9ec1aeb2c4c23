/* A run as an OTF2 archive, for Vampir and Scalasca. */
#pragma once

#include "analysis/replay.h"

/* Loads libotf2, which only this format needs. */
int otf2_load(void);
/*
 * `path` is the anchor file if it ends in .otf2, and otherwise a folder for traces.otf2. The anchor
 * appears only once the archive is whole, and nothing is ever replaced.
 */
int export_otf2(struct run *run, const struct selection *selection, bool has_samples,
                const char *path);
