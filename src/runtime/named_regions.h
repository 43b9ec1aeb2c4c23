/* Regions that end by name, on the calling thread's one stack of regions. No pause hides them. */
#pragma once

#include "format/wire.h"

void named_regions_begin(const char *text, const struct wire_argument *arguments, size_t count);
/* Ends the innermost region of this name, and those inside it. With none open, only tells so. */
void named_regions_end(const char *text, const struct wire_argument *arguments, size_t count);
/* For a region that ends by another key than its name. The caller sends its begin. */
void named_regions_open(uint64_t key);
void named_regions_close(uint64_t key, const struct wire_argument *arguments, size_t count);
