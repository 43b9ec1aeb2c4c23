/* sonde stat: a run that records only regions and GPU counters, and then their tables. */
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/spill.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/output.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "cli/stat_lists.h"
#include "cli/stat_live.h"
#include "cli/stat_notes.h"
#include "export/json/stat.h"
#include "recorder/job.h"
#include "settings/resolve.h"

#define MARKERS "marker_api"
#define MARKERS_AND_WORK MARKERS ",hip_runtime_api,kernel_dispatch,memory_copy"
/* No vendor's own interval is longer. */
#define LONGEST_AUTOMATIC_NS (10 * NS_PER_MS)

/* All that would cost the program time or change what is counted, whoever asks for it. */
static const struct {
    enum setting_id id;
    const char *text;
} fixed_settings[] = {
    {SETTING_GPU_COUNTERS_REQUIRED, "true"},
    {SETTING_OUTPUT_FORMAT, "none"},
    {SETTING_KEEP_TIMELINE, "true"},
    {SETTING_MODE, "trace"},
    {SETTING_USE_SAMPLING, "false"},
    {SETTING_USE_PROCESS_SAMPLING, "false"},
    {SETTING_USE_AMD_SMI, "false"},
    {SETTING_USE_MPIP, "false"},
    {SETTING_USE_RCCLP, "false"},
    {SETTING_FUNCTIONS, ""},
    {SETTING_PAPI_EVENTS, ""},
    {SETTING_ROCM_EVENTS, ""},
    {SETTING_ROCM_SPM_EVENTS, ""},
    {SETTING_GPU_PERF_COUNTERS, ""},
};

static const struct origin by_stat = {FROM_FLAG, "sonde stat"};

static bool is_stdout(const char *path)
{
    return path && !strcmp(path, "-");
}

static void put_results(const struct stat_request *request, const struct counter_regions *counted,
                        FILE *out)
{
    if (request->is_json)
        export_stat_json(counted, request->layout.step_ns, out);
    else
        stat_tables_print(counted, &request->layout, request->printed, out);
}

static void note_fine_steps(const struct counter_rows *table, uint64_t step_ns)
{
    /* A measured interval is a little longer than the one that was asked for. */
    if (step_ns && 3 * step_ns < 2 * table->interval_ns)
        run_add_note(table->run, false, "detail in the timeline",
                     "its steps are shorter than the time between readings",
                     "record with a lower --interval");
}

/* With no file named, they go to standard error. */
static int write_results(const struct stat_request *request, const struct settings *settings,
                         struct run *run)
{
    struct counter_regions counted;
    struct output output;
    int status = counter_regions_build(&counted, run);

    if (status)
        return status;
    note_fine_steps(&counted.table, request->layout.step_ns);
    signal(SIGXFSZ, SIG_IGN);
    if (!request->output) {
        put_results(request, &counted, stderr);
    } else if (!(status = output_open(&output, request->output))) {
        put_results(request, &counted, output.stream);
        status = output_close(&output, 0);
        if (!is_stdout(request->output) && setting_number(settings, SETTING_VERBOSE) >= 0)
            stat_notes_print(&counted, "sonde: ", stderr);
    }
    counter_regions_free(&counted);
    return status;
}

/* A file appears whole or not at all, and which launcher of a job writes is known only at its end.
 */
static bool can_follow(const struct stat_request *request, const struct settings *settings)
{
    struct job job;

    job_identify(&job, settings);
    return request->layout.step_ns && !request->is_json && !job.is_shared &&
           (!request->output || is_stdout(request->output));
}

static bool can_use_tmpdir(void)
{
    return !access(spill_folder(), W_OK | X_OK);
}

/* The program has its copy by now. Our own temporary files follow the recording to /tmp. */
static void forget_stale_tmpdir(void)
{
    if (!can_use_tmpdir())
        unsetenv("TMPDIR");
}

static void follow_run(void *context, const char *folder)
{
    struct stat_request *request = context;

    forget_stale_tmpdir();
    request->live = stat_live_start(folder, &request->layout, request->output ? stdout : stderr);
}

/* Those of a job with many nodes are closed, and opened again for each pass. */
static bool holds_all_files(const struct run *run)
{
    vec_each (part, &run->parts)
        if (part->reader.fd < 0)
            return false;
    return true;
}

static int end_run(void *context, const struct settings *settings, const char *folder)
{
    struct stat_request *request = context;
    struct run run;

    if (request->live)
        request->printed = stat_live_stop(request->live);
    forget_stale_tmpdir();

    int status = run_open(&run, folder);
    bool needs_folder = !status && !holds_all_files(&run);
    /* As early as can be, so that an interruption leaves nothing behind. */
    if (!request->keeps_recording && !needs_folder)
        folder_remove(folder);
    if (status)
        return status;
    status = write_results(request, settings, &run);
    if (!request->keeps_recording && needs_folder)
        folder_remove(folder);
    if (request->keeps_recording && setting_number(settings, SETTING_VERBOSE) >= 0)
        text_print_line(stderr, "sonde: the recording is in %s", folder);
    run_close(&run);
    return status;
}

static int show_recording(const struct stat_request *request, const struct settings *settings)
{
    struct run run;

    if (request->group || *request->program || request->listen_ns || request->keeps_recording)
        return error_set(EINVAL, "--recording shows what was counted before; drop %s",
                         request->group       ? "the group"
                         : *request->program  ? "the program"
                         : request->listen_ns ? "-S"
                                              : "--keep");

    int status = run_open(&run, request->recording);
    if (status)
        return status;
    status = write_results(request, settings, &run);
    run_close(&run);
    return status;
}

static int show_lists(const struct stat_request *request, const struct settings *settings)
{
    struct output output;
    int status = output_open(&output, request->output);

    return status ? status
                  : output_close(&output, stat_lists_print(request, settings, output.stream));
}

/* The keys of other paths, and likwid-perfctr's %h. */
static char *expand_output(const char *pattern, const struct settings *settings,
                           const struct path_facts *facts)
{
    char *path = path_keys_expand(pattern, settings, facts), host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof(host) - 1);

    char *with_host = text_replace(path, "%h", host);
    free(path);
    return with_host;
}

/* So that a long run is not wasted. A pipe's reader would take a trial for the whole output. */
static int check_output(const char *path)
{
    struct output trial;
    struct stat file;

    if (!path || is_stdout(path))
        return 0;
    if (!*path)
        return error_set(EINVAL, "-o names no file; give one, or - for standard output");
    if (text_ends_with(path, RECORDING_SUFFIX))
        return error_set(EINVAL, "%s is named like a recording; use --keep to keep one", path);
    if (!lstat(path, &file) && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode))
        return 0;

    int status = output_open(&trial, path);
    if (!status)
        output_close(&trial, -ECANCELED);
    return status;
}

/* All descriptors but the standard ones are the program's alone once it runs. */
static bool is_further_descriptor(const char *path)
{
    return path &&
           (text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/")) &&
           !text_has_word("1 2", basename(path));
}

/* The recorder would try it too, but would speak of -o. */
static int check_kept_folder(const char *path)
{
    int status = strpbrk(path, "%$~") ? 0 : folder_create(path);

    if (!status && !strpbrk(path, "%$~") && access(path, W_OK | X_OK))
        status = -errno;
    return status ? error_set(-status,
                              "cannot keep the recording in %s: %s; give --keep another folder",
                              path, strerror(-status))
                  : 0;
}

/* Ranks share a recorder only if they name one folder; it makes the run's own in there. */
static void record_in_temporary_folder(struct settings *settings)
{
    const char *shared = can_use_tmpdir() ? spill_folder() : "/tmp";
    struct job job;

    settings_set(settings, SETTING_OUTPUT_PATH, shared, by_stat);
    job_identify(&job, settings);

    /* Nodes meet through a folder with a fixed name, which another user may have. */
    char *own = job.spans_nodes ? folder_private_in(shared) : NULL;
    if (own)
        settings_set(settings, SETTING_OUTPUT_PATH, own, by_stat);
    free(own);
}

static void make_lean(struct settings *settings, const struct stat_request *request)
{
    uint64_t step_ns = request->layout.step_ns;

    for (size_t i = 0; i < ARRAY_SIZE(fixed_settings); i++)
        settings_set(settings, fixed_settings[i].id, fixed_settings[i].text, by_stat);
    settings_set(settings, SETTING_ROCM_DOMAINS,
                 request->traces_kernels ? MARKERS_AND_WORK : MARKERS, by_stat);
    if (request->traces_kernels)
        settings_set(settings, SETTING_USE_ROCM, "true", by_stat);
    if (!request->keeps_recording)
        record_in_temporary_folder(settings);
    if (step_ns && step_ns < LONGEST_AUTOMATIC_NS &&
        setting_number(settings, SETTING_GPU_COUNTER_INTERVAL) == 0) {
        char *seconds = must_format("%.9f", seconds_of_ns(MIN(step_ns, NS_PER_MS)));

        settings_set(settings, SETTING_GPU_COUNTER_INTERVAL, seconds, by_stat);
        free(seconds);
    }
}

static int check_request(const struct stat_request *request, const struct settings *settings)
{
    if (!*setting_text(settings, SETTING_GPU_COUNTER_GROUP))
        return error_set(EINVAL, "no group is given; name one, as in sonde stat -g MEM -- ./app "
                                 "(sonde stat -a lists them)");
    if (request->listen_ns && *request->program)
        return error_set(EINVAL, "-S counts with no program; drop it, or drop %s",
                         request->program[0]);
    if (!request->listen_ns && !*request->program)
        return error_set(EINVAL,
                         "no program to run; name it last, as in sonde stat -g MEM -- ./app");
    if (is_further_descriptor(request->output))
        return error_set(EINVAL, "-o cannot be the descriptor %s; name a file or a named pipe",
                         request->output);

    int status = check_output(request->output);
    return status || !request->keeps_recording
               ? status
               : check_kept_folder(setting_text(settings, SETTING_OUTPUT_PATH));
}

/* Returns only if nothing was started. */
static int count(struct stat_request *request, struct settings *settings)
{
    static char seconds[32], *sleeper[] = {"sleep", seconds, NULL};
    struct stat file;

    make_lean(settings, request);
    if (check_request(request, settings) || settings_resolve(settings, false))
        return complain();
    snprintf(seconds, sizeof(seconds), "%.6f", seconds_of_ns(request->listen_ns));

    /* /dev/stdout and its like are links that lead nowhere once it is closed. */
    bool keeps_stdout =
        is_stdout(request->output) ||
        (request->output && !lstat(request->output, &file) && S_ISLNK(file.st_mode));
    return run_program_with(
        settings, request->listen_ns ? sleeper : request->program,
        &(struct run_ending){keeps_stdout, end_run, request,
                             can_follow(request, settings) ? follow_run : NULL});
}

int command_stat(char **words)
{
    static struct settings settings;
    static struct stat_request request;
    static struct preset preset;
    text_vec command;

    settings_init(&settings, false);
    if (stat_flags_parse(words, &settings, &request))
        return complain();
    if (request.wants_help) {
        stat_flags_print_help();
        return 0;
    }
    if (request.wants_version)
        return puts("sonde stat " SONDE_VERSION) < 0;

    const struct path_facts facts = run_facts_of(&settings, request.program, &command);
    if (settings_gather_for(&settings, &facts, NULL, &preset))
        return complain();
    if (request.output)
        request.output = expand_output(request.output, &settings, &facts);
    else if (!*request.program)
        request.output = "-";
    if (request.wants_groups || request.wants_group_help || request.event_pattern)
        return show_lists(&request, &settings) ? complain() : 0;
    if (request.recording)
        return check_output(request.output) || show_recording(&request, &settings) ? complain() : 0;
    return count(&request, &settings);
}
