#include "cli/run_ranks.h"

#include "base/files.h"
#include "base/output.h"
#include "export/metadata.h"
#include "recorder/job.h"
#include "settings/values.h"

static char *path_of_note(const char *folder, int rank)
{
    return must_format("%s/rank-%d.json", folder, rank);
}

static int own_rank(const struct settings *settings)
{
    struct job job;

    job_identify(&job, settings);
    return job.rank;
}

static bool leaves_notes(const struct settings *settings)
{
    return settings->is_rocprof || *setting_text(settings, SETTING_RANK_FILTER_ID);
}

void ranks_leave_note(const struct settings *settings, const char *folder)
{
    int rank = own_rank(settings);
    struct output output;

    if (rank < 0 || !leaves_notes(settings) ||
        setting_lists(settings, SETTING_OUTPUT_FORMAT, "none"))
        return;

    bool wants_files = !job_is_filtered_out(settings, SETTING_RANK_FILTER_OUTPUT);
    char *path = path_of_note(folder, rank);
    json_t *note =
        json_pack("{s:b, s:b, s:o*}", "wants_files", wants_files, "prints",
                  !job_is_filtered_out(settings, SETTING_RANK_FILTER_LOGS), "metadata",
                  settings->is_rocprof && wants_files ? metadata_of_launcher(settings) : NULL);

    /* If this fails, so does the recording, and the summary says why. */
    if (!output_open(&output, path)) {
        json_dumpf(note, output.stream, JSON_COMPACT | JSON_REAL_PRECISION(15));
        output_close(&output, 0);
    }
    json_decref(note);
    free(path);
}

static json_t *read_note(const struct run *run, int rank)
{
    char *path = path_of_note(run->folder, rank);
    int fd = file_open_regular(path);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    json_t *note = file ? json_loadf(file, 0, NULL) : NULL;

    if (file)
        fclose(file);
    free(path);
    return note;
}

/* Without a note, the rank itself is held against the filter. */
static bool passes(const struct settings *settings, enum setting_id filter, int rank, json_t *noted)
{
    ranges wanted = {0};

    if (json_is_boolean(noted))
        return json_is_true(noted);
    value_parse_ranges(setting_text(settings, filter), &wanted);

    bool is_wanted = rank < 0 || value_is_in_ranges(&wanted, rank);
    vec_free(&wanted);
    return is_wanted;
}

static int compare_ranks(const void *left, const void *right)
{
    return COMPARE(((const struct rank *)left)->process.rank,
                   ((const struct rank *)right)->process.rank);
}

static struct rank *rank_at(rank_vec *ranks, struct map *ids, int number)
{
    if (!map_get(ids, (uint32_t)number))
        map_put(ids, (uint32_t)number,
                1 + (uint32_t)vec_push(ranks, (struct rank){.process.rank = number}));
    return vec_at(ranks, map_get(ids, (uint32_t)number) - 1);
}

/* Whether the one launch is of mpirun, or of something that ran it. */
static bool starts_the_ranks(const struct run *run)
{
    vec_each (process, &run->processes)
        if (run->launches.count == 1 && process->rank > run->launches.items[0].rank)
            return true;
    return false;
}

rank_vec ranks_of(const struct run *run, const struct settings *settings)
{
    bool needs_notes = *setting_text(settings, SETTING_RANK_FILTER_ID);
    rank_vec ranks = {0};
    struct map ids = {0};

    /* Backwards, so that the first of each stands. */
    for (size_t i = run->processes.count; i--;)
        if (!run->processes.items[i].is_launcher)
            rank_at(&ranks, &ids, run->processes.items[i].rank)->process = run->processes.items[i];
    if (starts_the_ranks(run))
        vec_each (rank, &ranks)
            rank->launch = run->launches.items;
    else
        for (size_t i = run->launches.count; i--;)
            rank_at(&ranks, &ids, run->launches.items[i].rank)->launch = &run->launches.items[i];
    if (!ranks.count)
        rank_at(&ranks, &ids, -1);
    map_free(&ids);
    vec_sort(&ranks, compare_ranks);
    vec_each (rank, &ranks) {
        int number = rank->process.rank;
        json_t *note = needs_notes ? read_note(run, number) : NULL;

        rank->wants_files = passes(settings, SETTING_RANK_FILTER_OUTPUT, number,
                                   json_object_get(note, "wants_files"));
        rank->prints =
            passes(settings, SETTING_RANK_FILTER_LOGS, number, json_object_get(note, "prints"));
        json_decref(note);
    }
    return ranks;
}

const struct rank *ranks_find(const rank_vec *ranks, int number)
{
    return bsearch(&(struct rank){.process.rank = number}, ranks->items, ranks->count,
                   sizeof(*ranks->items), compare_ranks);
}

json_t *ranks_metadata(const struct run *run, const struct settings *settings, int number)
{
    if (number == own_rank(settings) || starts_the_ranks(run))
        return metadata_of_launcher(settings);

    json_t *note = read_note(run, number);
    json_t *metadata = json_incref(json_object_get(note, "metadata"));

    json_decref(note);
    return metadata;
}
