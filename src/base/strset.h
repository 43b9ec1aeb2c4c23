/* Interned strings: equal texts get one id and one lasting pointer. Id 0 is the empty string. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct strset {
    text_vec texts;
    struct map ids;
};

/* The text ends at `size` or at its first NUL. New ids count up from 1. */
uint32_t strset_add(struct strset *set, const char *text, size_t size);
void strset_free(struct strset *set);

static inline const char *strset_text(const struct strset *set, uint32_t id)
{
    return id && id <= set->texts.count ? set->texts.items[id - 1] : "";
}
