/* Programs that start other processes. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "harness.h"

static char self[4096];

static void child(void)
{
    work(0.04);
    printf("child %s\n", arguments[0]);
}

static void quick(void)
{
}

static KEEP void parent_work(void)
{
    BURN(0.2);
}

static void *keep_busy(void *unused)
{
    parent_work();
    return unused;
}

static void terminated_workers(void)
{
    pid_t workers[8];
    pthread_t thread;
    int ready[2], status;
    char byte;

    CHECK(!pipe(ready));
    pthread_create(&thread, NULL, keep_busy, NULL);
    parent_work();
    for (int i = 0; i < 8; i++) {
        if ((workers[i] = fork()) == 0) {
            work(0.1);
            CHECK(write(ready[1], "", 1) == 1);
            pause();
        }
    }
    for (int i = 0; i < 8; i++)
        CHECK(read(ready[0], &byte, 1) == 1);
    for (int i = 0; i < 8; i++) {
        kill(workers[i], SIGTERM);
        waitpid(workers[i], &status, 0);
        printf("%d ", status);
    }
    pthread_join(thread, NULL);
}

static void exec_by(const char *way)
{
    char *argv[] = {self, "child", (char *)way, NULL}, *empty[] = {NULL};

    if (!strcmp(way, "execve"))
        execve(self, argv, empty);
    else if (!strcmp(way, "execv"))
        execv(self, argv);
    else if (!strcmp(way, "execvp"))
        execvp(basename(self), argv);
    else if (!strcmp(way, "execvpe"))
        execvpe(basename(self), argv, empty);
    else if (!strcmp(way, "execl"))
        execl(self, self, "child", way, NULL);
    else if (!strcmp(way, "execlp"))
        execlp(basename(self), self, "child", way, NULL);
    else if (!strcmp(way, "execle"))
        execle(self, self, "child", way, NULL, empty);
    else if (!strcmp(way, "fexecve"))
        fexecve(open(self, O_RDONLY), argv, empty);
    else
        syscall(SYS_execve, self, argv, empty);
    _exit(97);
}

static void find_self(void)
{
    CHECK(readlink("/proc/self/exe", self, sizeof(self) - 1) > 0);

    char *folder = strndup(self, (size_t)(basename(self) - self));
    setenv("PATH", folder, 1);
    free(folder);
}

/* Starts 14 children, each in its own way. */
static void every_way(void)
{
    static const char *const ways[] = {"execve", "execv",  "execvp",  "execvpe", "execl",
                                       "execlp", "execle", "fexecve", "syscall"};
    char line[256];
    pid_t pid;

    find_self();
    for (size_t i = 0; i < sizeof(ways) / sizeof(ways[0]); i++) {
        if (fork() == 0)
            exec_by(ways[i]);
        wait(NULL);
    }
    if (vfork() == 0) { /* NOLINT: this is the test */
        execl(self, self, "child", "vfork", NULL);
        _exit(97);
    }
    wait(NULL);
    CHECK(!posix_spawn(&pid, self, NULL, NULL, (char *[]){self, "child", "spawn", NULL}, NULL));
    wait(NULL);
    CHECK(!posix_spawnp(&pid, basename(self), NULL, NULL, (char *[]){self, "child", "spawnp", NULL},
                        environ));
    wait(NULL);
    setenv("SELF", self, 1);
    printf("system %d\n",
           system("echo \"$0\" 'it'\\''s'; \"$SELF\" child system; exit 4")); /* NOLINT */

    FILE *pipe = popen("\"$SELF\" child popen", "r"); /* NOLINT */
    printf("read %s", fgets(line, sizeof(line), pipe));
    printf("pclose %d\n", pclose(pipe));
    parent_work();
}

static void raw_fork(void)
{
    long pid = syscall(SYS_fork);

    work(0.1);
    if (pid == 0)
        _exit(0);
    wait(NULL);
}

static int work_in_clone(void *unused)
{
    work(0.2);
    return !unused;
}

static void clones(void)
{
    static char stack[1 << 16];
    int status;

    CHECK(clone(work_in_clone, stack + sizeof(stack), SIGCHLD, NULL) > 0);
    wait(&status);
    printf("status %d\n", status);
}

static void reaps_everything(void)
{
    int reaped = 0;

    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            work(0.05);
            _exit(0);
        }
    }
    while (waitpid(-1, NULL, __WALL) > 0)
        reaped++;
    printf("reaped %d, then errno %d\n", reaped, errno);
}

static void exec_fails(void)
{
    execl("/nonexistent", "x", NULL);
    printf("errno %d\n", errno);
    execlp("no-such-program", "x", NULL);
    printf("errno %d\n", errno);
    execl("/", "x", NULL);
    printf("errno %d\n", errno);
    work(0.2);
}

static void *exec_quickly(void *unused)
{
    work(0.001);
    execl(self, self, "quick", NULL);
    return unused;
}

/* An exec from a second thread, while both are being sampled. */
static void execs_often(void)
{
    int failures = 0, status;

    find_self();
    for (int i = 0; i < 100; i++) {
        pthread_t thread;

        if (fork() == 0) {
            pthread_create(&thread, NULL, exec_quickly, NULL);
            work(1000);
        }
        wait(&status);
        failures += status != 0;
    }
    printf("failures %d\n", failures);
    work(0.1);
}

/* The orphan stays until the file that the first argument names appears. */
static void leaves_an_orphan(void)
{
    if (fork() == 0) {
        signal(SIGINT, SIG_IGN);
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        for (int i = 0; i < 3000 && access(arguments[0], F_OK); i++) {
            work(0.002);
            usleep(20000);
        }
        work(0.1);
        unlink(arguments[0]);
        _exit(0);
    }
    work(0.1);
}

MAIN(MODE(child), MODE(quick), MODE(terminated_workers), MODE(every_way), MODE(raw_fork),
     MODE(clones), MODE(reaps_everything), MODE(exec_fails), MODE(execs_often),
     MODE(leaves_an_orphan))
