/* Who took part in a job: which processes only start the ranks, and which ranks are missing. */
#pragma once

#include "analysis/run.h"

/*
 * Once the definitions are loaded. Keeps each launch once, sets `is_launcher`, and adds a note if
 * ranks are missing.
 */
void roster_check(struct run *run);
