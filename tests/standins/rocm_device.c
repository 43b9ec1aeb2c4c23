/*
 * The stand-in SDK's device counting, with the real one's traps, and the HSA that it links. Each
 * byte of the file STANDIN_WORK is one unit of work; if that is unset or empty, each second is.
 * STANDIN_LOCK is the errno with which the driver refuses its lock. With STANDIN_FALLS, each
 * reading is lower than the last.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "rocm.h"

enum { INVALID_ARGUMENT = 19, HSA_NOT_LOADED = 22, HSA_OUT_OF_RESOURCES = 0x1008 };

static struct service {
    uint64_t context, agent, config;
    rocp_on_device_start *on_start;
    void *data;
    double work_at_start;
} services[16], *starting;
static size_t service_count;
static bool has_hsa;

#define EACH_SERVICE(service, of_context) \
    for (struct service * (service) = services; (service) < services + service_count; (service)++) \
        if ((service)->context == (of_context))

static double work_so_far(void)
{
    const char *path = getenv("STANDIN_WORK");
    struct stat file;
    struct timespec now;

    if (path && *path)
        return stat(path, &file) ? 0 : (double)file.st_size;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The real one takes any refusal for a lack of permissions, and goes on. */
int rocprofiler_configure_device_counting_service(uint64_t context, uint64_t buffer, uint64_t agent,
                                                  rocp_on_device_start *on_start, void *data)
{
    const char *refusal = getenv("STANDIN_LOCK");

    if (!standin_is_configuring() || buffer)
        return FAILS;
    EACH_SERVICE(service, context)
    {
        if (service->agent == agent)
            return INVALID_ARGUMENT;
    }
    services[service_count++] = (struct service){context, agent, 0, on_start, data, 0};
    if (refusal) {
        fprintf(stderr,
                "W20260112 ioctl.cpp:68] Device %lu could not be locked for profiling due to lack "
                "of permissions (capability SYS_PERFMON).\n",
                agent);
        errno = (int)strtol(refusal, NULL, 10);
    }
    return ROCP_OK;
}

static int set_config(uint64_t context, uint64_t config)
{
    starting->config = config;
    return context == starting->context ? ROCP_OK : FAILS;
}

int standin_switch_device_counting(uint64_t context, bool is_on)
{
    EACH_SERVICE(service, context)
    {
        if (!has_hsa)
            return HSA_NOT_LOADED;
        starting = service;
        service->config = 0;
        service->work_at_start = work_so_far();
        if (is_on)
            service->on_start(context, service->agent, set_config, service->data);
    }
    return ROCP_OK;
}

/* It reads every GPU of the context, and counts are from the context's start. */
int rocprofiler_sample_device_counting_service(uint64_t context, uint64_t kept, uint32_t flags,
                                               struct rocp_count *records, size_t *room)
{
    static _Atomic int readings;
    double work = work_so_far() + (getenv("STANDIN_FALLS") ? 1e3 / ++readings : 0);
    size_t used = 0;

    if (!standin_is_started(context) || kept || flags)
        return FAILS;
    if (!has_hsa)
        return HSA_NOT_LOADED;
    EACH_SERVICE(service, context)
    {
        size_t count = 0;
        struct rocp_count *counts =
            service->config ? standin_counts(service->config, work - service->work_at_start, &count)
                            : NULL;

        if (counts && used + count <= *room)
            memcpy(records + used, counts, count * sizeof(*counts));
        used += count;
        free(counts);
    }

    bool fits = used <= *room;
    *room = used;
    return fits ? ROCP_OK : ROCP_OUT_OF_RESOURCES;
}

/* Once HSA is up, it is too late for a tool. */
int hsa_init(void)
{
    if (getenv("STANDIN_NO_HSA"))
        return HSA_OUT_OF_RESOURCES;
    has_hsa = !standin_is_configuring();
    for (size_t i = 0; i < service_count; i++)
        if (standin_is_started(services[i].context))
            standin_switch_device_counting(services[i].context, true);
    return 0;
}
