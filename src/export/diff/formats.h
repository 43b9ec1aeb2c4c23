/* The formats that a comparison can be written in. Each leaves write errors on the stream. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analysis/diff/diff.h"

void export_diff_text(const struct diff *diff, FILE *out);
void export_diff_json(const struct diff *diff, FILE *out);
void export_diff_html(const struct diff *diff, FILE *out);
void export_diff_folded(const struct diff *diff, FILE *out);

/* The verdict in sentences, one for each line, and then the causes. Not yet safe for a terminal. */
text_vec diff_verdict_lines(const struct diff *diff);
/* The JSON document, with at most so many rows of each kind. */
json_t *diff_document(const struct diff *diff, size_t most_rows);
