/* sonde run and sonde sample: record a program, then write the outputs and the summary. */
#include "cli/run.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log_file.h"
#include "base/open_files.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/run_functions.h"
#include "cli/run_help.h"
#include "cli/run_launcher.h"
#include "cli/run_notes.h"
#include "cli/run_outputs.h"
#include "cli/run_python.h"
#include "cli/run_ranks.h"
#include "recorder/job.h"
#include "recorder/launch.h"
#include "recorder/network.h"
#include "settings/resolve.h"

/* The signals that were meant for the program have been dealt with; a new one may interrupt us. */
static void allow_interruption(void)
{
    sigset_t interrupt;

    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigtimedwait(&interrupt, NULL, &(struct timespec){0});
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}

static bool is_quiet(const struct settings *settings)
{
    return setting_number(settings, SETTING_VERBOSE) < 0 ||
           job_is_filtered_out(settings, SETTING_RANK_FILTER_LOGS);
}

/* The run's folder may have been renamed. One that was removed, the recorder puts back. */
static void follow_folder(struct welcome *welcome, int folder_fd)
{
    char *folder = open_folder_path(folder_fd);

    if (folder)
        snprintf(welcome->text, sizeof(welcome->text), "%s", folder);
    free(folder);
}

static int record(struct settings *settings, char **program, const struct obstacle *obstacle,
                  const struct run_ending *ending)
{
    static struct client client;
    struct done done;

    if (client_join(&client, settings, program, obstacle))
        return complain();
    run_notes_print_welcome(&client.welcome, is_quiet(settings));

    bool keeps_stdout = ending ? ending->keeps_stdout
                               : setting_is_on(settings, SETTING_PROFILE) &&
                                     setting_is_on(settings, SETTING_COUT_OUTPUT);
    int folder_fd = open(client.welcome.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    const struct launch_wishes wishes = {!obstacle, keeps_stdout, ending ? ending->follow : NULL,
                                         ending ? ending->context : NULL, folder_fd};
    int status = launch_and_wait(&client, program, &wishes, &done);
    if (status)
        complain();
    follow_folder(&client.welcome, folder_fd);
    ranks_leave_note(settings, client.welcome.text);
    if (client_leave(&client, done) && !status) {
        follow_folder(&client.welcome, folder_fd);
        allow_interruption();
        if (ending ? ending->write(ending->context, settings, client.welcome.text)
                   : run_outputs_write(settings, client.welcome.text)) {
            int failure = complain();

            done.code = ending && !done.code ? failure : done.code;
        }
    }
    /* Otherwise the summary has said so. */
    if (client.write_error && setting_lists(settings, SETTING_OUTPUT_FORMAT, "none") &&
        setting_number(settings, SETTING_VERBOSE) >= 0) {
        error_describe(
            "part of the recording could not be written: %s; sonde report says what was lost",
            strerror(client.write_error));
        complain();
    }
    launch_exit_like(&done);
}

static int start(struct settings *settings, const struct preset *preset, char **program,
                 const struct run_ending *ending)
{
    const struct obstacle *obstacle;
    int status = launch_check(program[0], &obstacle);

    if (!status && !setting_is_on(settings, SETTING_ENABLED)) {
        execvp(program[0], program);
        status = error_set(errno, "cannot run %s: %s", program[0], strerror(errno));
    }
    if (status) {
        complain();
        return status == -ENOENT ? 127 : 126;
    }
    if (run_functions_check(settings, program[0], obstacle))
        return complain();
    if (is_quiet(settings))
        progress_silence();
    if (job_prints_notes(settings))
        run_notes_print(settings, preset);
    return record(settings, program, obstacle, ending);
}

bool run_asks_question(const struct run_request *request)
{
    return request->wants_help || request->wants_version || request->wants_list || request->explain;
}

int run_answer_question(const struct run_request *request, const struct settings *settings)
{
    if (request->wants_help)
        return run_help_print(request, settings);
    if (request->wants_version)
        return printf("%s " SONDE_VERSION "\n", request->command) < 0;
    if (request->wants_list)
        return run_help_list_presets(settings->is_rocprof);
    return run_help_explain(request->explain, settings->is_rocprof);
}

struct path_facts run_facts_of(const struct settings *settings, char **program, text_vec *command)
{
    struct job job;

    *command = (text_vec){.items = program};
    while (program[command->count])
        command->count++;
    job_identify(&job, settings);
    return (struct path_facts){command, getpid(), job.rank, time(NULL)};
}

static int open_log(const struct settings *settings, const struct path_facts *facts)
{
    char *path = path_keys_expand(setting_text(settings, SETTING_LOG_FILE), settings, facts);
    int status = *path ? log_file_start(path) : 0;

    free(path);
    return status;
}

static int check_and_start(struct settings *settings, const struct preset *preset, char **program,
                           const struct run_ending *ending)
{
    text_vec command;
    const struct path_facts facts = run_facts_of(settings, program, &command);

    if (setting_is_on(settings, SETTING_ENABLED) &&
        (path_keys_check(settings) || open_log(settings, &facts) || network_check(settings) ||
         run_outputs_check(settings, program)))
        return complain();
    return start(settings, preset, program, ending);
}

int run_program(struct settings *settings, const struct preset *preset, char **program)
{
    return check_and_start(settings, preset, program, NULL);
}

int run_program_with(struct settings *settings, char **program, const struct run_ending *ending)
{
    return check_and_start(settings, &(struct preset){0}, program, ending);
}

static int run_or_sample(char **words, bool is_sample)
{
    static const char *const names[2][2] = {{"sonde run", "sonde sample"},
                                            {"rocprof-sys-run", "rocprof-sys-sample"}};
    static struct settings settings;
    static struct preset preset;
    struct run_request request = {.command = names[called_as_rocprof][is_sample]};

    settings_init(&settings, called_as_rocprof);
    if (run_flags_parse(words, &settings, &request))
        return complain();
    if (run_asks_question(&request))
        return run_answer_question(&request, &settings) ? complain() : 0;

    text_vec command;
    const struct path_facts facts = run_facts_of(&settings, request.program, &command);
    if (settings_gather_for(&settings, &facts, request.preset, &preset))
        return complain();
    if (request.wants_export)
        return run_help_export(&settings, &preset, request.export_path) ? complain() : 0;
    if (*request.program && run_functions_take_embedded(&settings, request.program[0]))
        return complain();
    run_python_adapt_preset(&settings, &preset, request.program);
    /* A preset decides whether sampling is on, so that both commands give the same with one. */
    if (settings_resolve(&settings, is_sample && !preset.path))
        return complain();
    if (!*request.program) {
        error_describe("no program to run; name it after --, as in %s -- ./app", request.command);
        return complain();
    }
    if (request.launcher && *request.launcher)
        return run_launcher_exec(&request, words);
    return run_program(&settings, &preset, request.program);
}

int command_run(char **words)
{
    return run_or_sample(words, false);
}

int command_sample(char **words)
{
    return run_or_sample(words, true);
}
