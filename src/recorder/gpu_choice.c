#include "recorder/gpu_choice.h"

#include "recorder/collection.h"

static const struct domain {
    const char *words; /* of ROCM_DOMAINS, that choose it */
    enum setting_id operations;
    enum category category;
} domains[GPU_DOMAIN_COUNT] = {
#define DOMAIN(id, words, setting, category) \
    [GPU_DOMAIN_##id] = {words, SETTING_ROCM_##setting##_OPERATIONS, CATEGORY_##category}
    DOMAIN(RUNTIME_API, "hip_runtime_api hip_api", HIP_RUNTIME_API, GPU_API),
    DOMAIN(EVERY_RUNTIME_CALL, "hip_api", HIP_RUNTIME_API, GPU_API),
    DOMAIN(COMPILER_API, "hip_compiler_api hip_api", HIP_COMPILER_API, GPU_API),
    DOMAIN(DRIVER_API, "hsa_core_api hsa_api", HSA_CORE_API, GPU_DRIVER_API),
    DOMAIN(DRIVER_VENDOR_API, "hsa_amd_ext_api hsa_api", HSA_AMD_EXT_API, GPU_DRIVER_API),
    DOMAIN(DRIVER_IMAGE_API, "hsa_image_ext_api hsa_api", HSA_IMAGE_EXT_API, GPU_DRIVER_API),
    DOMAIN(DRIVER_FINALIZE_API, "hsa_finalize_ext_api hsa_api", HSA_FINALIZE_EXT_API,
           GPU_DRIVER_API),
    DOMAIN(MARKERS, "marker_api", MARKER_API, GPU_MARKER),
    DOMAIN(KERNELS, "kernel_dispatch", KERNEL_DISPATCH, GPU_KERNEL),
    DOMAIN(COPIES, "memory_copy", MEMORY_COPY, GPU_COPY),
    DOMAIN(ALLOCATIONS, "memory_allocation", MEMORY_ALLOCATION, GPU_ALLOCATION),
    DOMAIN(SCRATCH, "scratch_memory", SCRATCH_MEMORY, GPU_SCRATCH),
    DOMAIN(COLLECTIVES, "rccl_api", RCCL_API, COLLECTIVE),
#undef DOMAIN
};

enum setting_id gpu_choice_list(enum gpu_domain domain, enum operation_list list)
{
    return domains[domain].operations + list;
}

struct wire_gpu gpu_choice_resolve(const struct settings *settings)
{
    struct wire_gpu gpu = {
        .groups_by_queue = setting_is_on(settings, SETTING_ROCM_GROUP_BY_QUEUE),
        .wants_call_arguments = setting_is_on(settings, SETTING_GPU_CALL_ARGUMENTS),
        .wants_launch_stacks = setting_is_on(settings, SETTING_GPU_LAUNCH_STACKS)};

    for (enum gpu_domain id = 0; id < GPU_DOMAIN_COUNT; id++) {
        enum category category = domains[id].category;

        if (collection_lists_any(settings, SETTING_ROCM_DOMAINS, domains[id].words))
            gpu.domains |= 1U << id;
        if (!*setting_text(settings, gpu_choice_list(id, OPERATIONS_WITH_STACK)))
            continue;
        /* Which work a launch will cause is not known until later. */
        if (category_is_gpu_work(category) || category_is_gpu_memory(category))
            gpu.wants_launch_stacks = true;
        else
            gpu.stack_categories |= 1U << category;
    }
    if (setting_is_on(settings, SETTING_USE_RCCLP))
        gpu.domains |= 1U << GPU_DOMAIN_COLLECTIVES;
    return gpu;
}
