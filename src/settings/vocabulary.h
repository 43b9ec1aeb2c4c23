/* The long texts of table.def. */
#pragma once

/* Why a setting does nothing. */
#define FROM_RECORDING "outputs are made from the recording, outside the program"
#define NO_THREADS "the profiler has no threads in the program"

/* What a setting would need. */
#define HIPFILE "hipFile tracing"
#define MORE_CATEGORIES "the sources of some categories"
#define MORE_DOMAINS "the driver's events, such as page migrations"
#define OMPT_CHOICE "a choice among the operations of OMPT"
#define ROCDECODE "rocDecode tracing"
#define ROCJPEG "rocJPEG tracing"
#define ROCSHMEM "rocSHMEM tracing"
#define SYSTEM_BACKEND "Perfetto's system back end"
#define UNIFIED_MEMORY "unified-memory reports"
#define VAAPI "VA-API tracing"

/* Settings that differ only in their domain, and are too many for a first look. */
#define FILTER_TOPIC "operations"

#define CLOCK_NAMES \
    "0=realtime clock_realtime=realtime realtime_coarse=realtime clock_realtime_coarse=realtime " \
    "1=monotonic clock_monotonic=monotonic monotonic_raw=monotonic clock_monotonic_raw=monotonic " \
    "monotonic_coarse=monotonic clock_monotonic_coarse=monotonic boottime=monotonic " \
    "clock_boottime=monotonic 2=cputime clock_process_cputime_id=cputime"

#define WORKING_CATEGORIES \
    "user process gpu_api gpu_kernel gpu_copy progress host causal sampling timer_sampling " \
    "overflow_sampling process_sampling rocm rocm_hip_api rocm_kernel_dispatch rocm_memory_copy " \
    "gpu_driver_api gpu_marker gpu_allocation gpu_scratch collective rccl rocm_hsa_api " \
    "rocm_marker_api rocm_rccl_api rocm_scratch_memory rocm_memory_allocate " \
    "cpu_frequency process_page_fault process_virtual_memory process_memory_hwm " \
    "process_context_switch process_user_cpu_time process_kernel_cpu_time " \
    "thread_cpu_time thread_page_fault thread_peak_memory thread_context_switch " \
    "thread_hardware_counter mpi ompt kokkos pthread shmem ucx python " \
    "amd_smi device_busy_gfx device_busy_umc device_busy_mm device_temp device_power " \
    "device_memory_usage device_vcn_activity device_jpeg_activity"
#define CATEGORIES \
    WORKING_CATEGORIES \
    " numa vaapi comm_data kernel_hardware_counter " \
    "rocm_hip_stream rocm_page_migration " \
    "rocm_counter_collection rocm_rocdecode_api rocm_rocjpeg_api " \
    "thread_wall_time"

#define COMPONENTS \
    "wall_clock trip_count cpu_clock cpu_util user_clock system_clock thread_cpu_clock " \
    "thread_cpu_util process_cpu_clock process_cpu_util monotonic_clock monotonic_raw_clock " \
    "user_mode_time kernel_mode_time peak_rss current_peak_rss page_rss virtual_memory " \
    "num_major_page_faults num_minor_page_faults voluntary_context_switch " \
    "priority_context_switch num_io_in num_io_out read_bytes written_bytes read_char " \
    "written_char network_stats papi_array papi_vector"

#define CPU_METRIC_NAMES \
    "all none frequency load memory ctx_switches page_faults cpu_time page_rss virt_mem peak_rss " \
    "user_time kernel_time"

#define GPU_METRIC_NAMES \
    "all none busy temp power mem_usage vcn_activity jpeg_activity sdma_usage gfx_clock " \
    "mem_clock clocks energy xgmi pcie"

#define DEFAULT_DOMAINS "hip_runtime_api,marker_api,kernel_dispatch,memory_copy,scratch_memory"
#define WORKING_DOMAINS \
    "hip_runtime_api marker_api kernel_dispatch memory_copy scratch_memory hip_api " \
    "hip_compiler_api hsa_api hsa_core_api hsa_amd_ext_api hsa_image_ext_api " \
    "hsa_finalize_ext_api rccl_api memory_allocation"
#define DOMAINS \
    "none hip_runtime_api marker_api kernel_dispatch memory_copy scratch_memory hip_api " \
    "hip_compiler_api hsa_api hsa_core_api hsa_amd_ext_api hsa_image_ext_api " \
    "hsa_finalize_ext_api rccl_api rocdecode_api rocjpeg_api page_migration kfd_events " \
    "hipfile_api rocshmem_api memory_allocation ompt"
#define DOMAIN_SHORTCUTS \
    "hip=hip_runtime_api hip_runtime=hip_runtime_api hip_compiler=hip_compiler_api hsa=hsa_api " \
    "kernel=kernel_dispatch kernels=kernel_dispatch memory=memory_copy mem=memory_copy " \
    "scratch=scratch_memory marker=marker_api roctx=marker_api rccl=rccl_api"
