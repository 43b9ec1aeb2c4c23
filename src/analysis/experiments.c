#include "analysis/experiments.h"

#include <string.h>

#include "base/error.h"
#include "base/hash.h"

#define MOST_SPEEDUP 100

/* The run's strings are interned, so their addresses tell them apart. */
static uint64_t key_with_text(uint64_t key, const char *text)
{
    return hash_word(key + (*text ? (uintptr_t)text : 0));
}

static uint32_t candidate_index(struct run *run, struct causal_candidate candidate)
{
    struct experiments *all = run->experiments;

    candidate.function = run_keep_text(run, candidate.function);
    candidate.file = run_keep_text(run, candidate.file);
    candidate.module = run_keep_text(run, candidate.module);

    uint64_t key =
        key_with_text(hash_word(map_pair(candidate.kind, candidate.line)), candidate.file);
    /* A line is one candidate, into whichever functions it was inlined. */
    if (candidate.kind == CANDIDATE_FUNCTION || !candidate.line)
        key = key_with_text(key_with_text(key, candidate.function), candidate.module);
    if (!map_get(&all->candidate_links, key))
        map_put(&all->candidate_links, key, 1 + (uint32_t)vec_push(&all->candidates, candidate));
    return map_get(&all->candidate_links, key) - 1;
}

static uint32_t point_index(struct run *run, struct causal_point point)
{
    struct experiments *all = run->experiments;

    point.name = run_keep_text(run, point.name);

    uint64_t key = key_with_text(hash_word(map_pair(point.kind, point.is_end_to_end)), point.name);
    if (!map_get(&all->point_links, key))
        map_put(&all->point_links, key, 1 + (uint32_t)vec_push(&all->points, point));
    return map_get(&all->point_links, key) - 1;
}

static const char *text_of(const struct run *run, const id_vec *strings, uint64_t id)
{
    return strset_text(&run->strings, part_lookup(strings, id));
}

static void load_candidate(struct experiments_loader *loader, struct run *run,
                           const id_vec *strings, const uint64_t *fields)
{
    uint32_t index = candidate_index(
        run, (struct causal_candidate){
                 fields[CANDIDATE_KIND] == CANDIDATE_LINE ? CANDIDATE_LINE : CANDIDATE_FUNCTION,
                 text_of(run, strings, fields[CANDIDATE_FUNCTION_NAME]),
                 text_of(run, strings, fields[CANDIDATE_FILE]),
                 text_of(run, strings, fields[CANDIDATE_MODULE_PATH]),
                 (uint32_t)fields[CANDIDATE_LINE_NUMBER], fields[CANDIDATE_ADDRESS]});

    *vec_at(&loader->candidates, fields[CANDIDATE_ID]) = index + 1;
    *vec_at(&loader->sampled, fields[CANDIDATE_ID]) =
        (struct candidate_samples){fields[CANDIDATE_SAMPLES], fields[CANDIDATE_SAMPLED_NS]};
}

static void load_experiment(const struct experiments_loader *loader, struct causal_run *causal,
                            const uint64_t *fields)
{
    struct experiment experiment = {
        .id = fields[EXPERIMENT_ID],
        .candidate = part_lookup(&loader->candidates, fields[EXPERIMENT_CANDIDATE]) - 1,
        .speedup = (uint32_t)fields[EXPERIMENT_SPEEDUP],
        .start_ns = fields[EXPERIMENT_START_NS],
        .end_ns = fields[EXPERIMENT_END_NS],
        .selected_samples = fields[EXPERIMENT_SELECTED_SAMPLES],
        .is_end_to_end = fields[EXPERIMENT_IS_END_TO_END] != 0};

    if (experiment.end_ns <= experiment.start_ns || fields[EXPERIMENT_SPEEDUP] > MOST_SPEEDUP ||
        (experiment.speedup && experiment.candidate == NO_CANDIDATE))
        return;
    experiment.delay_ns = MIN(fields[EXPERIMENT_DELAY_NS], experiment.end_ns - experiment.start_ns);
    vec_push(&causal->experiments, experiment);
}

static void load_progress(struct run *run, struct causal_run *causal, const id_vec *strings,
                          const uint64_t *fields)
{
    const char *name = text_of(run, strings, fields[POINT_NAME]);

    if (!causal->experiments.count || fields[POINT_KIND] > POINT_LATENCY)
        return;

    struct experiment *experiment = vec_last(&causal->experiments);
    if (experiment->id != fields[POINT_EXPERIMENT])
        return;

    struct causal_point point = {name, (enum point_kind)fields[POINT_KIND],
                                 experiment->is_end_to_end && !strcmp(name, END_TO_END_POINT)};
    vec_push(&experiment->progress,
             (struct point_progress){point_index(run, point), fields[POINT_VISITS],
                                     fields[POINT_ARRIVALS], fields[POINT_DEPARTURES],
                                     fields[POINT_IN_FLIGHT], fields[POINT_IN_FLIGHT_NS]});
}

void experiments_load(struct experiments_loader *loader, struct run *run, const struct part *part,
                      const id_vec *strings, const struct record *record)
{
    const uint64_t *fields = record->fields;

    if (!run->experiments) {
        run->experiments = must_calloc(1, sizeof(*run->experiments));
        run->experiments->folders = 1;
    }
    if (!loader->run)
        loader->run =
            1 + (uint32_t)vec_push(&run->experiments->runs,
                                   (struct causal_run){.start_realtime_ns = part->start_ns,
                                                       .sample_period_ns = run->sample_period_ns});

    struct causal_run *causal = vec_at(&run->experiments->runs, loader->run - 1);
    switch (record->kind) {
    case RECORD_CANDIDATE:
        if (fields[CANDIDATE_ID] <= part->most_ids)
            load_candidate(loader, run, strings, fields);
        break;
    case RECORD_EXPERIMENT:
        load_experiment(loader, causal, fields);
        break;
    case RECORD_EXPERIMENT_POINT:
        load_progress(run, causal, strings, fields);
        break;
    default:
        causal->ns = fields[CAUSAL_RUN_NS];
        causal->seed = fields[CAUSAL_RUN_SEED];
        causal->samples = fields[CAUSAL_RUN_SAMPLES];
        causal->samples_in_scope = fields[CAUSAL_RUN_SAMPLES_IN_SCOPE];
        causal->is_end_to_end = fields[CAUSAL_RUN_IS_END_TO_END] != 0;
    }
}

static void add_samples(struct causal_run *causal, uint32_t candidate,
                        struct candidate_samples more)
{
    struct candidate_samples *samples = vec_at(&causal->sampled, candidate);

    samples->count += more.count;
    samples->ns += more.ns;
}

void experiments_finish_part(struct experiments_loader *loader, struct run *run)
{
    for (size_t id = 0; id < loader->candidates.count; id++)
        if (loader->candidates.items[id])
            add_samples(vec_at(&run->experiments->runs, loader->run - 1),
                        loader->candidates.items[id] - 1, loader->sampled.items[id]);
    vec_free(&loader->candidates);
    vec_free(&loader->sampled);
}

/* Takes the experiments out of `from`, whose indexes are those of `theirs`. */
static void move_run(struct run *run, const struct experiments *theirs, struct causal_run *from)
{
    struct causal_run moved = *from;

    moved.is_earlier = true;
    memset(&moved.sampled, 0, sizeof(moved.sampled));
    memset(&from->experiments, 0, sizeof(from->experiments));
    for (size_t i = 0; i < from->sampled.count; i++)
        add_samples(&moved, candidate_index(run, theirs->candidates.items[i]),
                    from->sampled.items[i]);
    vec_each (experiment, &moved.experiments) {
        if (experiment->candidate != NO_CANDIDATE)
            experiment->candidate =
                candidate_index(run, theirs->candidates.items[experiment->candidate]);
        vec_each (progress, &experiment->progress)
            progress->point = point_index(run, theirs->points.items[progress->point]);
    }
    vec_push(&run->experiments->runs, moved);
}

static int compare_runs(const void *left, const void *right)
{
    const struct causal_run *a = left, *b = right;

    return COMPARE(a->start_realtime_ns, b->start_realtime_ns);
}

void experiments_add_earlier(struct run *run, const text_vec *folders)
{
    if (!run->experiments || run->experiments->has_earlier)
        return;
    run->experiments->has_earlier = true;
    vec_each (folder, folders) {
        struct run earlier;

        if (run_open(&earlier, *folder)) {
            run_add_note(run, false, "the experiments of an earlier run", error_message(),
                         "copy it again, or remove it");
            continue;
        }
        if (earlier.experiments) {
            vec_each (causal, &earlier.experiments->runs)
                move_run(run, earlier.experiments, causal);
            run->experiments->folders++;
        }
        run_close(&earlier);
    }
    vec_sort(&run->experiments->runs, compare_runs);
}

void experiments_free(struct experiments *experiments)
{
    if (!experiments)
        return;
    vec_each (causal, &experiments->runs) {
        vec_each (experiment, &causal->experiments)
            vec_free(&experiment->progress);
        vec_free(&causal->experiments);
        vec_free(&causal->sampled);
    }
    vec_free(&experiments->runs);
    vec_free(&experiments->candidates);
    vec_free(&experiments->points);
    map_free(&experiments->candidate_links);
    map_free(&experiments->point_links);
    free(experiments);
}

uint64_t experiments_own_delay_ns(const struct experiments *experiments)
{
    uint64_t ns = 0;

    if (!experiments)
        return 0;
    vec_each (causal, &experiments->runs)
        vec_each (experiment, &causal->experiments)
            ns += causal->is_earlier ? 0 : experiment->delay_ns;
    return ns;
}

char *causal_candidate_name(const struct causal_candidate *candidate)
{
    return candidate->kind == CANDIDATE_LINE && candidate->line
               ? must_format("%s:%u", candidate->file, candidate->line)
               : must_strdup(candidate->function);
}
