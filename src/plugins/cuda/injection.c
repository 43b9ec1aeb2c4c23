/* Starts tracing when the driver loads us, and empties CUPTI's buffers from then to the exit. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugins/cuda/cuda.h"
#include "runtime/sys.h"

#define FLUSH_PERIOD_NS (200 * NS_PER_MS)
#define STOP_PATIENCE_NS (5 * NS_PER_S)

enum phase { PHASE_RUNNING, PHASE_EXITING, PHASE_YIELDING, PHASE_STOPPED };

const struct sonde_runtime *runtime;

static _Atomic uint32_t phase;
static pid_t traced_pid;

static void *flush_until_stopped(void *unused)
{
    calls_ignore_this_thread();
    while (phase == PHASE_RUNNING) {
        sys_futex_wait(&phase, PHASE_RUNNING, FLUSH_PERIOD_NS);
        devices_look_up();
        cupti.ActivityFlushAll(FLUSH_COMPLETE);
        buffers_read_held();
        devices_announce();
        if (phase == PHASE_RUNNING)
            rivals_watch();
    }
    if (phase == PHASE_YIELDING) {
        calls_stop();
        activity_stop();
        runtime->note(true, "GPU work from the start of the program's own profiler",
                      "CUPTI serves one tool, so Sonde left it to the program's, such as "
                      "torch.profiler, for the rest of that process",
                      "turn that profiler off to see all GPU work here");
    }
    cupti.ActivityFlushAll(FLUSH_FORCED);
    if (phase == PHASE_YIELDING)
        buffers_stop();
    devices_announce();
    runtime->hold_events(false);
    phase = PHASE_STOPPED;
    sys_futex_wake(&phase);
    return unused;
}

/* The other thread does the work, so that a CUPTI that hangs cannot hold the program for long. */
static void stop(enum phase reason)
{
    uint64_t deadline = sys_clock_ns(CLOCK_MONOTONIC) + STOP_PATIENCE_NS;
    uint32_t seen = PHASE_RUNNING;

    if (phase == PHASE_STOPPED || getpid() != traced_pid)
        return;
    atomic_compare_exchange_strong(&phase, &seen, reason);
    sys_futex_wake(&phase);
    while ((seen = phase) != PHASE_STOPPED && sys_clock_ns(CLOCK_MONOTONIC) < deadline)
        sys_futex_wait(&phase, seen, FLUSH_PERIOD_NS);
}

static void stop_at_exit(void)
{
    stop(PHASE_EXITING);
}

void injection_yield(void)
{
    stop(PHASE_YIELDING);
}

bool injection_find_runtime(void)
{
    const struct sonde_runtime *found = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;

    if (found)
        runtime = found;
    return found;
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

/* Counters are read from outside, and the NVTX ranges that divide them need no CUPTI. */
static bool only_marks_counted_regions(void)
{
    return runtime->settings->counts_gpu_regions &&
           !(runtime->settings->gpu.domains & ~(1U << GPU_DOMAIN_MARKERS));
}

static void start(void)
{
    if (!injection_find_runtime() || traced_pid || only_marks_counted_regions() || !cupti_load())
        return;
    traced_pid = getpid();

    int status = calls_start();
    if (status == CUPTI_OK)
        status = activity_start();
    if (status != CUPTI_OK) {
        calls_stop();
        note_refusal(status);
        return;
    }
    runtime->hold_events(true);
    if (runtime->start_thread(flush_until_stopped)) {
        phase = PHASE_STOPPED;
        return;
    }
    atexit(stop_at_exit);
    rivals_watch();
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
