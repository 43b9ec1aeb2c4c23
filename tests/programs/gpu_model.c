/* Plays a GPU plug-in, with times that are known exactly. Ticks must be nanoseconds. */
#include <pthread.h>
#include <sonde.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/plugin.h"

#define MS 1000000ULL
#define MB 1000000ULL

static const struct sonde_runtime *runtime;
static uint64_t origin, last_flow;

/* Work is reported later, once all has been launched and its times have passed. */
static struct {
    uint32_t name;
    uint64_t start_ms;
    struct wire_slice slice;
} held[32];

static size_t held_count;

static __attribute__((noinline)) uint64_t launch(const char *call)
{
    runtime->begin(runtime->name(call, CATEGORY_GPU_API), ++last_flow);
    runtime->end();
    return last_flow;
}

static void put(const char *name, enum category category, uint64_t start_ms, uint64_t ms,
                struct wire_slice slice)
{
    slice.duration = ms * MS;
    held[held_count].name = runtime->name(name, category);
    held[held_count].start_ms = start_ms;
    held[held_count++].slice = slice;
}

static void report_held(void)
{
    usleep(50000);
    for (size_t i = 0; i < held_count; i++)
        runtime->slice(held[i].name, origin + held[i].start_ms * MS, &held[i].slice);
}

static void put_kernel(uint64_t flow, uint64_t device, uint64_t stream, uint64_t start_ms,
                       uint64_t ms, uint32_t blocks)
{
    put("_Z4stepPf", CATEGORY_GPU_KERNEL, start_ms, ms,
        (struct wire_slice){.device = device,
                            .stream = stream,
                            .queue = 9,
                            .flow = flow,
                            .shape = {{blocks, 2, 1}, {64, 1, 1}, 512, .scratch_bytes = 16}});
}

static void put_memory(const char *name, enum category category, enum gpu_operation operation,
                       uint64_t address, uint64_t bytes)
{
    put(name, category, 0, 1,
        (struct wire_slice){.bytes = bytes, .address = address, .shape.operation = operation});
}

static void call(const char *name, enum category category, uint64_t bytes)
{
    runtime->begin_transfer(runtime->name(name, category), 0, bytes);
    runtime->end();
}

static void *stop_range(void *range)
{
    runtime->marker_stop(*(uint64_t *)range);
    return NULL;
}

static __attribute__((noinline)) void solve(void)
{
    sonde_push("solve");
    put_kernel(launch("hipLaunchKernel"), 0, 1, 0, 10, 100);
    runtime->marker_push("net", "layer");
    put_kernel(launch("hipLaunchKernel"), 0, 2, 5, 20, 200);
    runtime->marker_pop("net");
    sonde_pop();
    __asm__ volatile("");
}

/* The GPU is busy from 0 to 30 and from 40 to 44, with 44 ms of work. */
static __attribute__((noinline)) void work(void)
{
    uint64_t range = runtime->marker_start(NULL, "epoch");
    pthread_t thread;

    solve();
    pthread_create(&thread, NULL, stop_range, &range);
    pthread_join(thread, NULL);
    runtime->marker_mark(NULL, "checkpoint");
    put("copy host to device", CATEGORY_GPU_COPY, 40, 4,
        (struct wire_slice){.stream = 1,
                            .flow = launch("hipMemcpy"),
                            .bytes = 8 * MB,
                            .shape.operation = GPU_HOST_TO_DEVICE});
    put_memory("allocate", CATEGORY_GPU_ALLOCATION, GPU_ALLOCATE, 0x1000, 4096);
    put_memory("free", CATEGORY_GPU_ALLOCATION, GPU_FREE, 0x1000, 0);
    put_memory("scratch", CATEGORY_GPU_SCRATCH, GPU_ALLOCATE, 0, 256);
    call("ncclAllReduce", CATEGORY_COLLECTIVE, 1000);
    call("ncclAllReduce", CATEGORY_COLLECTIVE, 3000);
    call("ncclSend", CATEGORY_COLLECTIVE, 50);
    call("hsa_queue_create", CATEGORY_GPU_DRIVER_API, 0);
    if (runtime->settings->gpu.wants_call_arguments)
        runtime->arguments(&(struct wire_argument){"device", NULL, ARGUMENT_SIGNED, 3}, 1);
    call("hipSetDevice", CATEGORY_GPU_API, 0);
}

static void work_in_two_processes(void)
{
    int launched[2], started[2];

    if (pipe(launched) || pipe(started))
        exit(1);
    if (fork()) {
        work();
        (void)!read(launched[0], &origin, sizeof(origin));
        origin = runtime->tick();
        (void)!write(started[1], &origin, sizeof(origin));
        return;
    }
    /* The same GPU, under another number. */
    runtime->device(&(struct gpu_identity){1, gpu_pci(0, 0xc1, 0, 0), "Model X", "AMD"});
    put_kernel(launch("hipLaunchKernel"), 1, 1, 20, 10, 100);
    (void)!write(launched[1], &origin, sizeof(origin));
    (void)!read(started[0], &origin, sizeof(origin));
}

static void *report_early_work(void *count)
{
    for (uint64_t flow = 1; flow <= *(uint64_t *)count; flow++)
        runtime->slice(runtime->name("early", CATEGORY_GPU_KERNEL), origin + flow,
                       &(struct wire_slice){.duration = 1500 + flow * 7919 % 997,
                                            .stream = 1,
                                            .flow = flow,
                                            .shape = {.grid = {8, 1, 1}, .block = {32, 1, 1}}});
    return NULL;
}

/* Another thread reports the work, with times that are too early. The last launch is in a pause. */
static void many(uint64_t count)
{
    pthread_t thread;

    origin = runtime->tick();
    sonde_push("loop");
    for (uint64_t i = 1; i <= count; i++) {
        runtime->set_paused(i == count);
        launch("hipLaunchKernel");
    }
    runtime->set_paused(false);
    sonde_pop();
    pthread_create(&thread, NULL, report_early_work, &count);
    pthread_join(thread, NULL);
}

/* For each domain, three operations whose names end in 0, 1 and 2. */
static void each_domain(void)
{
    static const struct {
        const char *start;
        enum category category;
    } domains[] = {
        {"hip", CATEGORY_GPU_API},
        {"__hip", CATEGORY_GPU_API},
        {"hsa_", CATEGORY_GPU_DRIVER_API},
        {"hsa_amd_", CATEGORY_GPU_DRIVER_API},
        {"hsa_ext_image_", CATEGORY_GPU_DRIVER_API},
        {"hsa_ext_program_", CATEGORY_GPU_DRIVER_API},
        {"marker", CATEGORY_GPU_MARKER},
        {"nccl", CATEGORY_COLLECTIVE},
        {"kernel", CATEGORY_GPU_KERNEL},
        {"copy", CATEGORY_GPU_COPY},
        {"allocate", CATEGORY_GPU_ALLOCATION},
        {"scratch", CATEGORY_GPU_SCRATCH},
    };
    char name[32];

    for (size_t i = 0; i < 3 * ARRAY_SIZE(domains); i++) {
        enum category category = domains[i / 3].category;

        snprintf(name, sizeof(name), "%s%zu", domains[i / 3].start, i % 3);
        if (category_is_gpu_work(category) || category_is_gpu_memory(category))
            put(name, category, i, 1, (struct wire_slice){.flow = launch("hipLaunch")});
        else
            call(name, category, 0);
    }
    origin = runtime->tick();
}

int main(int argc, char **argv)
{
    runtime = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;
    if (!runtime)
        return 1;
    runtime->device(&(struct gpu_identity){0, gpu_pci(0, 0xc1, 0, 0), "Model X", "AMD"});
    if (argc > 1 && !strcmp(argv[1], "domains"))
        each_domain();
    else if (argc > 1)
        many(strtoull(argv[1], NULL, 10));
    else
        work_in_two_processes();
    report_held();
    wait(NULL);
    return 0;
}
