// GPU work with known counts. Each argument, such as triad:250, is a region with that many
// launches, or milliseconds for `idle`. Prints the seconds that each took.
#include <cuda_fp16.h>
#include <mma.h>
#include <sonde.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

constexpr size_t ELEMENTS = 1 << 27, UPLOAD_BYTES = 1 << 26;
constexpr int BLOCKS = 10000, THREADS = 256, ROUNDS = 10000;

__device__ float fused(float a, float b, float c)
{
    return fmaf(a, b, c);
}

__device__ double fused(double a, double b, double c)
{
    return fma(a, b, c);
}

__device__ half2 fused(half2 a, half2 b, half2 c)
{
    return __hfma2(a, b, c);
}

// Two FMAs a round, which the compiler cannot fold.
template <typename T> __device__ void multiply_and_add(T *values)
{
    T x = values[0], y = values[1], a = values[2], b = values[3 + threadIdx.x];

#pragma unroll 100
    for (int i = 0; i < ROUNDS; i++) {
        a = fused(a, x, y);
        b = fused(b, x, y);
    }
    values[300 + threadIdx.x] = fused(a, b, x);
}

extern "C" __global__ void triad(double *a, const double *b, const double *c)
{
    size_t i = (size_t)blockIdx.x * THREADS + threadIdx.x;

    a[i] = b[i] + 3 * c[i];
}

extern "C" __global__ void singles(float *values)
{
    multiply_and_add(values);
}

extern "C" __global__ void doubles(double *values)
{
    multiply_and_add(values);
}

extern "C" __global__ void halves(half2 *values)
{
    multiply_and_add(values);
}

extern "C" __global__ void half_warps(float *values)
{
    multiply_and_add(values);
}

extern "C" __global__ void matrices(const half *in, float *out)
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, row_major> b;
    fragment<accumulator, 16, 16, 16, float> c;

    load_matrix_sync(a, in, 16);
    load_matrix_sync(b, in, 16);
    fill_fragment(c, 0);
    for (int i = 0; i < ROUNDS; i++)
        mma_sync(c, a, b, c);
    store_matrix_sync(out, c, 16, mem_row_major);
}

static void check(cudaError_t status)
{
    if (status) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        exit(99);
    }
}

// Every thread of a warp works out the same places, which the uniform data path does once.
extern "C" __global__ void uniform(float *values, unsigned place, int count)
{
    float sum = values[threadIdx.x];

    for (int i = 0; i < count; i++) {
        place = (place * 1664525 + blockIdx.x) ^ place >> 7;
        sum = fmaf(sum, sum, __uint_as_float(place));
    }
    values[THREADS + threadIdx.x] = sum;
}

static void launch(const std::string &step, double *memory, const void *pinned)
{
    if (step == "triad")
        triad<<<ELEMENTS / THREADS, THREADS>>>(memory, memory + ELEMENTS, memory + 2 * ELEMENTS);
    else if (step == "singles")
        singles<<<BLOCKS, THREADS>>>((float *)memory);
    else if (step == "doubles")
        doubles<<<BLOCKS, THREADS>>>(memory);
    else if (step == "halves")
        halves<<<BLOCKS, THREADS>>>((half2 *)memory);
    else if (step == "half_warps")
        half_warps<<<BLOCKS * THREADS / 32, 16>>>((float *)memory);
    else if (step == "matrices")
        matrices<<<BLOCKS, THREADS>>>((half *)memory, (float *)(memory + ELEMENTS));
    else if (step == "uniform")
        uniform<<<BLOCKS, THREADS>>>((float *)memory, 1, 10000);
    else if (step == "upload")
        check(cudaMemcpyAsync(memory, pinned, UPLOAD_BYTES, cudaMemcpyHostToDevice));
    else if (step == "idle")
        usleep(1000);
    else
        exit(98);
}

int main(int argc, char **argv)
{
    double *memory;
    void *pinned;

    // Otherwise a kernel's first launch would load it, inside the region.
    setenv("CUDA_MODULE_LOADING", "EAGER", 1);
    check(cudaMalloc(&memory, 3 * ELEMENTS * sizeof(double)));
    check(cudaMallocHost(&pinned, UPLOAD_BYTES));
    for (int i = 1; i < argc; i++) {
        std::string word = argv[i], step = word.substr(0, word.find(':'));
        int launches = std::stoi(word.substr(step.size() + 1));

        // No sample holds the work of two regions.
        usleep(5000);
        sonde_push(step.c_str());

        auto start = std::chrono::steady_clock::now();
        while (launches--)
            launch(step, memory, pinned);
        check(cudaGetLastError());
        check(cudaDeviceSynchronize());

        std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        sonde_pop();
        printf("%.6f\n", taken.count());
    }
}
