/*
 * More threads want to run than there are CPUs that they may use. A thread wants a CPU while it is
 * on one or stands ready, so one that sleeps counts for little, and other programs add nothing.
 */
#include "analysis/findings/findings.h"
#include "analysis/findings/ids.h"
#include "analysis/profile.h"
#include "base/clock.h"
#include "base/text.h"

/* Less than this many threads too many may be only helpers that wake now and then. */
#define LEAST_EXCESS 0.5
/* On one CPU, a team whose work is uneven stays below that. */
#define LEAST_EXCESS_ON_ONE 0.2
#define BUSY_SHARE 0.25

/* The demand for CPUs changes. */
struct step {
    uint64_t time;
    double demand;
    int busy;
};

/* The threads of one node that may run only on CPUs of one mask. */
struct crowd {
    const struct affinity *mask;
    uint32_t cpus, most_busy;
    uint64_t gain_ns, crowded_ns, queued_ns;
    id_vec ranks;
};

/* A span with its node. Both the host's name and the mask are interned. */
struct placed {
    const char *host;
    const struct affinity *span;
    uint64_t start, end; /* its part in the window */
};

static bool has_cpu(const struct affinity *span, size_t cpu)
{
    return cpu / 8 < span->mask_size && (uint8_t)span->mask[cpu / 8] >> cpu % 8 & 1;
}

static bool is_within(const struct affinity *inner, const struct affinity *outer)
{
    for (size_t i = 0; inner->mask != outer->mask && i < inner->mask_size; i++)
        if (inner->mask[i] & ~(i < outer->mask_size ? outer->mask[i] : 0))
            return false;
    return true;
}

static double demand_of(const struct affinity *span)
{
    double wanted_ns = (double)span->run_ns + (double)span->queued_ns;

    return MIN(wanted_ns / (double)(span->end - span->start), 1.0);
}

static int compare_steps(const void *left, const void *right)
{
    const struct step *a = left, *b = right;

    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->demand, b->demand);
}

static struct crowd crowd_on(const struct run *run, const struct affinity *mask,
                             const struct placed *first, const struct placed *end)
{
    struct crowd crowd = {.mask = mask};
    VEC(struct step) steps = {0};
    double demand = 0, gain_ns = 0;
    int busy = 0;

    for (size_t i = 0; i < mask->mask_size; i++)
        crowd.cpus += (uint32_t)__builtin_popcount((uint8_t)mask->mask[i]);
    for (const struct placed *placed = first; placed < end; placed++) {
        const struct affinity *span = placed->span;
        int rank = run->processes.items[run->tracks.items[span->track].process].rank;
        bool is_busy = demand_of(span) >= BUSY_SHARE;

        if (!is_within(span, mask))
            continue;
        vec_push(&steps, (struct step){placed->start, demand_of(span), is_busy});
        vec_push(&steps, (struct step){placed->end, -demand_of(span), -is_busy});
        crowd.queued_ns += (uint64_t)((unsigned __int128)span->queued_ns *
                                      (placed->end - placed->start) / (span->end - span->start));
        if (is_busy && rank >= 0)
            vec_push(&crowd.ranks, (uint32_t)rank);
    }
    vec_sort(&steps, compare_steps);
    for (size_t i = 0; i + 1 < steps.count; i++) {
        uint64_t ns = steps.items[i + 1].time - steps.items[i].time;
        /* A wider mask gives no more than the node has; only another node can. */
        uint32_t room = mask->node_cpus > crowd.cpus ? mask->node_cpus : UINT32_MAX;

        demand += steps.items[i].demand;
        busy += steps.items[i].busy;
        if (!ns || busy <= (int)crowd.cpus ||
            demand < crowd.cpus + (crowd.cpus == 1 ? LEAST_EXCESS_ON_ONE : LEAST_EXCESS))
            continue;
        gain_ns += (double)ns * (1 - crowd.cpus / MIN(demand, (double)room));
        crowd.crowded_ns += ns;
        crowd.most_busy = MAX(crowd.most_busy, (uint32_t)busy);
    }
    crowd.gain_ns = (uint64_t)MIN(gain_ns, 0x1p62);
    vec_free(&steps);
    return crowd;
}

/* As taskset takes them: 0-3,8. */
static char *text_of_cpus(const struct affinity *span)
{
    text_vec parts = {0};

    for (size_t cpu = 0; cpu < span->mask_size * 8; cpu++) {
        size_t first = cpu;

        if (!has_cpu(span, cpu))
            continue;
        while (has_cpu(span, cpu + 1))
            cpu++;
        vec_push(&parts,
                 cpu > first ? must_format("%zu-%zu", first, cpu) : must_format("%zu", cpu));
    }

    char *text = text_join(&parts, ",");
    text_vec_free(&parts);
    return text;
}

static struct finding finding_of(const struct run *run, const struct crowd *worst, size_t others,
                                 bool has_ranks)
{
    const struct affinity *mask = worst->mask;
    const char *host = run->processes.items[run->tracks.items[mask->track].process].host;
    char *cpus = text_of_cpus(mask);
    char *more = others ? must_format(", and %zu more %s crowded", others,
                                      plural(others, "set of CPUs was", "sets of CPUs were"))
                        : must_strdup("");
    const char *advice =
        mask->node_cpus <= worst->cpus ? "use fewer threads or ranks on a node, or a larger node"
        : has_ranks
            ? "give each rank a CPU for each thread (mpirun --map-by slot:PE=N, srun -c N), "
              "or use fewer threads"
            : "widen the affinity mask, or use fewer threads";
    struct finding finding = {
        "oversubscription",
        must_format("%s %s of %s", plural(worst->cpus, "CPU", "CPUs"), cpus, host),
        .gain_ns = worst->gain_ns};

    finding.text = must_format(
        "%s had up to %u busy threads that could run nowhere else, for %s%s; %s", finding.subject,
        worst->most_busy, text_of_duration(seconds_of_ns(worst->crowded_ns)).text, more, advice);
    vec_push(&finding.evidence, (struct evidence){"busy_threads", worst->most_busy});
    vec_push(&finding.evidence, (struct evidence){"allowed_cpus", worst->cpus});
    vec_push(&finding.evidence, (struct evidence){"node_cpus", mask->node_cpus});
    vec_push(&finding.evidence, (struct evidence){"crowded_s", seconds_of_ns(worst->crowded_ns)});
    vec_push(&finding.evidence, (struct evidence){"queued_s", seconds_of_ns(worst->queued_ns)});
    free(cpus);
    free(more);
    return finding;
}

static int compare_placed(const void *left, const void *right)
{
    const struct placed *a = left, *b = right;
    int order = strcmp(a->host, b->host);

    if (!order && a->span->mask_size != b->span->mask_size)
        order = COMPARE(a->span->mask_size, b->span->mask_size);
    if (!order)
        order = memcmp(a->span->mask, b->span->mask, a->span->mask_size);
    return order ? order : COMPARE(a->span, b->span);
}

/* One finding for the whole job, since its ranks are mostly placed by one rule. */
void find_oversubscription(finding_vec *findings, const struct profile *profile)
{
    const struct run *run = profile->run;
    const struct selection *window = profile->health.filter ? profile->health.filter : &SELECT_ALL;
    VEC(struct placed) spans = {0};
    struct crowd worst = {0};
    id_vec ranks = {0};
    size_t crowded = 0;

    vec_each (span, &run->affinities) {
        const char *host = run->processes.items[run->tracks.items[span->track].process].host;
        struct placed placed = {host, span, MAX(span->start, window->from),
                                MIN(span->end, window->to)};

        if (placed.end > placed.start && span->mask_size)
            vec_push(&spans, placed);
    }
    vec_sort(&spans, compare_placed);
    for (size_t first = 0, end = 0; first < spans.count; first = end) {
        while (end < spans.count && spans.items[end].host == spans.items[first].host)
            end++;
        for (size_t i = first; i < end; i++) {
            if (i > first && spans.items[i].span->mask == spans.items[i - 1].span->mask)
                continue;

            struct crowd crowd =
                crowd_on(run, spans.items[i].span, spans.items + first, spans.items + end);
            bool is_crowded = finding_is_worth_telling(profile, crowd.gain_ns);
            for (size_t rank = 0; is_crowded && rank < crowd.ranks.count; rank++)
                vec_push(&ranks, crowd.ranks.items[rank]);
            vec_free(&crowd.ranks);
            crowded += is_crowded;
            worst = is_crowded && crowd.gain_ns > worst.gain_ns ? crowd : worst;
        }
    }
    vec_free(&spans);
    if (!worst.mask)
        return;

    struct finding finding = finding_of(run, &worst, crowded - 1, ranks.count);
    ids_make_set(&ranks);
    finding.ranks = ranks;
    finding.gain_ns = MIN(finding.gain_ns, profile->wall_ns);
    finding_suggest_run(&finding, profile, "--sample-realtime",
                        "what each thread runs and waits for");
    findings_add(findings, profile, finding);
}
