/* The order of the sections in the report for people, and their room in its one-screen form. */
#include <sys/ioctl.h>

#include "export/export.h"
#include "export/text/page.h"

#define DEFAULT_COLUMNS 120
/* The summary's lines, less the five that are not tables. */
#define SUMMARY_TABLE_LINES 19
#define SUMMARY_REGION_ROWS 3
#define SUMMARY_PROBED_ROWS 8
#define SUMMARY_COVERAGE_LINES 3
#define SUMMARY_FUNCTION_ROWS 10
#define SUMMARY_FILES 6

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

    text_put_heading(&page);
    text_put_causal(&page);
    text_put_rank_summary(&page);
    text_put_findings(&page, &findings);
    text_put_ranks(&page);
    text_put_critical_path(&page);
    text_put_python_lines(&page, REPORT_ROWS);
    text_put_functions(&page, REPORT_ROWS);
    text_put_regions(&page, false, REPORT_ROWS);
    text_put_gpus(&page);
    text_put_call_tree(&page);
    text_put_probes(&page, false);
    text_put_amounts(&page);
    text_put_instants(&page);
    text_put_processes(&page);
    fputs(profile->coverage.sites.count ? "\n" : "", out);
    export_coverage_shares(profile, "  ", out);
    text_put_health(&page);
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
    size_t gpu_lines = summary_lines(text_count_regions(profile, true), SUMMARY_REGION_ROWS) +
                       text_gpu_summary_lines(profile);
    size_t table_lines = SUMMARY_TABLE_LINES - (profile->run->clocks.nodes > 1);
    size_t coverage_lines = profile->coverage.sites.count ? SUMMARY_COVERAGE_LINES : 0;
    /* Once functions are switched off, samples say more than regions. */
    size_t region_rows =
        profile->probed_calls && !profile->switched_off.count && !gpu_lines && !coverage_lines
            ? SUMMARY_PROBED_ROWS
            : SUMMARY_REGION_ROWS;
    size_t taken = 2 + summary_lines(text_count_regions(profile, false), region_rows) + gpu_lines +
                   coverage_lines + text_probe_lines(profile) +
                   MIN(profile->cpu_counters.count, 1) + text_finding_lines(page, &findings) +
                   text_rank_summary_lines(profile);
    size_t room = table_lines - MIN(taken, table_lines);
    size_t python_rows = text_python_summary_rows(profile, room);
    size_t function_rows = room - MIN(summary_lines(python_rows, python_rows), room);

    text_put_rank_summary(page);
    text_put_cpu_counters(page);
    text_put_gpu_summary(page);
    text_put_findings(page, &findings);
    text_put_python_lines(page, python_rows);
    if (function_rows || !python_rows)
        text_put_functions(page, MIN(function_rows, SUMMARY_FUNCTION_ROWS));
    text_put_regions(page, false, region_rows);
    text_put_regions(page, true, SUMMARY_REGION_ROWS);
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

    text_put_heading(&page);
    if (profile->run->experiments) {
        text_put_causal(&page);
        fputc('\n', out);
    } else {
        put_summary_tables(&page, had_budget);
    }
    text_put_health_line(&page);
    text_put_clocks(&page);
    put_line(&page, false, "  files in %s: %s%s", folder, names,
             files->count > SUMMARY_FILES ? " and more" : "");
    free(names);
}
