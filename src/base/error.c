#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[2048];

void error_describe(const char *format, ...)
{
    char next[sizeof(message)] = "";
    va_list args;

    va_start(args, format);
    vsnprintf(next, sizeof(next), format, args);
    va_end(args);
    memcpy(message, next, sizeof(message));
}

const char *error_message(void)
{
    return message;
}
