/* The tool that Kokkos loads: kernels, fences, regions, sections, deep copies and allocations. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "plugins/kokkos/kokkos_abi.h"
#include "runtime/plugin.h"

#define NAME_SIZE 1024
#define MAX_DEPTH 256
#define MAX_SECTIONS 4096
#define MAX_SPACES 32
#define NAME(...) name_of((const char *const[]){__VA_ARGS__, NULL})

enum scope { SCOPE_KERNEL, SCOPE_REGION, SCOPE_COPY };

static const struct sonde_runtime *runtime; /* NULL in a process that is not profiled */
static const struct wire_parallel *choice;
static bool knows_devices;
static char prefix[sizeof(choice->kokkos_prefix) + 1];

static __thread struct {
    size_t depth;
    uint8_t scopes[MAX_DEPTH];
} opened;

static struct section {
    _Atomic bool is_taken;
    uint32_t name;
    _Atomic uint64_t start_tick; /* 0 while it is stopped */
} sections[MAX_SECTIONS];

static struct space {
    _Atomic uint32_t name;
    _Atomic int64_t live_bytes;
} spaces[MAX_SPACES];

static void log_callback(const char *callback, const char *label)
{
    if (likely(!runtime || !choice->kokkos_kernel_logger))
        return;

    int saved_errno = errno;
    dprintf(STDERR_FILENO, "[kokkos] %s%s%s\n", callback, *label ? " " : "", label);
    errno = saved_errno;
}

/* Long labels are cut, so that what follows them still says what they are. */
static uint32_t name_of(const char *const *parts)
{
    char text[NAME_SIZE];
    size_t size = 0;

    for (; *parts; parts++) {
        size_t room = sizeof(text) - 1 - size;
        size_t length = strnlen(*parts, room - room / 4);

        memcpy(text + size, *parts, length);
        size += length;
    }
    text[size] = '\0';
    return runtime->name(text, CATEGORY_KOKKOS);
}

static bool is_too_long(const char *label, const char *second)
{
    return choice->kokkos_name_length_max &&
           strlen(label) + strlen(second) >= choice->kokkos_name_length_max;
}

static void open_scope(enum scope scope, uint32_t name, uint64_t bytes)
{
    if (opened.depth < MAX_DEPTH)
        opened.scopes[opened.depth] = (uint8_t)scope;
    opened.depth++;
    if (bytes)
        runtime->begin_transfer(name, 0, bytes);
    else
        runtime->begin(name, 0);
}

/* Also ends what an exception has left open inside it. With none open, it does nothing. */
static void close_scope(enum scope scope, const char *callback)
{
    size_t depth = opened.depth;

    while (depth && depth <= MAX_DEPTH && opened.scopes[depth - 1] != scope)
        depth--;
    for (; depth && opened.depth >= depth; opened.depth--)
        runtime->end();
    log_callback(callback, "");
}

void kokkosp_init_library(int order, uint64_t version, uint32_t device_count, void *devices)
{
    (void)order, (void)device_count, (void)devices;
    runtime = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;
    if (!runtime)
        return;
    choice = &runtime->settings->parallel;
    knows_devices = version >= KOKKOS_DEVICES_VERSION;
    if (*choice->kokkos_prefix)
        snprintf(prefix, sizeof(prefix), "%s ", choice->kokkos_prefix);
}

/* Or Kokkos would wait for the GPU before and after every kernel. */
void kokkosp_request_tool_settings(uint32_t count, struct kokkos_tool_settings *settings)
{
    if (count)
        settings->requires_global_fencing = false;
}

static void begin_kernel(const char *callback, const char *label, const char *kind, uint32_t space)
{
    char device[16] = "";

    if (!runtime)
        return;
    log_callback(callback, label);
    if (knows_devices && KOKKOS_TYPE_OF(space) < 32 &&
        KOKKOS_GPU_TYPES >> KOKKOS_TYPE_OF(space) & 1)
        snprintf(device, sizeof(device), "[dev%u]", KOKKOS_DEVICE_OF(space));
    open_scope(SCOPE_KERNEL,
               is_too_long(label, "") ? WIRE_NAME_HIDDEN : NAME(prefix, label, kind, device), 0);
}

#define KERNEL(callback, kind) \
    void kokkosp_begin_##callback(const char *label, uint32_t space, uint64_t *id) \
    { \
        *id = 0; \
        begin_kernel(__func__, label, kind, space); \
    } \
    void kokkosp_end_##callback(uint64_t id) \
    { \
        (void)id; \
        close_scope(SCOPE_KERNEL, __func__); \
    }

KERNEL(parallel_for, " [for]")
KERNEL(parallel_reduce, " [reduce]")
KERNEL(parallel_scan, " [scan]")
KERNEL(fence, " [fence]")

void kokkosp_push_profile_region(const char *label)
{
    log_callback(__func__, label);
    if (runtime)
        open_scope(SCOPE_REGION, runtime->name(label, CATEGORY_KOKKOS), 0);
}

void kokkosp_pop_profile_region(void)
{
    close_scope(SCOPE_REGION, __func__);
}

void kokkosp_profile_event(const char *label)
{
    log_callback(__func__, label);
    if (runtime)
        runtime->mark(runtime->name(label, CATEGORY_KOKKOS));
}

void kokkosp_create_profile_section(const char *label, uint32_t *id)
{
    log_callback(__func__, label);
    for (*id = 0; *id < MAX_SECTIONS; ++*id)
        if (runtime && !sections[*id].is_taken && !atomic_exchange(&sections[*id].is_taken, true)) {
            uint32_t name = runtime->name(label, CATEGORY_KOKKOS);

            sections[*id].name = name < WIRE_NAME_FIRST ? WIRE_NAME_LOST : name;
            return;
        }
}

void kokkosp_start_profile_section(uint32_t id)
{
    log_callback(__func__, "");
    if (!runtime || !runtime->is_recorded())
        return;
    if (id < MAX_SECTIONS)
        sections[id].start_tick = runtime->tick();
    else
        runtime->lost(1);
}

/* Sections may overlap, and end on another thread, so each is a slice of its own. */
static void stop_section(uint32_t id)
{
    uint64_t start = id < MAX_SECTIONS ? atomic_exchange(&sections[id].start_tick, 0) : 0;

    if (start)
        runtime->slice(sections[id].name, start,
                       &(struct wire_slice){.duration = runtime->tick() - start});
}

void kokkosp_stop_profile_section(uint32_t id)
{
    stop_section(id);
    log_callback(__func__, "");
}

void kokkosp_destroy_profile_section(uint32_t id)
{
    stop_section(id);
    log_callback(__func__, "");
    if (id < MAX_SECTIONS)
        sections[id].is_taken = false;
}

/* NULL if there is no room for it. */
static struct space *find_space(uint32_t name)
{
    for (size_t i = 0; i < MAX_SPACES && name >= WIRE_NAME_FIRST; i++) {
        uint32_t seen = 0;

        if (atomic_compare_exchange_strong(&spaces[i].name, &seen, name) || seen == name)
            return &spaces[i];
    }
    return NULL;
}

static void change_memory(const char *space_name, const char *label, const char *kind,
                          uint64_t bytes, int sign)
{
    if (!runtime)
        return;
    if (!is_too_long(label, "")) {
        runtime->begin_transfer(NAME(prefix, label, " [", space_name, kind), 0, bytes);
        runtime->end();
    }

    struct space *space = find_space(NAME(prefix, "Kokkos live bytes [", space_name, "]"));
    if (!space) {
        runtime->lost(1);
        return;
    }

    int64_t change = sign * (int64_t)bytes, sent;
    int64_t live = atomic_fetch_add(&space->live_bytes, change) + change;
    /* Another thread's newer total may have gone out ahead of ours, which must not stand last. */
    do {
        runtime->value(space->name, (double)(sent = live));
    } while ((live = space->live_bytes) != sent);
}

/* Kokkos leaves the last byte of a name as it finds it. */
static const char *text_of(struct kokkos_space *space)
{
    space->name[sizeof(space->name) - 1] = '\0';
    return space->name;
}

void kokkosp_allocate_data(struct kokkos_space space, const char *label, const void *address,
                           uint64_t bytes)
{
    (void)address;
    log_callback(__func__, label);
    change_memory(text_of(&space), label, "][allocate]", bytes, 1);
}

void kokkosp_deallocate_data(struct kokkos_space space, const char *label, const void *address,
                             uint64_t bytes)
{
    (void)address;
    log_callback(__func__, label);
    change_memory(text_of(&space), label, "][deallocate]", bytes, -1);
}

void kokkosp_begin_deep_copy(struct kokkos_space to_space, const char *to_label, const void *to,
                             struct kokkos_space from_space, const char *from_label,
                             const void *from, uint64_t bytes)
{
    (void)to, (void)from;
    log_callback(__func__, to_label);
    if (runtime && choice->kokkos_deep_copy)
        open_scope(SCOPE_COPY,
                   is_too_long(to_label, from_label)
                       ? WIRE_NAME_HIDDEN
                       : NAME(prefix, text_of(&to_space), "=", to_label, " <- ",
                              text_of(&from_space), "=", from_label, " [deep_copy]"),
                   bytes);
}

void kokkosp_end_deep_copy(void)
{
    /* Past MAX_DEPTH the kinds are not kept, so a copy that never began would end a region. */
    if (runtime && choice->kokkos_deep_copy)
        close_scope(SCOPE_COPY, __func__);
    else
        log_callback(__func__, "");
}
