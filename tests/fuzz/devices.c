/* Groups of GPU counters, their formulas, and amdgpu's table of metrics. */
#include <math.h>

#include "devices/amd/metrics_table.h"
#include "devices/groups/formula.h"
#include "devices/groups/group.h"
#include "devices/groups/group_parse.h"
#include "fuzz.h"

void fuzz_group(const uint8_t *data, size_t size)
{
    struct group group = {.path = must_strdup("in.txt")}, listed = {0};
    char *list = must_memdup(data, size);

    fuzz_write_file(group.path, data, size);
    if (!group_parse_file(&group))
        require(group.columns.count && group.columns.count <= COUNTER_SET_MAX_COLUMNS);
    group_parse_list(&listed, list);
    group_free(&group);
    group_free(&listed);
    free(list);
}

void fuzz_formula(const uint8_t *data, size_t size)
{
    static const struct column columns[] = {
        {"A", "ROCM0", .dimensions = "", .instances = 1},
        {"B", "ROCM1", .dimensions = "DIMENSION_XCC[0:3]", .instances = 4},
        {"C", "ROCM2", .dimensions = "", .instances = 2},
        {"D", "ROCM3", .dimensions = "", .instances = 0},
        {"E", "ROCM4", .dimensions = "", .instances = 1}};
    const struct counter_set set = {.columns = columns, .column_count = ARRAY_SIZE(columns)};
    const double *const values[] = {(double[]){7}, (double[]){0, 1, 1e308, -3}, (double[]){NAN, 2},
                                    (double[]){0}, NULL};
    char *text = must_memdup(data, size);
    struct formula *formula = formula_parse(text, &set);

    if (formula) {
        struct formula_result result =
            formula_evaluate(formula, &(struct formula_inputs){&set, values, (double)(size % 2)});

        require(isfinite(result.value) || (isnan(result.value) && *result.why));
    }
    formula_free(formula);
    free(text);
}

void fuzz_gpu_metrics(const uint8_t *data, size_t size)
{
    struct metrics_table table;
    uint64_t raw;

    fuzz_write_file("gpu_metrics", data, size);
    metrics_table_read(&table, ".");
    for (enum table_field field = 0; field < FIELD_COUNT; field++)
        for (unsigned index = 0; index <= metrics_table_count(&table, field); index++)
            metrics_table_get(&table, field, index, &raw);
}
