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

/* What entries share about the way that they are stored. */
struct entry_format {
    unsigned address_encoding, lsda_encoding;
    bool has_extra;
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

uint64_t eh_read_pointer(struct cursor *in, unsigned encoding, struct eh_span span)
{
    uint64_t here = span.address + (uint64_t)(in->at - span.data);
    uint64_t value = read_number(in, encoding);

    if (!value)
        return 0;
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
    uint64_t address = eh_read_pointer(in, address_encoding, header);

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

static bool read_common(struct cursor in, struct eh_entry *entry, struct entry_format *format)
{
    uint64_t id = cursor_fixed(&in, 4), version = cursor_fixed(&in, 1);
    const uint8_t *letters = in.at;

    while (cursor_fixed(&in, 1))
        ;
    entry->code_alignment = cursor_varint(&in);
    entry->data_alignment = cursor_varint_signed(&in);
    entry->return_register = version == 1 ? cursor_fixed(&in, 1) : cursor_varint(&in);
    entry->is_signal_frame = false;
    if (in.failed || id != 0 || (version != 1 && version != 3) || (*letters && *letters != 'z'))
        return false;

    *format = (struct entry_format){FORMAT_WORD, EH_OMITTED, *letters == 'z'};
    struct cursor extra = cursor_take(&in, format->has_extra ? cursor_varint(&in) : 0);
    for (; *letters; letters++) {
        if (*letters == 'R')
            format->address_encoding = (unsigned)cursor_fixed(&extra, 1);
        else if (*letters == 'L')
            format->lsda_encoding = (unsigned)cursor_fixed(&extra, 1);
        else if (*letters == 'P')
            read_number(&extra, (unsigned)cursor_fixed(&extra, 1));
        else if (*letters == 'S')
            entry->is_signal_frame = true;
    }
    entry->common_rules = in;
    return !extra.failed;
}

static bool read_entry(struct eh_span frames, uint64_t offset, struct eh_entry *entry)
{
    struct cursor in = body_at(frames, offset);
    uint64_t here = (uint64_t)(in.at - frames.data), back = cursor_fixed(&in, 4);
    struct entry_format format;

    if (!back || !read_common(body_at(frames, here - back), entry, &format))
        return false;
    entry->start = eh_read_pointer(&in, format.address_encoding, frames);
    entry->size = read_number(&in, format.address_encoding);

    struct cursor extra = cursor_take(&in, format.has_extra ? cursor_varint(&in) : 0);
    entry->lsda = format.lsda_encoding == EH_OMITTED
                      ? 0
                      : eh_read_pointer(&extra, format.lsda_encoding, frames);
    entry->rules = in;
    return !in.failed;
}

enum eh_step eh_frame_next(struct eh_span frames, uint64_t *offset, struct eh_entry *entry)
{
    while (*offset < frames.size) {
        uint64_t start = *offset;
        struct cursor in = body_at(frames, start);

        if (in.failed)
            return EH_DAMAGED;
        *offset = (uint64_t)(in.end - frames.data);
        if (cursor_fixed(&in, 4))
            return read_entry(frames, start, entry) ? EH_ENTRY : EH_DAMAGED;
    }
    return EH_END;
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
