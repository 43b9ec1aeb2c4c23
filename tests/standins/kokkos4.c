/*
 * Loads a tool as Kokkos 4 does, and tells it of a copy and of a kernel on the third HIP device.
 * The argument is how many regions are around the copy. The outermost is around the kernel too.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "plugins/kokkos/kokkos_abi.h"

#define CALL(name, ...) ((__typeof__(name) *)dlsym(tool, #name))(__VA_ARGS__)

int main(int count, char **words)
{
    struct kokkos_tool_settings settings = {.requires_global_fencing = true};
    long depth = count > 1 ? strtol(words[1], NULL, 10) : 0;
    struct kokkos_space host = {"Host"};
    uint64_t id;

    if (getenv("KOKKOS_PROFILE_LIBRARY"))
        puts("that variable is deprecated");

    const char *path = getenv("KOKKOS_TOOLS_LIBS");
    if (!path)
        return 0;

    void *tool = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    if (!tool)
        return puts("Unable to load KokkosP library");
    CALL(kokkosp_init_library, 0, 20211015, 0, NULL);
    CALL(kokkosp_request_tool_settings, 1, &settings);
    if (settings.requires_global_fencing)
        puts("fenced");
    for (long i = 0; i < depth; i++)
        CALL(kokkosp_push_profile_region, "level");
    CALL(kokkosp_begin_deep_copy, host, "to", NULL, host, "from", NULL, 8);
    CALL(kokkosp_end_deep_copy, );
    for (long i = 1; i < depth; i++)
        CALL(kokkosp_pop_profile_region, );
    CALL(kokkosp_begin_parallel_for, "axpy", 3U << 24 | 2U << 17 | 1U, &id);
    CALL(kokkosp_end_parallel_for, id);
    return 0;
}
