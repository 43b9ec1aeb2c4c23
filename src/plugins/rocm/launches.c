/*
 * Ties GPU work to the call that started it. As a thread enqueues work, the SDK asks us for a word
 * that comes back in the work's record. That word holds the flow, the stream and the pause.
 */
#include <sys/syscall.h>
#include <unistd.h>

#include "plugins/rocm/call_layouts.h"
#include "plugins/rocm/rocm.h"

#define RECENT_LAUNCHES 65536
#define STREAM_SHIFT 1
#define LAST_STREAM 0xffffffU
#define FLOW_SHIFT 25
/* No address has this bit, so with a thread's id it is a key for that thread's own stream. */
#define THREAD_KEY (1ULL << 63)

static struct recent {
    _Atomic uint64_t flow, tick, bytes, bytes_taken;
    _Atomic enum gpu_operation operation;
    _Atomic uint8_t source, target;
} recent[RECENT_LAUNCHES];

static _Atomic uint64_t last_flow;
static uint64_t last_flow_of_parent;
static _Thread_local struct launch present;

uint32_t launches_stream(uint64_t handle, bool is_per_thread)
{
    static struct word_map numbers;
    static _Atomic uint64_t last_number = DEFAULT_STREAM;

    if (handle == HIP_PER_THREAD_STREAM || (!handle && is_per_thread))
        handle = THREAD_KEY | (uint64_t)syscall(SYS_gettid);
    if (!handle || handle == HIP_LEGACY_STREAM)
        return DEFAULT_STREAM;

    uint64_t number = id_map_get(&numbers, handle);
    if (!number)
        number = id_map_add(&numbers, handle, ++last_number);
    return number <= LAST_STREAM ? (uint32_t)number : UNKNOWN_STREAM;
}

uint64_t launches_enter(uint32_t stream, struct transfer transfer)
{
    if (present.flow)
        return 0;
    present = (struct launch){.flow = ++last_flow, .stream = stream, .transfer = transfer};
    return present.flow;
}

void launches_leave(void)
{
    present.flow = 0;
}

uint64_t launches_present_flow(void)
{
    return present.flow;
}

/* A graph's launch enqueues many times, and the first is the bound for all. */
static uint64_t remember_present(void)
{
    struct recent *entry = &recent[present.flow % RECENT_LAUNCHES];

    if (!present.tick) {
        present.tick = runtime->tick();
        entry->flow = present.flow;
        atomic_store_explicit(&entry->tick, present.tick, memory_order_release);
        atomic_store_explicit(&entry->bytes, present.transfer.bytes, memory_order_release);
        atomic_store_explicit(&entry->bytes_taken, 0, memory_order_release);
        atomic_store_explicit(&entry->operation, present.transfer.operation, memory_order_release);
        atomic_store_explicit(&entry->source, present.transfer.source, memory_order_release);
        atomic_store_explicit(&entry->target, present.transfer.target, memory_order_release);
    }
    return present.flow << FLOW_SHIFT | (uint64_t)present.stream << STREAM_SHIFT |
           !runtime->is_recorded();
}

static int on_enqueue(uint64_t thread, uint64_t context, uint32_t kind, int32_t operation,
                      uint64_t correlation, uint64_t *external, void *unused)
{
    (void)thread, (void)context, (void)kind, (void)operation, (void)correlation, (void)unused;
    flusher_need();

    /* Work that comes straight through HSA, as OpenMP's does, belongs to a region too. */
    uint64_t own_flow = launches_enter(UNKNOWN_STREAM, (struct transfer){0});
    if (own_flow)
        runtime->begin(runtime->name("HSA enqueue", CATEGORY_GPU_API), own_flow);
    *external = remember_present();
    if (own_flow) {
        runtime->end();
        launches_leave();
    }
    return ROCP_OK;
}

struct launch launches_find(uint64_t external)
{
    struct launch launch = {
        .flow = external >> FLOW_SHIFT,
        .stream = external >> STREAM_SHIFT & LAST_STREAM,
    };
    struct recent *entry = &recent[launch.flow % RECENT_LAUNCHES];
    uint64_t tick = entry->tick;
    struct transfer transfer = {entry->bytes, entry->operation, entry->source, entry->target};

    /* A forked child inherits the SDK's buffer, with records that its parent reports. */
    launch.is_hidden = (external & 1) || (launch.flow && launch.flow <= last_flow_of_parent);
    if (entry->flow == launch.flow) {
        launch.tick = tick;
        launch.transfer = transfer;
    }
    return launch;
}

uint64_t launches_take_bytes(const struct launch *launch, uint64_t most)
{
    struct recent *entry = &recent[launch->flow % RECENT_LAUNCHES];
    uint64_t taken = entry->bytes_taken;

    if (entry->flow != launch->flow)
        return MIN(most, launch->transfer.bytes);

    uint64_t share = MIN(most, launch->transfer.bytes - taken);
    atomic_compare_exchange_strong(&entry->bytes_taken, &taken, taken + share);
    return share;
}

void launches_start(uint64_t context)
{
    rocp_kind_name *query = sdk.query_external_correlation_id_request_kind_name;
    const uint32_t kinds[] = {sdk_kind(query, "KERNEL_DISPATCH"), sdk_kind(query, "MEMORY_COPY")};

    if (kinds[0] && kinds[1])
        sdk_succeeded(sdk.configure_external_correlation_id_request_service(
                          context, kinds, ARRAY_SIZE(kinds), on_enqueue, NULL),
                      "tie work to its launches");
}

void launches_restart_alone(void)
{
    last_flow_of_parent = last_flow;
}
