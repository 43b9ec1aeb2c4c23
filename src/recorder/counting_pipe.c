#include "recorder/counting_pipe.h"

#include "recorder/driver_process.h"

struct header {
    uint32_t kind, size;
};

static int pipe_fd = -1;

void counting_send_to(int fd)
{
    pipe_fd = fd;
}

void counting_send_batch(byte_vec *batch)
{
    driver_process_send(pipe_fd, batch->items, batch->count);
    batch->count = 0;
}

static void send_and_free(enum counting_message kind, byte_vec *body)
{
    byte_vec message = {0};

    bytes_add(&message, &(struct header){kind, (uint32_t)body->count}, sizeof(struct header));
    bytes_add(&message, body->items, body->count);
    counting_send_batch(&message);
    vec_free(&message);
    vec_free(body);
}

void counting_send(enum counting_message kind)
{
    send_and_free(kind, &(byte_vec){0});
}

bool counting_next_message(struct cursor *bytes, enum counting_message *kind, struct cursor *body)
{
    struct cursor rest = *bytes;

    *kind = (enum counting_message)cursor_fixed(&rest, sizeof(uint32_t));
    *body = cursor_take(&rest, cursor_fixed(&rest, sizeof(uint32_t)));
    if (!rest.failed)
        *bytes = rest;
    return !rest.failed;
}

static void put_text(byte_vec *body, const char *text)
{
    size_t size = text ? strlen(text) : 0;

    bytes_add_varint(body, size);
    bytes_add(body, text, size);
}

static char *take_text(struct cursor *body)
{
    struct cursor text = cursor_take(body, cursor_varint(body));

    return must_memdup(text.at, cursor_left(&text));
}

static void take_bytes(struct cursor *body, void *to, size_t size)
{
    struct cursor bytes = cursor_take(body, size);

    memset(to, 0, size);
    memcpy(to, bytes.at, cursor_left(&bytes));
}

void counting_send_parts(enum counting_message kind, const char *what, const char *why,
                         const char *fix)
{
    byte_vec body = {0};

    put_text(&body, what);
    put_text(&body, why);
    put_text(&body, fix);
    send_and_free(kind, &body);
}

void counting_send_trouble(enum counting_message kind, const char *what, const char *message)
{
    char *why = must_strdup(message);

    counting_send_parts(kind, what, why, counting_split_fix(why));
    free(why);
}

const char *counting_split_fix(char *message)
{
    char *last = NULL;

    for (char *at = message; (at = strstr(at, "; ")); at++)
        last = at;
    if (last)
        *last = '\0';
    return last ? last + 2 : "";
}

struct counting_trouble counting_decode_trouble(enum counting_message kind, struct cursor *body)
{
    char *what = take_text(body), *why = take_text(body);

    return (struct counting_trouble){kind, what, why, take_text(body)};
}

/* Its pointers come after it, as texts. */
#define SET_TEXTS(sent) \
    { \
        &(sent)->gpu.name, &(sent)->gpu.vendor, &(sent)->set.group, &(sent)->set.architecture \
    }
#define COLUMN_TEXTS(column, vendor_name) \
    { \
        &(column)->name, &(column)->variable, &(column)->unit, &(column)->description, \
            &(column)->formula, &(column)->dimensions, vendor_name \
    }

void counting_send_set(const struct set_plan *plan)
{
    const struct counting_gpu *gpu = plan->gpu;
    const struct sent_set sent = {{(uint32_t)gpu->index, gpu->pci, gpu->name, gpu->family->vendor},
                                  .set = plan->set};
    const char *const *texts[] = SET_TEXTS(&sent);
    byte_vec body = {0};

    bytes_add(&body, &sent, sizeof(sent));
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        put_text(&body, *texts[i]);
    for (size_t at = 0; at < plan->set.column_count; at++) {
        const char *vendor_name = at < plan->infos.count ? plan->infos.items[at].name : "";
        const char *const *column_texts[] = COLUMN_TEXTS(&plan->set.columns[at], &vendor_name);

        bytes_add(&body, &plan->set.columns[at], sizeof(struct column));
        for (size_t i = 0; i < ARRAY_SIZE(column_texts); i++)
            put_text(&body, *column_texts[i]);
    }
    send_and_free(COUNTING_SET, &body);
}

struct sent_set *counting_decode_set(struct cursor *body)
{
    struct sent_set *sent = must_calloc(1, sizeof(*sent));
    const char **texts[] = SET_TEXTS(sent);

    take_bytes(body, sent, sizeof(*sent));
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        *texts[i] = take_text(body);
    sent->set.column_count = MIN(sent->set.column_count, COUNTER_SET_MAX_COLUMNS);

    struct column *columns = must_calloc(sent->set.column_count + 1, sizeof(*columns));
    sent->set.columns = columns;
    sent->vendor_names = must_calloc(sent->set.column_count + 1, sizeof(*sent->vendor_names));
    for (size_t at = 0; at < sent->set.column_count; at++) {
        const char **column_texts[] = COLUMN_TEXTS(&columns[at], &sent->vendor_names[at]);

        take_bytes(body, &columns[at], sizeof(columns[at]));
        for (size_t i = 0; i < ARRAY_SIZE(column_texts); i++)
            *column_texts[i] = take_text(body);
        if (columns[at].kind == COLUMN_DERIVED)
            sent->vendor_names[at] = NULL;
    }
    return sent;
}

void counting_encode_span(byte_vec *batch, uint32_t set, const struct counted_span *span)
{
    size_t size = span->value_count * sizeof(*span->values);
    const struct header header = {COUNTING_SPAN, (uint32_t)(sizeof(set) + sizeof(*span) + size)};

    bytes_add(batch, &header, sizeof(header));
    bytes_add(batch, &set, sizeof(set));
    bytes_add(batch, span, sizeof(*span));
    bytes_add(batch, span->values, size);
}

uint32_t counting_decode_span(struct cursor *body, struct counted_span *span, column_values *values)
{
    uint32_t set;

    take_bytes(body, &set, sizeof(set));
    take_bytes(body, span, sizeof(*span));
    values->count = cursor_left(body) / sizeof(*values->items);
    vec_reserve(values, values->count + 1);
    take_bytes(body, values->items, values->count * sizeof(*values->items));
    span->values = values->items;
    span->value_count = (uint32_t)values->count;
    return set;
}
