// `empty N` prints microseconds a launch; `long` prints one kernel's seconds by CUDA events.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

static const long WARM_UP = 5000;

__global__ void empty()
{
}

__global__ void spin(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        ;
}

static double launch_empty(long count)
{
    auto began = std::chrono::steady_clock::now();

    for (long i = 0; i < count; i++)
        empty<<<1, 32>>>();
    cudaDeviceSynchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

static double time_long_kernel()
{
    cudaFuncAttributes loads_it;
    cudaEvent_t start, end;
    float ms;

    cudaFuncGetAttributes(&loads_it, spin);
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    cudaEventRecord(start);
    spin<<<1, 1>>>(1000000000);
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    cudaEventElapsedTime(&ms, start, end);
    return ms / 1e3;
}

int main(int, char **argv)
{
    launch_empty(WARM_UP);
    if (!strcmp(argv[1], "long")) {
        printf("%f\n", time_long_kernel());
    } else {
        long count = atol(argv[2]) - WARM_UP;

        printf("%f\n", launch_empty(count) * 1e6 / count);
    }
    return cudaGetLastError() != cudaSuccess;
}
