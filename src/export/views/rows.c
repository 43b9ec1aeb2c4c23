/* Charges the weight of each stack to the rows of a view. */
#include <regex.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "export/views/views.h"

#define SUGGESTED_FUNCTIONS 8
#define SUGGESTED_COLUMNS 48

struct frame {
    uint32_t function, line; /* the line is 0 if it is unknown */
    const char *file;
    bool is_inlined;
    bool is_boilerplate; /* inlined from a system header */
};

struct row_state {
    uint32_t last_stack; /* plus one; a row gets a stack's time once, however often it recurs */
    uint64_t hottest_ns;
};

struct charger {
    struct view_table *table;
    const struct run *run;
    bool *is_chosen; /* by function */
    VEC(struct row_state) states;
    VEC(uint64_t) line_ns;
    struct map row_links, line_links;
    /* The present stack, with its innermost frame first. */
    VEC(struct frame) frames;
    uint32_t stack;
    struct stack_weight weight;
};

static void unfold(struct charger *charger, uint32_t id)
{
    const struct run *run = charger->run;

    charger->frames.count = 0;
    do {
        const struct stack *stack = &run->stacks.items[id];
        uint32_t outside = stack->caller ? run->stacks.items[stack->caller].path : 0;
        uint32_t level = 0;
        bool is_below_own = stack->own_path;

        for (uint32_t at = stack->path; at && at != outside; at = run->paths.items[at].caller) {
            const struct path *path = &run->paths.items[at];
            struct inlining place = stack_line_at(run, stack, level++);
            struct frame frame = {path->function, place.line, place.file,
                                  .is_inlined = path->caller != outside};

            is_below_own &= at != stack->own_path;
            frame.is_boilerplate = is_below_own;
            vec_push(&charger->frames, frame);
        }
        id = stack->caller;
    } while (id);
}

static uint64_t line_key(uint32_t owner, const struct frame *frame)
{
    return (frame->line ? hash_word((uintptr_t)frame->file) : 0) + map_pair(owner, frame->line);
}

/* Finds or adds the row with that key, and gives its index plus one. */
static uint32_t charge(struct charger *charger, uint64_t key, const struct frame *frame,
                       bool is_self)
{
    view_rows *rows = &charger->table->rows;
    uint32_t link = map_get(&charger->row_links, key);

    if (!link) {
        link = 1 + (uint32_t)vec_push(
                       rows, (struct view_row){&charger->run->functions.items[frame->function],
                                               .is_inlined = true});
        map_put(&charger->row_links, key, link);
    }

    struct view_row *row = vec_at(rows, link - 1);
    struct row_state *state = vec_at(&charger->states, link - 1);
    row->is_inlined &= frame->is_inlined;
    row->total_ns += state->last_stack == charger->stack + 1 ? 0 : charger->weight.ns;
    state->last_stack = charger->stack + 1;
    if (is_self) {
        row->self.ns += charger->weight.ns;
        row->self.wait_ns += charger->weight.wait_ns;
        row->self.samples += charger->weight.samples;
    }
    return link;
}

/* A row's place is its line with the most time. */
static void charge_place(struct charger *charger, uint32_t link, const struct frame *frame)
{
    uint64_t key = line_key(link, frame);

    if (!frame->line)
        return;
    if (!map_get(&charger->line_links, key))
        map_put(&charger->line_links, key, 1 + (uint32_t)vec_push(&charger->line_ns, 0));

    uint64_t ns = *vec_at(&charger->line_ns, map_get(&charger->line_links, key) - 1) +=
        charger->weight.ns;
    struct row_state *state = vec_at(&charger->states, link - 1);
    struct view_row *row = vec_at(&charger->table->rows, link - 1);
    if (ns > state->hottest_ns) {
        state->hottest_ns = ns;
        row->file = frame->file;
        row->line = frame->line;
    }
}

static void charge_functions(struct charger *charger)
{
    vec_each (frame, &charger->frames) {
        bool is_self = frame == charger->frames.items;

        if (!charger->is_chosen[frame->function])
            continue;

        uint32_t link = charge(charger, frame->function, frame, is_self);
        if (is_self)
            charge_place(charger, link, frame);
    }
}

/* Python puts five of these between a module and each that it imports. */
static bool is_import_machinery(const struct charger *charger, const struct frame *frame)
{
    return text_starts_with(charger->run->functions.items[frame->function].module,
                            "<frozen importlib.") &&
           !(charger->table->choice.function && charger->is_chosen[frame->function]);
}

/* A tree starts at the first chosen function that its direction meets. */
static void charge_tree(struct charger *charger, bool is_top_down)
{
    struct view_table *table = charger->table;
    size_t count = charger->frames.count;
    uint32_t parent = 0, depth = 0;
    bool is_self = false;

    for (size_t step = 0; step < count; step++) {
        size_t index = is_top_down ? count - 1 - step : step;
        const struct frame *frame = &charger->frames.items[index];

        if ((!parent && !charger->is_chosen[frame->function]) ||
            (index && is_import_machinery(charger, frame)))
            continue;
        if (depth == table->choice.most_depth) {
            table->is_cut_in_depth = true;
            break;
        }
        is_self |= !index;

        uint32_t link = charge(charger, map_pair(parent, frame->function), frame, is_self);
        charge_place(charger, link, frame);
        vec_at(&table->rows, link - 1)->parent = parent;
        vec_at(&table->rows, link - 1)->depth = depth++;
        parent = link;
    }
}

/* It starts every thread, so it would otherwise own all of a program that has no lines. */
static bool is_of_c_library(const struct function *function)
{
    const char *name = basename(function->module);

    return text_starts_with(name, "libc.so") || text_starts_with(name, "libc-2.") ||
           text_starts_with(name, "libpthread") || text_starts_with(name, "ld-");
}

/* The innermost frame with a line that the user may have written, or else the innermost. */
static const struct frame *owner_of(const struct charger *charger)
{
    vec_each (frame, &charger->frames)
        if (frame->line && !frame->is_boilerplate &&
            (frame == charger->frames.items ||
             !is_of_c_library(&charger->run->functions.items[frame->function])))
            return frame;
    return charger->frames.items;
}

/* What was inlined into a chosen function is listed with it. */
static void charge_lines(struct charger *charger)
{
    const struct frame *owner = owner_of(charger);
    bool is_listing = view_is_listing(&charger->table->choice), is_in_chosen = false;

    for (size_t index = charger->frames.count; index--;) {
        const struct frame *frame = &charger->frames.items[index];
        bool is_chosen = charger->is_chosen[frame->function];

        is_in_chosen = is_chosen || (is_in_chosen && frame->is_inlined);
        if (is_listing ? !is_chosen && (!is_in_chosen || !frame->line || frame->is_boilerplate)
                       : !frame->line && frame != owner)
            continue;

        uint32_t link = charge(charger, line_key(frame->function, frame), frame, !index);
        struct view_row *row = vec_at(&charger->table->rows, link - 1);
        row->file = frame->line ? frame->file : NULL;
        row->line = frame->line;
        row->own_ns += frame == owner ? charger->weight.ns : 0;
    }
}

/* A whole name is not read as a pattern, so that `f(int*)` needs no escapes. */
static int choose_functions(struct charger *charger, const char *pattern)
{
    const struct run *run = charger->run;
    bool is_name = false;
    regex_t regex;

    for (size_t id = 0; id < run->functions.count; id++)
        is_name |= charger->is_chosen[id] =
            !pattern || !strcmp(run->functions.items[id].name, pattern);
    if (is_name || !pattern)
        return 0;

    int code = regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (code) {
        char why[128];

        regerror(code, &regex, why, sizeof(why));
        return error_set(EINVAL,
                         "--function cannot be '%s' (%s); give a function's whole name or a "
                         "regular expression",
                         pattern, why);
    }
    for (size_t id = 0; id < run->functions.count; id++)
        charger->is_chosen[id] = !regexec(&regex, run->functions.items[id].name, 0, NULL, 0);
    regfree(&regex);
    return 0;
}

static int charge_stacks(struct view_table *table, const struct stack_weight *weights)
{
    const struct run *run = table->profile->run;
    struct charger charger = {table, run,
                              .is_chosen = must_calloc(run->functions.count, sizeof(bool))};
    enum view_kind kind = table->choice.kind;
    int status = choose_functions(&charger, table->choice.function);

    for (; !status && charger.stack < run->stacks.count; charger.stack++) {
        charger.weight = weights[charger.stack];
        if (!charger.weight.ns)
            continue;
        unfold(&charger, charger.stack);
        if (view_is_tree(kind))
            charge_tree(&charger, kind == VIEW_TOP_DOWN);
        else
            (kind == VIEW_FLAT ? charge_functions : charge_lines)(&charger);
    }
    free(charger.is_chosen);
    vec_free(&charger.states);
    vec_free(&charger.line_ns);
    vec_free(&charger.frames);
    map_free(&charger.row_links);
    map_free(&charger.line_links);
    return status;
}

static int refuse_function(const struct view_table *table, const struct stack_weight *weights)
{
    struct view_table flat = {
        table->profile, {VIEW_FLAT, .most_rows = SUGGESTED_FUNCTIONS}, .all_ns = table->all_ns};
    text_vec names = {0};

    charge_stacks(&flat, weights);
    view_order(&flat);
    vec_each (row, &flat.rows) {
        vec_push(&names, text_for_terminal(row->function->name));
        text_shorten(*vec_last(&names), SUGGESTED_COLUMNS);
    }

    char *list = text_join(&names, ", ");
    int status = error_set(ENOENT,
                           "--function '%s' matches nothing that was sampled; the most time is in "
                           "%s; --view flat --rows all lists every function",
                           table->choice.function, list);
    free(list);
    text_vec_free(&names);
    vec_free(&flat.rows);
    return status;
}

int view_build(struct view_table *table, const struct profile *profile,
               const struct stack_weight *weights, const struct view_choice *choice)
{
    *table = (struct view_table){profile, *choice,
                                 .all_ns = profile->sampled_cpu_ns + profile->waited_ns};
    if (!table->all_ns)
        return error_set(ENOENT,
                         "a view is made of samples of time, and %s has none; %s, or see its "
                         "regions without --view",
                         profile->health.filter ? "that part of the run" : profile->run->folder,
                         profile->run->sample_period_ns
                             ? "record it with a higher --cpu rate or with --sample-realtime"
                             : "record it with --cpu");

    int status = charge_stacks(table, weights);
    if (!status && !table->rows.count)
        status = refuse_function(table, weights);
    if (!status)
        view_order(table);
    return status;
}
