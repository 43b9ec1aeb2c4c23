/*
 * Marks the instructions that anything in the file refers to.
 *
 * A jump table is not found from its jump, which its address may reach by any path, and its bounds
 * are not trusted. Every address named by code that has an indirect jump is read as a table, for as
 * long as the entries lead to instructions. That marks a few too many, and misses none.
 */
#include "binary/code/survey.h"

#define SURE_TABLE_ENTRIES 3
#define INTO_INSTRUCTION "a jump leads into the middle of one of its instructions"
#define HOLDS_DATA "it holds data among its instructions"

static struct instruction *instruction_at(const struct piece *piece, uint64_t address)
{
    struct instruction *instruction = piece ? piece_instruction_over(piece, address) : NULL;

    return instruction && instruction->address == address ? instruction : NULL;
}

static bool mark(struct piece *piece, uint64_t address, unsigned flags)
{
    struct instruction *instruction = instruction_at(piece, address);

    if (instruction)
        instruction->flags |= flags;
    return instruction;
}

/* What does not decode may be data, whose jumps mean nothing. */
static bool is_surely_code(const struct piece *piece)
{
    return !piece->is_undecodable;
}

static void note_jump(struct piece *from, struct piece *to, uint64_t target)
{
    if (from == to || target >= to->end || !is_surely_code(from))
        return;
    to->has_more_jumpers |= to->jumper && to->jumper != from;
    to->previous_jumps_here |= to->previous == from;
    if (!to->jumper)
        to->jumper = from;
    if (target != to->start) {
        to->is_entered_midway = true;
        from->rejoins = to;
    }
}

/* Jumps within a function are marked later, when it is known which pieces make one. */
static void note_transfer(struct survey *survey, struct piece *from,
                          const struct instruction *instruction)
{
    uint64_t target = instruction->target;

    if (instruction->flow != FLOW_CALL && target >= from->start && target < from->end)
        return;

    struct piece *to = survey_piece_at(survey, target);
    if (!to)
        return;
    if (target != to->start && !instruction_at(to, target) && is_surely_code(from))
        obstruct(&to->obstacle, INTO_INSTRUCTION);
    if (instruction->flow != FLOW_CALL) {
        note_jump(from, to, target);
    } else if (target == to->start) {
        to->is_called |= is_surely_code(from);
        mark(to, target, REACHED_OTHERWISE | IS_ROOT);
    } else {
        mark(to, target, REACHED_OTHERWISE | IS_ROOT);
        if (to == from)
            obstruct(&to->obstacle, "it calls into its own body");
        else if (target < to->end && is_surely_code(from))
            to->overlaps = true;
    }
}

static void mark_address_taken(struct piece *piece, uint64_t address)
{
    piece->is_address_taken |= address == piece->start;
    mark(piece, address, REACHED_OTHERWISE | IS_INDIRECT_TARGET);
}

static void mark_reference(struct survey *survey, const struct piece *from,
                           const struct reference *reference)
{
    uint64_t address = reference->address;
    struct piece *to = survey_piece_at(survey, address);

    if (!to)
        return;
    mark_address_taken(to, address);
    to->takes_own_start |= to == from && address == to->start;
    if (!is_surely_code(from))
        return;
    if (address >= to->end) {
        struct instruction *padding = piece_instruction_over(to, address);

        if (padding && reference->is_certain)
            padding->flags |= REACHED_OTHERWISE;
    } else if (reference->is_access) {
        obstruct(&to->obstacle, "its bytes are read as data");
    } else if (address != to->start && instruction_at(to, address)) {
        to->has_label_taken |= reference->is_certain || to == from;
    } else if (address != to->start && reference->is_certain) {
        obstruct(&to->obstacle, HOLDS_DATA);
    }
}

/* A case that cannot happen leads to the end of a piece, where there may be no instruction. */
static bool may_be_case(const struct survey *survey, uint64_t target)
{
    const struct piece *piece = survey_piece_at(survey, target);

    if (piece && (piece->is_undecodable || target >= piece->end || instruction_at(piece, target)))
        return true;
    piece = survey_piece_at(survey, target - 1);
    return piece && piece->end == target;
}

static bool is_kin(const struct piece *a, const struct piece *b)
{
    return a == b || a->previous == b || b->previous == a;
}

static void mark_table(struct survey *survey, struct piece *from, uint64_t address,
                       size_t entry_size)
{
    struct eh_span table = layout_span(survey->layout, address);
    bool is_of_labels = false;
    size_t count = 0;

    for (uint64_t target;
         survey->steps_left >= 0 &&
         may_be_case(survey, target = layout_table_entry(table, entry_size, count));
         count++) {
        const struct piece *to = survey_piece_at(survey, target);

        survey->steps_left -= 16;
        is_of_labels |=
            to && is_kin(from, to) && (target != to->start || to->first_frame == FRAME_BUILT);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t target = layout_table_entry(table, entry_size, i);
        struct piece *to = survey_piece_at(survey, target);

        if (!to)
            continue;
        mark(to, target, REACHED_OTHERWISE);
        if (!is_of_labels) {
            mark_address_taken(to, target);
        } else if (target == from->start) {
            from->table_leads_to_start = true;
        } else {
            mark(to, target, IS_INDIRECT_TARGET);
            to->previous_has_it_in_table |= to->previous == from;
        }
    }
    from->has_table |= is_of_labels;
    if (is_of_labels && count >= SURE_TABLE_ENTRIES)
        map_put(&survey->map->layout->table_starts, address, true);

    struct piece *holder = is_of_labels && count > 1 ? survey_piece_at(survey, address) : NULL;
    if (holder)
        obstruct(&holder->obstacle, HOLDS_DATA);
}

static int compare_references(const void *left, const void *right)
{
    return COMPARE(((const struct reference *)left)->address,
                   ((const struct reference *)right)->address);
}

static void mark_tables(struct survey *survey, struct piece *piece)
{
    vec_sort(&piece->references, compare_references);
    vec_each (reference, &piece->references) {
        if (reference > piece->references.items && reference[-1].address == reference->address)
            continue;
        mark_table(survey, piece, reference->address, sizeof(int32_t));
        if (survey->layout->has_fixed_addresses)
            mark_table(survey, piece, reference->address, sizeof(uint64_t));
    }
}

static bool add_landing(struct survey *survey, struct piece *piece, struct code_landing landing)
{
    struct piece *to = survey_piece_at(survey, landing.pad);
    struct instruction *covered = piece_instruction_over(piece, landing.start);

    if (!mark(to, landing.pad, REACHED_OTHERWISE | IS_LANDING_PAD | IS_ROOT)) {
        if (to)
            obstruct(&to->obstacle, INTO_INSTRUCTION);
        return false;
    }
    note_jump(piece, to, landing.pad);
    vec_push(&piece->landings, landing);
    for (; covered && covered <= vec_last(&piece->instructions) && covered->address < landing.end;
         covered++, survey->steps_left--)
        if ((covered->flags & MAY_FAULT) && covered->flow != FLOW_CALL)
            covered->flags |= IS_FAULT_COVERED;
    return true;
}

/* The table's form is that of GCC's personality routines, which the other compilers share. */
static bool mark_landing_pads(struct survey *survey, struct piece *piece,
                              const struct eh_entry *entry)
{
    struct eh_span span = layout_span(survey->layout, entry->lsda);
    struct cursor in = cursor_over(span.data, span.size);
    unsigned encoding = (unsigned)cursor_fixed(&in, 1);
    uint64_t base = encoding == EH_OMITTED ? entry->start : eh_read_pointer(&in, encoding, span);

    if (cursor_fixed(&in, 1) != EH_OMITTED)
        cursor_varint(&in);
    encoding = (unsigned)cursor_fixed(&in, 1);

    struct cursor sites = cursor_take(&in, cursor_varint(&in));
    for (uint64_t reached = 0; cursor_left(&sites) && survey->steps_left >= 0;) {
        uint64_t start = eh_read_pointer(&sites, encoding, span);
        uint64_t size = eh_read_pointer(&sites, encoding, span);
        uint64_t pad = eh_read_pointer(&sites, encoding, span);

        cursor_varint(&sites);
        survey->steps_left -= 16;
        /* With a section for each block, clang lets one part's table run on over the next. */
        if (start < reached || start >= entry->size)
            break;
        reached = start + size;
        start += entry->start;
        if (pad &&
            !add_landing(survey, piece, (struct code_landing){start, start + size, base + pad}))
            return false;
    }
    return !sites.failed;
}

static void pin_relocated(struct survey *survey, struct code_range range)
{
    for (uint64_t at = range.start; at < range.end; at++) {
        struct piece *piece = survey_piece_at(survey, at);
        struct instruction *instruction = piece ? piece_instruction_over(piece, at) : NULL;

        if (!instruction)
            continue;
        instruction->flags = (instruction->flags | IS_PINNED) & ~IS_NOP;
        if (instruction->address >= range.start)
            obstruct(&piece->obstacle, HOLDS_DATA);
        else if (is_direct_jump(instruction))
            obstruct(&piece->obstacle, "the loader changes one of its jumps");
        else if (instruction->flow == FLOW_CALL)
            instruction->target = 0;
    }
}

/*
 * Looks at the pointers from `first` on that lie side by side and lead to one function, as in a
 * table of labels. Gives the one after them.
 */
static const struct code_pointer *note_labels(struct survey *survey,
                                              const struct code_pointer *first)
{
    const struct code_pointer *end = first, *last = vec_last(&survey->layout->pointers);
    const struct piece *some = survey_piece_at(survey, first->value);
    struct piece *jumper = NULL;

    for (; end <= last && end->place == first->place + (size_t)(end - first) * sizeof(uint64_t);
         end++) {
        struct piece *piece = survey_piece_at(survey, end->value);

        if (!some || !piece || !is_kin(some, piece))
            break;
        if (piece->has_indirect_jump && end->value != piece->start && end->value < piece->end &&
            (!jumper || jumper->previous == piece))
            jumper = piece;
    }
    for (const struct code_pointer *pointer = first; jumper && pointer < end; pointer++) {
        struct piece *piece = survey_piece_at(survey, pointer->value);

        piece->previous_has_it_in_table |= piece->previous == jumper;
        jumper->table_leads_to_start |= pointer->value == jumper->start;
    }
    return MAX(end, first + 1);
}

static void mark_pointer(struct survey *survey, const struct code_pointer *pointer)
{
    struct piece *piece = survey_piece_at(survey, pointer->value);

    if (!piece)
        return;
    mark_address_taken(piece, pointer->value);
    if (pointer->kind == POINTER_TO_RESOLVER)
        obstruct(&piece->obstacle, "the loader calls it to choose a function");
    else if (pointer->kind == POINTER_TO_RESTARTABLE)
        obstruct(&piece->obstacle, "it holds a restartable sequence");
    else if (!survey->layout->has_fixed_addresses && !instruction_at(piece, pointer->value))
        obstruct(&piece->obstacle, HOLDS_DATA);
}

static void mark_symbol(struct survey *survey, const struct function_symbol *symbol)
{
    struct piece *piece = survey_piece_at(survey, symbol->start);

    if (piece && symbol->start != piece->start &&
        (symbol->type != STT_NOTYPE || symbol->binding != STB_LOCAL) &&
        !mark(piece, symbol->start, REACHED_OTHERWISE | (symbol->type != STT_NOTYPE ? IS_ROOT : 0)))
        obstruct(&piece->obstacle, INTO_INSTRUCTION);
}

void survey_mark(struct survey *survey)
{
    const struct code_pointer *next_labels = survey->layout->pointers.items;

    vec_each (range, &survey->layout->relocated_code)
        pin_relocated(survey, *range);
    vec_each (pointer, &survey->layout->pointers) {
        mark_pointer(survey, pointer);
        if (pointer >= next_labels)
            next_labels = note_labels(survey, pointer);
    }
    vec_each (symbol, &survey->names.symbols)
        mark_symbol(survey, symbol);
    vec_each (entry, &survey->unwind_entries) {
        struct piece *piece = entry->lsda ? survey_piece_at(survey, entry->start) : NULL;

        if (piece && !mark_landing_pads(survey, piece, entry))
            obstruct(&piece->obstacle, "its table of exception handlers cannot be read");
    }
    vec_each (piece, &survey->pieces) {
        vec_each (instruction, &piece->instructions)
            if (instruction->target)
                note_transfer(survey, piece, instruction);
        vec_each (reference, &piece->references)
            mark_reference(survey, piece, reference);
    }
    /* One part of a function may take the address of a table that another part jumps through. */
    vec_each (piece, &survey->pieces) {
        struct piece *kin[] = {piece->jumper, piece->rejoins};

        piece->may_name_tables |= piece->has_indirect_jump;
        for (size_t i = 0; i < ARRAY_SIZE(kin); i++) {
            if (!kin[i])
                continue;
            kin[i]->may_name_tables |= piece->has_indirect_jump;
            piece->may_name_tables |= kin[i]->has_indirect_jump;
        }
    }
    vec_each (piece, &survey->pieces)
        if (piece->may_name_tables)
            mark_tables(survey, piece);
}
