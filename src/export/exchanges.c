#include "export/exchanges.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/ranks.h"
#include "base/hash.h"

/* A call's exchanges, while they are added up. */
struct ending {
    struct exchanges *exchanges;
    const struct region *call;
    const struct exchange_writer *writer;
    void *context;
    struct exchange last;
    uint64_t count, bytes;
    uint64_t moved[DIRECTION_COUNT];
};

static void add_number(struct exchange_arguments *arguments, const char *name, uint64_t value)
{
    arguments->items[arguments->count++] =
        (struct argument){name, ARGUMENT_UNSIGNED, .bits = value};
}

static void add_peer(struct exchange_arguments *arguments, const char *name, uint32_t peer)
{
    if (peer != EXCHANGE_NO_PEER)
        add_number(arguments, name, peer);
}

static void add_communicator(struct exchange_arguments *arguments, const struct run *run,
                             uint64_t group)
{
    const struct communicator *communicator = run_communicator(run, group);
    const char *name = communicator ? communicator->name : NULL;

    if (!group)
        return;
    if (!name || !*name) {
        snprintf(arguments->unnamed_group, sizeof(arguments->unnamed_group), "0x%" PRIx64, group);
        name = arguments->unnamed_group;
    }
    arguments->items[arguments->count++] =
        (struct argument){"communicator", ARGUMENT_TEXT, .text = name};
}

static void describe(struct exchange_arguments *arguments, const struct run *run,
                     const struct exchange *exchange)
{
    arguments->count = 0;
    switch (exchange->kind) {
    case EXCHANGE_SEND:
    case EXCHANGE_RECEIVE:
        arguments->items[arguments->count++] =
            (struct argument){"tag", ARGUMENT_SIGNED, .whole = exchange->tag};
        __attribute__((fallthrough));
    case EXCHANGE_PUT:
    case EXCHANGE_GET:
        add_peer(arguments, "peer", exchange->peer);
        add_number(arguments, "bytes", exchange->bytes);
        add_communicator(arguments, run, exchange->group);
        break;
    case EXCHANGE_COLLECTIVE:
        add_peer(arguments, "root", exchange->peer);
        add_number(arguments, "bytes", exchange->bytes + exchange->received_bytes);
        add_number(arguments, "sent_bytes", exchange->bytes);
        add_number(arguments, "received_bytes", exchange->received_bytes);
        add_communicator(arguments, run, exchange->group);
        add_number(arguments, "collective", exchange->order);
        break;
    case EXCHANGE_MEETING:
        add_peer(arguments, "threads", exchange->peer);
        break;
    case EXCHANGE_LOCK:
        arguments->items[arguments->count++] =
            (struct argument){"lock", ARGUMENT_POINTER, .bits = exchange->group};
        break;
    default:
        add_number(arguments, "bytes", exchange->bytes);
    }
}

static uint64_t flow_of(int rank, const struct exchange *exchange)
{
    bool sends = exchange->kind == EXCHANGE_SEND;
    const uint64_t identity[] = {sends ? (uint64_t)rank : exchange->peer,
                                 sends ? exchange->peer : (uint64_t)rank, exchange->group,
                                 (uint64_t)exchange->tag, exchange->order};

    if (rank < 0 || exchange->peer == EXCHANGE_NO_PEER)
        return 0;
    /* Far above the flows of GPU work. */
    return hash_bytes(identity, sizeof(identity), 0) >> 2 | 1ULL << 62;
}

static uint64_t time_of(const struct region *call, enum direction direction)
{
    return direction == DIRECTION_SENT ? call->start : call->end;
}

/* The window clips a call, but must not move the messages at its ends. */
static bool is_in_window(const struct ending *ending, enum direction direction)
{
    return direction == DIRECTION_SENT ? !ending->call->is_clipped
                                       : ending->call->end < ending->exchanges->selection->to;
}

static void put_message(const struct ending *ending, const struct exchange *exchange,
                        enum direction direction)
{
    const struct run *run = ending->exchanges->run;
    int rank = run->processes.items[run->tracks.items[ending->call->track].process].rank;
    struct message message;

    if (!is_in_window(ending, direction))
        return;
    message.name = direction == DIRECTION_SENT ? "message sent" : "message received";
    message.direction = direction;
    message.time = time_of(ending->call, direction);
    message.flow = flow_of(rank, exchange);
    describe(&message.arguments, run, exchange);
    ending->writer->message(ending->context, ending->call, &message);
}

static void add_exchange(struct ending *ending, const struct exchange *exchange)
{
    enum direction direction = exchange->kind == EXCHANGE_RECEIVE || exchange->kind == EXCHANGE_GET
                                   ? DIRECTION_RECEIVED
                                   : DIRECTION_SENT;

    ending->last = *exchange;
    ending->count++;
    ending->bytes += exchange->bytes + exchange->received_bytes;
    if (exchange->kind == EXCHANGE_FILE_READ || exchange->kind == EXCHANGE_FILE_WRITE)
        return;
    ending->moved[direction] += exchange->bytes;
    ending->moved[DIRECTION_RECEIVED] += exchange->received_bytes;
    if (exchange->kind == EXCHANGE_SEND || exchange->kind == EXCHANGE_RECEIVE)
        put_message(ending, exchange, direction);
}

static void add_early_exchanges(struct ending *ending)
{
    const struct region *call = ending->call;
    early_exchange_vec *early = vec_at(&ending->exchanges->early, call->track);
    size_t first = early->count;

    while (first && early->items[first - 1].start == call->start &&
           early->items[first - 1].label == call->label)
        first--;
    for (size_t i = first; i < early->count; i++)
        add_exchange(ending, &early->items[i].exchange);
    ending->exchanges->early_count -= early->count - first;
    early->count = first;
}

static void put_traffic(const struct ending *ending, enum direction direction)
{
    static const struct {
        enum category category;
        const char *own[DIRECTION_COUNT], *rocprof[DIRECTION_COUNT];
    } libraries[TRAFFIC_IDS / DIRECTION_COUNT] = {
        {CATEGORY_MPI,
         {"MPI bytes received", "MPI bytes sent"},
         {"MPI Comm Recv", "MPI Comm Send"}},
        {CATEGORY_SHMEM,
         {"SHMEM bytes received", "SHMEM bytes sent"},
         {"SHMEM Comm Recv", "SHMEM Comm Send"}},
        {CATEGORY_UCX, {NULL, "UCX bytes sent"}, {NULL, "UCX Comm Send"}},
    };
    struct exchanges *exchanges = ending->exchanges;
    const struct region *call = ending->call;
    size_t process = exchanges->run->tracks.items[call->track].process;

    if (!ending->moved[direction] || !is_in_window(ending, direction))
        return;
    for (uint32_t i = 0; i < ARRAY_SIZE(libraries); i++) {
        if (libraries[i].category != exchanges->run->labels.items[call->label].category)
            continue;

        uint32_t id = i * DIRECTION_COUNT + direction;
        struct traffic_total *total = vec_at(&exchanges->traffic, process * TRAFFIC_IDS + id);
        /* Threads are replayed in turns, and a total must not fall. */
        *total = (struct traffic_total){
            id, (exchanges->is_rocprof ? libraries[i].rocprof : libraries[i].own)[direction],
            MAX(total->time, time_of(call, direction)), total->bytes + ending->moved[direction]};
        ending->writer->traffic(ending->context, call, total);
    }
}

void exchanges_hold(struct exchanges *exchanges, const struct region *call)
{
    early_exchange_vec *early = vec_at(&exchanges->early, call->track);

    vec_each (exchange, &call->extras->exchanges)
        vec_push(early, (struct early_exchange){call->start, call->label, *exchange});
    exchanges->early_count += call->extras->exchanges.count;
}

void exchanges_end_call(struct exchanges *exchanges, const struct region *call,
                        const struct exchange_writer *writer, void *context,
                        struct exchange_arguments *arguments)
{
    struct ending ending = {exchanges, call, writer, .context = context};
    const struct label *label = &exchanges->run->labels.items[call->label];

    if (exchanges->early_count)
        add_early_exchanges(&ending);
    if (call->extras)
        vec_each (exchange, &call->extras->exchanges)
            add_exchange(&ending, exchange);
    /* UCX tells of no exchanges, and of the bytes of receives only their buffers' sizes. */
    if (label->category == CATEGORY_UCX && !strstr(label->name, "_get"))
        ending.moved[DIRECTION_SENT] = call->bytes;
    put_traffic(&ending, DIRECTION_SENT);
    put_traffic(&ending, DIRECTION_RECEIVED);

    arguments->count = 0;
    if (ending.count == 1) {
        describe(arguments, exchanges->run, &ending.last);
    } else if (ending.count) {
        add_number(arguments, "exchanges", ending.count);
        add_number(arguments, "bytes", ending.bytes);
    }
}

void exchanges_free(struct exchanges *exchanges)
{
    vec_each (early, &exchanges->early)
        vec_free(early);
    vec_free(&exchanges->early);
    vec_free(&exchanges->traffic);
}

void exchanges_describe_clocks(const struct run *run, struct exchange_arguments *facts)
{
    const struct clock_fit *fit = &run->clocks;

    facts->count = 0;
    if (fit->nodes < 2)
        return;
    add_number(facts, "sonde_clock_nodes", fit->nodes);
    if (fit->nodes_unbounded)
        add_number(facts, "sonde_clock_nodes_unbounded", fit->nodes_unbounded);
    if (fit->early_ns)
        add_number(facts, "sonde_clock_early_ns", fit->early_ns);
    if (!fit->nodes_unbounded && !fit->early_ns)
        add_number(facts, "sonde_clock_error_ns", fit->error_ns);
}
