/*
 * Messages, and the requests that carry them from one call to another. MPI matches receives in the
 * order of their posting, so that is when they are counted, unless a wildcard hides the channel.
 */
#include <stdlib.h>

#include "plugins/mpi/groups.h"

#define START_BITS 32

/* A receive or a read in progress, a persistent request, or a message that a probe has matched. */
struct pending {
    struct exchange exchange;
    struct group *group; /* NULL for a file or a collective */
    mpi_word handle;
    bool is_active, has_wildcard;
    bool is_claimed; /* by a call in progress, which will free it if it is no longer in its map */
    struct pending *next_spare;
};

static struct word_map requests, matched;
static struct pending *spares;

static void discard(struct pending *pending)
{
    group_release(pending->group);
    pending->next_spare = spares;
    spares = pending;
}

static void file_under(struct word_map *map, mpi_word handle, struct pending *pending)
{
    struct pending *earlier = (void *)word_map_get(map, handle);

    pending->handle = handle;
    if (!word_map_set(map, handle, (mpi_word)pending)) {
        mpi.runtime->lost(1);
        discard(pending);
    } else if (earlier && !earlier->is_claimed) {
        discard(earlier);
    }
}

static void unfile(struct word_map *map, const struct pending *pending)
{
    if (word_map_get(map, pending->handle) == (mpi_word)pending)
        word_map_remove(map, pending->handle);
}

/* `at` is the parameter through which the call gave its handle. */
static void keep(const struct call *call, uint8_t at, const struct pending *value)
{
    struct pending *pending = spares ? spares : malloc(sizeof(*pending));

    if (!pending) {
        mpi.runtime->lost(1);
        return;
    }
    spares = spares ? spares->next_spare : NULL;
    *pending = *value;
    if (pending->group)
        pending->group->users++;
    file_under(call->function->kind == CALL_MATCH ? &matched : &requests,
               handle_at(call->arguments[at], 0), pending);
}

static inline struct exchange message_of(const struct group *group, uint32_t kind, int peer,
                                         int tag)
{
    return (struct exchange){
        .kind = kind, .peer = group_peer(group, peer), .tag = tag, .group = group->id};
}

static bool has_peer(const struct call *call, const struct side *side)
{
    return side->peer && call_int(call, side->peer) != mpi.abi.proc_null;
}

static inline struct exchange send_of(const struct call *call, const struct group *group)
{
    const struct side *side = &call->function->sends;
    struct exchange send =
        message_of(group, EXCHANGE_SEND, call_int(call, side->peer), call_int(call, side->tag));

    send.bytes = call_bytes(call, side);
    return send;
}

static struct pending receive_of(const struct call *call, struct group *group)
{
    const struct side *side = &call->function->receives;
    int source = call_int(call, side->peer), tag = call_int(call, side->tag);

    return (struct pending){
        .exchange = message_of(group, EXCHANGE_RECEIVE, MAX(source, 0), tag),
        .group = group,
        .has_wildcard = source == mpi.abi.any_source || tag == ABI_ANY_TAG,
    };
}

/* In place, since copying what was just written stalls the CPU. */
static inline void count_received(struct exchange *receive, struct group *group,
                                  struct status status)
{
    *receive = message_of(group, EXCHANGE_RECEIVE, status.source, status.tag);
    receive->bytes = status.bytes;
    receive->order = group_count_message(group, receive);
}

static void post(struct pending *pending)
{
    pending->is_active = true;
    if (!pending->has_wildcard)
        pending->exchange.order = group_count_message(pending->group, &pending->exchange);
}

static inline struct status status_of(const struct call *call, size_t index)
{
    return library_status(call->arguments[call->function->status], index);
}

HOT void messages_exchange(struct call *call)
{
    const struct function *function = call->function;
    struct group *group = groups_find(call);

    if (!group)
        return;
    if (has_peer(call, &function->sends)) {
        struct exchange *send = call_new_exchange(call);

        *send = send_of(call, group);
        send->order = group_count_message(group, send);
    }
    if (!has_peer(call, &function->receives))
        return;
    if (function->request) {
        struct pending receive = receive_of(call, group);

        post(&receive);
        keep(call, function->request, &receive);
    } else {
        count_received(call_new_exchange(call), group, status_of(call, 0));
    }
}

void messages_prepare(struct call *call)
{
    const struct function *function = call->function;
    struct group *group = groups_find(call);
    bool sends = has_peer(call, &function->sends);

    if (!group || (!sends && !has_peer(call, &function->receives)))
        return;

    struct pending pending =
        sends ? (struct pending){.exchange = send_of(call, group), .group = group}
              : receive_of(call, group);
    keep(call, function->request, &pending);
}

/* Ranks may start these in different orders, so each counts its starts in a range of its own. */
void messages_prepare_collective(struct call *call, struct exchange collective)
{
    collective.order = (collective.order + 1) << START_BITS;
    keep(call, call->function->request, &(struct pending){.exchange = collective});
}

void messages_match(struct call *call)
{
    struct group *group = call_is_idle(call) ? NULL : groups_find(call);
    struct pending message = {.group = group, .is_active = true};

    if (!group || status_of(call, 0).source == mpi.abi.proc_null)
        return;
    count_received(&message.exchange, group, status_of(call, 0));
    keep(call, call->function->made, &message);
}

void messages_read_file(struct call *call)
{
    struct exchange read = {.kind = EXCHANGE_FILE_READ, .peer = EXCHANGE_NO_PEER};

    if (call->function->request) {
        keep(call, call->function->request, &(struct pending){.exchange = read, .is_active = true});
    } else {
        read.bytes = status_of(call, 0).bytes;
        call_add(call, read);
    }
}

static struct word_map *map_of(const struct call *call)
{
    return call->function->kind == CALL_MATCHED ? &matched : &requests;
}

HOT void messages_claim(struct call *call)
{
    const struct function *function = call->function;
    const struct word_map *map = map_of(call);
    mpi_word handles = call->arguments[function->taken];
    int given = function->length ? call_int(call, function->length) : 1;
    size_t length = given > 0 && handles && map->count ? (size_t)given : 0;
    any_status *statuses = call->few_statuses;

    call->claims = call->few_claims;
    if (length > FEW_REQUESTS) {
        call->heap =
            malloc(length * (sizeof(struct exchange) + sizeof(*statuses) + sizeof(mpi_word)));
        if (!call->heap) {
            mpi.runtime->lost(length);
            return;
        }
        call->exchanges = call->heap;
        statuses = (any_status *)(call->exchanges + length);
        call->claims = (struct pending **)(statuses + length);
    }
    for (size_t i = 0; i < length; i++) {
        struct pending *pending = (void *)word_map_get(map, handle_at(handles, i));

        /* One that is claimed has ended in another thread, and its handle is in use again. */
        call->claims[i] = pending && !pending->is_claimed ? pending : NULL;
        if (call->claims[i]) {
            pending->is_claimed = true;
            call->length = length;
        }
    }
    if (call->length && function->status &&
        call->arguments[function->status] == mpi.abi.status_ignore)
        call->arguments[function->status] = (mpi_word)statuses;
}

/* The receives that were posted behind it each get an earlier message. */
static void withdraw(const struct pending *cancelled)
{
    const struct exchange *gone = &cancelled->exchange;

    group_uncount_message(cancelled->group, gone);
    for (size_t i = 0; i < requests.capacity; i++) {
        struct pending *other = (void *)requests.entries[i].value;

        if (other && other->group == cancelled->group && other->exchange.kind == gone->kind &&
            other->exchange.peer == gone->peer && other->exchange.tag == gone->tag &&
            other->exchange.order > gone->order)
            other->exchange.order--;
    }
}

static void finish(struct call *call, struct pending *pending, size_t status_index)
{
    if (!pending || !pending->is_active)
        return;

    struct status status = status_of(call, status_index);
    pending->is_active = false;
    if (pending->group && status.is_cancelled) {
        if (!pending->has_wildcard)
            withdraw(pending);
    } else if (pending->group && pending->has_wildcard) {
        count_received(call_new_exchange(call), pending->group, status);
    } else if (pending->exchange.kind != EXCHANGE_SEND) {
        pending->exchange.bytes = status.bytes;
        call_add(call, pending->exchange);
    }
}

static void finish_those_done(struct call *call)
{
    const struct function *function = call->function;
    const int *indices = (const int *)call->arguments[function->indices];
    int done = function->done ? *(const int *)call->arguments[function->done]
               : indices      ? *indices != ABI_UNDEFINED
                              : (int)call->length;

    for (int i = 0; i < done; i++)
        finish(call, call->claims[indices ? indices[i] : i], (size_t)i);
}

static void start(struct call *call, struct pending *pending)
{
    /* Like one that does not block, a collective is recorded here, and its end adds nothing. */
    if (pending->exchange.kind == EXCHANGE_COLLECTIVE) {
        call_add(call, pending->exchange);
        pending->exchange.order++;
        return;
    }
    post(pending);
    if (pending->exchange.kind == EXCHANGE_SEND)
        call_add(call, pending->exchange);
}

HOT void messages_settle(struct call *call)
{
    const struct function *function = call->function;

    if (call->has_succeeded && function->status && !call_is_idle(call))
        finish_those_done(call);
    for (size_t i = 0; i < call->length; i++) {
        struct pending *pending = call->claims[i];

        if (!pending)
            continue;

        mpi_word handle = handle_at(call->arguments[function->taken], i);
        bool has_started = call->has_succeeded && function->kind == CALL_START;
        pending->is_claimed = false;
        if (has_started)
            start(call, pending);
        if (handle == pending->handle && word_map_get(map_of(call), handle) == (mpi_word)pending)
            continue;
        unfile(map_of(call), pending);
        /* Open MPI may start another request in place of a persistent one. */
        if (has_started)
            file_under(&requests, handle, pending);
        else if (call->has_succeeded && function->request)
            file_under(&requests, handle_at(call->arguments[function->request], 0), pending);
        else
            discard(pending);
    }
}
