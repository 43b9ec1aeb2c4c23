/*
 * AMD's counters, by rocprofiler-sdk's device counting service. It counts all that a GPU does, for
 * whichever process, so we are a client of HSA with no kernels of our own.
 */
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "devices/amd/amdgpu.h"
#include "devices/amd/readings.h"

#define DEFAULT_INTERVAL_NS (10 * NS_PER_MS)
#define LEAST_INTERVAL_NS NS_PER_MS

static VEC(struct amd_gpu *) visible_gpus;

struct agent_search {
    device_vec devices; /* whose handles are agents */
    bool has_closed;
};

/* An agent has no name if its render node cannot be opened, and then the runtime skips it too. */
static int take_agents(uint32_t version, const void **agents, size_t count, void *data)
{
    struct agent_search *search = data;

    (void)version;
    for (size_t i = 0; i < count; i++) {
        const struct rocp_agent *agent = agents[i];
        const struct rocp_agent_identity *identity = agents[i];

        if (agent->size < sizeof(*identity) || agent->type != ROCP_AGENT_GPU)
            continue;
        if (!agent->architecture || !*agent->architecture) {
            search->has_closed = true;
            continue;
        }

        struct counting_gpu *gpu = must_calloc(1, sizeof(*gpu));
        struct amd_gpu state = {.agent = agent->id, .pci_device_id = identity->device};
        struct device device = {.index = (int)search->devices.count, .handle = gpu};

        gpu->family = &amd_counting;
        gpu->pci =
            gpu_pci(agent->domain, agent->location >> 8, agent->location >> 3, agent->location);
        gpu->state = must_memdup(&state, sizeof(state));
        snprintf(gpu->architecture, sizeof(gpu->architecture), "%s", agent->architecture);
        snprintf(gpu->name, sizeof(gpu->name), "%s",
                 agent->product && *agent->product ? agent->product : agent->architecture);
        if (identity->unique_id)
            snprintf(device.uuid, sizeof(device.uuid), "GPU-%016" PRIx64, identity->unique_id);
        vec_push(&search->devices, device);
    }
    return ROCP_OK;
}

static int load(const struct counting_place *place)
{
    char *path =
        place->library && *place->library ? must_strdup(place->library) : rocm_sdk_locate();
    char *driver = must_format("%s/class/kfd", place->sysfs_root);
    int result =
        path ? amd_sdk_load(path)
             : error_set(ENOENT, "AMD's counters need " ROCM_SDK_NAME
                                 ", and there is none; set ROCM_PATH to an installation of ROCm 7");

    /* With no driver, the lack of a good SDK is not what is wrong. */
    if (result < 0 && access(driver, F_OK))
        result = error_set(ENODEV, "there is no AMD GPU: the amdgpu driver is not loaded");
    free(driver);
    free(path);
    return result;
}

static int find(const struct counting_place *place, counting_gpus *gpus)
{
    struct agent_search search = {0};
    int result = load(place);

    if (result < 0)
        return result;
    visible_gpus.count = 0;

    int status = HUSHED(amd_sdk.base.query_available_agents(
        ROCP_AGENT_VERSION_0, take_agents, sizeof(struct rocp_agent_identity), &search));
    size_t count = search.devices.count;

    amd_keep_visible(&search.devices);
    for (int index = 0; index < (int)count; index++) {
        vec_each (device, &search.devices) {
            struct counting_gpu *gpu = device->handle;

            if (device->index != index)
                continue;
            gpu->index = index;
            ((struct amd_gpu *)gpu->state)->tick = place->tick;
            vec_push(gpus, *gpu);
            vec_push(&visible_gpus, gpu->state);
        }
    }
    vec_each (device, &search.devices) {
        if (device->index == DEVICE_HIDDEN)
            free(((struct counting_gpu *)device->handle)->state);
        free(device->handle);
    }
    vec_free(&search.devices);

    if (status != ROCP_OK)
        return error_set(EIO,
                         "rocprofiler-sdk would not list the GPUs (%s); see that rocminfo works",
                         amd_sdk_status(status));
    if (!count && search.has_closed)
        return error_set(EACCES, "no AMD GPU's /dev/dri/renderD* can be opened; join the group "
                                 "`render`, or pass /dev/dri to the container");
    if (!count)
        return error_set(ENODEV, "there is no AMD GPU: rocprofiler-sdk lists none");
    if (!visible_gpus.count)
        return error_set(ENXIO,
                         "ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES or CUDA_VISIBLE_DEVICES hides "
                         "every AMD GPU; name one of the %zu there, or unset it",
                         count);
    return 0;
}

static int read_catalog(struct counting_gpu *gpu)
{
    struct amd_gpu *state = gpu->state;
    int status = state->catalog.count
                     ? ROCP_OK
                     : HUSHED(catalog_read(&state->catalog, state->agent, state->pci_device_id));

    if (status != ROCP_OK)
        return error_set(ENOTSUP, "rocprofiler-sdk has no counters for %s (%s); try a newer ROCm",
                         gpu->architecture, amd_sdk_status(status));
    return 0;
}

static int list(struct counting_gpu *gpu, counter_infos *counters)
{
    int result = read_catalog(gpu);

    vec_each (entry, &((struct amd_gpu *)gpu->state)->catalog)
        vec_push(counters, entry->info);
    return result;
}

static int look_up(struct counting_gpu *gpu, const char *name, struct counter_info *counter)
{
    int result = read_catalog(gpu);

    if (result < 0)
        return result;

    const struct catalog_entry *entry =
        catalog_find(&((struct amd_gpu *)gpu->state)->catalog, name);
    if (!entry)
        return error_set(ENOENT, "%s (%s) has no counter %s; `sonde stat -e` lists them", gpu->name,
                         gpu->architecture, name);
    *counter = entry->info;
    return 0;
}

/* The SDK counts a counter that is named twice once. `config` stays 0 if it has nothing to count.
 */
static int make_config(struct counting_gpu *gpu, const struct counter_info *counters, size_t count,
                       uint64_t *config)
{
    struct amd_gpu *state = gpu->state;
    VEC(uint64_t) ids = {0};

    for (size_t i = 0; i < count; i++) {
        const struct catalog_entry *entry = catalog_find(&state->catalog, counters[i].name);

        if (entry && !entry->is_ours)
            vec_push(&ids, entry->id);
    }
    *config = 0;

    int status = ids.count ? HUSHED(amd_sdk.counters.create_counter_config(state->agent, ids.items,
                                                                           ids.count, config))
                           : ROCP_OK;
    vec_free(&ids);
    if (status == ROCP_EXCEEDS_HW_LIMIT)
        return error_set(E2BIG,
                         "%s needs several passes for these counters: one takes 8 of the block SQ, "
                         "4 of TCC, TCP or GL2C, and 2 of TA or GRBM, with those behind derived "
                         "counters; count them in separate runs",
                         gpu->architecture);
    if (status != ROCP_OK)
        return error_set(EINVAL,
                         "rocprofiler-sdk would not count these counters on %s (%s); choose others "
                         "from `sonde stat -e`",
                         gpu->architecture, amd_sdk_status(status));
    return 0;
}

static int check(struct counting_gpu *gpu, const struct counter_info *counters, size_t count)
{
    uint64_t config;

    return make_config(gpu, counters, count, &config);
}

static void give_config(uint64_t context, uint64_t agent, rocp_set_config *set, void *data)
{
    struct amd_gpu *gpu = data;

    (void)agent;
    gpu->config_status = set(context, gpu->config);
}

/*
 * Contexts can be made only here. A reading takes in every GPU of its context, so each has its own.
 * A lock that the driver refuses is only logged, and always as a lack of permissions, so errno
 * tells.
 */
static int make_contexts(void *finalize_early, void *data)
{
    (void)finalize_early, (void)data;
    vec_each (each, &visible_gpus) {
        struct amd_gpu *gpu = *each;

        amd_sdk_hush();
        gpu->service_status = amd_sdk.base.create_context(&gpu->context);
        errno = 0;
        if (gpu->service_status == ROCP_OK)
            gpu->service_status = amd_sdk.counters.configure_device_counting_service(
                gpu->context, 0, gpu->agent, give_config, gpu);

        int refusal = errno;
        const char *said = amd_sdk_unhush();
        bool is_forbidden =
            strstr(said, "could not be locked") || gpu->service_status == ROCP_PERMISSION_DENIED;

        if (strstr(said, "has a profiler attached") || (is_forbidden && refusal == EBUSY))
            gpu->lock = LOCK_BUSY;
        else if (is_forbidden)
            gpu->lock = LOCK_FORBIDDEN;
        else if (strstr(said, "Counters may be inaccurate"))
            gpu->lock = LOCK_FAILED;
    }
    return 0;
}

static void finalize(void *data)
{
    (void)data;
}

static struct rocp_tool *configure(uint32_t version, const char *version_text, uint32_t priority,
                                   struct rocp_client *client)
{
    static struct rocp_tool tool = {sizeof(tool), make_contexts, finalize, NULL};

    (void)version, (void)version_text, (void)priority;
    client->name = "sonde";
    return &tool;
}

/* A context that is started before HSA is up says that it failed, and the next time that it did
 * not. */
static int start_sdk(void)
{
    static char *failure;
    static int result = 1;

    if (result > 0) {
        result = amd_sdk_start(configure);
        failure = result < 0 ? must_strdup(error_message()) : NULL;
    }
    return result < 0 ? error_set(-result, "%s", failure) : 0;
}

/* Each GPU is read by a thread of its own, and the SDK aborts if two of them build packets at once.
 */
static int switch_context(int (*start_or_stop)(uint64_t), const struct amd_gpu *gpu)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    int status = start_or_stop(gpu->context);
    pthread_mutex_unlock(&lock);
    return status;
}

/* Starts the counters, and takes the reading that the next one is compared with. */
static int begin(struct counting_gpu *counting)
{
    struct amd_gpu *gpu = counting->state;
    int status = gpu->service_status;

    if (gpu->config && status == ROCP_OK)
        status = switch_context(amd_sdk.base.start_context, gpu);
    status = status == ROCP_OK ? gpu->config_status : status;
    if (status == ROCP_PERMISSION_DENIED)
        return error_set(
            EACCES,
            "the driver does not let you count on GPU %d; run with the capability CAP_PERFMON",
            counting->index);
    if (status != ROCP_OK)
        return error_set(EIO,
                         "rocprofiler-sdk would not start the counters of GPU %d (%s); run no "
                         "other GPU profiler at the same time",
                         counting->index, amd_sdk_status(status));

    int result = amd_take_reading(counting);
    memcpy(gpu->before, gpu->now, gpu->instances * sizeof(*gpu->now));
    return result;
}

static void add_caveat(struct counting_request *request, const char *caveat, const char *fix)
{
    size_t used = strlen(request->caveat), fix_used = strlen(request->caveat_fix);

    snprintf(request->caveat + used, sizeof(request->caveat) - used, "%s%s", used ? "; " : "",
             caveat);
    snprintf(request->caveat_fix + fix_used, sizeof(request->caveat_fix) - fix_used, "%s%s",
             fix_used ? "; " : "", fix);
}

static void answer(const struct amd_gpu *gpu, struct counting_request *request)
{
    request->caveat[0] = request->caveat_fix[0] = '\0';
    if (gpu->lock == LOCK_FORBIDDEN)
        add_caveat(request,
                   "without CAP_PERFMON the driver may leave other processes' work uncounted",
                   "run with the capability CAP_PERFMON, or as root");
    if (gpu->lock == LOCK_FAILED)
        add_caveat(request,
                   "the driver would not lock the GPU for counting, so counts may be too low",
                   "update amdgpu");
    if (gpu->has_levels)
        add_caveat(request,
                   "a ratio that the SDK derives is a mean over time, idle time included, and "
                   "makes the counters restart at each reading, which loses some counts",
                   "use a group with a formula over basic counters");

    if (!request->interval_ns) {
        request->interval_ns = DEFAULT_INTERVAL_NS;
    } else if (request->interval_ns < LEAST_INTERVAL_NS) {
        request->interval_ns = LEAST_INTERVAL_NS;
        snprintf(request->raised_because, sizeof(request->raised_because),
                 "each reading of AMD's device counters is a round trip to the GPU");
    }
    request->interval_cycles = 0;
    request->collect_period_ns = request->interval_ns;
}

static int start(struct counting_gpu *counting, struct counting_request *request)
{
    struct amd_gpu *gpu = counting->state;
    int result = start_sdk();

    if (result < 0 ||
        (result = make_config(counting, request->counters, request->count, &gpu->config)) < 0)
        return result;
    if (gpu->lock == LOCK_BUSY)
        return error_set(EBUSY,
                         "another profiler holds the counters of GPU %d; end it, or wait for it",
                         counting->index);
    for (size_t i = 0; i < request->count; i++) {
        const struct catalog_entry *entry = catalog_find(&gpu->catalog, request->counters[i].name);

        vec_push(&gpu->columns, (struct counted){.entry = entry, .first = gpu->instances});
        gpu->instances += entry->info.instances;
        gpu->has_levels |= entry->info.kind == COLUMN_LEVEL;
    }
    gpu->before = must_calloc(gpu->instances + 1, sizeof(*gpu->before));
    gpu->now = must_calloc(gpu->instances + 1, sizeof(*gpu->now));
    gpu->values = must_calloc(gpu->instances + 1, sizeof(*gpu->values));
    answer(gpu, request);
    result = HUSHED(begin(counting));
    gpu->before_tick = gpu->now_tick;
    return result;
}

static int collect(struct counting_gpu *counting, bool is_last, span_taker *take, void *context)
{
    struct amd_gpu *gpu = counting->state;
    int result = amd_take_reading(counting);

    if (result == 0) {
        struct counted_span span = amd_span_since_last(gpu);

        take(context, &span);
        memcpy(gpu->before, gpu->now, gpu->instances * sizeof(*gpu->now));
        gpu->before_tick = gpu->now_tick;
    }
    /* The SDK derives a ratio from the counts since the start, so each span needs its own start. */
    if (gpu->config && (is_last || gpu->has_levels))
        switch_context(amd_sdk.counters.stop_context, gpu);
    return result == 0 && gpu->has_levels && !is_last ? begin(counting) : result;
}

const struct counting_family amd_counting = {
    .vendor = "AMD",
    .folder = "amd",
    .why_all_zero = "nothing ran that they count, or the GPU is a Radeon, which is likely to count "
                    "only in a fixed power state; try `sudo amd-smi set -l stable_std`",
    .find = find,
    .list = list,
    .look_up = look_up,
    .check = check,
    .start = start,
    .collect = collect,
};
