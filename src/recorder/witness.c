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
#include "base/descriptors.h"
#include "base/files.h"
#include "recorder/procfs.h"

/* Slurm signals the processes of a step one by one. */
#define STRAGGLER_NS (10 * NS_PER_MS)
#define ANSWER_PATIENCE_MS 1000
#define WATCH_PERIOD_MS 20

struct request {
    int signal;
    pid_t stopped_program;
};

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

static void answer(int fd, int signal)
{
    const struct timespec patience = timespec_of_ns(STRAGGLER_NS);
    sigset_t wanted;

    sigemptyset(&wanted);
    sigaddset(&wanted, signal);

    int seen = sigtimedwait(&wanted, NULL, &patience);
    send(fd, &seen, sizeof(seen), MSG_NOSIGNAL);
}

static __attribute__((noreturn)) void testify(int fd, pid_t launcher)
{
    struct request request = {0};
    struct process_status program;

    descriptors_close_except(&fd, 1);
    go_by_another_name();
    for (;;) {
        if (request.stopped_program &&
            poll(&(struct pollfd){fd, POLLIN, 0}, 1, WATCH_PERIOD_MS) <= 0) {
            if (!procfs_read_status(request.stopped_program, &program) || !program.is_stopped)
                kill(launcher, SIGCONT);
        } else if (recv(fd, &request, sizeof(request), 0) != sizeof(request)) {
            _exit(0);
        } else if (request.signal) {
            answer(fd, request.signal);
        }
    }
}

void witness_start(struct witness *witness)
{
    pid_t launcher = getpid();
    int ends[2];

    *witness = (struct witness){-1, -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return;
    *witness = (struct witness){fork(), ends[0]};
    if (witness->pid == 0)
        testify(ends[1], launcher);
    close(ends[1]);
}

static bool ask(const struct witness *witness, struct request request)
{
    return send(witness->fd, &request, sizeof(request), MSG_NOSIGNAL) == sizeof(request);
}

bool witness_saw(const struct witness *witness, int signal)
{
    int seen = 0;

    return ask(witness, (struct request){.signal = signal}) &&
           poll(&(struct pollfd){witness->fd, POLLIN, 0}, 1, ANSWER_PATIENCE_MS) > 0 &&
           recv(witness->fd, &seen, sizeof(seen), 0) == sizeof(seen) && seen == signal;
}

void witness_watch(const struct witness *witness, pid_t program)
{
    ask(witness, (struct request){.stopped_program = program});
}

void witness_dismiss(const struct witness *witness)
{
    close(witness->fd);
    if (witness->pid > 0 && !kill(witness->pid, SIGKILL))
        waitpid(witness->pid, NULL, 0);
}
