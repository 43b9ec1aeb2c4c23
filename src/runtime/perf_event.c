#include "runtime/perf_event.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>

#include "runtime/private_signal.h"

#define CLOSE_IN_OWN_TABLE 2

struct request {
    int tid;
    uint64_t period_ns;
    long result;
};

/* Counting the kernel too would interrupt waits and kill programs in exec. */
static void open_and_map(struct request *request)
{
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

static void open_in_own_table(void *argument)
{
    struct request *request = argument;

    /* The first way copies no descriptor, but needs Linux 5.9. */
    request->result = SYS(SYS_close_range, 0, ~0U, CLOSE_IN_OWN_TABLE);
    if (request->result)
        request->result = SYS(SYS_unshare, CLONE_FILES);
    if (!request->result)
        open_and_map(request);
}

/*
 * Even for an instant, a descriptor of ours can be the one that another thread is about to dup2 or
 * close. So a helper with a table of its own opens the event, while this thread waits.
 */
long perf_event_start(struct thread *thread, uint64_t period_ns, bool is_alone)
{
    const long flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                       CLONE_SYSVSEM | CLONE_VFORK;
    struct request request = {thread->state.slot->tid, period_ns, 0};

    if (is_alone) {
        open_and_map(&request);
        return request.result;
    }

    uint64_t mask = sys_block_signals();
    /* No sample can come now, so the start of its frames is free to be the helper's stack. */
    uintptr_t stack_top = (uintptr_t)&thread->in_handler.frames[128] & ~(uintptr_t)15;
    long helper = cpu_clone_and_call(flags, stack_top, open_in_own_table, &request);
    sys_restore_signals(mask);
    return helper < 0 ? helper : request.result;
}
