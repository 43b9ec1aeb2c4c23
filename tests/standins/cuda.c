/*
 * A stand-in for NVIDIA's driver and CUPTI in one library, for machines with no GPU. Like them, it
 * loads the injection library at cuInit, calls back around each launch, nests a driver call in each
 * runtime call, and hands over records late, in buffers that it has asked for.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "plugins/cuda/cupti_abi.h"

#define RECORD_SIZE 216
#define KERNEL_TICKS 20000
#define ERROR_NO_MORE 12
#define ERROR_TAKEN 39

enum { LAUNCH = 5, COPY = 6, UNINTERESTING = 7 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cupti_on_call *on_call;
static cupti_give_buffer *give;
static cupti_take_buffer *take;
static uint64_t (*now)(void);
static bool enabled[DOMAIN_RUNTIME + 1][UNINTERESTING + 1];
static uint8_t *buffer;
static size_t size, used;
static uint32_t correlation;

int cuptiGetResultString(int status, const char **text)
{
    *text = status == ERROR_TAKEN ? "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED" : "other";
    return 0;
}

int cuptiSubscribe(void **subscriber, cupti_on_call *callback, void *user)
{
    *subscriber = user;
    on_call = getenv("STANDIN_IS_TAKEN") ? NULL : callback;
    return on_call ? 0 : ERROR_TAKEN;
}

int cuptiEnableCallback(uint32_t enable, void *subscriber, uint32_t domain, uint32_t id)
{
    (void)subscriber;
    enabled[domain][id] = enable;
    return 0;
}

int cuptiGetCallbackName(uint32_t domain, uint32_t id, const char **name)
{
    static const char *const names[][3] = {
        [DOMAIN_DRIVER] = {"cuLaunchKernel", "cuMemcpyHtoD_v2", "cuCtxGetCurrent"},
        [DOMAIN_RUNTIME] = {"cudaLaunchKernel_v7000", "cudaMemcpy_v3020", "cudaGetDevice_v3020"}};

    if (id < LAUNCH || id > UNINTERESTING)
        return 1;
    *name = names[domain][id - LAUNCH];
    return 0;
}

int cuptiActivityRegisterCallbacks(cupti_give_buffer *giver, cupti_take_buffer *taker)
{
    give = giver;
    take = taker;
    return 0;
}

int cuptiActivityRegisterTimestampCallback(uint64_t (*clock)(void))
{
    now = clock;
    return 0;
}

int cuptiActivityEnable(uint32_t kind)
{
    return !kind;
}

static void hand_over(void)
{
    if (buffer)
        take(NULL, 0, buffer, size, used);
    buffer = NULL;
    used = 0;
}

int cuptiActivityFlushAll(uint32_t flags)
{
    (void)flags;
    pthread_mutex_lock(&lock);
    hand_over();
    pthread_mutex_unlock(&lock);
    return 0;
}

int cuptiActivityGetNextRecord(uint8_t *records, size_t length, const uint32_t **record)
{
    const uint8_t *next = *record ? (const uint8_t *)*record + RECORD_SIZE : records;

    *record = (const uint32_t *)next;
    return next < records + length ? 0 : ERROR_NO_MORE;
}

int cuptiActivityGetNumDroppedRecords(void *context, uint32_t stream, size_t *dropped)
{
    *dropped = context || stream;
    return 0;
}

static void add_record(const void *record, size_t record_size)
{
    size_t most;

    pthread_mutex_lock(&lock);
    if (used + RECORD_SIZE > size)
        hand_over();
    if (!buffer)
        give(&buffer, &size, &most);
    memcpy(buffer + used, record, record_size);
    used += RECORD_SIZE;
    pthread_mutex_unlock(&lock);
}

static void tell(uint32_t domain, uint32_t id, uint32_t site)
{
    if (enabled[domain][id])
        on_call(NULL, domain, id, &(struct cupti_call){site, "call", .correlation = correlation});
}

/* Makes the call, and gives the time at which its work starts. */
static uint64_t call(uint32_t id)
{
    correlation++;
    tell(DOMAIN_RUNTIME, id, SITE_ENTER);
    tell(DOMAIN_DRIVER, id, SITE_ENTER);
    tell(DOMAIN_DRIVER, id, SITE_EXIT);
    tell(DOMAIN_RUNTIME, id, SITE_EXIT);
    return now ? now() : 0;
}

int cuInit(unsigned flags)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*start)(void) = tool ? dlsym(tool, "InitializeInjection") : NULL;

    return flags || (path && !(start && start()));
}

/* `skew` moves the kernel's times, as an imperfect mapping of the GPU's clock does. */
void standin_launch(const char *name, uint32_t stream, int64_t skew, bool finishes)
{
    call(UNINTERESTING);

    uint64_t start = call(LAUNCH) + (uint64_t)skew;
    struct cupti_kernel kernel = {
        ACTIVITY_KERNEL,  .start = finishes ? start : 0, .end = finishes ? start + KERNEL_TICKS : 0,
        .stream = stream, .correlation = correlation,    .name = name};
    if (give)
        add_record(&kernel, sizeof(kernel));
}

void standin_copy(uint64_t bytes, uint32_t stream)
{
    uint64_t start = call(COPY);
    struct cupti_transfer copy = {ACTIVITY_COPY,
                                  .direction = 1,
                                  .bytes = bytes,
                                  .start = start,
                                  .end = start + KERNEL_TICKS,
                                  .stream = stream,
                                  .correlation = correlation};

    if (give)
        add_record(&copy, sizeof(copy));
}
