#include "cli/report_views.h"

#include "analysis/team.h"
#include "base/error.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/table.h"
#include "cli/view.h"

/* What the text shows unless it is told. */
#define LIST_ROWS 40
#define TREE_ROWS 100
#define TREE_LEAST_PERCENT 1
#define LINES_LEAST_PERCENT 0.01
#define CALLERS_DEPTH 6

static int parse_kind(const char *text, enum view_kind *kind)
{
    int index = text_word_index(VIEW_NAMES, text);

    if (index < 0)
        return error_set(EINVAL, "there is no view '%s'%s; give one of: %s", text,
                         text_suggest(text, VIEW_NAMES), VIEW_NAMES);
    *kind = (enum view_kind)index;
    return 0;
}

int report_views_take_option(const struct parser *parser, struct view_request *request)
{
    struct view_choice *choice = &request->choice;

    request->is_wanted = true;
    switch (parser->index) {
    case OPTION_VIEW:
        return parse_kind(parser->value, &choice->kind);
    case OPTION_FUNCTION:
        choice->function = parser->value;
        return 0;
    case OPTION_MIN_SHARE:
        request->has_least = true;
        return options_take_percent(parser, 100, &choice->least_percent);
    default:
        return options_take_count(parser, true, UINT32_MAX,
                                  parser->index == OPTION_ROWS ? &choice->most_rows
                                                               : &choice->most_depth);
    }
}

static struct view_choice with_defaults(const struct view_request *request, bool is_text)
{
    struct view_choice choice = request->choice;

    if (is_text && !choice.most_rows && !request->has_least) {
        choice.most_rows =
            choice.kind == VIEW_FLAT || (choice.kind == VIEW_LINES && !choice.function) ? LIST_ROWS
                                                                                        : TREE_ROWS;
        /* A function that was asked for is shown however small it is. */
        if (view_is_tree(choice.kind) && !choice.function)
            choice.least_percent = TREE_LEAST_PERCENT;
        else if (choice.kind == VIEW_LINES && !choice.function)
            choice.least_percent = LINES_LEAST_PERCENT;
    }
    if (is_text && !choice.most_depth && choice.kind == VIEW_BOTTOM_UP && !choice.function)
        choice.most_depth = CALLERS_DEPTH;
    choice.most_rows = choice.most_rows ? choice.most_rows : SIZE_MAX;
    choice.most_depth = choice.most_depth ? choice.most_depth : SIZE_MAX;
    return choice;
}

static void write_csv(const struct view_table *view, FILE *out)
{
    struct table table = {0};

    table.columns = view_cells(view, &table.cells);
    table_print(&table, &(struct table_style){.separator = ","}, out);
    text_vec_free(&table.cells);
    if (!view->profile->health.is_complete)
        fputs("sonde: this run is incomplete; sonde report says what is missing\n", stderr);
}

int report_views_write(struct run *run, const struct selection *selection,
                       const struct extent *extent, const struct view_request *request,
                       const char *format, const char *path)
{
    bool is_text = !strcmp(format, "text");
    struct view_choice choice = with_defaults(request, is_text);
    struct profile profile;
    struct stack_weight *weights = view_weigh(&profile, run, selection);
    struct view_table table;
    struct output output;

    team_disband();
    profile_narrow(&profile, selection, extent);

    int status = view_build(&table, &profile, weights, &choice);
    if (!status)
        status = output_open(&output, path);
    if (!status) {
        (is_text                 ? view_write_text
         : strcmp(format, "csv") ? view_write_json
                                 : write_csv)(&table, output.stream);
        status = output_close(&output, 0);
    }
    vec_free(&table.rows);
    free(weights);
    return status;
}
