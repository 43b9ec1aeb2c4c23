/* How much of a line some intervals cover, in bounded memory. A zeroed one is empty. */
#pragma once

#include "base/vec.h"

struct interval {
    uint64_t start, end;
};

struct cover {
    VEC(struct interval) recent; /* after cover_length, in order and apart */
    uint64_t settled, horizon;   /* the length that is covered before the horizon */
    size_t merge_at;
    bool is_lower_bound; /* an interval came after half a million that are later and apart */
    /* May be NULL. It gets each interval that is dropped from the recent ones. */
    void (*on_settled)(struct cover *cover, struct interval interval);
};

void cover_add(struct cover *cover, uint64_t start, uint64_t end);
uint64_t cover_length(struct cover *cover);
void cover_free(struct cover *cover);
