#include "recorder/witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

/* Slurm signals the processes of a step one by one. */
#define STRAGGLER_NS (10 * NS_PER_MS)
#define ANSWER_PATIENCE_MS 1000

/* `pkill sonde` is meant for the launcher, so it must not match us. */
static void go_by_another_name(void)
{
    char *words_end = program_invocation_name, line[64 * KIB] = "";
    bool has_line = file_read_text(line, sizeof(line), "/proc/self/cmdline");

    prctl(PR_SET_NAME, "signal-witness");
    for (const char *word = line; has_line && *word && !strcmp(word, words_end);) {
        size_t size = strlen(word) + 1;

        memset(words_end, 0, size);
        words_end += size;
        word += size;
        has_line = word < line + sizeof(line) - 1;
    }
}

static __attribute__((noreturn)) void testify(int fd)
{
    const struct timespec patience = timespec_of_ns(STRAGGLER_NS);
    unsigned char signal;

    descriptors_close_except(&fd, 1);
    go_by_another_name();
    while (recv(fd, &signal, 1, 0) == 1) {
        sigset_t wanted;

        sigemptyset(&wanted);
        sigaddset(&wanted, signal);

        unsigned char seen = sigtimedwait(&wanted, NULL, &patience) == signal ? signal : 0;
        send(fd, &seen, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

void witness_start(struct witness *witness)
{
    int ends[2];

    *witness = (struct witness){-1, -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return;
    *witness = (struct witness){fork(), ends[0]};
    if (witness->pid == 0)
        testify(ends[1]);
    close(ends[1]);
}

bool witness_saw(const struct witness *witness, int signal)
{
    unsigned char asked = (unsigned char)signal, seen = 0;

    return send(witness->fd, &asked, 1, MSG_NOSIGNAL) == 1 &&
           poll(&(struct pollfd){witness->fd, POLLIN, 0}, 1, ANSWER_PATIENCE_MS) > 0 &&
           recv(witness->fd, &seen, 1, 0) == 1 && seen == asked;
}

void witness_dismiss(const struct witness *witness)
{
    close(witness->fd);
    if (witness->pid > 0 && !kill(witness->pid, SIGKILL))
        waitpid(witness->pid, NULL, 0);
}
