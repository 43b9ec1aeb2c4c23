#include "analysis/findings/findings.h"

#include "analysis/experiments.h"
#include "analysis/profile.h"
#include "base/text.h"

/* Less than either is within the noise of one run. */
#define LEAST_GAIN_SHARE 0.03
#define LEAST_GAIN_NS (10 * NS_PER_MS)

static void finding_free(struct finding *finding)
{
    free(finding->subject);
    free(finding->text);
    free(finding->next);
    free(finding->next_gives);
    vec_free(&finding->ranks);
    vec_free(&finding->evidence);
}

bool finding_is_worth_telling(const struct profile *profile, uint64_t gain_ns)
{
    return gain_ns >= LEAST_GAIN_NS &&
           (double)gain_ns >= LEAST_GAIN_SHARE * (double)profile->wall_ns;
}

void findings_add(finding_vec *findings, const struct profile *profile, struct finding finding)
{
    if (finding_is_worth_telling(profile, finding.gain_ns))
        vec_push(findings, finding);
    else
        finding_free(&finding);
}

static uint32_t count_ranks(const struct run *run)
{
    uint32_t ranks = 1;

    vec_each (process, &run->processes)
        if (process->rank >= 0)
            ranks = MAX(ranks, MAX(process->rank_count, (uint32_t)process->rank + 1));
    return ranks;
}

void finding_suggest_run(struct finding *finding, const struct profile *profile, const char *flag,
                         const char *gives)
{
    const struct launch *launch = profile->outcome;

    if (!launch)
        return;

    char *flags = text_of_command(&(text_vec){(char *[]){(char *)flag}, 1, 0});
    char *command = text_of_command(&launch->command);
    char launcher[32] = "";
    if (launch->rank >= 0)
        snprintf(launcher, sizeof(launcher), "mpirun -n %u ", count_ranks(profile->run));
    finding->next = must_format("%ssonde run %s -- %s", launcher, flags, command);
    finding->next_gives = must_strdup(gives);
    free(flags);
    free(command);
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int order =
        a->gain_ns != b->gain_ns ? COMPARE(b->gain_ns, a->gain_ns) : strcmp(a->kind, b->kind);

    return order ? order : strcmp(a->subject, b->subject);
}

finding_vec findings_of(const struct profile *profile)
{
    finding_vec findings = {0};

    /* Every rule reads waits, and those of a causal run are partly its own pauses. */
    if (experiments_own_delay_ns(profile->run->experiments))
        return findings;
#define FINDING_RULE(name) find_##name(&findings, profile);
#include "analysis/findings/rules.def"
#undef FINDING_RULE
    vec_sort(&findings, compare_findings);
    return findings;
}

void findings_free(finding_vec *findings)
{
    vec_each (finding, findings)
        finding_free(finding);
    vec_free(findings);
}
