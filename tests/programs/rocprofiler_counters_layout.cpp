/* Compiles only if our declarations of counters agree with AMD's headers. It needs none of HIP's.
 */
#include <rocprofiler-sdk/context.h>
#include <rocprofiler-sdk/counters.h>
#include <rocprofiler-sdk/device_counting_service.h>
#include <rocprofiler-sdk/dispatch_counting_service.h>
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/version.h>

#include "plugins/rocm/counters_abi.h"
#include "rocprofiler_layout.h"

VALUE(ROCP_NOT_IMPLEMENTED, STATUS_ERROR_NOT_IMPLEMENTED);
VALUE(ROCP_INCOMPATIBLE_ABI, STATUS_ERROR_INCOMPATIBLE_ABI);
VALUE(ROCP_NOT_VALID_FOR_AGENT, STATUS_ERROR_METRIC_NOT_VALID_FOR_AGENT);
VALUE(ROCP_OUT_OF_RESOURCES, STATUS_ERROR_OUT_OF_RESOURCES);
VALUE(ROCP_EXCEEDS_HW_LIMIT, STATUS_ERROR_EXCEEDS_HW_LIMIT);
VALUE(ROCP_ARCH_NOT_SUPPORTED, STATUS_ERROR_AGENT_ARCH_NOT_SUPPORTED);
VALUE(ROCP_PERMISSION_DENIED, STATUS_ERROR_PERMISSION_DENIED);
VALUE(ROCP_COUNTER_INFO_VERSION_0, COUNTER_INFO_VERSION_0);

using amd_agent = rocprofiler_agent_v0_t;
FIELD(rocp_agent_identity, size, amd_agent, size);
FIELD(rocp_agent_identity, vendor, amd_agent, vendor_id);
FIELD(rocp_agent_identity, device, amd_agent, device_id);
static_assert(offsetof(rocp_agent_identity, unique_id) == offsetof(amd_agent, uuid));

using amd_counter = rocprofiler_counter_info_v0_t;
FIELD(rocp_counter, id, amd_counter, id);
FIELD(rocp_counter, name, amd_counter, name);
FIELD(rocp_counter, description, amd_counter, description);
FIELD(rocp_counter, block, amd_counter, block);
FIELD(rocp_counter, expression, amd_counter, expression);
static_assert(sizeof(rocp_counter) == sizeof(amd_counter));

using amd_dimension = rocprofiler_counter_record_dimension_info_t;
FIELD(rocp_dimension, name, amd_dimension, name);
FIELD(rocp_dimension, size, amd_dimension, instance_size);
FIELD(rocp_dimension, id, amd_dimension, id);
static_assert(sizeof(rocp_dimension) == sizeof(amd_dimension));

using amd_count = rocprofiler_counter_record_t;
FIELD(rocp_count, instance, amd_count, id);
FIELD(rocp_count, value, amd_count, counter_value);
FIELD(rocp_count, dispatch, amd_count, dispatch_id);
FIELD(rocp_count, kept, amd_count, user_data);
FIELD(rocp_count, agent, amd_count, agent_id);
static_assert(sizeof(rocp_count) == sizeof(amd_count));

using amd_dispatch_info = rocprofiler_kernel_dispatch_info_t;
FIELD(rocp_dispatch_info, size, amd_dispatch_info, size);
FIELD(rocp_dispatch_info, agent, amd_dispatch_info, agent_id);
FIELD(rocp_dispatch_info, queue, amd_dispatch_info, queue_id);
FIELD(rocp_dispatch_info, kernel, amd_dispatch_info, kernel_id);
FIELD(rocp_dispatch_info, dispatch, amd_dispatch_info, dispatch_id);
static_assert(sizeof(rocp_dispatch_info) == sizeof(amd_dispatch_info));

using amd_dispatch = rocprofiler_dispatch_counting_service_data_t;
FIELD(rocp_counted_dispatch, size, amd_dispatch, size);
FIELD(rocp_counted_dispatch, correlation, amd_dispatch, correlation_id.internal);
FIELD(rocp_counted_dispatch, external, amd_dispatch, correlation_id.external);
FIELD(rocp_counted_dispatch, start, amd_dispatch, start_timestamp);
FIELD(rocp_counted_dispatch, end, amd_dispatch, end_timestamp);
FIELD(rocp_counted_dispatch, info, amd_dispatch, dispatch_info);
static_assert(sizeof(rocp_counted_dispatch) == sizeof(amd_dispatch));

/* We declare only the start of what the function that configures a tool is given. */
template <> struct alike<rocp_client, rocprofiler_client_id_t> : std::true_type {
};

ROCP_COUNTER_FUNCTIONS(FUNCTION)
ROCP_DEVICE_COUNTING_FUNCTIONS(FUNCTION)
ROCP_DISPATCH_COUNTING_FUNCTIONS(FUNCTION)

#if __has_include(<rocprofiler-sdk/experimental/spm.h>)
#include <rocprofiler-sdk/experimental/spm.h>

VALUE(ROCP_SPM_INTERVAL_CYCLES, SPM_PARAMETER_TYPE_SAMPLE_INTERVAL_SCLK_CYCLES);
VALUE(ROCP_SPM_DATA, SPM_RECORD_FLAG_DATA);
VALUE(ROCP_SPM_DATA_LOST, SPM_RECORD_FLAG_DATA_LOSS);
VALUE(ROCP_SPM_DISPATCH_END, SPM_RECORD_FLAG_DISPATCH_END);

using amd_spm_dispatch = rocprofiler_spm_dispatch_counting_service_data_t;
FIELD(rocp_spm_dispatch, size, amd_spm_dispatch, size);
FIELD(rocp_spm_dispatch, correlation, amd_spm_dispatch, correlation_id.internal);
FIELD(rocp_spm_dispatch, external, amd_spm_dispatch, correlation_id.external);
FIELD(rocp_spm_dispatch, info, amd_spm_dispatch, dispatch_info);

using amd_spm_count = rocprofiler_spm_counter_record_t;
FIELD(rocp_spm_count, size, amd_spm_count, size);
FIELD(rocp_spm_count, dispatch, amd_spm_count, dispatch_id);
FIELD(rocp_spm_count, instance, amd_spm_count, id);
FIELD(rocp_spm_count, agent, amd_spm_count, agent_id);
FIELD(rocp_spm_count, timestamp, amd_spm_count, timestamp);
FIELD(rocp_spm_count, value, amd_spm_count, value);

using amd_spm_parameter = rocprofiler_spm_parameters_t;
FIELD(rocp_spm_parameter, size, amd_spm_parameter, size);
FIELD(rocp_spm_parameter, type, amd_spm_parameter, type);
FIELD(rocp_spm_parameter, value, amd_spm_parameter, value);
static_assert(sizeof(rocp_spm_parameter) == sizeof(amd_spm_parameter));

using amd_spm_range = rocprofiler_spm_available_configuration_t;
FIELD(rocp_spm_range, size, amd_spm_range, size);
FIELD(rocp_spm_range, type, amd_spm_range, type);
FIELD(rocp_spm_range, least, amd_spm_range, interval.min_interval);
FIELD(rocp_spm_range, most, amd_spm_range, interval.max_interval);

ROCP_SPM_FUNCTIONS(FUNCTION)
#endif
