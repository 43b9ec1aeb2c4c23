#include "cli/run_outputs.h"

#include <limits.h>
#include <unistd.h>

#include "analysis/causal_series.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/output_paths.h"
#include "cli/outputs.h"
#include "cli/profile_choice.h"
#include "cli/run_ranks.h"
#include "export/experiments.h"
#include "export/export.h"
#include "export/metadata.h"
#include "export/timeline.h"

/* Stands for a rank, in a file that is the whole job's. */
#define ALL_RANKS INT_MIN

struct file {
    char *path;
    int rank;
};

struct writing {
    const struct settings *settings;
    struct run run;
    struct profile profile;
    rank_vec ranks;
    bool wants_files, prints; /* whether any rank does */
    struct output_paths paths;
    VEC(struct file) files;
    char *given_up; /* by the first trace that had too many events */
    int status;
};

static const char *from_here(const char *path)
{
    char here[PATH_MAX];
    size_t size = getcwd(here, sizeof(here)) ? strlen(here) : 0;

    return size > 1 && !strncmp(path, here, size) && path[size] == '/' ? path + size + 1 : path;
}

static char *path_for(const struct writing *writing, const struct run_process *process,
                      const char *file, bool has_id)
{
    return output_paths_make(&writing->paths, process, "", file, has_id);
}

/* The files of the whole job are named after it. */
static const struct run_process *first_process(const struct writing *writing)
{
    return &writing->ranks.items[0].process;
}

/* The process is NULL for a file of the whole job. Scripts for rocprof-sys look for these lines. */
static void add_file(void *context, const struct run_process *process, const char *kind,
                     const char *path)
{
    struct writing *writing = context;
    const struct rank *rank = process ? ranks_find(&writing->ranks, process->rank) : NULL;

    vec_push(&writing->files,
             (struct file){must_strdup(path), process ? process->rank : ALL_RANKS});
    if (!writing->settings->is_rocprof || setting_number(writing->settings, SETTING_VERBOSE) < 1 ||
        !(rank ? rank->prints : writing->prints))
        return;

    char *shown = text_for_terminal(path);
    fprintf(stderr, "[rocprofiler-systems][%d][%s]> Outputting '%s'\n",
            (process ? process : first_process(writing))->pid, kind, shown);
    free(shown);
}

/* Takes the path. */
static void finish_file(struct writing *writing, const struct run_process *process,
                        const char *kind, char *path, int status)
{
    if (status)
        writing->status = status;
    else
        add_file(writing, process, kind, path);
    free(path);
}

static struct timeline_style style_of(const struct settings *settings)
{
    return (struct timeline_style){
        settings->is_rocprof, !setting_is_on(settings, SETTING_PERFETTO_ANNOTATIONS),
        .most_events = (uint64_t)setting_number(settings, SETTING_PERFETTO_EVENT_LIMIT)};
}

static void write_one(struct writing *writing, const struct run_process *process,
                      const char *format, const struct selection *selection, char *path)
{
    struct timeline_style style = style_of(writing->settings);
    struct timeline_outcome outcome = {0};
    struct run *run = &writing->run;
    int status;

    style.outcome = &outcome;
    if (!strcmp(format, "perfetto"))
        status = timeline_write_trace(run, selection, style, path);
    else if (!strcmp(format, "rocpd"))
        status = timeline_write_rocpd(run, selection, style, path);
    else
        status = outputs_write(run, &writing->profile, selection, format, path);
    if (!status && !writing->given_up)
        writing->given_up = detail_describe(&outcome.detail);
    finish_file(writing, process, format, path, status);
}

/* If names tell ranks apart, each gets a file, and the job one more under `merged`, if given. */
static void write_by_rank(struct writing *writing, const char *format, const char *file,
                          const char *merged, struct selection window)
{
    const struct run_process *first = first_process(writing);
    const struct settings *settings = writing->settings;
    bool has_id = setting_is_on(settings, SETTING_USE_PID);
    bool is_by_rank = has_id || output_paths_name_rank(file) ||
                      output_paths_name_rank(setting_text(settings, SETTING_OUTPUT_PREFIX)) ||
                      output_paths_name_rank(setting_text(settings, SETTING_OUTPUT_PATH));

    if (!is_by_rank || writing->ranks.count < 2) {
        write_one(writing, NULL, format, &window, path_for(writing, first, file, has_id));
        return;
    }
    if (merged)
        write_one(writing, NULL, format, &window, path_for(writing, first, merged, false));
    vec_each (rank, &writing->ranks) {
        struct rank_range only = {rank->process.rank, rank->process.rank};

        window.ranks.items = &only;
        window.ranks.count = 1;
        if (rank->wants_files)
            write_one(writing, &rank->process, format, &window,
                      path_for(writing, &rank->process, file, has_id || rank->process.rank < 0));
    }
}

static void write_trace(struct writing *writing)
{
    const struct settings *settings = writing->settings;
    const char *file = setting_text(settings, SETTING_PERFETTO_FILE),
               *extension = strrchr(basename(file), '.');
    bool keeps_end = setting_lists(settings, SETTING_PERFETTO_FILL_POLICY, "ring_buffer");
    uint64_t most = (uint64_t)setting_number(settings, SETTING_PERFETTO_BUFFER_SIZE_KB) * KIB;
    struct selection window = SELECT_ALL;
    uint64_t left_out =
        timeline_fit_trace(&writing->profile, style_of(settings), most, keeps_end, &window);
    char *merged = must_format("merged%s", extension ? extension : "");

    if (left_out) {
        char *what = must_format("the %s %s events in the trace", keeps_end ? "first" : "last",
                                 text_of_count(left_out).text);

        run_add_note(&writing->run, false, what, "they did not fit PERFETTO_BUFFER_SIZE_KB",
                     "sonde export writes them all");
        free(what);
    }
    write_by_rank(writing, "perfetto", file, merged, window);
    free(merged);
}

/* Only the first process can do without its id. */
static bool has_id(const struct writing *writing, const struct run_process *process)
{
    return setting_is_on(writing->settings, SETTING_USE_PID) ||
           process->pid != first_process(writing)->pid || writing->run.launches.count > 1 ||
           (output_paths_is_inner_rank(&writing->paths, process) && writing->ranks.count > 1);
}

static char *path_of_profile(const void *context, const struct run_process *process,
                             const char *name, const char *extension)
{
    const struct writing *writing = context;
    const struct rank *rank = process ? ranks_find(&writing->ranks, process->rank) : NULL;

    if (rank && !rank->wants_files)
        return NULL;

    char *file = must_format("%s.%s", name, extension);
    char *path = process ? path_for(writing, process, file, has_id(writing, process))
                         : path_for(writing, first_process(writing), file, false);

    free(file);
    return path;
}

static void write_profiles(struct writing *writing)
{
    const struct path_facts facts = output_paths_facts(&writing->paths, first_process(writing));
    struct profile_choice choice;

    profile_choice_read(&choice, writing->settings, &facts);
    choice.options.path_of = path_of_profile;
    choice.options.on_file = add_file;
    choice.options.context = choice.options.listener = writing;

    int status = export_timemory(&writing->run, &SELECT_ALL, &choice.options, NULL);
    writing->status = status ? status : writing->status;
    profile_choice_free(&choice);
}

static void write_coverage(struct writing *writing, const char *format, const char *file)
{
    const struct settings *settings = writing->settings;
    /* A job has one file for all its ranks. */
    char *path = path_for(writing, first_process(writing), file,
                          writing->ranks.count < 2 && setting_is_on(settings, SETTING_USE_PID));

    finish_file(writing, NULL, "coverage", path,
                outputs_write(&writing->run, &writing->profile, &SELECT_ALL, format, path));
}

/* With nothing to write, the summary says why. A reset still takes the earlier file away. */
static void write_experiments(struct writing *writing, const char *format, const char *extension)
{
    const struct settings *settings = writing->settings;
    bool has_experiments = !export_experiments_check(&writing->run);

    if (!has_experiments && !setting_is_on(settings, SETTING_CAUSAL_FILE_RESET))
        return;

    const char *name = setting_text(settings, SETTING_CAUSAL_FILE);
    bool has_extension = text_ends_with(name, ".coz") || text_ends_with(name, ".json");
    int stem = (int)(has_extension ? (size_t)(strrchr(name, '.') - name) : strlen(name));
    char *file = must_format("%.*s.%s", stem, name, extension);
    char *path =
        output_paths_make(&writing->paths, first_process(writing), "causal/", file,
                          writing->ranks.count < 2 && setting_is_on(settings, SETTING_USE_PID));

    free(file);
    if (has_experiments) {
        finish_file(writing, NULL, "causal", path,
                    outputs_write(&writing->run, &writing->profile, &SELECT_ALL, format, path));
    } else {
        unlink(path);
        free(path);
    }
}

static void put_functions(struct writing *writing, __attribute__((unused)) const struct rank *rank,
                          FILE *out)
{
    export_functions(&writing->profile, out);
}

static void put_metadata(struct writing *writing, const struct rank *rank, FILE *out)
{
    json_t *launcher = ranks_metadata(&writing->run, writing->settings, rank->process.rank);
    text_vec paths = {0};

    vec_each (file, &writing->files)
        if (file->rank == ALL_RANKS || file->rank == rank->process.rank)
            vec_push(&paths, file->path);
    export_metadata(&writing->run, rank->launch, launcher, &paths, out);
    vec_free(&paths);
    json_decref(launcher);
}

static void write_for_each_rank(struct writing *writing, const char *kind,
                                void (*put)(struct writing *writing, const struct rank *rank,
                                            FILE *out))
{
    char *file = must_format("%s.json", kind);

    vec_each (rank, &writing->ranks) {
        if (!rank->wants_files)
            continue;

        char *path = path_for(writing, &rank->process, file, has_id(writing, &rank->process));
        struct output output;
        int status = output_open(&output, path);

        if (!status) {
            put(writing, rank, output.stream);
            status = output_close(&output, 0);
        }
        finish_file(writing, &rank->process, kind, path, status);
    }
    free(file);
}

static void write_files(struct writing *writing)
{
    static const char *const reports[][2] = {{"folded", "stacks.folded"},
                                             {"pprof", "profile.pb.gz"},
                                             {"html", "report.html"},
                                             {"json", "report.json"},
                                             {"text", "report.txt"}};
    const struct settings *settings = writing->settings;
    bool has_files = setting_is_on(settings, SETTING_FILE_OUTPUT);

    if (has_files && setting_is_on(settings, SETTING_TRACE))
        write_trace(writing);
    if (has_files && setting_is_on(settings, SETTING_USE_ROCPD))
        write_by_rank(writing, "rocpd", "rocpd.db", NULL, SELECT_ALL);
    if (has_files && setting_lists(settings, SETTING_OUTPUT_FORMAT, "otf2"))
        write_one(writing, NULL, "otf2", &SELECT_ALL,
                  path_for(writing, first_process(writing), "traces.otf2",
                           writing->ranks.count < 2 && setting_is_on(settings, SETTING_USE_PID)));
    if (setting_is_on(settings, SETTING_PROFILE) || setting_is_on(settings, SETTING_DIFF_OUTPUT))
        write_profiles(writing);
    if (has_files && writing->profile.coverage.sites.count) {
        if (setting_is_on(settings, SETTING_TEXT_OUTPUT))
            write_coverage(writing, "coverage", "coverage.txt");
        if (setting_is_on(settings, SETTING_JSON_OUTPUT))
            write_coverage(writing, "coverage-json", "coverage.json");
    }
    if (has_files && setting_is_on(settings, SETTING_USE_CAUSAL)) {
        write_experiments(writing, "causal-json", "json");
        write_experiments(writing, "coz", "coz");
    }
    /* To rocprof-sys, json and text, the last two, mean only the profiles. */
    for (size_t i = 0; has_files && i < ARRAY_SIZE(reports) - (settings->is_rocprof ? 2 : 0); i++)
        if (setting_lists(settings, SETTING_OUTPUT_FORMAT, reports[i][0]))
            write_one(writing, NULL, reports[i][0], &SELECT_ALL,
                      path_for(writing, first_process(writing), reports[i][1], false));
    if (has_files && settings->is_rocprof) {
        write_for_each_rank(writing, "functions", put_functions);
        write_for_each_rank(writing, "metadata", put_metadata);
    }
}

static void print_summary(struct writing *writing)
{
    size_t size = strlen(writing->paths.folder);
    text_vec names = {0};

    vec_each (part, &writing->run.parts)
        vec_push(&writing->files, (struct file){must_strdup(part->path), ALL_RANKS});
    vec_each (file, &writing->files) {
        bool is_inside =
            !strncmp(file->path, writing->paths.folder, size) && file->path[size] == '/';

        vec_push(&names, file->path + (is_inside ? size + 1 : 0));
    }
    export_summary(&writing->profile, writing->paths.folder, &names,
                   setting_number(writing->settings, SETTING_BUDGET) > 0, stderr);
    if (writing->given_up)
        fprintf(stderr,
                "  in the trace, %s\n  so that a browser can load it; for full detail: %s\n",
                writing->given_up, TIMELINE_FULL_DETAIL);
    vec_free(&names);
}

int run_outputs_write(const struct settings *settings, const char *folder)
{
    struct writing writing = {.settings = settings};

    if (setting_lists(settings, SETTING_OUTPUT_FORMAT, "none"))
        return 0;

    int status = run_open(&writing.run, folder = from_here(folder));
    if (status)
        return status;
    causal_series_gather(&writing.run);
    profile_build(&writing.profile, &writing.run, &SELECT_ALL);
    writing.paths = output_paths_of(settings, &writing.profile, folder);
    writing.ranks = ranks_of(&writing.run, settings);
    vec_each (rank, &writing.ranks) {
        writing.wants_files |= rank->wants_files;
        writing.prints |= rank->prints;
    }
    if (writing.wants_files)
        write_files(&writing);
    if (writing.prints && setting_number(settings, SETTING_VERBOSE) >= 0)
        print_summary(&writing);
    vec_each (file, &writing.files)
        free(file->path);
    vec_free(&writing.files);
    vec_free(&writing.ranks);
    free(writing.paths.folder);
    free(writing.given_up);
    profile_free(&writing.profile);
    run_close(&writing.run);
    return writing.status;
}
