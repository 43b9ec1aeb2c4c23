/* sonde instrument: choose functions, list them, and then rewrite the file or run the program. */
#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "binary/imports.h"
#include "binary/patch/choice_internals.h"
#include "binary/patch/rewrite.h"
#include "cli/commands.h"
#include "cli/instrument_lists.h"
#include "cli/run.h"
#include "cli/target.h"
#include "settings/embedded.h"
#include "settings/resolve.h"

struct instrumenting {
    struct instrument_request request;
    struct settings settings;
    struct preset preset;
    struct path_facts facts;
    text_vec command;
    char *path, *output, *embedded;
    bool is_library, starts_paused;
    struct choice *choice;
    planned_modules modules; /* the named file first */
    FILE *log;
};

/* The log file gets every line. Of a job's ranks, only the first speaks. */
static PRINTF_LIKE(3, 4) void say(const struct instrumenting *work, int level, const char *format,
                                  ...)
{
    FILE *streams[] = {work->log, work->facts.rank <= 0 &&
                                          setting_number(&work->settings, SETTING_VERBOSE) >= level
                                      ? stderr
                                      : NULL};

    for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
        va_list args;

        va_start(args, format);
        if (streams[i])
            text_put_line(streams[i], SIZE_MAX, format, args);
        va_end(args);
    }
}

static int warn(const struct instrumenting *work, const char *sentence)
{
    if (work->request.is_strict)
        return error_set(EINVAL, "%s (--error is on)", sentence);
    say(work, 0, "sonde: warning: %s", sentence);
    return 0;
}

static bool runs(const struct instrumenting *work)
{
    return !work->request.rewrites && !work->request.simulates;
}

static int find_target(struct instrumenting *work)
{
    const char *name = work->request.program[0];
    struct elf_file file;

    work->path = target_find_program(name);
    work->path = work->path ? work->path : target_find_library(name);
    if (!work->path)
        return error_set(
            ENOENT,
            "cannot instrument %s: there is no such file; check its name, PATH and LD_LIBRARY_PATH",
            name);
    if (target_is_script(work->path)) {
        char *word = text_of_word(name);

        error_describe("cannot instrument %s: it is a script; name the program that it starts, or "
                       "use sonde run --functions=REGEX -- %s",
                       name, word);
        free(word);
        return -ENOEXEC;
    }
    /* Planning says what is wrong with a file that does not open. */
    if (elf_file_open(&file, -1, work->path, ""))
        return 0;
    work->is_library = !work->request.is_forced && target_is_library(&file);
    work->starts_paused = !work->is_library &&
                          imports_include(&file, "rocprofsys_user_start_?(thread_)trace") &&
                          imports_include(&file, "rocprofsys_user_stop_?(thread_)trace");

    bool cannot_run = work->request.is_forced && runs(work) && target_is_library(&file) &&
                      !elf_file_section(&file, ".interp", &(GElf_Shdr){0});
    elf_file_close(&file);
    return cannot_run ? error_set(ENOEXEC,
                                  "%s is a library that names no loader, so it cannot run; drop "
                                  "--force",
                                  work->path)
                      : 0;
}

static char *default_output(const struct instrumenting *work)
{
    const char *name = basename(work->path);
    struct stat input, output;

    if (stat(work->path, &input) || stat(name, &output) || input.st_dev != output.st_dev ||
        input.st_ino != output.st_ino)
        return must_format("./%s", name);
    return must_format(work->is_library ? "instrumented/%s" : "%s.inst", name);
}

static int choose_mode(struct instrumenting *work)
{
    struct instrument_request *request = &work->request;

    if (request->rewrites)
        work->output = request->output ? must_strdup(request->output) : default_output(work);
    if (request->rewrites && request->loaded.count)
        return error_set(ENOTSUP, "--load does not work with -o, which adds no library to a file; "
                                  "put them in LD_PRELOAD for the run");
    if (request->rewrites && request->preset)
        return error_set(ENOTSUP, "--preset does not work with -o; give it to the run");
    if (work->is_library && !request->rewrites) {
        /* rocprof-sys's own tests look for these two lines. */
        const char *start = called_as_rocprof ? "[rocprof-sys][exe]" : "sonde:";

        say(work, 0, "%s Runtime instrumentation is not possible! %s is a library.", start,
            work->path);
        say(work, 0,
            "%s Switching to binary rewrite mode and assuming '--simulate --all-functions'", start);
        request->simulates = request->lists_all = true;
    }
    return 0;
}

/* Prefers the copy that the program loads, which may be on no path but its own. */
static char *find_library_among(const text_vec *loaded, const char *name)
{
    vec_each (path, loaded)
        if (internals_are_one_library(*path, name))
            return must_strdup(*path);
    return target_find_library(name);
}

static int add_dependencies(struct settings *settings, const char *program)
{
    text_vec libraries = text_split(setting_text(settings, SETTING_INTERNAL_LIBRARY_APPEND), ",");
    text_vec loaded = target_libraries(program);
    int status = 0;

    for (size_t i = 0, given = libraries.count; !status && i < given; i++) {
        char *path = find_library_among(&loaded, libraries.items[i]);
        text_vec needed = path ? target_libraries(path) : (text_vec){0};

        if (!path)
            status = error_set(ENOENT, "--internal-library-deps cannot find %s; give its path",
                               libraries.items[i]);
        vec_each (library, &needed)
            vec_push(&libraries, must_strdup(basename(*library)));
        text_vec_free(&needed);
        free(path);
    }

    char *all = text_join(&libraries, ",");
    settings_derive(settings, SETTING_INTERNAL_LIBRARY_APPEND, all);
    free(all);
    text_vec_free(&libraries);
    text_vec_free(&loaded);
    return status;
}

static int gather_settings(struct instrumenting *work)
{
    struct instrument_request *request = &work->request;
    struct settings *settings = &work->settings;
    int status = embedded_compose(&work->embedded, &request->config_files, &request->assignments,
                                  settings, &work->facts);

    if (status)
        return status;
    if (work->starts_paused && !strstr(work->embedded, "_INIT_ENABLED=")) {
        char *paused = must_format("ROCPROFSYS_INIT_ENABLED=false\n%s", work->embedded);

        free(work->embedded);
        work->embedded = paused;
    }
    settings_set(settings, SETTING_INSTRUMENT,
                 setting_was_given(settings, SETTING_FUNCTIONS) ? "false" : "true",
                 (struct origin){FROM_FLAG, request->command});
    status = settings_gather_for(settings, &work->facts, request->preset, &work->preset);
    if (!status && runs(work))
        status = embedded_apply(settings, work->embedded, request->command);
    if (!status && request->adds_dependencies)
        status = add_dependencies(settings, work->path);
    return status ? status : settings_resolve(settings, false);
}

/* Allocates the folder of the lists. */
static char *list_folder(const struct instrumenting *work)
{
    const struct settings *settings = &work->settings;
    const char *given = work->request.list_folder,
               *prefix = setting_text(settings, SETTING_OUTPUT_PREFIX);
    bool has_time = !given && settings->is_rocprof && setting_is_on(settings, SETTING_TIME_OUTPUT);
    char *pattern = must_format(
        "%s%s/%s%sinstrumentation", given ? given : setting_text(settings, SETTING_OUTPUT_PATH),
        has_time ? "/%launch_time%" : "", prefix,
        *prefix && isalnum((unsigned char)prefix[strlen(prefix) - 1]) ? "-" : "");
    char *folder = path_keys_expand(pattern, settings, &work->facts);

    free(pattern);
    return folder;
}

static int open_log(struct instrumenting *work)
{
    char *folder = list_folder(work), *path = must_format("%s/%s", folder, work->request.log_file);

    say(work, 1, "sonde: Opening '%s' for the log", path);
    folder_create(folder);
    work->log = fopen(path, "we");

    int status = work->log
                     ? 0
                     : error_set(errno, "cannot write %s: %s; give --print-dir another folder",
                                 path, strerror(errno));
    free(folder);
    free(path);
    return status;
}

static int plan_named_file(struct instrumenting *work)
{
    struct planned_module *module = must_calloc(1, sizeof(*module));
    /* A run knows a module by its real name, and a saved list must fit that. */
    char *real = realpath(work->path, NULL);
    int status = choice_open_module(module, work->choice, -1, real ? real : work->path, true);

    free(real);
    vec_push(&work->modules, module);
    if (!status && work->output)
        status = rewrite_check(&module->file, work->path, work->output);
    status = status ? status : choice_judge(work->choice, module);
    if (status)
        return status;

    /* Samples will name its stripped functions after the copy. */
    char *own_path = module->names.path;
    module->names.path = work->output ? work->output : own_path;
    choice_plan(work->choice, module, *work->embedded ? work->embedded : NULL);
    module->names.path = own_path;
    return 0;
}

static int plan_library(struct instrumenting *work, struct planned_module *module, const char *path)
{
    int status = choice_open_module(module, work->choice, -1, path, false);

    if (!status && choice_is_too_large(work->choice, module)) {
        say(work, 0, "sonde: %s is left out by --max-library-functions", path);
        return 0;
    }
    status = status ? status : choice_judge(work->choice, module);
    if (!status)
        choice_plan(work->choice, module, NULL);
    return status;
}

static int plan_libraries(struct instrumenting *work)
{
    text_vec paths =
        work->request.rewrites || work->is_library ? (text_vec){0} : target_libraries(work->path);
    int status = 0;

    vec_each (path, &paths) {
        if (status || !choice_considers_module(work->choice, *path, false))
            continue;

        struct planned_module *module = must_calloc(1, sizeof(*module));
        vec_push(&work->modules, module);
        if (plan_library(work, module, *path))
            status = warn(work, error_message());
    }
    text_vec_free(&paths);
    return status;
}

static void log_verdicts(const struct instrumenting *work, struct planned_module *module)
{
    vec_each (verdict, &module->verdicts) {
        bool is_taken = verdict->is_timed || verdict->is_covered;
        char *name = names_label(&module->names, verdict->function, module->names.style);
        const char *action = !is_taken                                ? "Skipping"
                             : strcmp(verdict->rule, "no-constraint") ? "Forcing"
                                                                      : "Instrumenting";

        say(work, is_taken ? 1 : 2, "[function][%s] %s :: '%s' (%s)", action, verdict->rule, name,
            verdict->reason);
        free(name);
    }
}

static void summarize(const struct instrumenting *work, const struct planned_module *module)
{
    size_t taken = 0, unsafe = 0, all = module->verdicts.count;

    vec_each (verdict, &module->verdicts) {
        taken += verdict->is_timed || verdict->is_covered;
        unsafe += verdict->was_wanted && !verdict->is_timed && !verdict->is_covered;
    }
    say(work, taken || module->is_executable ? 0 : 1,
        "sonde: %s: %s of %s %s instrumented; the rules leave out %s, and %s cannot be patched "
        "safely",
        basename(module->is_executable ? work->path : module->names.path),
        text_of_count(taken).text, text_of_count(all).text, plural(all, "function", "functions"),
        text_of_count(all - taken - unsafe).text, text_of_count(unsafe).text);
    if (module->plan.skipped_loops || module->plan.skipped_blocks)
        say(work, 0, "sonde: in those, %s loops and %s blocks cannot be patched safely",
            text_of_count(module->plan.skipped_loops).text,
            text_of_count(module->plan.skipped_blocks).text);
}

static bool writes_lists(const struct instrument_request *request)
{
    return request->simulates || request->dumps || request->list_folder || request->formats.count ||
           request->lists_instructions;
}

static int report_choice(struct instrumenting *work)
{
    const struct listing listing = {&work->request, work->choice, &work->modules};
    char *folder = list_folder(work);
    text_vec written = {0};

    vec_each (module, &work->modules)
        if (work->log || setting_number(&work->settings, SETTING_VERBOSE) >= 1)
            log_verdicts(work, *module);
    instrument_lists_print(&listing);

    int status =
        writes_lists(&work->request) ? instrument_lists_write(&listing, folder, &written) : 0;
    vec_each (path, &written)
        if (!status)
            say(work, 1, "sonde: Outputting '%s'", *path);
    vec_each (module, &work->modules)
        if ((*module)->verdicts.count)
            summarize(work, *module);
    if (!status && written.count)
        say(work, 0, "sonde: the lists, with the reason for each function, are in %s", folder);
    text_vec_free(&written);
    free(folder);
    return status;
}

static int check_choice(struct instrumenting *work)
{
    bool has_any = setting_lists(&work->settings, SETTING_MODE, "sampling");
    int status = 0;

    /* The root region needs no probe. */
    vec_each (module, &work->modules)
        vec_each (verdict, &(*module)->verdicts)
            has_any |= (*module)->plan.site_count > 0 ||
                       (verdict->is_root && !choice_is_merely_too_strict(work->choice));
    if (has_any) {
        text_vec idle = choice_idle_patterns(work->choice);

        vec_each (sentence, &idle)
            status = status ? status : warn(work, *sentence);
        text_vec_free(&idle);
        return status;
    }

    char *why, *fix;
    choice_explain_nothing(work->choice, &why, &fix);
    status = error_set(ENOENT, "nothing to instrument in %s: %s; %s", work->path, why, fix);
    free(why);
    free(fix);
    /*
     * A run may load more. And scripts for rocprof-sys rewrite small programs as they are, for the
     * sake of their other regions.
     */
    if (runs(work) || ((called_as_rocprof || work->request.simulates) &&
                       choice_is_merely_too_strict(work->choice)))
        return warn(work, error_message());
    return status;
}

static int rewrite(struct instrumenting *work)
{
    struct planned_module *module = work->modules.items[0];
    char *word = text_of_word(work->output);
    text_vec advice = {0};
    int status = 0;

    if (work->is_library && *work->embedded)
        status = warn(
            work,
            "only a program's built-in settings are read, not a library's; give them to the run");
    status = status ? status
                    : rewrite_file(&module->map, &module->plan, work->path, work->output, &advice);
    vec_each (sentence, &advice)
        say(work, 0, "sonde: note: %s", *sentence);
    if (!status && work->is_library)
        say(work, 0, "sonde: wrote %s", work->output);
    else if (!status)
        say(work, 0, "sonde: wrote %s; profile it with %s -- %s%s", work->output,
            called_as_rocprof ? "rocprof-sys-run" : "sonde run",
            strchr(work->output, '/') ? "" : "./", word);
    free(word);
    text_vec_free(&advice);
    return status;
}

/* A run is planned by the recorder, so here it is planned only to be shown. */
static bool needs_plan(const struct instrumenting *work)
{
    const struct instrument_request *request = &work->request;
    bool prints = false;

    for (enum function_list list = 0; list < LIST_COUNT; list++)
        prints |= request->printed[list] != NULL;
    return !runs(work) ||
           (work->facts.rank <= 0 && (prints || writes_lists(request) || request->log_file ||
                                      setting_number(&work->settings, SETTING_VERBOSE) >= 1));
}

static int plan_and_write(struct instrumenting *work)
{
    int status = work->request.log_file ? open_log(work) : 0;

    status = status ? status : choice_create(&work->choice, &work->settings);
    status = status ? status : plan_named_file(work);
    status = status ? status : plan_libraries(work);
    status = status ? status : report_choice(work);
    status = status ? status : check_choice(work);
    if (!status && work->output && !work->request.simulates)
        status = rewrite(work);
    vec_each (module, &work->modules) {
        planned_module_free(*module);
        free(*module);
    }
    vec_free(&work->modules);
    choice_free(work->choice);
    if (work->log)
        fclose(work->log);
    work->log = NULL;
    return status;
}

static int preload(const text_vec *libraries)
{
    vec_each (name, libraries) {
        char *file = must_format(strstr(*name, ".so") ? "%s" : "%s.so", *name),
             *path = target_find_library(file);
        char *real = path ? realpath(path, NULL) : NULL;
        const char *earlier = getenv("LD_PRELOAD");

        free(file);
        free(path);
        if (!real)
            return error_set(ENOENT, "--load: there is no library %s; give its path", *name);

        char *list = must_format("%s%s%s", earlier ? earlier : "", earlier ? ":" : "", real);
        setenv("LD_PRELOAD", list, true);
        free(list);
        free(real);
    }
    return 0;
}

static int prepare(struct instrumenting *work)
{
    struct instrument_request *request = &work->request;

    if (!*request->program)
        return error_set(EINVAL, "no program to instrument; name it after --, as in %s -- ./app",
                         request->command);
    work->facts = run_facts_of(&work->settings, request->program, &work->command);

    int status = find_target(work);
    status = status ? status : choose_mode(work);
    status = status ? status : gather_settings(work);
    if (status)
        return status;
    /* The lists go where the copy's own runs will. */
    if (work->output)
        work->command = (text_vec){&work->output, 1, 0};
    vec_each (sentence, &request->needless)
        say(work, 0, "sonde: note: %s", *sentence);
    if (work->starts_paused)
        say(work, 0,
            "sonde: note: %s starts and stops tracing itself, so it starts paused unless "
            "INIT_ENABLED is set",
            work->path);
    status = needs_plan(work) ? plan_and_write(work) : 0;
    return status || !runs(work) ? status : preload(&request->loaded);
}

int command_instrument(char **words)
{
    static struct instrumenting work;
    struct instrument_request *request = &work.request;

    request->command = called_as_rocprof ? "rocprof-sys-instrument" : "sonde instrument";
    settings_init(&work.settings, called_as_rocprof);
    if (instrument_flags_parse(words, &work.settings, request))
        return complain();
    if (request->wants_help) {
        instrument_flags_print_help(request);
        return 0;
    }
    if (request->wants_version)
        return printf("%s " SONDE_VERSION "\n", request->command) < 0;
    if (prepare(&work))
        return complain();
    return runs(&work) ? run_program(&work.settings, &work.preset, request->program) : 0;
}
