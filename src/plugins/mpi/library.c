/* Finds out which MPI the program has. */
#include "plugins/mpi/library.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "runtime/unseen.h"

struct library mpi;
_Atomic bool library_is_locked;

/* Not a pthread mutex, which would be traced as the program's. */
void library_lock_slowly(void)
{
    while (atomic_exchange_explicit(&library_is_locked, true, memory_order_acquire))
        sched_yield();
}

/* The executable comes first, since it may hold the copy of a variable that everyone uses. */
static void *find(const char *name, const void *init)
{
    void *found = dlsym(RTLD_DEFAULT, name);

    return found ? found : unseen_find_near(name, init);
}

static bool is_open_mpi(const void *init)
{
    mpi.abi = (struct abi)ABI_OF_OPEN_MPI;
    mpi.abi.world = (mpi_word)find("ompi_mpi_comm_world", init);
    mpi.abi.self = (mpi_word)find("ompi_mpi_comm_self", init);
    mpi.abi.comm_null = (mpi_word)find("ompi_mpi_comm_null", init);
    mpi.abi.no_op = (mpi_word)find("ompi_mpi_op_no_op", init);
    return mpi.abi.world && mpi.abi.self && mpi.abi.comm_null;
}

static bool is_mpich(const void *init)
{
    static char text[ABI_MOST_VERSION_TEXT];
    int (*get_version)(char *, int *) = find("PMPI_Get_library_version", init);
    int length;

    mpi.abi = (struct abi)ABI_OF_MPICH;
    return get_version && !get_version(text, &length) &&
           (strstr(text, "MPICH") || strstr(text, "MVAPICH") || strstr(text, "Intel(R) MPI"));
}

/* These put another ABI in front of an MPI that we know. */
static bool is_translator(const char *path)
{
    const char *name = strrchr(path, '/');

    name = name ? name : path;
    return strstr(name, "mpi_abi") || strstr(name, "mpitrampoline") || strstr(name, "wi4mpi");
}

static bool has_queries(const void *init)
{
    bool has_all = true;

#define FIND(Name, ...) has_all &= (mpi.Name = find("PMPI_" #Name, init)) != NULL;
    MPI_QUERIES(FIND)
#undef FIND
    return has_all;
}

bool library_open(const void *init)
{
    Dl_info place = {.dli_fname = "the program's MPI"};
    int is_initialized = 0, level = 0;

    dladdr(init, &place);
    /* A library of stubs may stand in front of an MPI that was never started. */
    bool is_known = !is_translator(place.dli_fname) && has_queries(init) &&
                    !mpi.Initialized(&is_initialized) && is_initialized &&
                    (is_open_mpi(init) || is_mpich(init));
    dlerror();
    if (!is_known) {
        char why[512];

        snprintf(why, sizeof(why), "%s has neither Open MPI's ABI nor MPICH's", place.dli_fname);
        mpi.runtime->note(false, "MPI calls", why,
                          "run with Open MPI, or an MPI of the MPICH family");
        return false;
    }
    mpi.Query_thread(&level);
    mpi.has_threads = level == ABI_THREAD_MULTIPLE;
    /* Modules loaded since the start may test for the functions of a later MPI. */
    unseen_clear_weak_references();
    return true;
}

__attribute__((constructor)) static void start(void)
{
    unseen_clear_weak_references();
}
