#include "runtime/standalone.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/environment.h"
#include "runtime/sys.h"

static bool find_command(char path[PATH_MAX])
{
    Dl_info self;

    if (!dladdr((void *)find_command, &self) || !strrchr(self.dli_fname, '/'))
        return false;

    int folder_size = (int)(strrchr(self.dli_fname, '/') - self.dli_fname);
    return snprintf(path, PATH_MAX, "%.*s/../../bin/sonde", folder_size, self.dli_fname) < PATH_MAX;
}

/* A fork that runs no handlers and sends no SIGCHLD. */
static long fork_quietly(void)
{
    return SYS(SYS_clone, 0, NULL, NULL, NULL, 0);
}

static void become_watcher(const char *path, char *pid, int output)
{
    char *argv[] = {"sonde", "watch", pid, NULL}, *empty[] = {NULL};
    char **envp = environ ? environ : empty, **out = envp;

    /* Otherwise the watcher would start a watcher of its own. */
    for (char **entry = envp; *entry; entry++)
        if (!environment_find((char *[]){*entry, NULL}, "LD_PRELOAD"))
            *out++ = *entry;
    *out = NULL;
    SYS(SYS_dup3, output, STDOUT_FILENO, 0);
    SYS(SYS_fcntl, STDOUT_FILENO, F_SETFD, 0);
    SYS(SYS_execve, path, argv, envp);
}

bool standalone_start_recorder(char handle[WIRE_HANDLE_SIZE])
{
    char path[PATH_MAX], pid[16];
    int ends[2] = {-1, -1};
    long got;

    if (!find_command(path) || SYS(SYS_pipe2, ends, O_CLOEXEC))
        return false;
    snprintf(pid, sizeof(pid), "%ld", SYS(SYS_getpid));

    long child = fork_quietly();
    if (child == 0) {
        if (fork_quietly() == 0)
            become_watcher(path, pid, ends[1]);
        SYS(SYS_exit_group, 0);
    }
    SYS(SYS_close, ends[1]);
    while (child > 0 && SYS(SYS_wait4, child, NULL, __WCLONE, NULL) == -EINTR)
        ;
    while ((got = SYS(SYS_read, ends[0], handle, WIRE_HANDLE_SIZE - 1)) == -EINTR)
        ;
    SYS(SYS_close, ends[0]);
    handle[MAX(got, 0)] = '\0';
    return got > 0;
}
