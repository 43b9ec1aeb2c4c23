/* On the stand-in for AMD's SDK: one region outlasts its kernel, and one ends during it. */
#include <signal.h>
#include <sonde.h>
#include <sys/time.h>

#include "../standins/rocm.h"
#include "harness.h"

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

static void end_region_early(int number)
{
    struct rocp_work *work = &kernel.record.work;

    (void)number;
    if (work->end - work->start != UNTIL_FURTHER_NOTICE_NS)
        return;
    sonde_pop();
    work->end =
        work->start + (uint64_t)((seconds_on(CLOCK_MONOTONIC) - launch_time) * 2e9) + KERNEL_NS;
}

int main(void)
{
    CHECK(!rocprofiler_register_library_api_table("hip", NULL, 0, (void **)&sdk, 1, NULL));
    sonde_push("waits");
    run_kernel(KERNEL_NS);
    usleep(5000);
    sonde_pop();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = end_region_early}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    sonde_push("hurries");
    run_kernel(UNTIL_FURTHER_NOTICE_NS);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return 0;
}
