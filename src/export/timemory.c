#include "export/timemory.h"

#include "analysis/call_profile.h"
#include "base/error.h"
#include "base/files.h"
#include "export/timemory_table.h"

static const struct unit {
    const char *name;
    uint64_t ns;
} units[] = {{"sec", NS_PER_S}, {"msec", NS_PER_MS}, {"usec", NS_PER_US}, {"nsec", 1}};

static const struct component {
    const char *name, *description;
    const char *without_waits; /* the description if waits were not sampled, where that differs */
} components[TREE_COUNT] = {
    [TREE_REGIONS] = {"wall_clock", "Real-clock timer (i.e. wall-clock timer)", NULL},
    [TREE_CPU_SAMPLES] = {"sampling_cpu_clock", "CPU time, from samples", NULL},
    [TREE_ALL_SAMPLES] = {"sampling_wall_clock", "Wall-clock time, from samples",
                          "Wall-clock time on the CPU, from samples (waits were not sampled)"},
    [TREE_FLAT_SAMPLES] = {"sampling_percent", "Share of each thread's sampled time", NULL},
};

struct exporter {
    const struct run *run;
    const struct timemory_options *options;
    const struct unit *unit;
    uint32_t ranks;
    struct strset taken; /* one path of each process so far */
    text_vec *written;
};

static char *path_for(const struct table *table, const char *ending, const char *extension)
{
    char *name = must_format("%s%s", table->name, ending);
    char *path = table->options->path_of(table->options->context, table->process, name, extension);

    free(name);
    return path;
}

static bool claim_ending(struct exporter *exporter, const struct table *table, const char *ending)
{
    char *path = path_for(table, ending, "json");
    size_t known = exporter->taken.texts.count;
    bool is_new = strset_add(&exporter->taken, path, strlen(path)) > known;

    free(path);
    return is_new;
}

/* What to add to a component's name, so that two processes of a rank do not share a file. */
static char *choose_ending(struct exporter *exporter, const struct run_process *process)
{
    struct table table = {exporter->options, process, .name = components[TREE_REGIONS].name};

    if (claim_ending(exporter, &table, ""))
        return must_strdup("");

    char *ending = must_format("-%d", process->pid);
    if (claim_ending(exporter, &table, ending))
        return ending;
    free(ending);
    return must_format("-%d.%td", process->pid, process - exporter->run->processes.items);
}

/* Takes the path, which is NULL for standard output. */
static int write_file(struct exporter *exporter, const struct table *table, char *path,
                      void (*write)(const struct table *table, FILE *out))
{
    struct output output;
    int status = output_open(&output, path);

    if (!status) {
        write(table, output.stream);
        status = output_close(&output, 0);
    }
    if (!status && path)
        vec_push(exporter->written, path);
    else
        free(path);
    return status;
}

static int write_table(struct exporter *exporter, const struct table *table, const char *ending)
{
    const struct timemory_options *options = exporter->options;
    int status = 0;

    if (options->text_files)
        status = write_file(exporter, table, path_for(table, ending, "txt"), table_write_text);
    if (!status && (options->flat_json || options->tree_json))
        status = write_file(exporter, table, path_for(table, ending, "json"), table_write_json);
    if (!status && options->to_stdout)
        status = write_file(exporter, table, NULL, table_write_text);
    return status;
}

static int write_process(struct exporter *exporter, const struct run_process *process,
                         const struct process_calls *calls)
{
    uint64_t *thread_ns = must_calloc(calls->threads, sizeof(*thread_ns));
    char *ending = choose_ending(exporter, process);
    int status = 0;

    vec_each (node, &calls->trees[TREE_FLAT_SAMPLES].nodes)
        thread_ns[node->thread] += node->exclusive.sum;
    for (size_t kind = 0; kind < TREE_COUNT && !status; kind++) {
        const struct component *component = &components[kind];
        bool lacks_waits = component->without_waits && !exporter->run->has_waits;
        bool is_share = kind == TREE_FLAT_SAMPLES;
        struct table table = {
            .options = exporter->options,
            .process = process,
            .tree = &calls->trees[kind],
            .name = component->name,
            .description = lacks_waits ? component->without_waits : component->description,
            .unit = is_share ? "%" : exporter->unit->name,
            .unit_ns = is_share ? 1 : exporter->unit->ns,
            .thread_ns = is_share ? thread_ns : NULL,
            .threads = calls->threads,
            .ranks = exporter->ranks,
        };

        if (table.tree->rows.count)
            status = write_table(exporter, &table, ending);
    }
    free(ending);
    free(thread_ns);
    return status;
}

static int write_processes(struct exporter *exporter, const call_profile *profile, bool has_regions)
{
    int status = 0;

    for (size_t i = 0; i < profile->count && !status; i++) {
        const struct process_calls *calls = &profile->items[i];

        if (calls->has_regions == has_regions && calls->trees[TREE_REGIONS].rows.count)
            status = write_process(exporter, &exporter->run->processes.items[i], calls);
    }
    return status;
}

int export_timemory(struct run *run, const struct selection *selection,
                    const struct timemory_options *options, text_vec *written)
{
    struct exporter exporter = {run, options, units, .ranks = 1, .written = written};

    while (strcmp(exporter.unit->name, options->units) != 0)
        if (++exporter.unit == units + ARRAY_SIZE(units))
            return error_set(EINVAL,
                             "there is no unit of time called %s; use sec, msec, usec or nsec",
                             options->units);
    vec_each (process, &run->processes)
        if (process->rank >= 0)
            exporter.ranks = MAX(exporter.ranks, (uint32_t)process->rank + 1);

    call_profile profile =
        call_profile_build(run, selection,
                           (struct call_shape){options->flat, options->timeline,
                                               options->collapse_threads, options->max_depth});
    /* The plain names go to a rank's program rather than to a script around it. */
    int status = write_processes(&exporter, &profile, true);
    if (!status)
        status = write_processes(&exporter, &profile, false);
    call_profile_free(&profile);
    strset_free(&exporter.taken);
    return status;
}
