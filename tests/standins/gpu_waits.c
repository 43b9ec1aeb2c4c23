/* The calls of CUDA and HIP that wait for a GPU. Each says that it was made. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define HSA_STATUS_ERROR_NOT_INITIALIZED 0x100b

static int say(const char *vendor)
{
    puts(vendor);
    errno = EINTR;
    return 0;
}

int cuCtxSynchronize(void)
{
    return say("cuda");
}

int hipDeviceSynchronize(void)
{
    return say("hip");
}

int hsa_system_get_info(__attribute__((unused)) int attribute, __attribute__((unused)) void *value)
{
    return getenv("STANDIN_HSA_IS_UP") ? 0 : HSA_STATUS_ERROR_NOT_INITIALIZED;
}
