/* Reads a recording block by block, stepping over damage and over kinds that it does not know. */
#pragma once

#include <sys/types.h>

#include "base/bytes.h"
#include "base/cursor.h"
#include "format/block.h"
#include "format/recording.h"

struct reader {
    char *path;
    int fd; /* may be -1 while it rests */
    off_t size, offset, search_from;
    off_t stepped_back; /* in all, into blocks that claimed more bytes than they had */
    byte_vec stored, payload;
    uint32_t next_sequence;
    uint64_t next_event;
    bool has_seen_folded;
    /* Since the last rewind. A block that is passed over is checked only as far as its header. */
    uint64_t blocks_missing, blocks_corrupt, events_missing;
};

/* Fails if the file has no valid block, or is of a later version. */
int reader_open(struct reader *reader, const char *path);
void reader_rewind(struct reader *reader);
/* The next intact block of one kind; its payload lasts until the next call. */
bool reader_next_block(struct reader *reader, enum block_kind kind, struct cursor *payload);
/* Gives up its buffers, and a high descriptor, until the next read. So does the file's end. */
void reader_rest(struct reader *reader);
void reader_close(struct reader *reader);

bool reader_next_record(struct cursor *payload, struct record *record);

/* The most fields that an event kind of this version has. */
#define READER_EVENT_FIELDS 8

/* Pass the same event, zeroed at the start of each block: ticks are stored as steps. */
static inline bool reader_next_event(struct cursor *payload, struct event *event)
{
    if (!cursor_left(payload))
        return false;

    unsigned tag = *payload->at++;
    uint64_t step = cursor_varint(payload);
    event->kind = tag & 15;
    event->tick += step >> 1 ^ -(step & 1);
    memset(event->fields, 0, READER_EVENT_FIELDS * sizeof(event->fields[0]));
    for (unsigned i = 0; i < tag >> 4; i++)
        event->fields[i] = cursor_varint(payload);
    return !payload->failed;
}
