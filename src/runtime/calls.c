#include "runtime/calls.h"

#include "runtime/events.h"
#include "runtime/names.h"

static bool wants_stack(uint32_t name, uint64_t flow)
{
    const struct wire_gpu *gpu = &recorder.settings.gpu;

    return (flow && gpu->wants_launch_stacks) ||
           (gpu->stack_categories && name >= WIRE_NAME_FIRST &&
            gpu->stack_categories >> names_entry(name)->category % CATEGORY_COUNT & 1);
}

void calls_begin_transfer(uint32_t name, uint64_t flow, uint64_t bytes)
{
    const uint64_t payload[] = {flow, bytes, wants_stack(name, flow) ? events_put_stack() : 0};

    events_put(WIRE_BEGIN_FLOW, name, payload, sizeof(payload));
}

void calls_begin(uint32_t name, uint64_t flow)
{
    if (unlikely(wants_stack(name, flow)))
        calls_begin_transfer(name, flow, 0);
    else if (flow)
        events_put(WIRE_BEGIN_FLOW, name, &flow, sizeof(flow));
    else
        events_begin(name);
}
