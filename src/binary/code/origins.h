/* Where the target of an indirect jump comes from, found by going backwards from the jump. */
#pragma once

#include "binary/code/code_map.h"

enum origin_kind {
    FROM_POINTER = 1 << 0,      /* loaded whole, or given by a caller or callee */
    FROM_TABLE = 1 << 1,        /* a 32-bit distance, added to an address that is not code's */
    FROM_ARITHMETIC = 1 << 2,   /* any other computation */
    FROM_UNKNOWN = 1 << 3,      /* a slot of the stack, or too far back */
    FROM_DATA_ADDRESS = 1 << 4, /* constants */
    FROM_CODE_ADDRESS = 1 << 5,
    FROM_DISTANCE = 1 << 6, /* 32 bits, extended by their sign */
};

struct origin {
    unsigned kinds;    /* one for each path */
    uint64_t address;  /* of the table or the constant; 0 if it is not known */
    size_t entry_size; /* of the table */
};

/* Keeps what is shared by the searches in one function. Set the first two fields only. */
struct origin_search {
    const struct code_map *map;
    const struct code_function *function;
    uint32_t *first_jump_to, *next_jump; /* lists of indexes, plus one */
    uint32_t *last_walk;                 /* that came to each instruction */
    uint32_t walk_count;
    int steps_left;
};

/* Looks at no more than `steps` instructions. */
struct origin origin_of_jump(struct origin_search *search, const struct instruction *jump,
                             int steps);
void origin_search_free(struct origin_search *search);
