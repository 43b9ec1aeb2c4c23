/* A program with a stand-in for HIP, ROCTx and RCCL in it, which starts the SDK as they do. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rocm.h"

/* Records are filled in as far as they matter, and most parameters do not. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define HIP "HIP_RUNTIME_API"
#define ROCTX "MARKER_CORE_API"
#define PAYLOAD(fields, ...) \
    &(struct { \
        uint64_t size; \
        fields; \
        char rest[64]; \
    }) \
    { \
        128, __VA_ARGS__ \
    }
/* Runs the next statement between a call's entry and its exit. */
#define CALL(kind, name, payload) \
    for ( \
        struct { \
            void *data; \
            uint64_t kept; \
            int phase; \
        } c = {payload}; \
        notify(kind, name, ++c.phase, c.data, &c.kept), c.phase == ROCP_PHASE_ENTER;)

enum kernel { SCALE = 40, FILL, REDUCE, COPY };

static const struct standin_hooks *sdk;
static void (*count_dispatch)(const struct rocp_dispatch *kernel, uint32_t phase);
static uint64_t dispatch_size = 184, dispatch_count;
static int64_t delay_ns = -3000;
static uint64_t duration_ns = 2000;

static void notify(const char *kind, const char *name, int phase, void *payload, uint64_t *kept)
{
    if (sdk)
        sdk->call(kind, name, (uint32_t)phase, payload, kept);
}

static uint64_t agent(enum standin_agent which)
{
    return sdk ? sdk->agent(which) : 0;
}

/* A name is the SDK's, and only for the time of the call. */
static void load_kernel(enum kernel kernel, const char *symbol)
{
    char name[64];
    uint64_t kept = 0;

    snprintf(name, sizeof(name), "%s", symbol);
    notify("CODE_OBJECT", "CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER", ROCP_PHASE_ENTER,
           &(struct rocp_kernel_symbol){88, kernel, 1, name}, &kept);
    explicit_bzero(name, sizeof(name));
}

/* As HIP does, before main. */
__attribute__((constructor)) static void register_with_sdk(void)
{
    if (rocprofiler_register_library_api_table("hip", NULL, 0, (void **)&sdk, 1, NULL))
        return;
    count_dispatch = dlsym(RTLD_DEFAULT, "standin_count_dispatch");
    CALL("HIP_COMPILER_API", "__hipRegisterFatBinary", PAYLOAD(void *data, NULL))
    {
        load_kernel(SCALE, "_Z5scaleIfEvPT_S0_.kd");
        load_kernel(FILL, "__amd_rocclr_fillBufferAligned.kd");
        load_kernel(REDUCE, "reduce.kd");
        load_kernel(COPY, "__amd_rocclr_copyBuffer.kd");
    }
}

static void dispatch(enum kernel kernel, enum standin_agent gpu)
{
    struct {
        struct rocp_dispatch record;
        char reserved[56];
    } whole = {{{dispatch_size},
                128,
                agent(gpu),
                3,
                kernel,
                ++dispatch_count,
                16,
                512,
                {256, 2, 1},
                {1000, 8, 1}}};

    if (count_dispatch)
        count_dispatch(&whole.record, ROCP_PHASE_ENTER);
    CALL("HSA_CORE_API", "hsa_signal_store_screlease", PAYLOAD(uint64_t signal, 1))
    if (sdk)
        sdk->enqueue("KERNEL_DISPATCH", "KERNEL_DISPATCH_COMPLETE", &whole.record.work, delay_ns,
                     duration_ns);
    if (count_dispatch)
        count_dispatch(&whole.record, ROCP_PHASE_EXIT);
}

static void launch(enum kernel kernel, uintptr_t stream)
{
    CALL(HIP, "hipLaunchKernel",
         PAYLOAD(void *function; uint32_t grid[3]; uint32_t block[3]; void *args; size_t shared;
                 uintptr_t stream, .stream = stream))
    dispatch(kernel, STANDIN_FIRST_GPU);
}

static void launch_many(int count)
{
    for (int i = 0; i < count; i++)
        launch(SCALE, i % 2 ? 0x7f0010 : 0);
}

static void copy(const char *direction, enum standin_agent from, enum standin_agent to)
{
    struct rocp_copy record = {{sizeof(record)}, agent(to), agent(from), 4096};

    CALL(HIP, "hipMemcpy", PAYLOAD(void *to, NULL))
    CALL("HSA_AMD_EXT_API", "hsa_amd_memory_async_copy", PAYLOAD(void *to, NULL))
    if (sdk)
        sdk->enqueue("MEMORY_COPY", direction, &record.work, delay_ns, duration_ns);
}

static void roctx(const char *kind, const char *name, uint64_t argument, uint64_t result)
{
    struct rocp_marker marker = {sizeof(marker), .range = argument};

    CALL(kind, name, &marker)
    marker.result = result;
}

static void use_memory(void)
{
    struct rocp_allocation allocation = {48, .agent = agent(STANDIN_FIRST_GPU), .bytes = 1 << 20};
    struct rocp_allocation release = {48, .address = 0x5000};
    struct rocp_scratch scratch = {56, agent(STANDIN_FIRST_GPU), 3};

    CALL(HIP, "hipMalloc", PAYLOAD(void *result, NULL))
    CALL("MEMORY_ALLOCATION", "MEMORY_ALLOCATION_ALLOCATE", &allocation)
    allocation.address = 0x5000;
    CALL("SCRATCH_MEMORY", "SCRATCH_MEMORY_ALLOC", &scratch)
    scratch.bytes = 65536;
    copy("MEMORY_COPY_HOST_TO_DEVICE", STANDIN_CPU, STANDIN_FIRST_GPU);
    copy("MEMORY_COPY_DEVICE_TO_HOST", STANDIN_FIRST_GPU, STANDIN_CPU);
    copy("MEMORY_COPY_DEVICE_TO_DEVICE", STANDIN_SECOND_GPU, STANDIN_FIRST_GPU);
    CALL(HIP, "hipMemset2D",
         PAYLOAD(void *to; size_t pitch; int value; size_t width;
                 size_t height, NULL, 128, 0, 100, 7))
    dispatch(FILL, STANDIN_FIRST_GPU);
    CALL(HIP, "hipFree", PAYLOAD(void *address, NULL))
    CALL("MEMORY_ALLOCATION", "MEMORY_ALLOCATION_FREE", &release)
    {
    }
}

/* Built as libamdhip64.so, this file serves `sonde doctor --gpu` with these four. */
int hipRuntimeGetVersion(int *version)
{
    *version = 70000000;
    return 0;
}

int hipMalloc(void **address, size_t size)
{
    CALL(HIP, "hipMalloc", PAYLOAD(void *result, address))
    *address = &sdk;
    return 0;
}

int hipMemset(void *to, int value, size_t size)
{
    CALL(HIP, "hipMemset", PAYLOAD(void *to; int value; size_t size_bytes, to, value, size))
    dispatch(FILL, STANDIN_FIRST_GPU);
    return 0;
}

int hipStreamSynchronize(void *stream)
{
    return 0;
}

static void *stop_range(void *unused)
{
    roctx(ROCTX, "roctxRangeStop", 77, 0);
    return unused;
}

static void do_everything(void)
{
    enum { FLOAT64 = 8 };
    pthread_t thread;

    roctx(ROCTX, "roctxRangeStartA", (uintptr_t) "across threads", 77);
    roctx(ROCTX, "roctxRangePushA", (uintptr_t) "step", 0);
    launch_many(3000);
    roctx(ROCTX, "roctxRangePop", 0, 0);
    roctx(ROCTX, "roctxMarkA", (uintptr_t) "halfway", 0);
    use_memory();
    CALL("RCCL_API", "ncclAllReduce",
         PAYLOAD(void *from; void *to; size_t count; int type, NULL, NULL, 1000, FLOAT64))
    launch(REDUCE, 0);
    CALL(HIP, "hipGraphLaunch", PAYLOAD(void *graph; uintptr_t stream, NULL, 0x7f0010))
    for (int i = 0; i < 3; i++)
        dispatch(REDUCE, STANDIN_FIRST_GPU);
    dispatch(REDUCE, STANDIN_SECOND_GPU);
    CALL(HIP, "hipDeviceSynchronize", PAYLOAD(char none, 0))
    {
    }
    pthread_create(&thread, NULL, stop_range, NULL);
    pthread_join(thread, NULL);
}

static void pause_twice(void)
{
    const uint64_t whom[] = {0, (uint64_t)gettid()};

    for (int i = 0; i < 2; i++) {
        launch_many(10);
        roctx("MARKER_CONTROL_API", "roctxProfilerPause", whom[i], 0);
        launch_many(100);
        roctx("MARKER_CONTROL_API", "roctxProfilerResume", whom[i], 0);
    }
}

static void fork_twice(void)
{
    launch_many(7);
    for (int i = 0; i < 2; i++)
        if (fork() == 0) {
            launch_many(100);
            exit(0);
        }
    while (wait(NULL) > 0)
        ;
}

static void lose_some(void)
{
    if (sdk)
        sdk->drop(5);
    launch_many(10);
    if (sdk)
        sdk->wait_for_flush();
    launch_many(10);
    dispatch_size = sizeof(struct rocp_work);
    launch_many(2);
}

/* The steps are k for a kernel, and e for 100 bytes by the copy engine. */
static void copy_in_steps(size_t size, int kind, const char *steps)
{
    CALL(HIP, "hipMemcpy",
         PAYLOAD(void *to; void *from; size_t bytes; int kind, NULL, NULL, size, kind))
    for (const char *step = steps; *step; step++) {
        struct rocp_copy record = {
            {sizeof(record)}, agent(STANDIN_FIRST_GPU), agent(STANDIN_CPU), 100};

        if (*step == 'k')
            dispatch(COPY, STANDIN_FIRST_GPU);
        else if (sdk)
            sdk->enqueue("MEMORY_COPY", "MEMORY_COPY_HOST_TO_DEVICE", &record.work, delay_ns,
                         duration_ns);
    }
}

static void copy_with_kernels(void)
{
    enum { HOST_TO_DEVICE = 1, DEVICE_TO_DEVICE = 3, DEFAULT };

    copy_in_steps(1000, HOST_TO_DEVICE, "kk");
    copy_in_steps(200, HOST_TO_DEVICE, "ek");
    copy_in_steps(130, HOST_TO_DEVICE, "ke");
    copy_in_steps(77, DEFAULT, "k");
    CALL(HIP, "hipMemcpy2DAsync_spt",
         PAYLOAD(void *to; size_t to_pitch; void *from; size_t from_pitch; size_t width;
                 size_t height; int kind, NULL, 64, NULL, 64, 50, 9, DEVICE_TO_DEVICE))
    dispatch(COPY, STANDIN_FIRST_GPU);
    CALL(HIP, "hipMemcpyDtoH", PAYLOAD(void *to; void *from; size_t bytes, NULL, NULL, 12))
    dispatch(COPY, STANDIN_FIRST_GPU);
    CALL(HIP, "hipMemcpy3D", PAYLOAD(void *parameters, NULL))
    dispatch(COPY, STANDIN_FIRST_GPU);
}

/* With hipMemcpyDefault, so only the record tells which end is the host's. */
static void copy_if_chosen(const char *name, uintptr_t host, bool is_upload)
{
    const char *chosen = getenv("STANDIN_COPY");
    const size_t size = 1 << 20;
    enum { DEFAULT = 4, DEVICE = 0x5000 };
    enum standin_agent from = is_upload ? STANDIN_CPU : STANDIN_FIRST_GPU;
    enum standin_agent to = is_upload ? STANDIN_FIRST_GPU : STANDIN_CPU;
    struct rocp_copy record = {{sizeof(record)}, agent(to), agent(from), size};

    if (!chosen || strcmp(name, chosen) != 0)
        return;
    /* The first of any work counts as start-up. */
    for (int i = 0; i < 3; i++) {
        launch_many(1);
        usleep(1000);
        CALL(HIP, "hipMemcpy",
             PAYLOAD(uintptr_t to; uintptr_t from; size_t bytes;
                     int kind, is_upload ? DEVICE : host, is_upload ? host : DEVICE, size, DEFAULT))
        if (sdk)
            sdk->enqueue("MEMORY_COPY",
                         is_upload ? "MEMORY_COPY_HOST_TO_DEVICE" : "MEMORY_COPY_DEVICE_TO_HOST",
                         &record.work, 1000000, 1000000);
    }
}

static void copy_each_kind_of_memory(void)
{
    const size_t mib = 1 << 20, size = 32 * mib;
    uintptr_t pinned = 0, managed = 0, registered = 4 * size;

    CALL(HIP, "hipHostMalloc", PAYLOAD(void *result; size_t bytes, &pinned, size))
    pinned = size;
    CALL(HIP, "hipMallocManaged", PAYLOAD(void *result; size_t bytes, &managed, size))
    managed = 8 * size;
    CALL(HIP, "hipHostRegister", PAYLOAD(uintptr_t address; size_t bytes, registered, size))
    {
    }
    copy_if_chosen("inside", pinned + mib, true);
    copy_if_chosen("registered", registered, false);
    copy_if_chosen("managed", managed, true);
    copy_if_chosen("after", pinned + size, true);
    copy_if_chosen("before", pinned - mib, false);
    CALL(HIP, "hipHostUnregister", PAYLOAD(uintptr_t address, registered))
    CALL(HIP, "hipFree", PAYLOAD(uintptr_t address, pinned))
    {
    }
    copy_if_chosen("unregistered", registered, true);
    copy_if_chosen("freed", pinned, true);
    launch_many(1);
}

static void exchange(uintptr_t communicator)
{
    enum { FLOAT32 = 7 };
    static const size_t sent[] = {5, 5, 5}, received[] = {1, 20, 300};

    CALL("RCCL_API", "ncclAllToAllv",
         PAYLOAD(void *from; const size_t *sent; void *from_places; void *to;
                 const size_t *received; void *to_places; int type;
                 uintptr_t communicator, NULL, sent, NULL, NULL, received, NULL, FLOAT32,
                 communicator))
    {
    }
}

static void exchange_in_communicators(void)
{
    uintptr_t three = 0, pair[2] = {0};

    CALL("RCCL_API", "ncclCommInitRank", PAYLOAD(void *made; int ranks, &three, 3))
    three = 0x3000;
    CALL("RCCL_API", "ncclCommInitAll", PAYLOAD(void *made; int ranks, pair, 2))
    memcpy(pair, (uintptr_t[]){0x2000, 0x2100}, sizeof(pair));
    exchange(three);
    exchange(pair[1]);
    CALL("RCCL_API", "ncclCommDestroy", PAYLOAD(uintptr_t communicator, three))
    {
    }
    /* As if a split had got the same address. */
    exchange(three);
}

static void launch_to_count(void)
{
    duration_ns = 1000000;
    launch_many(3);
    CALL(HIP, "hipGraphLaunch", PAYLOAD(void *graph; uintptr_t stream, NULL, 0x7f0010))
    {
        dispatch(REDUCE, STANDIN_FIRST_GPU);
        dispatch(SCALE, STANDIN_FIRST_GPU);
        dispatch(REDUCE, STANDIN_FIRST_GPU);
    }
    hipMemset(NULL, 0, 64);
    dispatch(REDUCE, STANDIN_SECOND_GPU);
}

/* A tail call would end the timed function before its launch. */
#define NO_TAIL_CALL() __asm__ volatile("")

__attribute__((noinline)) static void timed_inner(void)
{
    launch_many(6);
    NO_TAIL_CALL();
}

__attribute__((noinline)) static void timed_outer(void)
{
    launch_many(2);
    timed_inner();
    launch_many(1);
    NO_TAIL_CALL();
}

int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";

    if (!strcmp(mode, "everything")) {
        do_everything();
    } else if (!strcmp(mode, "pauses")) {
        pause_twice();
    } else if (!strcmp(mode, "forks")) {
        fork_twice();
    } else if (!strcmp(mode, "kernel_copies")) {
        copy_with_kernels();
    } else if (!strcmp(mode, "host_memory")) {
        copy_each_kind_of_memory();
    } else if (!strcmp(mode, "exchanges")) {
        exchange_in_communicators();
    } else if (!strcmp(mode, "functions")) {
        timed_outer();
        timed_inner();
        launch_many(4);
    } else if (!strcmp(mode, "counted")) {
        launch_to_count();
    } else if (!strcmp(mode, "one_kernel")) {
        duration_ns = 1000000;
        launch_many(1);
    } else if (!strcmp(mode, "loses")) {
        lose_some();
    } else if (!strcmp(mode, "long_kernels")) {
        delay_ns = duration_ns = 20000000;
        launch_many(12);
    } else {
        launch_many(500);
    }
    if (!strcmp(mode, "is_killed")) {
        if (sdk)
            sdk->wait_for_flush();
        raise(SIGKILL);
    }
    puts("done");
    return 0;
}
/* NOLINTEND(misc-unused-parameters) */
