/* One line of progress on standard error, if that is a terminal and the work has taken a second. */
#pragma once

#include "base/common.h"

void progress_silence(void);
void progress_begin(const char *activity);
/* With a total of 0, shows the time taken in place of a percentage. */
void progress_update(uint64_t done, uint64_t total);
void progress_end(void);
