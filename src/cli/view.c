#include "cli/view.h"

#include <stdio.h>
#include <unistd.h>

#include "analysis/causal_series.h"
#include "analysis/team.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "settings/resolve.h"
#include "settings/values.h"

/* About a century: the most that fits the timeline. */
#define LATEST_SECOND 4e9

struct request {
    const char *place, *path;
    char *format;
    struct selection selection;
    bool wants_help;
};

static int parse_format(const struct view *view, const char *text, char **format)
{
    text_vec names = text_split(view->formats, " ");

    free(*format);
    *format = NULL;
    vec_each (name, &names)
        if (!*format && (!text || !strcasecmp(*name, text)))
            *format = must_strdup(*name);
    text_vec_free(&names);
    if (*format)
        return 0;
    return error_set(EINVAL, "%s has no format '%s'%s; give one of: %s", view->command, text,
                     text_suggest(text, view->formats), view->formats);
}

static int parse_time(const struct parser *parser, uint64_t *ns)
{
    double seconds;

    if (!text_to_number(parser->value, &seconds) || seconds < 0)
        return error_set(EINVAL, "%s cannot be '%s'; give the seconds since the run began",
                         parser->flag, parser->value);
    *ns = (uint64_t)(MIN(seconds, LATEST_SECOND) * 1e9);
    return 0;
}

static int parse_ranks(const char *text, struct selection *selection)
{
    ranges list = {0};
    bool is_good = *text && value_parse_ranges(text, &list) && list.count;

    vec_each (range, &list)
        vec_push(&selection->ranks, (struct rank_range){(int)range->first, (int)range->last});
    vec_free(&list);
    return is_good ? 0
                   : error_set(EINVAL, "--ranks cannot be '%s'; give a list such as 0,2,4-7", text);
}

static int take_option(const struct view *view, const struct parser *parser,
                       struct request *request)
{
    switch (parser->index) {
    case VIEW_FORMAT:
        return parse_format(view, parser->value, &request->format);
    case VIEW_OUTPUT:
        request->path = parser->value;
        return 0;
    case VIEW_RANKS:
        return parse_ranks(parser->value, &request->selection);
    default:
        return parse_time(parser, parser->index == VIEW_FROM ? &request->selection.from
                                                             : &request->selection.to);
    }
}

static int parse_request(const struct view *view, char **words, struct request *request)
{
    struct parser parser = {view->command, view->options, view->option_count, .words = words};
    int status = parse_format(view, NULL, &request->format), parsed;

    while (!status && (parsed = options_next(&parser)) != PARSED_END) {
        if (parsed == PARSED_OPTION)
            status = take_option(view, &parser, request);
        else if (parsed == PARSED_HELP)
            request->wants_help = true;
        else if (parsed < 0)
            status = parsed;
        else if (*parser.words && request->place)
            status = error_set(EINVAL, "%s takes one run, but got %s and %s", view->command,
                               request->place, *parser.words);
        else if (*parser.words)
            request->place = *parser.words++;
    }
    vec_free(&parser.values);
    if (!status && request->selection.from > request->selection.to)
        return error_set(EINVAL, "--from is after --to; swap them");
    return status;
}

static int check_selection(const struct run *run, const struct selection *selection)
{
    bool has_process = !selection->ranks.count;
    uint64_t end = 0;

    vec_each (process, &run->processes)
        has_process |= selection_has_process(selection, process);
    vec_each (launch, &run->launches)
        end = MAX(end, launch->end);
    if (!has_process)
        return error_set(ENOENT, "%s has none of those ranks; sonde report lists its processes",
                         run->folder);
    if (run->is_folded && (selection->from || selection->to != UINT64_MAX))
        return run_need_timeline(run, selection->from ? "--from" : "--to");
    if (end && selection->from > end)
        return error_set(ENOENT, "--from is after the end of the run, which took %s",
                         text_of_duration((double)end / 1e9).text);
    return 0;
}

static int write_run(struct run *run, const struct request *request)
{
    bool needs_profile = outputs_needs_profile(request->format);
    struct profile profile = {0};

    causal_series_gather(run);
    if (needs_profile)
        profile_build(&profile, run, &request->selection);
    team_disband();
    if (team_why_alone())
        fprintf(stderr, "sonde: one process made this report, because %s\n", team_why_alone());

    int status = outputs_write(run, &profile, &request->selection, request->format, request->path);
    if (!needs_profile)
        health_assess(&profile.health, run, 0, 0);
    if (!status && !text_has_word("json text", request->format) && !profile.health.is_complete)
        fputs("sonde: this run is incomplete; sonde report says what is missing\n", stderr);
    profile_free(&profile);
    return status;
}

static int serve(const struct request *request)
{
    struct settings settings;
    struct run run;

    if (!strcmp(request->format, "pftrace") && !request->path && isatty(STDOUT_FILENO))
        return error_set(EINVAL, "a trace is not text; name a file for it with -o");
    if (request->path && text_ends_with(request->path, RECORDING_SUFFIX))
        return error_set(EINVAL, "%s is named like a recording; choose another name with -o",
                         request->path);
    settings_init(&settings, false);

    int status = request->place ? 0 : settings_gather(&settings, NULL, &(struct preset){0});
    if (!status)
        status = run_open(&run, request->place ? request->place
                                               : setting_text(&settings, SETTING_OUTPUT_PATH));
    settings_free(&settings);
    if (status) {
        team_share_parts(NULL);
        return status;
    }
    status = check_selection(&run, &request->selection);
    if (!status && text_has_word("coz causal-json", request->format) &&
        (request->selection.from || request->selection.to != UINT64_MAX ||
         request->selection.ranks.count))
        status = error_set(EINVAL, "experiments are exported whole; drop --from, --to and --ranks");
    if (!status)
        status = write_run(&run, request);
    run_close(&run);
    return status;
}

int view_main(const struct view *view, char **words)
{
    struct request request = {.selection = SELECT_ALL};
    int status = parse_request(view, words, &request);

    if (!status && request.wants_help) {
        team_disband();
        printf("usage: %s [RUN] [options]\n\n%s\n"
               "RUN is a run's folder, or a folder of runs, which means its newest. "
               "The default is sonde-output.\n\n",
               view->command, view->usage);
        for (size_t i = 0; i < view->option_count; i++)
            options_print(&view->options[i], NULL);
    } else if (!status) {
        status = serve(&request);
    }
    team_disband();
    free(request.format);
    vec_free(&request.selection.ranks);
    return status ? complain() : 0;
}
