/* On the stand-in for AMD's SDK: regions that outlast their kernel, and that end during it. */
#include <signal.h>
#include <sonde.h>
#include <sys/time.h>

#include "../standins/rocm.h"
#include "harness.h"

#define RANGE_ID 7
#define KERNEL_NS 20000000
#define UNTIL_FURTHER_NOTICE_NS 60000000000

static const struct standin_hooks *sdk;
static struct {
    struct rocp_dispatch record;
    char reserved[56];
} kernel;
static double launch_time;

/* The stand-in returns when the kernel has ended. */
static void run_kernel(uint64_t ns)
{
    kernel.record =
        (struct rocp_dispatch){.work.size = sizeof(kernel), .agent = sdk->agent(STANDIN_FIRST_GPU)};
    launch_time = seconds_on(CLOCK_MONOTONIC);
    sdk->enqueue("KERNEL_DISPATCH", "KERNEL_DISPATCH_COMPLETE", &kernel.record.work, 0, ns);
}

static void roctx(const char *name, uint64_t argument)
{
    struct rocp_marker marker = {.size = sizeof(marker), .range = argument, .result = RANGE_ID};
    uint64_t kept = 0;

    sdk->call("MARKER_CORE_API", name, ROCP_PHASE_ENTER, &marker, &kept);
    sdk->call("MARKER_CORE_API", name, ROCP_PHASE_EXIT, &marker, &kept);
}

static void begin(const char *region, const char *range)
{
    sonde_push(region);
    roctx("roctxRangeStartA", (uintptr_t)range);
}

static void end(void)
{
    roctx("roctxRangeStop", RANGE_ID);
    sonde_pop();
}

static void end_region_early(int number)
{
    struct rocp_work *work = &kernel.record.work;

    (void)number;
    if (work->end - work->start != UNTIL_FURTHER_NOTICE_NS)
        return;
    end();
    work->end =
        work->start + (uint64_t)((seconds_on(CLOCK_MONOTONIC) - launch_time) * 2e9) + KERNEL_NS;
}

int main(void)
{
    CHECK(!rocprofiler_register_library_api_table("hip", NULL, 0, (void **)&sdk, 1, NULL));
    begin("waits", "range that waits");
    run_kernel(KERNEL_NS);
    usleep(5000);
    end();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = end_region_early}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    begin("hurries", "range that hurries");
    run_kernel(UNTIL_FURTHER_NOTICE_NS);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return 0;
}
