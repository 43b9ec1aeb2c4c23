/*
 * One HTML file that needs no other: a JSON document, and a script of share/report that draws it.
 * Its policy lets only that script and the styles run, and forbids every request.
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* With a document of at most this size, a page is under 5 MB. */
#define HTML_MOST_DOCUMENT_BYTES 4500000

/* Made by cmake/embed_pages.cmake. */
struct html_code {
    const char *sha256, *text;
};

extern const struct html_code html_style, html_report_script, html_diff_script;

/* Takes over the document. The title may be any bytes. */
void html_page_write(FILE *out, const char *title, json_t *document,
                     const struct html_code *script);
/* How many bytes the document would take in a page. */
size_t html_document_size(const json_t *document);
/* Any bytes as a line, in which control characters and bad bytes show as escapes. NULL is null. */
json_t *html_text(const char *text, size_t columns);
/* The same, as long as a name may be. The second frees it. */
json_t *html_name(const char *name);
json_t *html_take_name(char *name);
