/*
 * The work that leads to a code map. All of a file's code is cut into pieces, which are decoded;
 * whatever refers to code is marked there; pieces are joined into functions; and the control flow
 * of each is settled. Each step has its file.
 */
#pragma once

#include "binary/code/layout.h"
#include "binary/functions.h"

/* Flags that instructions have only during the survey. */
enum {
    IS_NOP = 1 << 10,
    MAY_FAULT = 1 << 11,
    READS_FLAGS = 1 << 12,
    IS_AFTER_END = 1 << 13, /* in the padding that follows a piece */
    IS_ROOT = 1 << 14,      /* control is known to come to it from outside its function */
    IS_LIVE = 1 << 15,
    SURVEY_FLAGS = IS_NOP | MAY_FAULT | READS_FLAGS | IS_AFTER_END | IS_ROOT | IS_LIVE,
};

enum frame {
    FRAME_UNKNOWN,
    FRAME_FRESH, /* the return address is on top of the stack */
    FRAME_BUILT,
};

/* An address that an instruction names, other than to jump to it or call it. */
struct reference {
    uint64_t address;
    bool is_access;  /* it is read or written */
    bool is_certain; /* not a number that may only look like an address */
};

/* What one symbol or unwind entry covers, or what lies between such. Pieces do not overlap. */
struct piece {
    uint64_t start, end, padded_end;
    const struct function_symbol *symbol;
    const char *obstacle;
    enum frame first_frame;
    bool is_unclaimed; /* it has no symbol and no unwind entry, and may be data */
    bool overlaps;
    /* The one whose unwind entry comes just before: compilers write a cold part's second. */
    struct piece *previous;

    /* From decoding. */
    VEC(struct instruction) instructions;
    VEC(struct reference) references;
    bool is_undecodable, has_indirect_jump, uses_red_zone;

    /* From marking. */
    VEC(struct code_landing) landings;
    struct piece *jumper;  /* the first other piece that jumps to it */
    struct piece *rejoins; /* another piece into whose middle it jumps */
    bool has_more_jumpers, is_entered_midway, is_called, is_address_taken;
    bool previous_jumps_here, previous_has_it_in_table;
    bool has_label_taken; /* code takes an address in its middle */
    bool takes_own_start;
    bool may_name_tables, has_table, table_leads_to_start;

    /* From joining. */
    bool is_part;
    struct piece *owner;     /* the function's first piece; NULL if it belongs to none */
    struct piece *next_part; /* from the owner on, in order of address */
    size_t function;         /* of an owner: its index in the map */
};

struct survey {
    struct code_map *map;
    const struct code_layout *layout;
    struct functions names;
    VEC(struct eh_entry) unwind_entries; /* in order of address */
    VEC(struct piece) pieces;
    id_vec pieces_by_unwind_order;
    VEC(const struct function_symbol *) inner_symbols; /* functions that start inside a piece */
    int64_t steps_left; /* bounds the work that a malformed file can cause */
};

/* pieces.c */
int survey_find_pieces(struct survey *survey);
/* Its padding counts as part of a piece. NULL outside the code. */
struct piece *survey_piece_at(const struct survey *survey, uint64_t address);
enum frame survey_frame_at(struct survey *survey, uint64_t address);

/* decode.c */
void survey_decode(struct survey *survey);
/* The instruction that holds that byte, or NULL. */
struct instruction *piece_instruction_over(const struct piece *piece, uint64_t address);

/* marks.c */
void survey_mark(struct survey *survey);

/* parts.c: fills the map's list of functions, to which the instructions move. */
void survey_join(struct survey *survey);

/* returns.c */
void survey_find_final_calls(struct survey *survey);

/* flow.c */
void survey_settle_flow(struct survey *survey, const struct piece *owner);

/* conventions.c */
void survey_check_conventions(struct survey *survey);

/* The first reason stands. */
static inline void obstruct(const char **obstacle, const char *reason)
{
    if (!*obstacle)
        *obstacle = reason;
}

static inline bool is_direct_jump(const struct instruction *instruction)
{
    return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
}

/* Whether no more of the function's own code, padding aside, comes straight after it. */
static inline bool ends_part(const struct code_function *function,
                             const struct instruction *instruction)
{
    const struct instruction *next = instruction + 1;

    return !(instruction->flags & IS_AFTER_END) &&
           (instruction == vec_last(&function->instructions) || (next->flags & IS_AFTER_END) ||
            next->address != instruction->address + instruction->size);
}

/* The address of the pointer that an indirect call or jump goes through, if it is fixed; or 0. */
static inline uint64_t slot_used_by(const struct code_layout *layout,
                                    const struct instruction *transfer)
{
    return transfer->rip_offset ? layout_displaced(layout, transfer->address + transfer->rip_offset)
                                : 0;
}
