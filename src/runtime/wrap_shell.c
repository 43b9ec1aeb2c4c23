/*
 * system and popen start their shell inside glibc, past our exec wrappers and with an environment
 * from which we are hidden. So the shell is told to set our variables and to become a new shell,
 * which runs the command. Everything else about the two functions stays glibc's.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/environment.h"
#include "runtime/events.h"
#include "runtime/real.h"
#include "runtime/wrap_exec.h"

#define SHELL "/bin/sh"
/* The kernel's limit on one argument. */
#define SCRIPT_MAX_SIZE (128 * KIB)

struct script {
    char *text;
    size_t size;
};

static void add(struct script *script, const char *text, size_t size)
{
    if (script->size + size < SCRIPT_MAX_SIZE)
        memcpy(script->text + script->size, text, size);
    script->size += size;
}

static void add_plain(struct script *script, const char *text)
{
    add(script, text, strlen(text));
}

static void add_quoted(struct script *script, const char *text)
{
    add_plain(script, " '");
    for (; *text; text++)
        add(script, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
    add_plain(script, "'");
}

static void release(struct script *script)
{
    if (script->text)
        SYS(SYS_munmap, script->text, SCRIPT_MAX_SIZE);
}

static const char *with_runtime(const char *command, struct script *script)
{
    if (!command || !exec_may_follow((struct exec_target){.folder = AT_FDCWD, .path = SHELL}))
        return command;

    EXEC_ROOM(room, environ);
    char *const *entries =
        environment_with_ours(environ, &recorder.settings, recorder.handle, room);
    if (entries != room || !(script->text = sys_allocate(SCRIPT_MAX_SIZE)))
        return command;

    add_plain(script, "export");
    for (; *entries; entries++)
        if ((uintptr_t)*entries - (uintptr_t)room < room_count * sizeof(*room))
            add_quoted(script, *entries);
    add_plain(script, "; exec " SHELL " -c --");
    add_quoted(script, command);
    add_plain(script, " sh");
    if (script->size < SCRIPT_MAX_SIZE)
        return script->text;
    events_note(true, "a profile of one shell command", "it is too long to pass on",
                "put it in a script file");
    return command;
}

EXPORT int system(const char *command)
{
    __attribute__((cleanup(release))) struct script script = {0};

    return REAL(system)(with_runtime(command, &script));
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    __attribute__((cleanup(release))) struct script script = {0};

    return REAL(popen)(with_runtime(command, &script), mode);
}
