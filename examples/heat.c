/* Heat spreading over a plate, with named regions. One of its loops runs the wrong way round. */
#include <math.h>
#include <sonde.h>
#include <stdio.h>

#define SIZE 1024
#define STEPS 100

static double plates[2][SIZE][SIZE];

static __attribute__((noinline)) void relax(double (*from)[SIZE], double (*to)[SIZE])
{
    for (int row = 1; row < SIZE - 1; row++)
        for (int column = 1; column < SIZE - 1; column++)
            to[row][column] = (from[row - 1][column] + from[row + 1][column] +
                               from[row][column - 1] + from[row][column + 1]) /
                              4;
}

/* Walks down the columns, so nearly every access misses the cache. */
static __attribute__((noinline)) double residual(double (*before)[SIZE], double (*after)[SIZE])
{
    double sum = 0;

    for (int column = 0; column < SIZE; column++)
        for (int row = 0; row < SIZE; row++)
            sum += fabs(after[row][column] - before[row][column]);
    return sum;
}

int main(void)
{
    double change = 0;

    for (int column = 0; column < SIZE; column++)
        plates[0][0][column] = plates[1][0][column] = 100;
    for (int step = 0; step < STEPS; step++) {
        SONDE_BEGIN("update");
        relax(plates[step % 2], plates[1 - step % 2]);
        SONDE_END();

        SONDE_BEGIN("check convergence");
        change = residual(plates[step % 2], plates[1 - step % 2]);
        SONDE_END();
        sonde_counter("residual", change);
    }
    printf("residual after %d steps: %.3f\n", STEPS, change);
    return 0;
}
