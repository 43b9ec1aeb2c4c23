#include "base/vec.h"

#include <string.h>

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    *capacity = MAX(wanted, *capacity * 2);
    return must_realloc(items, *capacity, item_size);
}

void *vec_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted > *capacity)
        items = vec_grow(items, capacity, wanted, item_size);
    memset((char *)items + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
    return items;
}

void text_vec_free(text_vec *texts)
{
    vec_each (text, texts)
        free(*text);
    vec_free(texts);
}
