#include "base/cover.h"

#include <string.h>

#define LEAST_MERGED 1024
#define MOST_KEPT ((size_t)1 << 19)

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct interval *)a)->start, ((const struct interval *)b)->start);
}

static void merge(struct cover *cover)
{
    struct interval *items = cover->recent.items;
    size_t count = 0;

    vec_sort(&cover->recent, compare_starts);
    vec_each (next, &cover->recent) {
        if (count && next->start <= items[count - 1].end)
            items[count - 1].end = MAX(items[count - 1].end, next->end);
        else
            items[count++] = *next;
    }

    size_t old = count - MIN(count, MOST_KEPT);
    for (size_t i = 0; i < old; i++) {
        cover->settled += items[i].end - items[i].start;
        cover->horizon = items[i].end;
        if (cover->on_settled)
            cover->on_settled(cover, items[i]);
    }
    if (old)
        memmove(items, items + old, (count - old) * sizeof(*items));
    cover->recent.count = count - old;
    cover->merge_at = 2 * cover->recent.count + LEAST_MERGED;
}

void cover_add(struct cover *cover, uint64_t start, uint64_t end)
{
    cover->is_lower_bound |= start < cover->horizon;
    start = MAX(start, cover->horizon);
    if (start < end)
        vec_push(&cover->recent, (struct interval){start, end});
    if (cover->recent.count > cover->merge_at)
        merge(cover);
}

uint64_t cover_length(struct cover *cover)
{
    merge(cover);

    uint64_t length = cover->settled;
    vec_each (interval, &cover->recent)
        length += interval->end - interval->start;
    return length;
}

void cover_free(struct cover *cover)
{
    vec_free(&cover->recent);
}
