#include "analysis/counter_rows.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

/* Amounts and their rates, which several GPUs add to. Prefixes such as M and Gi may come first. */
static const char *const additive_units[] = {"B",  "byte", "bytes", "Byte", "Bytes", "FLOP",
                                             "OP", "Flop", "flop",  "op",   "W",     "J"};

static struct counter_row *row_for(struct counter_rows *rows, const struct column *column)
{
    vec_each (row, &rows->rows)
        if (!strcmp(row->column->name, column->name) && !strcmp(row->column->unit, column->unit) &&
            !strcmp(row->column->variable, column->variable) &&
            (row->column->kind == COLUMN_DERIVED) == (column->kind == COLUMN_DERIVED))
            return row;
    vec_push(&rows->rows, (struct counter_row){column, {0}});
    return vec_last(&rows->rows);
}

static void add_rows(struct counter_rows *rows, bool of_metrics)
{
    for (size_t device = 0; device < rows->devices.count; device++) {
        const struct counter_set *set = rows->devices.items[device].set;

        for (uint32_t i = 0; i < set->column_count; i++) {
            const struct column *column = &set->columns[i];

            if (column->uses & USE_TOTALS && (column->kind == COLUMN_DERIVED) == of_metrics) {
                struct counter_row *row = row_for(rows, column);

                *vec_at(&row->places, device) = i + 1;
            }
        }
    }
}

static int compare_devices(const void *a, const void *b)
{
    const struct counter_device *first = a, *second = b;
    int order = strcmp(first->gpu->host, second->gpu->host);

    order = order ? order : COMPARE(first->gpu->index, second->gpu->index);
    return order ? order : COMPARE(first->set_index, second->set_index);
}

int counter_rows_open(struct counter_rows *rows, struct run *run)
{
    *rows = (struct counter_rows){.run = run};
    for (uint32_t i = 0; i < run->counter_sets.count; i++) {
        const struct run_counter_set *set = &run->counter_sets.items[i];

        if (set->set.source == SPANS_OF_DEVICE && set->uses & USE_TOTALS)
            vec_push(&rows->devices,
                     (struct counter_device){&run->gpus.items[set->gpu - 1], &set->set, i, 0});
    }
    if (!rows->devices.count)
        return error_set(ENOENT,
                         "%s has no counters of whole GPUs; record some with sonde stat -g GROUP "
                         "--keep DIR",
                         run->folder);
    rows->history = counter_history_open(run);
    if (!rows->history) {
        vec_free(&rows->devices);
        return -EIO;
    }
    vec_sort(&rows->devices, compare_devices);
    vec_each (device, &rows->devices) {
        device->interval_ns = counter_history_extent(rows->history, device->set_index).interval_ns;
        rows->interval_ns = MAX(rows->interval_ns, device->interval_ns);
    }
    add_rows(rows, false);
    rows->event_count = rows->rows.count;
    add_rows(rows, true);
    return 0;
}

void counter_rows_close(struct counter_rows *rows)
{
    vec_each (row, &rows->rows)
        vec_free(&row->places);
    vec_free(&rows->rows);
    vec_free(&rows->devices);
    counter_history_close(rows->history);
}

struct counter_totals *counter_rows_totals(const struct counter_rows *rows)
{
    struct counter_totals *totals = must_calloc(rows->devices.count, sizeof(*totals));

    for (size_t i = 0; i < rows->devices.count; i++)
        totals[i] = counter_history_totals(rows->history, rows->devices.items[i].set_index);
    return totals;
}

static struct counter_cell cell_of(struct run *run, struct counter_totals *totals, uint32_t place)
{
    if (!place)
        return (struct counter_cell){NAN, "it is not in this GPU's group", false};

    struct formula_result result = counter_totals_value(totals, place - 1);
    if (isfinite(result.value))
        return (struct counter_cell){result.value, NULL, false};
    if (counter_totals_withhold(totals, place - 1))
        return (struct counter_cell){NAN, totals->why_unavailable, true};
    return (struct counter_cell){NAN, run_keep_text(run, result.why), false};
}

struct counter_cell *counter_rows_settle(const struct counter_rows *rows,
                                         struct counter_totals *totals)
{
    size_t devices = rows->devices.count;
    struct counter_cell *cells = must_calloc(rows->rows.count * devices, sizeof(*cells));

    for (size_t device = 0; device < devices; device++) {
        for (size_t row = 0; row < rows->rows.count; row++)
            cells[row * devices + device] = cell_of(
                rows->run, &totals[device], part_lookup(&rows->rows.items[row].places, device));
        counter_totals_free(&totals[device]);
    }
    free(totals);
    return cells;
}

struct counter_cell *counter_rows_between(const struct counter_rows *rows, uint64_t from,
                                          uint64_t to)
{
    struct counter_totals *totals = counter_rows_totals(rows);

    for (size_t i = 0; i < rows->devices.count; i++)
        counter_history_add_window(rows->history, &totals[i], from, to);
    return counter_rows_settle(rows, totals);
}

static bool unit_adds_up(const char *unit)
{
    char *amount = must_memdup(unit, strlen(unit) - (text_ends_with(unit, "/s") ? 2 : 0));
    bool adds_up = false;

    for (size_t i = 0; i < ARRAY_SIZE(additive_units); i++)
        adds_up |= text_ends_with(amount, additive_units[i]) && !strchr(amount, '/');
    free(amount);
    return adds_up;
}

/* Whether it divides by a count of work, as a size for each request does. */
static bool formula_is_ratio(const struct run_counter_set *of, uint32_t place)
{
    const char *text = of->set.columns[place].formula;

    for (const char *at = text; (at = strchr(at, '/')); at++) {
        const char *end = at + 1 + strspn(at + 1, " ");

        for (int depth = 0; *end && (depth || !strchr("+-*/%,)", *end)); end++)
            depth += (*end == '(') - (*end == ')');

        char *divisor = must_memdup(at, (size_t)(end - at));
        text_vec words = text_split(divisor, "+-*/%^(), ");
        bool has_count = false;

        vec_each (word, &words)
            for (size_t i = 0; i < of->set.column_count; i++)
                has_count |= of->set.columns[i].kind == COLUMN_COUNT && !of->counts_time[i] &&
                             !strcasecmp(of->set.columns[i].variable, *word);
        text_vec_free(&words);
        free(divisor);
        if (has_count)
            return true;
    }
    return false;
}

/* Whether it only adds and scales counts, or makes a rate of that. */
static bool formula_adds_up(const struct run_counter_set *of, uint32_t place)
{
    const char *text = of->set.columns[place].formula;
    text_vec words = text_split(text, "+-*/(), ");
    bool adds_up = of->formulas[place] && !strpbrk(text, "%^"), has_count = false;

    for (const char *at = text; (at = strchr(at, '/')); at++)
        adds_up &= text_starts_with(at, "/time") || (at[1] >= '0' && at[1] <= '9');
    vec_each (word, &words) {
        bool is_count = false;

        for (size_t i = 0; i < of->set.column_count; i++)
            is_count |= of->set.columns[i].kind == COLUMN_COUNT &&
                        !strcmp(of->set.columns[i].variable, *word);
        has_count |= is_count;
        adds_up &= is_count || text_has_word("time sum", *word) || strchr("0123456789.", **word);
    }
    text_vec_free(&words);
    return adds_up && has_count;
}

static bool adds_up(const struct counter_rows *rows, const struct counter_row *row)
{
    const struct column *column = row->column;
    const struct run_counter_set *of =
        &rows->run->counter_sets.items[rows->devices.items[row->places.count - 1].set_index];
    uint32_t place = *vec_last(&row->places) - 1;

    if (column->kind == COLUMN_COUNT || column->kind == COLUMN_CONSTANT)
        return column->kind == COLUMN_COUNT;
    if (unit_adds_up(column->unit))
        return !formula_is_ratio(of, place);
    return column->kind == COLUMN_DERIVED && !strchr(column->unit, '%') &&
           !text_ends_with(column->unit, "Hz") && formula_adds_up(of, place);
}

struct counter_spread counter_rows_spread(const struct counter_rows *rows,
                                          const struct counter_cell *cells, size_t row)
{
    struct counter_spread spread = {0, NAN, NAN, NAN};
    size_t known = 0;

    for (size_t i = 0; i < rows->devices.count; i++) {
        double value = cells[row * rows->devices.count + i].value;

        if (isnan(value))
            continue;
        known++;
        spread.sum += value;
        spread.min = fmin(spread.min, value);
        spread.max = fmax(spread.max, value);
    }
    if (known)
        spread.mean = spread.sum / (double)known;
    if (!known || !adds_up(rows, &rows->rows.items[row]))
        spread.sum = NAN;
    return spread;
}
