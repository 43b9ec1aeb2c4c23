/* What was counted: CPU counters and measures, and the program's counters and marks. */
#include "export/text/page.h"

#define AMOUNT_ROWS 10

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

void text_put_amounts(const struct page *page)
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
void text_put_cpu_counters(const struct page *page)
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

void text_put_instants(const struct page *page)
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
