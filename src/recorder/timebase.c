#include "recorder/timebase.h"

#include <string.h>

#include "base/files.h"

#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0"

/* The kernel takes the counter off its list if it finds it drifting or differing between CPUs. */
bool timebase_cycle_counter_is_steady(void)
{
    char sources[256], cpu[8192];

    if (file_read_text(sources, sizeof(sources), CLOCK_SOURCES "/current_clocksource") &&
        !strcmp(sources, "tsc\n"))
        return true;
    return file_read_text(sources, sizeof(sources), CLOCK_SOURCES "/available_clocksource") &&
           strstr(sources, "tsc ") && file_read_text(cpu, sizeof(cpu), "/proc/cpuinfo") &&
           strstr(cpu, " constant_tsc") && strstr(cpu, " nonstop_tsc");
}

uint64_t timebase_kernel_tick_ns(void)
{
    struct timespec resolution;

    return clock_getres(CLOCK_MONOTONIC_COARSE, &resolution) ? 4 * NS_PER_MS
                                                             : ns_of_timespec(resolution);
}

/* The best of a few tries, since we may be interrupted between two readings. */
static struct record read_clocks(bool use_cycle_counter)
{
    struct record best = {.kind = RECORD_ANCHOR};
    uint64_t best_spread = UINT64_MAX;

    for (int attempt = 0; attempt < 5; attempt++) {
        uint64_t before = timebase_tick(use_cycle_counter), monotonic = clock_ns(CLOCK_MONOTONIC);
        uint64_t after = timebase_tick(use_cycle_counter), realtime = clock_ns(CLOCK_REALTIME);
        uint64_t spread = timebase_tick(use_cycle_counter) - before;

        if (spread >= best_spread)
            continue;
        best_spread = spread;
        best.fields[ANCHOR_TICK] = use_cycle_counter ? before + (after - before) / 2 : monotonic;
        best.fields[ANCHOR_MONOTONIC_NS] = monotonic;
        best.fields[ANCHOR_REALTIME_NS] = realtime;
    }
    return best;
}

void timebase_start(struct timebase *timebase, bool use_cycle_counter)
{
    struct record first = read_clocks(use_cycle_counter);

    *timebase = (struct timebase){use_cycle_counter, first.fields[ANCHOR_TICK],
                                  first.fields[ANCHOR_MONOTONIC_NS], .ns_per_tick = 1};
}

struct record timebase_anchor(struct timebase *timebase)
{
    struct record anchor = read_clocks(timebase->use_cycle_counter);
    uint64_t ticks = anchor.fields[ANCHOR_TICK] - timebase->first_tick;
    uint64_t ns = anchor.fields[ANCHOR_MONOTONIC_NS] - timebase->first_ns;

    if (ticks && ns)
        timebase->ns_per_tick = (double)ns / (double)ticks;
    anchor.fields[ANCHOR_TICKS_PER_S] = (uint64_t)(1e9 / timebase->ns_per_tick);
    return anchor;
}
