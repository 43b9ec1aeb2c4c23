#include "analysis/findings/imbalance.h"

#include "analysis/findings/cpus.h"
#include "base/clock.h"
#include "base/text.h"

#define MINOR_SITE_PART 4

/* The delays that have the same code. */
struct culprit {
    const struct delay *largest;
    uint64_t gain_ns;
    id_vec tracks;
};

/* "MPI_Allreduce (solver.c:80)". The names of OpenMP's regions have their place already. */
static char *site_text(const struct run *run, struct placed_call site)
{
    const struct stack *stack = &run->stacks.items[site.stack];
    const struct label *call = &run->labels.items[site.label];

    if (!site.stack || strchr(call->name, ' '))
        return must_strdup(call->name);
    if (stack->line)
        return must_format("%s (%s:%u)", call->name, basename(stack->file), stack->line);
    return must_format("%s in %s", call->name,
                       run->functions.items[run->paths.items[stack->path].function].name);
}

static void name_function(struct finding *finding, const struct profile *profile,
                          const struct delay *delay)
{
    const struct function *function = &profile->run->functions.items[delay->function];

    finding->subject = must_strdup(function->name);
    vec_each (total, &profile->functions) {
        if (total->function == function && total->hottest) {
            finding->file = total->hottest->file;
            finding->line = total->hottest->line;
        }
    }
    if (delay->is_inlined || function->is_python)
        finding_suggest_view(finding, profile, "lines", function->name, "its lines");
    else
        finding_suggest_timing(finding, profile);
}

static void name_other_code(struct finding *finding, const struct profile *profile,
                            const struct delay *delay, const char *site)
{
    const struct run *run = profile->run;
    const struct label *region = &run->labels.items[delay->region];
    const struct stack *call = &run->stacks.items[delay->site.stack];

    finding->subject = delay->region       ? must_strdup(region->name)
                       : delay->site.label ? must_format("the code before %s", site)
                                           : must_strdup("the code between calls of MPI");
    if (region->site) {
        finding->file = region->site->file;
        finding->line = region->site->line;
        return;
    }
    if (!delay->region) {
        finding->file = call->file;
        finding->line = call->line;
    }
    if (!run->sample_period_ns)
        finding_suggest_run(finding, profile, "--cpu=250", "the function");
    else if (!run->has_waits)
        finding_suggest_run(finding, profile, "--sample-realtime", "time off the CPU too");
}

static struct finding describe(const struct profile *profile, const struct culprit *culprit,
                               late_namer *name_late)
{
    const struct delay *delay = culprit->largest;
    struct finding finding = {.gain_ns = MIN(culprit->gain_ns, profile->wall_ns)};
    char *site = site_text(profile->run, delay->site);
    char *late = name_late(&finding, profile, &culprit->tracks);
    bool is_named = delay->function || delay->region;

    if (delay->function)
        name_function(&finding, profile, delay);
    else
        name_other_code(&finding, profile, delay, site);

    char *place = is_named && finding.line
                      ? must_format(" (%s:%u)", basename(finding.file), finding.line)
                      : must_strdup("");
    bool shows_site = is_named && delay->site.label;
    finding.text = must_format("%s%s makes %s late%s%s", finding.subject, place, late,
                               shows_site ? " for " : "", shows_site ? site : "");
    vec_push(&finding.evidence, (struct evidence){"share_of_wall", (double)finding.gain_ns /
                                                                       (double)profile->wall_ns});
    free(place);
    free(site);
    free(late);
    return finding;
}

static void add_tracks(struct culprit *culprit, const struct delay *delay)
{
    vec_each (track, &delay->tracks)
        vec_push(&culprit->tracks, *track);
}

/* By track: its time on a CPU or ready for one, if its process has only that CPU. Allocated. */
static uint64_t *confined_ns_of(const struct run *run)
{
    uint64_t *ns = must_calloc(run->tracks.count, sizeof(*ns));
    uint32_t *cpus = cpus_of_processes(run);

    vec_each (span, &run->affinities)
        if (cpus[run->tracks.items[span->track].process] == 1)
            ns[span->track] += span->run_ns + span->queued_ns;
    free(cpus);
    return ns;
}

/* Threads that share one CPU take as long however their work is divided. Their sleep may overlap.
 */
static bool can_gain(const struct delay *delay, const uint64_t *confined_ns)
{
    uint64_t ns = 0;

    vec_each (track, &delay->tracks) {
        if (!confined_ns[*track])
            return true;
        ns += confined_ns[*track];
    }
    return delay->scope == AMONG_RANKS || ns < delay->gain_ns;
}

void imbalance_find(finding_vec *findings, const struct profile *profile, enum scope scope,
                    const char *kind, late_namer *name_late)
{
    uint64_t *confined_ns = confined_ns_of(profile->run);
    VEC(const struct delay *) delays = {0};
    VEC(struct culprit) culprits = {0};
    struct map links = {0};

    vec_each (delay, &profile->parallel.delays)
        if (delay->scope == scope && can_gain(delay, confined_ns))
            vec_push(&delays, delay);
    vec_each (kept, &delays) {
        const struct delay *delay = *kept;
        uint64_t code = map_pair(delay->function, delay->region);
        uint32_t link = code ? map_get(&links, code) : 0;

        if (!link) {
            link = 1 + (uint32_t)vec_push(&culprits, (struct culprit){.largest = delay});
            map_put(&links, code, link);
        }

        struct culprit *culprit = vec_at(&culprits, link - 1);
        culprit->gain_ns += delay->gain_ns;
        if (delay->gain_ns > culprit->largest->gain_ns)
            culprit->largest = delay;
    }
    /* A site with a trifle of the lateness does not get its tracks named. */
    vec_each (kept, &delays) {
        const struct delay *delay = *kept;
        uint64_t code = map_pair(delay->function, delay->region);
        struct culprit *culprit = code ? vec_at(&culprits, map_get(&links, code) - 1) : NULL;

        if (culprit && delay != culprit->largest &&
            delay->gain_ns >= culprit->largest->gain_ns / MINOR_SITE_PART)
            add_tracks(culprit, delay);
    }
    vec_each (culprit, &culprits) {
        add_tracks(culprit, culprit->largest);
        if (finding_is_worth_telling(profile, culprit->gain_ns)) {
            struct finding finding = describe(profile, culprit, name_late);

            finding.kind = kind;
            findings_add(findings, profile, finding);
        }
        vec_free(&culprit->tracks);
    }
    free(confined_ns);
    vec_free(&delays);
    vec_free(&culprits);
    map_free(&links);
}
