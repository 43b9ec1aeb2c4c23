/* Copies of host memory that is not pinned, which are slow and hold the host back. */
#include "analysis/findings/gpu_finding.h"

void find_pageable_copy(finding_vec *findings, const struct profile *profile)
{
    vec_each (row, &profile->gpu_gaps.rows) {
        if (row->cause != IDLE_PAGEABLE || !row->label)
            continue;

        struct finding finding = gpu_finding_of(profile, "pageable_copy", row);
        double rate = (double)row->sum.bytes / seconds_of_ns(MAX(row->sum.work_ns, 1));
        char *where = idle_row_where(row);
        /* A plain copy blocks with any memory. */
        bool is_async = strstr(row->label->name, "Async");

        finding.text = must_format(
            "%s copies %s of pageable memory at %s/s, and blocks for %s: pin it%s", where,
            text_of_size((double)row->sum.bytes).text, text_of_size(rate).text,
            gpu_duration(row->sum.call_ns).text, is_async ? "" : ", and copy asynchronously");
        vec_push(&finding.evidence, (struct evidence){"copies", (double)row->sum.count});
        vec_push(&finding.evidence, (struct evidence){"bytes", (double)row->sum.bytes});
        vec_push(&finding.evidence, (struct evidence){"bytes_per_s", rate});
        vec_push(&finding.evidence, (struct evidence){"wait_s", seconds_of_ns(row->sum.call_ns)});
        gpu_finding_suggest(&finding, profile, row->place);
        findings_add(findings, profile, finding);
        free(where);
    }
}
