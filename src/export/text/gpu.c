/* The report's tables of GPUs and their work. */
#include <math.h>

#include "analysis/gpus.h"
#include "analysis/spill.h"
#include "export/text/page.h"

#define SUMMARY_GPUS 2
#define IDLE_ROWS 12
#define LEAST_IDLE_PART 1000
#define STACK_ROWS 10
#define STACK_FRAMES 24

static struct short_text size_text(uint64_t bytes)
{
    return bytes ? text_of_size((double)bytes) : (struct short_text){"-"};
}

static struct short_text rate_text(uint64_t bytes, uint64_t ns)
{
    struct short_text text = {"-"};

    if (bytes && ns)
        snprintf(text.text, sizeof(text.text), "%.20s/s",
                 text_of_size((double)bytes / seconds_of_ns(ns)).text);
    return text;
}

static struct short_text value_text(const struct label *label, double value)
{
    struct short_text text = {"-"};

    if (isfinite(value) && value >= 0 && !strcmp(label->unit, "bytes"))
        return text_of_size(value);
    if (isfinite(value))
        snprintf(text.text, sizeof(text.text), fabs(value) < 1e4 ? "%.4g %.8s" : "%.0f %.8s", value,
                 label->unit);
    return text;
}

static char *work_text(const struct profile *profile, const struct gpu_total *total)
{
    uint64_t kernels = total->kernels.calls, copies = total->copies.calls;
    double share = 100 * (double)total->busy_ns / (double)MAX(profile->wall_ns, 1);

    if (!kernels && !copies)
        return must_strdup("no work recorded");

    char *busy =
        !total->knows_busy
            ? must_strdup("busy time unknown without a timeline")
            : must_format("busy %s%s (%s of %s)", total->cover.is_lower_bound ? "at least " : "",
                          duration(total->busy_ns).text, percent(share).text,
                          profile->health.filter ? "this part" : "the run");
    char *text = must_format("%s, %s %s, %s %s", busy, text_of_count(kernels).text,
                             plural(kernels, "kernel", "kernels"), text_of_count(copies).text,
                             plural(copies, "copy", "copies"));
    free(busy);
    return text;
}

static void put_gpu(const struct page *page, const struct gpu_total *total)
{
    const struct gpu *gpu = total->gpu;
    bool has_hosts = page->profile->run->parts.count > 1;
    char *work = work_text(page->profile, total), energy[48] = "", span[64] = "";

    /* One reading measures nothing. */
    if (isfinite(total->energy_j) && total->energy_ns)
        snprintf(energy, sizeof(energy), total->energy_j < 1e3 ? ", %.3g J" : ", %.0f J",
                 total->energy_j);
    /* Unless it is asked for, polling starts when the GPU is first used. */
    if (*energy)
        snprintf(span, sizeof(span), " in %s", duration(total->energy_ns).text);
    put_line(page, true, "  GPU %u%s%s%s%s%s%s: %s%s%s", gpu->index, has_hosts ? " of " : "",
             has_hosts ? gpu->host : "", *gpu->name ? ", " : "", gpu->name, gpu->pci ? " at " : "",
             gpu_address(gpu).text, work, energy, span);
    free(work);
    if (page->is_summary || !total->metrics.count)
        return;
    fprintf(page->out, "  %12s %12s %12s %12s  metric\n", "mean", "min", "max", "last");
    vec_each (metric, &total->metrics)
        put_line(page, true, "  %12s %12s %12s %12s  %s",
                 value_text(metric->label, metric->mean).text,
                 value_text(metric->label, metric->least).text,
                 value_text(metric->label, metric->most).text,
                 value_text(metric->label, metric->last).text, metric->label->name);
}

static bool is_in_summary(const struct profile *profile, const struct gpu_total *total)
{
    /* Idle GPUs must not take the lines of those that did the work. */
    if (profile->gpu.kernels.count || profile->gpu.copies.count)
        return total->kernels.calls || total->copies.calls;
    return total->metrics.count || isfinite(total->energy_j);
}

size_t text_gpu_summary_lines(const struct profile *profile)
{
    size_t count = 0;

    vec_each (total, &profile->gpu.gpus)
        count += is_in_summary(profile, total);
    return MIN(count, SUMMARY_GPUS) + text_has_counter_summary(profile);
}

void text_put_gpu_summary(const struct page *page)
{
    size_t shown = 0;

    vec_each (total, &page->profile->gpu.gpus)
        if (is_in_summary(page->profile, total) && shown++ < SUMMARY_GPUS)
            put_gpu(page, total);
    text_put_counter_summary(page);
}

static struct short_text extent_text(const uint32_t extent[3])
{
    struct short_text text;
    char *whole = extent[2] > 1   ? must_format("%ux%ux%u", extent[0], extent[1], extent[2])
                  : extent[1] > 1 ? must_format("%ux%u", extent[0], extent[1])
                                  : must_format("%u", extent[0]);

    snprintf(text.text, sizeof(text.text), "%s", whole);
    free(whole);
    return text;
}

static char *times_text(const struct tally *times)
{
    return must_format("%9s %11s %9s %9s %9s", duration((uint64_t)times->sum).text,
                       text_of_count(times->count).text,
                       duration((uint64_t)times->sum / MAX(times->count, 1)).text,
                       duration((uint64_t)times->min).text, duration((uint64_t)times->max).text);
}

static void put_heading(const struct page *page, const char *first, const char *second,
                        const char *title)
{
    fprintf(page->out, "\n  %9s %11s %9s %9s %9s %12s %12s  %s\n", "total", "calls", "mean", "min",
            "max", first, second, title);
}

static void put_kernels(const struct page *page, const work_totals *kernels)
{
    if (kernels->count)
        put_heading(page, "grid", "block", "GPU kernel");
    for (size_t i = 0; i < MIN(kernels->count, REPORT_ROWS); i++) {
        const struct work_total *total = &kernels->items[i];
        const struct shape *shape = total->shapes.count ? total->shapes.items[0].shape : NULL;
        char *times = times_text(&total->times), others[48] = "";

        if (total->shapes.count > 1)
            snprintf(others, sizeof(others), "[%zu shapes] ", total->shapes.count);
        put_line(page, true, "  %s %12s %12s  %s%s", times,
                 shape ? extent_text(shape->size.grid).text : "-",
                 shape ? extent_text(shape->size.block).text : "-", others, total->label->name);
        free(times);
        text_put_kernel_counters(page, total);
    }
    put_remainder(page, REPORT_ROWS, kernels->count);
    if (kernels->count)
        text_put_kernel_caveats(page);
}

static void put_transfer(const struct page *page, const struct work_total *total, const char *last)
{
    char *times = times_text(&total->times);

    put_line(page, true, "  %s %12s %12s  %s", times, size_text(total->bytes).text, last,
             total->label->name);
    free(times);
}

static void put_transfers(const struct page *page)
{
    const struct gpu_profile *gpu = &page->profile->gpu;
    bool has_collectives = false;

    if (gpu->copies.count)
        put_heading(page, "bytes", "bandwidth", "GPU copy");
    vec_each (copy, &gpu->copies)
        put_transfer(page, copy, rate_text(copy->bytes, (uint64_t)copy->times.sum).text);
    if (gpu->allocations.count)
        put_heading(page, "bytes", "operation", "GPU memory");
    vec_each (total, &gpu->allocations)
        put_transfer(page, total, total->operation ? gpu_operation_name(total->operation) : "-");
    vec_each (region, &page->profile->regions) {
        if (region->label->category != CATEGORY_COLLECTIVE)
            continue;
        if (!has_collectives)
            put_heading(page, "bytes", "mean bytes", "collective, timed on its thread");
        has_collectives = true;
        put_transfer(
            page,
            &(struct work_total){region->label,
                                 .times = {region->calls, (int64_t)region->total_ns,
                                           (int64_t)region->min_ns, (int64_t)region->max_ns, 0},
                                 .bytes = region->bytes},
            size_text(region->bytes / MAX(region->calls, 1)).text);
    }
}

static void put_launchers(const struct page *page, const launcher_totals *totals, size_t most,
                          const char *title)
{
    const struct run *run = page->profile->run;

    fprintf(page->out, "\n  %9s %9s %11s %11s  GPU time by launching %s\n", "self", "total",
            "kernels", "copies", title);
    for (size_t i = 0; i < MIN(totals->count, most); i++) {
        const struct launcher_total *total = &totals->items[i];
        char *name = total->path ? run_path_text(run, total->path, STACK_FRAMES)
                                 : must_strdup(total->label ? total->label->name : "[no region]");

        /* A stack is not cut to fit: the program's own frames are at its far end. */
        put_line(page, !total->path, "  %9s %9s %11s %11s  %s", duration(total->self_ns).text,
                 duration(launcher_ns(total)).text, text_of_count(total->kernels.calls).text,
                 text_of_count(total->copies.calls).text, name);
        free(name);
    }
    put_remainder(page, most, totals->count);
}

static void put_idle_row(const struct page *page, const struct idle_row *row)
{
    static const char *const causes[] = {
        [IDLE_START_UP] = "start-up, and first uses",
        [IDLE_SHUTDOWN] = "after the last work",
        [IDLE_SYNC] = "queue drained by",
        [IDLE_PAGEABLE] = "pageable copies by",
        [IDLE_LAUNCHES] = "small launches by",
        [IDLE_WORKERS] = "waiting in",
        [IDLE_WAITING] = "off the CPU in",
        [IDLE_CPU] = "CPU busy in",
        [IDLE_UNSAMPLED] = "no samples of",
        [IDLE_QUEUED] = "work launched but not yet started",
        [IDLE_PAUSED] = "not known: the recording was paused",
        [IDLE_LOST] = "not known: work was launched, but its record was lost"};
    double share = 100 * (double)row->sum.idle_ns / (double)page->profile->gpu_gaps.idle_ns;
    char *where = idle_row_where(row);
    char *worker = row->worker.function ? code_place_text(row->worker) : NULL;

    put_line(page, true, "  %9s %6s  %s%s%s%s%s", duration(row->sum.idle_ns).text,
             percent(share).text, causes[row->cause], where ? " " : "", where ? where : "",
             worker ? " for workers in " : "", worker ? worker : "");
    free(where);
    free(worker);
}

static void put_idle_time(const struct page *page)
{
    const struct gpu_gaps *gaps = &page->profile->gpu_gaps;
    size_t shown = 0;

    if (gaps->error)
        put_line(
            page, false,
            "  unavailable: GPU idle time by cause, because a file in %s failed (%s); set TMPDIR",
            spill_folder(), strerror(gaps->error));
    if (!gaps->idle_ns)
        return;
    fprintf(page->out, "\n  %9s %6s  GPU idle time by cause\n", "idle", "share");
    while (shown < MIN(gaps->rows.count, IDLE_ROWS) &&
           gaps->rows.items[shown].sum.idle_ns > gaps->idle_ns / LEAST_IDLE_PART)
        put_idle_row(page, &gaps->rows.items[shown++]);
    put_remainder(page, shown, gaps->rows.count);
}

void text_put_gpus(const struct page *page)
{
    const struct gpu_profile *gpu = &page->profile->gpu;

    vec_each (total, &gpu->gpus) {
        fputc('\n', page->out);
        put_gpu(page, total);
    }
    put_idle_time(page);
    put_kernels(page, &gpu->kernels);
    text_put_counter_sets(page);
    put_transfers(page);
    if (gpu->regions.count > 1 || (gpu->regions.count && gpu->regions.items[0].label))
        put_launchers(page, &gpu->regions, REPORT_ROWS, "region");
    if (gpu->stacks.count)
        put_launchers(page, &gpu->stacks, STACK_ROWS, "call stack");
}
