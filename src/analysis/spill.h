/*
 * An array that may be larger than memory. A few pages of it are held, and the rest is in a
 * temporary file that has no name. After a failure, reading gives zeros.
 */
#pragma once

#include "base/common.h"

#define SPILL_PAGES 6

struct spill {
    size_t item_size; /* the rest starts as zeros */
    uint64_t count, last_found;
    int error; /* the errno of the first failure */
    int fd;
    bool has_file;
    struct spill_page {
        uint8_t *items;
        uint64_t number;
        bool is_dirty;
    } pages[SPILL_PAGES]; /* the last used comes first */
};

typedef int spill_order(const void *a, const void *b);

/* These pointers last until the next call but one. The index must be below the count. */
const void *spill_read(struct spill *spill, uint64_t index);
void *spill_change(struct spill *spill, uint64_t index);
void spill_push(struct spill *spill, const void *item);
/* Keeps the order of equal items. */
void spill_sort(struct spill *spill, spill_order *order);
/* In a sorted spill, the index of the first item that is not before `key`. */
uint64_t spill_find(struct spill *spill, const void *key, spill_order *order);
void spill_free(struct spill *spill);

/* TMPDIR, or else /tmp. */
const char *spill_folder(void);
