/* CUDA calls, recorded on the thread that makes them, so that they nest in its regions. */
#include <string.h>

#include "plugins/cuda/cuda.h"

#define MAX_CALLBACK_ID 2048

enum role { ROLE_NONE, ROLE_STARTS_WORK, ROLE_WAITS, ROLE_ALLOCATES, ROLE_RESUMES, ROLE_PAUSES };

/* How a call's name goes on after `cuda` or `cu`. */
static const struct {
    const char *start;
    enum role role;
} verbs[] = {
    {"Launch", ROLE_STARTS_WORK},      {"GraphLaunch", ROLE_STARTS_WORK},
    {"Memcpy", ROLE_STARTS_WORK},      {"Memset", ROLE_STARTS_WORK},
    {"DeviceSynchronize", ROLE_WAITS}, {"CtxSynchronize", ROLE_WAITS},
    {"StreamSynchronize", ROLE_WAITS}, {"EventSynchronize", ROLE_WAITS},
    {"ThreadSynchronize", ROLE_WAITS}, {"Malloc", ROLE_ALLOCATES},
    {"HostAlloc", ROLE_ALLOCATES},     {"Free", ROLE_ALLOCATES},
    {"MemAlloc", ROLE_ALLOCATES},      {"MemHostAlloc", ROLE_ALLOCATES},
    {"MemFree", ROLE_ALLOCATES},       {"MemCreate", ROLE_ALLOCATES},
    {"MemRelease", ROLE_ALLOCATES},    {"ProfilerStart", ROLE_RESUMES},
    {"ProfilerStop", ROLE_PAUSES},
};

static struct api {
    uint32_t name;
    uint8_t role, category;
    bool has_flow;
    bool is_shown_inside; /* a runtime call makes driver calls, which are part of it by default */
} apis[DOMAIN_RUNTIME + 1][MAX_CALLBACK_ID];

static void *subscriber;
static bool is_subscribed;

static _Thread_local struct caller {
    uint64_t shown; /* a bit for each open call, the innermost lowest */
    uint32_t depth, flow;
    bool is_ignored;
} caller;

static void enter_call(struct caller *thread, const struct api *api, const struct cupti_call *call)
{
    /* A driver call has the id of the runtime call that made it. */
    bool has_flow = api->has_flow && call->correlation != thread->flow;
    bool switches = api->role == ROLE_RESUMES || api->role == ROLE_PAUSES;
    bool is_shown = !switches && (!thread->depth || api->is_shown_inside || has_flow);

    thread->depth++;
    thread->shown = thread->shown << 1 | is_shown;
    if (switches && wants(GPU_DOMAIN_MARKERS))
        runtime->set_paused(api->role == ROLE_PAUSES);
    if (!is_shown)
        return;
    runtime->begin(api->name >= WIRE_NAME_FIRST ? api->name
                                                : runtime->name(call->function, api->category),
                   has_flow ? call->correlation : 0);
    if (has_flow)
        thread->flow = call->correlation;
}

static void on_call(void *user, uint32_t domain, uint32_t id, const struct cupti_call *call)
{
    struct caller *thread = &caller;

    (void)user;
    if (domain > DOMAIN_RUNTIME || id >= MAX_CALLBACK_ID || thread->is_ignored)
        return;
    if (call->site == SITE_ENTER) {
        enter_call(thread, &apis[domain][id], call);
    } else if (thread->depth) {
        if (thread->shown & 1)
            runtime->end();
        thread->shown >>= 1;
        thread->depth--;
    }
}

static enum role role_of(const char *verb)
{
    for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
        if (!strncmp(verb, verbs[i].start, strlen(verbs[i].start)))
            return verbs[i].role;
    return ROLE_NONE;
}

/* Calls are chosen by name, such as cudaMemcpyAsync_ptsz_v7000, since each version adds ids. */
static void enable_if_wanted(uint32_t domain, uint32_t id)
{
    bool is_driver = domain == DOMAIN_DRIVER;
    bool wants_all = wants(is_driver ? GPU_DOMAIN_DRIVER_API : GPU_DOMAIN_EVERY_RUNTIME_CALL);
    struct api *api = &apis[domain][id];
    const char *full = NULL;
    char name[128] = "";

    if (cupti.GetCallbackName(domain, id, &full) != CUPTI_OK || !full)
        return;
    full += strspn(full, "_");
    memcpy(name, full, MIN(strcspn(full, "_"), sizeof(name) - 1));
    api->role = role_of(name + (is_driver ? strlen("cu") : strlen("cuda")));
    if (api->role == ROLE_NONE && !wants_all)
        return;
    api->has_flow = api->role == ROLE_STARTS_WORK ||
                    (api->role == ROLE_ALLOCATES && wants(GPU_DOMAIN_ALLOCATIONS));
    api->is_shown_inside = is_driver && wants_all;
    /* Triton and cuBLAS launch through the driver, and that is as much a launch as any. */
    api->category = api->is_shown_inside ? CATEGORY_GPU_DRIVER_API : CATEGORY_GPU_API;
    api->name = runtime->name(name, api->category);
    cupti.EnableCallback(1, subscriber, domain, id);
}

int calls_start(void)
{
    int status = cupti.Subscribe(&subscriber, on_call, NULL);

    is_subscribed = status == CUPTI_OK;
    for (uint32_t id = 1; is_subscribed && id < MAX_CALLBACK_ID; id++) {
        enable_if_wanted(DOMAIN_RUNTIME, id);
        enable_if_wanted(DOMAIN_DRIVER, id);
    }
    return status;
}

void calls_stop(void)
{
    if (is_subscribed)
        cupti.Unsubscribe(subscriber);
    is_subscribed = false;
}

void calls_ignore_this_thread(void)
{
    caller.is_ignored = true;
}
