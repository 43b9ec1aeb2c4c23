#include "recorder/gpu_choice.h"

#include "recorder/collection.h"

/* The words of ROCM_DOMAINS that choose each. */
static const char *const domain_words[GPU_DOMAIN_COUNT] = {
    [GPU_DOMAIN_RUNTIME_API] = "hip_runtime_api hip_api",
    [GPU_DOMAIN_EVERY_RUNTIME_CALL] = "hip_api",
    [GPU_DOMAIN_COMPILER_API] = "hip_compiler_api hip_api",
    [GPU_DOMAIN_DRIVER_API] = "hsa_core_api hsa_api",
    [GPU_DOMAIN_DRIVER_VENDOR_API] = "hsa_amd_ext_api hsa_api",
    [GPU_DOMAIN_DRIVER_IMAGE_API] = "hsa_image_ext_api hsa_api",
    [GPU_DOMAIN_DRIVER_FINALIZE_API] = "hsa_finalize_ext_api hsa_api",
    [GPU_DOMAIN_MARKERS] = "marker_api",
    [GPU_DOMAIN_KERNELS] = "kernel_dispatch",
    [GPU_DOMAIN_COPIES] = "memory_copy",
    [GPU_DOMAIN_ALLOCATIONS] = "memory_allocation",
    [GPU_DOMAIN_SCRATCH] = "scratch_memory",
    [GPU_DOMAIN_COLLECTIVES] = "rccl_api",
};

struct wire_gpu gpu_choice_resolve(const struct settings *settings)
{
    struct wire_gpu gpu = {.groups_by_queue = setting_is_on(settings, SETTING_ROCM_GROUP_BY_QUEUE)};

    for (enum gpu_domain domain = 0; domain < GPU_DOMAIN_COUNT; domain++)
        if (collection_lists_any(settings, SETTING_ROCM_DOMAINS, domain_words[domain]))
            gpu.domains |= 1U << domain;
    if (setting_is_on(settings, SETTING_USE_RCCLP))
        gpu.domains |= 1U << GPU_DOMAIN_COLLECTIVES;
    return gpu;
}
