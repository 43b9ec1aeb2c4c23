#include "recorder/launch.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/error.h"
#include "base/text.h"
#include "recorder/lifeline.h"
#include "recorder/timebase.h"
#include "recorder/witness.h"
#include "runtime/environment.h"

/* What the program must inherit as we found it. */
struct inheritance {
    sigset_t mask;
    struct sigaction on_child;
};

static int cannot_run(const char *command, int code)
{
    const char *fix = code == ENOENT   ? "install the interpreter or loader that it names"
                      : code == EACCES ? "make it executable with chmod +x"
                      : code == EISDIR ? "name a program"
                                       : "check that it runs without Sonde";

    return error_set(code == ENOENT ? ENOENT : EACCES, "cannot run %s: %s; %s", command,
                     strerror(code), fix);
}

/* Why a file that is there would not run; 0 if it is not there. */
static int fault_of(const char *path)
{
    struct stat file;

    if (stat(path, &file))
        return 0;
    return S_ISDIR(file.st_mode) ? EISDIR : access(path, X_OK) ? errno : ENOENT;
}

static int fault_on_path(const char *command)
{
    text_vec folders = text_split(getenv("PATH") ? getenv("PATH") : "", ":");
    int fault = 0;

    vec_each (folder, &folders) {
        char *path = must_format("%s/%s", *folder, command);

        fault = fault && fault != EISDIR ? fault : fault_of(path);
        free(path);
    }
    text_vec_free(&folders);
    return fault == EISDIR ? 0 : fault;
}

int launch_check(const char *command, const struct obstacle **obstacle)
{
    *obstacle = executable_obstacle_on_path(command, getenv("PATH"));
    if (*obstacle != &executable_is_missing)
        return 0;

    int fault = strchr(command, '/') ? fault_of(command) : fault_on_path(command);
    if (fault)
        return cannot_run(command, fault);
    if (strchr(command, '/'))
        return error_set(errno == EACCES ? EACCES : ENOENT, "cannot run %s: %s; check the path",
                         command, strerror(errno));
    if (fault_of(command) == ENOENT)
        return error_set(ENOENT, "%s is not on PATH; to run the one here, write ./%s", command,
                         command);
    return error_set(ENOENT, "%s: command not found; check its name and PATH", command);
}

static void block_signals(struct inheritance *inherited)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &inherited->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited->on_child);
}

static void restore_signals(const struct inheritance *inherited)
{
    sigaction(SIGCHLD, &inherited->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
}

static void become_child(const struct inheritance *inherited, pid_t launcher)
{
    /* SIGKILL cannot be passed on, and whoever sends it to us means the program. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != launcher)
        raise(SIGKILL);
    restore_signals(inherited);
}

static __attribute__((noreturn)) void become_program(char *const command[], char *const envp[],
                                                     const struct inheritance *inherited,
                                                     pid_t launcher, int failure_fd)
{
    become_child(inherited, launcher);
    execvpe(command[0], command, envp);
    (void)!write(failure_fd, &errno, sizeof(errno));
    _exit(127);
}

static pid_t spawn(const struct client *client, char *const command[], bool preload,
                   const struct inheritance *inherited)
{
    const struct welcome *welcome = &client->welcome;
    char **room = must_calloc(environment_room(environ, &welcome->settings), sizeof(*room));
    char *const *envp =
        preload ? environment_with_ours(environ, &welcome->settings, welcome->handle, room)
                : environ;
    pid_t launcher = getpid();
    int ends[2] = {-1, -1};
    pid_t pid = pipe2(ends, O_CLOEXEC) ? -1 : fork();
    int failure = errno;

    if (pid == 0)
        become_program(command, envp, inherited, launcher, ends[1]);
    close(ends[1]);
    if (pid > 0 && read(ends[0], &failure, sizeof(failure)) == sizeof(failure)) {
        waitpid(pid, NULL, 0);
        pid = -1;
    }
    close(ends[0]);
    free(room);
    return pid > 0 ? pid : cannot_run(command[0], failure);
}

/* Our parent learns from us that its job has stopped. */
static void stop_like(pid_t program, int signal, const struct witness *witness)
{
    sigset_t only;

    sigemptyset(&only);
    sigaddset(&only, signal);
    witness_watch(witness, program);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
    witness_watch(witness, 0);
}

static void pass_on(const siginfo_t *info, pid_t program, const struct witness *witness)
{
    int signal = info->si_signo;
    bool from_process = info->si_code <= 0, to_group = witness_saw(witness, signal);
    /* What the program sends to its parent is meant for ours. */
    pid_t target = from_process && info->si_pid == program ? getppid() : program;

    if (target == program && getpgid(program) != getpgrp())
        to_group = false;
    if (!to_group && info->si_code == SI_QUEUE)
        sigqueue(target, signal, info->si_value);
    else if (!to_group)
        kill(target, signal);
}

static bool asks_to_end(int signal)
{
    struct sigaction action;

    /* nohup, for one, has us ignore it. */
    return (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) &&
           !sigaction(signal, NULL, &action) && action.sa_handler != SIG_IGN;
}

/* Whether a signal asked us to end. `client` may be NULL. */
static bool wait_for(pid_t program, const struct witness *witness, const struct client *client,
                     struct done *done)
{
    bool was_interrupted = false;
    struct rusage usage = {0};
    sigset_t all;
    int status = 0;

    sigfillset(&all);
    for (bool has_ended = false; !has_ended;) {
        siginfo_t info;

        if (client)
            lifeline_check(client);
        /* SIGCHLD is blocked, so none is missed between a look and the next wait. */
        if (sigwaitinfo(&all, &info) <= 0)
            continue;
        do {
            was_interrupted |= asks_to_end(info.si_signo);
            if (info.si_code <= 0 ? info.si_pid != witness->pid : info.si_signo != SIGCHLD)
                pass_on(&info, program, witness);
        } while (sigtimedwait(&all, &info, &(struct timespec){0}) > 0);
        while (!has_ended && wait4(program, &status, WNOHANG | WUNTRACED, &usage) != 0) {
            has_ended = !WIFSTOPPED(status);
            if (!has_ended)
                stop_like(program, WSTOPSIG(status), witness);
        }
    }
    done->code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    done->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    done->user_ns = 1 + ns_of_timeval(usage.ru_utime);
    done->system_ns = 1 + ns_of_timeval(usage.ru_stime);
    return was_interrupted;
}

int launch_and_wait(const struct client *client, char *const command[],
                    const struct launch_wishes *wishes, struct done *done)
{
    bool use_cycle_counter = client->welcome.settings.use_cycle_counter;
    struct inheritance inherited;
    struct witness witness;

    block_signals(&inherited);
    witness_start(&witness);
    *done = (struct done){.start_tick = timebase_tick(use_cycle_counter)};

    pid_t program = spawn(client, command, wishes->preload, &inherited);
    /* A reader of the program's output must see its end when the program closes it. */
    descriptors_close_except(
        (const int[]){STDERR_FILENO, client->fd, witness.fd, wishes->kept_fd, STDOUT_FILENO},
        wishes->keeps_stdout ? 5 : 4);
    if (program > 0 && wishes->on_start)
        wishes->on_start(wishes->context, client->welcome.text);
    if (program > 0)
        wait_for(done->pid = program, &witness, client, done);
    else
        done->code = program == -ENOENT ? 127 : 126;
    done->end_tick = timebase_tick(use_cycle_counter);
    witness_dismiss(&witness);
    return MIN(program, 0);
}

int launch_copy_and_wait(int (*work)(void *context), void *context, struct done *done,
                         bool *was_interrupted)
{
    struct inheritance inherited;
    struct witness witness;
    pid_t launcher = getpid();

    fflush(NULL);
    block_signals(&inherited);
    witness_start(&witness);

    pid_t copy = fork();
    if (copy == 0) {
        close(witness.fd);
        become_child(&inherited, launcher);
        exit(work(context));
    }

    int status =
        copy < 0 ? error_set(errno, "cannot start a run: %s; raise ulimit -u", strerror(errno)) : 0;
    *was_interrupted = !status && wait_for(copy, &witness, NULL, done);
    witness_dismiss(&witness);
    restore_signals(&inherited);
    return status;
}

void launch_exit_like(const struct done *done)
{
    fflush(NULL);
    if (done->signal) {
        uint64_t only = 1ULL << (done->signal - 1);

        /* A core of ours could replace the program's. */
        prctl(PR_SET_DUMPABLE, 0);
        SYS(SYS_rt_sigaction, done->signal, &(struct cpu_sigaction){0}, NULL, sizeof(only));
        SYS(SYS_rt_sigprocmask, SIG_UNBLOCK, &only, NULL, sizeof(only));
        kill(getpid(), done->signal);
    }
    exit(done->signal ? 128 + done->signal : done->code);
}
