/* A comparison for people: the verdict, its causes, and the largest changes. */
#include <math.h>

#include "base/text.h"
#include "export/diff/formats.h"

#define ROWS 12
#define NAME_COLUMNS 100
/* A larger change reads better as a factor, and would not fit its column. */
#define MOST_PERCENT 10000

static struct short_text time_text(double seconds)
{
    return seconds > 0 ? text_of_duration(seconds) : (struct short_text){"-"};
}

static struct short_text delta_text(double seconds)
{
    struct short_text text = {"0"};

    if (fabs(seconds) >= 1e-9)
        snprintf(text.text, sizeof(text.text), "%c%.30s", seconds < 0 ? '-' : '+',
                 text_of_duration(fabs(seconds)).text);
    return text;
}

static struct short_text share_text(const struct change *change)
{
    struct short_text text = {""};
    double percent = 100 * change_share(change, change->delta);

    if (!(change->mean[SIDE_A] > 0))
        return change->delta > change->mean[SIDE_B] / 2 ? (struct short_text){"new"} : text;
    if (percent >= MOST_PERCENT)
        snprintf(text.text, sizeof(text.text), percent < 1e7 ? "%.0fx" : "%.0ex",
                 1 + percent / 100);
    else
        snprintf(text.text, sizeof(text.text), fabs(percent) < 99.95 ? "%+.1f%%" : "%+.0f%%",
                 percent);
    return text;
}

/* Allocated: `+10.2% ± 1.1%`. */
static char *estimate_text(const struct change *change)
{
    if (isnan(change->margin))
        return must_strdup(share_text(change).text);
    return must_format("%s ± %.1f%%", share_text(change).text,
                       100 * change_share(change, change->margin));
}

static char *headline(const struct diff *diff)
{
    static const char *const forms[][2] = {[DIFF_UNCHANGED] = {"No regression", "below"},
                                           [DIFF_FASTER] = {"No regression, B is faster", "below"},
                                           [DIFF_INCONCLUSIVE] = {"No regression shown", "below"},
                                           [DIFF_REGRESSION] = {"Regression", "above"}};
    bool is_noisy =
        diff->verdict == DIFF_INCONCLUSIVE && (diff->knows_noise || diff->blames_machine);
    char *estimate = estimate_text(diff->is_judged_by_cpu ? &diff->cpu : &diff->wall);
    char *line =
        must_format("%s: %s time %s, %s the limit of %g%%.", forms[diff->verdict][0],
                    diff->is_judged_by_cpu ? "CPU" : "wall", estimate,
                    is_noisy ? "too noisy for" : forms[diff->verdict][1], 100 * diff->limit);

    free(estimate);
    return line;
}

static char *cause_line(const struct diff *diff, const struct diff_item *item)
{
    char *place =
        item->file ? must_format(" (%s:%u)", basename(item->file), item->line) : must_strdup("");
    char *line = must_format(
        "  %s %s%s: %s a run (%s)%s", diff_kind_name(item->kind), item->name, place,
        delta_text(item->change.delta).text, share_text(&item->change).text,
        diff->knows_noise && !item->change.is_significant ? ", though within its noise" : "");

    free(place);
    return line;
}

text_vec diff_verdict_lines(const struct diff *diff)
{
    text_vec lines = {0};

    vec_push(&lines, headline(diff));
    if (diff->caller)
        vec_push(&lines, must_format("  function %s, with what it calls: %s a run (%s)",
                                     diff->caller->name, delta_text(diff->caller_change.delta).text,
                                     share_text(&diff->caller_change).text));
    vec_each (cause, &diff->causes)
        vec_push(&lines, cause_line(diff, &diff->items.items[*cause]));
    if (diff->verdict == DIFF_REGRESSION && !diff->is_judged_by_cpu &&
        diff->cpu.delta < diff->wall.delta / 2)
        vec_push(&lines, must_strdup("Most of it is not CPU time: B waits longer, or the machine "
                                     "was busier. Record with --sample-realtime to see waits."));
    if (diff->is_judged_by_cpu)
        vec_push(&lines, must_strdup("Wall time was too noisy to tell, so CPU time decided."));
    if (diff->blames_machine)
        vec_push(&lines,
                 must_strdup("B spent the extra time waiting for a CPU that other jobs had. "
                             "Record both sides again, in turns."));
    if (!diff->knows_noise)
        vec_push(&lines, must_strdup("With one run a side, Sonde cannot know the noise, so this is "
                                     "the plain difference. Record five runs a side."));
    if (diff->runs_needed == DIFF_MOST_RUNS_ADVISED)
        vec_push(&lines, must_strdup("More runs would hardly settle it: raise --fail-above, or "
                                     "record longer runs on a quieter machine."));
    else if (diff->runs_needed)
        vec_push(&lines, must_format("About %zu runs a side should settle it, or fewer on a "
                                     "quieter machine.",
                                     diff->runs_needed));
    return lines;
}

static void put_whole(const char *what, const struct change *change, FILE *out)
{
    char *estimate = estimate_text(change);

    if (isnan(change->delta))
        text_print_line(out, "%-5s unavailable, because a run did not record it", what);
    else
        text_print_line(out, "%-5s %9s %9s  %s", what, time_text(change->mean[SIDE_A]).text,
                        time_text(change->mean[SIDE_B]).text, estimate);
    free(estimate);
}

static char *remark_of(const struct diff *diff, const struct diff_item *item)
{
    double a = diff_mean(diff, item->calls, SIDE_A), b = diff_mean(diff, item->calls, SIDE_B);

    if (fabs(item->moved) > diff->sample_period)
        return must_format("  (besides %s that only moved, as by inlining)",
                           delta_text(item->moved).text);
    if (fabs(b - a) > 0.01 * a && fabs(b - a) >= 1)
        return must_format("  (%.0f calls, from %.0f)", b, a);
    return must_strdup("");
}

static void put_row(const struct diff *diff, const struct diff_item *item, FILE *out)
{
    const struct change *change = &item->change;
    char *name = text_for_terminal(item->name), *remark = remark_of(diff, item);

    text_shorten(name, NAME_COLUMNS);
    fprintf(out, "%c %9s %9s %10s %7s %9s  %s%s\n", change->is_significant ? '*' : ' ',
            time_text(change->mean[SIDE_A]).text, time_text(change->mean[SIDE_B]).text,
            delta_text(change->delta).text, share_text(change).text, time_text(change->margin).text,
            name, remark);
    free(name);
    free(remark);
}

static void put_table(const struct diff *diff, enum diff_kind kind, FILE *out)
{
    size_t rows = 0;

    vec_each (index, &diff->ranking) {
        const struct diff_item *item = &diff->items.items[*index];

        if (item->kind != kind || !(item->change.mean[SIDE_A] + item->change.mean[SIDE_B] > 0))
            continue;
        if (!rows)
            fprintf(out, "\n  %9s %9s %10s %7s %9s  %s\n", "self in A", "self in B", "change", "",
                    "noise", diff_kind_name(kind));
        if (rows++ < ROWS)
            put_row(diff, item, out);
    }
    if (rows > ROWS)
        fprintf(out, "  and %s more; --format json has them all\n",
                text_of_count(rows - ROWS).text);
}

void export_diff_text(const struct diff *diff, FILE *out)
{
    text_vec lines = diff_verdict_lines(diff);
    bool has_marks = false;

    vec_each (line, &lines)
        text_print_line(out, "%s", *line);
    text_vec_free(&lines);
    vec_each (warning, &diff->warnings)
        text_print_line(out, "Warning: %s", *warning);
    fputc('\n', out);
    for (int index = 0; index < SIDES; index++) {
        const struct diff_side *side = &diff->sides[index];

        text_print_line(out, "%c: %s, %zu %s", side_letter(index), side->place, side->used,
                        plural(side->used, "run", "runs"));
    }
    fprintf(out, "\n%15s %9s  change\n", "A", "B");
    put_whole("wall", &diff->wall, out);
    put_whole("CPU", &diff->cpu, out);
    for (enum diff_kind kind = 0; kind < DIFF_KINDS; kind++)
        put_table(diff, kind, out);
    vec_each (item, &diff->items)
        has_marks |= item->change.is_significant;
    if (has_marks)
        fputs("\n* beyond the noise, allowing for how many were compared\n", out);
}
