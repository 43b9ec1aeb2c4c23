/* A view for people. */
#include <sys/ioctl.h>

#include "export/text/page.h"
#include "export/views/sources.h"
#include "export/views/views.h"

#define COLUMNS_IN_A_FILE 240
#define LEAST_COLUMNS 60U
#define LEAST_NAME_COLUMNS 30
#define WIDEST_PLACE 56
/* A listing shows this many lines without samples around one that has some. */
#define CONTEXT_LINES 2
#define MISSING_FILES 3
#define MOST_INDENT 90

struct sheet {
    struct page page;
    const struct view_table *table;
    struct sources sources;
    bool has_waits;
    bool has_second_time; /* not if it would only repeat the first */
};

static void put_heading(const struct sheet *sheet)
{
    const struct page *page = &sheet->page;
    const struct profile *profile = page->profile;
    const struct health *health = &profile->health;
    char *command = text_of_command(profile->outcome ? &profile->outcome->command : &(text_vec){0});
    char *waits = profile->waited_ns
                      ? must_format(" and %s of waits", duration(profile->waited_ns).text)
                      : must_strdup("");

    put_line(page, true, "sonde: %s", command);
    if (health->filter)
        text_put_filter(page);
    put_line(page, false, "  shares are of %s of CPU time%s, in %s %s",
             text_of_duration(seconds_of_ns(profile->sampled_cpu_ns)).text, waits,
             text_of_count(health->samples).text, plural(health->samples, "sample", "samples"));
    if (health->stacks_truncated)
        put_line(page, false, "  %s of the stacks are truncated, and miss their outer callers",
                 percent(100 * (double)health->stacks_truncated / (double)health->samples).text);
    if (!health->is_complete)
        put_line(page, false, "  INCOMPLETE; without --view, the report says what is missing");
    free(command);
    free(waits);
}

/* Each row starts with a time and its share, and may go on with a second time and the waits. */
static char *columns_text(const struct sheet *sheet, const char *first, const char *share,
                          const char *second, const char *waits)
{
    return must_format("  %9s %6s%*s%*s  ", first, share, sheet->has_second_time ? 10 : 0,
                       sheet->has_second_time ? second : "", sheet->has_waits ? 10 : 0,
                       sheet->has_waits ? waits : "");
}

static void put_titles(const struct sheet *sheet, const char *first, const char *second,
                       const char *rest)
{
    char *titles = columns_text(sheet, first, "share", second, "waiting");

    fprintf(sheet->page.out, "\n%s%s\n", titles, rest);
    free(titles);
}

static char *figures_of(const struct sheet *sheet, const struct view_row *row, uint64_t second_ns)
{
    char share[16];

    snprintf(share, sizeof(share), "%.1f%%", view_percent(sheet->table, row->rank_ns));
    return columns_text(sheet, duration(row->rank_ns).text, share, duration(second_ns).text,
                        duration(row->self.wait_ns).text);
}

static char *place_of(const struct view_row *row)
{
    return row->line ? must_format("%s:%u", basename(row->file), row->line)
                     : must_strdup(basename(row->function->module));
}

/* A long name gives way to the place, which is what tells one overload from another. */
static void put_function(const struct sheet *sheet, const struct view_row *row, uint64_t second_ns,
                         const char *indent)
{
    char *figures = figures_of(sheet, row, second_ns), *place = place_of(row);
    char *name = text_for_terminal(row->function->name);
    const char *inlined = row->is_inlined ? " [inlined]" : "";
    size_t taken = strlen(figures) + strlen(indent) + strlen(inlined) + 2 + strlen(place);

    text_shorten(name, MAX(sheet->page.columns, taken + LEAST_NAME_COLUMNS) - taken);
    put_line(&sheet->page, true, "%s%s%s%s%s%s", figures, indent, name, inlined, *place ? "  " : "",
             place);
    free(figures);
    free(place);
    free(name);
}

static void put_flat(const struct sheet *sheet)
{
    put_titles(sheet, "self", "total", "function, and its hottest line");
    vec_each (row, &sheet->table->rows)
        put_function(sheet, row, row->total_ns, "");
}

/* Only a fork indents, so that a long chain of calls stays on the screen. */
static void put_tree(const struct sheet *sheet)
{
    const view_rows *rows = &sheet->table->rows;
    struct branch {
        uint32_t children, shown, indent;
    } *branches = must_calloc(rows->count + 1, sizeof(*branches));
    char indent[MOST_INDENT + 4];

    put_titles(sheet, sheet->has_second_time ? "total" : "self", "self",
               sheet->table->choice.kind == VIEW_TOP_DOWN
                   ? "function; each calls the next, and forks are indented"
                   : "function; each is called by the next, and forks are indented");
    vec_each (row, rows)
        branches[row->parent].children++;
    vec_each (row, rows) {
        struct branch *parent = &branches[row->parent];
        bool is_fork = row->parent && (parent->children > 1 || row->depth == 1);
        bool is_last = ++parent->shown == parent->children;

        if (!row->parent && parent->shown > 1)
            fputc('\n', sheet->page.out);
        snprintf(indent + parent->indent, 4, "%s", !is_fork ? "" : is_last ? "`- " : "|- ");
        put_function(sheet, row, row->self.ns, indent);

        size_t size = strlen(indent);
        if (size > parent->indent)
            snprintf(indent + parent->indent, 4, "%s", is_last ? "   " : "|  ");
        branches[row - rows->items + 1].indent = (uint32_t)MIN(size, MOST_INDENT);
    }
    free(branches);
}

static size_t columns_of(const char *text)
{
    size_t columns = 0;

    for (; *text; text++)
        columns += (*text & 0xc0) != 0x80;
    return columns;
}

static void put_lines(struct sheet *sheet)
{
    const view_rows *rows = &sheet->table->rows;
    text_vec labels = {0};
    size_t widest = 0;
    bool has_callees = false;

    vec_each (row, rows) {
        char *place = place_of(row), *label = must_format("%s  %s", place, row->function->name);

        vec_push(&labels, text_for_terminal(label));
        if (sources_line(&sheet->sources, row->file, row->line)) {
            text_shorten(*vec_last(&labels), MIN(WIDEST_PLACE, sheet->page.columns / 3));
            widest = MAX(widest, columns_of(*vec_last(&labels)));
        }
        has_callees |= row->own_ns > row->self.ns;
        free(place);
        free(label);
    }
    put_titles(sheet, "own", "total", widest ? "line, function and source" : "line and function");
    vec_each (row, rows) {
        const char *source = sources_line(&sheet->sources, row->file, row->line);
        const char *label = *vec_at(&labels, (size_t)(row - rows->items));
        char *figures = figures_of(sheet, row, row->total_ns);

        if (source)
            put_line(&sheet->page, true, "%s%s%*s | %s", figures, label,
                     (int)(widest - columns_of(label)), "", source + strspn(source, " "));
        else
            put_line(&sheet->page, true, "%s%s", figures, label);
        free(figures);
    }
    if (has_callees)
        fputs(
            "\n  A line's own time includes what it calls that has no lines, or is inlined from a "
            "system header.\n",
            sheet->page.out);
    text_vec_free(&labels);
}

static void put_source(struct sheet *sheet, const char *figures, const char *file, uint32_t line)
{
    const char *source = sources_line(&sheet->sources, file, line);

    if (source || *figures)
        put_line(&sheet->page, true, "%*s%5u%s%s%s", sheet->has_waits ? 40 : 30, figures, line,
                 source ? " |" : "", source && *source ? " " : "", source ? source : "");
}

static bool is_same_listing(const struct view_row *a, const struct view_row *b)
{
    return a->function == b->function && a->file == b->file;
}

static void put_listed_line(struct sheet *sheet, const struct view_row *row, uint32_t *last_shown)
{
    const view_rows *rows = &sheet->table->rows;
    bool has_next = row < vec_last(rows) && is_same_listing(row, row + 1);
    uint32_t first = MAX(*last_shown + 1, row->line - MIN(row->line, CONTEXT_LINES));
    char *figures = figures_of(sheet, row, row->self.ns);

    if (*last_shown && first > *last_shown + 1 &&
        sources_line(&sheet->sources, row->file, row->line))
        put_line(&sheet->page, true, "%*s", sheet->has_waits ? 45 : 35, "...");
    for (uint32_t line = first; line < row->line; line++)
        put_source(sheet, "", row->file, line);
    put_source(sheet, figures, row->file, row->line);
    *last_shown = row->line;
    for (int i = 0; i < CONTEXT_LINES && (!has_next || *last_shown + 1 < row[1].line); i++)
        put_source(sheet, "", row->file, ++*last_shown);
    free(figures);
}

static void put_listing(struct sheet *sheet)
{
    const view_rows *rows = &sheet->table->rows;
    uint32_t last_shown = 0;

    put_titles(sheet, "total", "self", " line");
    vec_each (row, rows) {
        bool is_first = row == rows->items || row[-1].function != row->function;

        if (is_first || (row->file && !is_same_listing(row, row - 1))) {
            fputc('\n', sheet->page.out);
            put_line(&sheet->page, false, "  %s%s  %s", row->function->name,
                     row->is_inlined ? " [inlined]" : "",
                     row->file ? row->file : row->function->module);
            last_shown = 0;
        }
        if (row->line) {
            put_listed_line(sheet, row, &last_shown);
            continue;
        }

        char *figures = figures_of(sheet, row, row->self.ns);
        put_line(&sheet->page, true, "%sat no known line%s", figures,
                 is_first ? "; build it with -g" : "");
        free(figures);
    }
}

static void put_footer(const struct sheet *sheet)
{
    const struct view_table *table = sheet->table;
    size_t missing = 0;

    vec_each (file, &sheet->sources.files)
        if (file->why_not && (*file->path == '/' || view_is_listing(&table->choice)) &&
            missing++ < MISSING_FILES)
            put_line(&sheet->page, false, "  no source: %s %s", file->path, file->why_not);
    if (missing > MISSING_FILES)
        put_line(&sheet->page, false, "  and none for %zu more", missing - MISSING_FILES);
    if (table->rows_left_out)
        put_line(&sheet->page, false, "  %s more %s left out; see --rows and --min-share",
                 text_of_count(table->rows_left_out).text,
                 plural(table->rows_left_out, "row is", "rows are"));
    if (table->is_cut_in_depth)
        put_line(&sheet->page, false, "  chains end after %zu %s; see --depth",
                 table->choice.most_depth,
                 plural(table->choice.most_depth, "function", "functions"));
}

void view_write_text(const struct view_table *table, FILE *out)
{
    const struct profile *profile = table->profile;
    struct winsize window = {0};

    ioctl(fileno(out), TIOCGWINSZ, &window);

    struct sheet sheet = {
        {out, profile,
         .columns = window.ws_col ? MAX(window.ws_col, LEAST_COLUMNS) : COLUMNS_IN_A_FILE},
        table,
        {.run = profile->run},
        profile->waited_ns > 0,
        table->choice.kind != VIEW_BOTTOM_UP || table->choice.function};
    put_heading(&sheet);
    if (view_is_tree(table->choice.kind))
        put_tree(&sheet);
    else if (table->choice.kind == VIEW_FLAT)
        put_flat(&sheet);
    else
        (view_is_listing(&table->choice) ? put_listing : put_lines)(&sheet);
    put_footer(&sheet);
    sources_free(&sheet.sources);
}
