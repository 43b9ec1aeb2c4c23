#include "export/html/page.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

#define NAME_COLUMNS 300
#define LONGEST_CHARACTER 4
#define LARGEST_ROUNDED 1e6
#define DUMP_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(7))

struct sink {
    FILE *out; /* NULL only counts */
    size_t size;
};

/* JSON has a `<` only in strings, and without one nothing can end the element around it. */
static int put_json(const char *bytes, size_t size, void *context)
{
    static const char escape[] = "\\u003c";
    struct sink *sink = context;

    for (size_t i = 0; i < size; i++) {
        sink->size += bytes[i] == '<' ? strlen(escape) : 1;
        if (sink->out && bytes[i] == '<')
            fputs(escape, sink->out);
        else if (sink->out)
            putc_unlocked(bytes[i], sink->out);
    }
    return 0;
}

size_t html_document_size(const json_t *document)
{
    struct sink sink = {0};

    json_dump_callback(document, put_json, &sink, DUMP_FLAGS);
    return sink.size;
}

static char *short_line(const char *text, size_t columns)
{
    char *start = must_memdup(text, strnlen(text, LONGEST_CHARACTER * (columns + 1)));
    char *line = text_for_terminal(start);

    text_shorten(line, columns);
    free(start);
    return line;
}

json_t *html_text(const char *text, size_t columns)
{
    if (!text)
        return json_null();

    char *line = short_line(text, columns);
    json_t *value = json_string(line);
    free(line);
    return value;
}

json_t *html_name(const char *name)
{
    return html_text(name, NAME_COLUMNS);
}

json_t *html_take_name(char *name)
{
    json_t *value = html_name(name);

    free(name);
    return value;
}

static void put_title(FILE *out, const char *title)
{
    char *line = short_line(title, NAME_COLUMNS);

    fputs("<title>", out);
    for (const char *at = line; *at; at++)
        if (*at == '<' || *at == '&')
            fprintf(out, "&#%d;", *at);
        else
            putc(*at, out);
    fputs("</title>\n", out);
    free(line);
}

/* The page shows all the digits of a large number, and a real is written with only seven. */
static json_t *with_all_digits(json_t *value)
{
    double number = json_real_value(value);
    const char *key;
    size_t index;
    json_t *member;

    if (fabs(number) > LARGEST_ROUNDED && fabs(number) < 0x1p53)
        return json_integer(llround(number));
    json_object_foreach(value, key, member)
        json_object_set_new(value, key, with_all_digits(member));
    json_array_foreach(value, index, member)
        json_array_set_new(value, index, with_all_digits(member));
    return json_incref(value);
}

void html_page_write(FILE *out, const char *title, json_t *document, const struct html_code *script)
{
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'sha256-%s'; style-src 'sha256-%s'; base-uri 'none'; form-action 'none'; "
            "require-trusted-types-for 'script'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta name=\"generator\" content=\"Sonde " SONDE_VERSION "\">\n",
            script->sha256, html_style.sha256);
    put_title(out, title);
    fprintf(out,
            "<style>%s</style>\n</head>\n<body>\n"
            "<noscript>This page needs JavaScript. Save it, and open it in a browser.</noscript>\n"
            "<script type=\"application/json\" id=\"document\">",
            html_style.text);
    json_decref(with_all_digits(document));
    json_dump_callback(document, put_json, &(struct sink){.out = out}, DUMP_FLAGS);
    fprintf(out, "</script>\n<script type=\"module\">%s</script>\n</body>\n</html>\n",
            script->text);
    json_decref(document);
}
