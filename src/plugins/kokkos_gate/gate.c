/*
 * Names our tool when Kokkos asks the environment for one. Setting its variables instead would
 * show: Kokkos 4 warns of the one that Kokkos 3 needs, a Kokkos with no dlopen warns of both, and
 * either stops if its command line names another tool.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plugins/forward/segment.h"
#include "runtime/next.h"
#include "runtime/plugin.h"

#define OLD_VARIABLE "KOKKOS_PROFILE_LIBRARY"
#define NEW_VARIABLE "KOKKOS_TOOLS_LIBS"
#define TOOL_FLAG "--kokkos-tools-lib"
#define WHAT "Kokkos kernels and regions"
/* Texts in Kokkos's own file, which tell it from others who ask, and say what it can do. */
#define LOADS_TOOLS "Unable to load KokkosP library"
#define ANNOUNCES_TOOLS "KokkosP: Library Loaded"

static char *(*_Atomic next_getenv)(const char *);
static bool has_tool_flag;

/* Allocators and sanitizers ask before any constructor has run, when dlsym is not safe. */
static char *look_up(const char *name)
{
    if (likely(next_getenv))
        return next_getenv(name);
    for (char **entry = environ; *name && entry && *entry; entry++) {
        size_t same = 0;

        while (name[same] && name[same] == (*entry)[same])
            same++;
        if (!name[same] && (*entry)[same] == '=')
            return *entry + same + 1;
    }
    return NULL;
}

static bool holds(struct segment constants, const char *text)
{
    return memmem((const void *)constants.start, constants.size, text, strlen(text));
}

/* `name` is one of Kokkos's variables, and `value` what the environment has for it. */
static char *choose_tool(const char *name, char *value)
{
    const struct sonde_runtime *runtime = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;
    struct segment constants = segment_of(name);

    if (!runtime || !holds(constants, LOADS_TOOLS) ||
        (!strcmp(name, OLD_VARIABLE) && holds(constants, NEW_VARIABLE)))
        return value;

    const char *ours = runtime->settings->parallel.kokkos_tool;
    const char *theirs = value                            ? value
                         : holds(constants, NEW_VARIABLE) ? look_up(OLD_VARIABLE)
                                                          : NULL;
    if (has_tool_flag || theirs) {
        if (!theirs || !strstr(theirs, strrchr(ours, '/')))
            runtime->note(false, WHAT,
                          "the program has a Kokkos tool of its own, and Kokkos takes one",
                          "run it without " NEW_VARIABLE ", " OLD_VARIABLE " and " TOOL_FLAG "s");
        return value;
    }
    if (holds(constants, ANNOUNCES_TOOLS)) {
        runtime->note(false, WHAT, "this Kokkos prints a line when it loads a tool",
                      "set " OLD_VARIABLE " to Sonde's lib/sonde/libsonde-kokkos.so");
        return value;
    }
    return (char *)ours;
}

EXPORT char *wrap_getenv(const char *name) __asm__("getenv");
EXPORT char *wrap_getenv(const char *name)
{
    char *value = look_up(name);

    if (likely(*name != 'K') ||
        (strcmp(name, OLD_VARIABLE) != 0 && strcmp(name, NEW_VARIABLE) != 0))
        return value;
    return choose_tool(name, value);
}

/* Kokkos takes its flags out of the arguments before it reads the environment. */
__attribute__((constructor)) static void start(int count, char **arguments)
{
    for (int i = 1; i < count && arguments[i]; i++)
        has_tool_flag |= !strncmp(arguments[i], TOOL_FLAG, strlen(TOOL_FLAG));
    next_getenv = next_definition("getenv", NULL);
}
