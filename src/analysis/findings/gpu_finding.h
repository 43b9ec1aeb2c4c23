/* What the rules about GPUs share. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/profile.h"
#include "base/clock.h"
#include "base/text.h"

/* With its subject, place, gain and the evidence that all have, but no text or next command. */
struct finding gpu_finding_of(const struct profile *profile, const char *kind,
                              const struct idle_row *row);
/* Suggests a run that would find the line, or else a report of what the place's function does. */
void gpu_finding_suggest(struct finding *finding, const struct profile *profile,
                         struct code_place place);

static inline struct short_text gpu_duration(uint64_t ns)
{
    return text_of_duration(seconds_of_ns(ns));
}
