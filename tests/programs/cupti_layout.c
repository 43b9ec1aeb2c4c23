/* Compiles only if our declarations of CUPTI agree with NVIDIA's headers. */
#include <cupti.h>

#include "plugins/cuda/cupti_abi.h"

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel;
#else
typedef CUpti_ActivityKernel9 kernel;
#endif
#if CUPTI_API_VERSION >= 26
typedef CUpti_ActivityMemcpy6 copy;
#else
typedef CUpti_ActivityMemcpy5 copy;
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
SAME(cupti_transfer, bytes, copy, bytes);
SAME(cupti_transfer, correlation, copy, correlationId);
SAME_WORK(cupti_transfer, CUpti_ActivityMemset4);
SAME(cupti_transfer, bytes, CUpti_ActivityMemset4, bytes);
SAME(cupti_transfer, correlation, CUpti_ActivityMemset4, correlationId);
SAME_WORK(cupti_transfer, CUpti_ActivityMemcpyPtoP4);
SAME(cupti_transfer, direction, CUpti_ActivityMemcpyPtoP4, copyKind);
SAME(cupti_transfer, bytes, CUpti_ActivityMemcpyPtoP4, bytes);
SAME(cupti_transfer, peer.correlation, CUpti_ActivityMemcpyPtoP4, correlationId);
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
