#include "analysis/findings/findings.h"

#include <ctype.h>

#include "analysis/experiments.h"
#include "analysis/profile.h"
#include "base/secrets.h"
#include "base/text.h"
#include "format/command.h"

/* Less than either is within the noise of one run. */
#define LEAST_GAIN_SHARE 0.03
#define LEAST_GAIN_NS (10 * NS_PER_MS)
/* The cost of probes is an estimate, which must leave the program some time. */
#define MOST_PROBE_SHARE 0.95

static void finding_free(struct finding *finding)
{
    free(finding->subject);
    free(finding->text);
    free(finding->next);
    free(finding->next_gives);
    vec_free(&finding->ranks);
    vec_free(&finding->evidence);
}

uint64_t findings_busy_ns(const struct profile *profile)
{
    return MAX(MAX(profile_cpu_ns(profile), profile->sampled_cpu_ns), profile->wall_ns);
}

uint64_t findings_wall_ns(const struct profile *profile)
{
    double busy_ns = (double)MAX(findings_busy_ns(profile), 1);
    double probed = MIN((double)profile->probe_ns / busy_ns, MOST_PROBE_SHARE);

    return profile->wall_ns - (uint64_t)((double)profile->wall_ns * probed);
}

bool finding_is_worth_telling(const struct profile *profile, uint64_t gain_ns)
{
    return gain_ns >= LEAST_GAIN_NS &&
           (double)gain_ns >= LEAST_GAIN_SHARE * (double)findings_wall_ns(profile);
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

/* A recording holds only the start of a very long command, and none of its secrets. */
static bool is_whole(const text_vec *command)
{
    size_t size = 0;

    vec_each (word, command) {
        if (strstr(*word, SECRET_MASK))
            return false;
        size += strlen(*word) + 1;
    }
    return size < RECORDED_COMMAND_SIZE - 1;
}

void finding_suggest_run(struct finding *finding, const struct profile *profile, const char *flag,
                         const char *gives)
{
    const struct launch *launch = profile->outcome;

    if (!launch)
        return;

    char *flags = text_of_command(&(text_vec){(char *[]){(char *)flag}, flag != NULL, 0});
    char *command = is_whole(&launch->command) ? text_of_command(&launch->command)
                                               : must_strdup("YOUR_COMMAND");
    char launcher[32] = "";
    if (launch->rank >= 0)
        snprintf(launcher, sizeof(launcher), "mpirun -n %u ", count_ranks(profile->run));
    finding->next = must_format("%ssonde run %s%s-- %s", launcher, flags, flag ? " " : "", command);
    finding->next_gives = must_strdup(gives);
    free(flags);
    free(command);
}

/* Patterns go by a function's name without its parameters. NULL if that leaves nothing. */
static char *pattern_of(const char *name)
{
    static const char nameless[] = "(anonymous namespace)";
    size_t length = *name == '<' ? strlen(name) : strcspn(name, "(<");
    VEC(char) escaped = {0};

    while (text_starts_with(name + length, nameless))
        length += strlen(nameless) + strcspn(name + length + strlen(nameless), "(<");
    if (!length)
        return NULL;
    for (size_t i = 0; i < length; i++) {
        if (strchr(".[]{}()*+?|^$\\", name[i]))
            vec_push(&escaped, '\\');
        vec_push(&escaped, name[i]);
    }
    vec_push(&escaped, '\0');

    bool ends_in_word = isalnum((unsigned char)name[length - 1]) || name[length - 1] == '_';
    const char *end = !name[length] ? "$" : ends_in_word ? "\\b" : "";
    char *pattern = must_format("^%s%s", escaped.items, end);
    vec_free(&escaped);
    return pattern;
}

void finding_suggest_timing(struct finding *finding, const struct profile *profile)
{
    vec_each (region, &profile->regions) {
        if (label_is_probed(region->label) && !strcmp(region->label->name, finding->subject)) {
            finding_suggest_view(finding, profile, "lines", finding->subject, "its lines");
            return;
        }
    }

    char *pattern = pattern_of(finding->subject);
    if (!pattern)
        return;

    char *flag = must_format("--functions=%s", pattern);
    finding_suggest_run(finding, profile, flag, "exact call counts");
    free(flag);
    free(pattern);
}

void finding_suggest_view(struct finding *finding, const struct profile *profile, const char *view,
                          const char *function, const char *gives)
{
    char *pattern = function ? pattern_of(function) : NULL;
    char *words[] = {"sonde",      "report", (char *)profile->run->folder, "--view", (char *)view,
                     "--function", pattern};
    char *command = text_of_command(&(text_vec){words, ARRAY_SIZE(words) - (pattern ? 0 : 2), 0});
    char *filter = selection_flags(profile->health.filter ? profile->health.filter : &SELECT_ALL);

    finding->next = must_format("%s%s%s", command, *filter ? " " : "", filter);
    finding->next_gives = must_strdup(gives);
    free(command);
    free(filter);
    free(pattern);
}

char *finding_subject_text(const struct finding *finding)
{
    return finding->line && finding->file
               ? must_format("%s (%s:%u)", finding->subject, basename(finding->file), finding->line)
               : must_strdup(finding->subject);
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
    /* Some of the threads cannot tell what the run would gain. */
    if (profile->health.filter && !selection_has_all_threads(profile->health.filter))
        return findings;
#define FINDING_RULE(name) find_##name(&findings, profile);
#include "analysis/findings/rules.def"
#undef FINDING_RULE
    vec_each (finding, &findings)
        if (!finding->next)
            finding_suggest_view(finding, profile, "top-down", NULL, "where the time goes");
    vec_sort(&findings, compare_findings);
    return findings;
}

void findings_free(finding_vec *findings)
{
    vec_each (finding, findings)
        finding_free(finding);
    vec_free(findings);
}
