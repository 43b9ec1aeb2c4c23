/*
 * A file has one PT_GNU_EH_FRAME, for libgcc, and one .eh_frame, for debuggers, and both must cover
 * the stubs too. So the file's entries are copied, with their distances mended, in front of the
 * stubs', and a new search table covers them all.
 */
#include <dwarf.h>

#include "base/error.h"
#include "base/map.h"
#include "binary/patch/rewrite_parts.h"

#define FORMAT_MASK 0x0f
#define BASE_MASK 0x70

struct common_entry {
    size_t new_offset;
    uint8_t code_encoding, handlers_encoding;
    bool has_extra;
};

struct row {
    uint64_t start, entry;
};

struct merge {
    const struct elf_copy *copy;
    uint64_t address;
    byte_vec *frames;
    VEC(struct row) rows;
    VEC(struct common_entry) commons;
    struct map common_ids; /* by old address */
    uint64_t shift;        /* how far the entry at hand moves */
    bool is_too_far, has_absolute_address;
};

static void add_distance(struct merge *merge, byte_vec *bytes, uint64_t distance)
{
    int32_t narrow = (int32_t)distance;

    merge->is_too_far |= narrow != (int64_t)distance;
    bytes_add(bytes, &narrow, sizeof(narrow));
}

static size_t size_of_pointer(unsigned encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
        return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return 8;
    default:
        return 0;
    }
}

/* Steps over a pointer in the copied entry and mends it. Gives where it points; 0 means nowhere. */
static uint64_t mend_pointer(struct merge *merge, struct cursor *in, unsigned encoding)
{
    size_t size = size_of_pointer(encoding), offset = (size_t)(in->at - merge->frames->items);
    unsigned base = encoding & BASE_MASK;

    if (encoding == DW_EH_PE_omit)
        return 0;
    if (!size || (base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel)) {
        cursor_fail(in);
        return 0;
    }

    uint64_t value = encoding & DW_EH_PE_signed ? (uint64_t)cursor_fixed_signed(in, size)
                                                : cursor_fixed(in, size);
    /* The loader would relocate the original, and not our copy. */
    merge->has_absolute_address |= base == DW_EH_PE_absptr && merge->copy->header.e_type == ET_DYN;
    if (!value || base == DW_EH_PE_absptr)
        return value;
    value -= merge->shift;
    if (size == 4)
        merge->is_too_far |=
            encoding & DW_EH_PE_signed ? (int32_t)value != (int64_t)value : value > UINT32_MAX;
    memcpy(merge->frames->items + offset, &value, size);
    return merge->address + offset + value;
}

static bool mend_common(struct merge *merge, struct cursor in, struct common_entry *common)
{
    uint64_t version = cursor_fixed(&in, 1);
    const uint8_t *letters = in.at;

    while (cursor_fixed(&in, 1))
        ;
    cursor_take(&in, version == 4 ? 2 : 0);
    cursor_varint(&in);
    cursor_varint(&in);
    (void)(version == 1 ? cursor_fixed(&in, 1) : cursor_varint(&in));
    if (in.failed || !*letters)
        return !in.failed;

    struct cursor extra = cursor_take(&in, cursor_varint(&in));
    common->has_extra = *letters == 'z';
    while (*++letters) {
        if (*letters == 'R')
            common->code_encoding = (uint8_t)cursor_fixed(&extra, 1);
        else if (*letters == 'L')
            common->handlers_encoding = (uint8_t)cursor_fixed(&extra, 1);
        else if (*letters == 'P')
            mend_pointer(merge, &extra, (unsigned)cursor_fixed(&extra, 1));
        else if (*letters != 'S')
            return false;
    }
    return common->has_extra && !extra.failed;
}

static bool mend_function(struct merge *merge, struct cursor in, const struct common_entry *common,
                          size_t offset)
{
    uint32_t back = (uint32_t)(offset + 4 - common->new_offset);
    uint64_t start = mend_pointer(merge, &in, common->code_encoding);
    uint64_t size = cursor_fixed(&in, size_of_pointer(common->code_encoding));
    struct cursor extra = cursor_take(&in, common->has_extra ? cursor_varint(&in) : 0);

    memcpy(merge->frames->items + offset + 4, &back, sizeof(back));
    if (cursor_left(&extra))
        mend_pointer(merge, &extra, common->handlers_encoding);
    /* Linkers leave empty entries for discarded code, which would hide others from a search. */
    if (start && size)
        vec_push(&merge->rows, (struct row){start, merge->address + offset});
    return !in.failed && !extra.failed;
}

static bool add_entry(struct merge *merge, const uint8_t *entry, size_t size, uint64_t address)
{
    size_t offset = merge->frames->count;

    bytes_add(merge->frames, entry, size);
    merge->shift = merge->address + offset - address;

    struct cursor in = cursor_over(merge->frames->items + offset + 4, size - 4);
    uint64_t back = cursor_fixed(&in, 4);
    if (back) {
        uint32_t id = map_get(&merge->common_ids, address + 4 - back);

        return id && id <= merge->commons.count &&
               mend_function(merge, in, &merge->commons.items[id - 1], offset);
    }

    struct common_entry common = {.new_offset = offset, .handlers_encoding = DW_EH_PE_omit};
    if (!mend_common(merge, in, &common))
        return false;
    map_put(&merge->common_ids, address, (uint32_t)vec_push(&merge->commons, common) + 1);
    return true;
}

/* Leaves out end marks, which more entries may follow. */
static bool add_entries(struct merge *merge, struct eh_span span)
{
    struct cursor in = cursor_over(span.data, span.size);

    while (cursor_left(&in) >= 4) {
        const uint8_t *entry = in.at;
        uint64_t size = cursor_fixed(&in, 4);

        cursor_take(&in, size);
        if (in.failed || size % 4 ||
            (size &&
             !add_entry(merge, entry, size + 4, span.address + (size_t)(entry - span.data))))
            return false;
    }
    return true;
}

static bool add_original_entries(struct merge *merge)
{
    const struct elf_copy *copy = merge->copy;
    size_t section = copy_section_named(copy, ".eh_frame");
    struct eh_span frames = {.address = copy->sections.items[section].header.sh_addr};

    if (!section)
        return !copy_segment(copy, PT_GNU_EH_FRAME);
    frames.data = copy_section_bytes(copy, section, &frames.size);
    return add_entries(merge, frames);
}

static int compare_rows(const void *left, const void *right)
{
    return COMPARE(((const struct row *)left)->start, ((const struct row *)right)->start);
}

static void write_header(struct merge *merge, byte_vec *header)
{
    static const uint8_t start[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    uint64_t address = merge->address + merge->frames->count;

    bytes_add(header, start, sizeof(start));
    add_distance(merge, header, merge->address - (address + sizeof(start)));
    add_distance(merge, header, merge->rows.count);
    vec_sort(&merge->rows, compare_rows);
    vec_each (row, &merge->rows) {
        add_distance(merge, header, row->start - address);
        add_distance(merge, header, row->entry - address);
    }
}

int rewrite_merge_unwind(const struct elf_copy *copy, const struct plan *plan,
                         uint64_t image_address, uint64_t address, byte_vec *frames,
                         byte_vec *header)
{
    struct probe_table own = ((const struct probe_header *)plan->image.items)->eh_frames;
    struct eh_span stubs = {plan->image.items + own.offset, own.count, image_address + own.offset};
    struct merge merge = {.copy = copy, .address = address, .frames = frames};
    bool is_sound = add_original_entries(&merge) && add_entries(&merge, stubs);

    add_distance(&merge, frames, 0);
    write_header(&merge, header);
    vec_free(&merge.rows);
    vec_free(&merge.commons);
    map_free(&merge.common_ids);
    if (!is_sound)
        return copy_damaged(copy, "its unwind tables");
    if (merge.has_absolute_address || merge.is_too_far)
        return error_set(
            ENOTSUP,
            "cannot rewrite %s: its unwind tables hold addresses that %s; leave out -o "
            "to instrument it as it runs",
            copy->path, merge.is_too_far ? "are too far apart" : "the loader has to relocate");
    return 0;
}
