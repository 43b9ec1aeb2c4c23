/* Preloaded, it gives Sonde a node's bad clock: 5 s behind, and 0.05% fast. Programs keep theirs.
 */
#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S 1000000000LL
#define BEHIND_NS (5 * NS_PER_S)
#define NS_TO_GAIN_ONE 2000

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static int64_t first_ns;
    int status = (int)syscall(SYS_clock_gettime, clock, time);

    if (status || strncmp(program_invocation_short_name, "sonde", strlen("sonde")) != 0)
        return status;

    int64_t ns = time->tv_sec * NS_PER_S + time->tv_nsec;
    if (clock == CLOCK_REALTIME) {
        ns -= BEHIND_NS;
    } else if (clock == CLOCK_MONOTONIC) {
        first_ns = first_ns ? first_ns : ns;
        ns += (ns - first_ns) / NS_TO_GAIN_ONE;
    }
    *time = (struct timespec){ns / NS_PER_S, ns % NS_PER_S};
    return 0;
}
