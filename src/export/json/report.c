/* The report for scripts; docs/reports.md lists its keys. An unknown is null. */
#include "analysis/findings/findings.h"
#include "export/export.h"
#include "export/json/causal.h"
#include "export/json/critical.h"
#include "export/json/gpu.h"
#include "export/json/python.h"
#include "export/json/run.h"
#include "export/json/values.h"

#define SCHEMA 1

static json_t *unless_negative(int number)
{
    return number < 0 ? json_null() : json_integer(number);
}

/* These two take a number that is stored plus one. */
static json_t *known_count(uint64_t stored)
{
    return stored ? count(stored - 1) : json_null();
}

static json_t *known_seconds(uint64_t stored)
{
    return stored ? seconds(stored - 1) : json_null();
}

static json_t *command(const text_vec *words)
{
    json_t *list = json_array();

    vec_each (word, words)
        json_array_append_new(list, string(*word));
    return list;
}

static json_t *health(const struct profile *profile)
{
    const struct health *health = &profile->health;

    return OBJECT({"complete", json_boolean(health->is_complete)},
                  {"events_lost", count(health->events_lost)}, {"samples", count(health->samples)},
                  {"stacks_truncated", count(health->stacks_truncated)},
                  {"regions_cut", count(health->regions_cut)},
                  {"overhead_percent", real(health->overhead_percent)},
                  {"unavailable", json_of_notes(profile->run)});
}

static json_t *clocks(const struct clock_fit *fit)
{
    if (fit->nodes < 2)
        return json_null();
    return OBJECT({"nodes", count(fit->nodes)},
                  {"error_s", fit->nodes_unbounded ? json_null() : seconds(fit->error_ns)},
                  {"early_s", seconds(fit->early_ns)});
}

static json_t *process_row(const void *item)
{
    const struct run_process *process = item;
    const uint64_t *usage = process->usage;

    return OBJECT({"pid", process->pid ? json_integer(process->pid) : json_null()},
                  {"rank", unless_negative(process->rank)}, {"host", string(process->host)},
                  {"command", command(&process->command)}, {"threads", count(process->threads)},
                  {"user_s", known_seconds(usage[USAGE_USER_NS])},
                  {"system_s", known_seconds(usage[USAGE_SYSTEM_NS])},
                  {"peak_memory_bytes", known_count(usage[USAGE_PEAK_MEMORY])},
                  {"minor_faults", known_count(usage[USAGE_MINOR_FAULTS])},
                  {"major_faults", known_count(usage[USAGE_MAJOR_FAULTS])},
                  {"voluntary_switches", known_count(usage[USAGE_VOLUNTARY_SWITCHES])},
                  {"forced_switches", known_count(usage[USAGE_FORCED_SWITCHES])});
}

static json_t *amount_rows(const amount_totals *amounts, const char *count_key)
{
    json_t *rows = json_array();

    vec_each (amount, amounts)
        json_array_append_new(
            rows,
            OBJECT({"name", string(amount->label->name)},
                   {"category", string(category_name(amount->label->category))},
                   {"unit", string(amount->label->unit)}, {"total", json_integer(amount->total)},
                   {"self", json_integer(amount->self)}, {count_key, count(amount->count)}));
    return rows;
}

static json_t *cpu_counter_row(const void *item)
{
    const struct amount_total *counter = item;

    return OBJECT({"name", string(counter->label->name)},
                  {"description", string(counter->label->description)},
                  {"unit", string(counter->label->unit)}, {"total", json_integer(counter->total)},
                  {"threads", count(counter->count)});
}

static json_t *overflow_row(const void *item)
{
    const struct overflow_total *overflow = item;
    const struct amount_total *events = &overflow->events;

    return OBJECT({"counter", string(events->label->name)},
                  {"name", string(overflow->function->name)},
                  {"module", string(basename(overflow->function->module))},
                  {"self", json_integer(events->self)}, {"total", json_integer(events->total)},
                  {"samples", count(events->count)});
}

static json_t *function_row(const void *item)
{
    const struct function_total *total = item;
    const struct stack *hottest = total->hottest;

    return OBJECT({"name", string(total->function->name)},
                  {"module", string(basename(total->function->module))},
                  {"self_s", seconds(total->self_ns)}, {"total_s", seconds(total->total_ns)},
                  {"samples", count(total->samples)},
                  {"file", hottest ? string(hottest->file) : json_null()},
                  {"line", hottest ? count(hottest->line) : json_null()}, {"wait_s", json_null()},
                  {"amounts", amount_rows(&total->amounts, "samples")});
}

static json_t *function_row_with_waits(const void *item)
{
    json_t *row = function_row(item);

    json_object_set_new(row, "wait_s", seconds(((const struct function_total *)item)->wait_ns));
    return row;
}

static json_t *site_of(const struct label *label)
{
    static const char *const kinds[] = {
        [PROBE_SITE_FUNCTION] = "function", [PROBE_SITE_LOOP] = "loop"};
    const struct site *site = label->site;

    if (!site)
        return json_null();
    return OBJECT({"kind", string(site->kind < ARRAY_SIZE(kinds) ? kinds[site->kind] : "other")},
                  {"function", string(site->function)}, {"module", string(basename(site->module))},
                  {"address", count(site->address)},
                  {"file", *site->file ? string(site->file) : json_null()},
                  {"line", site->line ? count(site->line) : json_null()});
}

static json_t *region_row(const void *item)
{
    const struct region_total *total = item;
    /* A collective may move nothing. A copy without bytes is one whose size is not known. */
    bool has_bytes = total->bytes || total->label->category == CATEGORY_COLLECTIVE;

    return OBJECT({"name", string(total->label->name)},
                  {"category", string(category_name(total->label->category))},
                  {"calls", count(total->calls)}, {"total_s", seconds(total->total_ns)},
                  {"self_s", seconds(total->self_ns)}, {"min_s", seconds(total->min_ns)},
                  {"max_s", seconds(total->max_ns)}, {"mean_s", real(region_mean_ns(total) / 1e9)},
                  {"stddev_s", real(region_stddev_ns(total) / 1e9)}, {"cut", count(total->cut)},
                  {"left_open", count(total->left_open)},
                  {"bytes", has_bytes ? count(total->bytes) : json_null()},
                  {"amounts", amount_rows(&total->amounts, "calls")},
                  {"site", site_of(total->label)},
                  {"is_lower_bound", json_boolean(label_is_switched_off(total->label))},
                  {"probes_s", json_null()}, {"probes_self_s", json_null()});
}

static json_t *region_row_with_probes(const void *item)
{
    const struct region_total *total = item;
    json_t *row = region_row(item);

    json_object_set_new(row, "probes_s",
                        seconds(probe_ns_within(total->probe_ns, total->total_ns)));
    json_object_set_new(row, "probes_self_s",
                        seconds(probe_ns_within(total->probe_self_ns, total->self_ns)));
    return row;
}

static json_t *tree_row(const void *item)
{
    const struct joint_row *row = item;
    const struct label *label = row->label;
    const char *module = !label ? row->function->module : label->site ? label->site->module : NULL;
    json_t *via = json_array();

    vec_each (name, &row->via)
        json_array_append_new(via, string(*name));
    return OBJECT({"depth", count(row->depth)}, {"name", string(joint_row_name(row))},
                  {"module", module ? string(basename(module)) : json_null()},
                  {"category", label ? string(category_name(label->category)) : json_null()},
                  {"is_sampled", json_boolean(joint_row_is_sampled(row))},
                  {"calls", row->calls ? count(row->calls) : json_null()},
                  {"total_s", seconds(row->total_ns)}, {"self_s", seconds(row->self_ns)},
                  {"samples", count(row->samples)}, {"probes_s", json_null()},
                  {"is_inlined", json_boolean(row->is_inlined)},
                  {"is_lower_bound", json_boolean(label && label_is_switched_off(label))},
                  {"via", via});
}

static json_t *tree_row_with_probes(const void *item)
{
    json_t *row = tree_row(item);

    json_object_set_new(row, "probes_s", seconds(((const struct joint_row *)item)->probe_ns));
    return row;
}

static json_t *probes(const struct profile *profile)
{
    const struct probe_cost *cost = &profile->run->probe_cost;

    if (!profile->probed_calls)
        return json_null();
    return OBJECT({"calls", count(profile->probed_calls)},
                  {"inside_s", real(cost->is_known ? cost->inside_ns / 1e9 : NAN)},
                  {"outside_s", real(cost->is_known ? cost->outside_ns / 1e9 : NAN)},
                  {"total_s", cost->is_known ? seconds(profile->probe_ns) : json_null()});
}

static json_t *switched_off_row(const void *item)
{
    const struct switched_off *off = item;

    return OBJECT({"name", string(off->label->name)}, {"calls", count(off->calls)},
                  {"after_s", seconds(off->label->site->switched_off_time)},
                  {"site", site_of(off->label)});
}

static json_t *share(struct coverage_share of)
{
    return OBJECT({"covered", count(of.covered)}, {"possible", count(of.possible)});
}

static json_t *coverage(const struct code_coverage *of)
{
    if (!of->sites.count)
        return json_null();
    return OBJECT({"sites", share(of->code)}, {"modules", share(of->modules)},
                  {"functions", share(of->functions)});
}

static json_t *counter_row(const void *item)
{
    const struct instant_total *total = item;

    return OBJECT({"name", string(total->label->name)}, {"updates", count(total->count)},
                  {"last", real(total->last)}, {"min", real(total->least)},
                  {"max", real(total->most)});
}

static json_t *mark_row(const void *item)
{
    const struct instant_total *total = item;

    return OBJECT({"name", string(total->label->name)},
                  {"category", string(category_name(total->label->category))},
                  {"count", count(total->count)});
}

static json_t *efficiency(const struct efficiency *of)
{
    if (isnan(of->parallel))
        return json_null();
    return OBJECT({"parallel", real(of->parallel)}, {"load_balance", real(of->load_balance)},
                  {"communication", real(of->communication)});
}

static json_t *rank_row(const void *item)
{
    const struct rank_time *time = item;

    return OBJECT({"rank", count(time->rank)}, {"computing_s", seconds(time->computing_ns)},
                  {"waiting_s", seconds(time->waiting_ns)});
}

static json_t *traffic_row(const void *item)
{
    const struct traffic *pair = item;

    return OBJECT({"from", count(pair->from)}, {"to", count(pair->to)},
                  {"messages", count(pair->messages)}, {"bytes", count(pair->bytes)});
}

static json_t *finding_row(const void *item)
{
    const struct finding *finding = item;
    json_t *ranks = json_array(), *evidence = json_object();

    vec_each (rank, &finding->ranks)
        json_array_append_new(ranks, count(*rank));
    vec_each (number, &finding->evidence)
        json_object_set_new(evidence, number->key, real(number->value));
    return OBJECT({"kind", string(finding->kind)}, {"subject", string(finding->subject)},
                  {"gain_s", seconds(finding->gain_ns)}, {"text", string(finding->text)},
                  {"file", known_string(finding->file)},
                  {"line", finding->line ? count(finding->line) : json_null()}, {"ranks", ranks},
                  {"evidence", evidence}, {"next", known_string(finding->next)});
}

static void put_value(FILE *out, json_t *value)
{
    json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    json_decref(value);
}

static void put_member(FILE *out, const char *key, json_t *value)
{
    fprintf(out, " \"%s\": ", key);
    put_value(out, value);
    fputs(",\n", out);
}

/* A row at a time, since there may be millions. */
static void put_rows(FILE *out, const char *key, json_t *(*row)(const void *), const void *items,
                     size_t item_count, size_t item_size)
{
    fprintf(out, " \"%s\": [", key);
    for (size_t i = 0; i < item_count; i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        put_value(out, row((const char *)items + i * item_size));
    }
    fputs(item_count ? "\n ],\n" : "],\n", out);
}

#define PUT_ROWS(out, key, row, list) \
    put_rows(out, key, row, (list)->items, (list)->count, sizeof(*(list)->items))

static void put_processes(FILE *out, const struct profile *profile)
{
    VEC(struct run_process) selected = {0};

    vec_each (process, &profile->run->processes)
        if (!profile->health.filter || selection_has_process(profile->health.filter, process))
            vec_push(&selected, *process);
    PUT_ROWS(out, "processes", process_row, &selected);
    vec_free(&selected);
}

void export_json(const struct profile *profile, FILE *out)
{
    static const struct launch unknown = {.code = -1};
    const struct launch *outcome = profile->outcome ? profile->outcome : &unknown;
    const struct run *run = profile->run;
    bool has_cost = profile_knows_probe_cost(profile);
    finding_vec findings = findings_of(profile);

    fputs("{\n", out);
    put_member(out, "schema", json_integer(SCHEMA));
    put_member(out, "command", command(&outcome->command));
    put_member(out, "filter", json_of_filter(profile));
    put_member(out, "wall_s", profile->wall_ns ? seconds(profile->wall_ns) : json_null());
    put_member(out, "cpu_s", profile->user_ns ? seconds(profile_cpu_ns(profile)) : json_null());
    put_member(out, "exit",
               OBJECT({"code", unless_negative(outcome->code)},
                      {"signal", outcome->signal ? json_integer(outcome->signal) : json_null()}));
    put_member(out, "has_timeline", json_boolean(!run->is_folded));
    put_member(out, "health", health(profile));
    put_member(out, "clocks", clocks(&run->clocks));
    put_processes(out, profile);
    PUT_ROWS(out, "functions", run->has_waits ? function_row_with_waits : function_row,
             &profile->functions);
    PUT_ROWS(out, "python_lines", run->has_waits ? json_python_line_with_waits : json_python_line,
             &profile->python.lines);
    PUT_ROWS(out, "regions", has_cost ? region_row_with_probes : region_row, &profile->regions);
    PUT_ROWS(out, "call_tree", has_cost ? tree_row_with_probes : tree_row, &profile->tree.rows);
    put_member(out, "call_tree_rows_left_out", count(profile->tree.rows_left_out));
    put_member(out, "probes", probes(profile));
    PUT_ROWS(out, "switched_off", switched_off_row, &profile->switched_off);
    put_member(out, "coverage", coverage(&profile->coverage));
    PUT_ROWS(out, "counters", counter_row, &profile->counters);
    PUT_ROWS(out, "marks", mark_row, &profile->marks);
    PUT_ROWS(out, "cpu_counters", cpu_counter_row, &profile->cpu_counters);
    PUT_ROWS(out, "overflows", overflow_row, &profile->overflows);
    put_member(out, "efficiency", efficiency(&profile->parallel.efficiency));
    PUT_ROWS(out, "ranks", rank_row, &profile->parallel.ranks);
    PUT_ROWS(out, "traffic", traffic_row, &profile->parallel.traffic);
    put_member(out, "critical_path", json_of_critical_path(profile));
    PUT_ROWS(out, "findings", finding_row, &findings);
    put_member(out, "causal", json_of_causal(run));
    fputs(" \"gpu\": ", out);
    put_value(out, json_of_gpus(profile));
    fputs("\n}\n", out);
    findings_free(&findings);
}
