/* Finds the functions of the SDK that called us, and its kinds and operations by their names. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "plugins/rocm/rocm.h"

#define WHAT "AMD GPU activity"
#define USE_A_KNOWN_SDK "use the rocprofiler-sdk of ROCm 7, or report this with your ROCm version"
#define MOST_NAMED_OPERATIONS 64

struct rocp_functions sdk;
static void *library;

static void note_lack(const char *name)
{
    char why[256];

    snprintf(why, sizeof(why), "this rocprofiler-sdk has no %s", name);
    runtime->note(true, WHAT, why, USE_A_KNOWN_SDK);
}

void *sdk_find(const char *name)
{
    void *function = dlsym(library, name);

    /* The program's next dlerror must not be about our search. */
    dlerror();
    return function;
}

/* A process can hold several SDKs, and they need not be in the global scope. */
bool sdk_load(const void *caller)
{
    Dl_info place;
    const char *missing = NULL;

    library =
        dladdr(caller, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : RTLD_DEFAULT;
#define X(result, name, ...) \
    sdk.name = sdk_find("rocprofiler_" #name); \
    missing = sdk.name ? missing : "rocprofiler_" #name;
    ROCP_FUNCTIONS(X)
#undef X
    if (missing)
        note_lack(missing);
    return !missing;
}

void sdk_note_refusal(int status, const char *what, const char *action, const char *fix)
{
    const char *reason = sdk.get_status_string(status);
    char why[512];

    snprintf(why, sizeof(why), "rocprofiler-sdk would not %s (%s)", action,
             reason ? reason : "no reason");
    runtime->note(true, what, why, fix);
}

bool sdk_succeeded(int status, const char *action)
{
    if (status != ROCP_OK)
        sdk_note_refusal(status, WHAT, action, "run no other GPU profiler at the same time");
    return status == ROCP_OK;
}

uint32_t sdk_kind(rocp_kind_name *query, const char *name)
{
    uint32_t kind = rocp_find_kind(query, name);

    if (!kind)
        note_lack(name);
    return kind;
}

int32_t sdk_operation(rocp_operation_name *query, uint32_t kind, const char *name)
{
    for (int32_t operation = 0; kind && operation < MOST_NAMED_OPERATIONS; operation++) {
        const char *found = NULL;

        if (query(kind, operation, &found, NULL) == ROCP_OK && found && !strcmp(found, name))
            return operation;
    }
    if (kind)
        note_lack(name);
    return -1;
}

const void *sdk_payload(const void *payload, size_t size)
{
    static _Atomic bool has_noted;

    if (payload && *(const uint64_t *)payload >= size)
        return payload;
    runtime->lost(1);
    if (!atomic_exchange(&has_noted, true))
        runtime->note(true, WHAT, "rocprofiler-sdk gave records that are shorter than in ROCm 7",
                      USE_A_KNOWN_SDK);
    return NULL;
}

void sdk_trace(uint64_t context, uint32_t kind, rocp_on_call *on_call, void *data)
{
    if (kind)
        sdk_succeeded(sdk.configure_callback_tracing_service(context, kind, NULL, 0, on_call, data),
                      "trace calls");
}
