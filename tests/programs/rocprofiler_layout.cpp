/* Compiles only if our declarations of rocprofiler-sdk agree with AMD's headers. */
#define RCCL_FLOAT8 1
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

#include "plugins/rocm/call_layouts.h"
#include "plugins/rocm/counters_abi.h"
#include "rocprofiler_layout.h"

VALUE(ROCP_KNOWN_MAJOR, VERSION_MAJOR);
VALUE(ROCP_OK, STATUS_SUCCESS);
VALUE(ROCP_PHASE_ENTER, CALLBACK_PHASE_ENTER);
VALUE(ROCP_PHASE_ENTER, CALLBACK_PHASE_LOAD);
VALUE(ROCP_PHASE_EXIT, CALLBACK_PHASE_EXIT);
VALUE(ROCP_CATEGORY_TRACING, BUFFER_CATEGORY_TRACING);
VALUE(ROCP_BUFFER_LOSSLESS, BUFFER_POLICY_LOSSLESS);
VALUE(ROCP_AGENT_VERSION_0, AGENT_INFO_VERSION_0);
VALUE(ROCP_AGENT_GPU, AGENT_TYPE_GPU);
VALUE(ROCP_LIBRARY_SDK, LIBRARY);

using amd_client = rocprofiler_client_id_t;
FIELD(rocp_client, size, amd_client, size);
FIELD(rocp_client, name, amd_client, name);

using amd_tool = rocprofiler_tool_configure_result_t;
FIELD(rocp_tool, size, amd_tool, size);
FIELD(rocp_tool, initialize, amd_tool, initialize);
FIELD(rocp_tool, finalize, amd_tool, finalize);
FIELD(rocp_tool, data, amd_tool, tool_data);

using amd_agent = rocprofiler_agent_v0_t;
FIELD(rocp_agent, size, amd_agent, size);
FIELD(rocp_agent, id, amd_agent, id);
FIELD(rocp_agent, type, amd_agent, type);
FIELD(rocp_agent, location, amd_agent, location_id);
FIELD(rocp_agent, domain, amd_agent, domain);
FIELD(rocp_agent, architecture, amd_agent, name);
FIELD(rocp_agent, vendor, amd_agent, vendor_name);
FIELD(rocp_agent, product, amd_agent, product_name);
FIELD(rocp_agent, model, amd_agent, model_name);
FIELD(rocp_agent, node, amd_agent, node_id);
FIELD(rocp_agent, logical_node, amd_agent, logical_node_id);
FIELD(rocp_agent, number, amd_agent, logical_node_type_id);

using amd_call = rocprofiler_callback_tracing_record_t;
FIELD(rocp_call, context, amd_call, context_id);
FIELD(rocp_call, thread, amd_call, thread_id);
FIELD(rocp_call, correlation, amd_call, correlation_id.internal);
FIELD(rocp_call, external, amd_call, correlation_id.external);
FIELD(rocp_call, ancestor, amd_call, correlation_id.ancestor);
FIELD(rocp_call, kind, amd_call, kind);
FIELD(rocp_call, operation, amd_call, operation);
FIELD(rocp_call, phase, amd_call, phase);
FIELD(rocp_call, payload, amd_call, payload);

using amd_marker = rocprofiler_callback_tracing_marker_api_data_t;
FIELD(rocp_marker, size, amd_marker, size);
FIELD(rocp_marker, message, amd_marker, args.roctxMarkA.message);
FIELD(rocp_marker, message, amd_marker, args.roctxRangePushA.message);
FIELD(rocp_marker, message, amd_marker, args.roctxRangeStartA.message);
FIELD(rocp_marker, range, amd_marker, args.roctxRangeStop.id);
FIELD(rocp_marker, thread, amd_marker, args.roctxProfilerPause.tid);
FIELD(rocp_marker, thread, amd_marker, args.roctxProfilerResume.tid);
FIELD(rocp_marker, result, amd_marker, retval.roctx_range_id_t_retval);

using amd_kernel_symbol = rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t;
FIELD(rocp_kernel_symbol, size, amd_kernel_symbol, size);
FIELD(rocp_kernel_symbol, kernel, amd_kernel_symbol, kernel_id);
FIELD(rocp_kernel_symbol, code_object, amd_kernel_symbol, code_object_id);
FIELD(rocp_kernel_symbol, name, amd_kernel_symbol, kernel_name);

using amd_allocation = rocprofiler_callback_tracing_memory_allocation_data_t;
FIELD(rocp_allocation, size, amd_allocation, size);
FIELD(rocp_allocation, start, amd_allocation, start_timestamp);
FIELD(rocp_allocation, end, amd_allocation, end_timestamp);
FIELD(rocp_allocation, agent, amd_allocation, agent_id);
FIELD(rocp_allocation, address, amd_allocation, address);
FIELD(rocp_allocation, bytes, amd_allocation, allocation_size);

using amd_scratch = rocprofiler_callback_tracing_scratch_memory_data_t;
FIELD(rocp_scratch, size, amd_scratch, size);
FIELD(rocp_scratch, agent, amd_scratch, agent_id);
FIELD(rocp_scratch, queue, amd_scratch, queue_id);
FIELD(rocp_scratch, flags, amd_scratch, flags);
FIELD(rocp_scratch, event, amd_scratch, args_kind);
FIELD(rocp_scratch, dispatch, amd_scratch, args.alloc_end.dispatch_id);
FIELD(rocp_scratch, bytes, amd_scratch, args.alloc_end.size);

using amd_header = rocprofiler_record_header_t;
FIELD(rocp_header, category, amd_header, category);
FIELD(rocp_header, kind, amd_header, kind);
FIELD(rocp_header, payload, amd_header, payload);

using amd_dispatch = rocprofiler_buffer_tracing_kernel_dispatch_record_t;
FIELD(rocp_dispatch, work.size, amd_dispatch, size);
FIELD(rocp_dispatch, work.kind, amd_dispatch, kind);
FIELD(rocp_dispatch, work.operation, amd_dispatch, operation);
FIELD(rocp_dispatch, work.correlation, amd_dispatch, correlation_id.internal);
FIELD(rocp_dispatch, work.external, amd_dispatch, correlation_id.external);
FIELD(rocp_dispatch, work.thread, amd_dispatch, thread_id);
FIELD(rocp_dispatch, work.start, amd_dispatch, start_timestamp);
FIELD(rocp_dispatch, work.end, amd_dispatch, end_timestamp);
FIELD(rocp_dispatch, info_size, amd_dispatch, dispatch_info.size);
FIELD(rocp_dispatch, agent, amd_dispatch, dispatch_info.agent_id);
FIELD(rocp_dispatch, queue, amd_dispatch, dispatch_info.queue_id);
FIELD(rocp_dispatch, kernel, amd_dispatch, dispatch_info.kernel_id);
FIELD(rocp_dispatch, dispatch, amd_dispatch, dispatch_info.dispatch_id);
FIELD(rocp_dispatch, private_bytes, amd_dispatch, dispatch_info.private_segment_size);
FIELD(rocp_dispatch, group_bytes, amd_dispatch, dispatch_info.group_segment_size);
FIELD(rocp_dispatch, workgroup, amd_dispatch, dispatch_info.workgroup_size);
FIELD(rocp_dispatch, grid, amd_dispatch, dispatch_info.grid_size);

using amd_copy = rocprofiler_buffer_tracing_memory_copy_record_t;
FIELD(rocp_copy, work.size, amd_copy, size);
FIELD(rocp_copy, work.kind, amd_copy, kind);
FIELD(rocp_copy, work.operation, amd_copy, operation);
FIELD(rocp_copy, work.correlation, amd_copy, correlation_id.internal);
FIELD(rocp_copy, work.external, amd_copy, correlation_id.external);
FIELD(rocp_copy, work.thread, amd_copy, thread_id);
FIELD(rocp_copy, work.start, amd_copy, start_timestamp);
FIELD(rocp_copy, work.end, amd_copy, end_timestamp);
FIELD(rocp_copy, to_agent, amd_copy, dst_agent_id);
FIELD(rocp_copy, from_agent, amd_copy, src_agent_id);
FIELD(rocp_copy, bytes, amd_copy, bytes);

static_assert(sizeof(rocp_call) == sizeof(amd_call) && sizeof(rocp_tool) == sizeof(amd_tool));

using hip_data = rocprofiler_callback_tracing_hip_api_data_t;
using rccl_data = rocprofiler_callback_tracing_rccl_api_data_t;
#define ARGUMENT(data, field, at, size) \
    static_assert(offsetof(data, args.field) == offsetof(rocp_arguments, bytes) + (at) && \
                  SIZE_OF(data, args.field) == (size));

#define STREAM(call, at) ARGUMENT(hip_data, call.stream, at, 8)
HIP_STREAM_ARGUMENTS(STREAM)
#define MEMSET(call, element_bytes, size_count, field, at) ARGUMENT(hip_data, call.field, at, 8)
HIP_MEMSET_ARGUMENTS(MEMSET)
#define COPY(call, size_count, field, at, kind_at) \
    ARGUMENT(hip_data, call.field, at, 8) \
    ARGUMENT(hip_data, call.kind, kind_at, 4) \
    static_assert((size_count) == 1 || (kind_at) == (at) + 16);
HIP_COPY_ARGUMENTS(COPY)
#define DIRECTED_COPY(call, field, at, direction) ARGUMENT(hip_data, call.field, at, 8)
HIP_DIRECTED_COPY_ARGUMENTS(DIRECTED_COPY)
#define HOST_MEMORY(call, use, field) ARGUMENT(hip_data, call.field, 0, 8)
HIP_HOST_MEMORY_ARGUMENTS(HOST_MEMORY)
#define COLLECTIVE(call, field, at) \
    ARGUMENT(rccl_data, call.field, at, 8) ARGUMENT(rccl_data, call.datatype, (at) + 8, 4)
RCCL_COUNT_ARGUMENTS(COLLECTIVE)
#define TYPE(type, number, bytes) static_assert((type) == (number));
RCCL_TYPES(TYPE)
HIP_COPY_KINDS(TYPE)

FIELD(rocp_communicator_call, made, rccl_data, args.ncclCommInitRank.newcomm);
FIELD(rocp_communicator_call, ranks, rccl_data, args.ncclCommInitRank.nranks);
FIELD(rocp_communicator_call, made, rccl_data, args.ncclCommInitRankConfig.comm);
FIELD(rocp_communicator_call, ranks, rccl_data, args.ncclCommInitRankConfig.nranks);
FIELD(rocp_communicator_call, made, rccl_data, args.ncclCommInitAll.comms);
FIELD(rocp_communicator_call, ranks, rccl_data, args.ncclCommInitAll.ndev);
FIELD(rocp_communicator_call, communicator, rccl_data, args.ncclCommDestroy.comm);
FIELD(rocp_communicator_call, communicator, rccl_data, args.ncclCommAbort.comm);
FIELD(rocp_all_to_all_v, received_counts, rccl_data, args.ncclAllToAllv.recvcounts);
FIELD(rocp_all_to_all_v, type, rccl_data, args.ncclAllToAllv.datatype);
FIELD(rocp_all_to_all_v, communicator, rccl_data, args.ncclAllToAllv.comm);

#define FOLLOWS(call, first, second) \
    static_assert(offsetof(hip_data, args.call.second) == offsetof(hip_data, args.call.first) + 8)
FOLLOWS(hipMemset2D, width, height);
FOLLOWS(hipMemset2DAsync, width, height);
FOLLOWS(hipMemset3D, extent.width, extent.height);
FOLLOWS(hipMemset3D, extent.height, extent.depth);

#define PER_THREAD_IS_ALIKE(call, field) \
    static_assert(offsetof(hip_data, args.call.field) == offsetof(hip_data, args.call##_spt.field))
PER_THREAD_IS_ALIKE(hipGraphLaunch, stream);
PER_THREAD_IS_ALIKE(hipLaunchCooperativeKernel, stream);
PER_THREAD_IS_ALIKE(hipLaunchHostFunc, stream);
PER_THREAD_IS_ALIKE(hipLaunchKernel, stream);
PER_THREAD_IS_ALIKE(hipMemcpyAsync, stream);
PER_THREAD_IS_ALIKE(hipMemcpy2DAsync, stream);
PER_THREAD_IS_ALIKE(hipMemcpy2DFromArrayAsync, stream);
PER_THREAD_IS_ALIKE(hipMemcpy2DToArrayAsync, stream);
PER_THREAD_IS_ALIKE(hipMemcpy3DAsync, stream);
PER_THREAD_IS_ALIKE(hipMemcpyFromSymbolAsync, stream);
PER_THREAD_IS_ALIKE(hipMemcpyToSymbolAsync, stream);
PER_THREAD_IS_ALIKE(hipMemsetAsync, stream);
PER_THREAD_IS_ALIKE(hipMemset2DAsync, stream);
PER_THREAD_IS_ALIKE(hipMemset3DAsync, stream);
PER_THREAD_IS_ALIKE(hipMemset, sizeBytes);
PER_THREAD_IS_ALIKE(hipMemset2D, width);
PER_THREAD_IS_ALIKE(hipMemset3D, extent);

ROCP_FUNCTIONS(FUNCTION)
ROCP_VERSION_FUNCTION(FUNCTION)
static_assert(alike<decltype(rocp_tool::initialize), rocprofiler_tool_initialize_t>::value);
static_assert(alike<decltype(rocp_tool::finalize), rocprofiler_tool_finalize_t>::value);
static_assert(alike<void *(uint32_t, const char *, uint32_t, void *),
                    decltype(rocprofiler_configure)>::value);
