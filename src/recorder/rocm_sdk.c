#include "recorder/rocm_sdk.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "devices/amd/sdk.h"

/* The function that HIP's rocprofiler-register calls. */
#define ENTRY_POINT "rocprofiler_set_api_table"
#define LOADS "+"

/* In a child, since loading it runs much of AMD's code. Gives NULL, or the reason why not.
 * A bare name is replaced by the path that the loader took. */
static char *try_loading(char **path)
{
    char answer[PATH_MAX + 1024] = "";
    int ends[2];

    if (pipe2(ends, O_CLOEXEC))
        return must_strdup(strerror(errno));

    pid_t child = fork();
    if (child == 0) {
        void *library = dlopen(*path, RTLD_LAZY);
        void *entry = library ? dlsym(library, ENTRY_POINT) : NULL;
        Dl_info place;
        const char *text = entry && dladdr(entry, &place) ? place.dli_fname : dlerror();

        _exit(!text || dprintf(ends[1], "%s%s", entry ? LOADS : "", text) < 0);
    }
    close(ends[1]);

    ssize_t size = TEMP_FAILURE_RETRY(read(ends[0], answer, sizeof(answer) - 1));
    close(ends[0]);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    if (size <= 0)
        return must_format("%s: loading it ends the process", *path);
    if (!text_starts_with(answer, LOADS))
        return must_strdup(answer);
    if (!strchr(*path, '/')) {
        free(*path);
        *path = must_strdup(answer + strlen(LOADS));
    }
    return NULL;
}

const struct rocm_sdk *rocm_sdk_find(void)
{
    static struct rocm_sdk sdk;
    static bool has_looked;

    if (has_looked)
        return &sdk;
    has_looked = true;
    sdk.path = rocm_sdk_locate();
    sdk.failure = sdk.path ? try_loading(&sdk.path) : NULL;
    if (sdk.failure) {
        free(sdk.path);
        sdk.path = NULL;
    }
    return &sdk;
}

struct listing {
    struct rocp_functions sdk;
    FILE *out;
};

static int print_operation(uint32_t kind, int32_t operation, void *data)
{
    const struct listing *listing = data;
    const char *name = NULL;

    if (!listing->sdk.query_callback_tracing_kind_operation_name(kind, operation, &name, NULL) &&
        name && !text_ends_with(name, "_NONE"))
        text_print_line(listing->out, "%s", name);
    return 0;
}

/* A domain is the SDK's kind in small letters, unless it stands for several. */
static const char *kinds_of(const char *domain)
{
    static const char *const groups[][2] = {
        {"hip_api", "hip_runtime_api hip_compiler_api"},
        {"hsa_api", "hsa_core_api hsa_amd_ext_api hsa_image_ext_api hsa_finalize_ext_api"},
        {"marker_api", "marker_core_api marker_control_api"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
        if (!strcmp(domain, groups[i][0]))
            return groups[i][1];
    return domain;
}

int rocm_sdk_print_operations(FILE *out, const char *domain)
{
    const struct rocm_sdk *found = rocm_sdk_find();
    void *library = found->path ? dlopen(found->path, RTLD_LAZY) : NULL;
    struct listing listing = {.out = out};
    bool is_whole = library, is_known = false;

#define X(result, name, ...) \
    is_whole = is_whole && (listing.sdk.name = dlsym(library, "rocprofiler_" #name));
    ROCP_FUNCTIONS(X)
#undef X
    if (!is_whole)
        return error_set(ENOENT,
                         "the operations' names come from AMD's rocprofiler-sdk, and %s; set "
                         "ROCM_PATH to an installation of ROCm 7",
                         library          ? "this one is too old"
                         : found->failure ? found->failure
                                          : "there is none");

    text_vec names = text_split(kinds_of(domain), " ");
    vec_each (name, &names) {
        for (char *letter = *name; *letter; letter++)
            *letter = (char)toupper(*letter);

        uint32_t kind = rocp_find_kind(listing.sdk.query_callback_tracing_kind_name, *name);
        if (kind)
            listing.sdk.iterate_callback_tracing_kind_operations(kind, print_operation, &listing);
        is_known |= kind != 0;
    }
    text_vec_free(&names);
    return is_known ? 0
                    : error_set(ENOENT,
                                "this rocprofiler-sdk has no calls in the domain %s; "
                                "--list-domains shows the others",
                                domain);
}
