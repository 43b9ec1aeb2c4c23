/*
 * Both viewers want a baseline under the name of each candidate, where ours serve all. So a
 * baseline is written once for its own candidate, and once for each that was tried next to it.
 */
#include "export/experiments.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/experiments.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/map.h"
#include "export/json/values.h"

/* An experiment, and the candidates that it is written for. */
struct entry {
    const struct causal_run *run;
    const struct experiment *experiment;
    id_vec candidates;
};

typedef VEC(struct entry) entry_vec;

static void add_candidate(struct entry *entry, uint32_t candidate)
{
    vec_each (known, &entry->candidates)
        if (*known == candidate)
            return;
    if (candidate != NO_CANDIDATE)
        vec_push(&entry->candidates, candidate);
}

/* Gives each experiment the baseline of its own kind that comes before it, or else after it. */
static void lend_baselines(entry_vec *entries, bool is_backwards)
{
    struct entry *baselines[2] = {0};

    for (size_t i = 0; i < entries->count; i++) {
        struct entry *entry = &entries->items[is_backwards ? entries->count - 1 - i : i];
        struct entry **baseline = &baselines[entry->experiment->is_end_to_end];

        if (!entry->experiment->speedup)
            *baseline = entry;
        else if (*baseline)
            add_candidate(*baseline, entry->experiment->candidate);
    }
}

/* The viewers divide by the duration. */
static bool is_usable(const struct experiment *experiment)
{
    return experiment->progress.count && experiment_virtual_ns(experiment);
}

static entry_vec entries_of(const struct experiments *all)
{
    entry_vec entries = {0};

    vec_each (run, &all->runs) {
        vec_each (experiment, &run->experiments) {
            if (is_usable(experiment)) {
                vec_push(&entries, (struct entry){.run = run, .experiment = experiment});
                add_candidate(vec_last(&entries), experiment->candidate);
            }
        }
    }
    lend_baselines(&entries, false);
    lend_baselines(&entries, true);
    return entries;
}

static void entries_free(entry_vec *entries)
{
    vec_each (entry, entries)
        vec_free(&entry->candidates);
    vec_free(entries);
}

int export_experiments_check(const struct run *run)
{
    if (!run->experiments)
        return error_set(ENOENT, "%s has no causal experiments; record some with sonde causal",
                         run->folder);
    vec_each (causal, &run->experiments->runs)
        vec_each (experiment, &causal->experiments)
            if (is_usable(experiment) && experiment->candidate != NO_CANDIDATE)
                return 0;
    vec_each (note, &run->notes)
        if (!strcmp(note->what, CAUSAL_NOTE))
            return error_set(ENOENT, "%s has no causal experiments, because %s; %s", run->folder,
                             note->why, note->fix);
    return error_set(ENOENT,
                     "%s has no causal experiments, because none was finished; run the program for "
                     "longer, or make each run one experiment with sonde causal -e",
                     run->folder);
}

/* The format has no escapes. Its readers split at tabs, at newlines and at every equals sign. */
static void put_field(FILE *out, const char *key, const char *name)
{
    char *line = text_for_terminal(name);

    fprintf(out, "\t%s=", key);
    for (const char *at = line; *at; at++) {
        if (*at == '=')
            fputs("\\x3d", out);
        else
            fputc(*at, out);
    }
    free(line);
}

static void put_candidate(FILE *out, const char *key, const struct causal_candidate *candidate)
{
    char *name = causal_candidate_name(candidate);

    put_field(out, key, name);
    free(name);
}

/*
 * The viewer reads the number in flight as a whole number, and averages it over experiments that
 * are alike. So what rounding takes from one is carried to the next, in thousandths plus one.
 */
static uint64_t whole_in_flight(struct map *carries, uint64_t alike,
                                const struct point_progress *progress, uint64_t ns)
{
    if (!progress->in_flight_ns)
        return progress->in_flight;

    uint32_t carry = map_get(carries, alike);
    double mean = fmin((double)progress->in_flight_ns / (double)ns, UINT32_MAX);
    uint64_t thousandths = (uint64_t)round(1000 * mean) + (carry ? carry - 1 : 500);

    map_put(carries, alike, (uint32_t)(thousandths % 1000) + 1);
    return thousandths / 1000;
}

static void put_point(FILE *out, const struct causal_point *point,
                      const struct point_progress *progress, uint64_t in_flight)
{
    fputs(point->kind == POINT_LATENCY ? "latency-point" : "throughput-point", out);
    put_field(out, "name", point->name);
    if (point->kind == POINT_LATENCY)
        fprintf(out, "\tarrivals=%" PRIu64 "\tdepartures=%" PRIu64 "\tdifference=%" PRIu64 "\n",
                progress->arrivals, progress->departures, in_flight);
    else
        fprintf(out, "\tdelta=%" PRIu64 "\n", progress->visits);
}

static void put_entry(FILE *out, const struct experiments *all, const struct entry *entry,
                      struct map *carries)
{
    const struct experiment *experiment = entry->experiment;

    vec_each (candidate, &entry->candidates) {
        fputs("experiment", out);
        put_candidate(out, "selected", &all->candidates.items[*candidate]);
        fprintf(out, "\tspeedup=%u.%02u\tduration=%" PRIu64 "\tselected-samples=%" PRIu64 "\n",
                experiment->speedup / 100, experiment->speedup % 100,
                experiment_virtual_ns(experiment),
                *candidate == experiment->candidate ? experiment->selected_samples : 0);
        vec_each (progress, &experiment->progress) {
            uint64_t alike = hash_word(map_pair(*candidate, progress->point)) + experiment->speedup;

            put_point(out, &all->points.items[progress->point], progress,
                      whole_in_flight(carries, alike, progress, experiment_virtual_ns(experiment)));
        }
    }
}

void export_experiments_coz(const struct run *run, FILE *out)
{
    const struct experiments *all = run->experiments;
    entry_vec entries = entries_of(all);
    struct map carries = {0};
    size_t next = 0;

    vec_each (causal, &all->runs) {
        fprintf(out, "startup\ttime=%" PRIu64 "\n", causal->start_realtime_ns);
        for (; next < entries.count && entries.items[next].run == causal; next++)
            put_entry(out, all, &entries.items[next], &carries);
        fprintf(out, "runtime\ttime=%" PRIu64 "\n", causal->ns);
        for (size_t i = 0; i < causal->sampled.count; i++) {
            if (causal->sampled.items[i].count) {
                fputs("samples", out);
                put_candidate(out, "location", &all->candidates.items[i]);
                fprintf(out, "\tcount=%" PRIu64 "\n", causal->sampled.items[i].count);
            }
        }
    }
    map_free(&carries);
    entries_free(&entries);
}

static bool is_line(const struct causal_candidate *candidate)
{
    return candidate->kind == CANDIDATE_LINE && candidate->line;
}

/* Readers count a sample for its function, and for each line in `dwarf_info`. */
static json_t *info_of(const struct causal_candidate *candidate)
{
    json_t *lines = json_array();

    if (is_line(candidate))
        json_array_append_new(
            lines, OBJECT({"file", string(candidate->file)}, {"line", count(candidate->line)}));
    return OBJECT({"address", count(candidate->address)}, {"load_address", count(0)},
                  {"line", count(candidate->line)}, {"file", string(candidate->file)},
                  {"func", string(candidate->function)}, {"dfunc", string(candidate->function)},
                  {"inlines", json_array()}, {"dwarf_info", lines});
}

/* A symbol's address of 0 tells readers that a line was selected. */
static json_t *selection_of(const struct causal_candidate *candidate)
{
    return OBJECT({"address", count(candidate->address)},
                  {"symbol_address", count(is_line(candidate) ? 0 : MAX(candidate->address, 1))},
                  {"info", info_of(candidate)});
}

static json_t *points_of(const struct experiments *all, const struct experiment *experiment)
{
    json_t *points = json_array();

    vec_each (progress, &experiment->progress) {
        const char *name = all->points.items[progress->point].name;

        json_array_append_new(points,
                              OBJECT({"hash", count(hash_bytes(name, strlen(name), 0) >> 11)},
                                     {"name", string(name)}, {"delta", count(progress->visits)},
                                     {"arrival", count(progress->arrivals)},
                                     {"departure", count(progress->departures)}));
    }
    return points;
}

/* `global_delay` is that of its run up to its end. The batch and its factor give the length. */
static json_t *experiment_of(const struct experiments *all, const struct entry *entry,
                             uint32_t candidate, size_t index, uint64_t global_delay)
{
    const struct experiment *experiment = entry->experiment;
    uint64_t period = entry->run->sample_period_ns, ns = experiment->end_ns - experiment->start_ns;
    uint64_t startup = entry->run->start_realtime_ns;

    return OBJECT(
        {"index", count(index)}, {"virtual_speedup", count(experiment->speedup)},
        {"sampling_period", count(period)}, {"start_time", count(startup + experiment->start_ns)},
        {"end_time", count(startup + experiment->end_ns)}, {"experiment_time", count(ns)},
        {"batch_size", count(1)}, {"duration", count(experiment_virtual_ns(experiment))},
        {"scaling_factor", real((double)ns / (double)MAX(period, 1))},
        {"selected", count(candidate == experiment->candidate ? experiment->selected_samples : 0)},
        {"sample_delay", count(period * experiment->speedup / 100)},
        {"delay_scaling", real(experiment->speedup / 100.0)},
        {"total_delay", count(experiment->delay_ns)}, {"global_delay", count(global_delay)},
        {"selection", selection_of(&all->candidates.items[candidate])},
        {"progress_points", points_of(all, experiment)});
}

static json_t *samples_of(const struct experiments *all, const struct causal_run *causal)
{
    json_t *samples = json_array();

    for (size_t i = 0; i < causal->sampled.count; i++) {
        const struct causal_candidate *candidate = &all->candidates.items[i];

        if (!causal->sampled.items[i].count)
            continue;

        char *name = causal_candidate_name(candidate);
        json_array_append_new(samples,
                              OBJECT({"count", count(causal->sampled.items[i].count)},
                                     {"location", string(name)}, {"info", info_of(candidate)},
                                     {"dlinfo", OBJECT({"location", string(candidate->module)})}));
        free(name);
    }
    return samples;
}

void export_experiments_json(const struct run *run, FILE *out)
{
    const struct experiments *all = run->experiments;
    entry_vec entries = entries_of(all);
    json_t *records = json_array();
    size_t next = 0;

    vec_each (causal, &all->runs) {
        json_t *list = json_array();
        uint64_t delay = 0;

        for (; next < entries.count && entries.items[next].run == causal; next++) {
            const struct entry *entry = &entries.items[next];

            delay += entry->experiment->delay_ns;
            vec_each (candidate, &entry->candidates)
                json_array_append_new(
                    list, experiment_of(all, entry, *candidate, json_array_size(list) + 1, delay));
        }
        json_array_append_new(records, OBJECT({"startup_time", count(causal->start_realtime_ns)},
                                              {"experiments", list}, {"runtime", count(causal->ns)},
                                              {"samples", samples_of(all, causal)}));
    }

    json_t *causal = OBJECT({"records", records});
    json_t *root = OBJECT({"rocprofsys", OBJECT({"causal", causal})});
    json_dumpf(root, out, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(root);
    entries_free(&entries);
}
