/* The report's lines about the hardware counters of GPUs. */
#include <math.h>

#include "analysis/counter_sets.h"
#include "export/text/page.h"

#define SERIALISED "kernels ran one at a time to be counted, which changes their times"

static struct short_text number_text(double value)
{
    struct short_text text = {"-"};

    if (value >= 0 && value < 1e15 && (value >= 1e4 || value == floor(value)))
        return text_of_count((uint64_t)round(value));
    if (isfinite(value))
        snprintf(text.text, sizeof(text.text), "%.5g", value);
    return text;
}

/* `remark` follows the name. */
static void put_column(const struct page *page, struct counter_totals *totals, size_t index,
                       bool is_estimate, const char *remark)
{
    const struct column *column = &totals->of->set.columns[index];
    struct formula_result result = counter_totals_value(totals, index);
    bool is_known = isfinite(result.value);
    bool has_note = totals->of->why_unavailable && counter_totals_withhold(totals, index);
    bool shows_unit = *column->unit && !strchr(column->name, '[');

    is_estimate &= is_known && column->kind != COLUMN_CONSTANT;
    put_line(page, is_known, "  %21s  %s%s%s%s%s%s%s",
             marked(is_estimate, '~', number_text(result.value)).text, column->name,
             shows_unit ? " [" : "", shows_unit ? column->unit : "", shows_unit ? "]" : "",
             is_known && column->kind == COLUMN_LEVEL ? " (mean)" : "",
             is_known   ? remark
             : has_note ? ": unavailable"
                        : ": unavailable, because ",
             is_known || has_note ? "" : result.why);
}

void text_put_kernel_counters(const struct page *page, const struct work_total *kernel)
{
    vec_each (counts, &kernel->counts) {
        const struct run_counter_set *set = counts->totals.of;

        for (size_t i = 0; i < set->set.column_count; i++)
            if (set->set.columns[i].uses & USE_KERNELS)
                put_column(page, &counts->totals, i, counter_set_is_estimated(set), "");
        if (counts->calls && counts->calls < kernel->times.count)
            put_line(page, false, "  %21s  (from %s of the calls)", "",
                     text_of_count(counts->calls).text);
        if (counts->short_calls && !set->why_unavailable)
            put_line(page, false, "  %21s  (rough: %s %s shorter than the interval)", "",
                     text_of_count(counts->short_calls).text,
                     plural(counts->short_calls, "call was", "calls were"));
    }
}

/* The first selected set with that use and that kind of source. */
static const struct counter_totals *find_set(const struct profile *profile, uint32_t uses,
                                             bool is_of_device)
{
    vec_each (totals, &profile->gpu.counters.sets)
        if (totals->of->uses & uses && counter_set_is_estimated(totals->of) == is_of_device)
            return totals;
    return NULL;
}

void text_put_kernel_caveats(const struct page *page)
{
    const struct counter_totals *estimated = find_set(page->profile, USE_KERNELS, true);

    if (estimated && estimated->samples)
        put_line(page, false,
                 "  ~ is an estimate: the GPU was read every %s, and each reading is shared among "
                 "its kernels by their time",
                 duration(counter_totals_interval_ns(estimated)).text);
    if (find_set(page->profile, UINT32_MAX, false))
        put_line(page, false, "  " SERIALISED);
}

static char *sampling_text(const struct counter_totals *totals)
{
    char cycles[64] = "";

    if (totals->of->set.interval_cycles)
        snprintf(cycles, sizeof(cycles), " (%s cycles)",
                 text_of_count(totals->of->set.interval_cycles).text);
    return must_format("%s %s%s%s%s, %s lost", text_of_count(totals->samples).text,
                       plural(totals->samples, "sample", "samples"), totals->samples ? " of " : "",
                       totals->samples ? duration(counter_totals_interval_ns(totals)).text : "",
                       cycles,
                       totals->lost_samples ? text_of_count(totals->lost_samples).text : "none");
}

static void put_set(const struct page *page, struct counter_totals *totals)
{
    const struct run *run = page->profile->run;
    const struct run_counter_set *set = totals->of;
    const struct gpu *gpu = &run->gpus.items[set->gpu - 1];
    bool has_hosts = run->parts.count > 1;
    char *sampling = sampling_text(totals), owner[48] = "";

    if (set->process)
        snprintf(owner, sizeof(owner), " in the kernels of process %d",
                 run->processes.items[set->process - 1].pid);
    fputc('\n', page->out);
    put_line(page, true, "  %21s  %s%scounters of GPU %u%s%s%s: %s", "total", set->set.group,
             *set->set.group ? " " : "", gpu->index, has_hosts ? " of " : "",
             has_hosts ? gpu->host : "", owner, sampling);
    free(sampling);
    for (size_t i = 0; i < set->set.column_count; i++)
        if (set->set.columns[i].uses & (USE_TOTALS | USE_STREAM))
            put_column(page, totals, i, false,
                       totals->lost_samples && set->set.columns[i].kind != COLUMN_CONSTANT
                           ? ", without the lost samples"
                           : "");
}

void text_put_counter_sets(const struct page *page)
{
    size_t count = 0;

    vec_each (totals, &page->profile->gpu.counters.sets)
        if (totals->of->uses & (USE_TOTALS | USE_STREAM) && count++ < REPORT_ROWS)
            put_set(page, totals);
    put_remainder(page, REPORT_ROWS, count);
}

bool text_has_counter_summary(const struct profile *profile)
{
    return profile->gpu.counters.sets.count;
}

void text_put_counter_summary(const struct page *page)
{
    if (text_has_counter_summary(page->profile))
        put_line(page, false, "  `sonde report` shows the GPU counters%s",
                 find_set(page->profile, UINT32_MAX, false) ? "; " SERIALISED : "");
}
