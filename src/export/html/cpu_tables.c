/* The tables of what ran on the CPU. */
#include "export/html/table.h"

#define MOST_ROWS 2000
#define MOST_PROCESSES 500
#define AMOUNT_COLUMNS "Counter:text|Self:count|Total:count|Unit:text"
#define STEP_COLUMNS "On the path:time bar|Share:share|Saves up to:time|Runs on:text"

static void add_critical_path(struct html_tables *tables, const struct profile *profile)
{
    const struct critical_path *path = &profile->critical;
    uint64_t length_ns = path->rest_ns;

    /* For one thread it would repeat the table of functions. */
    if (!path->has_choice || !path->steps.count)
        return;
    vec_each (step, &path->steps)
        length_ns += step->ns;
    html_table_start(tables, "Critical path", "steps",
                     profile->run->is_folded
                         ? "Step, estimated without a timeline:frame|" STEP_COLUMNS
                         : "Step:frame|" STEP_COLUMNS);
    bool owes_rest = path->rest_ns > 0;
    for (size_t i = 0; i <= path->steps.count; i++) {
        const struct path_step *step = i < path->steps.count ? &path->steps.items[i] : NULL;

        if (owes_rest && (!step || step->ns < path->rest_ns)) {
            HTML_ROW(tables, string("[sleep, I/O and communication]"), seconds(path->rest_ns),
                     html_share(path->rest_ns, length_ns), json_null(), json_null());
            owes_rest = false;
        }
        if (step)
            HTML_ROW(tables,
                     html_name(step->function ? step->function->name : step->gpu_work->name),
                     seconds(step->ns), html_share(step->ns, length_ns),
                     step->function ? seconds(step->gain_ns) : json_null(),
                     string(step->function ? "CPU" : "GPU"));
    }
}

static void add_functions(struct html_tables *tables, const struct profile *profile)
{
    uint64_t all_ns = profile->sampled_cpu_ns + profile->waited_ns;

    html_table_start(tables, "Functions", "functions",
                     "Function:frame|Self:time bar|Share:share|Total:time|Waiting:time|"
                     "Samples:count|Hottest line:text|Module:text");
    vec_each (total, &profile->functions) {
        /* The list is by self time, which the callers that matter most may lack. */
        bool is_large = total->total_ns > all_ns / 100;

        HTML_ROW_WITHIN(
            tables, tables->most_rows * (is_large ? 2 : 1), html_name(total->function->name),
            seconds(total->self_ns), html_share(total->self_ns, all_ns), seconds(total->total_ns),
            profile->run->has_waits ? seconds(total->wait_ns) : json_null(), count(total->samples),
            total->hottest ? html_place(total->hottest->file, total->hottest->line) : json_null(),
            html_name(basename(total->function->module)));
    }
}

static void add_python_lines(struct html_tables *tables, const struct profile *profile)
{
    bool has_gpu = profile->python.has_gpu_work;

    html_table_start(tables, "Python", "lines",
                     "Function:frame|Line:text|Time:time bar|Python:time|Native:time|Waiting:time|"
                     "GPU:time bar|Kernels:count|Top kernel:text");
    vec_each (line, &profile->python.lines)
        HTML_ROW(tables, html_name(line->function->name), html_place(line->file, line->line),
                 seconds(python_line_ns(line)), seconds(line->python_ns), seconds(line->native_ns),
                 profile->run->has_waits ? seconds(line->wait_ns) : json_null(),
                 has_gpu ? seconds(line->kernels.ns + line->copies.ns) : json_null(),
                 has_gpu ? count(line->kernels.calls) : json_null(),
                 html_name(line->by_kernel.count ? line->by_kernel.items[0].label->name : NULL));
}

static const char *caveat_of(const struct region_total *region)
{
    if (label_is_switched_off(region->label))
        return "at least: its probes were switched off";
    return region->cut ? "some calls were cut" : region->left_open ? "left open" : NULL;
}

static void add_regions(struct html_tables *tables, const struct profile *profile)
{
    html_table_start(
        tables, "Regions", "regions",
        "Region:frame|Total:time bar|Self:time|Calls:count|Mean:time|Min:time|Max:time|"
        "Std. dev.:time|Probes:time|Bytes:size|Kind:text|Note:text");
    vec_each (region, &profile->regions) {
        enum category category = region->label->category;

        if (!region->calls || category_is_gpu_work(category) || category_is_gpu_memory(category))
            continue;
        HTML_ROW(tables, html_name(region->label->name), seconds(region->total_ns),
                 seconds(region->self_ns), count(region->calls), real(region_mean_ns(region) / 1e9),
                 seconds(region->min_ns), seconds(region->max_ns),
                 region->calls > 1 ? real(region_stddev_ns(region) / 1e9) : json_null(),
                 profile_knows_probe_cost(profile)
                     ? seconds(probe_ns_within(region->probe_ns, region->total_ns))
                     : json_null(),
                 region->bytes ? count(region->bytes) : json_null(),
                 string(category_name(category)), html_name(caveat_of(region)));
    }
}

static void add_amounts(struct html_tables *tables, const char *name,
                        const struct amount_total *row)
{
    if (row->total || row->self)
        HTML_ROW(tables, html_name(name), html_name(row->label->name), json_integer(row->self),
                 json_integer(row->total), html_name(row->label->unit));
}

static void add_counters_by_code(struct html_tables *tables, const struct profile *profile)
{
    html_table_start(tables, "Counters", "counters by region", "Region:frame|" AMOUNT_COLUMNS);
    vec_each (region, &profile->regions)
        vec_each (amount, &region->amounts)
            add_amounts(tables, region->label->name, amount);
    html_table_start(tables, "Counters", "counters by function", "Function:frame|" AMOUNT_COLUMNS);
    vec_each (total, &profile->functions)
        vec_each (amount, &total->amounts)
            add_amounts(tables, total->function->name, amount);
    html_table_start(tables, "Counters", "overflows by function", "Function:frame|" AMOUNT_COLUMNS);
    vec_each (overflow, &profile->overflows)
        add_amounts(tables, overflow->function->name, &overflow->events);
}

static void add_counters(struct html_tables *tables, const struct profile *profile)
{
    html_table_start(tables, "Counters", "counters",
                     "Counter:text|Last:amount|Min:amount|Max:amount|Updates:count");
    vec_each (total, &profile->counters)
        HTML_ROW(tables, html_name(total->label->name), real(total->last), real(total->least),
                 real(total->most), count(total->count));
    html_table_start(tables, "Counters", "CPU counters",
                     "Counter:text|Total:count|Unit:text|Description:text");
    vec_each (total, &profile->cpu_counters)
        HTML_ROW(tables, html_name(total->label->name), json_integer(total->total),
                 html_name(total->label->unit), html_name(total->label->description));
    add_counters_by_code(tables, profile);
    html_table_start(tables, "Counters", "marks", "Mark:text|Count:count bar");
    vec_each (total, &profile->marks)
        HTML_ROW(tables, html_name(total->label->name), count(total->count));
}

static void add_processes(struct html_tables *tables, const struct run *run,
                          const struct selection *selection)
{
    html_table_start(tables, "Processes", "processes",
                     "Command:text|Rank:id|PID:id|Threads:count|User:time bar|System:time|"
                     "Peak memory:size|Host:text");
    for (size_t i = 0; run->processes.count > 1 && i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];
        const uint64_t *usage = process->usage;

        if (selection_has_process(selection, process))
            HTML_ROW_WITHIN(
                tables, MIN(tables->most_rows, MOST_PROCESSES),
                html_take_name(text_of_command(&process->command)),
                process->rank < 0 ? json_null() : json_integer(process->rank),
                process->pid ? json_integer(process->pid) : json_null(), count(process->threads),
                usage[USAGE_USER_NS] ? seconds(usage[USAGE_USER_NS] - 1) : json_null(),
                usage[USAGE_SYSTEM_NS] ? seconds(usage[USAGE_SYSTEM_NS] - 1) : json_null(),
                usage[USAGE_PEAK_MEMORY] ? count(usage[USAGE_PEAK_MEMORY] - 1) : json_null(),
                html_name(process->host));
    }
}

json_t *html_tables(const struct profile *profile, const struct selection *selection,
                    unsigned halvings)
{
    struct html_tables tables = {json_array(), .most_rows = html_limit(MOST_ROWS, halvings)};

    add_critical_path(&tables, profile);
    add_python_lines(&tables, profile);
    add_functions(&tables, profile);
    add_regions(&tables, profile);
    html_add_gpu_tables(&tables, profile);
    add_counters(&tables, profile);
    add_processes(&tables, profile->run, selection);
    return tables.list;
}
