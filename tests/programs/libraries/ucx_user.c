/* A library whose `run` sends known traffic to its own UCX worker. */
#include <stdio.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>

#include "plugins/ucx/ucp_abi.h"

_Static_assert(offsetof(ucp_request_param_t, datatype) == offsetof(struct ucx_parameters, datatype),
               "");
_Static_assert((int)UCP_OP_ATTR_FIELD_DATATYPE == UCX_HAS_DATATYPE, "");

static ucp_worker_h worker;
static ucp_ep_h endpoint;
static const ucp_request_param_t plain;
static long polls, messages;
static char out[4096] = "payload", in[4096];

static void check(ucs_status_t status)
{
    if (status != UCS_OK)
        exit(99);
}

static void progress(void)
{
    ucp_worker_progress(worker);
    polls++;
}

static void finish(void *request)
{
    if (!UCS_PTR_IS_PTR(request)) {
        check(UCS_PTR_STATUS(request));
        return;
    }
    while (ucp_request_check_status(request) == UCS_INPROGRESS)
        progress();
    check(ucp_request_check_status(request));
    ucp_request_free(request);
}

static ucs_status_t on_message(void *argument, const void *header, size_t header_size, void *data,
                               size_t size, const ucp_am_recv_param_t *details)
{
    (void)argument, (void)header, (void)data, (void)details;
    printf("message of %zu and %zu\n", header_size, size);
    messages++;
    return UCS_OK;
}

static void on_sent(void *request, ucs_status_t status)
{
    (void)request;
    check(status);
}

static void send_messages(void)
{
    ucp_dt_iov_t pieces[] = {{out, 30}, {out + 30, 12}};
    const ucp_request_param_t vector = {UCP_OP_ATTR_FIELD_DATATYPE, .datatype = ucp_dt_make_iov()};
    size_t length;

    for (ucp_tag_t tag = 0; tag < 5; tag++) {
        void *receive = ucp_tag_recv_nbx(worker, in, sizeof(in), tag, ~0UL, &plain);

        finish(tag < 3 ? ucp_tag_send_nbx(endpoint, out, 100, tag, &plain)
               : tag == 3
                   ? ucp_tag_send_nbx(endpoint, pieces, 2, tag, &vector)
                   : ucp_tag_send_nb(endpoint, out, 10, ucp_dt_make_contig(8), tag, on_sent));
        finish(receive);
    }
    finish(ucp_stream_send_nbx(endpoint, out, 500, &plain));
    finish(ucp_stream_recv_nbx(endpoint, in, 500, &length, &plain));
    check(ucp_worker_set_am_recv_handler(
        worker,
        &(ucp_am_handler_param_t){UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB, 1,
                                  .cb = on_message}));
    finish(ucp_am_send_nbx(endpoint, 1, out, 8, out, 64, &plain));
    while (!messages)
        progress();
}

static void access_memory(ucp_context_h context)
{
    static uint64_t remote[128], one = 1;
    const ucp_request_param_t word = {UCP_OP_ATTR_FIELD_DATATYPE,
                                      .datatype = ucp_dt_make_contig(8)};
    ucp_mem_h memory;
    ucp_rkey_h key;
    void *packed;
    size_t size;

    check(ucp_mem_map(
        context,
        &(ucp_mem_map_params_t){UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                .address = remote, .length = sizeof(remote)},
        &memory));
    check(ucp_rkey_pack(context, memory, &packed, &size));
    check(ucp_ep_rkey_unpack(endpoint, packed, &key));
    finish(ucp_put_nbx(endpoint, out, 256, (uintptr_t)remote, key, &plain));
    finish(ucp_atomic_op_nbx(endpoint, UCP_ATOMIC_OP_ADD, &one, 1, (uintptr_t)remote, key, &word));
    finish(ucp_ep_flush_nbx(endpoint, &plain));
    finish(ucp_get_nbx(endpoint, in, 128, (uintptr_t)remote, key, &plain));
    puts(in);
}

void run(void)
{
    const uint64_t features =
        UCP_FEATURE_TAG | UCP_FEATURE_STREAM | UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_AMO64;
    ucp_context_h context;
    ucp_address_t *address;
    size_t size;

    check(
        ucp_init(&(ucp_params_t){UCP_PARAM_FIELD_FEATURES, .features = features}, NULL, &context));
    check(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker));
    check(ucp_worker_get_address(worker, &address, &size));
    check(ucp_ep_create(worker,
                        &(ucp_ep_params_t){UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = address},
                        &endpoint));
    send_messages();
    access_memory(context);
    /* No call comes after these, so only the exit can send their count. */
    while (polls < 300000)
        progress();
}
