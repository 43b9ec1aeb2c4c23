#include "runtime/calls.h"

#include "runtime/events.h"
#include "runtime/names.h"
#include "runtime/python/launch.h"

static bool wants_stack(uint32_t name, uint64_t flow)
{
    const struct wire_gpu *gpu = &recorder.settings.gpu;

    return (flow && gpu->wants_launch_stacks) ||
           (gpu->stack_categories && name >= WIRE_NAME_FIRST &&
            gpu->stack_categories >> names_entry(name)->category % CATEGORY_COUNT & 1);
}

static uint64_t put_stack(uint32_t name, uint64_t flow)
{
    if (flow && python_launch_is_possible())
        return events_put_python_launch_stack(wants_stack(name, flow));
    return wants_stack(name, flow) ? events_put_stack() : 0;
}

void calls_begin_transfer(uint32_t name, uint64_t flow, uint64_t bytes)
{
    const uint64_t payload[] = {flow, bytes, put_stack(name, flow)};

    events_put(WIRE_BEGIN_FLOW, name, payload, sizeof(payload));
}

void calls_begin(uint32_t name, uint64_t flow)
{
    if (unlikely(wants_stack(name, flow)) || (flow && python_launch_is_possible()))
        calls_begin_transfer(name, flow, 0);
    else if (flow)
        events_put(WIRE_BEGIN_FLOW, name, &flow, sizeof(flow));
    else
        events_begin(name);
}
