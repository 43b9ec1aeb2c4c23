#include "devices/amd/sdk.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

#define HSA_NAME "libhsa-runtime64.so.1"
#define USE_ROCM_7 "set ROCM_PATH to an installation of ROCm 7"
#define DEEPEST_HUSH 4

struct loaded_sdk amd_sdk;
static void *library;
static Dl_info place;

static struct {
    int file, real_stderr;
    size_t depth;
    off_t starts[DEEPEST_HUSH];
} hush = {.file = -1};

/* With RTLD_NOLOAD the loader searches and runs nothing, and has an error only if it finds none. */
static bool is_on_loaders_path(void)
{
    dlerror();
    if (dlopen(ROCM_SDK_NAME, RTLD_LAZY | RTLD_NOLOAD))
        return true;

    const char *error = dlerror();
    return !error || !text_starts_with(error, ROCM_SDK_NAME ": ");
}

char *rocm_sdk_locate(void)
{
    const char *chosen = getenv("ROCPROFILER_REGISTER_LIBRARY");
    const char *roots[] = {getenv("ROCM_PATH"), "/opt/rocm"};

    if (chosen && *chosen)
        return must_strdup(chosen);
    if (is_on_loaders_path())
        return must_strdup(ROCM_SDK_NAME);
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
        char *wanted = roots[i] ? must_format("%s/lib/" ROCM_SDK_NAME, roots[i]) : NULL;
        char *path = wanted ? realpath(wanted, NULL) : NULL;

        free(wanted);
        if (path)
            return path;
    }
    return NULL;
}

void amd_sdk_hush(void)
{
    if (hush.file < 0)
        hush.file = memfd_create("rocprofiler-sdk's log", MFD_CLOEXEC);
    hush.starts[hush.depth] = lseek(hush.file, 0, SEEK_END);
    if (hush.depth++)
        return;
    hush.real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (hush.real_stderr >= 0)
        dup2(hush.file, STDERR_FILENO);
}

const char *amd_sdk_unhush(void)
{
    static char said[1024];
    ssize_t size = pread(hush.file, said, sizeof(said) - 1, hush.starts[--hush.depth]);

    said[MAX(size, 0)] = '\0';
    if (!hush.depth && hush.real_stderr >= 0) {
        dup2(hush.real_stderr, STDERR_FILENO);
        close(hush.real_stderr);
    }
    return said;
}

const char *amd_sdk_status(int status)
{
    const char *text = amd_sdk.base.get_status_string(status);

    return text ? text : "no reason";
}

static void *find_function(const char *name, const char **missing)
{
    void *function = dlsym(library, name);

    if (!function && missing)
        *missing = name;
    return function;
}

int amd_sdk_load(const char *path)
{
    const char *missing = NULL;
    uint32_t major = 0, minor = 0, patch = 0;

    /* A warning is its only word of a device that it could not lock. */
    setenv("ROCPROFILER_LOG_LEVEL", "warning", 1);
    unsetenv("ROCPROFILER_LOG_DIR");
    unsetenv("ROCPROFILER_LIBRARY_CTOR");
    /* HSA hands its functions to the SDK that it finds in the global scope. */
    amd_sdk_hush();
    library = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
    amd_sdk_unhush();
    if (!library)
        return error_set(
            ELIBBAD, "AMD's counters need rocprofiler-sdk, which does not load (%s); " USE_ROCM_7,
            dlerror());

#define BASE(result, name, ...) amd_sdk.base.name = find_function("rocprofiler_" #name, &missing);
#define NEEDED(result, name, ...) \
    amd_sdk.counters.name = find_function("rocprofiler_" #name, &missing);
#define OPTIONAL(result, name, ...) \
    amd_sdk.counters.name = find_function("rocprofiler_" #name, NULL);
    ROCP_FUNCTIONS(BASE)
    ROCP_COUNTER_FUNCTIONS(NEEDED)
    ROCP_DEVICE_COUNTING_FUNCTIONS(NEEDED)
    ROCP_VERSION_FUNCTION(NEEDED)
    ROCP_SPM_FUNCTIONS(OPTIONAL)

    if (amd_sdk.counters.get_version && !amd_sdk.counters.get_version(&major, &minor, &patch) &&
        major != ROCP_KNOWN_MAJOR)
        return error_set(ELIBBAD,
                         "%s is rocprofiler-sdk %u.%u.%u, and counters need 1.x; " USE_ROCM_7, path,
                         major, minor, patch);
    if (missing)
        return error_set(ELIBBAD, "%s has no %s; " USE_ROCM_7, path, missing);
    dladdr(amd_sdk.counters.force_configure, &place);
    return 0;
}

/* The HSA of the SDK's own ROCm: the one that it links, or else the one beside it. */
static void *find_hsa_init(void)
{
    void *hsa_init = dlsym(library, "hsa_init");

    if (hsa_init)
        return hsa_init;

    const char *slash = strrchr(place.dli_fname, '/');
    char *beside = must_format("%.*s" HSA_NAME, slash ? (int)(slash + 1 - place.dli_fname) : 0,
                               place.dli_fname);
    void *hsa = dlopen(beside, RTLD_LAZY | RTLD_GLOBAL);

    free(beside);
    hsa = hsa ? hsa : dlopen(HSA_NAME, RTLD_LAZY | RTLD_GLOBAL);
    return hsa ? dlsym(hsa, "hsa_init") : NULL;
}

int amd_sdk_start(rocp_configure *tool)
{
    /* The user's settings for tools are meant for the program. */
    unsetenv("ROCP_TOOL_LIBRARIES");
    unsetenv("HSA_TOOLS_LIB");
    unsetenv("ROCPROFILER_REGISTER_ENABLED");
    setenv("ROCPROFILER_REGISTER_LIBRARY", place.dli_fname, 1);

    int (*hsa_init)(void) = find_hsa_init();
    if (!hsa_init)
        return error_set(ELIBBAD,
                         "AMD's counters need " HSA_NAME ", which does not load (%s); " USE_ROCM_7,
                         dlerror());

    int status = HUSHED(amd_sdk.counters.force_configure(tool));
    if (status != ROCP_OK)
        return error_set(
            EBUSY, "rocprofiler-sdk would not start (%s); take other ROCm tools out of LD_PRELOAD",
            amd_sdk_status(status));
    status = HUSHED(hsa_init());
    if (status)
        return error_set(EIO,
                         "HSA would not start (status %#x); see that rocminfo works, and that you "
                         "may open /dev/kfd",
                         (unsigned)status);
    return 0;
}
