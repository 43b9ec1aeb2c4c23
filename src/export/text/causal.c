/* What speeding up each piece of code would gain, in the text report and the summary. */
#include <math.h>

#include "analysis/causal/ranking.h"
#include "base/bytes.h"
#include "export/text/page.h"

#define SUMMARY_POINTS 2
#define SUMMARY_ROWS 8
#define MEASURED_ROWS 10
#define CURVE_CELLS 10
/* The least gain that fills a cell, so that noise draws no slope. */
#define LEAST_CURVE_TOP 0.2
#define ROW_COLUMNS 56

static struct short_text gain_text(double gain)
{
    struct short_text text;

    snprintf(text.text, sizeof(text.text), "%+.1f%%", fabs(gain) < 0.0005 ? 0 : 100 * gain);
    return text;
}

static struct short_text interval_text(struct gain gain)
{
    struct short_text text = {"too few"};

    if (!isnan(gain.low))
        snprintf(text.text, sizeof(text.text), "%.12s to %.12s", gain_text(gain.low).text,
                 gain_text(fmin(gain.high, 1)).text);
    return text;
}

static double largest_speedup(const struct candidate_fit *fit)
{
    return vec_last(&fit->curve)->speedup;
}

static double fitted_gain(const struct candidate_fit *fit, double speedup)
{
    return fit->slope * fmin(fmin(speedup, fit->knee), largest_speedup(fit));
}

/* It is blank past the largest speed-up that was tested, and shows only a certain loss. Allocated.
 */
static char *curve_text(const struct candidate_fit *fit, double top)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t last = ARRAY_SIZE(bars) - 1;
    const double most = (double)last;
    byte_vec text = {0};

    for (int cell = 0; cell < CURVE_CELLS; cell++) {
        double height = round(most * fitted_gain(fit, (cell + 1.0) / CURVE_CELLS) / top);
        const char *bar = (double)cell / CURVE_CELLS >= largest_speedup(fit) ? " "
                          : height < 0 && fit->gain.high < 0
                              ? "-"
                              : bars[(size_t)fmin(fmax(height, 0), most)];

        bytes_add(&text, bar, strlen(bar));
    }
    bytes_add(&text, "", 1);
    return (char *)text.items;
}

/* A line comes before its function, and a function before its place. */
static char *code_text(const struct causal_candidate *code, size_t columns)
{
    char *place = code->line ? must_format("%s:%u", basename(code->file), code->line)
                             : must_strdup(basename(code->module));
    char *function = text_for_terminal(code->function);
    size_t taken = ROW_COLUMNS + strlen(place);

    text_shorten(function, MAX(columns, taken + 20) - taken);

    char *text = code->kind == CANDIDATE_LINE && code->line
                     ? must_format("%s  %s", place, function)
                     : must_format("%s  %s", function, place);
    free(place);
    free(function);
    return text;
}

static void put_measured(const struct page *page, const struct candidate_fit *fit)
{
    fprintf(page->out, "%*smeasured", 11, "");
    vec_each (point, &fit->curve)
        fprintf(page->out, "%s %s at %.0f%%", point == fit->curve.items ? "" : ",",
                gain_text(point->gain.value).text, 100 * point->speedup);
    if (fit->phase_share < 1)
        fprintf(page->out, "; scaled to the %s of the run in which it is active",
                percent(100 * fit->phase_share).text);
    if (fit->disturbed)
        fprintf(page->out, "; %u disturbed %s left out", fit->disturbed,
                plural(fit->disturbed, "experiment", "experiments"));
    fputc('\n', page->out);
}

static void put_candidates(const struct page *page, const struct ranking *ranking, size_t most)
{
    size_t shown = MIN(ranking->ranked.count, most);
    double top = LEAST_CURVE_TOP;

    if (!shown)
        return;
    for (size_t i = 0; i < shown; i++)
        top = fmax(top, fitted_gain(ranking->ranked.items[i].fit, 1));
    put_line(page, true, "  %7s  %18s  %-10s %11s  if this took %.0f%% less time", "gain",
             "95% interval", "0 to 100%", "experiments", 100 * ranking->fit.speedup);
    for (size_t i = 0; i < shown; i++) {
        const struct ranked_candidate *row = &ranking->ranked.items[i];
        char *curve = curve_text(row->fit, top), *code = code_text(row->code, page->columns);

        put_line(page, true, "  %7s  %18s  %s %11s  %s", gain_text(row->fit->gain.value).text,
                 interval_text(row->fit->gain).text, curve, text_of_count(row->fit->trials).text,
                 code);
        if (!page->is_summary && i < MEASURED_ROWS)
            put_measured(page, row->fit);
        free(curve);
        free(code);
    }
    put_remainder(page, shown, ranking->ranked.count);
}

static void put_title(const struct page *page, const struct ranking *ranking)
{
    const struct causal_point *point = ranking->point;
    uint32_t runs = page->profile->run->experiments->folders;
    char *what = point->is_end_to_end           ? must_strdup("time of the whole run")
                 : point->kind == POINT_LATENCY ? must_format("latency of %s", point->name)
                                                : must_format("time for each %s", point->name);
    char in_runs[32] = "";

    if (runs > 1)
        snprintf(in_runs, sizeof(in_runs), " in %u runs", runs);
    fputc('\n', page->out);
    put_line(page, false, "  %s: %s, from %s %s%s", what,
             ranking->fit.baselines ? text_of_duration(ranking->fit.baseline_ns / NS_PER_S).text
                                    : "unknown",
             text_of_count(ranking->experiments).text,
             plural(ranking->experiments, "experiment", "experiments"), in_runs);
    free(what);
}

static void put_too_few(const struct page *page, const struct ranking *ranking)
{
    uint64_t runs = (uint64_t)fmin(ranking->more_runs, UINT32_MAX);
    char untested[48] = "";

    if (ranking->untested)
        snprintf(untested, sizeof(untested), ", and %u %s none", ranking->untested,
                 plural(ranking->untested, "candidate has", "candidates have"));
    put_line(page, false,
             "  Too few experiments to tell%s. Run about %.0f s longer, or %s more %s.", untested,
             ceil(ranking->more_s), text_of_count(runs).text, plural(runs, "time", "times"));
}

static void put_coarseness(const struct page *page, const struct ranking *ranking)
{
    if (ranking_is_coarse(ranking))
        put_line(page, false,
                 "  Samples are %s apart, so gains read low if threads wait for each other more "
                 "often. Raise --cpu, with the perf back end.",
                 text_of_duration(ranking->sample_ns / NS_PER_S).text);
}

static void put_verdict(const struct page *page, const struct ranking *ranking)
{
    switch (ranking->verdict) {
    case VERDICT_NO_BASELINE:
        put_line(page, false,
                 "  Too few experiments to tell: none is a baseline. Run it again, with 0 among "
                 "the speed-ups.");
        break;
    case VERDICT_TOO_FEW:
        put_too_few(page, ranking);
        break;
    case VERDICT_NO_GAIN:
        put_line(page, false,
                 "  No candidate shows a gain. The time goes to waiting, to code out of scope, or "
                 "to paths of equal length.");
        break;
    case VERDICT_SETTLED:
        break;
    }
}

/* The summary's health line only names what is missing, and here that is the whole answer. */
static size_t put_reasons(const struct page *page)
{
    size_t reasons = 0;

    vec_each (note, &page->profile->run->notes) {
        if (strcmp(note->what, CAUSAL_NOTE) != 0)
            continue;
        put_line(page, false, "    because %s", note->why);
        put_line(page, false, "    fix: %s", note->fix);
        reasons++;
    }
    return reasons;
}

static void put_no_ranking(const struct page *page)
{
    fputs("\n  No predictions: no experiment saw any progress\n", page->out);
    if (!put_reasons(page))
        put_line(page, false, "    fix: run for longer, or time whole runs with --end-to-end");
}

void text_put_causal(const struct page *page)
{
    const struct experiments *experiments = page->profile->run->experiments;

    if (!experiments)
        return;

    ranking_vec rankings = rankings_of(experiments);
    size_t shown = MIN(rankings.count, page->is_summary ? SUMMARY_POINTS : REPORT_ROWS);
    uint64_t paused_ns = experiments_own_delay_ns(experiments);

    if (paused_ns)
        put_line(page, false,
                 "  experiments paused threads for up to %s, which wall and waiting times include",
                 duration(paused_ns).text);
    for (size_t i = 0; i < shown; i++) {
        put_title(page, &rankings.items[i]);
        put_candidates(page, &rankings.items[i],
                       page->is_summary ? SUMMARY_ROWS / shown : REPORT_ROWS);
        put_verdict(page, &rankings.items[i]);
        put_coarseness(page, &rankings.items[i]);
    }
    if (!shown)
        put_no_ranking(page);
    if (page->is_summary && shown < rankings.count)
        put_line(page, false, "  sonde report has all %zu progress points", rankings.count);
    put_remainder(page, shown, rankings.count);
    rankings_free(&rankings);
}
