/* ROCTx: ranges, marks, and pausing. Their text is only in the synchronous callbacks. */
#include <sys/syscall.h>
#include <unistd.h>

#include "plugins/rocm/rocm.h"

static int32_t mark, push, pop, range_start, range_stop, profiler_pause, profiler_resume;
/* From ROCTx's ids to the runtime's. */
static struct word_map open_ranges;

static void on_marker(struct rocp_call call, uint64_t *kept, void *unused)
{
    /* A range's id is a result, so it is known only on the way out. */
    uint32_t phase = call.operation == range_start ? ROCP_PHASE_EXIT : ROCP_PHASE_ENTER;
    const struct rocp_marker *marker =
        call.phase == phase ? sdk_payload(call.payload, sizeof(*marker)) : NULL;

    (void)kept, (void)unused;
    if (!marker)
        return;
    if (call.operation == push)
        runtime->marker_push(NULL, marker->message);
    else if (call.operation == pop)
        runtime->marker_pop(NULL);
    else if (call.operation == mark)
        runtime->marker_mark(NULL, marker->message);
    else if (call.operation == range_start)
        id_map_add(&open_ranges, marker->result, runtime->marker_start(NULL, marker->message));
    else if (call.operation == range_stop)
        runtime->marker_stop(id_map_take(&open_ranges, marker->range));
}

static void on_control(struct rocp_call call, uint64_t *kept, void *unused)
{
    static _Atomic bool has_noted;
    const struct rocp_marker *marker =
        call.phase == ROCP_PHASE_ENTER ? sdk_payload(call.payload, sizeof(*marker)) : NULL;
    bool pauses = call.operation == profiler_pause;

    (void)kept, (void)unused;
    if (!marker || (!pauses && call.operation != profiler_resume))
        return;
    if (!marker->thread)
        runtime->set_paused(pauses);
    else if (marker->thread == (uint64_t)syscall(SYS_gettid))
        runtime->set_thread_paused(pauses);
    else if (!atomic_exchange(&has_noted, true))
        runtime->note(false, "pausing or resuming another thread with ROCTx",
                      "a thread can pause only itself or the whole process",
                      "pass 0, or make the call on that thread");
}

void roctx_start(uint64_t context)
{
    rocp_operation_name *query = sdk.query_callback_tracing_kind_operation_name;
    uint32_t core = sdk_kind(sdk.query_callback_tracing_kind_name, "MARKER_CORE_API");
    uint32_t control = sdk_kind(sdk.query_callback_tracing_kind_name, "MARKER_CONTROL_API");

    mark = sdk_operation(query, core, "roctxMarkA");
    push = sdk_operation(query, core, "roctxRangePushA");
    pop = sdk_operation(query, core, "roctxRangePop");
    range_start = sdk_operation(query, core, "roctxRangeStartA");
    range_stop = sdk_operation(query, core, "roctxRangeStop");
    profiler_pause = sdk_operation(query, control, "roctxProfilerPause");
    profiler_resume = sdk_operation(query, control, "roctxProfilerResume");
    sdk_trace(context, core, on_marker, NULL);
    sdk_trace(context, control, on_control, NULL);
}
