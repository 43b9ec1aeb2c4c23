/*
 * sonde watch PID: stands in for the launcher of a program that preloaded the runtime by hand. The
 * runtime starts it, and reads the recorder's handle from its standard output.
 */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/error.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/run_outputs.h"
#include "recorder/client.h"
#include "recorder/procfs.h"
#include "recorder/timebase.h"
#include "settings/resolve.h"

#define LOOK_PERIOD_US 10000
/* From the package rocprofsys: the script and its arguments, a line each. */
#define ROCPROF_COMMAND_VARIABLE "_SONDE_ROCPROF_COMMAND"

static text_vec command_of(int pid, const char *script)
{
    static char line[PROTOCOL_COMMAND_SIZE];
    text_vec words = text_split(script ? script : "", "\n");
    char *path = must_format("/proc/%d/cmdline", pid);
    int fd = words.count ? -1 : file_open_regular(path);
    size_t size = fd < 0 ? 0 : file_read_at(fd, line, sizeof(line) - 1, 0);

    /* By the size, since an argument may be empty. */
    for (const char *word = line; word < line + size; word += strlen(word) + 1)
        vec_push(&words, must_strdup(word));
    if (fd >= 0)
        close(fd);
    free(path);
    if (!words.count)
        vec_push(&words, must_strdup("program"));
    vec_push(&words, NULL);
    return words;
}

int command_watch(char **words)
{
    static struct client client;
    static struct settings settings;
    struct done done = {.pid = words[0] ? (int)strtol(words[0], NULL, 10) : 0, .code = -1};
    const char *script = getenv(ROCPROF_COMMAND_VARIABLE);
    sigset_t all;

    if (done.pid <= 0) {
        error_describe("sonde watch is for Sonde's own use; to profile a program, use sonde run");
        return complain();
    }
    setsid();
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    progress_silence();
    settings_init(&settings, script != NULL);

    text_vec command = command_of(done.pid, script);
    int status = settings_gather(&settings, NULL, &(struct preset){0});
    if (!status)
        status = settings_resolve(&settings, false);
    if (!status)
        status = client_join(&client, &settings, command.items, NULL);
    text_vec_free(&command);
    if (status)
        return complain();

    done.start_tick = timebase_tick(client.welcome.settings.use_cycle_counter);
    dprintf(STDOUT_FILENO, "%s", client.welcome.handle);
    /* Whoever reads the program's output must not wait for us. */
    descriptors_close_except(&client.fd, 1);
    while (!procfs_has_ended(done.pid))
        usleep(LOOK_PERIOD_US);
    done.end_tick = timebase_tick(client.welcome.settings.use_cycle_counter);
    return client_leave(&client, done) && run_outputs_write(&settings, client.welcome.text)
               ? EXIT_TROUBLE
               : 0;
}
