#include "recorder/causal/excuses.h"

#include "base/clock.h"
#include "base/text.h"

/* An end-to-end experiment is short of its name if it missed more than this part of the samples. */
#define MISSED_SHARE 10

static const struct mapped_module *busiest_module(const struct candidates *candidates,
                                                  bool must_be_in_scope)
{
    const struct mapped_module *most = NULL;

    vec_each (module, &candidates->modules)
        if ((module->is_in_scope || !must_be_in_scope) &&
            (!most || module->leaf_samples > most->leaf_samples))
            most = module;
    return most;
}

static void note_empty_scope(struct lab *lab)
{
    const struct candidates *candidates = &lab->candidates;
    const struct mapped_module *allowed = busiest_module(candidates, true),
                               *busiest = busiest_module(candidates, false);
    const char *fix;
    char *why;

    if (!allowed) {
        why = must_format("no sample was in scope, as no binary that ran is; most were in %s",
                          busiest ? busiest->path : "code that has no file");
        fix = "widen CAUSAL_BINARY_SCOPE, or narrow CAUSAL_BINARY_EXCLUDE";
    } else if (!allowed->symbols) {
        why = must_format("no sample was in scope, as %s could not be read", allowed->path);
        fix = "leave it in place until the run ends";
    } else if (!allowed->has_lines && candidates->kind == CANDIDATE_LINE) {
        why = must_format("%s has no line information", allowed->path);
        fix = "build it with -g, or set CAUSAL_MODE=function";
    } else if (!allowed->has_lines && candidates->scope.sources.only.regexes.count) {
        why = must_format("%s has no line information for CAUSAL_SOURCE_SCOPE to match",
                          allowed->path);
        fix = "build it with -g, or use CAUSAL_FUNCTION_SCOPE";
    } else {
        why = must_format("no sample was in scope, as no function or line that ran in %s is",
                          allowed->path);
        fix = "widen CAUSAL_FUNCTION_SCOPE and CAUSAL_SOURCE_SCOPE, narrow their excludes, or set "
              "CAUSAL_FUNCTION_EXCLUDE_DEFAULTS=false";
    }
    mailbox_send_note(&lab->mailbox, why, fix);
    free(why);
}

static void note_short_run(struct lab *lab)
{
    uint64_t most = 0;

    for (size_t i = 0; i < lab->now.point_count; i++)
        most = MAX(most, lab_progress(lab, &lab->now, i));

    char *why = must_format(
        "none could finish in %s, with %s %s to the busiest progress point",
        text_of_duration(seconds_of_ns(MIN(lab->end_ns, lab->closes_ns) - lab->opens_ns)).text,
        text_of_count(most).text, plural(most, "visit", "visits"));
    mailbox_send_note(&lab->mailbox, why,
                      "run for longer, put a progress point where it is passed more often, or set "
                      "CAUSAL_END_TO_END");
    free(why);
}

static void note_missed_samples(struct lab *lab)
{
    const struct candidate *candidate = &lab->candidates.all.items[lab->selection.candidate];
    uint64_t missed = candidate->samples - MIN(candidate->samples, lab->now.selected_samples);

    if (!lab->selection.speedup || missed * MISSED_SHARE <= candidate->samples)
        return;

    char *why = must_format("the gain of %s is too low, as %s of its %s samples came while it was "
                            "not selected",
                            candidate->function, text_of_count(missed).text,
                            text_of_count(candidate->samples).text);
    mailbox_send_note(&lab->mailbox, why,
                      "run for longer, name it in CAUSAL_FUNCTION_SCOPE, and set no CAUSAL_DELAY "
                      "or CAUSAL_DURATION");
    free(why);
}

void excuses_note(struct lab *lab)
{
    bool lacks_points = !lab->is_end_to_end && !lab->now.point_count;

    if (lab->experiment_count) {
        if (lab->is_end_to_end)
            note_missed_samples(lab);
        return;
    }
    if (lacks_points)
        mailbox_send_note(&lab->mailbox, "the program reached no progress point",
                          "call sonde_progress where a unit of work ends, name a function with "
                          "--progress, or set CAUSAL_END_TO_END");
    if (!lab->candidates.samples)
        mailbox_send_note(&lab->mailbox,
                          "there were no samples, as the program used too little CPU",
                          "give it more work; time spent waiting cannot be sped up");
    else if (!lab->candidates.samples_in_scope)
        note_empty_scope(lab);
    else if (lab->end_ns <= lab->opens_ns)
        mailbox_send_note(&lab->mailbox, "the program ended before they were to start",
                          "lower CAUSAL_DELAY");
    else if (lab->is_end_to_end)
        mailbox_send_note(&lab->mailbox, "the time was over before code in scope could be selected",
                          "run for longer");
    else if (!lacks_points)
        note_short_run(lab);
}
