/* Finds room for a long jump within reach of a short door. */
#pragma once

#include "binary/patch/draft.h"

/* In the padding of this function or a neighbour. */
bool islands_put_in_padding(struct draft *draft, uint32_t door);
/* Over moved instructions of this function, whose window can then never be undone. */
bool islands_put_in_window(struct draft *draft, uint32_t door);
