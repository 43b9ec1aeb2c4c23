/*
 * A stand-in for NVIDIA's driver and CUPTI in one library, for machines with no GPU. Like them, it
 * loads the injection library at cuInit, calls back around each launch, nests a driver call in each
 * runtime call, and hands over records late, in buffers that it has asked for. It keeps a buffer
 * while any work in it is unfinished, and serves one subscriber.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cupti_pm.h"
#include "devices/nvidia/pm_abi.h"

#define RECORD_SIZE 216
#define KERNEL_TICKS 20000
#define ERROR_NO_MORE 12
#define ERROR_KIND 21
#define ERROR_TAKEN 39
#define UNFINISHED 0x80000000

enum { LAUNCH = 5, COPY, ALLOCATE, START, STOP, UNINTERESTING };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cupti_on_call *on_call;
static cupti_give_buffer *give;
static cupti_take_buffer *take;
static uint64_t (*now)(void);
static bool enabled[DOMAIN_RUNTIME + 1][UNINTERESTING + 1];
static bool is_traced[ACTIVITY_MEMORY + 1];
static uint8_t *buffer;
static uint32_t *unfinished; /* its kind is marked until then */
static size_t size, used;
static uint32_t correlation;

int standin_number(const char *variable, int usual)
{
    const char *text = getenv(variable);

    return text ? (int)strtol(text, NULL, 10) : usual;
}

int standin_capability(void)
{
    return standin_number("STANDIN_CAPABILITY", 90);
}

uint64_t standin_clock(void)
{
    return now ? now() : clock_ns(CLOCK_REALTIME);
}

int cuptiGetResultString(int status, const char **text)
{
    *text = status == ERROR_TAKEN ? "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED" : "other";
    return 0;
}

int cuptiSubscribe(void **subscriber, cupti_on_call *callback, void *user)
{
    *subscriber = user;
    if (on_call || getenv("STANDIN_IS_TAKEN"))
        return ERROR_TAKEN;
    on_call = callback;
    return 0;
}

int cuptiUnsubscribe(void *subscriber)
{
    (void)subscriber;
    on_call = NULL;
    memset(enabled, 0, sizeof(enabled));
    return 0;
}

int cuptiGetVersion(uint32_t *version)
{
    *version = getenv("STANDIN_IS_NEWER")
                   ? CUPTI_VERSION_14
                   : (uint32_t)standin_number("STANDIN_CUPTI_VERSION", 130001);
    return 0;
}

int cuptiActivitySetAttribute(uint32_t attribute, const size_t *length, const void *value)
{
    return attribute != ATTRIBUTE_ZEROED_BUFFERS || *length != 1 || !value;
}

int cuptiEnableCallback(uint32_t enable, void *subscriber, uint32_t domain, uint32_t id)
{
    (void)subscriber;
    enabled[domain][id] = enable;
    return 0;
}

int cuptiGetCallbackName(uint32_t domain, uint32_t id, const char **name)
{
    static const char *const names[][6] = {
        [DOMAIN_DRIVER] = {"cuLaunchKernel", "cuMemcpyHtoD_v2", "cuMemAlloc_v2", "cuProfilerStart",
                           "cuProfilerStop", "cuCtxGetCurrent"},
        [DOMAIN_RUNTIME] = {"cudaLaunchKernel_v7000", "cudaMemcpy_v3020", "cudaMalloc_v3020",
                            "cudaProfilerStart_v4000", "cudaProfilerStop_v4000",
                            "cudaGetDevice_v3020"}};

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
    return !now();
}

int cuptiActivityEnable(uint32_t kind)
{
    is_traced[kind] = true;
    return 0;
}

int cuptiActivityDisable(uint32_t kind)
{
    is_traced[kind] = false;
    return 0;
}

static void hand_over(void)
{
    if (unfinished)
        *unfinished = ACTIVITY_KERNEL;
    unfinished = NULL;
    if (buffer)
        take(NULL, 0, buffer, size, used);
    buffer = NULL;
    used = 0;
}

int cuptiActivityFlushAll(uint32_t flags)
{
    pthread_mutex_lock(&lock);
    if (!unfinished || flags == FLUSH_FORCED)
        hand_over();
    pthread_mutex_unlock(&lock);
    return 0;
}

int cuptiActivityGetNextRecord(uint8_t *records, size_t length, const uint32_t **record)
{
    const uint8_t *next = *record ? (const uint8_t *)*record + RECORD_SIZE : records;

    *record = (const uint32_t *)next;
    if (next >= records + length)
        return ERROR_NO_MORE;
    return **record && !(**record & UNFINISHED) ? 0 : ERROR_KIND;
}

int cuptiActivityGetNumDroppedRecords(void *context, uint32_t stream, size_t *dropped)
{
    *dropped = context || stream;
    return 0;
}

static void add_record(const void *record, size_t record_size, bool is_finished)
{
    size_t most;

    if (!is_traced[*(const uint32_t *)record])
        return;
    pthread_mutex_lock(&lock);
    if (used + RECORD_SIZE > size)
        hand_over();
    if (!buffer)
        give(&buffer, &size, &most);
    memcpy(buffer + used, record, record_size);
    if (!is_finished) {
        unfinished = (uint32_t *)(buffer + used);
        *unfinished |= UNFINISHED;
    }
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
    struct cupti_kernel kernel = {ACTIVITY_KERNEL,
                                  .start = finishes ? start : 0,
                                  .end = finishes ? start + KERNEL_TICKS : 0,
                                  .stream = stream,
                                  .correlation = correlation,
                                  .name = name,
                                  .grid = {2, 3, 4},
                                  .block = {8, 4, 2}};
    add_record(&kernel, sizeof(kernel), finishes);
}

/* Both clocks at one moment, however the machine is loaded. */
static uint64_t read_clocks(uint64_t *ns)
{
    uint64_t tick;

    do {
        *ns = clock_ns(CLOCK_MONOTONIC);
        tick = standin_clock();
    } while (clock_ns(CLOCK_MONOTONIC) - *ns > 2 * NS_PER_US);
    return tick;
}

void standin_run(const char *name, struct standin_work work, uint64_t ns)
{
    const char *path = getenv("STANDIN_GPU_WORK");
    FILE *file = fopen(path ? path : "/dev/null", "ae");
    uint64_t woke;

    call(LAUNCH);

    uint64_t start = read_clocks(&work.start);
    work.end = work.start + ns;
    if (!file || fwrite(&work, sizeof(work), 1, file) != 1 || fclose(file))
        abort();

    struct timespec end = timespec_of_ns(work.end);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL))
        continue;

    double ticks = (double)(read_clocks(&woke) - start);
    struct cupti_kernel kernel = {
        ACTIVITY_KERNEL,
        .start = start,
        .end = start + (uint64_t)(ticks * (double)ns / (double)(woke - work.start)),
        .device = work.gpu,
        .stream = 7,
        .correlation = correlation,
        .name = name,
        .grid = {1024, 1, 1},
        .block = {256, 1, 1}};
    add_record(&kernel, sizeof(kernel), true);
}

void standin_copy(uint64_t bytes, uint32_t stream)
{
    uint64_t start = call(COPY);
    struct cupti_transfer copy = {ACTIVITY_COPY,
                                  .direction = 1,
                                  .source_kind = MEMORY_PAGEABLE,
                                  .bytes = bytes,
                                  .start = start,
                                  .end = start + KERNEL_TICKS,
                                  .stream = stream,
                                  .correlation = correlation};

    add_record(&copy, sizeof(copy), true);
}

void standin_allocate(uint64_t bytes)
{
    uint64_t time = call(ALLOCATE);
    struct cupti_memory memory = {
        ACTIVITY_MEMORY,      MEMORY_ALLOCATED, .correlation = correlation,
        .address = 0x7000000, .bytes = bytes,   .time = time};

    add_record(&memory, sizeof(memory), true);
}

void standin_profile(bool is_on)
{
    call(is_on ? START : STOP);
}

int cuDeviceGetCount(int *count)
{
    *count = standin_number("STANDIN_GPUS", 1);
    return 0;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return 0;
}

int cuDeviceGetName(char *name, int length, int device)
{
    snprintf(name, (size_t)length, "Stand-in GPU");
    return device < 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    const int values[] = {[DEVICE_PCI_DOMAIN] = 1,
                          [DEVICE_PCI_BUS] = 0x3b + device,
                          [DEVICE_PCI_SLOT] = 2,
                          [DEVICE_CLOCK_KHZ] = 2000000,
                          [DEVICE_MAJOR] = standin_capability() / 10,
                          [DEVICE_MINOR] = standin_capability() % 10};

    *value = values[attribute];
    return 0;
}
