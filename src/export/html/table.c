#include "export/html/table.h"

void html_table_start(struct html_tables *tables, const char *section, const char *title,
                      const char *columns)
{
    tables->last =
        OBJECT({"section", string(section)}, {"title", string(title)}, {"columns", string(columns)},
               {"rows", json_array()}, {"left_out", count(0)});
    json_array_append_new(tables->list, tables->last);
}

bool html_table_has_room(struct html_tables *tables, size_t most_rows)
{
    if (json_array_size(json_object_get(tables->last, "rows")) < most_rows)
        return true;

    json_t *left_out = json_object_get(tables->last, "left_out");
    json_integer_set(left_out, json_integer_value(left_out) + 1);
    return false;
}

void html_table_add(struct html_tables *tables, json_t *const cells[], size_t cell_count)
{
    json_t *row = json_array();

    for (size_t i = 0; i < cell_count; i++)
        json_array_append_new(row, cells[i]);
    json_array_append_new(json_object_get(tables->last, "rows"), row);
}

json_t *html_place(const char *file, uint32_t line)
{
    if (!file || !*file)
        return json_null();
    return line ? html_take_name(must_format("%s:%u", basename(file), line))
                : html_name(basename(file));
}
