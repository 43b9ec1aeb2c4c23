/* Ranks pass a token round a ring, and then end well or badly. */
#include <mpi.h>
#include <signal.h>

#include "../harness.h"

#define STEPS 10
#define TOKEN_INTS 4

static int rank, ranks;

KEEP void pass_token(int *token)
{
    MPI_Sendrecv_replace(token, TOKEN_INTS, MPI_INT, (rank + 1) % ranks, 0,
                         (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    token[0] += rank;
}

static int take_steps(void)
{
    int token[TOKEN_INTS] = {0};

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int step = 0; step < STEPS; step++)
        pass_token(token);
    return token[0];
}

static void finishes(void)
{
    int total = take_steps();

    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (!rank)
        printf("%d\n", total);
    MPI_Finalize();
}

/* Only rank 1 returns, once rank 0 has recorded its steps. Rank 0 waits for it in vain. */
static void desert(void)
{
    take_steps();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank != 1)
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void aborts(void)
{
    desert();
    MPI_Abort(MPI_COMM_WORLD, 42);
}

static void is_killed(void)
{
    desert();
    raise(SIGKILL);
}

static void keeps_waiting(void)
{
    MPI_Request request;
    int which;

    take_steps();
    if (rank)
        work(0.2);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Waitany(1, &request, &which, MPI_STATUS_IGNORE);
    MPI_Finalize();
}

MAIN(MODE(finishes), MODE(keeps_waiting), MODE(aborts), MODE(is_killed))
