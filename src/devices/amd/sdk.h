/* rocprofiler-sdk in one of our own processes. */
#pragma once

#include "base/common.h"
#include "plugins/rocm/counters_abi.h"

/* The very name that HIP's rocprofiler-register opens. */
#define ROCM_SDK_NAME "librocprofiler-sdk.so"

/* Only the functions of SPM may be NULL. */
struct loaded_sdk {
    struct rocp_functions base;
    struct rocp_counter_functions counters;
};

extern struct loaded_sdk amd_sdk;

/* Its path, or its bare name if the loader finds it. NULL if there is none. Loads nothing. */
char *rocm_sdk_locate(void);
int amd_sdk_load(const char *path);
/* Configures the SDK with `tool`, and then starts HSA, which is the only order that works. */
int amd_sdk_start(rocp_configure *tool);
/* The SDK's words for a status. */
const char *amd_sdk_status(int status);

/*
 * The SDK logs to standard error. Between these calls, which nest, that is kept from the user. They
 * are for the thread that sets counting up.
 */
void amd_sdk_hush(void);
/* What it has said since the matching call, until the next. */
const char *amd_sdk_unhush(void);

#define HUSHED(call) \
    ({ \
        amd_sdk_hush(); \
        int hushed_status_ = (call); \
        amd_sdk_unhush(); \
        hushed_status_; \
    })
