#include "runtime/unwind/eh_frame.h"

/* How a pointer is stored: a format in the low half, and what it is relative to in the high. */
enum {
    FORMAT_MASK = 0x0f,
    FORMAT_WORD = 0x00,
    FORMAT_ULEB = 0x01,
    FORMAT_U16 = 0x02,
    FORMAT_U32 = 0x03,
    FORMAT_U64 = 0x04,
    FORMAT_SLEB = 0x09,
    FORMAT_S16 = 0x0a,
    FORMAT_S32 = 0x0b,
    FORMAT_S64 = 0x0c,
    BASE_MASK = 0x70,
    BASE_SELF = 0x10,
    BASE_SECTION = 0x30,
};

struct table_row {
    int32_t start, entry;
} __attribute__((packed, may_alias));

static uint64_t read_number(struct cursor *in, unsigned format)
{
    switch (format & FORMAT_MASK) {
    case FORMAT_WORD:
    case FORMAT_U64:
    case FORMAT_S64:
        return cursor_fixed(in, 8);
    case FORMAT_ULEB:
        return cursor_varint(in);
    case FORMAT_SLEB:
        return (uint64_t)cursor_varint_signed(in);
    case FORMAT_U16:
        return cursor_fixed(in, 2);
    case FORMAT_U32:
        return cursor_fixed(in, 4);
    case FORMAT_S16:
        return (uint64_t)cursor_fixed_signed(in, 2);
    case FORMAT_S32:
        return (uint64_t)cursor_fixed_signed(in, 4);
    default:
        cursor_fail(in);
        return 0;
    }
}

static uint64_t read_pointer(struct cursor *in, unsigned encoding, struct eh_span span)
{
    uint64_t here = span.address + (uint64_t)(in->at - span.data);
    uint64_t value = read_number(in, encoding);

    if ((encoding & BASE_MASK) == BASE_SELF)
        return value + here;
    return (encoding & BASE_MASK) == BASE_SECTION ? value + span.address : value;
}

/* Leaves `in` at the sorted table, which linkers write in one encoding only. */
static uint64_t read_header(struct eh_span header, struct cursor *in, uint64_t *row_count)
{
    *in = cursor_over(header.data, header.size);

    uint64_t version = cursor_fixed(in, 1);
    unsigned address_encoding = (unsigned)cursor_fixed(in, 1);
    unsigned count_encoding = (unsigned)cursor_fixed(in, 1);
    uint64_t table_encoding = cursor_fixed(in, 1);
    uint64_t address = read_pointer(in, address_encoding, header);

    *row_count = read_number(in, count_encoding);
    if (in->failed || version != 1 || table_encoding != (BASE_SECTION | FORMAT_S32) ||
        *row_count > cursor_left(in) / sizeof(struct table_row))
        return *row_count = 0;
    return address;
}

uint64_t eh_frame_address(struct eh_span header)
{
    struct cursor in;
    uint64_t row_count;

    return read_header(header, &in, &row_count);
}

/* The body of the length-prefixed entry at `offset`. */
static struct cursor body_at(struct eh_span frames, uint64_t offset)
{
    struct cursor in = cursor_over(frames.data, frames.size);

    cursor_take(&in, offset);

    uint64_t size = cursor_fixed(&in, 4);
    return cursor_take(&in, size == UINT32_MAX ? cursor_fixed(&in, 8) : size);
}

/* Reads what entries share. Gives how their pointers are stored, or -1. */
static int read_common(struct cursor in, struct eh_entry *entry, bool *has_extra)
{
    uint64_t id = cursor_fixed(&in, 4), version = cursor_fixed(&in, 1);
    const uint8_t *letters = in.at;
    int encoding = FORMAT_WORD;

    while (cursor_fixed(&in, 1))
        ;
    entry->code_alignment = cursor_varint(&in);
    entry->data_alignment = cursor_varint_signed(&in);
    entry->return_register = version == 1 ? cursor_fixed(&in, 1) : cursor_varint(&in);
    entry->is_signal_frame = false;
    if (in.failed || id != 0 || (version != 1 && version != 3) || (*letters && *letters != 'z'))
        return -1;

    *has_extra = *letters == 'z';
    struct cursor extra = cursor_take(&in, *has_extra ? cursor_varint(&in) : 0);
    for (; *letters; letters++) {
        if (*letters == 'R')
            encoding = (int)cursor_fixed(&extra, 1);
        else if (*letters == 'L')
            cursor_fixed(&extra, 1);
        else if (*letters == 'P')
            read_number(&extra, (unsigned)cursor_fixed(&extra, 1));
        else if (*letters == 'S')
            entry->is_signal_frame = true;
    }
    entry->common_rules = in;
    return extra.failed ? -1 : encoding;
}

static bool read_entry(struct eh_span frames, uint64_t offset, struct eh_entry *entry)
{
    struct cursor in = body_at(frames, offset);
    uint64_t here = (uint64_t)(in.at - frames.data), back = cursor_fixed(&in, 4);
    bool has_extra = false;
    int encoding = back ? read_common(body_at(frames, here - back), entry, &has_extra) : -1;

    if (encoding < 0)
        return false;
    entry->start = read_pointer(&in, (unsigned)encoding, frames);
    entry->size = read_number(&in, (unsigned)encoding);
    if (has_extra)
        cursor_take(&in, cursor_varint(&in));
    entry->rules = in;
    return !in.failed;
}

bool eh_frame_find(struct eh_span header, struct eh_span frames, uint64_t address,
                   struct eh_entry *entry)
{
    struct cursor in;
    uint64_t low = 0, high;

    read_header(header, &in, &high);

    const struct table_row *rows = (const struct table_row *)in.at;
    while (low < high) {
        uint64_t middle = (low + high) / 2;

        if (rows[middle].start <= (int64_t)(address - header.address))
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && frames.size &&
           read_entry(frames, header.address + (uint64_t)rows[low - 1].entry - frames.address,
                      entry) &&
           address - entry->start < entry->size;
}
