/*
 * What the counting process sends to the recorder: troubles and sets, that it is ready, and then
 * spans. The two are one program, so structures go as they lie in memory.
 */
#pragma once

#include "base/bytes.h"
#include "base/cursor.h"
#include "format/gpu.h"
#include "recorder/counting_columns.h"

#define GPU_COUNTERS "GPU hardware counters"

enum counting_message {
    TROUBLE_REFUSAL, /* what was asked for cannot be done */
    TROUBLE_WARNING, /* worth saying before the program starts */
    TROUBLE_NOTE,
    TROUBLE_LOSS,
    COUNTING_SET,
    COUNTING_READY,
    COUNTING_SPAN,
    COUNTING_DONE,
};

/* For the counting process, in any thread. It ends if the recorder has gone. */
void counting_send_to(int fd);
void counting_send(enum counting_message kind);
/* `message` is a cause and then, after the last semicolon, its fix. */
void counting_send_trouble(enum counting_message kind, const char *what, const char *message);
void counting_send_parts(enum counting_message kind, const char *what, const char *why,
                         const char *fix);
void counting_send_set(const struct set_plan *plan);
/* `set` counts the sets that have been sent. */
void counting_encode_span(byte_vec *batch, uint32_t set, const struct counted_span *span);
/* Empties the batch. */
void counting_send_batch(byte_vec *batch);

/* For the recorder. False unless a whole message is at the start of `bytes`, which it then leaves.
 */
bool counting_next_message(struct cursor *bytes, enum counting_message *kind, struct cursor *body);

/* Its texts are allocated. */
struct counting_trouble {
    enum counting_message kind;
    char *what, *why, *fix;
};

/* Nothing in it is ever freed. */
struct sent_set {
    struct gpu_identity gpu;
    struct counter_set set;
    const char **vendor_names; /* by column; NULL for a derived one */
};

/* Cuts the fix off a message, and gives it; empty if there is none. */
const char *counting_split_fix(char *message);
struct counting_trouble counting_decode_trouble(enum counting_message kind, struct cursor *body);
struct sent_set *counting_decode_set(struct cursor *body);
/* Gives the set's number. The span's values are in `values`. */
uint32_t counting_decode_span(struct cursor *body, struct counted_span *span,
                              column_values *values);
