#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

void out_of_memory(void)
{
    fputs("sonde: out of memory; raise the limit (ulimit -v) or use a larger machine\n", stderr);
    _exit(2);
}

static void *checked(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

void *must_calloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), size));
}

void *must_realloc(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, MAX(count, 1), size));
}

char *must_strdup(const char *text)
{
    return checked(strdup(text));
}

char *must_memdup(const void *data, size_t size)
{
    char *copy = must_calloc(size + 1, 1);

    return size ? memcpy(copy, data, size) : copy;
}

char *must_vformat(const char *format, va_list args)
{
    char *text;

    if (vasprintf(&text, format, args) < 0)
        out_of_memory();
    return text;
}

char *must_format(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = must_vformat(format, args);
    va_end(args);
    return text;
}
