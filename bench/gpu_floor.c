/*
 * The least that a CUPTI tool costs with API records: it takes them and the kernels', and reads
 * none. The driver loads it through CUDA_INJECTION64_PATH.
 */
#include <cupti.h>
#include <stdlib.h>

#define BUFFER_SIZE (4 << 20)

static void lend(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(BUFFER_SIZE);
    *size = BUFFER_SIZE;
    *most_records = 0;
}

static void discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size, (void)used;
    free(buffer);
}

int InitializeInjection(void)
{
    /* A floor that traced nothing would be too low. */
    if (cuptiActivityRegisterCallbacks(lend, discard) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME))
        abort();
    return 1;
}
