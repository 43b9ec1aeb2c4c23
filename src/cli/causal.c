/*
 * sonde causal: one run with experiments for each combination of values, and one summary. Each of
 * several runs is made by a copy of this process, since a launcher gives up its descriptors.
 */
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/files.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/causal_flags.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "cli/run_functions.h"
#include "cli/run_help.h"
#include "cli/run_launcher.h"
#include "cli/run_outputs.h"
#include "recorder/job.h"
#include "recorder/launch.h"
#include "settings/config.h"
#include "settings/resolve.h"

#define MOST_RUNS 10000

struct series {
    char **words;
    struct causal_request request;
    struct settings settings;
    struct preset preset;
    size_t combinations, runs;
    size_t run;   /* the present one, from 0 */
    char *folder; /* of the newest run; shared with the copies */
};

static void set_defaults(struct series *series)
{
    static const enum setting_id runtimes[] = {SETTING_USE_KOKKOSP, SETTING_USE_OMPT,
                                               SETTING_USE_MPIP};
    const char *command = series->request.run.command;
    /* Stronger than a generated config file, which repeats the defaults of run. */
    const struct origin weak = {FROM_PRESET, command}, strong = {FROM_FLAG, command};
    struct settings *settings = &series->settings;

    settings_set(settings, SETTING_MODE, "causal", strong);
    settings_set(settings, SETTING_USE_CAUSAL, "true", strong);
    if (series->request.skips_defaults)
        return;
    settings_set(settings, SETTING_TIME_OUTPUT, "false", weak);
    settings_set(settings, SETTING_USE_PID, "false", weak);
    for (size_t i = 0; settings->is_rocprof && i < ARRAY_SIZE(runtimes); i++)
        settings_set(settings, runtimes[i], "true", weak);
}

static int count_runs(struct series *series)
{
    struct causal_request *request = &series->request;

    if (setting_is_on(&series->settings, SETTING_CAUSAL_END_TO_END))
        causal_flags_split_speedups(request);
    series->combinations = causal_flags_count_combinations(request, MOST_RUNS);
    series->runs = series->combinations * request->iterations;
    if (series->runs > MOST_RUNS)
        return error_set(E2BIG,
                         "that would be more than %d runs; lower -n, or join values into one word, "
                         "as in -s 0,10 or -F 'f;g'",
                         MOST_RUNS);
    return 0;
}

static int choose_run(struct series *series, size_t run)
{
    series->run = run;
    causal_flags_choose(&series->request, run, &series->settings);
    return settings_resolve(&series->settings, false);
}

static int write_config(const struct series *series)
{
    const struct settings *settings = &series->settings;
    const char *folder = series->request.config_folder;
    int digits = snprintf(NULL, 0, "%zu", series->combinations), status = folder_create(folder);
    bool chosen[SETTING_COUNT];
    struct output output;

    if (status)
        return error_set(-status, "cannot create %s: %s; give -g another folder", folder,
                         strerror(-status));
    /* A file that asked for a reset would do so at each use. */
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        chosen[id] = setting_was_given(settings, id) && config_holds(settings, id) &&
                     id != SETTING_CAUSAL_FILE_RESET;

    char *path = must_format("%s/causal-%0*zu.cfg", folder, digits, series->run);
    status = output_open(&output, path);
    free(path);
    if (status)
        return status;
    config_write(settings, chosen, "txt", false, output.stream);
    return output_close(&output, 0);
}

static int write_configs(struct series *series)
{
    int status = 0;

    for (size_t run = 0; !status && run < series->combinations; run++) {
        status = choose_run(series, run);
        status = status ? status : write_config(series);
    }
    return status;
}

static bool may_print(const struct settings *settings)
{
    return setting_number(settings, SETTING_VERBOSE) >= 0 && job_prints_notes(settings);
}

static void announce(const struct series *series)
{
    text_vec words = {0};

    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        if (series->request.lists[id].values.count > 1) {
            vec_push(&words, series->request.lists[id].flag);
            vec_push(&words, (char *)setting_text(&series->settings, id));
        }
    }

    char *flags = text_of_command(&words);
    text_print_line(stderr, "sonde: run %zu of %zu%s%s", series->run + 1, series->runs,
                    words.count ? ": " : "", flags);
    free(flags);
    vec_free(&words);
}

/* The files are kept up to date, so that an interruption loses nothing. */
static int write_without_summary(void *context, const struct settings *settings, const char *folder)
{
    struct series *series = context;

    (void)settings;
    if (series->folder)
        snprintf(series->folder, PATH_MAX, "%s", folder);
    settings_derive(&series->settings, SETTING_VERBOSE, "-1");
    return run_outputs_write(&series->settings, folder);
}

/* The launcher starts this command again, which must then make only the present run. */
static int run_under_launcher(struct series *series)
{
    struct run_request request = series->request.run;
    text_vec words = {0};

    vec_push(&words, must_format("--only-run=%zu", series->run + 1));
    for (char **word = series->words; *word; word++)
        vec_push(&words, *word);
    vec_push(&words, NULL);
    request.program = words.items + 1 + (request.program - series->words);

    int status = run_launcher_exec(&request, words.items);
    free(words.items[0]);
    vec_free(&words);
    return status;
}

/* Only the first run resets. With one seed, all would make the same choices. */
static void follow_earlier_runs(struct settings *settings, size_t run)
{
    double seed = setting_number(settings, SETTING_CAUSAL_RANDOM_SEED);
    char *next = must_format("%.0f", seed > 0 ? seed + (double)run : 0);

    settings_derive(settings, SETTING_CAUSAL_FILE_RESET, "false");
    settings_derive(settings, SETTING_CAUSAL_RANDOM_SEED, next);
    free(next);
}

static int run_once(void *context)
{
    struct series *series = context;
    const struct run_request *request = &series->request.run;
    const struct run_ending ending = {.write = write_without_summary, .context = series};

    if (request->launcher && *request->launcher)
        return run_under_launcher(series);
    if (series->run)
        follow_earlier_runs(&series->settings, series->run);
    if (series->run + 1 < series->runs)
        return run_program_with(&series->settings, request->program, &ending);
    return run_program(&series->settings, &series->preset, request->program);
}

static void end_early(const struct series *series, bool was_interrupted)
{
    if (may_print(&series->settings))
        fprintf(stderr, "sonde: stopped after run %zu of %zu, which %s\n", series->run + 1,
                series->runs, was_interrupted ? "was interrupted" : "failed");
    if (*series->folder && run_outputs_write(&series->settings, series->folder))
        complain();
}

/* The last run needs no copy. The first that fails is the last, and its status is ours. */
static int run_all(struct series *series)
{
    series->folder =
        mmap(NULL, PATH_MAX, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (series->folder == MAP_FAILED)
        out_of_memory();
    for (size_t run = 0;; run++) {
        struct done done = {0};
        bool was_interrupted;

        if (choose_run(series, run))
            return complain();
        if (series->runs > 1 && may_print(&series->settings))
            announce(series);
        if (run + 1 == series->runs)
            return run_once(series);
        if (launch_copy_and_wait(run_once, series, &done, &was_interrupted))
            return complain();
        if (done.code || was_interrupted) {
            end_early(series, was_interrupted);
            launch_exit_like(&done);
        }
    }
}

int command_causal(char **words)
{
    static struct series series;
    struct run_request *request = &series.request.run;
    struct settings *settings = &series.settings;

    series.words = words;
    request->command = called_as_rocprof ? "rocprof-sys-causal" : "sonde causal";
    settings_init(settings, called_as_rocprof);
    if (causal_flags_parse(words, settings, &series.request))
        return complain();
    if (request->wants_help && !request->help_topic) {
        causal_flags_print_help(&series.request, called_as_rocprof);
        return 0;
    }
    if (run_asks_question(request))
        return run_answer_question(request, settings) ? complain() : 0;

    text_vec command;
    const struct path_facts facts = run_facts_of(settings, request->program, &command);
    set_defaults(&series);
    if (settings_gather_for(settings, &facts, request->preset, &series.preset))
        return complain();
    if (request->wants_export)
        return run_help_export(settings, &series.preset, request->export_path) ? complain() : 0;
    if (!*request->program) {
        error_describe("no program to run; name it after --, as in %s -- ./app", request->command);
        return complain();
    }
    if (run_functions_take_embedded(settings, request->program[0]) || count_runs(&series))
        return complain();
    if (series.request.only_run)
        return choose_run(&series, series.request.only_run - 1) ? complain() : run_once(&series);
    if (series.request.config_folder && write_configs(&series))
        return complain();
    return run_all(&series);
}
