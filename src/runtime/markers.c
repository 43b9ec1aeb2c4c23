#include "runtime/markers.h"

#include <string.h>

#include "base/hash.h"
#include "runtime/calls.h"
#include "runtime/events.h"
#include "runtime/named_regions.h"
#include "runtime/process.h"
#include "runtime/selection.h"

#define MAX_OPEN_RANGES 4096
#define QUALIFIED_SIZE 512
#define RANGE_CLAIMED UINT64_MAX

static struct range {
    _Atomic uint64_t id; /* 0 if the entry is free; else it is the entry's index, modulo the size */
    uint64_t tick;
    uint32_t name;
    bool is_selected, is_hidden;
} ranges[MAX_OPEN_RANGES];

static _Atomic uint64_t last_id;

static uint32_t name_of(const char *domain, const char *text)
{
    char qualified[QUALIFIED_SIZE];

    text = text ? text : "";
    if (!domain || !*domain)
        return events_name(text, CATEGORY_GPU_MARKER);

    size_t first = strlen(domain), second = strlen(text);
    first = MIN(first, sizeof(qualified) / 2);
    second = MIN(second, sizeof(qualified) - first - 2);
    memcpy(qualified, domain, first);
    qualified[first] = ':';
    memcpy(qualified + first + 1, text, second);
    qualified[first + 1 + second] = '\0';
    return events_name(qualified, CATEGORY_GPU_MARKER);
}

static uint64_t key_of(const char *domain)
{
    return hash_bytes(domain ? domain : "", domain ? strlen(domain) : 0, CATEGORY_GPU_MARKER);
}

void markers_push(const char *domain, const char *text)
{
    named_regions_open(key_of(domain));
    calls_begin(name_of(domain, text), 0);
}

void markers_pop(const char *domain)
{
    named_regions_close(key_of(domain), NULL, 0);
}

void markers_mark(const char *domain, const char *text)
{
    events_put(WIRE_MARK, name_of(domain, text), NULL, 0);
}

uint64_t markers_start(const char *domain, const char *text)
{
    uint32_t name = name_of(domain, text);

    for (size_t tries = 0; tries < MAX_OPEN_RANGES; tries++) {
        uint64_t id = ++last_id, none = 0;
        struct range *range = &ranges[id % MAX_OPEN_RANGES];

        if (!atomic_compare_exchange_strong(&range->id, &none, RANGE_CLAIMED))
            continue;
        range->name = name < WIRE_NAME_FIRST ? WIRE_NAME_LOST : name;
        range->is_selected = selection_enter_range(name);
        range->is_hidden = !thread_is_recorded();
        range->tick = link_tick();
        range->id = id;
        return id;
    }
    link_count_loss(WIRE_LOST_EVENTS, 1);
    return 0;
}

void markers_stop(uint64_t id)
{
    struct range *range = &ranges[id % MAX_OPEN_RANGES];

    if (!id || id == RANGE_CLAIMED ||
        !atomic_compare_exchange_strong(&range->id, &id, RANGE_CLAIMED))
        return;
    if (!range->is_hidden)
        events_put_slice(range->name, range->tick,
                         &(struct wire_slice){.duration = link_tick() - range->tick});
    if (range->is_selected)
        selection_leave_range();
    range->id = 0;
}

void markers_stop_all(void)
{
    for (size_t i = 0; last_id && i < MAX_OPEN_RANGES; i++)
        markers_stop(ranges[i].id);
}

void markers_restart_alone(void)
{
    for (size_t i = 0; last_id && i < MAX_OPEN_RANGES; i++)
        ranges[i].id = 0;
}
