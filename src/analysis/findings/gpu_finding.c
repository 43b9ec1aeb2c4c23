#include "analysis/findings/gpu_finding.h"

struct finding gpu_finding_of(const struct profile *profile, const char *kind,
                              const struct idle_row *row)
{
    const char *subject = row->place.function ? row->place.function->name
                          : row->label        ? row->label->name
                                              : "[unknown]";
    struct finding finding = {kind, must_strdup(subject), row->place.file, row->place.line,
                              .gain_ns = MIN(row->gain_ns, profile->wall_ns)};

    vec_push(&finding.evidence, (struct evidence){"idle_s", seconds_of_ns(row->sum.idle_ns)});
    vec_push(&finding.evidence,
             (struct evidence){"share_of_idle", (double)row->sum.idle_ns /
                                                    (double)MAX(profile->gpu_gaps.idle_ns, 1)});
    return finding;
}

void gpu_finding_suggest(struct finding *finding, const struct profile *profile,
                         struct code_place place)
{
    if (place.function)
        finding_suggest_view(finding, profile, "lines", place.function->name, "its lines");
    else if (!profile->run->sample_period_ns)
        finding_suggest_run(finding, profile, "--cpu=250", "the line");
    else
        finding_suggest_run(finding, profile, "--gpu-launch-stacks", "the line");
}
