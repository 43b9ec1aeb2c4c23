/* What to fix first, in the text report and the summary. */
#include "export/text/page.h"

#define SUMMARY_FINDINGS 3
#define SUMMARY_LINES_OF_TEXT 2
#define INDENT 13

static bool is_hot_function(const struct finding *finding)
{
    return !strcmp(finding->kind, "hot_function");
}

static bool is_imbalance(const struct finding *finding)
{
    return text_ends_with(finding->kind, "_imbalance");
}

/*
 * The indexes of those to show, in order. A hot function may be work that is needed, so in the
 * summary it gives way to a fault that is known to be one, unless it comes first.
 */
static id_vec choose(const struct page *page, const finding_vec *findings)
{
    size_t room = page->is_summary ? SUMMARY_FINDINGS : REPORT_ROWS, faults = 0;
    id_vec chosen = {0};

    vec_each (finding, findings)
        faults += page->is_summary && finding->gain_ns && !is_hot_function(finding);
    for (uint32_t i = 0; i < findings->count && chosen.count < room; i++) {
        if (!is_hot_function(&findings->items[i]))
            faults -= MIN(faults, 1);
        else if (i && chosen.count + faults >= room)
            continue;
        vec_push(&chosen, i);
    }
    return chosen;
}

/* The summary has room for one command. That of an imbalance counts for more than a hot spot's. */
static uint32_t choose_lead(const finding_vec *findings, const id_vec *chosen)
{
    vec_each (index, chosen)
        if (!is_hot_function(&findings->items[*index]))
            return is_imbalance(&findings->items[*index]) ? *index : 0;
    return 0;
}

/* Its sentence, broken at spaces. What the summary has no room for stays on the last line. */
static text_vec lines_of(const struct page *page, const struct finding *finding)
{
    size_t width = page->columns - INDENT;
    char *text = text_for_terminal(finding->text);
    const char *rest = text, *space;
    text_vec lines = {0};

    while (strlen(rest) > width && (space = memrchr(rest, ' ', width + 1)) &&
           (!page->is_summary || lines.count + 1 < SUMMARY_LINES_OF_TEXT)) {
        vec_push(&lines, must_format("%.*s", (int)(space - rest), rest));
        rest = space + 1;
    }
    vec_push(&lines, must_strdup(rest));
    free(text);
    return lines;
}

static void put_finding(const struct page *page, const struct finding *finding, bool shows_next)
{
    text_vec lines = lines_of(page, finding);

    vec_each (line, &lines)
        put_line(page, page->is_summary, "  %9s  %s",
                 line == lines.items ? duration(finding->gain_ns).text : "", *line);
    if (shows_next && finding->next)
        put_line(page, false, "%*sfor %s: %s", INDENT, "", finding->next_gives, finding->next);
    text_vec_free(&lines);
}

void text_put_findings(const struct page *page, const finding_vec *findings)
{
    id_vec chosen = choose(page, findings);
    uint32_t lead = choose_lead(findings, &chosen);

    if (chosen.count)
        fprintf(page->out, "\n  %9s  what to fix first\n", "gain");
    vec_each (index, &chosen)
        put_finding(page, &findings->items[*index], *index == lead || !page->is_summary);
    put_remainder(page, chosen.count, findings->count);
    vec_free(&chosen);
}

size_t text_finding_lines(const struct page *page, const finding_vec *findings)
{
    size_t count = findings->count ? 3 : 0;
    id_vec chosen = choose(page, findings);

    vec_each (index, &chosen) {
        text_vec lines = lines_of(page, &findings->items[*index]);

        count += lines.count;
        text_vec_free(&lines);
    }
    vec_free(&chosen);
    return count;
}
