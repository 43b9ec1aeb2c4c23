/* The variables by which MPI, Slurm and torchrun tell a process its place in a job. */
#pragma once

#include "runtime/environment.h"

/* In a list of counts, the first that is set stands. The identity is the same on every node. */
struct launcher_kind {
    const char *sign; /* if not NULL, the rank means nothing without it */
    const char *rank, *rank_count[2], *count_on_node[3], *identity[3];
};

static inline int launcher_number(char *const environment[], const char *variable)
{
    const char *text = variable ? environment_find(environment, variable) : NULL, *at = text;
    int64_t number = 0;

    for (; at && *at >= '0' && *at <= '9' && number < INT32_MAX; at++)
        number = 10 * number + (*at - '0');
    return at != text && number < INT32_MAX ? (int)number : -1;
}

/* NULL outside a job. */
static inline const struct launcher_kind *launcher_kind_of(char *const environment[])
{
    /* The innermost comes first: mpirun and torchrun often run inside a Slurm step. */
    static const struct launcher_kind kinds[] = {
        {"TORCHELASTIC_RUN_ID",
         "RANK",
         {"WORLD_SIZE"},
         {"LOCAL_WORLD_SIZE"},
         {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"}},
        {NULL,
         "OMPI_COMM_WORLD_RANK",
         {"OMPI_COMM_WORLD_SIZE"},
         {"OMPI_COMM_WORLD_LOCAL_SIZE"},
         {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
        {"PMIX_NAMESPACE",
         "PMIX_RANK",
         {"PMI_SIZE", "SLURM_STEP_NUM_TASKS"},
         {"PALS_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"},
         {"PMIX_NAMESPACE"}},
        {NULL,
         "PMI_RANK",
         {"PMI_SIZE"},
         {"MPI_LOCALNRANKS", "PMI_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE"},
         {"PMI_KVSNAME", "PMI_JOBID", "PALS_APID"}},
        {"SLURM_STEP_ID",
         "SLURM_PROCID",
         {"SLURM_STEP_NUM_TASKS"},
         {"SLURM_STEP_TASKS_PER_NODE"},
         {"SLURM_STEP_ID"}},
    };

    for (const struct launcher_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++)
        if (launcher_number(environment, kind->rank) >= 0 &&
            (!kind->sign || environment_find(environment, kind->sign)))
            return kind;
    return NULL;
}

struct job_place {
    int32_t rank;        /* -1 if there is none */
    uint32_t rank_count; /* 0 if it is not known */
};

static inline struct job_place launcher_place_of(char *const environment[])
{
    const struct launcher_kind *kind = launcher_kind_of(environment);
    int count = 0;

    if (!kind)
        return (struct job_place){-1, 0};
    for (size_t i = 0; i < ARRAY_SIZE(kind->rank_count) && count <= 0; i++)
        count = launcher_number(environment, kind->rank_count[i]);
    return (struct job_place){launcher_number(environment, kind->rank), (uint32_t)MAX(count, 0)};
}
