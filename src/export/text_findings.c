/* What to fix first, in the text report and the summary. */
#include "export/text_page.h"

#define SUMMARY_FINDINGS 3
#define INDENT 13

static size_t count_shown(const struct page *page, const finding_vec *findings)
{
    return MIN(findings->count, page->is_summary ? SUMMARY_FINDINGS : REPORT_ROWS);
}

static void put_finding(const struct page *page, const struct finding *finding, bool shows_next)
{
    put_line(page, false, "  %9s  %s", duration(finding->gain_ns).text, finding->text);
    if (shows_next && finding->next)
        put_line(page, false, "%*sfor %s: %s", INDENT, "", finding->next_gives, finding->next);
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
    return findings->count ? 3 + count_shown(page, findings) : 0;
}
