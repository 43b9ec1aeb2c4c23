/*
 * CUPTI's interface for PM sampling, declared here so that Sonde builds without CUDA. Each call
 * takes one struct that states its own size, which is the offset of `end`. A test compares them
 * with NVIDIA's headers where those are installed.
 */
#pragma once

#include "plugins/cuda/cupti_abi.h"

enum { CUPTI_VERSION_12_6 = 24, CUPTI_VERSION_12_8 = 26 };
enum { CUDA_IS_STUB = 34, CUDA_NO_DEVICE = 100 };
enum { DEVICE_CLOCK_KHZ = 13, DEVICE_MAJOR = 75, DEVICE_MINOR = 76 };
enum {
    PM_BAD_PARAMETER = 1,
    PM_OUT_OF_MEMORY = 8,
    PM_BAD_NAME = 17,
    PM_BUSY = 26,
    PM_NO_PRIVILEGE = 35,
    PM_NO_VIRTUAL_PRIVILEGE = 40,
    PM_UNKNOWN = 999
};
enum { PM_PROFILER_SAMPLING = 1 };
enum { PM_BY_CYCLES = 0, PM_BY_TIME = 1 };
enum { PM_KEEP_OLDEST = 0, PM_KEEP_LATEST = 1 };
enum pm_metric_type { PM_COUNTER, PM_RATIO, PM_THROUGHPUT, PM_METRIC_TYPES };

#define PM_STRUCT(name, ...) \
    struct name { \
        size_t size; \
        void *reserved; \
        __VA_ARGS__ char end[]; \
    }

// clang-format off
PM_STRUCT(pm_nothing, );
PM_STRUCT(pm_chip, size_t device; const char *name;);
PM_STRUCT(pm_new_host, uint32_t profiler; const char *chip; const uint8_t *available; void *host;);
PM_STRUCT(pm_host, void *host;);
PM_STRUCT(pm_base_metrics, void *host; uint32_t type; const char **names; size_t count;);
PM_STRUCT(pm_properties, void *host; const char *name, *description, *block, *unit; uint32_t type;);
PM_STRUCT(pm_add_metrics, void *host; const char **names; size_t count;);
PM_STRUCT(pm_config_size, void *host; size_t config_size;);
PM_STRUCT(pm_config_image, void *host; size_t config_size; uint8_t *config;);
PM_STRUCT(pm_passes, size_t config_size; uint8_t *config; size_t passes;);
PM_STRUCT(pm_evaluate, void *host; const uint8_t *image; size_t image_size, sample;
          const char **names; size_t count; double *values;);
PM_STRUCT(pm_enable, size_t device; void *sampler;);
PM_STRUCT(pm_sampler, void *sampler;);
PM_STRUCT(pm_set_config, void *sampler; size_t config_size; const uint8_t *config;
          size_t buffer_size; uint64_t interval; uint32_t trigger, keep;);
PM_STRUCT(pm_image_size, void *sampler; const char **names; size_t count; uint32_t samples;
          size_t image_size;);
PM_STRUCT(pm_clear_image, void *sampler; size_t image_size; uint8_t *image;);
PM_STRUCT(pm_decode, void *sampler; uint8_t *image; size_t image_size; uint32_t stop_reason;
          uint8_t overflow;);
PM_STRUCT(pm_image_info, const uint8_t *image; size_t image_size, total, populated, completed;);
PM_STRUCT(pm_sample_info, void *sampler; const uint8_t *image; size_t image_size, sample;
          uint64_t from, to;);
// clang-format on

/* X(the function's name after `cupti`, its struct) */
#define PM_FUNCTIONS(X) \
    X(ProfilerInitialize, pm_nothing) \
    X(DeviceGetChipName, pm_chip) \
    X(ProfilerHostInitialize, pm_new_host) \
    X(ProfilerHostDeinitialize, pm_host) \
    X(ProfilerHostGetBaseMetrics, pm_base_metrics) \
    X(ProfilerHostGetMetricProperties, pm_properties) \
    X(ProfilerHostConfigAddMetrics, pm_add_metrics) \
    X(ProfilerHostGetConfigImageSize, pm_config_size) \
    X(ProfilerHostGetConfigImage, pm_config_image) \
    X(ProfilerHostGetNumOfPasses, pm_passes) \
    X(ProfilerHostEvaluateToGpuValues, pm_evaluate) \
    X(PmSamplingEnable, pm_enable) \
    X(PmSamplingDisable, pm_sampler) \
    X(PmSamplingSetConfig, pm_set_config) \
    X(PmSamplingGetCounterDataSize, pm_image_size) \
    X(PmSamplingCounterDataImageInitialize, pm_clear_image) \
    X(PmSamplingStart, pm_sampler) \
    X(PmSamplingStop, pm_sampler) \
    X(PmSamplingDecodeData, pm_decode) \
    X(PmSamplingGetCounterDataInfo, pm_image_info) \
    X(PmSamplingCounterDataGetSampleInfo, pm_sample_info)
