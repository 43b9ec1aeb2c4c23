#include "export/otf2/roles.h"

#include <fnmatch.h>

#include "base/text.h"

/* The first rule with a pattern that fits the name, in any case, applies. */
struct rule {
    const char *patterns;
    OTF2_RegionRole role;
    OTF2_CollectiveOp operation;
};

#define ROLE(patterns, role) \
    { \
        patterns, OTF2_REGION_ROLE_##role, OTF2_COLLECTIVE_OP_CREATE_HANDLE \
    }
#define COLLECTIVE(patterns, role, operation) \
    { \
        patterns, OTF2_REGION_ROLE_##role, OTF2_COLLECTIVE_OP_##operation \
    }

static const struct rule rank_rules[] = {
    ROLE("MPI_File_*read* MPI_File_*write* MPI_File_sync", FILE_IO),
    ROLE("MPI_File_*", FILE_IO_METADATA),
    COLLECTIVE("*_free", FUNCTION, DESTROY_HANDLE),
    COLLECTIVE("*barrier* shmem_sync*", BARRIER, BARRIER),
    COLLECTIVE("*bcast* *broadcast*", COLL_ONE2ALL, BCAST),
    COLLECTIVE("*allgatherv* shmem_collect*", COLL_ALL2ALL, ALLGATHERV),
    COLLECTIVE("*allgather* shmem_fcollect*", COLL_ALL2ALL, ALLGATHER),
    COLLECTIVE("*alltoallv*", COLL_ALL2ALL, ALLTOALLV),
    COLLECTIVE("*alltoallw*", COLL_ALL2ALL, ALLTOALLW),
    COLLECTIVE("*alltoall*", COLL_ALL2ALL, ALLTOALL),
    COLLECTIVE("*allreduce* *_to_all", COLL_ALL2ALL, ALLREDUCE),
    COLLECTIVE("*reduce_scatter_block*", COLL_ALL2ALL, REDUCE_SCATTER_BLOCK),
    COLLECTIVE("*reduce_scatter*", COLL_ALL2ALL, REDUCE_SCATTER),
    COLLECTIVE("*reduce*", COLL_ALL2ONE, REDUCE),
    COLLECTIVE("*gatherv*", COLL_ALL2ONE, GATHERV),
    COLLECTIVE("*gather*", COLL_ALL2ONE, GATHER),
    COLLECTIVE("*scatterv*", COLL_ONE2ALL, SCATTERV),
    COLLECTIVE("*scatter*", COLL_ONE2ALL, SCATTER),
    COLLECTIVE("*exscan*", COLL_OTHER, EXSCAN),
    COLLECTIVE("*scan*", COLL_OTHER, SCAN),
    ROLE("*send* *recv* *probe MPI_Wait* MPI_Test* MPI_Start*", POINT2POINT),
    ROLE("*put* *get *get_c shmem_*get* shmem_*_[pg] *accumulate* *fetch* *swap* *atomic*", RMA),
    ROLE("*", FUNCTION),
};

static const struct rule thread_rules[] = {
    ROLE("ompt_parallel* ompt_teams* ompt_implicit_task*", PARALLEL),
    ROLE("ompt_implicit_barrier*", IMPLICIT_BARRIER),
    ROLE("ompt_barrier* pthread_barrier*", BARRIER),
    ROLE("ompt_loop*", LOOP),
    ROLE("ompt_sections*", SECTIONS),
    ROLE("ompt_single*", SINGLE),
    ROLE("ompt_workshare* ompt_distribute*", WORKSHARE),
    ROLE("ompt_taskloop*", TASK_CREATE),
    ROLE("ompt_taskwait* ompt_taskgroup*", TASK_WAIT),
    ROLE("ompt_task*", TASK),
    ROLE("ompt_critical*", CRITICAL),
    ROLE("ompt_ordered*", ORDERED),
    ROLE("ompt_atomic*", ATOMIC),
    ROLE("pthread_create*", THREAD_CREATE),
    ROLE("pthread_join*", THREAD_WAIT),
    ROLE("*", WRAPPER),
};

static bool fits(const char *patterns, const char *name)
{
    text_vec parts = text_split(patterns, " ");
    bool is_found = false;

    vec_each (pattern, &parts)
        is_found = is_found || !fnmatch(*pattern, name, FNM_CASEFOLD);
    text_vec_free(&parts);
    return is_found;
}

static struct otf2_role by_name(OTF2_Paradigm paradigm, const struct rule *rule, const char *name)
{
    while (strcmp(rule->patterns, "*") != 0 && !fits(rule->patterns, name))
        rule++;
    return (struct otf2_role){
        paradigm, rule->role, rule->operation,
        !fits("MPI_I[!n]* MPI_Ineighbor* MPI_Wait* MPI_Test* MPI_Start*", name)};
}

static OTF2_Paradigm gpu_paradigm(const struct run *run)
{
    vec_each (gpu, &run->gpus) {
        if (strcasestr(gpu->vendor, "nvidia"))
            return OTF2_PARADIGM_CUDA;
        if (strcasestr(gpu->vendor, "amd"))
            return OTF2_PARADIGM_HIP;
    }
    return OTF2_PARADIGM_UNKNOWN;
}

static struct otf2_role plain(OTF2_Paradigm paradigm, OTF2_RegionRole role)
{
    return (struct otf2_role){paradigm, role, OTF2_COLLECTIVE_OP_CREATE_HANDLE, true};
}

struct otf2_role otf2_role_of(const struct run *run, const struct label *label)
{
    switch (label->category) {
    case CATEGORY_MPI:
        return by_name(OTF2_PARADIGM_MPI, rank_rules, label->name);
    case CATEGORY_SHMEM:
        return by_name(OTF2_PARADIGM_SHMEM, rank_rules, label->name);
    case CATEGORY_OPENMP:
        return by_name(OTF2_PARADIGM_OPENMP, thread_rules, label->name);
    case CATEGORY_PTHREAD:
        return by_name(OTF2_PARADIGM_PTHREAD, thread_rules, label->name);
    case CATEGORY_KOKKOS:
        return plain(OTF2_PARADIGM_KOKKOS, OTF2_REGION_ROLE_CODE);
    case CATEGORY_UCX:
        return plain(OTF2_PARADIGM_NONE, OTF2_REGION_ROLE_WRAPPER);
    case CATEGORY_HOST:
        return plain(OTF2_PARADIGM_COMPILER, label->site && label->site->kind == PROBE_SITE_LOOP
                                                 ? OTF2_REGION_ROLE_LOOP
                                                 : OTF2_REGION_ROLE_FUNCTION);
    case CATEGORY_GPU_API:
    case CATEGORY_GPU_DRIVER_API:
    case CATEGORY_COLLECTIVE:
        return plain(gpu_paradigm(run), OTF2_REGION_ROLE_WRAPPER);
    case CATEGORY_GPU_KERNEL:
        return plain(gpu_paradigm(run), OTF2_REGION_ROLE_FUNCTION);
    case CATEGORY_GPU_COPY:
        return plain(gpu_paradigm(run), OTF2_REGION_ROLE_DATA_TRANSFER);
    case CATEGORY_GPU_ALLOCATION:
    case CATEGORY_GPU_SCRATCH:
        return plain(gpu_paradigm(run), OTF2_REGION_ROLE_ARTIFICIAL);
    default:
        return plain(OTF2_PARADIGM_USER, OTF2_REGION_ROLE_CODE);
    }
}
