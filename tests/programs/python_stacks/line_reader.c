/* The runtime's reader of line tables, for ctypes. */
#include "runtime/python/lines.h"

int line_at(unsigned minor, const char *table, int size, int first_line, int offset)
{
    return (int)python_line_at(minor, cursor_over(table, (size_t)size), first_line, offset);
}
