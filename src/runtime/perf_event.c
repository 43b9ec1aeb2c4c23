#include "runtime/perf_event.h"

#include <fcntl.h>
#include <linux/perf_event.h>

#include "runtime/own_table.h"
#include "runtime/private_signal.h"

struct request {
    int tid;
    uint64_t period_ns;
    long result;
};

/* Counting the kernel too would interrupt waits and kill programs in exec. */
static void open_and_map(void *argument)
{
    struct request *request = argument;
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = PERF_ATTR_SIZE_VER0,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = request->period_ns,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    struct f_owner_ex owner = {.type = F_OWNER_TID, .pid = request->tid};
    long fd = SYS(SYS_perf_event_open, &attributes, request->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

    request->result =
        fd < 0 ? fd : SYS(SYS_mmap, NULL, CPU_PAGE_SIZE, PROT_READ, MAP_SHARED, fd, 0);
    if (sys_address(request->result)) {
        SYS(SYS_fcntl, fd, F_SETSIG, PRIVATE_SIGNAL);
        SYS(SYS_fcntl, fd, F_SETOWN_EX, &owner);
        SYS(SYS_fcntl, fd, F_SETFL, O_ASYNC);
        SYS(SYS_ioctl, fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    if (fd >= 0)
        SYS(SYS_close, fd);
}

long perf_event_start(struct thread *thread, uint64_t period_ns, bool is_alone)
{
    struct request request = {thread->state.slot->tid, period_ns, 0};
    long status = 0;

    if (is_alone)
        open_and_map(&request);
    else
        status = own_table_call(thread, open_and_map, &request);
    return status ? status : request.result;
}
