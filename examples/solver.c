/*
 * An MPI and OpenMP solver that does not scale: its refined cells cost the most, and they lie side
 * by side. With --mixed they are spread over the mesh, and so over the ranks and threads.
 */
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define CELLS 4096
#define STEPS 50

static double cells[CELLS];

static __attribute__((noinline)) double iterate(double value, int rounds)
{
    for (int round = 0; round < rounds; round++)
        value = sqrt(value + 2);
    return value;
}

static __attribute__((noinline)) double refine(double value)
{
    for (int round = 0; round < 2000; round++)
        value = sqrt(value * 0.5 + 3);
    return value;
}

static bool is_refined(int cell, bool is_mixed)
{
    return is_mixed ? cell % 4 == 0 : cell >= CELLS * 3 / 4;
}

int main(int argc, char **argv)
{
    bool is_mixed = argc > 1 && strcmp(argv[1], "--mixed") == 0;
    int rank, ranks, threading;
    double sum = 0;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int step = 0; step < STEPS; step++) {
        sum = 0;
#pragma omp parallel for reduction(+ : sum)
        for (int cell = CELLS * rank / ranks; cell < CELLS * (rank + 1) / ranks; cell++) {
            cells[cell] = iterate(cells[cell], 400);
            if (is_refined(cell, is_mixed))
                cells[cell] = refine(cells[cell]);
            sum += cells[cell];
        }
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("sum after %d steps: %.1f\n", STEPS, sum);
    MPI_Finalize();
    return 0;
}
