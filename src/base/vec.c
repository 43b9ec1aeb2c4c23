#include "base/vec.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    *capacity = MAX(wanted, *capacity * 2);
    return must_realloc(items, *capacity, item_size);
}

void text_vec_free(text_vec *texts)
{
    vec_each (text, texts)
        free(*text);
    vec_free(texts);
}
