/* Compiles only if our declarations of PM sampling agree with NVIDIA's headers. */
#include <cuda.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <cupti_version.h>

#include "devices/nvidia/pm_abi.h"

#define EQUAL(ours, theirs) static_assert((int)(ours) == (int)(theirs), #ours)
#define SAME(our_field, their_field) \
    static_assert(offsetof(ours, our_field) == offsetof(theirs, their_field) && \
                      sizeof(ours::our_field) == sizeof(theirs::their_field), \
                  #our_field);
#define PAIR_UP_TO(our_end, our_name, their_name, fields) \
    namespace of_##their_name \
    { \
        using ours = our_name; \
        using theirs = CUpti_##their_name##_Params; \
        EQUAL(offsetof(ours, our_end), CUpti_##their_name##_Params_STRUCT_SIZE); \
        SAME(size, structSize) fields \
    }
#define PAIR(...) PAIR_UP_TO(end, __VA_ARGS__)

#define HOST SAME(host, pHostObject)
#define SAMPLER SAME(sampler, pPmSamplingObject)
#define NAMES SAME(names, ppMetricNames) SAME(count, numMetrics)
#define CONFIG SAME(config_size, configImageSize) SAME(config, pConfigImage)
#define IMAGE SAME(image, pCounterDataImage) SAME(image_size, counterDataImageSize)
#define SETTINGS \
    SAMPLER SAME(config_size, configSize) SAME(config, pConfig) \
        SAME(buffer_size, hardwareBufferSize) SAME(interval, samplingInterval) \
            SAME(trigger, triggerMode)

// clang-format off
PAIR(pm_nothing, Profiler_Initialize, )
PAIR(pm_chip, Device_GetChipName, SAME(device, deviceIndex) SAME(name, pChipName))
PAIR(pm_new_host, Profiler_Host_Initialize, HOST SAME(profiler, profilerType) SAME(chip, pChipName))
PAIR(pm_host, Profiler_Host_Deinitialize, HOST)
PAIR(pm_base_metrics, Profiler_Host_GetBaseMetrics, HOST SAME(type, metricType) NAMES)
PAIR(pm_properties, Profiler_Host_GetMetricProperties, HOST SAME(name, pMetricName)
     SAME(description, pDescription) SAME(block, pHwUnit) SAME(unit, pDimUnit))
PAIR(pm_add_metrics, Profiler_Host_ConfigAddMetrics, HOST NAMES)
PAIR(pm_config_size, Profiler_Host_GetConfigImageSize, HOST SAME(config_size, configImageSize))
PAIR(pm_config_image, Profiler_Host_GetConfigImage, HOST CONFIG)
PAIR(pm_passes, Profiler_Host_GetNumOfPasses, CONFIG SAME(passes, numOfPasses))
PAIR(pm_evaluate, Profiler_Host_EvaluateToGpuValues,
     HOST IMAGE NAMES SAME(sample, rangeIndex) SAME(values, pMetricValues))
PAIR(pm_enable, PmSampling_Enable, SAMPLER SAME(device, deviceIndex))
PAIR(pm_sampler, PmSampling_Disable, SAMPLER)
PAIR(pm_sampler, PmSampling_Start, SAMPLER)
PAIR(pm_sampler, PmSampling_Stop, SAMPLER)
PAIR(pm_image_size, PmSampling_GetCounterDataSize, SAMPLER SAME(names, pMetricNames)
     SAME(count, numMetrics) SAME(samples, maxSamples) SAME(image_size, counterDataSize))
PAIR(pm_clear_image, PmSampling_CounterDataImage_Initialize,
     SAMPLER SAME(image_size, counterDataSize) SAME(image, pCounterData))
PAIR(pm_decode, PmSampling_DecodeData,
     SAMPLER IMAGE SAME(stop_reason, decodeStopReason) SAME(overflow, overflow))
PAIR(pm_image_info, PmSampling_GetCounterDataInfo, IMAGE SAME(completed, numCompletedSamples))
PAIR(pm_sample_info, PmSampling_CounterData_GetSampleInfo,
     SAMPLER IMAGE SAME(sample, sampleIndex) SAME(from, startTimestamp) SAME(to, endTimestamp))
#if CUPTI_API_VERSION >= 26
PAIR(pm_set_config, PmSampling_SetConfig, SETTINGS SAME(keep, hwBufferAppendMode))
EQUAL(PM_KEEP_LATEST, CUPTI_PM_SAMPLING_HARDWARE_BUFFER_APPEND_MODE_KEEP_LATEST);
#else
PAIR_UP_TO(keep, pm_set_config, PmSampling_SetConfig, SETTINGS)
#endif
// clang-format on

EQUAL(CUDA_IS_STUB, CUDA_ERROR_STUB_LIBRARY);
EQUAL(CUDA_NO_DEVICE, CUDA_ERROR_NO_DEVICE);
EQUAL(DEVICE_CLOCK_KHZ, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
EQUAL(DEVICE_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
EQUAL(DEVICE_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
EQUAL(PM_BUSY, CUPTI_ERROR_HARDWARE_BUSY);
EQUAL(PM_NO_PRIVILEGE, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
EQUAL(PM_NO_VIRTUAL_PRIVILEGE, CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES);
EQUAL(PM_UNKNOWN, CUPTI_ERROR_UNKNOWN);
EQUAL(PM_PROFILER_SAMPLING, CUPTI_PROFILER_TYPE_PM_SAMPLING);
EQUAL(PM_BY_CYCLES, CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL);
EQUAL(PM_BY_TIME, CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
EQUAL(PM_RATIO, CUPTI_METRIC_TYPE_RATIO);
EQUAL(PM_THROUGHPUT, CUPTI_METRIC_TYPE_THROUGHPUT);
