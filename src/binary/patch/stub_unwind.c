#include "binary/patch/stub_unwind.h"

#include "runtime/unwind/cfi_operations.h"

enum {
    ENCODED_SELF_S32 = 0x1b,
    ENCODED_U32 = 0x03,
    ENCODED_SECTION_S32 = 0x3b,
};

struct stub_entry {
    uint32_t start, at; /* of its code in the image, and of itself in the frames */
};

struct entry_head {
    uint32_t length, back_to_common;
    int32_t start;
    uint32_t size;
};

/* Both alignment factors are 1, and the first rules are rules_without_frame. */
static const uint8_t common_entry[] = {
    20,
    0,
    0,
    0,
    0,
    0,
    0,
    0,
    1,
    'z',
    'R',
    0,
    1,
    1,
    CPU_PC,
    1,
    ENCODED_SELF_S32,
    CFA_DEF_CFA,
    CPU_SP,
    8,
    CFA_OFFSET_EXTENDED_SIGNED,
    CPU_PC,
    0x78,
    CFA_NOP,
};

static void add_byte(byte_vec *out, unsigned value)
{
    vec_push(out, (uint8_t)value);
}

static void add_signed(byte_vec *out, int64_t value)
{
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        add_byte(out, (value & 0x7f) | 0x80);
    add_byte(out, value & 0x7f);
}

/* False for what may not mean the same in a stub: the program counter, branches, the unknown. */
static bool skip_operands(unsigned operation, struct cursor *in)
{
    switch (operation) {
    case OP_CONST_1U ... OP_CONST_8S:
        cursor_take(in, 1U << ((operation - OP_CONST_1U) / 2));
        return true;
    case OP_PICK:
    case OP_DEREF_SIZE:
        cursor_take(in, 1);
        return true;
    case OP_CONST_ULEB:
    case OP_CONST_SLEB:
    case OP_PLUS_CONST:
    case OP_BASE_REGISTER_0 ... OP_BASE_REGISTER_0 + CPU_PC - 1:
        cursor_varint(in);
        return true;
    default:
        return operation == OP_DEREF || (operation >= OP_DUP && operation <= OP_XOR) ||
               (operation >= OP_EQ && operation <= OP_NE) ||
               (operation >= OP_LITERAL_0 && operation <= OP_LITERAL_31);
    }
}

static bool is_expression(const struct cfi_rule *rule)
{
    return rule->how == CFI_AT_EXPRESSION || rule->how == CFI_IS_EXPRESSION;
}

static void add_expression(struct stub_unwind *unwind, const struct cfi_rule *rule, uint32_t depth)
{
    struct cursor in = cursor_over((const void *)rule->value, rule->detail);
    byte_vec code = {0};

    while (cursor_left(&in)) {
        const uint8_t *operation = in.at++;

        if (*operation == OP_BASE_REGISTER_0 + CPU_SP) {
            add_byte(&code, *operation);
            add_signed(&code, (int64_t)((uint64_t)cursor_varint_signed(&in) + depth));
        } else if (skip_operands(*operation, &in)) {
            bytes_add(&code, operation, (size_t)(in.at - operation));
        } else {
            cursor_fail(&in);
        }
    }
    unwind->has_failed |= in.failed;
    bytes_add_varint(&unwind->frames, code.count);
    bytes_add(&unwind->frames, code.items, code.count);
    vec_free(&code);
}

static void add_frame_rule(struct stub_unwind *unwind, const struct cfi_rule *rule, uint32_t depth)
{
    byte_vec *out = &unwind->frames;

    if (is_expression(rule)) {
        add_byte(out, CFA_DEF_CFA_EXPRESSION);
        add_expression(unwind, rule, depth);
        return;
    }

    int64_t offset = (int64_t)((uint64_t)rule->value + (rule->detail == CPU_SP ? depth : 0));
    unwind->has_failed |= rule->detail >= CPU_PC;
    add_byte(out, CFA_DEF_CFA_SIGNED);
    add_byte(out, rule->detail);
    add_signed(out, offset);
}

static void add_register_rule(struct stub_unwind *unwind, unsigned number,
                              const struct cfi_rule *rule, uint32_t depth)
{
    static const uint8_t operations[] = {
        [CFI_SAME] = CFA_SAME_VALUE,
        [CFI_UNDEFINED] = CFA_UNDEFINED,
        [CFI_AT_OFFSET] = CFA_OFFSET_EXTENDED_SIGNED,
        [CFI_IS_OFFSET] = CFA_VAL_OFFSET_SIGNED,
        [CFI_IN_REGISTER] = CFA_REGISTER,
        [CFI_AT_EXPRESSION] = CFA_EXPRESSION,
        [CFI_IS_EXPRESSION] = CFA_VAL_EXPRESSION,
    };
    byte_vec *out = &unwind->frames;

    /* With no rule the caller's stack pointer is the CFA, which "the same value" would undo. */
    add_byte(out, rule->how == CFI_SAME && number == CPU_SP ? CFA_RESTORE_EXTENDED
                                                            : operations[rule->how]);
    add_byte(out, number);
    if (rule->how == CFI_AT_OFFSET || rule->how == CFI_IS_OFFSET) {
        add_signed(out, rule->value);
    } else if (rule->how == CFI_IN_REGISTER) {
        unwind->has_failed |= rule->detail >= CPU_PC || rule->detail == CPU_SP;
        add_byte(out, rule->detail);
    } else if (is_expression(rule)) {
        add_expression(unwind, rule, depth);
    }
}

static void open_entry(struct stub_unwind *unwind, uint32_t offset)
{
    if (!unwind->frames.count)
        bytes_add(&unwind->frames, common_entry, sizeof(common_entry));
    vec_push(&unwind->entries, (struct stub_entry){offset, (uint32_t)unwind->frames.count});
    bytes_add(&unwind->frames, &(struct entry_head){0}, sizeof(struct entry_head));
    add_byte(&unwind->frames, 0); /* the size of its augmentation */
    unwind->is_open = true;
    unwind->row = rules_without_frame;
    unwind->offset = offset;
    unwind->depth = 0;
}

static void close_entry(struct stub_unwind *unwind, uint32_t offset)
{
    const struct stub_entry *entry = vec_last(&unwind->entries);

    while (unwind->frames.count % sizeof(uint64_t))
        add_byte(&unwind->frames, CFA_NOP);

    struct entry_head head = {
        .length = (uint32_t)(unwind->frames.count - entry->at - sizeof(head.length)),
        .back_to_common = entry->at + sizeof(head.length),
        .size = offset - entry->start,
    };
    memcpy(unwind->frames.items + entry->at, &head, sizeof(head));
    unwind->is_open = false;
}

static void advance(struct stub_unwind *unwind, uint32_t offset)
{
    uint32_t distance = offset - unwind->offset;

    if (distance >= CFA_ADVANCE) {
        add_byte(&unwind->frames, CFA_ADVANCE_4);
        bytes_add(&unwind->frames, &distance, sizeof(distance));
    } else if (distance) {
        add_byte(&unwind->frames, CFA_ADVANCE | distance);
    }
    unwind->offset = offset;
}

static bool differ(const struct cfi_rule *a, const struct cfi_rule *b)
{
    return a->how != b->how || a->detail != b->detail || a->value != b->value;
}

void stub_unwind_set(struct stub_unwind *unwind, uint32_t offset, const struct cfi_row *row,
                     uint32_t depth)
{
    if (!row) {
        if (unwind->is_open)
            close_entry(unwind, offset);
        return;
    }
    if (!unwind->is_open)
        open_entry(unwind, offset);

    bool has_shifted = depth != unwind->depth;
    if (!has_shifted && !memcmp(row, &unwind->row, sizeof(*row)))
        return;
    advance(unwind, offset);
    if (has_shifted || differ(&row->cfa, &unwind->row.cfa))
        add_frame_rule(unwind, &row->cfa, depth);
    for (unsigned i = 0; i < CPU_REGISTERS; i++)
        if (differ(&row->registers[i], &unwind->row.registers[i]) ||
            (has_shifted && is_expression(&row->registers[i])))
            add_register_rule(unwind, i, &row->registers[i], depth);
    unwind->row = *row;
    unwind->depth = depth;
}

void stub_unwind_take_back(struct stub_unwind *unwind, uint32_t offset)
{
    for (; unwind->entries.count && vec_last(&unwind->entries)->start >= offset;
         unwind->entries.count--)
        unwind->frames.count = vec_last(&unwind->entries)->at;
    unwind->has_failed = unwind->is_open = false;
}

static void add_u32(byte_vec *out, uint32_t value)
{
    bytes_add(out, &value, sizeof(value));
}

void stub_unwind_finish(struct stub_unwind *unwind, byte_vec *image, struct probe_header *header)
{
    static const uint8_t encodings[] = {1, ENCODED_SELF_S32, ENCODED_U32, ENCODED_SECTION_S32};
    uint32_t frames = (uint32_t)image->count;

    if (!unwind->frames.count)
        bytes_add(&unwind->frames, common_entry, sizeof(common_entry));
    vec_each (entry, &unwind->entries) {
        uint32_t field = entry->at + offsetof(struct entry_head, start);
        uint32_t distance = entry->start - frames - field;

        memcpy(unwind->frames.items + field, &distance, sizeof(distance));
    }
    bytes_add(image, unwind->frames.items, unwind->frames.count);
    add_u32(image, 0);

    uint32_t table = (uint32_t)image->count;
    bytes_add(image, encodings, sizeof(encodings));
    add_u32(image, frames - (uint32_t)image->count);
    add_u32(image, (uint32_t)unwind->entries.count);
    vec_each (entry, &unwind->entries) {
        add_u32(image, entry->start - table);
        add_u32(image, frames + entry->at - table);
    }
    header->eh_frames = (struct probe_table){frames, table - frames};
    header->eh_header = (struct probe_table){table, (uint32_t)image->count - table};
}

void stub_unwind_free(struct stub_unwind *unwind)
{
    vec_free(&unwind->frames);
    vec_free(&unwind->entries);
}

static bool rule_may_use(const struct cfi_rule *rule, unsigned number)
{
    if (is_expression(rule))
        return memchr((const void *)rule->value, (int)(OP_BASE_REGISTER_0 + number), rule->detail);
    return rule->how == CFI_IN_REGISTER && rule->detail == number;
}

bool stub_unwind_may_use(const struct cfi_row *row, unsigned number)
{
    for (unsigned i = 0; i < CPU_REGISTERS; i++)
        if (rule_may_use(&row->registers[i], number))
            return true;
    return rule_may_use(&row->cfa, number);
}
