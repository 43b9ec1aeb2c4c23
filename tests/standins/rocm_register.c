/* A stand-in for rocprofiler-register, which loads the SDK if there is a tool, or else aborts. */
#include <dlfcn.h>
#include <stdlib.h>

#include "rocm.h"

#define ENTRY_POINT "rocprofiler_set_api_table"

int rocprofiler_register_library_api_table(const char *name, void *import, uint32_t version,
                                           void **tables, uint64_t count, void *id)
{
    const char *chosen = getenv("ROCPROFILER_REGISTER_LIBRARY");

    (void)name, (void)import, (void)version, (void)count, (void)id;
    if (!chosen && !getenv("ROCP_TOOL_LIBRARIES") && !dlsym(RTLD_DEFAULT, "rocprofiler_configure"))
        return 1;
    if (!dlsym(RTLD_DEFAULT, ENTRY_POINT) &&
        !dlopen(chosen ? chosen : "librocprofiler-sdk.so", RTLD_LAZY | RTLD_GLOBAL))
        abort();
    *tables = ((void *(*)(void))dlsym(RTLD_DEFAULT, ENTRY_POINT))();
    return 0;
}
