#include "export/timemory/timemory.h"

#include "base/error.h"
#include "base/output.h"
#include "base/text.h"
#include "export/timemory/diff.h"
#include "export/timemory/earlier.h"

/* Naming events there is enough to ask for these. */
#define FROM_PAPI_EVENTS "papi_array network_stats"

struct exporter {
    struct run *run;
    const struct timemory_options *options;
    struct call_shape shape;
    call_profile profile;
    struct earlier_run earlier;
    uint32_t ranks;
    struct strset taken; /* one path of each process so far */
    uint64_t has_rows;   /* a bit for each component */
    bool has_files;
    text_vec *written;
};

/* Whose files are being written. */
struct owner {
    const struct run_process *process; /* NULL for processes that were added up */
    char *ending;                      /* follows a component's name */
    size_t place;                      /* among the processes of its rank */
    uint32_t processes;
    const struct group *groups;
    size_t group_count;
};

static char *path_for(const struct exporter *exporter, const struct owner *owner,
                      const char *component, const char *extension)
{
    const struct timemory_options *options = exporter->options;
    char *name = must_format("%s%s", component, owner->ending);
    char *path = options->path_of(options->context, owner->process, name, extension);

    free(name);
    return path;
}

/* Takes the ending. */
static bool claim_ending(struct exporter *exporter, struct owner *owner, char *ending)
{
    size_t known = exporter->taken.texts.count;

    free(owner->ending);
    owner->ending = ending;

    char *path = path_for(exporter, owner, components->name, "json");
    bool is_new = !path || strset_add(&exporter->taken, path, strlen(path)) > known;

    free(path);
    return is_new;
}

/* Takes the path, which is NULL for standard output. */
static int write_file(struct exporter *exporter, const struct owner *owner,
                      const struct table *table, char *path,
                      void (*write)(const struct table *table, FILE *out))
{
    const struct timemory_options *options = exporter->options;
    struct output output;
    int status = output_open(&output, path);

    if (!status) {
        write(table, output.stream);
        status = output_close(&output, 0);
    }
    if (!status && path && options->on_file)
        options->on_file(options->listener, owner->process, table->component->name, path);
    if (!status && path && exporter->written)
        vec_push(exporter->written, path);
    else
        free(path);
    return status;
}

static int write_table(struct exporter *exporter, const struct owner *owner,
                       const struct table *table)
{
    const struct timemory_options *options = exporter->options;
    const char *name = table->component->name;
    int status = 0;

    if (options->text_files)
        status = write_file(exporter, owner, table,
                            path_for(exporter, owner, name, table->earlier ? "diff.txt" : "txt"),
                            table_write_text);
    if (!status && (options->flat_json || options->tree_json))
        status = write_file(exporter, owner, table,
                            path_for(exporter, owner, name, table->earlier ? "diff.json" : "json"),
                            table_write_json);
    if (!status && options->to_stdout)
        status = write_file(exporter, owner, table, NULL, table_write_text);
    return status;
}

static bool has_rows(const struct table *table)
{
    vec_each (section, &table->sections)
        if (section->rows.count)
            return true;
    return false;
}

static void note_no_difference(struct exporter *exporter, const struct component *component,
                               const char *why)
{
    char *what = must_format("the difference in %s", component->name);

    run_add_note(exporter->run, false, what, why, "give both runs the same options");
    free(what);
}

static int write_with_difference(struct exporter *exporter, const struct owner *owner,
                                 struct table *table)
{
    const struct component *component = table->component;
    char *path = earlier_path(&exporter->earlier, component,
                              owner->process ? owner->process->rank : -1, owner->place);
    json_t *earlier = NULL;

    /* First, because the new file may take its place. */
    if (path && earlier_load(path, component, &earlier))
        note_no_difference(exporter, component, error_message());
    else if (!path && !owner->place)
        note_no_difference(exporter, component, "the earlier run has no such profile");

    int status = write_table(exporter, owner, table);
    if (!status && earlier) {
        table_subtract(table, earlier);
        table->earlier = path;
        if (has_rows(table))
            status = write_table(exporter, owner, table);
        else
            note_no_difference(exporter, component, "the two runs have no row in common");
    }
    json_decref(earlier);
    free(path);
    return status;
}

static bool is_wanted(const struct timemory_options *options, const struct component *component)
{
    return !options->components || text_has_word(options->components, component->id) ||
           component->tree != TREE_REGIONS || text_has_word(FROM_PAPI_EVENTS, component->id);
}

static int write_components(struct exporter *exporter, const struct owner *owner)
{
    const struct timemory_options *options = exporter->options;
    int status = 0;

    exporter->has_files = true;
    for (size_t i = 0; i < owner->group_count; i++)
        for (size_t kind = 0; kind < TREE_COUNT; kind++)
            call_tree_order(&owner->groups[i].calls->trees[kind]);
    for (size_t i = 0; i < component_count && !status; i++) {
        const struct component *component = &components[i];
        bool lacks_waits = component->without_waits && !exporter->run->has_waits;
        struct table table = {options, component,
                              lacks_waits ? component->without_waits : component->description,
                              .ranks = exporter->ranks, .processes = owner->processes};

        if (is_wanted(options, component))
            table_fill(&table, exporter->run, owner->groups, owner->group_count);
        if (has_rows(&table)) {
            exporter->has_rows |= 1ULL << i;
            status = options->earlier ? write_with_difference(exporter, owner, &table)
                                      : write_table(exporter, owner, &table);
        }
        table_free(&table);
    }
    return status;
}

static int write_process(struct exporter *exporter, size_t index, size_t place)
{
    const struct run_process *process = &exporter->run->processes.items[index];
    const struct group group = {&exporter->profile.items[index], process->rank, process->rank,
                                process->pid};
    struct owner owner = {process, NULL, place, 1, &group, 1};

    /* Two processes of a rank must not share a file. */
    if (!claim_ending(exporter, &owner, must_strdup("")) &&
        !claim_ending(exporter, &owner, must_format("-%d", process->pid)))
        claim_ending(exporter, &owner, must_format("-%d.%zu", process->pid, index));

    char *path = path_for(exporter, &owner, components->name, "json");
    int status = path ? write_components(exporter, &owner) : 0;

    free(path);
    free(owner.ending);
    return status;
}

static int write_each_process(struct exporter *exporter)
{
    struct map taken_ranks = {0};
    int status = 0;

    /* The plain names go to a rank's program rather than to a script around it. */
    for (int has_regions = 1; has_regions >= 0; has_regions--)
        for (size_t i = 0, seen = 0; i < exporter->profile.count && !status; i++) {
            const struct process_calls *calls = &exporter->profile.items[i];
            int rank = exporter->run->processes.items[i].rank;

            seen += !process_calls_are_empty(calls);
            if (calls->has_regions != has_regions || process_calls_are_empty(calls))
                continue;
            status = write_process(exporter, i,
                                   rank < 0 ? seen - 1 : map_get(&taken_ranks, (uint32_t)rank));
            map_put(&taken_ranks, (uint32_t)rank, 1);
        }
    map_free(&taken_ranks);
    return status;
}

static int compare_groups(const void *left, const void *right)
{
    return COMPARE(((const struct group *)left)->first_rank,
                   ((const struct group *)right)->first_rank);
}

/* Each group is a block of ranks in a row. */
static int write_added_up(struct exporter *exporter)
{
    uint32_t count = exporter->options->process_groups;
    uint32_t ranks_in_one = (exporter->ranks - 1) / count + 1;
    struct owner owner = {.ending = ""};
    VEC(struct group) groups = {0};
    struct map ids = {0};

    for (size_t i = 0; i < exporter->profile.count; i++) {
        const struct run_process *process = &exporter->run->processes.items[i];
        uint32_t block = (uint32_t)MAX(process->rank, 0) / ranks_in_one,
                 link = map_get(&ids, block);
        struct process_calls *calls = &exporter->profile.items[i];

        if (process_calls_are_empty(calls))
            continue;
        owner.processes++;
        if (!link) {
            vec_push(&groups, (struct group){calls, process->rank, process->rank, process->pid});
            map_put(&ids, block, (uint32_t)groups.count);
            continue;
        }

        struct group *group = vec_at(&groups, link - 1);
        process_calls_merge(group->calls, calls, exporter->shape);
        group->first_rank = MIN(group->first_rank, process->rank);
        group->last_rank = MAX(group->last_rank, process->rank);
    }
    vec_sort(&groups, compare_groups);
    owner.groups = groups.items;
    owner.group_count = groups.count;

    int status = groups.count ? write_components(exporter, &owner) : 0;
    vec_free(&groups);
    map_free(&ids);
    return status;
}

static void note_unmeasured(struct exporter *exporter)
{
    for (size_t i = 0; i < component_count && exporter->has_files; i++) {
        if (exporter->has_rows >> i & 1 ||
            !text_has_word(exporter->options->components, components[i].id))
            continue;

        char *what = must_format("the profile %s", components[i].id);
        run_add_note(exporter->run, false, what, "no region or thread had a reading for it",
                     components[i].form == FORM_COUNTERS
                         ? "name counters in PAPI_EVENTS"
                         : "see what sonde report says is unavailable");
        free(what);
    }
}

int timemory_check(const struct timemory_options *options, int rank)
{
    struct earlier_run earlier = {0};
    int status = table_check_units(options);

    if (!status && options->earlier)
        status = earlier_open(&earlier, options->earlier);
    for (size_t i = 0; i < component_count && options->earlier && !status; i++) {
        char *path = earlier_path(&earlier, &components[i], options->process_groups ? -1 : rank, 0);
        json_t *body = NULL;

        if (path && is_wanted(options, &components[i]))
            status = earlier_load(path, &components[i], &body);
        json_decref(body);
        free(path);
    }
    earlier_close(&earlier);
    return status;
}

int export_timemory(struct run *run, const struct selection *selection,
                    const struct timemory_options *options, text_vec *written)
{
    struct timemory_options chosen = *options;
    struct exporter exporter = {
        run,
        &chosen,
        {options->flat, options->timeline, options->collapse_threads, options->max_depth},
        .ranks = 1,
        .written = written};
    int status = table_check_units(options);

    if (!status && options->timeline)
        status = run_need_timeline(run, "a timeline profile");
    if (status)
        return status;
    /* It went while the program ran; this run's own profiles are still worth having. */
    if (options->earlier && earlier_open(&exporter.earlier, options->earlier)) {
        run_add_note(run, false, "the difference from the earlier run", error_message(),
                     "keep its files until this run has ended");
        chosen.earlier = NULL;
    }
    vec_each (process, &run->processes)
        if (process->rank >= 0)
            exporter.ranks = MAX(exporter.ranks, (uint32_t)process->rank + 1);
    exporter.profile = call_profile_build(run, selection, exporter.shape);
    status = (options->process_groups ? write_added_up : write_each_process)(&exporter);
    if (!status)
        note_unmeasured(&exporter);
    call_profile_free(&exporter.profile);
    earlier_close(&exporter.earlier);
    strset_free(&exporter.taken);
    return status;
}
