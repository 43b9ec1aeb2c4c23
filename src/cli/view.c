#include "cli/view.h"

#include <stdio.h>
#include <unistd.h>

#include "analysis/causal_series.h"
#include "analysis/team.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/filters.h"
#include "cli/outputs.h"
#include "cli/report_views.h"
#include "settings/resolve.h"

struct request {
    const char *place, *path;
    char *format;
    struct selection selection;
    struct view_request view;
    bool wants_help;
};

static int parse_format(const struct view *view, const char *text, char **format)
{
    int index = text ? options_find_format(view->command, text, view->formats) : 0;

    if (index < 0)
        return index;

    text_vec names = text_split(view->formats, " ");
    free(*format);
    *format = must_strdup(names.items[index]);
    text_vec_free(&names);
    return 0;
}

static int take_option(const struct view *view, const struct parser *parser,
                       struct request *request)
{
    struct selection *selection = &request->selection;

    switch (parser->index) {
    case OPTION_FORMAT:
        return parse_format(view, parser->value, &request->format);
    case OPTION_OUTPUT:
        request->path = parser->value;
        return 0;
    case OPTION_PID:
        return filters_parse_pids(parser->value, selection);
    case OPTION_RANKS:
        return filters_parse_ranks(parser->value, selection);
    case OPTION_THREAD:
    case OPTION_REGION:
        if (!*parser->value)
            return error_set(EINVAL, "%s cannot be empty; give a name", parser->flag);
        vec_push(parser->index == OPTION_THREAD ? &selection->threads : &selection->regions,
                 (char *)parser->value);
        return 0;
    case OPTION_FROM:
        return filters_parse_time(parser->flag, parser->value, &selection->from);
    case OPTION_TO:
        return filters_parse_time(parser->flag, parser->value, &selection->to);
    default:
        return report_views_take_option(parser, &request->view);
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

/* What can be refused before the run is opened. */
static int check_request(const struct request *request)
{
    const struct selection *selection = &request->selection;
    const char *format = request->format;

    if (text_has_word("pftrace pprof", format) && isatty(STDOUT_FILENO) &&
        (!request->path || !strcmp(request->path, "-")))
        return error_set(EINVAL, "%s is not text; name a file for it with -o",
                         strcmp(format, "pprof") ? "a trace" : "a pprof profile");
    if (request->path && text_ends_with(request->path, RECORDING_SUFFIX))
        return error_set(EINVAL, "%s is named like a recording; choose another name with -o",
                         request->path);
    if (request->view.is_wanted && !strcmp(format, "html"))
        return error_set(EINVAL, "a view has no format 'html'; give text, json or csv, or drop "
                                 "--view and its flags for the page");
    if (request->view.choice.most_depth && !view_is_tree(request->view.choice.kind))
        return error_set(EINVAL, "--depth needs a tree; add --view top-down or --view bottom-up");
    if (text_has_word("coz causal-json", format) && !selection_is_whole(selection))
        return error_set(EINVAL, "experiments are exported whole; drop the filters");
    if (text_starts_with(format, "coverage") &&
        (selection_has_window(selection) || selection_splits_processes(selection)))
        return error_set(EINVAL, "coverage is counted by process; filter it only with --pid and "
                                 "--ranks");
    return 0;
}

static int write_run(struct run *run, const struct request *request, const struct extent *extent)
{
    bool needs_profile = outputs_needs_profile(request->format);
    struct profile profile = {0};

    causal_series_gather(run);
    if (needs_profile)
        outputs_build_profile(&profile, run, &request->selection, request->format);
    team_disband();
    if (needs_profile)
        profile_narrow(&profile, &request->selection, extent);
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
    struct extent extent;
    struct run run;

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
    status = filters_check(&run, &request->selection, &extent);
    if (!status && (request->view.is_wanted || !strcmp(request->format, "csv")))
        status = report_views_write(&run, &request->selection, &extent, &request->view,
                                    request->format, request->path);
    else if (!status)
        status = write_run(&run, request, &extent);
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
    } else if (!status && !(status = check_request(&request))) {
        status = serve(&request);
    }
    team_disband();
    free(request.format);
    filters_free(&request.selection);
    return status ? complain() : 0;
}
