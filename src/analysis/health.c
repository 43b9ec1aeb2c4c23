#include "analysis/health.h"

#include <math.h>

#include "analysis/selection.h"
#include "analysis/team.h"
#include "base/clock.h"
#include "base/text.h"

/* Below these, a difference between CPU time and sampled time is only the grain of sampling. */
#define UNSAMPLED_SHARE 0.10
#define UNSAMPLED_NS (100 * NS_PER_MS)
#define UNSAMPLED_FIX "on crowded CPUs, use --cpu=1000; see docs/sampling.md"

static void note_count(struct run *run, uint64_t count, const char *one, const char *many,
                       const char *why, const char *fix)
{
    char *what = must_format("%s %s", text_of_count(count).text, plural(count, one, many));

    if (count)
        run_add_note(run, true, what, why, fix);
    free(what);
}

static void assess_file(struct run *run, const struct part *part)
{
    const uint64_t *totals = part->totals.fields;
    const struct reader *reader = &part->reader;
    uint64_t damaged = part->damaged_blocks + reader->blocks_corrupt + reader->blocks_missing;
    char *why = NULL;

    if (totals[TOTALS_WRITE_ERROR]) {
        why = must_format("%s could not be written (%s)", basename(part->path),
                          strerror((int)(totals[TOTALS_WRITE_ERROR] & 0xfff)));
        run_add_note(run, true, "part of the recording", why,
                     "free some space, or choose another folder with -o");
    } else if (damaged) {
        why = must_format("%s is cut or damaged in %s %s", basename(part->path),
                          text_of_count(damaged).text, plural(damaged, "place", "places"));
        run_add_note(run, true, "part of the recording", why,
                     "copy the file again, if it is a copy");
    } else if (!totals[TOTALS_FINISHED]) {
        run_add_note(run, true, "the end of the recording",
                     "the recorder was killed or is still running, or the file was cut",
                     "all up to its last second is here; let the job end by itself for the rest");
    }
    free(why);
}

static void note_unsampled(struct run *run, uint64_t cpu_ns, uint64_t sampled_ns)
{
    /* The samples of a launcher, such as torchrun, were taken and are only left out. */
    vec_each (process, &run->processes)
        if (process->is_launcher && process->usage[USAGE_USER_NS] &&
            process->usage[USAGE_SYSTEM_NS])
            sampled_ns += process->usage[USAGE_USER_NS] + process->usage[USAGE_SYSTEM_NS] - 2;

    uint64_t unsampled = cpu_ns - MIN(sampled_ns, cpu_ns);
    if (!run->sample_period_ns || unsampled < UNSAMPLED_NS + 4 * run->sample_period_ns ||
        (double)unsampled < UNSAMPLED_SHARE * (double)cpu_ns)
        return;

    char *what = must_format("stacks for %s of the CPU time",
                             text_of_duration(seconds_of_ns(unsampled)).text);
    run_add_note(run, false, what,
                 "it went on starting and ending processes, in pauses and outside chosen windows, "
                 "between the kernel's ticks on crowded CPUs, or where Sonde cannot follow",
                 UNSAMPLED_FIX);
    free(what);
}

static void put_losses_first(struct run *run)
{
    for (size_t i = 0, losses = 0; i < run->notes.count; i++) {
        struct note note = run->notes.items[i];

        if (!note.is_loss)
            continue;
        memmove(&run->notes.items[losses + 1], &run->notes.items[losses],
                (i - losses) * sizeof(note));
        run->notes.items[losses++] = note;
    }
}

/* What a replay found out about a part, only the member with that part knows. */
static void gather_damage(struct run *run)
{
    struct damage {
        uint64_t events_missing, blocks_corrupt, blocks_missing;
    };
    VEC(struct damage) all = {0};

    for (uint32_t index = 0; index < run->parts.count; index++) {
        const struct part *part = &run->parts.items[index];

        if (team_has_part(index))
            vec_push(&all, (struct damage){part->events_missing, part->reader.blocks_corrupt,
                                           part->reader.blocks_missing});
    }
    team_gather(&all);
    vec_each (damage, &all) {
        struct part *part = &run->parts.items[damage - all.items];

        part->events_missing = damage->events_missing;
        part->reader.blocks_corrupt = damage->blocks_corrupt;
        part->reader.blocks_missing = damage->blocks_missing;
    }
    vec_free(&all);
}

void health_assess(struct health *health, struct run *run, uint64_t cpu_ns, uint64_t sampled_ns)
{
    uint64_t dropped = 0, cost_ns = 0;

    gather_damage(run);
    vec_each (part, &run->parts) {
        assess_file(run, part);
        dropped += part->totals.fields[TOTALS_DROPPED];
        cost_ns += part->totals.fields[TOTALS_COST_NS];
        health->events_lost += part->events_missing;
    }
    health->events_lost += dropped;
    note_count(run, dropped, "event", "events",
               "the recorder fell behind, a signal handler recorded in the middle of another "
               "event, or GPU work had not finished at the exit",
               "raise --buffer-size, or write to a faster disk with -o");
    note_count(run, health->regions_cut, "region's end", "regions' ends",
               "a kill, a loss or the end of the run came while they were open",
               "read their times as lower bounds");
    vec_each (launch, &run->launches)
        if (!launch->has_ended && run->parts.items[launch->part].totals.fields[TOTALS_FINISHED])
            run_add_note(run, true, "the exit status", "the launcher was killed",
                         "end a job with SIGTERM, which Sonde passes on");
    put_losses_first(run);
    health->is_complete =
        !health->events_lost && (!run->notes.count || !run->notes.items[0].is_loss);
    /* A loss is reason enough for missing samples. */
    if (health->is_complete)
        note_unsampled(run, cpu_ns, sampled_ns);
    cpu_ns = MAX(cpu_ns, sampled_ns);
    health->overhead_percent = cpu_ns ? fmin(100 * (double)cost_ns / (double)cpu_ns, 100) : NAN;
}

/* Work knows the regions around its launch, but not the call that launched it. */
static bool has_gpu_call(const struct run *run, const struct selection *filter)
{
    struct sieve sieve = sieve_of(filter, run);
    bool has_call = false;

    for (size_t id = 0; sieve.labels && id < run->labels.count; id++)
        has_call |= sieve.labels[id] && (run->labels.items[id].category == CATEGORY_GPU_API ||
                                         run->labels.items[id].category == CATEGORY_GPU_DRIVER_API);
    sieve_free(&sieve);
    return has_call;
}

void health_narrow(struct health *health, struct run *run, const struct selection *filter)
{
    size_t kept = 0;

    health->filter = filter;
    /* These two compared the part's samples with the CPU time of the whole run. */
    health->overhead_percent = NAN;
    vec_each (note, &run->notes)
        if (!text_starts_with(note->what, "stacks for ") || strcmp(note->fix, UNSAMPLED_FIX) != 0)
            run->notes.items[kept++] = *note;
    run->notes.count = kept;
    if (!selection_has_all_threads(filter))
        run_add_note(run, false, "findings, efficiency and the critical path",
                     "they need all that ran at the same time", "filter only with --from and --to");
    if (selection_splits_processes(filter))
        run_add_note(run, false, "metrics, peak memory and exact CPU time",
                     "they are measured for whole processes and GPUs",
                     "filter only with --pid and --ranks");
    else if (selection_has_window(filter))
        run_add_note(run, false, "peak memory and exact CPU time",
                     "they are measured for the whole life of a process", "drop --from and --to");
    if (has_gpu_call(run, filter))
        run_add_note(run, false, "the GPU work of an API call",
                     "work is tied only to regions, markers and timed functions",
                     "give --region one of those around the call");
    if (run->is_folded && filter->regions.count)
        run_add_note(run, false, "marks and counters",
                     "a run without a timeline does not keep the regions around them",
                     "record it again with --keep-timeline=true");
}
