/* Compiles only if our declarations of CUPTI and NVTX agree with NVIDIA's headers. */
#include <cupti.h>
#include <nvtx3/nvToolsExtPayload.h>

#include "plugins/cuda/cupti_abi.h"
#include "plugins/cuda/nvtx_abi.h"

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel;
#else
typedef CUpti_ActivityKernel9 kernel;
#endif
#if CUPTI_API_VERSION >= 26
typedef CUpti_ActivityMemcpy6 copy;
typedef CUpti_ActivityMemory4 memory;
#else
typedef CUpti_ActivityMemcpy5 copy;
typedef CUpti_ActivityMemory3 memory;
#endif

#define SAME(ours, our_field, theirs, their_field) \
    _Static_assert(offsetof(struct ours, our_field) == offsetof(theirs, their_field) && \
                       sizeof(((struct ours *)0)->our_field) == \
                           sizeof(((theirs *)0)->their_field), \
                   #our_field)
#define SAME_WORK(ours, theirs) \
    SAME(ours, kind, theirs, kind); \
    SAME(ours, start, theirs, start); \
    SAME(ours, end, theirs, end); \
    SAME(ours, device, theirs, deviceId); \
    SAME(ours, stream, theirs, streamId)
#define EQUAL(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours)

SAME_WORK(cupti_kernel, kernel);
SAME(cupti_kernel, correlation, kernel, correlationId);
SAME(cupti_kernel, name, kernel, name);
SAME_WORK(cupti_transfer, copy);
SAME(cupti_transfer, direction, copy, copyKind);
SAME(cupti_transfer, source_kind, copy, srcKind);
SAME(cupti_transfer, target_kind, copy, dstKind);
SAME(cupti_transfer, bytes, copy, bytes);
SAME(cupti_transfer, correlation, copy, correlationId);
SAME_WORK(cupti_transfer, CUpti_ActivityMemset4);
SAME(cupti_transfer, bytes, CUpti_ActivityMemset4, bytes);
SAME(cupti_transfer, correlation, CUpti_ActivityMemset4, correlationId);
SAME_WORK(cupti_transfer, CUpti_ActivityMemcpyPtoP4);
SAME(cupti_transfer, direction, CUpti_ActivityMemcpyPtoP4, copyKind);
SAME(cupti_transfer, bytes, CUpti_ActivityMemcpyPtoP4, bytes);
SAME(cupti_transfer, peer.correlation, CUpti_ActivityMemcpyPtoP4, correlationId);
SAME(cupti_kernel, grid[0], kernel, gridX);
SAME(cupti_kernel, block[2], kernel, blockZ);
SAME(cupti_kernel, static_shared, kernel, staticSharedMemory);
SAME(cupti_kernel, dynamic_shared, kernel, dynamicSharedMemory);
SAME(cupti_kernel, local_per_thread, kernel, localMemoryPerThread);
SAME(cupti_kernel, channel, kernel, channelID);
SAME(cupti_transfer, channel, copy, channelID);
SAME(cupti_transfer, channel, CUpti_ActivityMemset4, channelID);
SAME(cupti_transfer, peer.channel, CUpti_ActivityMemcpyPtoP4, channelID);
SAME(cupti_transfer, peer.source, CUpti_ActivityMemcpyPtoP4, srcDeviceId);
SAME(cupti_transfer, peer.target, CUpti_ActivityMemcpyPtoP4, dstDeviceId);
SAME(cupti_memory, operation, memory, memoryOperationType);
SAME(cupti_memory, memory_kind, memory, memoryKind);
SAME(cupti_memory, correlation, memory, correlationId);
SAME(cupti_memory, address, memory, address);
SAME(cupti_memory, bytes, memory, bytes);
SAME(cupti_memory, time, memory, timestamp);
SAME(cupti_memory, device, memory, deviceId);
SAME(cupti_call, site, CUpti_CallbackData, callbackSite);
SAME(cupti_call, function, CUpti_CallbackData, functionName);
SAME(cupti_call, correlation, CUpti_CallbackData, correlationId);

EQUAL(ACTIVITY_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
EQUAL(ACTIVITY_COPY, CUPTI_ACTIVITY_KIND_MEMCPY);
EQUAL(ACTIVITY_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
EQUAL(ACTIVITY_SET, CUPTI_ACTIVITY_KIND_MEMSET);
EQUAL(DOMAIN_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API);
EQUAL(DOMAIN_RUNTIME, CUPTI_CB_DOMAIN_RUNTIME_API);
EQUAL(SITE_EXIT, CUPTI_API_EXIT);
EQUAL(FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
EQUAL(ACTIVITY_MEMORY, CUPTI_ACTIVITY_KIND_MEMORY2);
EQUAL(MEMORY_RELEASED, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE);
EQUAL(MEMORY_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
EQUAL(MEMORY_PINNED, CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
EQUAL(MEMORY_MANAGED, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED);
EQUAL(ATTRIBUTE_ZEROED_BUFFERS, CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER);
EQUAL(DEVICE_PCI_DOMAIN, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID);
EQUAL(DEVICE_PCI_BUS, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID);
EQUAL(DEVICE_PCI_SLOT, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID);

SAME(nvtx_event, payload_type, nvtxEventAttributes_t, payloadType);
SAME(nvtx_event, payload_count, nvtxEventAttributes_t, reserved0);
SAME(nvtx_event, message_type, nvtxEventAttributes_t, messageType);
SAME(nvtx_event, message, nvtxEventAttributes_t, message);
SAME(nvtx_field, offset, nvtxPayloadSchemaEntry_t, offset);
SAME(nvtx_schema, id, nvtxPayloadSchemaAttr_t, schemaId);
SAME(nvtx_extension, layout, nvtxExtModuleInfo_t, compatId);
SAME(nvtx_extension, segment_count, nvtxExtModuleInfo_t, segmentsCount);
EQUAL(sizeof(struct nvtx_field), sizeof(nvtxPayloadSchemaEntry_t));

#define CORE(slot, name, function) EQUAL(slot, NVTX_CBID_CORE_##name);
#define DOMAIN(slot, name, function) EQUAL(slot, NVTX_CBID_CORE2_##name);
#define PAYLOAD(slot, name, function) EQUAL(slot, NVTX3EXT_CBID_nvtx##name);
NVTX_CORE_CALLS(CORE)
NVTX_DOMAIN_CALLS(DOMAIN)
NVTX_PAYLOAD_CALLS(PAYLOAD)
