/*
 * What to fix first. Each rule is one file that reads a finished profile, and adds a finding only
 * where there is something to gain: a healthy program gets none.
 */
#pragma once

#include "analysis/run.h"

struct profile;

/* A number behind a finding, for scripts. As in the rest of the JSON report, times are seconds. */
struct evidence {
    const char *key; /* a literal, which ends in its unit: "wait_s" */
    double value;
};

/* It owns all but `kind` and `file`. Names are raw: writers make them safe. */
struct finding {
    const char *kind; /* a literal: "rank_imbalance" */
    char *subject;    /* the code to change */
    const char *file; /* where that is; NULL if unknown */
    uint32_t line;
    uint64_t gain_ns; /* the most wall time that fixing it could save */
    char *text;       /* the evidence in one sentence, which names the subject */
    char *next;       /* the command to run next, or NULL */
    char *next_gives; /* what that is for: "exact call counts"; NULL if `next` is */
    id_vec ranks;     /* those at fault, in order */
    VEC(struct evidence) evidence;
    bool has_calling_lines; /* its gain holds the time of the lines that call the subject */
};

typedef VEC(struct finding) finding_vec;

/* The largest gain first. */
finding_vec findings_of(const struct profile *profile);
void findings_free(finding_vec *findings);

/* Whether a gain is large enough to be worth the user's time. */
bool finding_is_worth_telling(const struct profile *profile, uint64_t gain_ns);
/* Takes over the finding, and drops it if it is not worth telling. */
void findings_add(finding_vec *findings, const struct profile *profile, struct finding finding);
/* Sets `next` to the run's command again, under `sonde run` with this flag, or NULL. */
void finding_suggest_run(struct finding *finding, const struct profile *profile, const char *flag,
                         const char *gives);
/* The same, with probes on the function that is its subject; or its lines, if it had them. */
void finding_suggest_timing(struct finding *finding, const struct profile *profile);
/* Sets `next` to a view of this run, with a focus on the function of that name, or NULL. */
void finding_suggest_view(struct finding *finding, const struct profile *profile, const char *view,
                          const char *function, const char *gives);
/* The subject, and its place if that is known: "solve (grid.c:40)". Allocated. */
char *finding_subject_text(const struct finding *finding);
/* The CPU time of all threads, or the wall time if that is more. */
uint64_t findings_busy_ns(const struct profile *profile);
/* The run's wall time, less what probes are known to have added. */
uint64_t findings_wall_ns(const struct profile *profile);

#define FINDING_RULE(name) void find_##name(finding_vec *findings, const struct profile *profile);
#include "analysis/findings/rules.def"
#undef FINDING_RULE
