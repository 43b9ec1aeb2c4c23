/* Binary search. */
#pragma once

#include <stddef.h>

/*
 * The lowest `index` below `count` for which the condition holds, or else `count`. It must hold for
 * all higher ones too.
 */
#define search_first(index, count, condition) \
    ({ \
        size_t search_low_ = 0, search_high_ = (count); \
        while (search_low_ < search_high_) { \
            size_t index = (search_low_ + search_high_) / 2; \
            if (condition) \
                search_high_ = index; \
            else \
                search_low_ = (index) + 1; \
        } \
        search_low_; \
    })
