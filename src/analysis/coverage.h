/* Which of the functions and blocks that have coverage probes were reached, and how often. */
#pragma once

#include "analysis/run.h"

struct covered_site {
    const struct label *label;
    uint64_t count;
};

/* Of `possible` things, `covered` have a site that was reached. */
struct coverage_share {
    size_t covered, possible;
};

struct code_coverage {
    VEC(struct covered_site) sites; /* the most passed first; empty if the run has none */
    struct coverage_share code, modules, functions;
};

/* `passes` are by label. */
void coverage_build(struct code_coverage *coverage, const struct run *run, const uint64_t *passes);
/* As to rocprof-sys: the source file, or else the binary's name. */
const char *coverage_module_of(const struct site *site);

static inline double coverage_fraction(struct coverage_share share)
{
    return (double)share.covered / (double)share.possible;
}
