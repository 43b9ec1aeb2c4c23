/*
 * Stands in for the runtime under the causal plug-in, and prints what that says of each call:
 * `pays` before it, or that it was a wait that was `woken` or that `expired`.
 */
#include <fcntl.h>
#include <mqueue.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/plugin.h"

/* What a fortified build calls for ppoll. */
int checked_ppoll(struct pollfd *descriptors, nfds_t count, const struct timespec *timeout,
                  const sigset_t *mask, size_t size) __asm__("__ppoll_chk");

static _Atomic uint64_t delay_ns;
static const char *verdict;

#define TELL(name, call) \
    (delay_ns++, verdict = "unseen", (void)!(call), printf("%s %s\n", name, verdict))

static const _Atomic uint64_t *find_delay(void)
{
    return &delay_ns;
}

static void pay(void)
{
    verdict = "pays";
}

static void begin_wait(void)
{
    verdict = "waits";
}

static void end_wait(bool was_woken)
{
    verdict = was_woken ? "woken" : "expired";
}

const struct sonde_runtime *sonde_runtime(uint32_t version)
{
    static const struct sonde_runtime runtime = {.causal_delay_ns = find_delay,
                                                 .pay_delays = pay,
                                                 .begin_causal_wait = begin_wait,
                                                 .end_causal_wait = end_wait};

    return version == WIRE_VERSION ? &runtime : NULL;
}

static void use_a_socket(void)
{
    char byte = 0;
    int ends[2] = {-1, -1};
    struct mmsghdr message = {.msg_hdr = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1}};

    socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
    struct pollfd input = {.fd = ends[0], .events = POLLIN};
    for (int is_empty = 0; is_empty < 2; is_empty++) {
        if (!is_empty)
            TELL("sendmmsg", sendmmsg(ends[1], &message, 1, 0));
        TELL("ppoll", checked_ppoll(&input, 1, &(struct timespec){0}, NULL, sizeof(input)));
        TELL("recvmmsg", recvmmsg(ends[0], &message, 1, MSG_DONTWAIT, NULL));
    }
}

static void use_a_queue(void)
{
    const struct timespec past = {0};
    char name[32], byte = 0;

    snprintf(name, sizeof(name), "/causal_wakes.%d", getpid());
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600,
                          &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
    if (queue < 0) {
        perror("mq_open");
        return;
    }
    mq_unlink(name);
    TELL("mq_timedsend", mq_timedsend(queue, &byte, 1, 0, &past));
    for (int i = 0; i < 2; i++)
        TELL("mq_timedreceive", mq_timedreceive(queue, &byte, 1, NULL, &past));
}

int main(void)
{
    if (!fork())
        _exit(0);
    for (int i = 0; i < 2; i++)
        TELL("wait3", wait3(NULL, 0, NULL));
    use_a_socket();
    use_a_queue();
    return 0;
}
