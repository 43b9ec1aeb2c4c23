/* Chooses which instructions move with one that has a probe, and where the doors are. */
#pragma once

#include "binary/patch/draft.h"

/* If it fails, nothing has changed. */
bool windows_add_probe(struct draft *draft, struct probe probe);
/* Last: decides what the stub holds. Short gaps between windows are copied, to save two jumps. */
void windows_finish(struct draft *draft);
