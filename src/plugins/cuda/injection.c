/* Starts tracing when the driver loads us, and empties CUPTI's buffers from then to the exit. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugins/cuda/cuda.h"
#include "runtime/sys.h"

#define FLUSH_PERIOD_NS (300 * NS_PER_MS)
#define EXIT_PATIENCE_NS (5 * NS_PER_S)

enum phase { PHASE_RUNNING, PHASE_EXITING, PHASE_FLUSHED };

const struct sonde_runtime *runtime;

static _Atomic uint32_t phase;
static pid_t traced_pid;

static void *flush_until_exit(void *unused)
{
    while (phase == PHASE_RUNNING) {
        sys_futex_wait(&phase, PHASE_RUNNING, FLUSH_PERIOD_NS);
        cupti.ActivityFlushAll(FLUSH_COMPLETE);
    }
    cupti.ActivityFlushAll(FLUSH_FORCED);
    runtime->hold_events(false);
    phase = PHASE_FLUSHED;
    sys_futex_wake(&phase);
    return unused;
}

/* The other thread does the work, so that a CUPTI that hangs cannot hold the program up for long.
 */
static void flush_at_exit(void)
{
    uint64_t deadline = sys_clock_ns(CLOCK_MONOTONIC) + EXIT_PATIENCE_NS;

    if (getpid() != traced_pid)
        return;
    phase = PHASE_EXITING;
    sys_futex_wake(&phase);
    while (phase != PHASE_FLUSHED && sys_clock_ns(CLOCK_MONOTONIC) < deadline)
        sys_futex_wait(&phase, PHASE_EXITING, FLUSH_PERIOD_NS);
}

static void note_refusal(int status)
{
    const char *reason = "no reason";
    char why[256];

    cupti.GetResultString(status, &reason);
    snprintf(why, sizeof(why), "CUPTI would not start (%s)", reason);
    runtime->note(true, "NVIDIA GPU activity", why,
                  "run no other GPU profiler at the same time, and set SONDE_CUPTI_LIBRARY to a "
                  "libcupti.so that is as new as the GPU and no newer than the driver");
}

static void start(void)
{
    runtime = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;
    if (!runtime || traced_pid || !cupti_load())
        return;
    traced_pid = getpid();

    int status = calls_start();
    if (status == CUPTI_OK)
        status = activity_start();
    if (status != CUPTI_OK) {
        note_refusal(status);
        return;
    }
    runtime->hold_events(true);
    if (!runtime->start_thread(flush_until_exit))
        atexit(flush_at_exit);
}

/* Always reports success: a failure would be the program's, in its first CUDA call. */
EXPORT int InitializeInjection(void);
EXPORT int InitializeInjection(void)
{
    int saved_errno = errno;

    start();
    errno = saved_errno;
    return 1;
}
