/*
 * The runtime's own string functions, hidden from the program. glibc's may have been replaced by a
 * sanitizer's, which must not run in our signal handler or read the memory that we read.
 */
#include <string.h>

#include "base/common.h"

HOT void *memcpy(void *to, const void *from, size_t size)
{
    char *out = to;
    const char *in = from;

    for (; size >= 16; size -= 16, out += 16, in += 16)
        __builtin_memcpy(out, in, 16);
    for (; size >= 8; size -= 8, out += 8, in += 8)
        __builtin_memcpy(out, in, 8);
    while (size--)
        *out++ = *in++;
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    for (char *out = to; size--;)
        *out++ = (char)byte;
    return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
    const unsigned char *left = a, *right = b;

    for (; size; size--, left++, right++)
        if (*left != *right)
            return *left - *right;
    return 0;
}

size_t strlen(const char *text)
{
    size_t size = 0;

    while (text[size])
        size++;
    return size;
}
