/*
 * Ranks pass a number around a ring, both ways, and write the true time around each call to
 * times-RANK. Rank 1 may then abort the job or be killed.
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 20
#define PAUSE_US 10000

static long long now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static int pass_around(int rank, int size, FILE *times)
{
    int token = rank;

    for (int round = 0; round < ROUNDS; round++) {
        int step = round % 2 ? 1 : size - 1;

        /* Each rank is the late one in turn, so that quick messages go both ways. */
        if (round % size == rank)
            usleep(PAUSE_US);

        long long before = now_ns();
        MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + step) % size, 0,
                             (rank + size - step) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        fprintf(times, "%lld %lld\n", before, now_ns());
        token += round * rank;
    }
    return token;
}

int main(int argc, char **argv)
{
    const char *fate = argc > 1 ? argv[1] : "";
    char path[32];
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    snprintf(path, sizeof(path), "times-%d", rank);

    FILE *times = fopen(path, "w");
    if (!times)
        return 99;
    if (rank == 0)
        dprintf(STDOUT_FILENO, "%d ranks\n", size);

    int token = pass_around(rank, size, times);
    fclose(times);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1 && !strcmp(fate, "abort"))
        MPI_Abort(MPI_COMM_WORLD, 7);
    if (rank == 1 && !strcmp(fate, "kill"))
        raise(SIGKILL);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("token %d\n", token);
    /* Over TCP, MPICH 4.0 can hang if one rank finalises while another is still in a call. */
    usleep(100000);
    return MPI_Finalize();
}
