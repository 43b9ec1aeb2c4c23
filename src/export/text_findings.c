/* What to fix first, in the text report and the summary. */
#include "export/text_page.h"

#define SUMMARY_FINDINGS 3
#define SUMMARY_LINES_OF_TEXT 2
#define INDENT 13

static size_t count_shown(const struct page *page, const finding_vec *findings)
{
    return MIN(findings->count, page->is_summary ? SUMMARY_FINDINGS : REPORT_ROWS);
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
    size_t shown = count_shown(page, findings);

    if (shown)
        fprintf(page->out, "\n  %9s  what to fix first\n", "gain");
    for (size_t i = 0; i < shown; i++)
        put_finding(page, &findings->items[i], !i || !page->is_summary);
    put_remainder(page, shown, findings->count);
}

size_t text_finding_lines(const struct page *page, const finding_vec *findings)
{
    size_t count = findings->count ? 3 : 0;

    for (size_t i = 0; i < count_shown(page, findings); i++) {
        text_vec lines = lines_of(page, &findings->items[i]);

        count += lines.count;
        text_vec_free(&lines);
    }
    return count;
}
