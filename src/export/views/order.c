/* Which rows of a view are shown, and in what order. Ties go to the row that was met first. */
#include "export/views/views.h"

static uint64_t rank_of(const struct view_choice *choice, const struct view_row *row)
{
    if (view_is_tree(choice->kind) || view_is_listing(choice))
        return row->total_ns;
    return choice->kind == VIEW_LINES ? row->own_ns : row->self.ns;
}

/* No child has more time than its parent, so any start of this order is a whole tree. */
static int compare_ranks(const void *left, const void *right, void *context)
{
    const struct view_row *rows = context;
    const struct view_row *a = &rows[*(const uint32_t *)left], *b = &rows[*(const uint32_t *)right];

    if (a->rank_ns != b->rank_ns)
        return COMPARE(b->rank_ns, a->rank_ns);
    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns) : COMPARE(a, b);
}

/* Depth first, and with no recursion: stacks may be thousands deep. */
static void walk_tree(const view_rows *rows, const id_vec *ranked, view_rows *ordered)
{
    struct links {
        uint32_t first_child, next_sibling, place;
    } *links = must_calloc(rows->count + 1, sizeof(*links));

    for (size_t i = ranked->count; i--;) {
        uint32_t link = ranked->items[i] + 1, parent = rows->items[link - 1].parent;

        links[link].next_sibling = links[parent].first_child;
        links[parent].first_child = link;
    }
    for (uint32_t at = links[0].first_child, next; at; at = next) {
        struct view_row row = rows->items[at - 1];

        row.parent = links[row.parent].place;
        links[at].place = 1 + (uint32_t)vec_push(ordered, row);
        for (next = links[at].first_child; !next && at; at = rows->items[at - 1].parent)
            next = links[at].next_sibling;
    }
    free(links);
}

struct function_weights {
    const struct function *first;
    uint64_t *ns;
};

static int compare_in_listing(const void *left, const void *right, void *context)
{
    const struct function_weights *weights = context;
    const struct view_row *a = left, *b = right;
    uint64_t a_ns = weights->ns[a->function - weights->first];
    uint64_t b_ns = weights->ns[b->function - weights->first];

    if (a->function != b->function)
        return a_ns != b_ns ? COMPARE(b_ns, a_ns) : COMPARE(a->function, b->function);
    if (!a->file || !b->file)
        return COMPARE(!a->file, !b->file);
    return a->file != b->file ? strcmp(a->file, b->file) : COMPARE(a->line, b->line);
}

static void sort_listing(const struct run *run, view_rows *rows)
{
    struct function_weights weights = {run->functions.items,
                                       must_calloc(run->functions.count, sizeof(uint64_t))};

    vec_each (row, rows)
        weights.ns[row->function - weights.first] += row->total_ns;
    if (rows->count)
        qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_in_listing, &weights);
    free(weights.ns);
}

void view_order(struct view_table *table)
{
    const struct view_choice *choice = &table->choice;
    view_rows *rows = &table->rows, ordered = {0};
    id_vec ranked = {0};

    vec_each (row, rows) {
        row->rank_ns = rank_of(choice, row);
        if (view_percent(table, row->rank_ns) >= choice->least_percent)
            vec_push(&ranked, (uint32_t)(row - rows->items));
    }
    if (ranked.count)
        qsort_r(ranked.items, ranked.count, sizeof(uint32_t), compare_ranks, rows->items);
    ranked.count = MIN(ranked.count, choice->most_rows);
    if (view_is_tree(choice->kind))
        walk_tree(rows, &ranked, &ordered);
    else
        vec_each (index, &ranked)
            vec_push(&ordered, rows->items[*index]);
    if (view_is_listing(choice))
        sort_listing(table->profile->run, &ordered);
    table->rows_left_out = rows->count - ordered.count;
    vec_free(&ranked);
    vec_free(rows);
    *rows = ordered;
}
