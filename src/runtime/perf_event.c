#include "runtime/perf_event.h"

#include <errno.h>
#include <fcntl.h>

#include "runtime/own_table.h"
#include "runtime/private_signal.h"

struct opening {
    struct perf_request *request;
    int tid;
    long status;
};

/* A signal tells its event only by the number that the descriptor had. */
static long move_to_free_tag(long fd, const int taken[2])
{
    while (fd >= 0 && (fd + 1 == taken[0] || fd + 1 == taken[1])) {
        long higher = SYS(SYS_fcntl, fd, F_DUPFD_CLOEXEC, fd + 1);

        SYS(SYS_close, fd);
        fd = higher < 0 ? -EMFILE : higher;
    }
    return fd;
}

static void open_and_map(void *argument)
{
    struct opening *opening = argument;
    struct perf_request *request = opening->request;
    struct f_owner_ex owner = {.type = F_OWNER_TID, .pid = opening->tid};
    long fd = move_to_free_tag(
        SYS(SYS_perf_event_open, &request->attributes, opening->tid, -1, -1, PERF_FLAG_FD_CLOEXEC),
        request->taken_tags);

    opening->status = fd;
    if (fd < 0)
        return;

    long mapped = SYS(SYS_mmap, NULL, request->size, PROT_READ, MAP_SHARED, fd, 0);
    request->page = sys_address(mapped);
    request->tag = (int)fd + 1;
    opening->status = request->page ? 0 : mapped;
    if (request->page && request->raises_signal) {
        SYS(SYS_fcntl, fd, F_SETSIG, PRIVATE_SIGNAL);
        SYS(SYS_fcntl, fd, F_SETOWN_EX, &owner);
        SYS(SYS_fcntl, fd, F_SETFL, O_ASYNC);
    }
    if (request->page)
        SYS(SYS_ioctl, fd, PERF_EVENT_IOC_ENABLE, 0);
    SYS(SYS_close, fd);
}

long perf_event_start(struct thread *thread, struct perf_request *request, bool is_alone)
{
    struct opening opening = {request, thread->state.slot->tid, -EMFILE};
    long status = 0;

    if (is_alone)
        open_and_map(&opening);
    if (opening.status == -EMFILE)
        status = own_table_call(thread, open_and_map, &opening);
    return status ? status : opening.status;
}
