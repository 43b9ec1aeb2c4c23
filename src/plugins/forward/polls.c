/* Forwards a poll, which may run the program's callbacks, and adds it to its series. */
#include "plugins/forward/forward.h"
#include "plugins/forward/series.h"

static FORWARD_TLS uint64_t callback_tick;
static FORWARD_TLS bool is_polling;

void polls_flush(void)
{
    const struct sonde_runtime *runtime =
        series_count || is_polling ? sonde_runtime(WIRE_VERSION) : NULL;

    if (!runtime)
        return;
    /* A callback's call has a region of its own, so the poll around it is timed up to here. */
    if (is_polling && !callback_tick)
        callback_tick = runtime->tick();
    series_send(runtime);
}

struct result polls_forward(const struct sonde_runtime *runtime, const struct call *call,
                            bool is_zero_success)
{
    if (is_polling || !runtime->is_recorded())
        return forward_with_callbacks(call);
    is_polling = true;
    callback_tick = 0;

    uint64_t start = runtime->tick();
    struct result result = forward_with_callbacks(call);
    uint64_t end = callback_tick ? callback_tick : runtime->tick();

    is_polling = false;
    series_add(runtime,
               (struct poll){call->function->symbol, forwarded_library.category, call->caller},
               start, end);
    if (((int)result.word != 0) != is_zero_success)
        series_send(runtime);
    return result;
}
