#include "plugins/likwid/gpu_wait.h"

#include <dlfcn.h>

#include "base/common.h"

#define HSA_SYSTEM_INFO_VERSION_MAJOR 0

__attribute__((weak)) EXPORT int hipDeviceSynchronize(void);
__attribute__((weak)) EXPORT int hsa_system_get_info(int attribute, void *value);

typedef int synchronizer(void);

/* CUDA's runtime loads the driver late, and for itself alone. With no context, the call fails. */
static void wait_for_cuda(void)
{
    static synchronizer *_Atomic synchronize;

    if (!synchronize) {
        void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
        synchronizer *found = driver ? dlsym(driver, "cuCtxSynchronize") : NULL;

        if (!found) {
            dlerror();
            return;
        }
        synchronize = found;
    }
    synchronize();
}

/* Any call of HIP would start it, so HSA is asked first whether it is up. */
static void wait_for_hip(void)
{
    uint16_t version;

    if (hipDeviceSynchronize && hsa_system_get_info &&
        !hsa_system_get_info(HSA_SYSTEM_INFO_VERSION_MAJOR, &version))
        hipDeviceSynchronize();
}

void gpu_wait(void)
{
    wait_for_cuda();
    wait_for_hip();
}
