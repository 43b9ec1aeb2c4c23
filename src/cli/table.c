#include "cli/table.h"

#include <string.h>

#include "base/text.h"

static void print_csv_cell(const char *text, const char *separator, FILE *out)
{
    double number;
    /* A spreadsheet would run it as a formula. */
    bool is_formula = *text && strchr("=+-@", *text) && !text_to_number(text, &number);
    bool is_quoted = strstr(text, separator) || strpbrk(text, "\"\n\r");

    fprintf(out, "%s%s", is_quoted ? "\"" : "", is_formula ? "'" : "");
    for (; *text; text++)
        fprintf(out, *text == '"' ? "\"\"" : "%c", *text);
    fputs(is_quoted ? "\"" : "", out);
}

static void print_rule(const size_t *widths, size_t columns, FILE *out)
{
    for (size_t column = 0; column < columns; column++)
        for (size_t i = 0; i < widths[column] + 3; i++)
            fputc(i ? '-' : '|', out);
    fputs("|\n", out);
}

void table_print(const struct table *table, const char *separator, bool as_markdown, size_t widest,
                 FILE *out)
{
    size_t *widths = must_calloc(table->columns, sizeof(*widths));
    bool has_borders = !separator && !as_markdown;
    text_vec shown = {0};

    for (size_t i = 0; i < table->cells.count; i++) {
        char *text = text_for_terminal(table->cells.items[i]);

        if (widest)
            text_shorten(text, widest);
        widths[i % table->columns] =
            has_borders ? MAX(widths[i % table->columns], strlen(text)) : 0;
        vec_push(&shown, text);
    }
    if (has_borders)
        print_rule(widths, table->columns, out);
    for (size_t i = 0; i < shown.count; i++) {
        bool is_last = (i + 1) % table->columns == 0;

        if (separator)
            print_csv_cell(shown.items[i], separator, out);
        else
            fprintf(out, "| %-*s ", (int)widths[i % table->columns], shown.items[i]);
        fputs(separator ? (is_last ? "\n" : separator) : is_last ? "|\n" : "", out);
        if (!separator && (i + 1 == table->columns || (has_borders && i + 1 == shown.count)))
            print_rule(widths, table->columns, out);
    }
    text_vec_free(&shown);
    free(widths);
}
