/* sonde diff: compares two sets of runs, and fails on a real slowdown. */
#include <math.h>

#include "base/error.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "export/diff/formats.h"

#define EXIT_REGRESSION 1
#define FORMAT_NAMES "text json html folded"

enum { OPTION_LIMIT, OPTION_FORMAT, OPTION_OUTPUT };

static const struct option options[] = {
    [OPTION_LIMIT] = {"--fail-above", "PERCENT",
                      .help = "the slowdown to fail above: 5, or 50 with one run a side"},
    [OPTION_FORMAT] = {"--format", "NAME", .help = "text (the default), json, html or folded"},
    [OPTION_OUTPUT] = {"-o --output", "FILE", .help = "write here, not to standard output"},
};

/* In the order of FORMAT_NAMES. */
static const struct format {
    const char *name;
    void (*write)(const struct diff *diff, FILE *out);
} formats[] = {
    {"text", export_diff_text},
    {"json", export_diff_json},
    {"html", export_diff_html},
    {"folded", export_diff_folded},
};

struct request {
    const char *places[SIDES], *path;
    size_t place_count;
    const struct format *format;
    double limit_percent;
    bool wants_help;
};

static int take_option(const struct parser *parser, struct request *request)
{
    if (parser->index == OPTION_LIMIT)
        return options_take_percent(parser, INFINITY, &request->limit_percent);
    if (parser->index == OPTION_OUTPUT) {
        request->path = parser->value;
        if (text_ends_with(request->path, RECORDING_SUFFIX))
            return error_set(EINVAL, "%s is named like a recording; choose another name with -o",
                             request->path);
        return 0;
    }

    int index = options_find_format(parser->command, parser->value, FORMAT_NAMES);
    request->format = &formats[MAX(index, 0)];
    return MIN(index, 0);
}

static int parse_request(char **words, struct request *request)
{
    struct parser parser = {"sonde diff", options, ARRAY_SIZE(options), .words = words};
    int status = 0, parsed;

    while (!status && (parsed = options_next(&parser)) != PARSED_END) {
        if (parsed < 0) {
            status = parsed;
        } else if (parsed == PARSED_OPTION) {
            status = take_option(&parser, request);
        } else if (parsed == PARSED_HELP) {
            request->wants_help = true;
        } else if (*parser.words) {
            request->places[request->place_count++ % SIDES] = *parser.words++;
        }
    }
    vec_free(&parser.values);
    if (!status && !request->wants_help && request->place_count != SIDES)
        return error_set(EINVAL,
                         "sonde diff takes two folders of runs, but got %zu; try sonde diff BEFORE "
                         "AFTER",
                         request->place_count);
    return status;
}

static void print_help(void)
{
    puts("usage: sonde diff A B [options]\n\n"
         "Compares every run under A (before) with every run under B (after), by function, region\n"
         "and kernel. Record five runs a side, in turns, so that the noise can be told.\n"
         "The exit status is 1 if B is slower by more than both the limit and the noise, 0 if it\n"
         "is not, and 2 on trouble.\n");
    for (size_t i = 0; i < ARRAY_SIZE(options); i++)
        options_print(&options[i], NULL);
}

/* A CI log should say why the step failed, wherever the comparison itself went. */
static void tell_verdict(const struct diff *diff)
{
    text_vec lines = diff_verdict_lines(diff);

    vec_each (line, &lines)
        text_print_line(stderr, "%s", *line);
    vec_each (warning, &diff->warnings)
        text_print_line(stderr, "Warning: %s", *warning);
    text_vec_free(&lines);
}

static int write_diff(const struct diff *diff, const struct request *request)
{
    struct output output;
    int status = output_open(&output, request->path);

    if (status)
        return status;

    bool says_it_all = output.stream == stdout && text_has_word("text json", request->format->name);
    request->format->write(diff, output.stream);
    status = output_close(&output, 0);
    if (!status && !says_it_all)
        tell_verdict(diff);
    return status;
}

int command_diff(char **words)
{
    struct request request = {.format = formats, .limit_percent = NAN};
    struct diff diff;

    if (parse_request(words, &request))
        return complain();
    if (request.wants_help) {
        print_help();
        return 0;
    }

    int status = diff_build(&diff, request.places, request.limit_percent / 100);
    bool is_regression = diff.verdict == DIFF_REGRESSION;
    if (!status)
        status = write_diff(&diff, &request);
    diff_free(&diff);
    return status ? complain() : is_regression ? EXIT_REGRESSION : 0;
}
