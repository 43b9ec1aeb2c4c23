#include "format/spans.h"

#include "format/reader.h"
#include "format/writer.h"

#define VALUES_PER_EVENT (READER_EVENT_FIELDS - COUNTS_VALUES)

/* An even field is twice a whole number. An odd one is a double, less its last bit. */
static uint64_t count_to_field(double value)
{
    uint64_t bits;

    if (value >= 0 && value < 0x1p63 && value == (double)(uint64_t)value)
        return (uint64_t)value << 1;
    memcpy(&bits, &value, sizeof(bits));
    return bits | 1;
}

static double count_of_field(uint64_t field)
{
    uint64_t bits = field & ~1ULL;
    double value;

    memcpy(&value, &bits, sizeof(value));
    return field & 1 ? value : (double)(field >> 1);
}

void span_codec_init(struct span_codec *codec, const struct counter_set *set)
{
    uint32_t slot = 0;

    *codec = (struct span_codec){0};
    for (size_t i = 0; i < set->column_count; i++) {
        vec_push(&codec->first_slots, slot);
        if (set->columns[i].kind != COLUMN_DERIVED)
            slot += MIN(set->columns[i].instances, COLUMN_MAX_INSTANCES);
    }
    vec_push(&codec->first_slots, slot);
}

void span_codec_free(struct span_codec *codec)
{
    vec_free(&codec->first_slots);
    vec_free(&codec->values);
}

static void put(struct writer *writer, enum event_kind kind, uint64_t tick, const uint64_t fields[],
                unsigned count)
{
    writer_put_event(writer, kind, tick, fields, count);
    writer->event_count += kind == EVENT_SPAN;
}

void span_write(const struct span_codec *codec, struct writer *writer, uint32_t track,
                const struct counted_span *span)
{
    const uint32_t *first_slots = codec->first_slots.items;
    const uint64_t fields[] = {[SPAN_DURATION] = span->end - MIN(span->start, span->end),
                               [SPAN_LOST_SAMPLES] = span->lost_samples,
                               [SPAN_FLOW] = span->flow,
                               [SPAN_KERNEL] = span->kernel};
    uint64_t counts[READER_EVENT_FIELDS] = {0};
    unsigned used = 0;

    /* Only here may a block end, so damage never parts a span from its values. */
    writer_ready_track(writer, track);
    for (uint32_t i = 0; i < span->value_count; i++) {
        const struct column_value *value = &span->values[i];

        if (value->value == 0 || value->column >= codec->first_slots.count - 1 ||
            value->instance >= first_slots[value->column + 1] - first_slots[value->column])
            continue;

        uint64_t slot = first_slots[value->column] + value->instance;
        if (used && slot - counts[COUNTS_FIRST_SLOT] >= VALUES_PER_EVENT) {
            put(writer, EVENT_COUNTS, span->start, counts, COUNTS_VALUES + used);
            memset(counts, 0, sizeof(counts));
            used = 0;
        }
        if (!used)
            counts[COUNTS_FIRST_SLOT] = slot;

        unsigned place = (unsigned)(slot - counts[COUNTS_FIRST_SLOT]);
        counts[COUNTS_VALUES + place] = count_to_field(value->value);
        used = MAX(used, place + 1);
    }
    if (used)
        put(writer, EVENT_COUNTS, span->start, counts, COUNTS_VALUES + used);
    put(writer, EVENT_SPAN, span->start, fields, ARRAY_SIZE(fields));
}

static void read_counts(struct span_codec *codec, const uint64_t fields[])
{
    const uint32_t *first_slots = codec->first_slots.items;
    uint32_t slot_count = *vec_last(&codec->first_slots), column = 0;
    uint32_t slot = (uint32_t)MIN(fields[COUNTS_FIRST_SLOT], slot_count);

    for (unsigned i = 0; i < VALUES_PER_EVENT && slot < slot_count; i++, slot++) {
        if (!fields[COUNTS_VALUES + i] || codec->values.count >= slot_count)
            continue;
        while (first_slots[column + 1] <= slot)
            column++;
        vec_push(&codec->values, (struct column_value){column, slot - first_slots[column],
                                                       count_of_field(fields[COUNTS_VALUES + i])});
    }
}

bool span_read(struct span_codec *codec, const struct event *event, struct counted_span *span)
{
    const uint64_t *fields = event->fields;

    if (codec->has_given)
        codec->values.count = 0;
    codec->has_given = event->kind == EVENT_SPAN;
    if (event->kind == EVENT_COUNTS)
        read_counts(codec, fields);
    if (event->kind != EVENT_SPAN)
        return false;
    *span = (struct counted_span){
        .start = event->tick,
        .end = event->tick + MIN(fields[SPAN_DURATION], UINT64_MAX - event->tick),
        .lost_samples = fields[SPAN_LOST_SAMPLES],
        .flow = fields[SPAN_FLOW],
        .kernel = (uint32_t)fields[SPAN_KERNEL],
        .value_count = fields[SPAN_LOST_SAMPLES] ? 0 : (uint32_t)codec->values.count,
        .values = codec->values.items};
    return true;
}
