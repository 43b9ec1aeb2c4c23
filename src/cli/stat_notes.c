#include "cli/stat_notes.h"

#include <string.h>

static bool lacks_value_for(const struct counter_cell *cell, const char *why)
{
    return cell->why && !cell->is_unavailable && !strcmp(cell->why, why);
}

/* One note for each reason why a row has no value, naming the GPUs. */
static void add_reasons(const struct counter_rows *rows, const struct counted_region *region,
                        size_t row, size_t other_regions, text_vec *notes)
{
    char *others = other_regions ? must_format(" and %zu more", other_regions) : must_strdup("");
    const struct counter_cell *cells = region->cells + row * rows->devices.count;

    for (size_t i = 0; i < rows->devices.count; i++) {
        text_vec gpus = {0};
        bool is_first = cells[i].why && !cells[i].is_unavailable;

        for (size_t other = 0; is_first && other < rows->devices.count; other++) {
            if (!lacks_value_for(&cells[other], cells[i].why))
                continue;
            is_first = other >= i;
            vec_push(&gpus, must_format("%u", rows->devices.items[other].gpu->index));
        }

        char *list = text_join(&gpus, ", ");
        if (is_first)
            vec_push(notes, must_format("%s has no value in region %s%s on %s %s: %s",
                                        rows->rows.items[row].column->name, region->name, others,
                                        plural(gpus.count, "GPU", "GPUs"), list, cells[i].why));
        free(list);
        text_vec_free(&gpus);
    }
    free(others);
}

/* An idle GPU or a missing sensor gives the same reasons in every region. Reasons are interned. */
static bool has_reasons_of_main(const struct counter_regions *counted,
                                const struct counted_region *region, size_t row)
{
    size_t devices = counted->table.devices.count;

    for (size_t i = row * devices; i < (row + 1) * devices; i++)
        if (region->cells[i].why != counted->regions.items[0].cells[i].why)
            return false;
    return true;
}

text_vec stat_notes_of(const struct counter_regions *counted)
{
    text_vec notes = {0};

    vec_each (region, &counted->regions)
        vec_each (remark, &region->remarks)
            vec_push(&notes, must_format("region %s %s", region->name, *remark));
    for (size_t row = 0; row < counted->table.rows.count; row++) {
        size_t alike = 0;

        vec_each (region, &counted->regions)
            alike += has_reasons_of_main(counted, region, row);
        add_reasons(&counted->table, counted->regions.items, row, alike - 1, &notes);
        vec_each (region, &counted->regions)
            if (!has_reasons_of_main(counted, region, row))
                add_reasons(&counted->table, region, row, 0, &notes);
    }
    vec_each (note, &counted->table.run->notes)
        vec_push(&notes, must_format("unavailable: %s, because %s%s%s", note->what, note->why,
                                     *note->fix ? "; " : "", note->fix));
    return notes;
}

void stat_notes_print(const struct counter_regions *counted, const char *prefix, FILE *out)
{
    text_vec notes = stat_notes_of(counted);

    vec_each (note, &notes)
        text_print_line(out, "%s%s", prefix, *note);
    text_vec_free(&notes);
}
