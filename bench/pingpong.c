/*
 * Prints the nanoseconds of one MPI call in an exchange of 8 bytes. Two ranks play ping-pong; one
 * alone sends to itself, where no other rank's time can hide a profiler's.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define BATCHES 201

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    double value = 0, seconds[BATCHES];
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    long trips = strtol(argv[1], NULL, 10) / BATCHES;
    int peer = size - 1 - rank;
    for (int batch = 0; batch < BATCHES; batch++) {
        double began = MPI_Wtime();

        for (long i = 0; i < trips; i++) {
            if (rank == 0)
                MPI_Send(&value, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
            MPI_Recv(&value, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            if (rank == 1)
                MPI_Send(&value, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
        }
        seconds[batch] = MPI_Wtime() - began;
    }
    qsort(seconds, BATCHES, sizeof(*seconds), compare);
    if (rank == 0)
        printf("%f\n", seconds[BATCHES / 2] * 1e9 / (double)(trips * 2 * size));
    return MPI_Finalize();
}
