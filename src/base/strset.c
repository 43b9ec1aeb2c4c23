#include "base/strset.h"

#include <string.h>

#include "base/hash.h"

uint32_t strset_add(struct strset *set, const char *text, size_t size)
{
    size = size ? strnlen(text, size) : 0;
    if (!size)
        return 0;

    /* Texts with the same hash take the keys that follow it. */
    uint64_t key = hash_bytes(text, size, 0);
    for (uint32_t id; (id = map_get(&set->ids, key)); key++) {
        const char *known = strset_text(set, id);

        if (!strncmp(known, text, size) && !known[size])
            return id;
    }
    vec_push(&set->texts, must_memdup(text, size));
    map_put(&set->ids, key, (uint32_t)set->texts.count);
    return (uint32_t)set->texts.count;
}

void strset_free(struct strset *set)
{
    text_vec_free(&set->texts);
    map_free(&set->ids);
}
