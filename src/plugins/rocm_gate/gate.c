/*
 * Brings in rocprofiler-sdk and our client of it, when a library of the SDK's own ROCm starts.
 * Naming the client in ROCP_TOOL_LIBRARIES instead would force the SDK, and the HSA that it links,
 * on a program that has brought another ROCm; and HIP aborts if the SDK then fails to load.
 * Once they are in, rocprofiler-register would hand that SDK the tables of any ROCm's library.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/plugin.h"

#define WHAT "AMD GPU activity"
#define REGISTER "rocprofiler_register_library_api_table"
#define REGISTER_FOUND_NO_TOOLS 1

typedef int register_function(const char *name, void *import, uint32_t version, void **tables,
                              uint64_t count, void *id);

static _Atomic enum verdict { UNDECIDED, ADMITTED, DECLINED } verdict;
static _Atomic bool had_own_tool;

static bool is_in_one_folder(const char *first, const char *second)
{
    char *a = realpath(first, NULL), *b = realpath(second, NULL);
    size_t size = a ? (size_t)(strrchr(a, '/') - a) + 1 : 0;
    bool is = a && b && !strncmp(a, b, size) && !strchr(b + size, '/');

    free(a);
    free(b);
    return is;
}

static bool may_use_sdk(const char *caller, const char *sdk)
{
    const char *chosen = getenv("ROCPROFILER_REGISTER_LIBRARY");

    /* rocprofiler-register loads a chosen SDK whatever we do. */
    return (chosen && !strcmp(chosen, sdk)) || is_in_one_folder(caller, sdk);
}

static PRINTF_LIKE(2, 3) void decline(const struct sonde_runtime *runtime, const char *format, ...)
{
    char *why;
    va_list args;

    va_start(args, format);
    if (vasprintf(&why, format, args) >= 0) {
        runtime->note(true, WHAT, why,
                      "set ROCPROFILER_REGISTER_LIBRARY to the librocprofiler-sdk.so of the "
                      "program's own ROCm");
        free(why);
    }
    va_end(args);
}

/* The SDK comes first: a visible rocprofiler_configure with no SDK aborts the program. */
static void admit(const struct sonde_runtime *runtime)
{
    had_own_tool = dlsym(RTLD_DEFAULT, "rocprofiler_configure");
    if (!dlopen(runtime->settings->rocm_sdk, RTLD_LAZY | RTLD_GLOBAL) ||
        !dlopen(runtime->settings->rocm_tool, RTLD_LAZY | RTLD_GLOBAL)) {
        decline(runtime, "%s", dlerror());
        verdict = DECLINED;
    }
}

/* Then every library meets the first SDK in the process, with or without us. */
static bool user_has_tool(void)
{
    const char *named = getenv("ROCP_TOOL_LIBRARIES");

    return had_own_tool || (named && *named);
}

/* The first library decides whether the SDK comes in. False if this one must be kept from it. */
static bool may_register(const char *caller)
{
    static const char *_Atomic last_noted;
    const struct sonde_runtime *runtime = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;
    /* A forked child that is not profiled has its parent's SDK all the same. */
    static const char *_Atomic sdk;

    if (runtime)
        sdk = runtime->settings->rocm_sdk;
    if (!sdk)
        return true;

    bool fits = may_use_sdk(caller, sdk);
    enum verdict before = UNDECIDED;
    atomic_compare_exchange_strong(&verdict, &before, fits && runtime ? ADMITTED : DECLINED);
    if (fits && runtime && before == UNDECIDED)
        admit(runtime);
    if (fits || before == DECLINED || (before == ADMITTED && user_has_tool()))
        return true;
    /* HIP registers twice. */
    if (runtime && atomic_exchange(&last_noted, caller) != caller)
        decline(runtime, "%s is not from the ROCm of %s, and two in one process can abort it",
                caller, sdk);
    return before == UNDECIDED;
}

/* A library that Python loads has its own scope, which RTLD_NEXT does not search. */
static register_function *find_real(const char *caller)
{
    register_function *real = dlsym(RTLD_NEXT, REGISTER);
    void *library = real ? NULL : dlopen(caller, RTLD_LAZY | RTLD_NOLOAD);

    return library ? (register_function *)dlsym(library, REGISTER) : real;
}

/* HIP, HSA, ROCTx and RCCL each call this as they start. Alone, they find no tools. */
EXPORT register_function rocprofiler_register_library_api_table;
EXPORT int rocprofiler_register_library_api_table(const char *name, void *import, uint32_t version,
                                                  void **tables, uint64_t count, void *id)
{
    int saved_errno = errno;
    Dl_info place;
    bool is_placed = dladdr(__builtin_return_address(0), &place);
    register_function *real = find_real(is_placed ? place.dli_fname : NULL);

    if (real == rocprofiler_register_library_api_table ||
        (real && !may_register(is_placed ? place.dli_fname : "code with no file")))
        real = NULL;
    /* The program's next dlerror must not be about our search. */
    dlerror();
    errno = saved_errno;
    return real ? real(name, import, version, tables, count, id) : REGISTER_FOUND_NO_TOOLS;
}
