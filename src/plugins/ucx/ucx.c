/* Turns UCP's calls into regions with their bytes. An endpoint tells nothing of its peer's rank. */
#include "plugins/forward/forward.h"
#include "plugins/ucx/ucp_abi.h"

enum action { PLAIN, POLL, TRANSFER, RECEIVE };

/* Places count a call's arguments from 1; 0 is "no such". */
struct row {
    struct wrapped function;
    uint8_t action;
    uint8_t count_at; /* the buffer comes just before it */
    uint8_t type_at, parameters_at, tag_at;
    uint8_t header_at; /* the size of an active message's header */
    uint8_t size;      /* if it is fixed */
};

const struct forwarded_library forwarded_library = {"ucp_worker_create", CATEGORY_UCX};

#define CALL(name, ...) \
    static struct row row_##name = {.function = {.symbol = "ucp_" #name}, .action = __VA_ARGS__}; \
    FORWARD(ucp_##name, row_##name)

/* clang-format off */
CALL(tag_send_nb,       TRANSFER, .count_at = 3, .type_at = 4, .tag_at = 5)
CALL(tag_send_nbr,      TRANSFER, .count_at = 3, .type_at = 4, .tag_at = 5)
CALL(tag_send_sync_nb,  TRANSFER, .count_at = 3, .type_at = 4, .tag_at = 5)
CALL(tag_send_nbx,      TRANSFER, .count_at = 3, .parameters_at = 5, .tag_at = 4)
CALL(tag_send_sync_nbx, TRANSFER, .count_at = 3, .parameters_at = 5, .tag_at = 4)
CALL(tag_recv_nb,       RECEIVE,  .count_at = 3, .type_at = 4, .tag_at = 5)
CALL(tag_recv_nbr,      RECEIVE,  .count_at = 3, .type_at = 4, .tag_at = 5)
CALL(tag_recv_nbx,      RECEIVE,  .count_at = 3, .parameters_at = 6, .tag_at = 4)
CALL(tag_msg_recv_nb,   RECEIVE,  .count_at = 3, .type_at = 4)
CALL(tag_msg_recv_nbx,  RECEIVE,  .count_at = 3, .parameters_at = 5)
CALL(stream_send_nb,    TRANSFER, .count_at = 3, .type_at = 4)
CALL(stream_send_nbx,   TRANSFER, .count_at = 3, .parameters_at = 4)
CALL(stream_recv_nb,    RECEIVE,  .count_at = 3, .type_at = 4)
CALL(stream_recv_nbx,   RECEIVE,  .count_at = 3, .parameters_at = 5)
CALL(am_send_nb,        TRANSFER, .count_at = 4, .type_at = 5)
CALL(am_send_nbx,       TRANSFER, .count_at = 6, .parameters_at = 7, .header_at = 4)
CALL(am_recv_data_nbx,  RECEIVE,  .count_at = 4, .parameters_at = 5)
CALL(put,               TRANSFER, .count_at = 3)
CALL(put_nb,            TRANSFER, .count_at = 3)
CALL(put_nbi,           TRANSFER, .count_at = 3)
CALL(put_nbx,           TRANSFER, .count_at = 3, .parameters_at = 6)
CALL(get,               TRANSFER, .count_at = 3)
CALL(get_nb,            TRANSFER, .count_at = 3)
CALL(get_nbi,           TRANSFER, .count_at = 3)
CALL(get_nbx,           TRANSFER, .count_at = 3, .parameters_at = 6)
CALL(atomic_post,       TRANSFER, .count_at = 4)
CALL(atomic_fetch_nb,   TRANSFER, .count_at = 5)
CALL(atomic_op_nbx,     TRANSFER, .count_at = 4, .parameters_at = 7)
#define OLD_ATOMIC(name) \
    CALL(atomic_##name##32, TRANSFER, .size = 4) CALL(atomic_##name##64, TRANSFER, .size = 8)
OLD_ATOMIC(add) OLD_ATOMIC(fadd) OLD_ATOMIC(swap) OLD_ATOMIC(cswap)
CALL(ep_flush, PLAIN) CALL(ep_flush_nb, PLAIN) CALL(ep_flush_nbx, PLAIN)
CALL(worker_flush, PLAIN) CALL(worker_flush_nb, PLAIN) CALL(worker_flush_nbx, PLAIN)
CALL(worker_fence, PLAIN) CALL(worker_wait, PLAIN)
CALL(worker_progress, POLL) CALL(tag_probe_nb, POLL)
CALL(stream_worker_poll, POLL) CALL(stream_recv_data_nb, POLL)
    /* clang-format on */

    static uint64_t word_at(const struct call *call, size_t place)
{
    return place ? (uint64_t)call->words[place - 1] : 0;
}

static uint64_t datatype_of(const struct row *row, const struct call *call)
{
    const struct ucx_parameters *parameters = (const void *)word_at(call, row->parameters_at);

    if (row->type_at)
        return word_at(call, row->type_at);
    return parameters && parameters->fields & UCX_HAS_DATATYPE ? parameters->datatype
                                                               : 1 << UCX_TYPE_CLASS_BITS;
}

/* False for a generic datatype, whose size only the program's own packing function knows. */
static bool measure(const struct row *row, const struct call *call, uint64_t *bytes)
{
    uint64_t type = datatype_of(row, call), count = word_at(call, row->count_at);
    uint64_t class = type % (1 << UCX_TYPE_CLASS_BITS);

    *bytes = row->size + word_at(call, row->header_at);
    if (class == UCX_TYPE_CONTIGUOUS) {
        *bytes += count * (type >> UCX_TYPE_CLASS_BITS);
    } else if (class == UCX_TYPE_VECTOR) {
        const struct ucx_piece *pieces = (const void *)word_at(call, row->count_at - 1U);

        for (size_t i = 0; pieces && i < count; i++)
            *bytes += pieces[i].length;
    }
    return class == UCX_TYPE_CONTIGUOUS || class == UCX_TYPE_VECTOR;
}

struct result trace_call(const struct sonde_runtime *runtime, const struct call *call)
{
    static _Atomic bool has_noted;
    const struct row *row = (const struct row *)call->function;
    struct wire_argument arguments[2];
    size_t count = 0;
    uint64_t bytes;

    if (row->action == POLL)
        return polls_forward(runtime, call, false);
    polls_flush();

    bool is_known = measure(row, call, &bytes);
    if (!is_known && row->action == TRANSFER && !atomic_exchange(&has_noted, true))
        runtime->note(false, "the bytes of some UCX sends",
                      "their datatype is generic, and only its packing function knows its size",
                      "read their totals as lower bounds");
    if (row->tag_at)
        arguments[count++] =
            (struct wire_argument){"tag", NULL, ARGUMENT_UNSIGNED, word_at(call, row->tag_at)};
    /* A receive only posts a buffer, and what arrives later may be shorter. */
    if (row->action == RECEIVE && is_known)
        arguments[count++] = (struct wire_argument){"buffer_bytes", NULL, ARGUMENT_UNSIGNED, bytes};
    runtime->arguments(arguments, count);
    runtime->begin_transfer(forward_name(runtime, call->function), 0,
                            row->action == TRANSFER ? bytes : 0);

    struct result result = forward(call);
    runtime->end();
    return result;
}
