/* A comparison for scripts; docs/diff.md lists its keys. An unknown is null. */
#include "export/diff/formats.h"
#include "export/json/values.h"

#define SCHEMA 1

static json_t *change_of(const struct change *change)
{
    return OBJECT({"a_s", real(change->mean[SIDE_A])}, {"b_s", real(change->mean[SIDE_B])},
                  {"change_s", real(change->delta)},
                  {"change_percent", real(100 * change_share(change, change->delta))},
                  {"noise_s", real(change->margin)}, {"p_value", real(change->p_value)},
                  {"significant",
                   isnan(change->p_value) ? json_null() : json_boolean(change->is_significant)});
}

static json_t *side_of(const struct diff_side *side)
{
    json_t *runs = json_array();

    vec_each (run, &side->runs)
        json_array_append_new(runs, OBJECT({"folder", string(run->folder)},
                                           {"wall_s", real(run->wall)}, {"cpu_s", real(run->cpu)},
                                           {"left_out", known_string(run->why_left_out)}));
    return OBJECT({"path", string(side->place)}, {"runs_used", count(side->used)}, {"runs", runs});
}

static json_t *item_row(const struct diff *diff, const struct diff_item *item)
{
    json_t *row = OBJECT({"name", string(item->name)}, {"kind", string(diff_kind_name(item->kind))},
                         {"a_total_s", real(diff_mean(diff, item->total, SIDE_A))},
                         {"b_total_s", real(diff_mean(diff, item->total, SIDE_B))});

    json_object_update_new(row, change_of(&item->change));
    json_object_update_new(
        row, item->kind == DIFF_FUNCTION
                 ? OBJECT({"module", string(item->group)}, {"file", known_string(item->file)},
                          {"line", item->file ? count(item->line) : json_null()},
                          {"moved_s", real(item->moved)})
                 : OBJECT({"category", string(item->group)},
                          {"a_calls", real(diff_mean(diff, item->calls, SIDE_A))},
                          {"b_calls", real(diff_mean(diff, item->calls, SIDE_B))}));
    return row;
}

static json_t *rows_of(const struct diff *diff, enum diff_kind kind, size_t most)
{
    json_t *rows = json_array();

    vec_each (index, &diff->ranking)
        if (diff->items.items[*index].kind == kind && json_array_size(rows) < most)
            json_array_append_new(rows, item_row(diff, &diff->items.items[*index]));
    return rows;
}

static json_t *texts_of(const text_vec *texts)
{
    json_t *list = json_array();

    vec_each (text, texts)
        json_array_append_new(list, string(*text));
    return list;
}

json_t *diff_document(const struct diff *diff, size_t most_rows)
{
    static const char *const verdicts[] = {[DIFF_UNCHANGED] = "unchanged",
                                           [DIFF_FASTER] = "faster",
                                           [DIFF_INCONCLUSIVE] = "inconclusive",
                                           [DIFF_REGRESSION] = "regression"};
    text_vec lines = diff_verdict_lines(diff);
    json_t *causes = json_array(), *text = texts_of(&lines);

    text_vec_free(&lines);
    vec_each (cause, &diff->causes)
        json_array_append_new(causes, item_row(diff, &diff->items.items[*cause]));
    return OBJECT({"schema", json_integer(SCHEMA)}, {"verdict", string(verdicts[diff->verdict])},
                  {"regression", json_boolean(diff->verdict == DIFF_REGRESSION)}, {"text", text},
                  {"limit_percent", real(100 * diff->limit)},
                  {"noise_known", json_boolean(diff->knows_noise)},
                  {"judged_by", string(diff->is_judged_by_cpu ? "cpu" : "wall")},
                  {"runs_needed", diff->runs_needed ? count(diff->runs_needed) : json_null()},
                  {"warnings", texts_of(&diff->warnings)}, {"wall", change_of(&diff->wall)},
                  {"cpu", change_of(&diff->cpu)}, {"causes", causes},
                  {"caller", diff->caller ? item_row(diff, diff->caller) : json_null()},
                  {"a", side_of(&diff->sides[SIDE_A])}, {"b", side_of(&diff->sides[SIDE_B])},
                  {"functions", rows_of(diff, DIFF_FUNCTION, most_rows)},
                  {"regions", rows_of(diff, DIFF_REGION, most_rows)},
                  {"kernels", rows_of(diff, DIFF_KERNEL, most_rows)});
}

void export_diff_json(const struct diff *diff, FILE *out)
{
    json_t *document = diff_document(diff, SIZE_MAX);

    json_dumpf(document, out, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
    fputc('\n', out);
    json_decref(document);
}
