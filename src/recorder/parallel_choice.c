#include "recorder/parallel_choice.h"

#include <string.h>

#include "base/error.h"
#include "recorder/collection.h"

static const struct {
    enum setting_id setting;
    const char *category;
} sources[PARALLEL_SOURCE_COUNT] = {
    [PARALLEL_MPI] = {SETTING_USE_MPIP, "mpi"},
    [PARALLEL_OPENMP] = {SETTING_USE_OMPT, "ompt"},
    [PARALLEL_KOKKOS] = {SETTING_USE_KOKKOSP, "kokkos"},
    [PARALLEL_SHMEM] = {SETTING_USE_OPENSHMEM, "shmem"},
    [PARALLEL_UCX] = {SETTING_USE_UCX, "ucx"},
    [PARALLEL_LOCK_WAITS] = {SETTING_TRACE_LOCK_WAITS, "pthread"},
    [PARALLEL_MUTEXES] = {SETTING_TRACE_THREAD_LOCKS, "pthread"},
    [PARALLEL_RW_LOCKS] = {SETTING_TRACE_THREAD_RW_LOCKS, "pthread"},
    [PARALLEL_SPIN_LOCKS] = {SETTING_TRACE_THREAD_SPIN_LOCKS, "pthread"},
    [PARALLEL_BARRIERS] = {SETTING_TRACE_THREAD_BARRIERS, "pthread"},
    [PARALLEL_JOINS] = {SETTING_TRACE_THREAD_JOIN, "pthread"},
};

static int copy_text(const struct settings *settings, enum setting_id id, char *to, size_t room)
{
    const char *text = setting_text(settings, id);
    size_t size = strlen(text) + 1;

    if (size > room)
        return error_set(E2BIG, "%s is longer than %zu bytes; shorten it",
                         settings->values[id].origin, room - 1);
    memcpy(to, text, size);
    return 0;
}

int parallel_choice_resolve(const struct settings *settings, struct wire_parallel *parallel)
{
    *parallel = (struct wire_parallel){
        .kokkos_name_length_max =
            (uint32_t)setting_number(settings, SETTING_KOKKOSP_NAME_LENGTH_MAX),
        .kokkos_deep_copy = setting_is_on(settings, SETTING_KOKKOSP_DEEP_COPY),
        .kokkos_kernel_logger = setting_is_on(settings, SETTING_KOKKOSP_KERNEL_LOGGER),
    };
    for (enum parallel_source source = 0; source < PARALLEL_SOURCE_COUNT; source++)
        if (setting_is_on(settings, sources[source].setting) &&
            !collection_leaves_out(settings, sources[source].category))
            parallel->sources |= 1U << source;

    int status = copy_text(settings, SETTING_KOKKOSP_PREFIX, parallel->kokkos_prefix,
                           sizeof(parallel->kokkos_prefix));
    if (!status)
        status = copy_text(settings, SETTING_SHMEM_PERMIT_LIST, parallel->shmem_permit_list,
                           sizeof(parallel->shmem_permit_list));
    if (!status)
        status = copy_text(settings, SETTING_SHMEM_REJECT_LIST, parallel->shmem_reject_list,
                           sizeof(parallel->shmem_reject_list));
    return status;
}
