#include "recorder/polling_process.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "recorder/driver_process.h"

static void send_results(struct poller *poller, int out_fd)
{
    poll_results results = poller_take(poller);

    driver_process_send(out_fd, results.items, results.count * sizeof(*results.items));
    vec_free(&results);
}

/* Waits until then, or for the first. False once there will be no more. */
static bool take_orders(struct poller *poller, int orders_fd, uint64_t due_ns)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC), pci;
    struct timespec rest = timespec_of_ns(due_ns - MIN(now, due_ns));

    while (ppoll(&(struct pollfd){orders_fd, POLLIN, 0}, 1, &rest, NULL) > 0) {
        if (read(orders_fd, &pci, sizeof(pci)) != sizeof(pci))
            return false;
        poller_add_used(poller, pci);
        rest = (struct timespec){0};
    }
    return true;
}

void polling_process_run(const void *context, int out_fd, int orders_fd)
{
    const struct polling_plan *plan = context;
    struct poller *poller = poller_create(&plan->request);
    uint64_t due_ns = 0;

    send_results(poller, out_fd);
    for (bool is_last = false; !is_last;) {
        is_last = !take_orders(poller, orders_fd, due_ns);

        uint64_t began = clock_ns(CLOCK_MONOTONIC);
        poller_poll(poller, is_last);
        /* A driver gets at least as long a rest as it was busy. */
        due_ns = began + MAX(plan->period_ns, 2 * (clock_ns(CLOCK_MONOTONIC) - began));
        send_results(poller, out_fd);
    }
    driver_process_send(out_fd, &(struct poll_result){0}, sizeof(struct poll_result));
}
