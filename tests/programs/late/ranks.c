/* ranks allreduce|halo LATE, on two ranks: prints the true gain and each rank's computing. */
#include <mpi.h>

#include "steps.h"

#define RANKS 2
#define CELLS 100

static void take_steps(void (*meet)(int rank))
{
    double own[STEPS], took[RANKS][STEPS];
    int rank = 0;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int at = 0; at < STEPS; at++) {
        own[at] = step(rank == strtol(arguments[0], NULL, 10));
        meet(rank);
    }
    MPI_Allgather(own, STEPS, MPI_DOUBLE, took, STEPS, MPI_DOUBLE, MPI_COMM_WORLD);
    MPI_Finalize();
    if (rank)
        return;
    printf("%f", gain_of(took, RANKS));
    for (int other = 0; other < RANKS; other++) {
        double computing = 0;

        for (int at = 0; at < STEPS; at++)
            computing += took[other][at];
        printf(" %f", computing);
    }
    printf("\n");
}

static void add_up(int rank)
{
    int sum = 0;

    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void swap_cells(int rank)
{
    static double out[CELLS], in[CELLS];
    MPI_Request requests[2];
    MPI_Status statuses[2];

    MPI_Irecv(in, CELLS, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, rank ? CELLS : CELLS / 2, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
}

static void allreduce(void)
{
    take_steps(add_up);
}

static void halo(void)
{
    take_steps(swap_cells);
}

MAIN(MODE(allreduce), MODE(halo))
