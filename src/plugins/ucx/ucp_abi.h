/* The little of <ucp/api/ucp.h> that the plug-in reads. */
#pragma once

#include "base/common.h"

enum {
    UCX_TYPE_CONTIGUOUS = 0,
    UCX_TYPE_VECTOR = 2,
    UCX_TYPE_CLASS_BITS = 3, /* above them is the size of a contiguous type */
    UCX_HAS_DATATYPE = 1 << 3,
};

/* The start of ucp_request_param_t. */
struct ucx_parameters {
    uint32_t fields, flags;
    void *request, *callback;
    uint64_t datatype;
};

struct ucx_piece {
    void *buffer;
    size_t length;
};
