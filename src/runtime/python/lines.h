/* Reads CPython's tables of lines, of which there are three formats. */
#pragma once

#include "base/cursor.h"

/* `offset` counts bytes of instructions. One with no line of its own gets the last before it. */
int64_t python_line_at(unsigned minor, struct cursor table, int64_t first_line, int64_t offset);
