#include "analysis/code_kinds.h"

#include "base/text.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool has_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

/* A project may have such a name too, but not these folders right under it. */
static bool is_in_conda(const char *path)
{
    for (const char *const *root = LIST("conda/", "conda3/", "/miniforge3/", "mamba/"); *root;
         root++)
        for (const char *at = path; (at = strstr(at, *root)); at++)
            if (text_starts_with_any(at + strlen(*root), LIST("bin/", "lib/", "envs/", "pkgs/")))
                return true;
    return false;
}

bool code_is_installed(const char *path)
{
    /* Python's frozen modules and generated code have names such as <string>. */
    return text_starts_with_any(path, LIST("/usr/lib", "/usr/bin/", "/usr/sbin/", "/usr/share/",
                                           "/lib/", "/lib64/", "/bin/", "/sbin/", "/usr/local/cuda",
                                           "/opt/rocm", "/opt/intel/", "/opt/nvidia/", "/opt/cray/",
                                           "/nix/store/", "<")) ||
           has_any(path, LIST("/site-packages/", "/dist-packages/", "/lib/python3.",
                              "/lib64/python3.", "/torchinductor_", "/opt/spack/")) ||
           is_in_conda(path);
}

static enum code_kind kind_of_module(const struct function *function)
{
    const char *path = function->module, *file = basename(path);

    if (text_starts_with(file, OUR_LIBRARIES) || strstr(path, "/lib/sonde/"))
        return function->is_python ? CODE_RUNTIME : CODE_SONDE;
    if (text_starts_with(path, IMPORT_MODULES))
        return CODE_OUT_OF_REACH;
    if (function->is_python)
        return code_is_installed(path) ? CODE_INSTALLED : CODE_OWN;
    if (text_starts_with(file, "libsonde.so"))
        return CODE_SONDE;
    if (text_starts_with_any(file,
                             LIST("libmpi.", "libmpi_", "libmpich", "libmpifort", "libopen-pal",
                                  "libpmi", "mca_", "libucp.", "libuct", "libucs.", "libfabric",
                                  "liboshmem", "libcuda.", "libcudart", "libcupti", "libnccl",
                                  "libamdhip", "libhsa-runtime", "librccl")))
        return CODE_OUT_OF_REACH;
    if (text_starts_with_any(file, LIST("libgomp", "libomp.", "libomp-", "libiomp")))
        return CODE_SYNCHRONISING;
    if (*path != '/' ||
        text_starts_with_any(file, LIST("libc.so", "libc-2", "libm.so", "libm-2", "libmvec",
                                        "ld-linux", "ld-2", "libpthread", "libdl.", "libgcc_s",
                                        "libstdc++", "libc++", "libgfortran", "libjemalloc",
                                        "libtcmalloc", "libpython", "python3", "libjvm")))
        return CODE_RUNTIME;
    return code_is_installed(path) ? CODE_INSTALLED : CODE_OWN;
}

static enum code_kind kind_of(const struct function *function, enum code_kind of_module)
{
    const char *name = function->name;

    if (function->is_python || of_module == CODE_SONDE)
        return of_module;
    if (!strcmp(name, PROBES_FRAME))
        return CODE_SONDE;
    if (text_starts_with_any(name, LIST("MPI_", "PMPI_")))
        return CODE_OUT_OF_REACH;
    if (of_module == CODE_RUNTIME &&
        has_any(name, LIST("pthread_mutex_", "pthread_spin_", "pthread_rwlock_", "pthread_cond_",
                           "pthread_barrier_", "sem_wait", "sched_yield", "futex", "lll_lock")))
        return CODE_SYNCHRONISING;
    if (of_module <= CODE_OWN &&
        (!strcmp(name, "_start") || text_starts_with_any(name, LIST("std::", "void std::"))))
        return CODE_RUNTIME;
    return of_module;
}

enum code_kind *code_kinds_of(const struct run *run)
{
    enum code_kind *kinds = must_calloc(run->functions.count, sizeof(*kinds));
    struct map of_modules = {0}; /* plus one, by the address of the interned path */

    for (size_t id = 0; id < run->functions.count; id++) {
        const struct function *function = &run->functions.items[id];
        uint64_t key = (uintptr_t)function->module;

        if (!map_get(&of_modules, key))
            map_put(&of_modules, key, 1 + kind_of_module(function));
        kinds[id] = kind_of(function, map_get(&of_modules, key) - 1);
    }
    map_free(&of_modules);
    return kinds;
}
