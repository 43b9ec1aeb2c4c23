#include "analysis/parallel/roles.h"

#include "base/text.h"

static enum role role_of_call(const char *name)
{
    if (text_has_word("MPI_Init MPI_Init_thread shmem_init shmem_init_thread start_pes", name))
        return ROLE_INIT;
    if (text_has_word("MPI_Finalize shmem_finalize", name))
        return ROLE_FINALIZE;
    return strcasestr(name, "probe") ? ROLE_PROBE : ROLE_CALL;
}

static enum role role_of(const struct label *label)
{
    switch (label->category) {
    case CATEGORY_MPI:
    case CATEGORY_SHMEM:
    case CATEGORY_UCX:
        return role_of_call(label->name);
    case CATEGORY_OPENMP:
        return text_starts_with(label->name, "ompt_implicit_task") ? ROLE_THREAD_WORK
                                                                   : ROLE_THREADING;
    case CATEGORY_PTHREAD:
        return strstr(label->name, "barrier") ? ROLE_THREADING : ROLE_NONE;
    case CATEGORY_USER:
    case CATEGORY_HOST:
    case CATEGORY_KOKKOS:
    case CATEGORY_PYTHON:
    case CATEGORY_GPU_MARKER:
        return ROLE_WORK;
    default:
        return ROLE_NONE;
    }
}

uint8_t *roles_of_labels(const struct run *run)
{
    uint8_t *roles = must_calloc(run->labels.count, sizeof(*roles));
    bool can_wait = false;

    for (size_t i = 1; i < run->labels.count; i++) {
        roles[i] = (uint8_t)role_of(&run->labels.items[i]);
        can_wait |= roles[i] > ROLE_WORK;
    }
    if (can_wait)
        return roles;
    free(roles);
    return NULL;
}
