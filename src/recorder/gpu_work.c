#include "recorder/gpu_work.h"

#include "base/cover.h"
#include "base/hash.h"
#include "recorder/kernel_counts.h"

#define RECENT_LAUNCHES (1U << 18)
#define MAX_WAITING (1U << 17)
#define RETRY_PERIOD_NS (20 * NS_PER_MS)
#define MAX_TRIES 5
/* Of deeper regions, only the innermost is part of an origin. */
#define MAX_ORIGIN_DEPTH 128
#define MAX_DEVICES 1024
#define MAX_ADDRESSES (1U << 20)

struct recent_launch {
    uint64_t flow, tick;
    uint32_t origin, track; /* the origin is 0 if the launch was hidden */
};

struct waiting_slice {
    uint32_t label, tries;
    uint64_t tick;
    struct wire_slice slice;
};

/* When a GPU was busy, which a folded recording could not tell afterwards. */
struct gpu_union {
    uint64_t pci;
    struct cover cover;
};

struct used_device {
    uint32_t ordinal, busy; /* an index of the unions */
};

struct gpu_work {
    VEC(struct used_device) devices;
    struct recent_launch *launches; /* by flow, modulo their number */
    VEC(struct waiting_slice) waiting;
    uint64_t tried_tick;
    struct map tracks, addresses;
    VEC(uint64_t) sizes; /* of what is allocated at each address */
    struct kernel_counts *counts;
};

static struct gpu_work *work_of(struct process *process)
{
    if (!process->gpu_work) {
        process->gpu_work = must_calloc(1, sizeof(*process->gpu_work));
        process->gpu_work->launches = must_calloc(RECENT_LAUNCHES, sizeof(struct recent_launch));
    }
    return process->gpu_work;
}

/* NULL if the process claims too many devices. */
static struct cover *union_of(struct session *session, struct gpu_work *work, uint32_t ordinal,
                              uint64_t pci)
{
    size_t index = 0;

    vec_each (device, &work->devices)
        if (device->ordinal == ordinal)
            return &session->gpu_unions.items[device->busy].cover;
    if (work->devices.count == MAX_DEVICES)
        return NULL;
    while (index < session->gpu_unions.count &&
           (!pci || session->gpu_unions.items[index].pci != pci))
        index++;
    vec_at(&session->gpu_unions, index)->pci = pci;
    vec_push(&work->devices, (struct used_device){ordinal, (uint32_t)index});
    return &session->gpu_unions.items[index].cover;
}

void gpu_work_see_device(struct session *session, struct process *process,
                         const struct gpu_identity *identity)
{
    session_define_device(session, process, identity);
    if (session->writer.folding)
        union_of(session, work_of(process), identity->ordinal, identity->pci);
}

void gpu_work_see_launch(struct session *session, const struct thread *thread, uint64_t flow,
                         uint32_t stack, bool is_hidden)
{
    struct catalog *catalog = &session->catalog;
    uint32_t origin = is_hidden ? 0 : catalog_origin(catalog, 0, ORIGIN_TRACK, thread->track);
    size_t count = thread->open_regions.count;

    for (size_t i = 0; origin && i < count; i++) {
        i = i < MAX_ORIGIN_DEPTH ? i : count - 1;

        const struct open_region *region = &thread->open_regions.items[i];
        if (region->state == REGION_SHOWN &&
            !category_is_gpu_call(catalog->categories.items[region->label]))
            origin = catalog_origin(catalog, origin, ORIGIN_LABEL, region->label);
    }
    if (origin && stack)
        origin = catalog_origin(catalog, origin, ORIGIN_STACK, stack);
    work_of(thread->process)->launches[flow % RECENT_LAUNCHES] =
        (struct recent_launch){flow, thread->last_tick, origin, thread->track};
}

static uint32_t track_of(struct session *session, struct process *process, enum category category,
                         const struct wire_slice *slice, uint32_t launching_track)
{
    /* Work that names a queue and no stream came from below the runtime. */
    bool is_by_queue = session->wire.gpu.groups_by_queue || (!slice->stream && slice->queue);
    bool is_range = category == CATEGORY_GPU_MARKER || category == CATEGORY_KOKKOS;
    enum track_role role = is_range                           ? ROLE_RANGES
                           : category_is_gpu_memory(category) ? ROLE_MEMORY
                           : !is_by_queue                     ? ROLE_STREAM
                           : category == CATEGORY_GPU_COPY    ? ROLE_COPIES
                                                              : ROLE_QUEUE;
    /* Where a vendor hides its queues, each stream stands for one. */
    const uint64_t numbers[ROLE_COUNT] = {[ROLE_STREAM] = slice->stream,
                                          [ROLE_QUEUE] =
                                              slice->queue ? slice->queue : slice->stream,
                                          [ROLE_COPIES] = launching_track};
    uint32_t device = role == ROLE_RANGES ? GPU_NO_DEVICE : (uint32_t)slice->device;
    uint64_t key = map_pair(device, role) + hash_word(numbers[role]);
    uint32_t track = map_get(&process->gpu_work->tracks, key);

    if (!track) {
        map_put(&process->gpu_work->tracks, key, track = ++session->track_count);
        WRITER_RECORD(&session->writer, RECORD_TRACK, [TRACK_ID] = track,
                      [TRACK_PROCESS] = process->id, [TRACK_KIND] = TRACK_GPU_STREAM,
                      [TRACK_NUMBER] = numbers[role], [TRACK_DEVICE] = device, [TRACK_ROLE] = role);
    }
    return track;
}

void gpu_work_skip(struct session *session, struct process *process, const struct wire_slice *slice)
{
    if (slice->dispatch.set)
        kernel_counts_see_slice(session, process, &work_of(process)->counts, 0, 0, slice);
}

bool gpu_work_take_counts(struct session *session, struct process *process,
                          const struct wire_counts *counts, size_t size)
{
    return kernel_counts_take(session, process, &work_of(process)->counts, counts, size);
}

/* False if the slice may wait, and its launch is yet to come. */
static bool write_slice(struct session *session, struct process *process,
                        const struct waiting_slice *next, bool may_wait)
{
    const struct wire_slice *slice = &next->slice;
    struct recent_launch launch = process->gpu_work->launches[slice->flow % RECENT_LAUNCHES];

    if (launch.flow < slice->flow && may_wait)
        return false;
    if (launch.flow != slice->flow)
        launch = (struct recent_launch){0};
    if (launch.flow && !launch.origin) {
        gpu_work_skip(session, process, slice);
        return true;
    }

    enum category category = session->catalog.categories.items[next->label];
    uint32_t track = track_of(session, process, category, slice, launch.track);
    /* A vendor's mapping of the GPU's clock onto ours can be early. */
    uint64_t start = MAX(next->tick, launch.tick);
    struct cover *busy = session->writer.folding && category_is_gpu_work(category)
                             ? union_of(session, process->gpu_work, (uint32_t)slice->device, 0)
                             : NULL;

    if (busy)
        cover_add(busy, start, start + slice->duration);
    WRITER_EVENT(&session->writer, track, EVENT_SLICE,
                 start, [SLICE_LABEL] = next->label, [SLICE_DURATION] = slice->duration,
                 [SLICE_FLOW] = slice->flow, [SLICE_BYTES] = slice->bytes,
                 [SLICE_SHAPE] = catalog_shape(&session->catalog, slice),
                 [SLICE_ORIGIN] = launch.origin, [SLICE_ADDRESS] = slice->address);
    if (slice->dispatch.set)
        kernel_counts_see_slice(session, process, &process->gpu_work->counts,
                                category == CATEGORY_GPU_KERNEL ? next->label : 0, start, slice);
    return true;
}

static uint64_t bytes_at_address(struct gpu_work *work, const struct wire_slice *slice)
{
    uint32_t link = map_get(&work->addresses, slice->address);

    if (slice->shape.operation == GPU_FREE) {
        uint64_t known = link ? work->sizes.items[link - 1] : 0;

        if (link)
            work->sizes.items[link - 1] = 0;
        return slice->bytes ? slice->bytes : known;
    }
    if (!link && work->sizes.count < MAX_ADDRESSES)
        map_put(&work->addresses, slice->address, link = 1 + (uint32_t)work->sizes.count);
    if (link)
        *vec_at(&work->sizes, link - 1) = slice->bytes;
    return slice->bytes;
}

void gpu_work_take(struct session *session, struct process *process, uint32_t label, uint64_t tick,
                   const struct wire_slice *slice)
{
    struct gpu_work *work = work_of(process);
    struct waiting_slice next = {label, 0, tick, *slice};

    if (slice->address)
        next.slice.bytes = bytes_at_address(work, slice);
    if (!write_slice(session, process, &next, work->waiting.count < MAX_WAITING))
        vec_push(&work->waiting, next);
}

static void retry(struct session *session, struct process *process, uint32_t most_tries)
{
    struct gpu_work *work = process->gpu_work;
    size_t kept = 0;

    vec_each (next, &work->waiting)
        if (!write_slice(session, process, next, ++next->tries < most_tries))
            work->waiting.items[kept++] = *next;
    work->waiting.count = kept;
}

void gpu_work_settle(struct session *session, struct process *process)
{
    struct gpu_work *work = process->gpu_work;

    if (!work || !work->waiting.count ||
        timebase_ns(&session->timebase, session_tick(session) - work->tried_tick) < RETRY_PERIOD_NS)
        return;
    retry(session, process, MAX_TRIES);
    work->tried_tick = session_tick(session);
}

void gpu_work_finish(struct session *session, struct process *process)
{
    struct gpu_work *work = process->gpu_work;

    if (!work)
        return;
    retry(session, process, 0);
    kernel_counts_finish(session, process, work->counts);
    vec_each (device, &work->devices) {
        struct cover *busy = &session->gpu_unions.items[device->busy].cover;

        WRITER_RECORD(&session->writer, RECORD_GPU_BUSY, process->id, device->ordinal,
                      device->busy + 1, cover_length(busy), busy->is_lower_bound);
    }
    vec_free(&work->devices);
    free(work->launches);
    vec_free(&work->waiting);
    vec_free(&work->sizes);
    map_free(&work->tracks);
    map_free(&work->addresses);
    free(work);
    process->gpu_work = NULL;
}
