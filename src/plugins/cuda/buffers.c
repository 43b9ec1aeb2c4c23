/*
 * The buffers that CUPTI fills. It gives one back only when all the work in it is done, so one long
 * kernel would hold up thousands of finished ones, and a forced flush would lose the long one. But
 * each flush completes records in place, up to the first unfinished one, and we read them there.
 */
#include <pthread.h>
#include <string.h>

#include "plugins/cuda/cuda.h"
#include "runtime/sys.h"

#define BUFFER_SIZE MIB
#define MOST_SPARES 4

struct buffer {
    uint8_t records[BUFFER_SIZE];
    struct buffer *next;
    bool is_old; /* it was lent at the last look too */
    /* Records count from the second look that finds them: CUPTI may be writing at the first. */
    size_t seen_count, recorded_count;
};

/* `reading` comes first. A launch that needs a buffer waits for `listing` alone. */
static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER, listing = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *lent, *spares;
static size_t spare_count;

static void lend(uint8_t **records, size_t *size, size_t *most_records)
{
    pthread_mutex_lock(&listing);
    struct buffer *buffer = spares ? spares : sys_allocate(sizeof(*buffer));
    if (spares) {
        spares = spares->next;
        spare_count--;
    }
    if (buffer) {
        buffer->next = lent;
        lent = buffer;
    }
    pthread_mutex_unlock(&listing);

    *records = buffer ? buffer->records : NULL;
    *size = buffer ? BUFFER_SIZE : 0;
    *most_records = 0;
}

/* NULL if another tool lent it. */
static struct buffer *unlist(const uint8_t *records)
{
    struct buffer **link = &lent;

    pthread_mutex_lock(&listing);
    while (*link && (*link)->records != records)
        link = &(*link)->next;

    struct buffer *buffer = *link;
    if (buffer)
        *link = buffer->next;
    pthread_mutex_unlock(&listing);
    return buffer;
}

static void recycle(struct buffer *buffer, size_t used)
{
    memset(buffer->records, 0, used);
    buffer->seen_count = buffer->recorded_count = 0;
    buffer->is_old = false;

    pthread_mutex_lock(&listing);
    bool is_kept = spare_count < MOST_SPARES;
    if (is_kept) {
        buffer->next = spares;
        spares = buffer;
        spare_count++;
    }
    pthread_mutex_unlock(&listing);
    if (!is_kept)
        SYS(SYS_munmap, buffer, sizeof(*buffer));
}

/* Records those of the first `most` that have not been, and gives how many there are in all. */
static size_t read_records(struct buffer *buffer, size_t size, size_t most)
{
    const uint32_t *record = NULL;
    size_t count = 0;

    for (; size && cupti.ActivityGetNextRecord(buffer->records, size, &record) == CUPTI_OK;
         count++) {
        if (count == buffer->recorded_count && count < most) {
            activity_record(record);
            buffer->recorded_count++;
        }
    }
    return count;
}

static void take_back(void *context, uint32_t stream, uint8_t *records, size_t size, size_t used)
{
    size_t dropped = 0;

    (void)size;
    pthread_mutex_lock(&reading);
    struct buffer *buffer = unlist(records);
    if (buffer)
        read_records(buffer, used, SIZE_MAX);
    pthread_mutex_unlock(&reading);

    if (cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_OK && dropped)
        runtime->lost(dropped);
    if (buffer)
        recycle(buffer, used);
}

void buffers_read_held(void)
{
    pthread_mutex_lock(&reading);
    pthread_mutex_lock(&listing);
    struct buffer *first = lent;
    pthread_mutex_unlock(&listing);

    /* New ones go in front, and none leaves while we are reading. */
    for (struct buffer *buffer = first; buffer; buffer = buffer->next) {
        if (buffer->is_old)
            buffer->seen_count = read_records(buffer, BUFFER_SIZE, buffer->seen_count);
        buffer->is_old = true;
    }
    pthread_mutex_unlock(&reading);
}

/* Otherwise CUPTI clears each buffer itself, in the middle of a launch. */
static void promise_zeroed(uint8_t is_zeroed)
{
    size_t size = sizeof(is_zeroed);

    cupti.ActivitySetAttribute(ATTRIBUTE_ZEROED_BUFFERS, &size, &is_zeroed);
}

int buffers_start(void)
{
    promise_zeroed(true);
    return cupti.ActivityRegisterCallbacks(lend, take_back);
}

void buffers_stop(void)
{
    promise_zeroed(false);
}
