// GPU work with known counts. Prints what it did as `name value` lines.
#include <cuda_profiler_api.h>
#include <sonde.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

__global__ void tiny()
{
}

__global__ void hidden()
{
}

__global__ void spin(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        ;
}

template <typename T> __global__ void scale(T *values, T factor)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}

static void launch_tiny(int count, cudaStream_t stream = nullptr)
{
    for (int i = 0; i < count; i++)
        tiny<<<1, 32, 0, stream>>>();
    cudaStreamSynchronize(stream);
}

__attribute__((noinline)) static void prepare_on_cpu()
{
    auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
    while (std::chrono::steady_clock::now() < end)
        ;
}

// Three rounds of CPU work, then a copy in, 100 kernels on each of two streams, and a copy out.
static void rounds()
{
    std::vector<float> host(1 << 20);
    size_t bytes = host.size() * sizeof(float);
    cudaStream_t streams[2];
    float *device;

    cudaMalloc(&device, bytes);
    for (auto &stream : streams)
        cudaStreamCreate(&stream);
    for (int round = 0; round < 3; round++) {
        sonde_push("cpu part");
        prepare_on_cpu();
        sonde_pop();
        sonde_push("gpu part");
        cudaMemcpy(device, host.data(), bytes, cudaMemcpyHostToDevice);
        for (int i = 0; i < 100; i++) {
            scale<<<4096, 256, 0, streams[0]>>>(device, 1.0f);
            spin<<<1, 1, 0, streams[1]>>>(500000);
        }
        cudaDeviceSynchronize();
        cudaMemcpy(host.data(), device, bytes, cudaMemcpyDeviceToHost);
        sonde_pop();
    }
    cudaMemset(device, 0, bytes);
    cudaDeviceSynchronize();
}

static void timed()
{
    cudaEvent_t start, end;
    float ms;

    cudaEventCreate(&start);
    cudaEventCreate(&end);
    launch_tiny(1);
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, spin);
    cudaEventRecord(start);
    spin<<<1, 1>>>(1000000000);
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    cudaEventElapsedTime(&ms, start, end);
    printf("spin %f\n", ms / 1000);
}

static void graph()
{
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t runnable;

    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < 5; i++)
        tiny<<<1, 32, 0, stream>>>();
    cudaStreamEndCapture(stream, &captured);
    cudaGraphInstantiate(&runnable, captured, 0);
    for (int i = 0; i < 20; i++)
        cudaGraphLaunch(runnable, stream);
    cudaStreamSynchronize(stream);
}

static void threads()
{
    std::vector<std::thread> workers;

    for (int i = 0; i < 4; i++)
        workers.emplace_back([] { launch_tiny(25000, cudaStreamPerThread); });
    for (auto &worker : workers)
        worker.join();
}

static void forks()
{
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            launch_tiny(100);
            exit(0);
        }
    }
    while (wait(nullptr) > 0)
        ;
}

// The kernels that end are in one buffer with one that does not.
static void killed_behind_long_kernel()
{
    cudaFuncAttributes loads_it;

    cudaFuncGetAttributes(&loads_it, spin);
    for (int i = 0; i < 500; i++)
        tiny<<<1, 32>>>();
    spin<<<1, 1>>>(20000000000);
    sleep(1);
    raise(SIGKILL);
}

static void waits_for_long_kernel()
{
    launch_tiny(1);
    for (int i = 0; i < 499; i++)
        tiny<<<1, 32>>>();
    spin<<<1, 1>>>(2500000000);
    cudaDeviceSynchronize();
}

static void stops_and_starts()
{
    launch_tiny(10);
    cudaProfilerStart();
    launch_tiny(10);
    cudaProfilerStop();
    hidden<<<1, 1>>>();
    cudaProfilerStart();
    launch_tiny(10);
}

static void allocates()
{
    void *device, *host;
    int count;

    cudaMalloc(&device, 3 << 20);
    cudaMallocHost(&host, 1 << 20);
    for (int i = 0; i < 7; i++)
        cudaGetDeviceCount(&count);
    tiny<<<dim3(2, 3, 4), dim3(8, 4, 2)>>>();
    cudaFree(device);
    cudaFreeHost(host);
}

int main(int, char **argv)
{
    std::string mode = argv[1];

    if (mode == "fork") {
        forks();
        return 0;
    }
    if (mode == "rounds") {
        rounds();
    } else if (mode == "timed") {
        timed();
    } else if (mode == "graph") {
        graph();
    } else if (mode == "threads") {
        threads();
    } else if (mode == "pause") {
        launch_tiny(10);
        sonde_pause();
        hidden<<<1, 1>>>();
        sonde_resume();
        launch_tiny(10);
    } else if (mode == "profiler") {
        stops_and_starts();
    } else if (mode == "allocates") {
        allocates();
    } else if (mode == "long") {
        waits_for_long_kernel();
    } else if (mode == "killed_behind") {
        killed_behind_long_kernel();
    } else if (mode == "killed") {
        launch_tiny(500);
        sleep(1);
        raise(SIGKILL);
    }
    return cudaGetLastError() != cudaSuccess;
}
