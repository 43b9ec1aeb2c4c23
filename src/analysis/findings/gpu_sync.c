/* A wait for the GPU that empties its queue. The cost is the idle time afterwards, not the wait. */
#include "analysis/findings/gpu_finding.h"

/* A host that no longer waits for the GPU may only wait longer for its workers. */
static bool is_hidden_by_workers(const struct profile *profile)
{
    vec_each (row, &profile->gpu_gaps.rows)
        if (row->cause == IDLE_WORKERS && finding_is_worth_telling(profile, row->gain_ns))
            return true;
    return false;
}

void find_gpu_sync(finding_vec *findings, const struct profile *profile)
{
    vec_each (row, &profile->gpu_gaps.rows) {
        if (row->cause != IDLE_SYNC || !row->label)
            continue;

        struct finding finding = gpu_finding_of(profile, "gpu_sync", row);
        char *where = row->place.function ? idle_row_where(row) : must_strdup("the host");

        finding.text = must_format(
            "%s drains the GPU's queue %s %s in %s: wait later or less often%s", where,
            text_of_count(row->sum.count).text, plural(row->sum.count, "time", "times"),
            row->label->name,
            is_hidden_by_workers(profile) ? " (slow workers hide this gain until they are fixed)"
                                          : "");
        vec_push(&finding.evidence, (struct evidence){"calls", (double)row->sum.count});
        vec_push(&finding.evidence, (struct evidence){"wait_s", seconds_of_ns(row->sum.call_ns)});
        if (row->is_near && profile->run->sample_period_ns && !profile->run->has_waits)
            finding_suggest_run(&finding, profile, "--sample-realtime", "the line that waits");
        else
            gpu_finding_suggest(&finding, profile, row->place);
        findings_add(findings, profile, finding);
        free(where);
    }
}
