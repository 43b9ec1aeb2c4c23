/*
 * What Coz's own coz.h looks for with dlsym. It is in this plug-in, so a program finds it only in a
 * causal run. The header increments the counter itself; newer ones then call _coz_add_delays.
 */
#include "runtime/plugin.h"

enum { COZ_THROUGHPUT = 1, COZ_BEGIN, COZ_END };

static const struct sonde_runtime *find_runtime(void)
{
    return sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are Coz's */
struct wire_coz_counter *_coz_get_counter(int type, const char *name);
void _coz_add_delays(void), _coz_pre_block(void), _coz_post_block(int was_woken);

EXPORT struct wire_coz_counter *_coz_get_counter(int type, const char *name)
{
    const struct sonde_runtime *runtime = find_runtime();

    if (!runtime || type < COZ_THROUGHPUT || type > COZ_END)
        return NULL;

    struct wire_point *point = runtime->progress_point(
        name ? name : "(null)",
        type == COZ_THROUGHPUT ? WIRE_POINT_THROUGHPUT : WIRE_POINT_LATENCY);
    return !point ? NULL : type == COZ_END ? &point->coz_departures : &point->coz_arrivals;
}

EXPORT void _coz_add_delays(void)
{
    const struct sonde_runtime *runtime = find_runtime();

    if (runtime)
        runtime->pay_delays();
}

/* These two go around a wait that the program makes by its own means. */
EXPORT void _coz_pre_block(void)
{
    const struct sonde_runtime *runtime = find_runtime();

    if (runtime)
        runtime->begin_causal_wait();
}

EXPORT void _coz_post_block(int was_woken)
{
    const struct sonde_runtime *runtime = find_runtime();

    if (runtime)
        runtime->end_causal_wait(was_woken);
}
/* NOLINTEND(bugprone-reserved-identifier) */
