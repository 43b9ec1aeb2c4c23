/* Cuts the code into pieces, by its symbols and unwind entries. */
#include "base/error.h"
#include "base/search.h"
#include "binary/code/survey.h"
#include "runtime/unwind/cfi.h"

/* What a symbol or an unwind entry says of where a piece lies. */
struct claim {
    uint64_t start, size;
    const struct function_symbol *symbol;
};

typedef VEC(struct claim) claim_vec;

struct piece *survey_piece_at(const struct survey *survey, uint64_t address)
{
    struct piece *pieces = survey->pieces.items;
    size_t at = search_first(i, survey->pieces.count, pieces[i].padded_end > address);

    return at < survey->pieces.count && pieces[at].start <= address ? &pieces[at] : NULL;
}

static const struct eh_entry *unwind_entry_at(const struct survey *survey, uint64_t address)
{
    const struct eh_entry *entries = survey->unwind_entries.items;
    size_t after = search_first(i, survey->unwind_entries.count, entries[i].start > address);
    const struct eh_entry *entry = after ? &entries[after - 1] : NULL;

    return entry && address - entry->start < entry->size ? entry : NULL;
}

enum frame survey_frame_at(struct survey *survey, uint64_t address)
{
    const struct eh_entry *entry = unwind_entry_at(survey, address);
    struct cfi_machine machine;

    if (!entry || survey->steps_left < 0)
        return FRAME_UNKNOWN;
    survey->steps_left -= (int64_t)(cursor_left(&entry->common_rules) + cursor_left(&entry->rules));
    if (!cfi_run(&machine, entry, address))
        return FRAME_UNKNOWN;

    const struct cfi_rule *cfa = &machine.row.cfa, *pc = &machine.row.registers[CPU_PC];
    return cfa->how == CFI_IN_REGISTER && cfa->detail == CPU_SP && cfa->value == 8 &&
                   pc->how == CFI_AT_OFFSET && pc->value == -8
               ? FRAME_FRESH
               : FRAME_BUILT;
}

static int compare_entries(const void *left, const void *right)
{
    return COMPARE(((const struct eh_entry *)left)->start, ((const struct eh_entry *)right)->start);
}

/* Symbols are sorted with the best name last, and stay so. */
static int compare_claims(const void *left, const void *right)
{
    const struct claim *a = left, *b = right;

    return a->start != b->start ? COMPARE(a->start, b->start)
                                : COMPARE((uintptr_t)a->symbol, (uintptr_t)b->symbol);
}

static claim_vec list_claims(const struct survey *survey)
{
    claim_vec claims = {0};

    vec_each (entry, &survey->unwind_entries)
        vec_push(&claims, (struct claim){entry->start, entry->size, NULL});
    vec_each (symbol, &survey->names.symbols) {
        const struct eh_entry *entry = unwind_entry_at(survey, symbol->start);
        bool is_label = symbol->type == STT_NOTYPE && !symbol->size &&
                        !(entry && entry->start == symbol->start);

        if (!is_label && layout_code_at(survey->layout, symbol->start))
            vec_push(&claims, (struct claim){symbol->start, symbol->size, symbol});
    }
    vec_sort(&claims, compare_claims);
    return claims;
}

/* Makes a piece of the claims on one address, and gives the first claim that is left. */
static const struct claim *add_piece(struct survey *survey, const struct claim *claim,
                                     const struct claim *last, uint64_t section_end)
{
    struct piece piece = {.start = claim->start};
    uint64_t room = section_end - piece.start, named_size = 0, unwound_size = 0;

    for (; claim < last && claim->start == piece.start; claim++) {
        uint64_t *size = claim->symbol ? &named_size : &unwound_size;

        *size = MAX(*size, claim->size);
        piece.symbol = claim->symbol;
        if (claim->symbol && claim->symbol->type == STT_GNU_IFUNC)
            piece.obstacle = "the loader calls it to choose a function";
    }
    if (named_size > room || unwound_size > room)
        piece.obstacle = "it reaches beyond its section";
    named_size = MIN(named_size, room);
    for (; claim < last && claim->start - piece.start < named_size; claim++) {
        if (!claim->symbol)
            continue;
        piece.overlaps = true;
        named_size = MAX(named_size,
                         claim->start - piece.start + MIN(claim->size, section_end - claim->start));
        if (claim + 1 == last || claim[1].start != claim->start)
            vec_push(&survey->inner_symbols, claim->symbol);
    }
    if (claim < last)
        room = MIN(room, claim->start - piece.start);
    piece.end = piece.start +
                (named_size || unwound_size ? MIN(MAX(named_size, unwound_size), room) : room);
    piece.padded_end = piece.end;
    piece.first_frame = survey_frame_at(survey, piece.start);
    vec_push(&survey->pieces, piece);
    return claim;
}

static void cut(struct survey *survey)
{
    claim_vec claims = list_claims(survey);
    const struct claim *claim = claims.items, *last = claims.count ? vec_last(&claims) + 1 : claim;

    vec_each (section, &survey->layout->code) {
        for (uint64_t at = section->start; at < section->end; at = vec_last(&survey->pieces)->end) {
            uint64_t next = claim < last ? MIN(claim->start, section->end) : section->end;

            if (claim < last && next == at)
                claim = add_piece(survey, claim, last, section->end);
            else
                vec_push(&survey->pieces, (struct piece){at, next, next, .is_unclaimed = true});
        }
    }
    vec_free(&claims);
}

static void read_unwind_order(struct survey *survey)
{
    struct piece *previous = NULL;
    struct eh_entry entry;

    for (uint64_t at = 0; eh_frame_next(survey->map->eh_frames, &at, &entry) == EH_ENTRY;) {
        struct piece *piece = entry.size ? survey_piece_at(survey, entry.start) : NULL;

        if (piece && piece->start == entry.start && piece != previous) {
            piece->previous = previous;
            vec_push(&survey->pieces_by_unwind_order, (uint32_t)(piece - survey->pieces.items));
        }
        if (piece && entry.is_signal_frame)
            piece->obstacle = "it returns from signal handlers";
        previous = piece;
    }
}

int survey_find_pieces(struct survey *survey)
{
    struct eh_entry entry;
    enum eh_step step;

    for (uint64_t at = 0; (step = eh_frame_next(survey->map->eh_frames, &at, &entry)) == EH_ENTRY;)
        if (entry.size && layout_code_at(survey->layout, entry.start))
            vec_push(&survey->unwind_entries, entry);
    if (step == EH_DAMAGED)
        return layout_damaged("its unwind table cannot be read");
    vec_sort(&survey->unwind_entries, compare_entries);
    cut(survey);
    read_unwind_order(survey);
    return 0;
}
