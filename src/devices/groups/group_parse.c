#include "devices/groups/group_parse.h"

#include <string.h>

#include "base/error.h"
#include "devices/groups/formula.h"
#include "settings/source_file.h"

#define LONGEST_LINE 4096
#define LONGEST_NAME 200
#define MOST_LINES 2000
#define MOST_WORDS 128
#define BLANKS " \t"

enum section {
    SECTION_NONE,
    SECTION_SHORT,
    SECTION_EVENTSET,
    SECTION_METRICS,
    SECTION_LONG,
    SECTION_LUA,
    SECTION_REQUIRE_NOHT, /* a demand on the CPU, which means nothing to a GPU */
    SECTION_COUNT,
};

static const char *const section_names[SECTION_COUNT] = {
    "", "SHORT", "EVENTSET", "METRICS", "LONG", "LUA", "REQUIRE_NOHT",
};

struct line {
    const char *text; /* the rest of it, if it starts a section */
    int number;
    enum section section;
    bool follows_gap; /* LIKWID ends a section at an empty line, so files keep notes below one */
};

typedef VEC(struct line) line_vec;

static const char *keep(struct group *group, char *text)
{
    vec_push(&group->texts, text);
    return text;
}

static void warn(struct group *group, const struct line *line, const char *text)
{
    vec_push(&group->warnings, must_format("%s:%d: %s", group->path, line->number, text));
}

static char *trim_end(char *text)
{
    for (size_t size = strlen(text); size && strchr(BLANKS "\n", text[size - 1]);)
        text[--size] = '\0';
    return text;
}

static int add_column(struct group *group, const char *name, struct column column)
{
    if (strlen(name) > LONGEST_NAME)
        return error_set(EINVAL, "the name %.32s... is longer than %d bytes; shorten it", name,
                         LONGEST_NAME);
    if (group->columns.count == COUNTER_SET_MAX_COLUMNS)
        return error_set(E2BIG, "there are more than %d events and metrics; split the group",
                         COUNTER_SET_MAX_COLUMNS);
    column.name = keep(group, text_as_utf8(name));
    column.description = column.dimensions = "";
    vec_push(&group->columns, column);
    return 0;
}

static int add_event(struct group *group, const char *variable, const char *event)
{
    if (*variable && !formula_allows_variable(variable))
        return error_set(
            EINVAL, "a counter cannot be called %.64s; use a name such as ROCM0 or GPU0", variable);
    vec_each (column, &group->columns)
        if (*variable && !strcasecmp(column->variable, variable))
            return error_set(EINVAL, "the counter %.64s already counts %s; give %.200s another one",
                             variable, column->name, event);
    return add_column(group, event,
                      (struct column){.variable = keep(group, must_strdup(variable)),
                                      .unit = "",
                                      .formula = "",
                                      .kind = COLUMN_COUNT,
                                      .instances = 1});
}

static bool names_a_counter(const struct group *group, const char *word)
{
    vec_each (column, &group->columns)
        if (*column->variable && strcasestr(word, column->variable))
            return true;
    return false;
}

/* Whether the word before `first` is a part of the formula that `first` is in. */
static bool formula_goes_on_before(const struct group *group, const text_vec *words, size_t first)
{
    const char *before = words->items[first - 1], *word = words->items[first];
    int open = 0;

    for (size_t i = first; i < words->count; i++)
        for (const char *at = words->items[i]; *at; at++)
            open += (*at == '(') - (*at == ')');
    if (open < 0 || strchr("+-*/^(,", before[strlen(before) - 1]) || strchr("+*/^%,", *word) ||
        !strcmp(word, "-"))
        return true;
    /* These also end a name and start a formula: `Busy % ROCM0`, `Change -ROCM0`. */
    if (!strcmp(before, "%"))
        return first > 1 && names_a_counter(group, words->items[first - 2]);
    return *word == '-' && names_a_counter(group, before);
}

static char *join_words(const text_vec *words, size_t first, size_t end)
{
    return text_join(&(text_vec){.items = words->items + first, .count = end - first}, " ");
}

static char *unit_in(const char *name)
{
    const char *open = strrchr(name, '['), *close = open ? strchr(open, ']') : NULL;
    char *raw = close ? must_memdup(open + 1, (size_t)(close - open - 1)) : must_strdup("");
    char *unit = text_as_utf8(raw);

    free(raw);
    return unit;
}

static struct formula *parse_formula(const struct group *group, const char *text)
{
    struct counter_set set = {.columns = group->columns.items,
                              .column_count = group->columns.count};

    return formula_parse(text, &set);
}

static int add_metric(struct group *group, const struct line *line, const char *name,
                      const char *text)
{
    struct formula *formula = parse_formula(group, text);

    if (!formula)
        return error_set(EINVAL, "%s", error_message());
    if (formula_warning(formula))
        warn(group, line, formula_warning(formula));
    formula_free(formula);
    vec_each (column, &group->columns)
        if (column->kind == COLUMN_DERIVED && !strcmp(column->name, name))
            return error_set(EINVAL, "there is already a metric \"%s\"; rename one of them", name);
    return add_column(group, name,
                      (struct column){.variable = "",
                                      .unit = keep(group, unit_in(name)),
                                      .formula = text,
                                      .kind = COLUMN_DERIVED,
                                      .instances = 1});
}

static bool is_formula(const struct group *group, const text_vec *words, size_t first)
{
    char *text = join_words(words, first, words->count);
    struct formula *formula = parse_formula(group, text);
    bool is_valid = formula != NULL;

    formula_free(formula);
    free(text);
    return is_valid;
}

/* To LIKWID the formula is the last word, and it takes the rest of a spaced one for the name. */
static size_t start_of_formula(const struct group *group, const text_vec *words)
{
    size_t last = words->count - 1, first = last;

    while (first && formula_goes_on_before(group, words, first))
        first--;

    /* A name may end as if more were to come: `L1<- ROCM0`. */
    const char *before = last ? words->items[last - 1] : "";
    bool may_end_name = strlen(before) > 1 && !names_a_counter(group, before);
    if (may_end_name && !is_formula(group, words, first) && is_formula(group, words, last))
        return last;
    return first;
}

/* A # before the formula is a part of the name: `Mean # of waves ROCM0`. */
static text_vec without_comment(const struct group *group, const text_vec *words)
{
    for (size_t count = 2; count < words->count; count++) {
        text_vec before = {.items = words->items, .count = count};

        if (*words->items[count] == '#' &&
            is_formula(group, &before, start_of_formula(group, &before)))
            return before;
    }
    return *words;
}

static int read_metric(struct group *group, const struct line *line, const text_vec *all_words)
{
    if (all_words->count > MOST_WORDS)
        return error_set(E2BIG, "a metric has more than %d words; shorten it", MOST_WORDS);

    text_vec words = without_comment(group, all_words);
    size_t first = start_of_formula(group, &words);

    if (!first)
        return error_set(EINVAL, "a metric needs a name and then a formula with its brackets "
                                 "paired, as in \"Rate [1/s] ROCM0/time\"");

    char *name = join_words(&words, 0, first);
    int status = add_metric(group, line, name, keep(group, join_words(&words, first, words.count)));
    free(name);
    return status;
}

static int read_event(struct group *group, const text_vec *words)
{
    if (words->count < 2 || (words->count > 2 && *words->items[2] != '#'))
        return error_set(EINVAL, "an event needs two words, the counter and then the event, as in "
                                 "\"ROCM0 SQ_WAVES\"; start a comment with #");
    return add_event(group, words->items[0], words->items[1]);
}

static int read_columns(struct group *group, const line_vec *lines, enum section section)
{
    vec_each (line, lines) {
        if (line->section != section || !*line->text)
            continue;

        text_vec words = text_split(line->text, BLANKS);
        int status = section == SECTION_EVENTSET ? read_event(group, &words)
                                                 : read_metric(group, line, &words);
        text_vec_free(&words);
        if (status == -EINVAL && line->follows_gap)
            warn(group, line, keep(group, must_format("skipped, since %s", error_message())));
        else if (status)
            return error_set(EINVAL, "%s:%d: %s", group->path, line->number, error_message());
    }
    return 0;
}

static char *text_of_section(const line_vec *lines, enum section section, const char *separator)
{
    text_vec parts = {0};

    vec_each (line, lines)
        if (line->section == section && (*line->text || parts.count))
            vec_push(&parts, text_as_utf8(line->text));

    char *text = text_join(&parts, separator);
    text_vec_free(&parts);
    return trim_end(text);
}

/* SECTION_NONE if the line starts none. A sentence or a metric may start with "Short" or "Long". */
static enum section section_started_by(const char *text, enum section current)
{
    size_t size = strcspn(text, BLANKS);

    for (enum section section = SECTION_SHORT; section < SECTION_COUNT; section++) {
        const char *name = section_names[section];
        bool may_have_text = section == SECTION_SHORT || section == SECTION_LONG;

        if (size != strlen(name) || strncasecmp(text, name, size) != 0)
            continue;
        if (!strncmp(text, name, size) && (may_have_text || !text[size]))
            return section;
        if (text[size] ? may_have_text && current == SECTION_NONE : current != SECTION_LONG)
            return section;
    }
    return SECTION_NONE;
}

static int split_lines(struct group *group, char *text, line_vec *lines)
{
    struct line line = {0};
    bool has_entries = false;

    for (char *raw; (raw = strsep(&text, "\n"));) {
        if (++line.number > MOST_LINES || strlen(raw) > LONGEST_LINE)
            return error_set(E2BIG,
                             "%s:%d: a group has at most %d lines, of at most %d bytes each; check "
                             "that this is the right file",
                             group->path, line.number, MOST_LINES, LONGEST_LINE);

        char *start = trim_end(raw) + strspn(raw, BLANKS);
        if (*start == '#')
            continue;

        enum section started = section_started_by(start, line.section);
        if (started == SECTION_LUA)
            warn(group, &line, "the LUA section is not run");
        if (started) {
            line.section = started;
            line.follows_gap = has_entries = false;
            start += strlen(section_names[started]);
            start += strspn(start, BLANKS);
        }
        line.text = line.section == SECTION_LONG && !started ? raw : start;
        line.follows_gap |= has_entries && !*start;
        has_entries |= *start != '\0';
        vec_push(lines, line);
        if (line.section == SECTION_SHORT && has_entries)
            line.section = SECTION_NONE;
    }
    return 0;
}

int group_parse_file(struct group *group)
{
    struct source_file file = {0};
    line_vec lines = {0};
    int status = source_file_read(&file, group->path, "group file");

    if (!status)
        status = split_lines(group, file.text, &lines);
    if (!status)
        status = read_columns(group, &lines, SECTION_EVENTSET);
    if (!status && !group->columns.count)
        status = error_set(EINVAL,
                           "%s has no events; add a line EVENTSET, and below it lines such as "
                           "\"ROCM0 SQ_WAVES\"",
                           group->path);
    if (!status)
        status = read_columns(group, &lines, SECTION_METRICS);
    group->summary = text_of_section(&lines, SECTION_SHORT, " ");
    group->description = text_of_section(&lines, SECTION_LONG, "\n");
    vec_free(&lines);
    free(file.text);
    return status;
}

int group_parse_list(struct group *group, const char *list)
{
    text_vec entries = text_split(list, "," BLANKS);
    int status = entries.count ? 0 : error_set(EINVAL, "it is empty; write EVENT:ROCM0");

    for (size_t i = 0; !status && i < entries.count; i++) {
        char *variable = entries.items[i], *event = strsep(&variable, ":");

        status = *event ? add_event(group, variable ? variable : "", event)
                        : error_set(EINVAL, "an event has no name; write EVENT:ROCM0");
    }
    text_vec_free(&entries);
    group->summary = must_strdup("");
    group->description = must_strdup("");
    return status ? error_set(EINVAL, "in the list of events, %s", error_message()) : 0;
}
