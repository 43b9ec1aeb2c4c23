#include "cli/table.h"

#include <string.h>

#include "base/text.h"

#define NARROWEST 12

static void print_csv_cell(const char *text, const char *separator, FILE *out)
{
    double number;
    /* A spreadsheet would run it as a formula. */
    bool is_formula = *text && text[1] && strchr("=+-@", *text) && !text_to_number(text, &number);
    bool is_quoted = strstr(text, separator) || strpbrk(text, "\"\n\r");

    fprintf(out, "%s%s", is_quoted ? "\"" : "", is_formula ? "'" : "");
    for (; *text; text++)
        fprintf(out, *text == '"' ? "\"\"" : "%c", *text);
    fputs(is_quoted ? "\"" : "", out);
}

static void print_rule(const size_t *widths, size_t columns, char corner, FILE *out)
{
    for (size_t column = 0; column < columns; column++)
        for (size_t i = 0; i < widths[column] + 3; i++)
            fputc(i ? '-' : corner, out);
    fprintf(out, "%c\n", corner);
}

static void print_markdown_cell(const char *text, FILE *out)
{
    fputs("| ", out);
    for (; *text; text++)
        fprintf(out, *text == '|' ? "\\|" : "%c", *text);
    fputc(' ', out);
}

/* Takes from the widest column but the first, which holds the names that people search for. */
static void fit_widths(size_t *widths, size_t columns, size_t widest_line)
{
    while (widest_line && columns > 1) {
        size_t total = 1, *widest = &widths[1];

        for (size_t column = 0; column < columns; column++) {
            total += widths[column] + 3;
            widest = column && widths[column] > *widest ? &widths[column] : widest;
        }
        if (total <= widest_line || *widest <= NARROWEST)
            return;
        --*widest;
    }
}

/* How many bytes of the text go on a line: whole words if it can, and whole characters. */
static size_t line_size(const char *text, size_t width)
{
    size_t size = width;

    if (strlen(text) <= width)
        return strlen(text);
    while (size && text[size] != ' ' && text[size - 1] != ',')
        size--;
    for (size = size ? size : width; (text[size] & 0xc0) == 0x80;)
        size--;
    return size;
}

static size_t character_count(const char *text, size_t size)
{
    size_t count = 0;

    for (size_t i = 0; i < size; i++)
        count += (text[i] & 0xc0) != 0x80;
    return count;
}

static void print_wrapped_row(char **cells, const size_t *widths, size_t columns, bool to_the_right,
                              FILE *out)
{
    size_t *done = must_calloc(columns, sizeof(*done));

    for (bool has_more = true; has_more;) {
        has_more = false;
        for (size_t column = 0; column < columns; column++) {
            const char *rest = cells[column] + done[column];
            size_t size = line_size(rest, widths[column]);
            int width = (int)(widths[column] + size - character_count(rest, size));

            fprintf(out, "| %*.*s ", column && to_the_right ? width : -width, (int)size, rest);
            done[column] += size + strspn(rest + size, " ");
            has_more |= cells[column][done[column]] != '\0';
        }
        fputs("|\n", out);
    }
    free(done);
}

static void print_with_borders(const struct table *table, size_t widest_line, bool is_boxed,
                               FILE *out)
{
    char corner = is_boxed ? '+' : '|';
    size_t *widths = must_calloc(table->columns, sizeof(*widths));

    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % table->columns] = MAX(widths[i % table->columns], strlen(table->cells.items[i]));
    fit_widths(widths, table->columns, widest_line);
    for (size_t i = 0; i < table->cells.count; i += table->columns) {
        if (i <= table->columns)
            print_rule(widths, table->columns, corner, out);
        print_wrapped_row(table->cells.items + i, widths, table->columns, is_boxed, out);
    }
    print_rule(widths, table->columns, corner, out);
    free(widths);
}

static void print_plain(const struct table *table, const char *separator, FILE *out)
{
    for (size_t i = 0; i < table->cells.count; i++) {
        bool is_last = (i + 1) % table->columns == 0;

        if (separator)
            print_csv_cell(table->cells.items[i], separator, out);
        else
            print_markdown_cell(table->cells.items[i], out);
        fputs(separator ? (is_last ? "\n" : separator) : is_last ? "|\n" : "", out);
        for (size_t column = 0; !separator && i + 1 == table->columns && column <= i; column++)
            fputs(column == i ? "|--|\n" : "|--", out);
    }
}

static void print(const struct table *table, const struct table_style *style, bool is_boxed,
                  FILE *out)
{
    struct table shown = {.columns = table->columns};

    vec_each (cell, &table->cells) {
        vec_push(&shown.cells, text_for_terminal(*cell));
        if (style->widest_cell)
            text_shorten(*vec_last(&shown.cells), style->widest_cell);
    }
    if (style->separator || style->is_markdown)
        print_plain(&shown, style->separator, out);
    else
        print_with_borders(&shown, style->widest_line, is_boxed, out);
    text_vec_free(&shown.cells);
}

void table_print(const struct table *table, const struct table_style *style, FILE *out)
{
    print(table, style, false, out);
}

void table_print_boxed(const struct table *table, FILE *out)
{
    print(table, &(struct table_style){0}, true, out);
}
