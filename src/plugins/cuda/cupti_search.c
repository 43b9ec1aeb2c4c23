/* Finds a libcupti. A machine often has several, and the program's own fits it best. */
#include "plugins/cuda/cupti_search.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/common.h"

#define OLDEST_MAJOR 12
#define NEWEST_MAJOR 13

struct loaded {
    const char *name;
    char path[PATH_MAX];
};

static int match_loaded(struct dl_phdr_info *library, size_t size, void *search)
{
    struct loaded *loaded = search;

    (void)size;
    if (strncmp(basename(library->dlpi_name), loaded->name, strlen(loaded->name)) != 0)
        return 0;
    snprintf(loaded->path, sizeof(loaded->path), "%s", library->dlpi_name);
    return 1;
}

static void *open_in(const char *folder, const char *below, int major)
{
    char path[2 * PATH_MAX];

    snprintf(path, sizeof(path), "%s%slibcupti.so.%d", folder, below, major);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* Beside the program's libcudart: in a toolkit, a conda environment or NVIDIA's Python wheels. */
static void *open_beside_cudart(int major)
{
    static const char *const places[] = {"/", "/../extras/CUPTI/lib64/", "/../../cuda_cupti/lib/"};
    struct loaded cudart = {.name = "libcudart"};
    void *library = NULL;

    if (!dl_iterate_phdr(match_loaded, &cudart) || !strchr(cudart.path, '/'))
        return NULL;
    *strrchr(cudart.path, '/') = '\0';
    for (size_t i = 0; !library && i < ARRAY_SIZE(places); i++)
        library = open_in(cudart.path, places[i], major);
    return library;
}

static void *open_installed(int major)
{
    static const char *const places[] = {"/lib64/", "/extras/CUPTI/lib64/", "/lib/"};
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CUDA_ROOT"),
                              getenv("CONDA_PREFIX"), "/usr/local/cuda"};
    void *library = open_in("", "", major);

    for (size_t i = 0; i < ARRAY_SIZE(toolkits); i++)
        for (size_t j = 0; !library && toolkits[i] && j < ARRAY_SIZE(places); j++)
            library = open_in(toolkits[i], places[j], major);
    return library;
}

/* A CUPTI of a later major version than the driver does not work. */
static int newest_usable_major(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    int (*get_version)(int *) = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
    int version;

    return get_version && !get_version(&version) ? MIN(version / 1000, NEWEST_MAJOR) : NEWEST_MAJOR;
}

void *cupti_open(const char *chosen)
{
    struct loaded loaded = {.name = "libcupti"};
    void *library = NULL;

    if (*chosen)
        return dlopen(chosen, RTLD_NOW | RTLD_LOCAL);
    if (dl_iterate_phdr(match_loaded, &loaded))
        return dlopen(loaded.path, RTLD_NOW | RTLD_NOLOAD);

    int newest = newest_usable_major();
    for (int major = newest; !library && major >= OLDEST_MAJOR; major--)
        library = open_beside_cudart(major);
    for (int major = newest; !library && major >= OLDEST_MAJOR; major--)
        library = open_installed(major);
    return library;
}
