/* The part of NVTX 3's interface for tools that we use. A test compares it with NVIDIA's headers.
 */
#pragma once

#include <wchar.h>

#include "base/common.h"

enum { NVTX_TABLE_CALLBACKS = 1 };
enum { NVTX_CORE = 1, NVTX_DOMAINS = 5 };
enum { NVTX_TEXT = 1, NVTX_WIDE_TEXT = 2, NVTX_REGISTERED_TEXT = 3 };
enum { NVTX_DEPTH_UNKNOWN = -2 };
enum { NVTX_PAYLOADS = 2, NVTX_OLDEST_LAYOUT = 0x0103, NVTX_NEWEST_LAYOUT = 0x0104 };
enum { NVTX_SCHEMA_HAS_ID = 1 << 8 };
#define NVTX_HAS_PAYLOADS 0xdfbd0009U
#define NVTX_FIRST_TOOL_SCHEMA (1ULL << 32)

/* X(slot, its name in NVTX, our function) */
#define NVTX_CORE_CALLS(X) \
    X(1, MarkEx, mark_event) \
    X(2, MarkA, mark_text) \
    X(3, MarkW, mark_wide) \
    X(4, RangeStartEx, start_event) \
    X(5, RangeStartA, start_text) \
    X(6, RangeStartW, start_wide) \
    X(7, RangeEnd, stop_range) \
    X(8, RangePushEx, push_event) \
    X(9, RangePushA, push_text) \
    X(10, RangePushW, push_wide) \
    X(11, RangePop, pop_range)
#define NVTX_DOMAIN_CALLS(X) \
    X(1, DomainMarkEx, mark_in) \
    X(2, DomainRangeStartEx, start_in) \
    X(3, DomainRangeEnd, stop_in) \
    X(4, DomainRangePushEx, push_in) \
    X(5, DomainRangePop, pop_in) \
    X(10, DomainRegisterStringA, register_text) \
    X(11, DomainRegisterStringW, register_wide) \
    X(12, DomainCreateA, create_domain) \
    X(13, DomainCreateW, create_wide_domain)
#define NVTX_PAYLOAD_CALLS(X) \
    X(0, PayloadSchemaRegister, register_schema) \
    X(3, RangePushPayload, push_payloads) \
    X(4, RangePopPayload, pop_payloads) \
    X(6, RangeEndPayload, stop_payloads)

typedef void nvtx_function(void);

struct nvtx_callbacks {
    size_t size;
    int (*get_slots)(uint32_t module, nvtx_function ****slots, unsigned *count);
};

struct nvtx_payload {
    uint64_t schema;
    size_t size;
    const void *data;
};

struct nvtx_event {
    uint16_t version, size;
    uint32_t unused_category_and_color[3], payload_type;
    int32_t payload_count;
    const struct nvtx_payload *payloads;
    int32_t message_type;
    const void *message;
};

struct nvtx_field {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t unused_detail, offset;
    const void *unused[2];
};

struct nvtx_schema {
    uint64_t given;
    const char *name;
    uint64_t type, flags;
    const struct nvtx_field *fields;
    size_t field_count, size, alignment;
    uint64_t id;
};

struct nvtx_segment {
    size_t id, slot_count;
    intptr_t *slots;
};

struct nvtx_extension {
    uint16_t version, size, module, layout;
    size_t segment_count;
    struct nvtx_segment *segments;
};
