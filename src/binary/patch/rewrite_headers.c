/*
 * Lets the program headers grow where linkers put them. Elsewhere, kernels before 5.18 find them
 * only in a file as long as its .bss, and strip loses them. What follows them is found only through
 * headers: the notes slide along, since core dumps keep the first page for its build id, and as
 * many of the loader's tables as need be are sent away.
 */
#include "base/text.h"
#include "binary/patch/rewrite_parts.h"

/* patchelf grows the headers too, and overlooks sections that are out of order. */
#define SPARE_ROOM (8 * sizeof(Elf64_Phdr))
#define SLIDE_ALIGNMENT 8

struct neighbour {
    size_t section;
    uint64_t offset, size;
    bool slides;
    uint64_t new_offset;
};

typedef VEC(struct neighbour) neighbours;

static int compare_neighbours(const void *left, const void *right)
{
    return COMPARE(((const struct neighbour *)left)->offset,
                   ((const struct neighbour *)right)->offset);
}

/* Other notes may hold distances, or the code may refer to them. */
static bool may_slide(const struct elf_copy *copy, size_t section)
{
    const char *name = copy_section_name(copy, section);

    return copy->sections.items[section].header.sh_addralign <= SLIDE_ALIGNMENT &&
           text_has_word(
               ".interp .note.gnu.property .note.gnu.build-id .note.ABI-tag .note.package "
               ".note.go.buildid .note.gnu.gold-version",
               name);
}

static neighbours sections_by_offset(const struct elf_copy *copy)
{
    neighbours all = {0};

    for (size_t i = 1; i < copy->sections.count; i++) {
        const struct copy_section *section = &copy->sections.items[i];
        size_t size;

        if (!section->is_detached && copy_section_bytes(copy, i, &size))
            vec_push(&all, (struct neighbour){.section = i,
                                              .offset = section->header.sh_offset,
                                              .size = size,
                                              .slides = may_slide(copy, i)});
    }
    vec_sort(&all, compare_neighbours);
    return all;
}

/*
 * Keeps only the sections that have to make way for headers that end at `end`. Gives what is then
 * left unused, which ends before it starts if there is not enough room.
 */
static struct code_range choose_moves(const struct elf_copy *copy, neighbours *all, uint64_t end)
{
    uint64_t limit = copy->first_load.p_filesz;
    size_t moved = 0;

    vec_each (next, all) {
        bool stays = !next->slides && (end + SPARE_ROOM <= next->offset ||
                                       !copy_is_dynamic_table(copy, next->section));

        if (stays || next->offset + next->size > limit) {
            limit = MIN(limit, next->offset);
            break;
        }
        /* Notes that share a segment stay side by side. */
        if (next->slides) {
            next->new_offset = end + (next->offset - end) % SLIDE_ALIGNMENT;
            end = next->new_offset + next->size;
        }
        moved++;
    }
    all->count = moved;
    return (struct code_range){end, limit};
}

/* How far the byte at that offset slides. */
static uint64_t shift_of(const neighbours *moves, uint64_t offset)
{
    vec_each (move, moves)
        if (move->slides && offset - move->offset < move->size)
            return move->new_offset - move->offset;
    return 0;
}

static bool is_made_of_sections(const Elf64_Phdr *segment)
{
    return segment->p_type != PT_LOAD && segment->p_type != PT_PHDR && segment->p_filesz;
}

static bool would_tear_segment(const struct elf_copy *copy, const neighbours *moves)
{
    vec_each (segment, &copy->segments)
        if (is_made_of_sections(segment) &&
            shift_of(moves, segment->p_offset) !=
                shift_of(moves, segment->p_offset + segment->p_filesz - 1))
            return true;
    return false;
}

static void make_moves(struct elf_copy *copy, const neighbours *moves)
{
    vec_each (segment, &copy->segments) {
        uint64_t shift = is_made_of_sections(segment) ? shift_of(moves, segment->p_offset) : 0;

        segment->p_offset += shift;
        segment->p_vaddr += shift;
        segment->p_paddr += shift;
    }
    vec_each (move, moves)
        copy_detach(copy, move->section);
    vec_each (move, moves) {
        struct copy_section *section = &copy->sections.items[move->section];

        if (!move->slides)
            continue;
        copy_move_section(copy, move->section, copy->first_load.p_vaddr + move->new_offset,
                          move->new_offset);
        memcpy(copy->bytes.items + move->new_offset, section->contents.items, move->size);
        section->is_detached = false;
    }
}

/* In a file that is not PIE, patchelf 0.14 would put .dynamic there, where it cannot be written. */
static void occupy(struct elf_copy *copy, struct code_range gap)
{
    Elf64_Shdr header = {.sh_type = SHT_PROGBITS,
                         .sh_flags = SHF_ALLOC,
                         .sh_addr = copy->first_load.p_vaddr + gap.start,
                         .sh_offset = gap.start,
                         .sh_size = gap.end - gap.start,
                         .sh_addralign = 1};
    size_t section = copy_add_section(copy, ".sonde.gap", header);

    copy->sections.items[section].is_detached = false;
}

bool rewrite_make_header_room(struct elf_copy *copy, size_t count)
{
    if (copy->first_load.p_offset)
        return false;

    neighbours moves = sections_by_offset(copy);
    struct code_range gap =
        choose_moves(copy, &moves, sizeof(Elf64_Ehdr) + count * sizeof(Elf64_Phdr));
    bool has_room = gap.start <= gap.end && !would_tear_segment(copy, &moves);

    if (has_room)
        make_moves(copy, &moves);
    if (has_room && gap.start < gap.end && copy->header.e_type == ET_EXEC)
        occupy(copy, gap);
    vec_free(&moves);
    return has_room;
}
