#include "plugins/cuda/nccl.h"

#include <string.h>

#include "plugins/cuda/cuda.h"

#define MAX_SCHEMAS 128
#define SIZE_FIELD "Message size [bytes]"

/* Where each kind of call has its size. NCCL numbers its schemas from a multiple of the size. */
static struct {
    _Atomic uint64_t schema;
    size_t offset;
} sizes[MAX_SCHEMAS];

static _Thread_local unsigned depth;

void nccl_learn_schema(uint64_t id, const struct nvtx_schema *schema)
{
    for (size_t i = 0; schema->fields && i < schema->field_count; i++) {
        const struct nvtx_field *field = &schema->fields[i];

        /* Past the first field, an offset of 0 means that none was given. */
        if (field->name && !strcmp(field->name, SIZE_FIELD) && (field->offset || !i)) {
            sizes[id % MAX_SCHEMAS].offset = field->offset;
            sizes[id % MAX_SCHEMAS].schema = id;
        }
    }
}

static uint64_t bytes_in(const struct nvtx_payload *payload)
{
    size_t offset = sizes[payload->schema % MAX_SCHEMAS].offset;
    uint64_t bytes = 0;

    if (payload->data && payload->schema &&
        sizes[payload->schema % MAX_SCHEMAS].schema == payload->schema &&
        offset + sizeof(bytes) <= payload->size)
        memcpy(&bytes, (const char *)payload->data + offset, sizeof(bytes));
    return bytes;
}

void nccl_begin(const char *function, const struct nvtx_payload *payloads, size_t count)
{
    if (!wants(GPU_DOMAIN_COLLECTIVES))
        return;
    depth++;
    runtime->begin_transfer(runtime->name(function, CATEGORY_COLLECTIVE), 0,
                            count ? bytes_in(payloads) : 0);
}

void nccl_end(void)
{
    if (!depth)
        return;
    depth--;
    runtime->end();
}
