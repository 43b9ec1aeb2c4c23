/* The life of a client of rocprofiler-sdk, which finds us once the gate has loaded us both. */
#include <errno.h>
#include <stdio.h>

#include "plugins/rocm/rocm.h"
#include "runtime/sys.h"

#define VERSION_PER_MAJOR 10000
#define VERSION_PER_MINOR 100

const struct sonde_runtime *runtime;
pthread_mutex_t rocm_lock = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local uint64_t signals_before;

/* Alone, the program has none of the SDK's threads, so they are not sampled and take no signal. */
static void before_sdk_thread(uint32_t library, void *unused)
{
    (void)library, (void)unused;
    signals_before = sys_block_signals();
    runtime->claim_new_threads(true);
}

static void after_sdk_thread(uint32_t library, void *unused)
{
    (void)library, (void)unused;
    runtime->claim_new_threads(false);
    sys_restore_signals(signals_before);
}

static void lock(void)
{
    pthread_mutex_lock(&rocm_lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&rocm_lock);
}

/* A HIP program starts the SDK before main, so children that then use a GPU inherit all this. */
static void follow_child(void)
{
    unlock();
    agents_restart_alone();
    launches_restart_alone();
    flusher_restart_alone();
}

static void start(void)
{
    uint64_t context = 0;

    if (!agents_start() || !sdk_succeeded(sdk.create_context(&context), "make a context"))
        return;
    pthread_atfork(lock, unlock, follow_child);
    calls_start(context);
    memory_start(context);
    if (is_wanted(GPU_DOMAIN_MARKERS))
        roctx_start(context);
    if (is_wanted(GPU_DOMAIN_KERNELS) || is_wanted(GPU_DOMAIN_COPIES))
        work_start(context);
    if (sdk_succeeded(sdk.start_context(context), "start") && is_wanted(GPU_DOMAIN_KERNELS))
        counts_start();
}

/* Runs inside the start-up of HIP or HSA, so it may call neither. */
static int initialize(void *finalize_early, void *unused)
{
    int saved_errno = errno;

    (void)finalize_early, (void)unused;
    start();
    errno = saved_errno;
    return 0;
}

static void finalize(void *unused)
{
    (void)unused;
    flusher_finish();
}

static bool is_known(uint32_t version)
{
    char why[128];

    if (version / VERSION_PER_MAJOR == ROCP_KNOWN_MAJOR)
        return true;
    snprintf(why, sizeof(why), "rocprofiler-sdk is version %u.%u.%u, and Sonde knows only %d.x",
             version / VERSION_PER_MAJOR, version % VERSION_PER_MAJOR / VERSION_PER_MINOR,
             version % VERSION_PER_MINOR, ROCP_KNOWN_MAJOR);
    runtime->note(true, "AMD GPU activity", why, "run with ROCm 7, whose SDK is 1.x");
    return false;
}

EXPORT struct rocp_tool *rocprofiler_configure(uint32_t version, const char *version_text,
                                               uint32_t priority, struct rocp_client *client);
EXPORT struct rocp_tool *rocprofiler_configure(uint32_t version, const char *version_text,
                                               uint32_t priority, struct rocp_client *client)
{
    static struct rocp_tool tool = {sizeof(tool), initialize, finalize, NULL};

    (void)version_text, (void)priority;
    /* A second SDK in the process must not take over what the first one uses. */
    if (runtime)
        return NULL;
    runtime = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;
    if (!runtime || !is_known(version) || !sdk_load(__builtin_return_address(0)))
        return NULL;
    if (client->size >= sizeof(*client))
        client->name = "Sonde";
    sdk.at_internal_thread_create(before_sdk_thread, after_sdk_thread, ROCP_LIBRARY_SDK, NULL);
    return &tool;
}
