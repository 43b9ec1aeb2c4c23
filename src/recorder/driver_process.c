#include "recorder/driver_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"

#define DEATH_PATIENCE_MS 1000

static void settle_in(const char *name, pid_t recorder, int out_fd, int orders_fd)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != recorder)
        _exit(1);
    prctl(PR_SET_NAME, name);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    descriptors_close_except((const int[]){out_fd, orders_fd}, 2);
}

int driver_process_start(struct driver_process *process, const char *name,
                         void (*work)(const void *context, int out_fd, int orders_fd),
                         const void *context)
{
    int out[2] = {-1, -1}, orders[2] = {-1, -1};
    pid_t recorder = getpid();

    signal(SIGCHLD, SIG_DFL);

    pid_t pid = pipe2(out, O_CLOEXEC) || pipe2(orders, O_CLOEXEC) ? -1 : fork();
    int status = pid < 0 ? -errno : 0;
    if (pid == 0) {
        settle_in(name, recorder, out[1], orders[0]);
        work(context, out[1], orders[0]);
        _exit(0);
    }
    close(out[1]);
    close(orders[0]);
    *process = (struct driver_process){pid, out[0], .orders_fd = orders[1]};
    fcntl(process->fd, F_SETPIPE_SZ, DRIVER_PIPE_SIZE);
    fcntl(process->orders_fd, F_SETFL, O_NONBLOCK);
    if (status)
        driver_process_dismiss(process);
    return status;
}

ssize_t driver_process_receive(struct driver_process *process, uint64_t patience_ns)
{
    const struct timespec patience = timespec_of_ns(patience_ns);

    if (process->fd < 0 || ppoll(&(struct pollfd){process->fd, POLLIN, 0}, 1, &patience, NULL) <= 0)
        return 0;

    ssize_t size =
        read(process->fd, bytes_room(&process->inbox, DRIVER_PIPE_SIZE), DRIVER_PIPE_SIZE);
    if (size <= 0)
        return -1;
    process->inbox.count += (size_t)size;
    return size;
}

const char *driver_process_cause_of_death(struct driver_process *process)
{
    int status = 0;
    pid_t ended = 0;

    for (int ms = 0; ms < DEATH_PATIENCE_MS && !(ended = waitpid(process->pid, &status, WNOHANG));
         ms++)
        usleep(1000);
    if (ended)
        process->pid = -1;
    return WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited";
}

void driver_process_end_orders(struct driver_process *process)
{
    if (process->orders_fd >= 0)
        close(process->orders_fd);
    process->orders_fd = -1;
}

void driver_process_dismiss(struct driver_process *process)
{
    if (process->pid > 0)
        kill(process->pid, SIGKILL);
    if (process->fd >= 0)
        close(process->fd);
    process->pid = process->fd = -1;
    driver_process_end_orders(process);
}

void driver_process_send(int out_fd, const void *data, size_t size)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    for (size_t done = 0; done < size;) {
        ssize_t wrote = TEMP_FAILURE_RETRY(write(out_fd, (const char *)data + done, size - done));

        if (wrote <= 0)
            _exit(1);
        done += (size_t)wrote;
    }
    pthread_mutex_unlock(&lock);
}
