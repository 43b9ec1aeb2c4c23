#include "recorder/gpu_filter.h"

#include "base/error.h"
#include "base/text.h"

static int compile(struct operation_patterns *patterns, const struct settings *settings,
                   enum setting_id id)
{
    text_vec list = text_split(setting_text(settings, id), ",");
    char *any = text_join(&list, "|"), why[128];
    int code =
        list.count ? regcomp(&patterns->regex, any, REG_EXTENDED | REG_ICASE | REG_NOSUB) : 0;

    patterns->is_set = list.count && !code;
    text_vec_free(&list);
    free(any);
    if (!code)
        return 0;
    regerror(code, &patterns->regex, why, sizeof(why));
    return error_set(EINVAL, "%s is no list of POSIX extended regular expressions (%s); correct %s",
                     setting_text(settings, id), why, settings->values[id].origin);
}

int gpu_filter_init(struct gpu_filter *filter, const struct settings *settings)
{
    int status = 0;

    *filter = (struct gpu_filter){.choice = gpu_choice_resolve(settings)};
    for (enum gpu_domain domain = 0; domain < GPU_DOMAIN_COUNT; domain++)
        for (enum operation_list list = 0; list < OPERATION_LISTS && !status; list++)
            status =
                compile(&filter->patterns[domain][list], settings, gpu_choice_list(domain, list));
    return status;
}

void gpu_filter_free(struct gpu_filter *filter)
{
    for (enum gpu_domain domain = 0; domain < GPU_DOMAIN_COUNT; domain++)
        for (enum operation_list list = 0; list < OPERATION_LISTS; list++)
            if (filter->patterns[domain][list].is_set)
                regfree(&filter->patterns[domain][list].regex);
    vec_free(&filter->verdicts);
}

int gpu_filter_check(const struct settings *settings)
{
    struct gpu_filter filter;
    int status = gpu_filter_init(&filter, settings);

    gpu_filter_free(&filter);
    return status;
}

static enum gpu_domain driver_domain(const char *name)
{
    if (text_starts_with(name, "hsa_amd_"))
        return GPU_DOMAIN_DRIVER_VENDOR_API;
    if (text_starts_with(name, "hsa_ext_program_"))
        return GPU_DOMAIN_DRIVER_FINALIZE_API;
    return text_starts_with(name, "hsa_ext_") ? GPU_DOMAIN_DRIVER_IMAGE_API : GPU_DOMAIN_DRIVER_API;
}

/* GPU_DOMAIN_COUNT if it is in none. */
static enum gpu_domain domain_of(enum category category, const char *name)
{
    switch (category) {
    case CATEGORY_GPU_API:
        return text_starts_with(name, "__hip") ? GPU_DOMAIN_COMPILER_API : GPU_DOMAIN_RUNTIME_API;
    case CATEGORY_GPU_DRIVER_API:
        return driver_domain(name);
    case CATEGORY_GPU_MARKER:
        return GPU_DOMAIN_MARKERS;
    case CATEGORY_GPU_KERNEL:
        return GPU_DOMAIN_KERNELS;
    case CATEGORY_GPU_COPY:
        return GPU_DOMAIN_COPIES;
    case CATEGORY_GPU_ALLOCATION:
        return GPU_DOMAIN_ALLOCATIONS;
    case CATEGORY_GPU_SCRATCH:
        return GPU_DOMAIN_SCRATCH;
    case CATEGORY_COLLECTIVE:
        return GPU_DOMAIN_COLLECTIVES;
    default:
        return GPU_DOMAIN_COUNT;
    }
}

/* What configurations written for rocprof-sys call the operation; NULL if they have no name. */
static const char *rocprof_name(enum gpu_domain domain, enum gpu_operation operation)
{
    static const char *const names[GPU_DOMAIN_COUNT][GPU_OPERATION_COUNT] = {
        [GPU_DOMAIN_COPIES] = {[GPU_HOST_TO_DEVICE] = "MEMORY_COPY_HOST_TO_DEVICE",
                               [GPU_DEVICE_TO_HOST] = "MEMORY_COPY_DEVICE_TO_HOST",
                               [GPU_DEVICE_TO_DEVICE] = "MEMORY_COPY_DEVICE_TO_DEVICE",
                               [GPU_PEER_TO_PEER] = "MEMORY_COPY_DEVICE_TO_DEVICE",
                               [GPU_HOST_TO_HOST] = "MEMORY_COPY_HOST_TO_HOST"},
        [GPU_DOMAIN_ALLOCATIONS] =
            {[GPU_ALLOCATE] = "MEMORY_ALLOCATION_ALLOCATE", [GPU_FREE] = "MEMORY_ALLOCATION_FREE"},
        [GPU_DOMAIN_SCRATCH] =
            {[GPU_ALLOCATE] = "SCRATCH_MEMORY_ALLOC", [GPU_FREE] = "SCRATCH_MEMORY_FREE"},
    };

    return operation < GPU_OPERATION_COUNT ? names[domain][operation] : NULL;
}

static bool matches(const struct operation_patterns *patterns, const char *name, const char *alias)
{
    return patterns->is_set && (!regexec(&patterns->regex, name, 0, NULL, 0) ||
                                (alias && !regexec(&patterns->regex, alias, 0, NULL, 0)));
}

static enum gpu_verdict verdict_on(const struct gpu_filter *filter, enum category category,
                                   const char *name, enum gpu_operation operation)
{
    enum gpu_domain domain = domain_of(category, name);

    if (domain == GPU_DOMAIN_COUNT)
        return VERDICT_KEEP;

    const struct operation_patterns *lists = filter->patterns[domain];
    const char *alias = rocprof_name(domain, operation);
    if (!wire_gpu_wants(&filter->choice, domain) ||
        (lists[OPERATIONS_ONLY].is_set && !matches(&lists[OPERATIONS_ONLY], name, alias)) ||
        matches(&lists[OPERATIONS_EXCLUDED], name, alias))
        return VERDICT_LEAVE_OUT;
    return matches(&lists[OPERATIONS_WITH_STACK], name, alias) ? VERDICT_KEEP_WITH_STACK
                                                               : VERDICT_KEEP;
}

void gpu_filter_judge(struct gpu_filter *filter, const struct catalog *catalog, uint32_t label,
                      enum gpu_operation operation)
{
    if (gpu_filter_verdict(filter, label) == VERDICT_NONE)
        *vec_at(&filter->verdicts, label) =
            verdict_on(filter, catalog->categories.items[label],
                       strset_text(&catalog->strings, catalog->names.items[label]), operation);
}
