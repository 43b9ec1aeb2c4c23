/*
 * Changing a recording's bytes only breaks a checksum. This takes it apart into blocks, records and
 * events, changes some of those, and puts it together again.
 */
#include <math.h>
#include <zstd.h>

#include "../unit/random.h"
#include "format/reader.h"
#include "format/writer.h"
#include "fuzz.h"

#define MOST_CHANGES 12
#define EVENT_KINDS 16
#define RECORD_KINDS 48
#define LONGEST_TEXT 400

enum level { LEVEL_BLOCK, LEVEL_RECORD, LEVEL_EVENT };

/* A block's fields. An event's first is its tick. */
enum { HEADER_SEQUENCE, HEADER_EVENTS_BEFORE, HEADER_EVENTS };

struct item {
    enum level level;
    struct record record;
};

struct mutation {
    VEC(struct item) items;
    text_vec memory; /* that the texts point into */
    uint64_t seed;
};

static size_t below(struct mutation *mutation, size_t end)
{
    return next_random(&mutation->seed) % end;
}

static char *allocate(struct mutation *mutation, size_t size)
{
    vec_push(&mutation->memory, must_calloc(size + 1, 1));
    return *vec_last(&mutation->memory);
}

static void take_block(struct mutation *mutation, const struct block_header *header,
                       struct cursor payload)
{
    struct item item = {
        LEVEL_BLOCK,
        {header->kind, .fields = {header->sequence, header->events_before, header->events}}};
    struct event event = {0};

    vec_push(&mutation->items, item);
    item.level = LEVEL_RECORD;
    while (header->kind != BLOCK_EVENTS && reader_next_record(&payload, &item.record))
        vec_push(&mutation->items, item);
    while (header->kind == BLOCK_EVENTS && reader_next_event(&payload, &event)) {
        item = (struct item){LEVEL_EVENT, {(enum record_kind)event.kind, .fields = {event.tick}}};
        memcpy(item.record.fields + 1, event.fields, READER_EVENT_FIELDS * sizeof(uint64_t));
        vec_push(&mutation->items, item);
    }
}

static void take_apart(struct mutation *mutation, struct cursor in)
{
    struct block_header header;

    while (cursor_left(&in) >= sizeof(header)) {
        memcpy(&header, cursor_take(&in, sizeof(header)).at, sizeof(header));

        struct cursor payload = cursor_take(&in, header.stored_size);
        if (header.codec == CODEC_ZSTD && header.size <= MIB) {
            char *plain = allocate(mutation, header.size);

            ZSTD_decompress(plain, header.size, payload.at, cursor_left(&payload));
            payload = cursor_over(plain, header.size);
        }
        take_block(mutation, &header, payload);
    }
}

static void put_block(byte_vec *out, const struct record *block, const byte_vec *payload)
{
    struct block_header header = {BLOCK_MAGIC,
                                  RECORDING_VERSION,
                                  (uint8_t)block->kind,
                                  CODEC_NONE,
                                  (uint32_t)payload->count,
                                  (uint32_t)payload->count,
                                  block->fields[HEADER_EVENTS_BEFORE],
                                  (uint32_t)block->fields[HEADER_EVENTS],
                                  (uint32_t)block->fields[HEADER_SEQUENCE],
                                  libdeflate_crc32(0, payload->items, payload->count),
                                  0};

    header.header_crc = block_header_crc(&header);
    bytes_add(out, &header, sizeof(header));
    bytes_add(out, payload->items, payload->count);
}

static void put_together(const struct mutation *mutation, byte_vec *out)
{
    const struct record *block = &(struct record){.kind = (enum record_kind)BLOCK_RECORDS};
    byte_vec payload = {0};
    uint64_t tick = 0;

    vec_each (item, &mutation->items) {
        const struct record *record = &item->record;
        bool holds_events = (enum block_kind)block->kind == BLOCK_EVENTS;

        if (item->level == LEVEL_BLOCK) {
            if (item != mutation->items.items)
                put_block(out, block, &payload);
            block = record;
            payload.count = tick = 0;
        } else if (item->level == LEVEL_RECORD && !holds_events) {
            writer_encode_record(&payload, record);
        } else if (item->level == LEVEL_EVENT && holds_events) {
            uint8_t *at = bytes_room(&payload, WRITER_EVENT_SIZE(READER_EVENT_FIELDS));

            bytes_commit(&payload, writer_encode_event(at, (enum event_kind)record->kind,
                                                       record->fields[0] - tick, record->fields + 1,
                                                       READER_EVENT_FIELDS));
            tick = record->fields[0];
        }
    }
    put_block(out, block, &payload);
    vec_free(&payload);
}

static size_t class_of(const struct item *item)
{
    return item->level * RECORD_KINDS + item->record.kind % RECORD_KINDS;
}

static size_t choose_like(struct mutation *mutation, size_t class)
{
    size_t chosen = 0, seen = 0;

    for (size_t i = 0; i < mutation->items.count; i++)
        if (class_of(&mutation->items.items[i]) == class && !below(mutation, ++seen))
            chosen = i;
    return chosen;
}

/* A kind that is there once is chosen as often as one that is there a thousand times. */
static size_t choose(struct mutation *mutation)
{
    bool is_there[(LEVEL_EVENT + 1) * RECORD_KINDS] = {0};
    size_t class;

    vec_each (item, &mutation->items)
        is_there[class_of(item)] = true;
    while (!is_there[class = below(mutation, ARRAY_SIZE(is_there))])
        ;
    return choose_like(mutation, class);
}

static uint64_t other_value(struct mutation *mutation, uint64_t value, uint64_t neighbour)
{
    static const unsigned bits[] = {8, 24, 31, 32, 53, 62, 63};
    static const double doubles[] = {NAN, INFINITY, -INFINITY, 1.7e308, -1.7e308, 5e-324, -1};

    switch (below(mutation, 9)) {
    case 0:
        return 0;
    case 1:
        return below(mutation, 32);
    case 2:
        return value + below(mutation, 5) - 2;
    case 3:
        return (1ULL << bits[below(mutation, ARRAY_SIZE(bits))]) - below(mutation, 3);
    case 4:
        return UINT64_MAX - below(mutation, 3);
    case 5:
        return value ^ 1ULL << below(mutation, 64);
    case 6:
        return value_to_field(doubles[below(mutation, ARRAY_SIZE(doubles))]);
    default:
        return neighbour;
    }
}

static void change_field(struct mutation *mutation, struct item *item)
{
    const struct item *other = &mutation->items.items[choose_like(mutation, class_of(item))];
    size_t used = RECORDING_MAX_FIELDS - 2;

    while (used && !item->record.fields[used - 1] && !other->record.fields[used - 1])
        used--;

    size_t field = below(mutation, used + 2);
    uint64_t value = other_value(mutation, item->record.fields[field], other->record.fields[field]);
    bool changes_many = !below(mutation, 6);

    item->record.fields[field] = value;
    vec_each (like, &mutation->items)
        if (changes_many && class_of(like) == class_of(item) && below(mutation, 4))
            like->record.fields[field] = value;
}

static void change_text(struct mutation *mutation, struct record *record)
{
    char *text = allocate(mutation, LONGEST_TEXT);
    size_t size = MIN(record->text_size, LONGEST_TEXT);

    if (size)
        memcpy(text, record->text, size);
    record->text = text;
    record->text_size =
        below(mutation, 4) ? LLVMFuzzerMutate((uint8_t *)text, size, LONGEST_TEXT) : 0;
}

static void insert(struct mutation *mutation, size_t index, struct item item)
{
    size_t after = vec_push(&mutation->items, item) - index;

    memmove(mutation->items.items + index + 1, mutation->items.items + index, after * sizeof(item));
    mutation->items.items[index] = item;
}

static void change(struct mutation *mutation)
{
    size_t index = choose(mutation);
    struct item *item = &mutation->items.items[index], copy = *item;

    switch (below(mutation, 16)) {
    case 0:
        if (mutation->items.count > 1)
            memmove(item, item + 1, (--mutation->items.count - index) * sizeof(*item));
        break;
    case 1:
        insert(mutation, below(mutation, 2) ? index : choose(mutation), copy);
        break;
    case 2:
        copy.record.kind = below(mutation, item->level == LEVEL_EVENT ? EVENT_KINDS : RECORD_KINDS);
        insert(mutation, index, copy);
        break;
    case 3:
        change_text(mutation, &item->record);
        break;
    default:
        change_field(mutation, item);
    }
}

size_t mutate_recording(uint8_t *data, size_t size, size_t room, uint64_t seed)
{
    struct mutation mutation = {.seed = seed};
    bool has_choice = size && data[0] != (uint8_t)BLOCK_MAGIC[0];
    byte_vec out = {0};

    take_apart(&mutation, cursor_over(data + has_choice, size - has_choice));
    for (size_t left = 1 + below(&mutation, MOST_CHANGES); left && mutation.items.count; left--)
        change(&mutation);
    vec_push(&out, has_choice && below(&mutation, 2) ? data[0] : (uint8_t)below(&mutation, 128));
    put_together(&mutation, &out);
    size = MIN(out.count, room);
    memcpy(data, out.items, size);
    vec_free(&out);
    vec_free(&mutation.items);
    text_vec_free(&mutation.memory);
    return size;
}
