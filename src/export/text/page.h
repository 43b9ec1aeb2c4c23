/* What the sections of the text report share. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/profile.h"
#include "base/clock.h"
#include "base/text.h"

#define REPORT_ROWS 40

struct page {
    FILE *out;
    const struct profile *profile;
    size_t columns;
    bool is_summary;
};

static inline struct short_text duration(uint64_t ns)
{
    return ns ? text_of_duration(seconds_of_ns(ns)) : (struct short_text){"-"};
}

/* Two digits, but never 1e+02. */
static inline struct short_text percent(double share)
{
    struct short_text text;

    snprintf(text.text, sizeof(text.text), share < 99 ? "%.2g%%" : "%.0f%%", share);
    return text;
}

/* With a sign before it, such as that of an estimate, if `is_marked`. */
static inline struct short_text marked(bool is_marked, char sign, struct short_text text)
{
    struct short_text with_sign = {{sign}};

    memcpy(with_sign.text + 1, text.text, sizeof(text.text) - 2);
    return is_marked ? with_sign : text;
}

/* Writes one line, in which no name can do harm. */
static inline PRINTF_LIKE(3, 4) void put_line(const struct page *page, bool fit, const char *format,
                                              ...)
{
    va_list args;

    va_start(args, format);
    text_put_line(page->out, fit ? page->columns : SIZE_MAX, format, args);
    va_end(args);
}

static inline void put_remainder(const struct page *page, size_t shown, size_t all)
{
    if (shown < all && !page->is_summary)
        put_line(page, true, "  and %s more; --format json has them all",
                 text_of_count(all - shown).text);
}

/* processes.c. The filter's lines, with its times and threads, are part of the heading. */
void text_put_heading(const struct page *page);
void text_put_filter(const struct page *page);
void text_put_processes(const struct page *page);
/* functions.c */
void text_put_functions(const struct page *page, size_t most);
/* regions.c: kernels and copies, or all the others. */
void text_put_regions(const struct page *page, bool gpu_work, size_t most);
size_t text_count_regions(const struct profile *profile, bool gpu_work);
/* amounts.c: tables, and the summary's one line. */
void text_put_amounts(const struct page *page);
void text_put_instants(const struct page *page);
void text_put_cpu_counters(const struct page *page);
/* health.c: in full, and the summary's lines. */
void text_put_health(const struct page *page);
void text_put_health_line(const struct page *page);
void text_put_clocks(const struct page *page);
/* causal.c: nothing, unless it is a causal run. */
void text_put_causal(const struct page *page);
/* critical.c */
void text_put_critical_path(const struct page *page);
/* findings.c */
void text_put_findings(const struct page *page, const finding_vec *findings);
size_t text_finding_lines(const struct page *page, const finding_vec *findings);
/* ranks.c: a few lines below the heading, and tables. */
void text_put_rank_summary(const struct page *page);
size_t text_rank_summary_lines(const struct profile *profile);
void text_put_ranks(const struct page *page);
/* python.c: the table, and how many rows it wants of the summary's `room`. */
void text_put_python_lines(const struct page *page, size_t most);
size_t text_python_summary_rows(const struct profile *profile, size_t room);
/* tree.c */
void text_put_call_tree(const struct page *page);
/* gpu.c */
void text_put_gpus(const struct page *page);
/* A line for each GPU that did work, or if none did, that was polled; up to a few. */
void text_put_gpu_summary(const struct page *page);
size_t text_gpu_summary_lines(const struct profile *profile);
/* counters.c: below a kernel's row, below their table, and in tables of their own. */
void text_put_kernel_counters(const struct page *page, const struct work_total *kernel);
void text_put_kernel_caveats(const struct page *page);
void text_put_counter_sets(const struct page *page);
/* One line. */
void text_put_counter_summary(const struct page *page);
bool text_has_counter_summary(const struct profile *profile);
/* probes.c: what they cost, and what the budget switched off. */
void text_put_probes(const struct page *page, bool may_suggest_budget);
/* How many lines that takes in the summary, at most. */
size_t text_probe_lines(const struct profile *profile);
