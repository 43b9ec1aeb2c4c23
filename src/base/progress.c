#include "base/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

static struct {
    const char *activity;
    uint64_t began_ns, next_draw_ns;
    bool silent, drawn;
} progress;

void progress_silence(void)
{
    progress.silent = true;
}

void progress_begin(const char *activity)
{
    progress.activity = !progress.silent && isatty(STDERR_FILENO) ? activity : NULL;
    progress.began_ns = clock_ns(CLOCK_MONOTONIC);
    progress.next_draw_ns = progress.began_ns + NS_PER_S;
}

void progress_update(uint64_t done, uint64_t total)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    if (!progress.activity || now < progress.next_draw_ns)
        return;
    progress.next_draw_ns = now + 100 * NS_PER_MS;
    progress.drawn = true;
    if (total)
        dprintf(STDERR_FILENO, "\rsonde: %s, %.0f%%\033[K", progress.activity,
                100.0 * (double)done / (double)total);
    else
        dprintf(STDERR_FILENO, "\rsonde: %s, %.0f s\033[K", progress.activity,
                seconds_of_ns(now - progress.began_ns));
}

void progress_end(void)
{
    if (progress.drawn)
        dprintf(STDERR_FILENO, "\r\033[K");
    progress.activity = NULL;
    progress.drawn = false;
}
