#include "runtime/python/lines.h"

#define NO_LINE_IN_3_10 (-128)

/* From 3.11, the form of an entry. The forms below these stay on their line. */
enum { FORM_ONE_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG, FORM_NO_LINE };

#define ENTRY_START 0x80

/* Pairs: how far it is to the next line's first instruction, and the step to that line. */
static int64_t line_in_3_9(struct cursor table, int64_t line, int64_t offset)
{
    while (cursor_left(&table) >= 2 && (offset -= (int64_t)cursor_fixed(&table, 1)) >= 0)
        line += (int8_t)cursor_fixed(&table, 1);
    return line;
}

/* Pairs: the size of a run of instructions, and the step to its line. */
static int64_t line_in_3_10(struct cursor table, int64_t line, int64_t offset)
{
    while (offset >= 0 && cursor_left(&table) >= 2) {
        offset -= (int64_t)cursor_fixed(&table, 1);

        int8_t step = (int8_t)cursor_fixed(&table, 1);
        line += step == NO_LINE_IN_3_10 ? 0 : step;
    }
    return line;
}

/* Six bits to a byte, lowest first, and the sign in the very lowest. */
static int64_t read_step(struct cursor *table)
{
    uint64_t bits = 0, byte = 0x40;

    for (unsigned shift = 0; byte & 0x40 && shift < 36; shift += 6) {
        byte = cursor_fixed(table, 1);
        bits |= (byte & 0x3f) << shift;
    }
    return bits & 1 ? -(int64_t)(bits >> 1) : (int64_t)(bits >> 1);
}

static int64_t line_from_3_11(struct cursor table, int64_t line, int64_t offset)
{
    while (offset >= 0 && cursor_left(&table)) {
        int64_t head = (int64_t)cursor_fixed(&table, 1), form = head >> 3 & 15;

        if (!(head & ENTRY_START))
            continue;
        offset -= 2 * ((head & 7) + 1);
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_step(&table);
        else if (form >= FORM_ONE_LINE && form != FORM_NO_LINE)
            line += form - FORM_ONE_LINE;
    }
    return line;
}

int64_t python_line_at(unsigned minor, struct cursor table, int64_t first_line, int64_t offset)
{
    return minor >= 11   ? line_from_3_11(table, first_line, offset)
           : minor == 10 ? line_in_3_10(table, first_line, offset)
                         : line_in_3_9(table, first_line, offset);
}
