#include "runtime/deferred.h"

#define AREA_SIZE (DEFERRED_MAX_EVENTS * sizeof(struct deferred_event))

bool deferred_add(struct deferred *deferred, struct deferred_event event)
{
    if (!deferred->events) {
        struct deferred_event *none = NULL, *area = sys_allocate(AREA_SIZE);

        if (!area)
            return false;
        SYS(SYS_madvise, area, AREA_SIZE, MADV_NOHUGEPAGE);
        if (!atomic_compare_exchange_strong(&deferred->events, &none, area))
            SYS(SYS_munmap, area, AREA_SIZE);
    }

    size_t index = deferred->count++;
    if (index >= DEFERRED_MAX_EVENTS)
        return false;
    deferred->events[index].place = event.place;
    atomic_signal_fence(memory_order_seq_cst);
    deferred->events[index].head = event.head;
    return true;
}

bool deferred_take(struct deferred *deferred, struct deferred_event *event)
{
    while (deferred->taken < MIN(deferred->count, DEFERRED_MAX_EVENTS)) {
        struct deferred_event *next = &deferred->events[deferred->taken++];

        *event = *next;
        next->head = 0;
        if (event->head)
            return true;
    }
    deferred->count = deferred->taken = 0;
    return false;
}

void deferred_free(struct deferred *deferred)
{
    if (deferred->events)
        SYS(SYS_munmap, deferred->events, AREA_SIZE);
    deferred->events = NULL;
    deferred->count = deferred->taken = 0;
}
