// Marks kernels with LIKWID's macros, and never waits for them itself.
#include <likwid-marker.h>

static const size_t ELEMENTS = 1 << 27;

__global__ void copy(double *to, const double *from)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;

    to[i] = from[i];
}

int main()
{
    double *values;

    cudaMalloc(&values, 2 * ELEMENTS * sizeof(*values));
    NVMON_MARKER_INIT;
    for (int round = 0; round < 2; round++) {
        NVMON_MARKER_START("copies");
        for (int i = 0; i < 200; i++)
            copy<<<ELEMENTS / 256, 256>>>(values, values + ELEMENTS);
        NVMON_MARKER_STOP("copies");
    }
    NVMON_MARKER_CLOSE;
    return cudaGetLastError() != cudaSuccess;
}
