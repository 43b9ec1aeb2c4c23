#include "runtime/wrap_exec.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "runtime/environment.h"
#include "runtime/events.h"
#include "runtime/executable.h"
#include "runtime/process.h"
#include "runtime/real.h"

static const struct obstacle is_apart = {
    "it runs as another user, or in a container or namespace of its own",
    "put sonde run directly before it, as that user and in that container"};

/* The loader would complain on the program's stderr about a library that it cannot open. */
static bool can_load_runtime(void)
{
    const char *preload = recorder.settings.preload;
    size_t size = 0;

    while (preload[size] && preload[size] != ':')
        size++;

    char path[size + 1];
    memcpy(path, preload, size);
    path[size] = '\0';
    return !SYS(SYS_faccessat, AT_FDCWD, path, R_OK);
}

static void note_missed(const char *program, const struct obstacle *obstacle)
{
    static const char lead[] = "a profile of ";
    char what[300];
    size_t size = strlen(program), room = sizeof(what) - sizeof(lead);

    memcpy(what, lead, sizeof(lead) - 1);
    memcpy(what + sizeof(lead) - 1, program + size - MIN(size, room), MIN(size, room) + 1);
    events_note(true, what, obstacle->why, obstacle->fix);
}

bool exec_may_follow(struct exec_target target)
{
    if (!process_is_followed() || link_is_closed() || !sys_is_readable((uintptr_t)target.path))
        return false;

    const struct obstacle *obstacle =
        target.search ? executable_obstacle_on_path(target.path, environment_find(environ, "PATH"))
                      : executable_obstacle(target.folder, target.path);
    if (!obstacle && !(link_admits_new_program() && can_load_runtime()))
        obstacle = &is_apart;
    if (obstacle && obstacle != &executable_is_missing)
        note_missed(target.path, obstacle);
    /* A spawned child may look for a relative path from another folder, and find it there. */
    return !obstacle || (obstacle == &executable_is_missing && link_admits_new_program());
}

static char *const *environment_for(struct exec_target target, char *const envp[], char **room)
{
    int saved_errno = errno;

    if (exec_may_follow(target))
        envp = environment_with_ours(envp, &recorder.settings, recorder.handle, room);
    errno = saved_errno;
    return envp;
}

int exec_run(struct exec_target target, char *const argv[], char *const envp[])
{
    EXEC_ROOM(room, envp);

    envp = environment_for(target, envp, room);
    process_before_exec();
    if (target.search)
        REAL(execvpe)(target.path, argv, envp);
    else if (target.folder == AT_FDCWD && !target.flags)
        REAL(execve)(target.path, argv, envp);
    else
        errno = (int)-SYS(SYS_execveat, target.folder, target.path, argv, envp, target.flags);

    int failure = errno;
    process_after_failed_exec();
    errno = failure;
    return -1;
}

static struct exec_target target_of(const char *path, bool search)
{
    return (struct exec_target){.folder = AT_FDCWD, .path = path, .search = search};
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    return exec_run(target_of(path, false), argv, envp);
}

EXPORT int execv(const char *path, char *const argv[])
{
    return exec_run(target_of(path, false), argv, environ);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return exec_run(target_of(file, true), argv, envp);
}

EXPORT int execvp(const char *file, char *const argv[])
{
    return exec_run(target_of(file, true), argv, environ);
}

#if !__GLIBC_PREREQ(2, 34)
EXPORT int execveat(int folder, const char *path, char *const argv[], char *const envp[],
                    int flags);
#endif
EXPORT int execveat(int folder, const char *path, char *const argv[], char *const envp[], int flags)
{
    return exec_run((struct exec_target){folder, path, .flags = flags}, argv, envp);
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    if (fd < 0) {
        errno = EINVAL;
        return -1;
    }
    return exec_run((struct exec_target){fd, "", .flags = AT_EMPTY_PATH}, argv, envp);
}

static int exec_list(struct exec_target target, const char *first, va_list rest, bool has_envp)
{
    size_t count = 0;
    va_list counted;

    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);

    char *argv[count + 1];
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    return exec_run(target, argv, has_envp ? va_arg(rest, char **) : environ);
}

#define WRAP_EXEC_LIST(name, search, has_envp) \
    EXPORT int name(const char *path, const char *first, ...) \
    { \
        va_list rest; \
        va_start(rest, first); \
        int status = exec_list(target_of(path, search), first, rest, has_envp); \
        va_end(rest); \
        return status; \
    }

WRAP_EXEC_LIST(execl, false, false)
WRAP_EXEC_LIST(execlp, true, false)
WRAP_EXEC_LIST(execle, false, true)

#define WRAP_SPAWN(name, search) \
    EXPORT int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, \
                    const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) \
    { \
        EXEC_ROOM(room, envp); \
        envp = environment_for(target_of(path, search), envp, room); \
        return REAL(name)(pid, path, actions, attributes, argv, envp); \
    }

WRAP_SPAWN(posix_spawn, false)
WRAP_SPAWN(posix_spawnp, true)
