#include "analysis/selection.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

static bool has_rank(const struct selection *selection, int rank)
{
    vec_each (range, &selection->ranks)
        if (rank >= range->first && rank <= range->last)
            return true;
    return !selection->ranks.count;
}

static bool has_pid(const struct selection *selection, int pid)
{
    vec_each (wanted, &selection->pids)
        if (*wanted == (uint32_t)pid)
            return true;
    return !selection->pids.count;
}

static bool is_among(const text_vec *names, const char *name)
{
    vec_each (wanted, names)
        if (!strcmp(*wanted, name))
            return true;
    return false;
}

static bool has_thread(const struct selection *selection, const struct track *track)
{
    char id[24];

    if (!selection->threads.count)
        return true;
    snprintf(id, sizeof(id), "%" PRIu64, track->number);
    return is_among(&selection->threads, id) || is_among(&selection->threads, track->name);
}

bool selection_has_process(const struct selection *selection, const struct run_process *process)
{
    return !process->is_launcher && has_rank(selection, process->rank) &&
           has_pid(selection, process->pid);
}

bool selection_has_track(const struct selection *selection, const struct run *run,
                         const struct track *track)
{
    if (track->kind != TRACK_THREAD && track->kind != TRACK_GPU_STREAM &&
        selection_splits_processes(selection))
        return false;
    /* What is counted of a whole GPU belongs to every process. */
    if (track->counter_set && !run->counter_sets.items[track->counter_set - 1].process)
        return true;
    return selection_has_process(selection, &run->processes.items[track->process]) &&
           (track->kind != TRACK_THREAD || has_thread(selection, track));
}

static void add_flag(text_vec *words, const char *flag, char *value)
{
    vec_push(words, must_strdup(flag));
    vec_push(words, value);
}

/* It uses up the items. */
static void add_list(text_vec *words, const char *flag, text_vec *items)
{
    if (items->count)
        add_flag(words, flag, text_join(items, ","));
    text_vec_free(items);
}

char *selection_flags(const struct selection *selection)
{
    text_vec words = {0}, pids = {0}, ranks = {0};

    vec_each (pid, &selection->pids)
        vec_push(&pids, must_format("%u", *pid));
    add_list(&words, "--pid", &pids);
    vec_each (range, &selection->ranks)
        vec_push(&ranks, range->first == range->last
                             ? must_format("%d", range->first)
                             : must_format("%d-%d", range->first, range->last));
    add_list(&words, "--ranks", &ranks);
    vec_each (thread, &selection->threads)
        add_flag(&words, "--thread", must_strdup(*thread));
    vec_each (region, &selection->regions)
        add_flag(&words, "--region", must_strdup(*region));
    if (selection->from)
        add_flag(&words, "--from", must_format("%.15g", seconds_of_ns(selection->from)));
    if (selection->to != UINT64_MAX)
        add_flag(&words, "--to", must_format("%.15g", seconds_of_ns(selection->to)));

    char *flags = words.count ? text_of_command(&words) : must_strdup("");
    text_vec_free(&words);
    return flags;
}

struct sieve sieve_of(const struct selection *selection, const struct run *run)
{
    struct sieve sieve = {0};

    if (selection->regions.count) {
        sieve.labels = must_calloc(run->labels.count, sizeof(bool));
        for (size_t id = 1; id < run->labels.count; id++)
            sieve.labels[id] = is_among(&selection->regions, run->labels.items[id].name);
    }
    if (!selection_splits_processes(selection))
        return sieve;
    sieve.origins = must_calloc(run->origins.count, sizeof(bool));
    for (size_t id = 1; id < run->origins.count; id++) {
        const struct work_origin *origin = &run->origins.items[id];
        bool is_of_thread = origin->track
                                ? has_thread(selection, &run->tracks.items[origin->track - 1])
                                : !selection->threads.count;

        sieve.origins[id] = is_of_thread && (sieve_has_label(&sieve, origin->label) ||
                                             sieve.origins[origin->parent]);
    }
    return sieve;
}

void sieve_free(struct sieve *sieve)
{
    free(sieve->labels);
    free(sieve->origins);
}
