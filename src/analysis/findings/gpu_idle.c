/* A GPU that has nothing to do because the host is busy, is waiting, or launches too little. */
#include "analysis/findings/gpu_finding.h"

static void describe_launches(struct finding *finding, const struct profile *profile,
                              const struct idle_row *row, const char *where)
{
    uint64_t count = MAX(row->sum.count, 1);

    finding->text = must_format(
        "the GPU is launch-bound, most of all by %s: %s launches take %s each and run for %s; "
        "fuse them or use a graph",
        where, text_of_count(count).text, gpu_duration(row->sum.call_ns / count).text,
        gpu_duration(row->sum.work_ns / count).text);
    vec_push(&finding->evidence, (struct evidence){"launches", (double)count});
    vec_push(&finding->evidence, (struct evidence){"launch_s", seconds_of_ns(row->sum.call_ns)});
    vec_push(&finding->evidence, (struct evidence){"work_s", seconds_of_ns(row->sum.work_ns)});
    gpu_finding_suggest(finding, profile, row->place);
}

static void describe_wait(struct finding *finding, const struct profile *profile,
                          const struct idle_row *row, const char *where)
{
    char *worker = row->worker.function ? code_place_text(row->worker) : NULL;

    finding->text = worker ? must_format("the GPU idles while %s waits for workers that are in %s",
                                         where, worker)
                           : must_format("the GPU idles while %s waits off the CPU", where);
    vec_push(&finding->evidence, (struct evidence){"gaps", (double)row->sum.count});
    if (row->is_near && !profile->run->has_waits)
        finding_suggest_run(finding, profile, "--sample-realtime", "the line that waits");
    else
        gpu_finding_suggest(finding, profile, worker ? row->worker : row->place);
    free(worker);
}

static bool is_fault(const struct profile *profile, const struct idle_row *row)
{
    /* One long gap in which nothing was seen may be a pause in the recording. */
    if (row->is_near && !row->worker.function && row->sum.longest_ns > row->sum.idle_ns / 2)
        return false;
    return (row->place.function || row->label) && finding_is_worth_telling(profile, row->gain_ns);
}

static void add_finding(finding_vec *findings, const struct profile *profile,
                        const struct idle_row *row)
{
    struct finding finding = gpu_finding_of(profile, "gpu_idle", row);
    char *where = idle_row_where(row);

    if (row->cause == IDLE_LAUNCHES) {
        describe_launches(&finding, profile, row, where);
    } else if (row->cause == IDLE_WORKERS || row->cause == IDLE_WAITING) {
        describe_wait(&finding, profile, row, where);
    } else {
        finding.text = must_format("the GPU idles while the CPU is in %s", where);
        gpu_finding_suggest(&finding, profile, row->is_near ? (struct code_place){0} : row->place);
    }
    if (profile->health.events_lost) {
        char *text = must_format("%s (events were lost, and lost work looks idle)", finding.text);

        free(finding.text);
        finding.text = text;
    }
    findings_add(findings, profile, finding);
    free(where);
}

/* One fix serves all the small launches, or all the lines of a function. 0 if it is not ours. */
static uint64_t group_of(const struct profile *profile, const struct idle_row *row)
{
    switch (row->cause) {
    case IDLE_LAUNCHES:
        return map_pair(row->cause, 0);
    case IDLE_CPU:
        return row->place.function
                   ? map_pair(row->cause,
                              (uint32_t)(row->place.function - profile->run->functions.items))
                   : 0;
    case IDLE_WORKERS:
    case IDLE_WAITING:
    case IDLE_UNSAMPLED:
        return map_pair(row->cause, (uint32_t)(row - profile->gpu_gaps.rows.items));
    default:
        return 0;
    }
}

void find_gpu_idle(finding_vec *findings, const struct profile *profile)
{
    VEC(struct idle_row) groups = {0};
    struct map links = {0};

    /* A group is named after its first row, which is its largest. */
    vec_each (row, &profile->gpu_gaps.rows) {
        uint64_t key = group_of(profile, row);
        uint32_t link = map_get(&links, key);

        if (link) {
            struct idle_row *group = vec_at(&groups, link - 1);

            idle_amounts_add(&group->sum, &row->sum);
            group->gain_ns += row->gain_ns;
        } else if (key) {
            map_put(&links, key, 1 + (uint32_t)vec_push(&groups, *row));
        }
    }
    vec_each (group, &groups)
        if (is_fault(profile, group))
            add_finding(findings, profile, group);
    vec_free(&groups);
    map_free(&links);
}
