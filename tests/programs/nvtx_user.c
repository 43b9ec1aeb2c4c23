/* Every form of NVTX range and mark, through NVIDIA's own headers. It needs no GPU. */
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <pthread.h>
#include <stdio.h>

static nvtxEventAttributes_t event(int type, nvtxMessageValue_t message)
{
    return (nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE, .messageType = type,
                                   .message = message};
}

static nvtxEventAttributes_t registered(nvtxDomainHandle_t domain, const char *text)
{
    return event(NVTX_MESSAGE_TYPE_REGISTERED,
                 (nvtxMessageValue_t){.registered = nvtxDomainRegisterStringA(domain, text)});
}

static void *end_range(void *range)
{
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

/* As NCCL reports a call. */
static void all_reduce(size_t bytes)
{
    static const nvtxPayloadSchemaEntry_t fields[] = {
        {.type = NVTX_PAYLOAD_ENTRY_TYPE_UINT64, .name = "NCCL communicator ID"},
        {.type = NVTX_PAYLOAD_ENTRY_TYPE_SIZE, .name = "Message size [bytes]", .offset = 8}};
    const nvtxPayloadSchemaAttr_t schema = {.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID,
                                            .entries = fields,
                                            .numEntries = 2,
                                            .schemaId = NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + 5};
    const uint64_t values[] = {77, bytes};
    const nvtxPayloadData_t payload = {schema.schemaId, sizeof(values), values};
    nvtxDomainHandle_t nccl = nvtxDomainCreateA("NCCL");
    nvtxEventAttributes_t call = registered(nccl, "ncclAllReduce");

    nvtxPayloadSchemaRegister(nccl, &schema);
    call.payloadType = NVTX_PAYLOAD_TYPE_EXT;
    call.reserved0 = 1;
    call.payload.ullValue = (uintptr_t)&payload;
    nvtxDomainRangePushEx(nccl, &call);
    nvtxRangePopPayload(nccl, NULL, 0);
}

int main(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateW(L"solver");
    nvtxEventAttributes_t sweep = registered(domain, "sweep");
    nvtxEventAttributes_t wide =
        event(NVTX_MESSAGE_TYPE_UNICODE, (nvtxMessageValue_t){.unicode = L"größe €𝄞"});
    nvtxRangeId_t range = nvtxRangeStartA("handed over");
    pthread_t other;

    printf("%d\n", nvtxRangePushA("outer"));
    for (int i = 0; i < 3; i++) {
        nvtxDomainRangePushEx(domain, &sweep);
        nvtxRangePushEx(&wide);
        nvtxMarkW(L"mark");
        all_reduce(1000);
        nvtxRangePop();
        nvtxDomainRangePop(domain);
    }
    nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &wide));
    nvtxRangePop();
    pthread_create(&other, NULL, end_range, &range);
    return pthread_join(other, NULL);
}
