/* The tables of what ran on GPUs. */
#include "analysis/gpus.h"
#include "analysis/spill.h"
#include "export/html/gpu_counters.h"

static void add_devices(struct html_tables *tables, const struct profile *profile)
{
    html_table_start(tables, "GPU", "devices",
                     "Device:text|Index:id|Busy:time|Of the run:share|Kernels:count|Copies:count|"
                     "Energy in J:amount|Host:text|Note:text");
    vec_each (total, &profile->gpu.gpus)
        HTML_ROW(tables, html_name(*total->gpu->name ? total->gpu->name : "GPU"),
                 count(total->gpu->index),
                 total->knows_busy ? seconds(total->busy_ns) : json_null(),
                 html_share(total->busy_ns, total->knows_busy ? profile->wall_ns : 0),
                 count(total->kernels.calls), count(total->copies.calls),
                 real(total->energy_ns ? total->energy_j : NAN), html_name(total->gpu->host),
                 html_name(total->cover.is_lower_bound ? "busy at least this long" : NULL));
}

static void add_idle_time(struct html_tables *tables, const struct gpu_gaps *gaps)
{
    html_table_start(tables, "GPU", "idle time",
                     "Cause:idle_cause|Idle:time bar|Share:share|Where the CPU was:text|"
                     "Workers were in:text");
    if (gaps->error)
        HTML_ROW(
            tables,
            html_take_name(must_format("Unavailable, because a file in %s failed (%s); set TMPDIR",
                                       spill_folder(), strerror(gaps->error))),
            json_null(), json_null(), json_null(), json_null());
    vec_each (row, &gaps->rows)
        if (row->sum.idle_ns)
            HTML_ROW(tables, string(idle_cause_name(row->cause)), seconds(row->sum.idle_ns),
                     html_share(row->sum.idle_ns, gaps->idle_ns),
                     html_take_name(idle_row_where(row)),
                     html_take_name(row->worker.function ? code_place_text(row->worker) : NULL));
}

static void add_kernels(struct html_tables *tables, const work_totals *kernels)
{
    html_table_start(tables, "GPU", "kernels",
                     "Kernel:text|Total:time bar|Calls:count|Mean:time|Min:time|Max:time");
    vec_each (kernel, kernels) {
        const struct tally *times = &kernel->times;

        HTML_ROW(tables, html_name(kernel->label->name), seconds((uint64_t)times->sum),
                 count(times->count), real(tally_mean(times) / 1e9), seconds((uint64_t)times->min),
                 seconds((uint64_t)times->max));
    }
}

static void add_copies(struct html_tables *tables, const work_totals *copies)
{
    html_table_start(
        tables, "GPU", "copies",
        "Copy:text|Total:time bar|Calls:count|Bytes:size|Per second:size|Direction:text");
    vec_each (copy, copies)
        HTML_ROW(tables, html_name(copy->label->name), seconds((uint64_t)copy->times.sum),
                 count(copy->times.count), copy->bytes ? count(copy->bytes) : json_null(),
                 real(copy->bytes ? (double)copy->bytes * 1e9 / (double)copy->times.sum : NAN),
                 html_name(gpu_operation_name(copy->operation)));
}

void html_add_gpu_tables(struct html_tables *tables, const struct profile *profile)
{
    add_devices(tables, profile);
    add_idle_time(tables, &profile->gpu_gaps);
    add_kernels(tables, &profile->gpu.kernels);
    add_copies(tables, &profile->gpu.copies);
    html_add_gpu_counter_tables(tables, profile);
}
