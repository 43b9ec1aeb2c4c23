/* Every rank exchanges a message with each neighbour in a ring, in each step. Rank 1 is late. */
#include <mpi.h>
#include <unistd.h>

#define STEPS 10

int main(int count, char **words)
{
    int rank, size, sum, out[4] = {0}, in[2][4];

    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < STEPS; step++) {
        MPI_Request requests[3];
        MPI_Status statuses[3];

        usleep(rank == 1 ? 5000 : 1000);
        MPI_Irecv(in[0], 4, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(in[1], 4, MPI_INT, (rank + 1) % size, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[1]);
        MPI_Isend(out, 3, MPI_INT, (rank + 1) % size, 1, MPI_COMM_WORLD, &requests[2]);
        MPI_Send(out, 1, MPI_INT, (rank + size - 1) % size, 2, MPI_COMM_WORLD);
        MPI_Waitall(3, requests, statuses);
    }
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    /* Over TCP, MPICH 4.0 can hang if one rank finalises while another is still in a call. */
    usleep(100000);
    return MPI_Finalize();
}
