/*
 * Spans of GPU counters as events. A set's instances are numbered through all its columns, as
 * slots, so a few counters take one EVENT_COUNTS, and slots that are 0 take little or nothing.
 */
#pragma once

#include "base/vec.h"
#include "format/gpu_counters.h"
#include "format/recording.h"

struct writer;

struct span_codec {
    id_vec first_slots; /* by column, and then the number of slots */
    VEC(struct column_value) values;
    bool has_given; /* the values belong to the last span */
};

void span_codec_init(struct span_codec *codec, const struct counter_set *set);
void span_codec_free(struct span_codec *codec);

/* Values of a column or an instance that the set lacks are left out. In order they are smallest. */
void span_write(const struct span_codec *codec, struct writer *writer, uint32_t track,
                const struct counted_span *span);
/*
 * Takes each event of the set's track. True if it completes a span, whose times are ticks, and
 * whose values are all within the set and last until the next call.
 */
bool span_read(struct span_codec *codec, const struct event *event, struct counted_span *span);
