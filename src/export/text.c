/* The report for people, and its one-screen form. */
#include <inttypes.h>
#include <math.h>
#include <sys/ioctl.h>

#include "export/export.h"
#include "export/filter.h"
#include "export/text_page.h"

#define LEAST_SHOWN_OVERHEAD 0.001
#define DEFAULT_COLUMNS 120
#define AMOUNT_ROWS 10
/* The summary's lines, less the five that are not tables. */
#define SUMMARY_TABLE_LINES 19
#define SUMMARY_REGION_ROWS 3
#define SUMMARY_PROBED_ROWS 8
#define SUMMARY_LEAST_PART 1000
#define SUMMARY_COVERAGE_LINES 3
#define SUMMARY_FUNCTION_ROWS 10
#define SUMMARY_FILES 6
#define SUMMARY_NOTES 3

static char *outcome_text(const struct run *run, const struct launch *outcome)
{
    char rank[32] = "";

    if (!outcome || (outcome->code < 0 && !outcome->signal))
        return must_strdup("exit unknown");
    if (outcome->code && outcome->rank >= 0 && run->launches.count > 1)
        snprintf(rank, sizeof(rank), "rank %d: ", outcome->rank);
    if (outcome->signal)
        return must_format("%skilled by signal %d (%s)", rank, outcome->signal,
                           strsignal(outcome->signal));
    return must_format("%sexit %d", rank, outcome->code);
}

static char *memory_text(const struct profile *profile)
{
    bool is_exact = true;

    if (!profile->peak_memory)
        return must_strdup("unknown");
    vec_each (process, &profile->run->processes)
        is_exact &= process->usage[USAGE_USER_NS] != 0;
    return must_format("%s%s%s", is_exact ? "" : "at least ",
                       text_of_size((double)profile->peak_memory).text,
                       profile->run->processes.count > 1 ? " in one" : "");
}

static void put_heading(const struct page *page)
{
    const struct profile *profile = page->profile;
    const struct launch *launch = profile->outcome;
    size_t processes = profile->run->processes.count;
    char *command = text_of_command(launch ? &launch->command : &(text_vec){0});
    char *outcome = outcome_text(profile->run, launch), *memory = memory_text(profile);
    char *cpu = profile->user_ns
                    ? must_format("%s (%s system)", duration(profile_cpu_ns(profile)).text,
                                  text_of_duration(seconds_of_ns(profile->system_ns - 1)).text)
                    : must_strdup("unknown");

    put_line(page, true, "sonde: %s", command);
    if (profile->health.filter)
        text_put_filter(page);
    else
        put_line(page, false, "  wall %s%s, CPU %s, %s %s, %s %s, peak memory %s, %s",
                 launch && launch->has_ended ? "" : "at least ",
                 text_of_duration(seconds_of_ns(profile->wall_ns)).text, cpu,
                 text_of_count(profile->threads).text,
                 plural(profile->threads, "thread", "threads"), text_of_count(processes).text,
                 plural(processes, "process", "processes"), memory, outcome);
    free(command);
    free(outcome);
    free(memory);
    free(cpu);
}

/* A long name gives way to the place, which is what tells one overload from another. */
static void put_function(const struct page *page, const struct function_total *total)
{
    const struct profile *profile = page->profile;
    char *place = total->hottest
                      ? must_format("%s:%u", basename(total->hottest->file), total->hottest->line)
                      : must_strdup(basename(total->function->module));
    char *name = text_for_terminal(total->function->name);
    char *waiting = profile->run->has_waits ? must_format(" %9s", duration(total->wait_ns).text)
                                            : must_strdup("");
    size_t taken = 32 + strlen(waiting) + strlen(place);

    text_shorten(name, MAX(page->columns, taken + 30) - taken);
    put_line(page, true, "  %9s %5.1f%%%s %9s  %s%s%s", duration(total->self_ns).text,
             100 * (double)total->self_ns / (double)(profile->sampled_cpu_ns + profile->waited_ns),
             waiting, duration(total->total_ns).text, name, *place ? "  " : "", place);
    free(place);
    free(name);
    free(waiting);
}

static void put_functions(const struct page *page, size_t most)
{
    const struct profile *profile = page->profile;
    size_t shown = 0;

    if (!profile->functions.count) {
        if (profile->health.is_complete && !profile->overflows.count &&
            profile_cpu_ns(profile) < 3 * profile->run->sample_period_ns)
            fputs("\n  No samples: too little CPU time for this rate. --sample-realtime shows "
                  "waits.\n",
                  page->out);
        return;
    }
    if (!most)
        return;
    fprintf(page->out, "\n  %9s %6s%s %9s  function\n", "self", "share",
            profile->run->has_waits ? "   waiting" : "", "total");
    /* Past those with self time come their callers, by total time. */
    vec_each (total, &profile->functions) {
        if (shown == most || (page->is_summary && !total->self_ns))
            break;
        put_function(page, total);
        shown++;
    }
    put_remainder(page, shown, profile->functions.count);
}

static bool is_listed(const struct region_total *region, bool gpu_work)
{
    return category_is_gpu_work(region->label->category) == gpu_work &&
           !category_is_gpu_memory(region->label->category);
}

static size_t count_regions(const struct profile *profile, bool gpu_work)
{
    size_t count = 0;

    vec_each (region, &profile->regions)
        count += is_listed(region, gpu_work);
    return count;
}

/* Where a region is, if another has the same name; otherwise "". */
static char *place_of_namesake(const struct profile *profile, const struct label *label)
{
    const struct site *site = label->site;

    vec_each (other, &profile->regions) {
        if (!site || !other->label->site || other->label == label ||
            other->label->name != label->name)
            continue;
        return site->line ? must_format("  %s:%u", basename(site->file), site->line)
                          : must_format("  %s+0x%" PRIx64, basename(site->module), site->address);
    }
    return must_strdup("");
}

static char *region_details(const struct page *page, const struct region_total *region,
                            bool shows_probes)
{
    struct short_text self =
        marked(label_is_switched_off(region->label), '>', duration(region->self_ns));
    struct short_text in_total = duration(probe_ns_within(region->probe_ns, region->total_ns));
    char probes[80] = "";

    if (page->is_summary)
        return shows_probes ? must_format(" %9s %9s", self.text, in_total.text) : must_strdup("");
    if (shows_probes)
        snprintf(probes, sizeof(probes), " %9s %9s", in_total.text,
                 duration(probe_ns_within(region->probe_self_ns, region->self_ns)).text);
    return must_format(" %9s %9s %9s %9s%s", self.text, duration(region->min_ns).text,
                       duration(region->max_ns).text,
                       duration((uint64_t)region_stddev_ns(region)).text, probes);
}

static void put_region(const struct page *page, const struct region_total *region,
                       bool shows_probes)
{
    bool is_bound = label_is_switched_off(region->label);
    char *details = region_details(page, region, shows_probes);
    char *place = place_of_namesake(page->profile, region->label);

    put_line(page, true, "  %9s %11s %9s%s  %s%s%s%s%s",
             marked(is_bound, '>', duration(region->total_ns)).text,
             marked(is_bound, '>', text_of_count(region->calls)).text,
             duration((uint64_t)llround(region_mean_ns(region))).text, details,
             region->cut         ? "[cut] "
             : region->left_open ? "[left open] "
                                 : "",
             region->label->name, place, region->bytes ? ", " : "",
             region->bytes ? text_of_size((double)region->bytes).text : "");
    free(details);
    free(place);
}

static int compare_self_times(const void *left, const void *right)
{
    const struct region_total *a = *(const struct region_total *const *)left;
    const struct region_total *b = *(const struct region_total *const *)right;

    return a->self_ns != b->self_ns ? COMPARE(b->self_ns, a->self_ns) : COMPARE(a, b);
}

static void put_regions(const struct page *page, bool gpu_work, size_t most)
{
    bool shows_probes = !gpu_work && profile_knows_probe_cost(page->profile);
    VEC(const struct region_total *) rows = {0};

    vec_each (region, &page->profile->regions)
        if (is_listed(region, gpu_work))
            vec_push(&rows, region);
    if (!rows.count)
        return;
    /* Of thousands of functions, the largest totals are only main and what it calls. */
    if (shows_probes)
        vec_sort(&rows, compare_self_times);
    fprintf(page->out, "\n  %9s %11s %9s%s%s  %s\n", "total", "calls", "mean",
            page->is_summary ? "" : "      self       min       max    stddev",
            !shows_probes      ? ""
            : page->is_summary ? "      self    probes"
                               : "    probes   in self",
            gpu_work       ? "GPU kernel or copy"
            : shows_probes ? "function or region, by self time"
                           : "region");
    for (size_t i = 0; i < MIN(rows.count, most); i++)
        if (!page->is_summary || !shows_probes ||
            rows.items[i]->self_ns >= rows.items[0]->self_ns / SUMMARY_LEAST_PART)
            put_region(page, rows.items[i], shows_probes);
    put_remainder(page, most, rows.count);
    vec_free(&rows);
}

static struct short_text amount_text(const struct label *label, int64_t amount)
{
    uint64_t size = amount < 0 ? -(uint64_t)amount : (uint64_t)amount;
    struct short_text text = !size                           ? text_of_count(0)
                             : !strcmp(label->unit, "ns")    ? duration(size)
                             : !strcmp(label->unit, "bytes") ? text_of_size((double)size)
                                                             : text_of_count(size);

    return marked(amount < 0, '-', text);
}

struct amount_row {
    const char *name;
    const struct amount_total *amount;
};

typedef VEC(struct amount_row) amount_rows;

static int compare_amount_rows(const void *left, const void *right)
{
    const struct amount_row *a = left, *b = right;
    int order = amount_compare(a->amount, b->amount);

    return order ? order : strcmp(a->name, b->name);
}

static void add_amount_rows(amount_rows *rows, const char *name, const amount_totals *amounts)
{
    vec_each (amount, amounts)
        if (amount->total || amount->self)
            vec_push(rows, (struct amount_row){name, amount});
}

/* A table for each label. It uses up the rows. */
static void put_amount_tables(const struct page *page, amount_rows *rows, const char *counted,
                              const char *title)
{
    vec_sort(rows, compare_amount_rows);
    for (size_t first = 0, end; first < rows->count; first = end) {
        const struct label *label = rows->items[first].amount->label;

        fputc('\n', page->out);
        put_line(page, true, "  %17s %17s %11s  %s %s", "self", "total", counted, label->name,
                 title);
        for (end = first; end < rows->count && rows->items[end].amount->label == label; end++) {
            const struct amount_row *row = &rows->items[end];

            if (end - first < AMOUNT_ROWS)
                put_line(page, true, "  %17s %17s %11s  %s",
                         amount_text(label, row->amount->self).text,
                         amount_text(label, row->amount->total).text,
                         text_of_count(row->amount->count).text, row->name);
        }
        put_remainder(page, AMOUNT_ROWS, end - first);
    }
    vec_free(rows);
}

static void put_amounts(const struct page *page)
{
    const struct profile *profile = page->profile;
    amount_rows rows = {0};

    if (profile->cpu_counters.count)
        fprintf(page->out, "\n  %17s %8s  CPU counter\n", "total", "threads");
    vec_each (counter, &profile->cpu_counters)
        put_line(page, true, "  %17s %8s  %s%s%s", amount_text(counter->label, counter->total).text,
                 text_of_count(counter->count).text, counter->label->name,
                 *counter->label->description ? "  " : "", counter->label->description);
    vec_each (region, &profile->regions)
        add_amount_rows(&rows, region->label->name, &region->amounts);
    put_amount_tables(page, &rows, "calls", "by region");
    vec_each (total, &profile->functions)
        add_amount_rows(&rows, total->function->name, &total->amounts);
    put_amount_tables(page, &rows, "samples", "by function");
    vec_each (overflow, &profile->overflows)
        vec_push(&rows, (struct amount_row){overflow->function->name, &overflow->events});
    put_amount_tables(page, &rows, "samples", "by function, from overflows");
}

/* For the summary, in one line. */
static void put_cpu_counters(const struct page *page)
{
    char *line = NULL;

    vec_each (counter, &page->profile->cpu_counters) {
        char *longer =
            must_format("%s%s %s %s", line ? line : "counted", line ? "," : "",
                        amount_text(counter->label, counter->total).text, counter->label->name);

        free(line);
        line = longer;
    }
    if (line)
        put_line(page, true, "  %s", line);
    free(line);
}

static void put_instants(const struct page *page)
{
    const struct profile *profile = page->profile;
    size_t counters = MIN(profile->counters.count, REPORT_ROWS),
           marks = MIN(profile->marks.count, REPORT_ROWS);

    if (counters)
        fprintf(page->out, "\n  %11s %12s %12s %12s  counter\n", "updates", "last", "min", "max");
    for (size_t i = 0; i < counters; i++) {
        const struct instant_total *total = &profile->counters.items[i];

        put_line(page, true, "  %11s %12g %12g %12g  %s", text_of_count(total->count).text,
                 total->last, total->least, total->most, total->label->name);
    }
    put_remainder(page, counters, profile->counters.count);
    if (marks)
        fprintf(page->out, "\n  %11s  mark or progress point\n", "count");
    for (size_t i = 0; i < marks; i++)
        put_line(page, true, "  %11s  %s", text_of_count(profile->marks.items[i].count).text,
                 profile->marks.items[i].label->name);
    put_remainder(page, marks, profile->marks.count);
}

static void put_processes(const struct page *page)
{
    const struct run *run = page->profile->run;
    size_t shown = MIN(run->processes.count, REPORT_ROWS);

    /* These figures are of whole lives. */
    if (page->profile->health.filter)
        return;
    if (shown > 1)
        fprintf(page->out, "\n  %9s %5s %8s %9s %9s  command\n", "pid", "rank", "threads", "CPU",
                "memory");
    for (size_t i = 0; shown > 1 && i < shown; i++) {
        const struct run_process *process = &run->processes.items[i];
        const uint64_t *usage = process->usage;
        char *command = text_of_command(&process->command);

        put_line(
            page, true, "  %9d %5s %8u %9s %9s  %s", process->pid,
            process->rank < 0 ? "-" : text_of_count((uint64_t)process->rank).text, process->threads,
            duration(usage[USAGE_USER_NS] ? usage[USAGE_USER_NS] + usage[USAGE_SYSTEM_NS] - 2 : 0)
                .text,
            usage[USAGE_PEAK_MEMORY] ? text_of_size((double)usage[USAGE_PEAK_MEMORY]).text : "-",
            command);
        free(command);
    }
    put_remainder(page, shown, run->processes.count);
}

static char *health_text(const struct profile *profile)
{
    const struct health *health = &profile->health;
    char *state =
        health->events_lost
            ? must_format("INCOMPLETE, %s %s lost", text_of_count(health->events_lost).text,
                          plural(health->events_lost, "event", "events"))
            : must_strdup(health->is_complete ? "nothing lost" : "INCOMPLETE");
    char *truncated =
        health->stacks_truncated
            ? must_format(
                  " (%s with truncated stacks)",
                  percent(100 * (double)health->stacks_truncated / (double)health->samples).text)
            : must_strdup("");
    char *text = !health->samples && !profile->run->sample_period_ns
                     ? must_format("not sampled by time, %s", state)
                     : must_format("%s %s%s, %s", text_of_count(health->samples).text,
                                   plural(health->samples, "sample", "samples"), truncated, state);

    free(state);
    free(truncated);
    return text;
}

/* A loss gets its reason. The rest are only named, so that it all fits one line. */
static void put_health_line(const struct page *page)
{
    const struct run *run = page->profile->run;
    char *line = health_text(page->profile);
    struct map seen = {0};

    vec_each (note, &run->notes) {
        /* Equal texts of a run have one address. */
        if (map_get(&seen, (uintptr_t)note->what))
            continue;

        size_t index = seen.count;
        map_put(&seen, (uintptr_t)note->what, 1);
        if (index >= SUMMARY_NOTES)
            continue;

        char *longer =
            note->is_loss && !index
                ? must_format("%s; unavailable: %s (%s)", line, note->what, note->why)
                : must_format("%s%s%s", line, index ? ", " : "; unavailable: ", note->what);
        free(line);
        line = longer;
    }
    if (seen.count > SUMMARY_NOTES)
        put_line(page, false, "  %s and %zu more", line, seen.count - SUMMARY_NOTES);
    else
        put_line(page, false, "  %s", line);
    map_free(&seen);
    free(line);
}

static void put_clocks(const struct page *page)
{
    char *line = clocks_describe(page->profile->run);

    if (line)
        put_line(page, false, "  %s", line);
    free(line);
}

static void put_health(const struct page *page)
{
    const struct health *health = &page->profile->health;
    char *text = health_text(page->profile);

    fputc('\n', page->out);
    put_line(page, false, "  %s", text);
    put_clocks(page);
    /* Only samples and waits are timed, so without them the bound says nothing. */
    if (health->overhead_percent >= LEAST_SHOWN_OVERHEAD)
        put_line(page, false, "  profiling took at least %s of the CPU time",
                 percent(health->overhead_percent).text);
    vec_each (note, &page->profile->run->notes) {
        put_line(page, false, "  unavailable: %s, because %s", note->what, note->why);
        put_line(page, false, "    fix: %s", note->fix);
    }
    free(text);
}

static struct page page_for(const struct profile *profile, FILE *out, bool is_summary)
{
    struct winsize window = {0};

    ioctl(fileno(out), TIOCGWINSZ, &window);
    return (struct page){out, profile,
                         window.ws_col ? MAX(window.ws_col, 60U)
                         : is_summary  ? DEFAULT_COLUMNS
                                       : 2 * DEFAULT_COLUMNS,
                         is_summary};
}

void export_text(const struct profile *profile, FILE *out)
{
    struct page page = page_for(profile, out, false);
    finding_vec findings = findings_of(profile);

    put_heading(&page);
    text_put_causal(&page);
    text_put_rank_summary(&page);
    text_put_findings(&page, &findings);
    text_put_ranks(&page);
    text_put_critical_path(&page);
    text_put_python_lines(&page, REPORT_ROWS);
    put_functions(&page, REPORT_ROWS);
    put_regions(&page, false, REPORT_ROWS);
    text_put_gpus(&page);
    text_put_call_tree(&page);
    text_put_probes(&page, false);
    put_amounts(&page);
    put_instants(&page);
    put_processes(&page);
    fputs(profile->coverage.sites.count ? "\n" : "", out);
    export_coverage_shares(profile, "  ", out);
    put_health(&page);
    findings_free(&findings);
}

static size_t summary_lines(size_t regions, size_t most)
{
    return regions ? 2 + MIN(regions, most) : 0;
}

static void put_summary_tables(const struct page *page, bool had_budget)
{
    const struct profile *profile = page->profile;
    finding_vec findings = findings_of(profile);
    size_t gpu_lines = summary_lines(count_regions(profile, true), SUMMARY_REGION_ROWS) +
                       text_gpu_summary_lines(profile);
    size_t table_lines = SUMMARY_TABLE_LINES - (profile->run->clocks.nodes > 1);
    size_t coverage_lines = profile->coverage.sites.count ? SUMMARY_COVERAGE_LINES : 0;
    /* Once functions are switched off, samples say more than regions. */
    size_t region_rows =
        profile->probed_calls && !profile->switched_off.count && !gpu_lines && !coverage_lines
            ? SUMMARY_PROBED_ROWS
            : SUMMARY_REGION_ROWS;
    size_t taken = 2 + summary_lines(count_regions(profile, false), region_rows) + gpu_lines +
                   coverage_lines + text_probe_lines(profile) +
                   MIN(profile->cpu_counters.count, 1) + text_finding_lines(page, &findings) +
                   text_rank_summary_lines(profile);
    size_t room = table_lines - MIN(taken, table_lines);
    size_t python_rows = text_python_summary_rows(profile, room);
    size_t function_rows = room - MIN(summary_lines(python_rows, python_rows), room);

    text_put_rank_summary(page);
    put_cpu_counters(page);
    text_put_gpu_summary(page);
    text_put_findings(page, &findings);
    text_put_python_lines(page, python_rows);
    if (function_rows || !python_rows)
        put_functions(page, MIN(function_rows, SUMMARY_FUNCTION_ROWS));
    put_regions(page, false, region_rows);
    put_regions(page, true, SUMMARY_REGION_ROWS);
    fputc('\n', page->out);
    export_coverage_shares(profile, "  ", page->out);
    text_put_probes(page, !had_budget);
    findings_free(&findings);
}

void export_summary(const struct profile *profile, const char *folder, const text_vec *files,
                    bool had_budget, FILE *out)
{
    struct page page = page_for(profile, out, true);
    char *names = text_of_command(&(text_vec){files->items, MIN(files->count, SUMMARY_FILES), 0});

    put_heading(&page);
    if (profile->run->experiments) {
        text_put_causal(&page);
        fputc('\n', out);
    } else {
        put_summary_tables(&page, had_budget);
    }
    put_health_line(&page);
    put_clocks(&page);
    put_line(&page, false, "  files in %s: %s%s", folder, names,
             files->count > SUMMARY_FILES ? " and more" : "");
    free(names);
}
