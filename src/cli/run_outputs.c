#include "cli/run_outputs.h"

#include <ctype.h>
#include <limits.h>
#include <unistd.h>

#include "analysis/cap.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/outputs.h"
#include "export/export.h"
#include "export/metadata.h"
#include "export/timemory.h"
#include "settings/path_keys.h"

#define BYTES_FOR_AN_EVENT 16

struct writing {
    const struct settings *settings;
    struct run run;
    struct profile profile;
    char *folder; /* of the outputs */
    text_vec files;
    int status;
};

static const char *from_here(const char *path)
{
    char here[PATH_MAX];
    size_t size = getcwd(here, sizeof(here)) ? strlen(here) : 0;

    return size > 1 && !strncmp(path, here, size) && path[size] == '/' ? path + size + 1 : path;
}

static char *expand(const struct writing *writing, const struct run_process *process,
                    const char *text)
{
    const struct launch *launch = writing->profile.outcome;
    const struct path_facts facts = {launch ? &launch->command : &process->command, process->pid,
                                     process->rank,
                                     (time_t)(writing->run.start_realtime_ns / NS_PER_S)};

    return path_keys_expand(text, writing->settings, &facts);
}

/* FOLDER/PREFIX-NAME-ID.EXTENSION. A name with a folder in it keeps that. The folders are created.
 */
static char *path_for(const struct writing *writing, const struct run_process *process,
                      const char *file, bool has_id)
{
    char *prefix = expand(writing, process, setting_text(writing->settings, SETTING_OUTPUT_PREFIX));
    char *name = expand(writing, process, file), id[16] = "";
    const char *extension = strrchr(basename(name), '.') ? strrchr(name, '.') : "";
    int stem = (int)(strlen(name) - strlen(extension));

    if (has_id)
        snprintf(id, sizeof(id), "-%d", process->rank < 0 ? process->pid : process->rank);

    char *path =
        strchr(name, '/')
            ? must_format("%.*s%s%s", stem, name, id, extension)
            : must_format("%s/%s%s%.*s%s%s", writing->folder, prefix,
                          *prefix && isalnum((unsigned char)prefix[strlen(prefix) - 1]) ? "-" : "",
                          stem, name, id, extension);
    char *folder = must_memdup(path, (size_t)(basename(path) - path));
    folder_create(folder);
    free(folder);
    free(prefix);
    free(name);
    return path;
}

static void write_one(struct writing *writing, const char *format,
                      const struct selection *selection, char *path)
{
    int status = outputs_write(&writing->run, &writing->profile, selection, format, path);

    if (status)
        free(path);
    else
        vec_push(&writing->files, path);
    writing->status = status ? status : writing->status;
}

static const struct run_process *first_process(const struct run *run)
{
    static const struct run_process none = {.rank = -1};

    return run->processes.count ? run->processes.items : &none;
}

/* With USE_PID, each rank gets a file, and the whole job one more under `merged`, if that is given.
 */
static void write_by_rank(struct writing *writing, const char *format, const char *file,
                          const char *merged, struct selection window)
{
    const struct run *run = &writing->run;
    bool has_id = setting_is_on(writing->settings, SETTING_USE_PID);
    struct map ranks = {0};

    if (!has_id || run->launches.count < 2 || first_process(run)->rank < 0) {
        write_one(writing, format, &window, path_for(writing, first_process(run), file, has_id));
        return;
    }
    if (merged)
        write_one(writing, format, &window, path_for(writing, first_process(run), merged, false));
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process process = run->processes.items[i];
        struct rank_range only = {process.rank, process.rank};

        if (map_get(&ranks, (uint32_t)process.rank))
            continue;
        map_put(&ranks, (uint32_t)process.rank, 1);
        window.ranks.items = &only;
        window.ranks.count = 1;
        write_one(writing, format, &window, path_for(writing, &process, file, true));
    }
    map_free(&ranks);
}

static void write_trace(struct writing *writing)
{
    const struct settings *settings = writing->settings;
    const char *file = setting_text(settings, SETTING_PERFETTO_FILE),
               *extension = strrchr(basename(file), '.');
    bool keeps_end = setting_lists(settings, SETTING_PERFETTO_FILL_POLICY, "ring_buffer");
    uint64_t most = (uint64_t)setting_number(settings, SETTING_PERFETTO_BUFFER_SIZE_KB) * KIB /
                    BYTES_FOR_AN_EVENT;
    struct selection window = SELECT_ALL;
    uint64_t left_out =
        cap_window(&writing->run, writing->profile.wall_ns, most, keeps_end, &window);
    char *merged = must_format("merged%s", extension ? extension : "");

    if (left_out) {
        char *what = must_format("the %s %s events in the trace", keeps_end ? "first" : "last",
                                 text_of_count(left_out).text);

        run_add_note(&writing->run, false, what, "they did not fit PERFETTO_BUFFER_SIZE_KB",
                     "sonde export writes them all");
        free(what);
    }
    write_by_rank(writing, settings->is_rocprof ? OUTPUTS_ROCPROF_TRACE : "pftrace", file, merged,
                  window);
    free(merged);
}

static char *path_of_profile(const void *context, const struct run_process *process,
                             const char *name, const char *extension)
{
    const struct writing *writing = context;
    const struct run_process *first = first_process(&writing->run);
    /* Only the first process can do without its id. */
    bool has_id = setting_is_on(writing->settings, SETTING_USE_PID) || process->pid != first->pid ||
                  writing->run.launches.count > 1;
    char *file = must_format("%s.%s", name, extension),
         *path = path_for(writing, process, file, has_id);

    free(file);
    return path;
}

static void write_profiles(struct writing *writing, bool has_files)
{
    const struct settings *settings = writing->settings;
    double precision = setting_number(settings, SETTING_TIMING_PRECISION);
    const struct timemory_options options = {
        .path_of = path_of_profile,
        .context = writing,
        .flat = setting_is_on(settings, SETTING_FLAT_PROFILE),
        .timeline = setting_is_on(settings, SETTING_TIMELINE_PROFILE),
        .collapse_threads = setting_is_on(settings, SETTING_COLLAPSE_THREADS),
        .text_files = has_files && setting_is_on(settings, SETTING_TEXT_OUTPUT),
        .flat_json = has_files && setting_is_on(settings, SETTING_JSON_OUTPUT),
        .tree_json = has_files && setting_is_on(settings, SETTING_TREE_OUTPUT),
        .to_stdout = setting_is_on(settings, SETTING_COUT_OUTPUT),
        .max_depth = (unsigned)setting_number(settings, SETTING_MAX_DEPTH),
        .max_width = (unsigned)setting_number(settings, SETTING_MAX_WIDTH),
        .precision = precision < 0 ? 6 : (unsigned)precision,
        .scientific = setting_is_on(settings, SETTING_TIMING_SCIENTIFIC),
        .units = setting_text(settings, SETTING_TIMING_UNITS),
    };
    int status = export_timemory(&writing->run, &SELECT_ALL, &options, &writing->files);

    writing->status = status ? status : writing->status;
}

static void write_metadata(struct writing *writing)
{
    char *path = path_for(writing, first_process(&writing->run), "metadata.json",
                          setting_is_on(writing->settings, SETTING_USE_PID));
    struct output output;
    int status = output_open(&output, path);

    if (!status) {
        export_metadata(&writing->profile, writing->settings, &writing->files, output.stream);
        status = output_close(&output, 0);
    }
    if (status)
        free(path);
    else
        vec_push(&writing->files, path);
    writing->status = status ? status : writing->status;
}

static void write_files(struct writing *writing)
{
    static const char *const reports[][2] = {
        {"folded", "stacks.folded"}, {"json", "report.json"}, {"text", "report.txt"}};
    const struct settings *settings = writing->settings;
    bool has_files = setting_is_on(settings, SETTING_FILE_OUTPUT);

    if (has_files && setting_is_on(settings, SETTING_TRACE))
        write_trace(writing);
    if (has_files && setting_is_on(settings, SETTING_USE_ROCPD))
        write_by_rank(writing, "rocpd", "rocpd.db", NULL, SELECT_ALL);
    if (setting_is_on(settings, SETTING_PROFILE))
        write_profiles(writing, has_files);
    /* To rocprof-sys, json and text mean only the profiles. */
    for (size_t i = 0; has_files && i < (settings->is_rocprof ? 1 : ARRAY_SIZE(reports)); i++)
        if (setting_lists(settings, SETTING_OUTPUT_FORMAT, reports[i][0]))
            write_one(writing, reports[i][0], &SELECT_ALL,
                      path_for(writing, first_process(&writing->run), reports[i][1], false));
    if (has_files && settings->is_rocprof)
        write_metadata(writing);
}

static void print_summary(struct writing *writing)
{
    size_t size = strlen(writing->folder);
    text_vec names = {0};

    vec_each (part, &writing->run.parts)
        vec_push(&writing->files, must_strdup(part->path));
    vec_each (file, &writing->files)
        vec_push(&names,
                 *file + (!strncmp(*file, writing->folder, size) && (*file)[size] == '/' ? size + 1
                                                                                         : 0));
    export_summary(&writing->profile, writing->folder, &names, stderr);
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
    /* Where outputs must have a fixed place, they go above the recording, which no run overwrites.
     */
    if (!settings->is_rocprof && setting_is_on(settings, SETTING_TIME_OUTPUT))
        writing.folder = must_strdup(folder);
    else
        writing.folder = strchr(folder, '/')
                             ? must_memdup(folder, (size_t)(strrchr(folder, '/') - folder))
                             : must_strdup(".");
    profile_build(&writing.profile, &writing.run, &SELECT_ALL);
    write_files(&writing);
    if (setting_number(settings, SETTING_VERBOSE) >= 0)
        print_summary(&writing);
    text_vec_free(&writing.files);
    free(writing.folder);
    profile_free(&writing.profile);
    run_close(&writing.run);
    return writing.status;
}
