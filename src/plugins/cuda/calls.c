/* CUDA calls, recorded on the thread that makes them, so that they nest in the program's regions.
 */
#include <string.h>

#include "plugins/cuda/cuda.h"

#define MAX_CALLBACK_ID 1024
#define RECENT_CALLS 16384
#define REMEMBERED_PAUSES 1024

static const char *const starts_work[] = {"Launch", "GraphLaunch", "Memcpy", "Memset"};
static const char *const waits[] = {"DeviceSynchronize", "CtxSynchronize", "StreamSynchronize",
                                    "EventSynchronize", "ThreadSynchronize"};

static struct api {
    uint32_t name;
    bool starts_work;
} apis[DOMAIN_RUNTIME + 1][MAX_CALLBACK_ID];

static struct {
    _Atomic uint32_t correlation;
    _Atomic uint64_t tick;
} recent[RECENT_CALLS];

/* Correlation ids rise, so each pause is a range of them: even entries start one, odd ones end it.
 */
static _Atomic uint32_t pause_edges[2 * REMEMBERED_PAUSES], pause_edge_count;

/* A runtime call makes driver calls, which are part of it. */
static _Thread_local unsigned depth;

static void notice_pause(uint32_t correlation)
{
    uint32_t count = pause_edge_count;

    if (runtime->is_paused() != count % 2 &&
        atomic_compare_exchange_strong(&pause_edge_count, &count, count + 1))
        pause_edges[count % ARRAY_SIZE(pause_edges)] = correlation;
}

bool calls_was_paused(uint32_t correlation)
{
    uint32_t count = pause_edge_count, oldest = count - MIN(count, ARRAY_SIZE(pause_edges));

    while (count > oldest && pause_edges[(count - 1) % ARRAY_SIZE(pause_edges)] > correlation)
        count--;
    return count % 2;
}

uint64_t calls_began_tick(uint32_t correlation)
{
    uint64_t tick = recent[correlation % RECENT_CALLS].tick;

    return recent[correlation % RECENT_CALLS].correlation == correlation ? tick : 0;
}

static void on_call(void *user, uint32_t domain, uint32_t id, const struct cupti_call *call)
{
    (void)user;
    if (domain > DOMAIN_RUNTIME || id >= MAX_CALLBACK_ID)
        return;
    if (call->site == SITE_EXIT) {
        if (depth && --depth == 0)
            runtime->end();
        return;
    }
    if (depth++)
        return;

    const struct api *api = &apis[domain][id];
    uint32_t name =
        api->name >= WIRE_NAME_FIRST ? api->name : runtime->name(call->function, CATEGORY_GPU_API);
    runtime->begin(name, api->starts_work ? call->correlation : 0);
    if (!api->starts_work)
        return;
    notice_pause(call->correlation);
    atomic_store_explicit(&recent[call->correlation % RECENT_CALLS].correlation, call->correlation,
                          memory_order_relaxed);
    atomic_store_explicit(&recent[call->correlation % RECENT_CALLS].tick, runtime->tick(),
                          memory_order_release);
}

static bool starts_with_any(const char *text, const char *const starts[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!strncmp(text, starts[i], strlen(starts[i])))
            return true;
    return false;
}

/* Calls are chosen by name, such as cudaMemcpyAsync_ptsz_v7000, since each version adds ids. */
static void enable_if_wanted(void *subscriber, uint32_t domain, uint32_t id)
{
    struct api *api = &apis[domain][id];
    const char *full = NULL;
    char name[128] = "";

    if (cupti.GetCallbackName(domain, id, &full) != CUPTI_OK || !full)
        return;
    full += strspn(full, "_");
    memcpy(name, full, MIN(strcspn(full, "_"), sizeof(name) - 1));

    const char *verb = name + (domain == DOMAIN_RUNTIME ? strlen("cuda") : strlen("cu"));
    api->starts_work = starts_with_any(verb, starts_work, ARRAY_SIZE(starts_work));
    if (!api->starts_work && !starts_with_any(verb, waits, ARRAY_SIZE(waits)))
        return;
    api->name = runtime->name(name, CATEGORY_GPU_API);
    cupti.EnableCallback(1, subscriber, domain, id);
}

int calls_start(void)
{
    void *subscriber;
    int status = cupti.Subscribe(&subscriber, on_call, NULL);

    for (uint32_t id = 1; status == CUPTI_OK && id < MAX_CALLBACK_ID; id++) {
        enable_if_wanted(subscriber, DOMAIN_RUNTIME, id);
        enable_if_wanted(subscriber, DOMAIN_DRIVER, id);
    }
    return status;
}
