/*
 * libsonde, which programs link with. Under the profiler, the loader binds them to the runtime's
 * functions instead. These are reached without the profiler, or through dlsym on this library.
 */
#include <dlfcn.h>
#include <sonde.h>
#include <stddef.h>

#define FUNCTIONS(X) \
    X(sonde_push, (const char *name), (name)) \
    X(sonde_pop, (void), ()) \
    X(sonde_push_site, (struct sonde_site * site), (site)) \
    X(sonde_mark, (const char *name), (name)) \
    X(sonde_counter, (const char *name, double value), (name, value)) \
    X(sonde_progress, (const char *name), (name)) \
    X(sonde_pause, (void), ()) \
    X(sonde_resume, (void), ())

#define DEFINE(name, parameters, arguments) \
    static __typeof__(name) *runtime_##name; \
    void name parameters \
    { \
        if (runtime_##name) \
            runtime_##name arguments; \
    }
FUNCTIONS(DEFINE)

extern const char sonde_runtime __attribute__((weak, visibility("default")));

__attribute__((constructor)) static void find_runtime(void)
{
    Dl_info where;
    void *runtime = &sonde_runtime && dladdr(&sonde_runtime, &where)
                        ? dlopen(where.dli_fname, RTLD_NOW | RTLD_NOLOAD)
                        : NULL;

#define FIND(name, parameters, arguments) runtime_##name = runtime ? dlsym(runtime, #name) : NULL;
    FUNCTIONS(FIND)
}
