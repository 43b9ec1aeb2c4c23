/* The call tree in the text report: the rows that matter. */
#include "export/text/page.h"

#define MOST_ROWS 100
#define LEAST_SHARE 0.005
/* Deeper rows start again from the left, after their depth. */
#define MOST_INDENTS 24
#define MOST_CALLERS 3

static char *callers_of(const struct joint_row *row)
{
    text_vec names = {(char **)row->via.items, MIN(row->via.count, MOST_CALLERS), 0};
    char *list = text_join(&names, ", ");
    char *text = row->via.count ? must_format("  (also via %s%s)", list,
                                              row->via.count > MOST_CALLERS ? ", ..." : "")
                                : must_strdup("");

    free(list);
    return text;
}

static void put_row(const struct page *page, const struct joint_row *row, bool has_sampled_child)
{
    const struct profile *profile = page->profile;
    bool is_sampled = joint_row_is_sampled(row);
    bool is_switched_off = row->label && label_is_switched_off(row->label);
    char *callers = callers_of(row), depth[16] = "", probes[40] = "";

    if (row->depth >= MOST_INDENTS)
        snprintf(depth, sizeof(depth), "[%u] ", row->depth);
    if (profile_knows_probe_cost(profile))
        snprintf(probes, sizeof(probes), " %9s", duration(row->probe_ns).text);
    put_line(
        page, true, "  %9s %5.1f%% %9s%s %12s  %*s%s%s%s%s%s",
        marked(is_sampled, '~', duration(row->total_ns)).text,
        100 * (double)row->total_ns / (double)profile->tree.total_ns,
        marked((is_sampled || has_sampled_child) && row->self_ns, '~', duration(row->self_ns)).text,
        probes,
        row->calls ? marked(is_switched_off, '>', text_of_count(row->calls)).text : "sampled",
        2 * (int)(row->depth % MOST_INDENTS), "", depth, joint_row_name(row),
        row->is_inlined ? " [inlined]" : "", is_switched_off ? " [switched off]" : "", callers);
    free(callers);
}

static bool has_sampled_child(const struct joint_tree *tree, const struct joint_row *row)
{
    const struct joint_row *end = tree->rows.items + tree->rows.count;

    for (const struct joint_row *below = row + 1; below < end && below->depth > row->depth; below++)
        if (below->depth == row->depth + 1 && joint_row_is_sampled(below))
            return true;
    return false;
}

/* Regions take wall time, and samples only CPU time. */
static bool hides_waits(const struct profile *profile)
{
    uint64_t unsampled_ns =
        profile->tree.total_ns - MIN(profile->sampled_cpu_ns, profile->tree.total_ns);

    return !profile->run->has_waits && profile->sampled_cpu_ns &&
           unsampled_ns > profile->sampled_cpu_ns / 4 + 4 * profile->run->sample_period_ns;
}

void text_put_call_tree(const struct page *page)
{
    const struct joint_tree *tree = &page->profile->tree;
    uint64_t left_out = tree->rows_left_out;

    if (!tree->total_ns)
        return;
    fprintf(page->out, "\n  %9s %6s %9s%s %12s  call tree (~ is an estimate from samples)\n",
            "total", "share", "self", profile_knows_probe_cost(page->profile) ? "    probes" : "",
            "calls");
    vec_each (row, &tree->rows) {
        if (row->rank < MOST_ROWS && (double)row->total_ns >= LEAST_SHARE * (double)tree->total_ns)
            put_row(page, row, has_sampled_child(tree, row));
        else
            left_out++;
    }
    if (left_out)
        put_line(page, true, "  and %s smaller; --format json has %s", text_of_count(left_out).text,
                 tree->rows_left_out ? "more" : "them all");
    if (hides_waits(page->profile))
        put_line(page, true,
                 "  a region's self time holds the waits below it; --sample-realtime places them");
}
