/* Links a team by whichever MPI library fits the launcher. It is loaded only when there is one. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/team.h"
#include "base/progress.h"
#include "base/text.h"

/* MPI counts in ints. */
#define LARGEST_MESSAGE (1024 * MIB)
#define MPICH_WORLD 0x44000000
#define MPICH_BYTE 0x4c00010d

enum abi { OPEN_MPI = 1, MPICH = 2 };

/* The innermost kind comes first: mpirun often runs inside a Slurm step. */
static const struct launcher {
    const char *rank, *size;
    unsigned abis;
    const char *lack; /* why there is no team, if none of its libraries loads */
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", OPEN_MPI,
     "Open MPI's library did not load; add the folder of libmpi.so.40 to LD_LIBRARY_PATH"},
    {"PMI_RANK", "PMI_SIZE", MPICH,
     "MPICH's library did not load; add the folder of libmpi.so.12 to LD_LIBRARY_PATH"},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", OPEN_MPI | MPICH,
     "no MPI library loaded; add the folder of libmpi.so to LD_LIBRARY_PATH"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", 0,
     "srun offers no MPI; give it --mpi=pmix or --mpi=pmi2"},
};

static const struct library {
    const char *name;
    enum abi abi;
} libraries[] = {{"libmpi.so.40", OPEN_MPI},
                 {"libmpi.so.20", OPEN_MPI},
                 {"libmpi.so.12", MPICH},
                 {"libmpi_cray.so.12", MPICH},
                 {"libmpich.so.12", MPICH}};

/* A handle is a pointer to Open MPI and an int to MPICH. Either travels in one register. */
static struct {
    int (*init)(int *argc, char ***argv), (*finalize)(void);
    int (*rank)(uintptr_t communicator, int *rank), (*size)(uintptr_t communicator, int *size);
    int (*send)(const void *data, int count, uintptr_t type, int to, int tag,
                uintptr_t communicator);
    int (*receive)(void *data, int count, uintptr_t type, int from, int tag, uintptr_t communicator,
                   void *status);
    uintptr_t world, byte;
} mpi;

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    double number;

    return text && text_to_number(text, &number) && number >= 0 && number < INT32_MAX ? (long)number
                                                                                      : -1;
}

static bool parent_has_same(const char *variable)
{
    char *path = must_format("/proc/%d/environ", getppid());
    char *ours = must_format("%s=%s", variable, getenv(variable)), *entry = NULL;
    FILE *file = fopen(path, "re");
    bool has = false;

    for (size_t size = 0; file && !has && getdelim(&entry, &size, 0, file) > 0;)
        has = !strcmp(entry, ours);
    if (file)
        fclose(file);
    free(entry);
    free(ours);
    free(path);
    return has;
}

static bool names_us(const char *command)
{
    return !strcmp(basename(command), program_invocation_short_name);
}

/*
 * What a rank starts inherits its variables, but the other ranks need not be starting the same, and
 * MPI_Init would wait for them for ever. A shell may also exec its last command: bash then names it
 * in $_, and Open MPI tells what it had started.
 */
static bool was_launched_directly(const struct launcher *launcher)
{
    const char *by_shell = getenv("_"), *by_open_mpi = getenv("OMPI_COMMAND");

    if (launcher->abis == OPEN_MPI &&
        ((by_open_mpi && !names_us(by_open_mpi)) || number_in("OMPI_NUM_APP_CTX") > 1))
        return false;
    return !(by_shell && names_us(by_shell)) &&
           !(parent_has_same(launcher->rank) && parent_has_same(launcher->size));
}

static bool load(const struct library *library)
{
    /* Open MPI's components look for its symbols among the global ones. */
    void *handle = dlopen(library->name, RTLD_NOW | RTLD_GLOBAL);

    if (!handle)
        return false;

    void *world = dlsym(handle, "ompi_mpi_comm_world");
    mpi.init = dlsym(handle, "MPI_Init");
    mpi.finalize = dlsym(handle, "MPI_Finalize");
    mpi.rank = dlsym(handle, "MPI_Comm_rank");
    mpi.size = dlsym(handle, "MPI_Comm_size");
    mpi.send = dlsym(handle, "MPI_Send");
    mpi.receive = dlsym(handle, "MPI_Recv");
    mpi.world = world ? (uintptr_t)world : MPICH_WORLD;
    mpi.byte = world ? (uintptr_t)dlsym(handle, "ompi_mpi_byte") : MPICH_BYTE;
    if ((world ? OPEN_MPI : MPICH) == library->abi && mpi.init && mpi.finalize && mpi.rank &&
        mpi.size && mpi.send && mpi.receive && mpi.byte)
        return true;
    dlclose(handle);
    return false;
}

static bool load_any(unsigned abis)
{
    for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
        if (libraries[i].abi & abis && load(&libraries[i]))
            return true;
    return false;
}

/* MPI's default is to end the job on an error, so there is none to handle. */
static void send_to(uint32_t to, const void *data, size_t size)
{
    for (size_t at = 0; at < size; at += LARGEST_MESSAGE)
        mpi.send((const char *)data + at, (int)MIN(size - at, LARGEST_MESSAGE), mpi.byte, (int)to,
                 0, mpi.world);
}

static void receive_from(uint32_t from, void *data, size_t size)
{
    uint64_t status[8]; /* larger than either library's */

    for (size_t at = 0; at < size; at += LARGEST_MESSAGE)
        mpi.receive((char *)data + at, (int)MIN(size - at, LARGEST_MESSAGE), mpi.byte, (int)from, 0,
                    mpi.world, status);
}

static void finalize(void)
{
    mpi.finalize();
}

void team_join_by_mpi(void)
{
    const struct launcher *launcher = launchers, *end = launchers + ARRAY_SIZE(launchers);
    int rank = 0, size = 0;

    while (launcher < end && (number_in(launcher->rank) < 0 || number_in(launcher->size) < 0))
        launcher++;
    if (launcher == end || number_in(launcher->size) < 2 || !was_launched_directly(launcher))
        return;

    struct team_link link = {(uint32_t)number_in(launcher->rank),
                             (uint32_t)number_in(launcher->size), send_to, receive_from, NULL};
    if (load_any(launcher->abis)) {
        mpi.init(NULL, NULL);
        mpi.rank(mpi.world, &rank);
        mpi.size(mpi.world, &size);
        link.close = finalize;
    }

    bool is_linked = (uint32_t)size == link.size;
    link.member = is_linked ? (uint32_t)rank : link.member;
    team_join(&link);
    if (!is_linked)
        team_give_up(size ? "the MPI library does not fit the launcher; put the folder of the "
                            "launcher's own first in LD_LIBRARY_PATH"
                          : launcher->lack);
    if (link.member)
        progress_silence();
}
