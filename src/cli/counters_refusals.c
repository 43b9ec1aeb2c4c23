#include "cli/counters_refusals.h"

#include <stddef.h>

#define NEEDS_AMD(what) "Sonde has no " what ", so use ROCm's own rocprofv3"

const struct refusal counters_refusals[] = {
    {"-i --input", "give its counters with --pmc or --spm, and make a run for each job"},
    {"-E --extra-counters", "put the formulas in a group file, for sonde stat -g FILE"},
    {"--output-config", "sonde run --export-config writes the settings"},
    {"--log-level", "set SONDE_VERBOSE to -1, 1 or 2"},
    {"--echo", "SONDE_VERBOSE=1 prints the settings that the flags stand for"},
    {"--doctor", "use sonde doctor"},
    {"--stats -S --summary -D --summary-per-domain --summary-groups",
     "a summary is always printed, and sonde report has the whole tables"},
    {"--summary-output-file", "use sonde report -o FILE afterwards"},
    {"-u --summary-units", "sonde report --format json gives every time in seconds"},
    {"--hip-graph-trace", "--hip-trace --kernel-trace shows a graph's launch and its kernels"},
    {"--hip-event-trace", "--hip-trace shows the calls that record and wait for events"},
    {"--kfd-trace --kfd-page-migration-trace --kfd-page-mapping-trace --kfd-queue-trace "
     "--kfd-dropped-events-trace",
     NEEDS_AMD("tracing of the driver's events")},
    {"--ompt-trace --kokkos-trace --rocdecode-trace --rocjpeg-trace --rocshmem-trace "
     "--hipfile-trace",
     "--runtime-trace shows the GPU work that this library starts"},
    {"--replay-mode --kernel-replay-beta-enabled",
     "nothing is replayed, so make a run for each set of counters"},
    {"--pc-sampling-beta-enabled --pc-sampling-unit --pc-sampling-method --pc-sampling-interval",
     NEEDS_AMD("PC sampling of GPUs")},
    {"--advanced-thread-trace --att --att-no-intercept --att-library-path --att-target-cu "
     "--att-simd-select --att-consecutive-kernels --att-buffer-size --att-resource-mode "
     "--att-shader-engine-mask --att-gpu-index --att-perfcounters --att-perfcounter-ctrl "
     "--att-perfcounter-target-only --att-activity --att-serialize-all --att-no-detail",
     NEEDS_AMD("thread trace")},
    {"-M --mangled-kernels", "names are demangled; c++filt gives the same from a mangled one"},
    {"-T --truncate-kernels", "--output-format json has truncated_kernel_name"},
    {"--kernel-rename", "with --marker-trace, rocpd's view kernels has each kernel's region"},
    {"--kernel-include-regex --kernel-exclude-regex --kernel-iteration-range",
     "every kernel is counted, so choose among them in the results"},
    {"--profile-mpi-ranks", "set SONDE_RANK_FILTER_OUTPUT to the ranks"},
    {"--mpi-world-rank-variable --mpi-world-size-variable",
     "set SONDE_RANK_FILTER_ID to the variable that holds the rank"},
    {"-P --collection-period --collection-period-unit",
     "set SONDE_TRACE_PERIODS to DELAY:DURATION:REPEATS, in seconds"},
    {"--selected-regions --selected-regions-ref-count",
     "set SONDE_INIT_ENABLED=false to start paused"},
    {"--group-by-queue", "set SONDE_ROCM_GROUP_BY_QUEUE=true"},
    {"--perfetto-backend --perfetto-buffer-size --perfetto-buffer-fill-policy "
     "--perfetto-shmem-size-hint",
     "the trace is written whole after the run, and sonde export --from --to writes a part"},
    {"--preload --suppress-marker-preload", "set LD_PRELOAD, which is kept"},
    {"--rocm-root --sdk-soversion --sdk-version --readlink --realpath",
     "set ROCM_PATH, or put the SDK's folder in LD_LIBRARY_PATH"},
    {"-A --agent-index", "--output-format json has each agent's number and PCI address"},
    {"--benchmark-mode", "sonde report shows the overhead"},
    {"--disable-signal-handlers --process-sync",
     "drop it, since the results are written outside the program, however that ends"},
    {"--minimum-output-data", "drop it, since processes that use no GPU get no file of their own"},
    {"-p --pid --attach --attach-duration-msec --attach-children --attach-sync-output",
     "start the program under this command, after --"},
    {NULL, NULL},
};
