#include "cli/counters_results.h"

#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "cli/run_ranks.h"
#include "export/export.h"
#include "export/otf2.h"
#include "export/rocprofv3/json.h"
#include "export/timeline.h"
#include "recorder/job.h"

struct results {
    const struct counters_request *request;
    const struct settings *settings;
    struct run run;
    struct profile profile;
    id_vec categories;          /* by process */
    struct strset stems, hosts; /* that have a file already */
    text_vec files;
    char *given_up; /* by the first trace that was too large */
    int status;
};

/* Frees the text, and allocates it with each `key` replaced. */
static char *replace(char *text, const char *key, const char *value)
{
    char *replaced = text_replace(text, key, value);

    free(text);
    return replaced;
}

/* What comes before `_results`, with only the keys that sonde run lacks filled in. Allocated. */
static char *pattern_of(const struct counters_request *request, const char *host)
{
    bool is_alone = *request->name == '/' || !strcmp(request->folder, ".");
    char *pattern =
        is_alone ? must_strdup(request->name)
                 : must_format("%s%s%s", request->folder,
                               text_ends_with(request->folder, "/") ? "" : "/", request->name);
    char here[PATH_MAX];

    pattern =
        replace(replace(pattern, "%q{", "%env{"), "%cwd%", getcwd(here, sizeof(here)) ? here : ".");
    return replace(pattern, "%hostname%", *basename(host) ? basename(host) : "node");
}

/* The folders of the path, as far as they are the same for every process. Allocated. */
static char *fixed_folder_of(const char *path)
{
    size_t size = strcspn(path, "%$");

    while (size && path[size - 1] != '/')
        size--;
    return must_memdup(path, size);
}

static int check_folder(const char *pattern, const struct settings *settings,
                        const struct path_facts *facts)
{
    char *fixed = fixed_folder_of(pattern), *folder = path_keys_expand(fixed, settings, facts);
    /* Nothing is created yet, since the counters may be refused. */
    int status = folder_check_writable(folder);

    if (status)
        error_describe("cannot write the results in %s: %s; choose another folder with -d", folder,
                       strerror(-status));
    free(fixed);
    free(folder);
    return status;
}

int counters_results_prepare(const struct counters_request *request, struct settings *settings,
                             const struct path_facts *facts)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof(host) - 1);

    char *pattern = pattern_of(request, host), *folder = must_format("%s/", request->folder);
    char *fixed = fixed_folder_of(strcmp(request->folder, ".") ? folder : "");
    char *recordings = must_format("%s%s", fixed, setting_default(settings, SETTING_OUTPUT_PATH));
    const struct origin origin = {FROM_FLAG, "-d or -o"};
    /* As a setting, the pattern has its keys checked with the others. */
    int status = settings_set(settings, SETTING_OUTPUT_PREFIX, pattern, origin);

    status = status ? status : settings_set(settings, SETTING_OUTPUT_PATH, recordings, origin);
    status = status ? status : check_folder(pattern, settings, facts);
    status = status ? status : job_check_filters(settings);
    free(recordings);
    free(fixed);
    free(folder);
    free(pattern);
    return status;
}

static bool is_first(struct strset *seen, const char *text)
{
    size_t before = seen->texts.count;

    /* A set holds the empty text from the start. */
    text = *text ? text : "/";
    strset_add(seen, text, strlen(text));
    return seen->texts.count > before;
}

/* Where a name would serve two processes, the later one adds its id. The folders are created. */
static char *stem_of(struct results *results, const struct run_process *process)
{
    const struct path_facts facts = {&process->command, process->pid, process->rank,
                                     (time_t)(results->run.start_realtime_ns / NS_PER_S)};
    char *pattern = pattern_of(results->request, process->host ? process->host : "");
    char *stem = path_keys_expand(pattern, results->settings, &facts);

    while (!is_first(&results->stems, stem)) {
        char *longer = must_format("%s_%d", stem, process->pid);

        free(stem);
        stem = longer;
    }

    char *folder = must_memdup(stem, (size_t)(basename(stem) - stem));
    folder_create(folder);
    free(folder);
    free(pattern);
    return stem;
}

static void write_file(struct results *results, uint32_t index, const char *stem,
                       const char *extension)
{
    const struct run_process *process = &results->run.processes.items[index];
    struct rank_range rank = {process->rank, process->rank};
    const struct selection selection = {.to = UINT64_MAX, .ranks = {&rank, process->rank >= 0, 0}};
    struct timeline_outcome outcome = {0};
    const struct timeline_style style = {
        .most_events = (uint64_t)setting_number(results->settings, SETTING_PERFETTO_EVENT_LIMIT),
        .outcome = &outcome};
    char *path = must_format("%s_results.%s", stem, extension);
    int status;

    if (!strcmp(extension, "db"))
        status = timeline_write_rocpd(&results->run, &selection, style, path);
    else if (!strcmp(extension, "otf2"))
        status = export_otf2(&results->run, &selection, true, path);
    else if (!strcmp(extension, "pftrace"))
        status = timeline_write_trace(&results->run, &selection, style, path);
    else
        status =
            rocprofv3_write_json(&results->profile,
                                 (struct rocprofv3_choice){
                                     index, results->categories.items[index],
                                     is_first(&results->hosts, process->host ? process->host : "")},
                                 path);
    results->status = status ? status : results->status;
    if (!status && !results->given_up)
        results->given_up = detail_describe(&outcome.detail);
    if (status)
        free(path);
    else
        vec_push(&results->files, path);
}

/* The files are named after the processes that used a GPU, or else after the first. */
static void write_rank(struct results *results, int rank)
{
    const struct counters_request *request = results->request;
    id_vec users = {0}, others = {0};

    for (uint32_t i = 0; i < results->run.processes.count; i++)
        if (results->run.processes.items[i].rank == rank)
            vec_push(results->categories.items[i] ? &users : &others, i);
    if (!users.count && others.count)
        vec_push(&users, others.items[0]);
    vec_each (index, &users) {
        char *stem = stem_of(results, &results->run.processes.items[*index]);

        if (request->wants_json)
            write_file(results, *index, stem, "json");
        if (request->wants_pftrace && index == users.items)
            write_file(results, *index, stem, "pftrace");
        if (request->wants_otf2 && index == users.items)
            write_file(results, *index, stem, "otf2");
        if (request->wants_rocpd && index == users.items)
            write_file(results, *index, stem, "db");
        free(stem);
    }
    vec_free(&users);
    vec_free(&others);
}

static void print_summary(const struct results *results)
{
    text_vec recordings = {0};

    vec_each (part, &results->run.parts)
        vec_push(&recordings, basename(part->path));
    export_summary(&results->profile, results->run.folder, &recordings, false, stderr);
    /* The summary has no room for the reasons, and counters cannot be judged without them. */
    vec_each (note, &results->run.notes)
        if (results->run.counter_sets.count)
            text_print_line(stderr, "  %s: %s%s%s", note->what, note->why, *note->fix ? "; " : "",
                            note->fix);
    vec_each (path, &results->files)
        text_print_line(stderr, "  results: %s", *path);
    if (results->given_up)
        text_print_line(stderr, "  in the trace, %s; for full detail: %s", results->given_up,
                        TIMELINE_FULL_DETAIL);
    vec_free(&recordings);
}

int counters_results_write(void *request, const struct settings *settings, const char *folder)
{
    struct results results = {request, .settings = settings};
    int status = run_open(&results.run, folder);
    bool prints = false;

    if (status)
        return status;
    /* A limit on file size should give an error, not end us. */
    signal(SIGXFSZ, SIG_IGN);
    profile_build(&results.profile, &results.run, &SELECT_ALL);
    results.categories = rocprofv3_survey(&results.run);

    rank_vec ranks = ranks_of(&results.run, settings);
    vec_each (rank, &ranks) {
        prints |= rank->prints;
        if (rank->wants_files)
            write_rank(&results, rank->process.rank);
    }
    if (prints && setting_number(settings, SETTING_VERBOSE) >= 0)
        print_summary(&results);
    vec_free(&ranks);
    vec_free(&results.categories);
    text_vec_free(&results.files);
    free(results.given_up);
    strset_free(&results.stems);
    strset_free(&results.hosts);
    profile_free(&results.profile);
    run_close(&results.run);
    return results.status;
}
