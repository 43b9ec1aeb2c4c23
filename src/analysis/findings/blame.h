/* For each sampled stack: which frame answers for its time, and what that time costs the run. */
#pragma once

#include "analysis/code_kinds.h"
#include "analysis/findings/findings.h"
#include "analysis/profile.h"

struct charge {
    uint32_t owner;  /* the stack that ends in the frame which answers; 0 if none does */
    uint32_t callee; /* the function of another's that the owner called; 0 if the time is its own */
    enum code_kind kind, state; /* the owner's; and above CODE_OWN if the time is no work */
    uint64_t gain_ns;           /* its part of the most that the owner's function could gain */
};

struct blame {
    const struct profile *profile;
    struct charge *charges; /* by stack */
};

/* The samples that were taken inside a function or a region. */
struct extent {
    bool *has; /* by index in the profile's samples by path */
    uint64_t samples, work_ns, gain_ns;
};

struct blame blame_build(const struct profile *profile);
/* For use before the critical path is known, or where it does not matter. */
struct blame blame_without_gains(const struct profile *profile);
void blame_free(struct blame *blame);

/* Whether the stack was on a CPU, and neither waiting there nor in Sonde. */
bool blame_is_work(const struct blame *blame, uint32_t stack);
/* Of a stack that is an owner. */
uint32_t blame_function(const struct blame *blame, uint32_t owner);
/* The part of a stack's gain that these samples have. */
uint64_t blame_gain_of(const struct blame *blame, const struct path_samples *samples);

/* Inside whatever has the finding's subject as its name, or is called from its line. */
struct extent blame_extent(const struct blame *blame, const struct finding *finding);
/* The part of the extent's time that the run waits for, from 0 to 1. */
double blame_critical_part(const struct blame *blame, const struct extent *extent);

/* Takes the subject, the file and the line from a label. */
struct finding finding_about_label(const struct profile *profile, const char *kind,
                                   const struct label *label);
