#include "recorder/counter_probe.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "runtime/sys.h"

#define TOO_MANY_FIX "ask for fewer events, or set PAPI_MULTIPLEXING"

static int open_event(const struct wire_perf_event *event, uint64_t period)
{
    struct perf_event_attr attributes = wire_perf_attributes(event, period);

    return (int)SYS(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

bool counter_probe_lacks_pmu(struct counter_obstacle *obstacle)
{
    const struct wire_perf_event cycles = {
        .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES, .exclude_kernel = true};
    int fd = open_event(&cycles, 0);

    if (fd >= 0)
        close(fd);
    if (fd == -ENOENT)
        counter_obstruct(obstacle,
                         "give the virtual machine a PMU, or count software events such as "
                         "perf::PAGE-FAULTS",
                         "the kernel offers no hardware counters here (no PMU)");
    return fd == -ENOENT;
}

static void explain(const struct wire_perf_event *event, int error,
                    struct counter_obstacle *obstacle)
{
    bool is_refused = error == EACCES || error == EPERM || error == ENOSYS;

    if (event->reading == READ_BY_REGISTER && counter_probe_lacks_pmu(obstacle))
        return;
    if (is_refused && !event->exclude_kernel)
        counter_obstruct(obstacle, "set kernel.perf_event_paranoid to 1 or less",
                         "it is counted in the kernel, which this user may not watch");
    else if (is_refused)
        counter_obstruct(obstacle,
                         "set kernel.perf_event_paranoid to 2 or less, or allow perf_event_open "
                         "in the container",
                         "the kernel refused a perf event: %s", strerror(error));
    else
        counter_obstruct(obstacle, "choose one that sonde avail -H shows as available",
                         "the kernel cannot count it for one thread: %s", strerror(error));
}

static void check_page(int fd, bool needs_register, struct counter_obstacle *obstacle)
{
    struct perf_event_mmap_page *page = mmap(NULL, CPU_PAGE_SIZE, PROT_READ, MAP_SHARED, fd, 0);
    uint64_t count;

    if (page == MAP_FAILED) {
        counter_obstruct(obstacle, "raise ulimit -l or kernel.perf_event_mlock_kb",
                         "cannot map a perf event: %s", strerror(errno));
        return;
    }
    /* A pinned event that found no room reads as the end of a file. */
    if (ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) || read(fd, &count, sizeof(count)) <= 0)
        counter_obstruct(obstacle, TOO_MANY_FIX, "the PMU has no counter left for it");
    else if (needs_register && !page->cap_user_rdpmc)
        counter_obstruct(obstacle, "write 1 to /sys/bus/event_source/devices/cpu/rdpmc",
                         "the kernel does not let a thread read it with rdpmc");
    munmap(page, CPU_PAGE_SIZE);
}

bool counter_probe_add(struct counter_probe *probe, const struct wire_perf_event *event,
                       uint64_t period, struct counter_obstacle *obstacle)
{
    if (!period && (event->reading == READ_BY_CPU_CLOCK || event->reading == READ_BY_SWITCHES))
        return true;
    if (period && !event->exclude_kernel) {
        counter_obstruct(obstacle, "choose an event that is counted in user mode",
                         "a sample taken in the kernel would interrupt the program's waits");
        return false;
    }

    int fd = open_event(event, period);
    if (fd < 0) {
        explain(event, -fd, obstacle);
        return false;
    }
    vec_push(&probe->descriptors, fd);
    check_page(fd, !period && event->reading == READ_BY_REGISTER, obstacle);
    return !*obstacle->why;
}

void counter_probe_keep(struct counter_probe *probe, size_t count)
{
    while (probe->descriptors.count > count)
        close(probe->descriptors.items[--probe->descriptors.count]);
    if (!count)
        vec_free(&probe->descriptors);
}

void counter_probe_alone(struct counter_definition *definition, uint64_t period)
{
    struct counter_probe probe = {0};

    if (period && definition->term_count > 1)
        counter_obstruct(&definition->obstacle, "choose one of its parts, from papi_avail -d",
                         "it is derived from several events");
    for (size_t i = 0; i < definition->term_count && !*definition->obstacle.why; i++)
        counter_probe_add(&probe, &definition->terms[i], period, &definition->obstacle);
    counter_probe_keep(&probe, 0);
}
