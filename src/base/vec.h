/* Growable arrays. A zeroed one is empty. Growing moves the items. */
#pragma once

#include "base/memory.h"

#define VEC(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
    }

__attribute__((returns_nonnull)) void *vec_grow(void *items, size_t *capacity, size_t wanted,
                                                size_t item_size);
__attribute__((returns_nonnull)) void *vec_extend(void *items, size_t *count, size_t *capacity,
                                                  size_t wanted, size_t item_size);

#define VEC_ITEM_SIZE(vec) sizeof(__typeof__(*(vec)->items))

#define vec_reserve(vec, wanted) \
    ((wanted) > (vec)->capacity ? (void)((vec)->items = vec_grow((vec)->items, &(vec)->capacity, \
                                                                 (wanted), VEC_ITEM_SIZE(vec))) \
                                : (void)0)

/* Appends an item and gives its index. */
#define vec_push(vec, ...) \
    ({ \
        __typeof__(*(vec)->items) vec_item_ = __VA_ARGS__; \
        vec_reserve(vec, (vec)->count + 1); \
        (vec)->items[(vec)->count] = vec_item_; \
        (vec)->count++; \
    })

/* A pointer to item `index`, after adding zeroed items up to it if need be. */
#define vec_at(vec, index) \
    ({ \
        size_t vec_index_ = (index); \
        if (unlikely(vec_index_ >= (vec)->count)) \
            (vec)->items = vec_extend((vec)->items, &(vec)->count, &(vec)->capacity, \
                                      vec_index_ + 1, VEC_ITEM_SIZE(vec)); \
        &(vec)->items[vec_index_]; \
    })

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_each(item, vec) \
    for (__typeof__(*(vec)->items) *(item) = (vec)->items; \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_sort(vec, compare) \
    ((vec)->count ? qsort((vec)->items, (vec)->count, VEC_ITEM_SIZE(vec), compare) : (void)0)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

typedef VEC(uint32_t) id_vec;
typedef VEC(char *) text_vec;

/* Frees the texts too. */
void text_vec_free(text_vec *texts);
