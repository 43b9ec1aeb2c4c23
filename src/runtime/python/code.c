#include "runtime/python/code.h"

#include "base/hash.h"
#include "runtime/names.h"
#include "runtime/python/lines.h"

#define CACHE_SIZE 4096
#define NAME_ROOM 512
/* How much of the end of a text or table goes into a fingerprint. */
#define TAIL_SIZE 32
#define UTF8_MOST 4

/* Threads share the cache without a lock: a half-written entry fails its check, and is a miss. */
static struct cached {
    _Atomic uint64_t check, frame;
} cache[CACHE_SIZE];

struct characters {
    const uint8_t *data;
    size_t count, width;
};

static struct characters characters_of(const struct python_layout *layout, uintptr_t string)
{
    uint32_t state = (uint32_t)python_int(string, layout->string_state);
    uint32_t kind_mask = (uint32_t)layout->string_kind_mask;
    bool is_ascii = state & (uint32_t)layout->string_ascii_mask;
    uintptr_t data =
        string + (uintptr_t)(is_ascii ? layout->string_ascii_data : layout->string_compact_data);

    /* An instance of a subclass of str points to its characters from where they would be. */
    if (!(state & (uint32_t)layout->string_compact_mask))
        data = python_word(string, layout->string_compact_data);
    return (struct characters){(const uint8_t *)data,
                               data ? python_word(string, layout->string_length) : 0,
                               (state & kind_mask) >> __builtin_ctz(kind_mask)};
}

static struct cursor lines_of(const struct python_layout *layout, uintptr_t code)
{
    uintptr_t bytes = python_word(code, layout->code_lines);

    return cursor_over((const uint8_t *)bytes + layout->bytes_data,
                       python_word(bytes, layout->object_size));
}

/* Whole words, from the end back: an object's or the allocator's header lies before the data. */
static uint64_t mix_tail(uint64_t hash, const uint8_t *data, size_t size)
{
    uint64_t word;

    for (size_t done = 0; done < MIN(size, TAIL_SIZE); done += sizeof(word)) {
        __builtin_memcpy(&word, data + size - done - sizeof(word), sizeof(word));
        hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15ULL;
    }
    return hash + size;
}

static uint64_t mix_string(uint64_t hash, const struct python_layout *layout, uintptr_t string)
{
    struct characters text = characters_of(layout, string);

    return mix_tail(hash + string, text.data, text.count * text.width);
}

/* Tells a code object from an earlier one at its address, whose parts may have been there too. */
static uint64_t fingerprint(const struct python_layout *layout, uintptr_t code)
{
    uint32_t version =
        layout->code_version >= 0 ? (uint32_t)python_int(code, layout->code_version) : 0;

    if (version)
        return hash_word(hash_word(code) + version) + python_word(code, layout->code_name);

    struct cursor lines = lines_of(layout, code);
    uint64_t hash = hash_word(code) + (uint32_t)python_int(code, layout->code_first_line);

    hash = mix_string(hash, layout, python_word(code, layout->code_name));
    hash = mix_string(hash, layout, python_word(code, layout->code_file));
    return mix_tail(hash, lines.at, cursor_left(&lines));
}

static char *put_character(char *out, uint32_t point)
{
    /* The bytes of a path that are not UTF-8 stand in it as lone surrogates. */
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
        *out++ = (char)(point && point != '\n' ? point : '?');
        return out;
    }

    unsigned rest = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    *out++ = (char)(0xff80U >> rest | point >> 6 * rest);
    while (rest--)
        *out++ = (char)(0x80 | (point >> 6 * rest & 0x3f));
    return out;
}

/* As UTF-8, cut to fit before `end`. */
static char *put_string(char *out, const char *end, struct characters text)
{
    for (size_t i = 0; i < text.count && out + UTF8_MOST <= end; i++)
        out = put_character(out, text.width == 1   ? text.data[i]
                                 : text.width == 2 ? ((const uint16_t *)text.data)[i]
                                                   : ((const uint32_t *)text.data)[i]);
    return out;
}

static char *put_number(char *out, uint32_t number)
{
    uint32_t power = 1;

    while (number / power >= 10)
        power *= 10;
    for (; power; power /= 10)
        *out++ = (char)('0' + number / power % 10);
    return out;
}

static uint32_t name_of(const struct python_layout *layout, uintptr_t code,
                        struct module_scratch *scratch)
{
    char *out = put_number(scratch->text, (uint32_t)python_int(code, layout->code_first_line));

    *out++ = ' ';
    *out++ = layout->minor >= 11 ? 'q' : 'p';
    *out++ = ' ';
    out = put_string(out, out + NAME_ROOM,
                     characters_of(layout, python_word(code, layout->code_name)));
    *out++ = '\n';
    out = put_string(out, scratch->text + sizeof(scratch->text),
                     characters_of(layout, python_word(code, layout->code_file)));
    return names_intern(scratch->text, (size_t)(out - scratch->text), WIRE_CATEGORY_PYTHON);
}

HOT uint64_t python_code_frame(const struct python_interpreter *python, uintptr_t code,
                               int64_t offset, struct module_scratch *scratch)
{
    const struct python_layout *layout = python->layout;
    uint64_t key = hash_word(fingerprint(layout, code) + (uint64_t)offset);
    struct cached *cached = &cache[key % CACHE_SIZE];
    uint64_t frame = atomic_load_explicit(&cached->frame, memory_order_relaxed);

    if (likely(frame && atomic_load_explicit(&cached->check, memory_order_relaxed) == key + frame))
        return frame;

    uint32_t name = name_of(layout, code, scratch);
    int64_t line = python_line_at(layout->minor, lines_of(layout, code),
                                  python_int(code, layout->code_first_line), offset);

    frame = (uint64_t)(name ? name : WIRE_NAME_LOST) << WIRE_ADDRESS_BITS | (uint32_t)MAX(line, 0);
    atomic_store_explicit(&cached->frame, frame, memory_order_relaxed);
    atomic_store_explicit(&cached->check, key + frame, memory_order_relaxed);
    return frame;
}
