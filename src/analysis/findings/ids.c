#include "analysis/findings/ids.h"

#include "base/text.h"

#define MOST_RANGES 4

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

void ids_make_set(id_vec *ids)
{
    size_t kept = 0;

    vec_sort(ids, compare_ids);
    vec_each (id, ids)
        if (!kept || *id != ids->items[kept - 1])
            ids->items[kept++] = *id;
    ids->count = kept;
}

char *ids_text(const id_vec *ids, const char *one, const char *many)
{
    text_vec ranges = {0};
    size_t at = 0;

    while (at < ids->count && ranges.count < MOST_RANGES) {
        uint32_t first = ids->items[at++], last = first;

        for (; at < ids->count && ids->items[at] == last + 1; at++)
            last++;
        vec_push(&ranges,
                 first == last ? must_format("%u", first) : must_format("%u-%u", first, last));
    }

    char *list = text_join(&ranges, ", ");
    char *text = at < ids->count ? must_format("%s %s and %s more", many, list,
                                               text_of_count(ids->count - at).text)
                                 : must_format("%s %s", plural(ids->count, one, many), list);
    free(list);
    text_vec_free(&ranges);
    return text;
}
