/*
 * sonde python: runs the interpreter as sonde run would, with python/sonde/_boot on PYTHONPATH.
 * That starts the tracing of calls in it, and in each Python that inherits the environment.
 */
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/python_command.h"
#include "cli/run.h"
#include "cli/run_help.h"
#include "cli/run_launcher.h"
#include "recorder/install.h"
#include "settings/resolve.h"

/* python/sonde/_runner.py reads these. */
#define OPTIONS "_SONDE_PYTHON"
#define FIRST_OPTIONS "_SONDE_PYTHON_FIRST"
#define SEPARATOR "\x1f"

static void export_text(const char *name, char *text)
{
    setenv(name, text, 1);
    free(text);
}

static int export_options(const struct python_request *request,
                          const struct python_command *command, const struct settings *settings)
{
    char *setup = request->setup ? python_command_find_script(request->setup) : NULL;

    if (request->setup && !setup)
        return -ENOENT;

    char *options = text_join(&request->options, SEPARATOR);
    export_text(OPTIONS, must_format("%s" SEPARATOR "verbosity=%d" SEPARATOR, options,
                                     (int)setting_number(settings, SETTING_VERBOSE)));
    /* Code that has no file is left out, unless it is the program. */
    export_text(FIRST_OPTIONS,
                must_format("setup=%s%s", setup ? setup : "",
                            command->name ? "" : SEPARATOR "include_modules=^<(string|stdin)>$"));
    free(options);
    free(setup);
    return 0;
}

/* Only the interpreter can judge itself and the filters. It says why, if it refuses. */
static int ask_interpreter(char *interpreter, char *script, bool *has_said_why)
{
    char *words[] = {interpreter, "-S", script, NULL};
    struct sigaction inherited;
    int status = 0;
    pid_t pid;

    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited);
    int failure = posix_spawnp(&pid, interpreter, NULL, NULL, words, environ);
    if (!failure)
        waitpid(pid, &status, 0);
    sigaction(SIGCHLD, &inherited, NULL);
    if (failure)
        return error_set(failure, "cannot run %s: %s; name a Python with --python PATH",
                         interpreter, strerror(failure));
    *has_said_why = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_TROUBLE;
    return status ? error_set(ENOEXEC, "%s did not run as Python does; name one with --python PATH",
                              interpreter)
                  : 0;
}

static int prepare_interpreter(char *interpreter, bool *has_said_why)
{
    char libraries[PATH_MAX];

    if (install_find_libraries(libraries))
        return -ENOENT;

    char *folder = must_format("%s/python/sonde/_boot", libraries);
    char *script = must_format("%s/sitecustomize.py", folder);
    const char *theirs = getenv("PYTHONPATH");
    int status = access(script, R_OK) ? error_set(errno, "cannot read %s: %s; install Sonde again",
                                                  script, strerror(errno))
                                      : ask_interpreter(interpreter, script, has_said_why);

    export_text("PYTHONPATH",
                theirs && *theirs ? must_format("%s:%s", folder, theirs) : must_strdup(folder));
    free(script);
    free(folder);
    return status;
}

/* In the names of outputs, %tag% is the script or the module, not the interpreter. */
static void name_outputs(struct settings *settings, enum setting_id id, const char *name)
{
    char *tag = must_strdup(basename(name));

    if (text_ends_with(tag, ".py"))
        *strrchr(tag, '.') = '\0';
    for (char *at = tag; (at = strpbrk(at, "%$"));)
        *at = '_';
    if (*tag && strstr(setting_text(settings, id), "%tag%")) {
        char *text = text_replace(setting_text(settings, id), "%tag%", tag);

        settings_derive(settings, id, text);
        free(text);
    }
    free(tag);
}

static int start(const struct python_request *request, struct settings *settings,
                 const struct preset *preset)
{
    static struct python_command command;
    bool has_said_why = false;

    if (python_command_make(request, &command) || export_options(request, &command, settings))
        return complain();
    if (prepare_interpreter(command.words.items[0], &has_said_why))
        return !has_said_why ? complain() : called_as_rocprof ? 1 : EXIT_TROUBLE;
    if (command.name) {
        name_outputs(settings, SETTING_OUTPUT_PATH, command.name);
        name_outputs(settings, SETTING_OUTPUT_PREFIX, command.name);
    }
    return run_program(settings, preset, command.words.items);
}

int command_python_version(char **words, const char *version)
{
    static struct settings settings;
    static struct preset preset;
    static struct python_request request;
    struct run_request *run = &request.run;

    run->command = called_as_rocprof ? "rocprof-sys-python" : "sonde python";
    request.interpreter = version ? must_format("python%s", version) : NULL;
    settings_init(&settings, called_as_rocprof);
    if (python_flags_parse(words, &settings, &request))
        return complain();
    if (run->wants_help && !run->help_topic) {
        python_flags_print_help(&request);
        return 0;
    }
    if (run_asks_question(run))
        return run_answer_question(run, &settings) ? complain() : 0;

    text_vec command;
    const struct path_facts facts = run_facts_of(&settings, run->program, &command);
    if (settings_gather_for(&settings, &facts, run->preset, &preset))
        return complain();
    if (run->wants_export)
        return run_help_export(&settings, &preset, run->export_path) ? complain() : 0;
    if (settings_resolve(&settings, false))
        return complain();
    if (*run->program && run->launcher && *run->launcher) {
        if (version)
            setenv("PYTHON_EXECUTABLE", request.interpreter, 1);
        return run_launcher_exec(run, request.words);
    }
    return start(&request, &settings, &preset);
}

int command_python(char **words)
{
    return command_python_version(words, NULL);
}
