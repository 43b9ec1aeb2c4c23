/* Decides which pieces are functions and which are their cold parts, and joins them. */
#include <string.h>

#include "base/text.h"
#include "binary/code/survey.h"

#define MAX_OWNER_CHAIN 64

/* f.cold and f.cold.1 from gcc; f.cold, f.eh and f.__part.1 from clang. */
static bool is_name_of_part(const char *name)
{
    static const char *const endings[] = {".cold", ".eh", ".__part"};
    size_t size = strlen(name), stem = size;

    while (stem && name[stem - 1] >= '0' && name[stem - 1] <= '9')
        stem--;
    if (stem && stem < size && name[stem - 1] == '.')
        size = stem - 1;
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
        size_t ending = strlen(endings[i]);

        if (size > ending && !memcmp(name + size - ending, endings[i], ending))
            return true;
    }
    return false;
}

static bool may_be_part(const struct survey *survey, const struct piece *piece)
{
    return !piece->is_unclaimed && !piece->is_called && piece->start != survey->layout->start &&
           (!piece->symbol || is_name_of_part(piece->symbol->name));
}

/*
 * A part of a function that has no frame looks like a function that is only tail-called. But its
 * unwind entry follows its function's, while its code lies apart.
 */
static bool belongs_to_previous(const struct piece *piece)
{
    const struct piece *previous = piece->previous;

    if (!previous || previous->is_part ||
        !(piece->previous_jumps_here || piece->previous_has_it_in_table))
        return false;
    if (piece->is_part || piece->rejoins == previous)
        return true;
    if (piece->has_more_jumpers || (piece->jumper && piece->jumper != previous) ||
        (piece->is_address_taken && !piece->previous_has_it_in_table))
        return false;
    return piece->is_entered_midway || previous->uses_red_zone ||
           previous->padded_end != piece->start;
}

static struct piece *owner_of_stray_part(const struct piece *piece)
{
    if (piece->jumper)
        return piece->jumper;
    if (piece->rejoins)
        return piece->rejoins;
    return piece->previous && piece->previous->has_indirect_jump ? piece->previous : NULL;
}

static void find_owners(struct survey *survey)
{
    vec_each (piece, &survey->pieces)
        piece->is_part =
            may_be_part(survey, piece) && (piece->symbol || piece->first_frame == FRAME_BUILT);
    vec_each (index, &survey->pieces_by_unwind_order) {
        struct piece *piece = &survey->pieces.items[*index];

        if (may_be_part(survey, piece) && belongs_to_previous(piece)) {
            piece->is_part = true;
            piece->owner = piece->previous;
        }
    }
    vec_each (piece, &survey->pieces)
        if (!piece->owner && !piece->is_unclaimed)
            piece->owner = piece->is_part ? owner_of_stray_part(piece) : piece;
    vec_each (piece, &survey->pieces) {
        for (int i = 0; i < MAX_OWNER_CHAIN && piece->owner && piece->owner->is_part; i++)
            piece->owner = piece->owner->owner;
        if (piece->owner && (piece->owner->is_part || piece->owner->is_unclaimed))
            piece->owner = NULL;
    }
    for (size_t i = survey->pieces.count; i-- > 0;) {
        struct piece *piece = &survey->pieces.items[i];

        if (piece->is_part && piece->owner) {
            piece->next_part = piece->owner->next_part;
            piece->owner->next_part = piece;
        }
    }
}

static void mark_jumps_between_functions(struct survey *survey, struct piece *from)
{
    vec_each (instruction, &from->instructions) {
        uint64_t target = instruction->target;

        if (!is_direct_jump(instruction) || (target >= from->start && target < from->padded_end))
            continue;

        struct piece *to = survey_piece_at(survey, target);
        if (to && to->owner && to->owner == from->owner)
            continue;
        instruction->flow = instruction->flow == FLOW_JUMP ? FLOW_TAIL_CALL : FLOW_TAIL_BRANCH;

        struct instruction *reached = to ? piece_instruction_over(to, target) : NULL;
        if (!reached)
            continue;
        reached->flags |= REACHED_OTHERWISE | IS_ROOT;
        if (!to->is_unclaimed && !from->is_undecodable && target < to->end && target != from->end &&
            (to->is_part || target != to->start)) {
            /* A cold part that is empty has the address of another function's. */
            from->overlaps = true;
            to->overlaps |= target != to->start;
            obstruct(&from->obstacle, "it jumps into the middle of another function");
        }
    }
}

static struct code_function function_named(uint64_t entry, const struct function_symbol *symbol)
{
    struct code_function function = {.entry = entry, .linkage = LINKAGE_LOCAL};

    if (symbol) {
        function.symbol = symbol->name;
        function.visibility = symbol->visibility;
        function.linkage = symbol->binding == STB_LOCAL        ? LINKAGE_LOCAL
                           : symbol->binding == STB_WEAK       ? LINKAGE_WEAK
                           : symbol->binding == STB_GNU_UNIQUE ? LINKAGE_UNIQUE
                                                               : LINKAGE_GLOBAL;
    }
    return function;
}

static void move_instructions(struct code_function *function, struct piece *piece)
{
    size_t count = function->instructions.count, added = piece->instructions.count;

    if (!added)
        return;
    function->instructions.count = function->instructions.capacity = count + added;
    if (count) {
        function->instructions.items =
            must_realloc(function->instructions.items, count + added, sizeof(struct instruction));
        memcpy(function->instructions.items + count, piece->instructions.items,
               added * sizeof(struct instruction));
    } else {
        function->instructions.items = piece->instructions.items;
        piece->instructions.items = NULL;
    }
    vec_free(&piece->instructions);
}

static const char *obstacle_of_entry(const struct survey *survey, const struct piece *owner)
{
    if (owner->start == survey->layout->start)
        return "the program starts there, with no caller";
    if (survey->layout->has_go && owner->first_frame == FRAME_UNKNOWN)
        return "it is Go code, whose runtime must know every instruction";
    if (owner->first_frame == FRAME_UNKNOWN && owner->symbol &&
        text_starts_with(owner->symbol->name, "Builtins_"))
        return "V8 runs a copy of it at another address";
    if (owner->first_frame == FRAME_BUILT && !owner->obstacle)
        return "it is not entered by a call";
    return owner->obstacle;
}

static void add_function(struct survey *survey, struct piece *owner)
{
    struct code_function function = function_named(owner->start, owner->symbol);
    bool is_undecodable = false;

    function.obstacle = obstacle_of_entry(survey, owner);
    for (struct piece *piece = owner; piece; piece = piece->next_part) {
        vec_push(&function.parts, (struct code_range){piece->start, piece->end});
        vec_each (landing, &piece->landings)
            vec_push(&function.landings, *landing);
        obstruct(&function.obstacle, piece->obstacle);
        function.overlaps |= piece->overlaps;
        is_undecodable |= piece->is_undecodable;
    }
    if (!is_undecodable) {
        struct piece *part = owner->next_part;

        for (; part && part->start < owner->start; part = part->next_part)
            move_instructions(&function, part);
        move_instructions(&function, owner);
        for (; part; part = part->next_part)
            move_instructions(&function, part);
    }
    owner->function = vec_push(&survey->map->functions, function);
}

static void add_inner_function(struct survey *survey, const struct function_symbol *symbol,
                               const struct piece *outer)
{
    struct code_function function = function_named(symbol->start, symbol);
    uint64_t room = outer->end - symbol->start;

    function.obstacle = "it starts inside another function";
    function.overlaps = true;
    vec_push(&function.parts,
             (struct code_range){symbol->start,
                                 symbol->start + (symbol->size ? MIN(symbol->size, room) : room)});
    vec_push(&survey->map->functions, function);
}

void survey_join(struct survey *survey)
{
    size_t inner = 0;

    find_owners(survey);
    vec_each (piece, &survey->pieces)
        mark_jumps_between_functions(survey, piece);
    vec_each (piece, &survey->pieces) {
        if (piece->owner == piece)
            add_function(survey, piece);
        for (; inner < survey->inner_symbols.count &&
               survey->inner_symbols.items[inner]->start < piece->end;
             inner++)
            add_inner_function(survey, survey->inner_symbols.items[inner], piece);
    }
}
