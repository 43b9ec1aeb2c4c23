/* Where we find arguments in the payloads of calls, in bytes. A call with `_spt` added is alike. */
#pragma once

/* X(call, where its stream is), of calls that start work. */
#define HIP_STREAM_ARGUMENTS(X) \
    X(hipDrvMemcpy3DAsync, 8) \
    X(hipExtLaunchKernel, 48) \
    X(hipExtModuleLaunchKernel, 40) \
    X(hipGraphLaunch, 8) \
    X(hipHccModuleLaunchKernel, 40) \
    X(hipLaunchCooperativeKernel, 48) \
    X(hipLaunchHostFunc, 0) \
    X(hipLaunchKernel, 48) \
    X(hipMemPrefetchAsync, 24) \
    X(hipMemcpy2DAsync, 56) \
    X(hipMemcpy2DFromArrayAsync, 64) \
    X(hipMemcpy2DToArrayAsync, 64) \
    X(hipMemcpy3DAsync, 8) \
    X(hipMemcpyAsync, 32) \
    X(hipMemcpyAtoHAsync, 32) \
    X(hipMemcpyDtoDAsync, 24) \
    X(hipMemcpyDtoHAsync, 24) \
    X(hipMemcpyFromSymbolAsync, 40) \
    X(hipMemcpyHtoAAsync, 32) \
    X(hipMemcpyHtoDAsync, 24) \
    X(hipMemcpyParam2DAsync, 8) \
    X(hipMemcpyPeerAsync, 40) \
    X(hipMemcpyToSymbolAsync, 40) \
    X(hipMemcpyWithStream, 32) \
    X(hipMemset2DAsync, 40) \
    X(hipMemset3DAsync, 64) \
    X(hipMemsetAsync, 24) \
    X(hipMemsetD16Async, 24) \
    X(hipMemsetD32Async, 24) \
    X(hipMemsetD8Async, 24) \
    X(hipModuleLaunchCooperativeKernel, 40) \
    X(hipModuleLaunchKernel, 40)

/* X(call, bytes of an element, how many sizes multiply, the first of them, and where it is) */
#define HIP_MEMSET_ARGUMENTS(X) \
    X(hipMemset, 1, 1, sizeBytes, 16) \
    X(hipMemset2D, 1, 2, width, 24) \
    X(hipMemset2DAsync, 1, 2, width, 24) \
    X(hipMemset3D, 1, 3, extent.width, 40) \
    X(hipMemset3DAsync, 1, 3, extent.width, 40) \
    X(hipMemsetAsync, 1, 1, sizeBytes, 16) \
    X(hipMemsetD16, 2, 1, count, 16) \
    X(hipMemsetD16Async, 2, 1, count, 16) \
    X(hipMemsetD32, 4, 1, count, 16) \
    X(hipMemsetD32Async, 4, 1, count, 16) \
    X(hipMemsetD8, 1, 1, count, 16) \
    X(hipMemsetD8Async, 1, 1, count, 16)

/* X(call, how many sizes multiply, the first of them, where it is, and where its kind is) */
#define HIP_COPY_ARGUMENTS(X) \
    X(hipMemcpy, 1, sizeBytes, 16, 24) \
    X(hipMemcpy2D, 2, width, 32, 48) \
    X(hipMemcpy2DAsync, 2, width, 32, 48) \
    X(hipMemcpy2DFromArray, 2, width, 40, 56) \
    X(hipMemcpy2DFromArrayAsync, 2, width, 40, 56) \
    X(hipMemcpy2DToArray, 2, width, 40, 56) \
    X(hipMemcpy2DToArrayAsync, 2, width, 40, 56) \
    X(hipMemcpyAsync, 1, sizeBytes, 16, 24) \
    X(hipMemcpyFromArray, 1, count, 32, 40) \
    X(hipMemcpyFromSymbol, 1, sizeBytes, 16, 32) \
    X(hipMemcpyFromSymbolAsync, 1, sizeBytes, 16, 32) \
    X(hipMemcpyToArray, 1, count, 32, 40) \
    X(hipMemcpyToSymbol, 1, sizeBytes, 16, 32) \
    X(hipMemcpyToSymbolAsync, 1, sizeBytes, 16, 32) \
    X(hipMemcpyWithStream, 1, sizeBytes, 16, 24)

/* X(call, its size, where that is, and the direction that its name gives) */
#define HIP_DIRECTED_COPY_ARGUMENTS(X) \
    X(hipMemcpyAtoH, count, 24, GPU_DEVICE_TO_HOST) \
    X(hipMemcpyDtoD, sizeBytes, 16, GPU_DEVICE_TO_DEVICE) \
    X(hipMemcpyDtoDAsync, sizeBytes, 16, GPU_DEVICE_TO_DEVICE) \
    X(hipMemcpyDtoH, sizeBytes, 16, GPU_DEVICE_TO_HOST) \
    X(hipMemcpyDtoHAsync, sizeBytes, 16, GPU_DEVICE_TO_HOST) \
    X(hipMemcpyHtoA, count, 24, GPU_HOST_TO_DEVICE) \
    X(hipMemcpyHtoD, sizeBytes, 16, GPU_HOST_TO_DEVICE) \
    X(hipMemcpyHtoDAsync, sizeBytes, 16, GPU_HOST_TO_DEVICE) \
    X(hipMemcpyPeer, sizeBytes, 32, GPU_PEER_TO_PEER) \
    X(hipMemcpyPeerAsync, sizeBytes, 32, GPU_PEER_TO_PEER)

/*
 * X(call, what it does with host memory, its first argument), which is an address or a place for
 * one. A size comes next in those that add memory, and a source in the copies.
 */
#define HIP_HOST_MEMORY_ARGUMENTS(X) \
    X(hipFree, HOST_RELEASES, ptr) \
    X(hipFreeHost, HOST_RELEASES, ptr) \
    X(hipHostAlloc, HOST_ALLOCATES, ptr) \
    X(hipHostFree, HOST_RELEASES, ptr) \
    X(hipHostMalloc, HOST_ALLOCATES, ptr) \
    X(hipHostRegister, HOST_REGISTERS, hostPtr) \
    X(hipHostUnregister, HOST_RELEASES, hostPtr) \
    X(hipMallocHost, HOST_ALLOCATES, ptr) \
    X(hipMallocManaged, HOST_MANAGES, dev_ptr) \
    X(hipMemAllocHost, HOST_ALLOCATES, ptr) \
    X(hipMemcpy, HOST_COPIES, dst) \
    X(hipMemcpyAsync, HOST_COPIES, dst) \
    X(hipMemcpyDtoH, HOST_COPIES, dst) \
    X(hipMemcpyDtoHAsync, HOST_COPIES, dst) \
    X(hipMemcpyHtoD, HOST_COPIES, dst) \
    X(hipMemcpyHtoDAsync, HOST_COPIES, dst) \
    X(hipMemcpyWithStream, HOST_COPIES, dst)

/* X(kind, its number, its direction). hipMemcpyDefault gives none. */
#define HIP_COPY_KINDS(X) \
    X(hipMemcpyHostToHost, 0, GPU_HOST_TO_HOST) \
    X(hipMemcpyHostToDevice, 1, GPU_HOST_TO_DEVICE) \
    X(hipMemcpyDeviceToHost, 2, GPU_DEVICE_TO_HOST) \
    X(hipMemcpyDeviceToDevice, 3, GPU_DEVICE_TO_DEVICE)

/* X(call, its count of elements, and where that is). Their type comes next. */
#define RCCL_COUNT_ARGUMENTS(X) \
    X(ncclAllGather, sendcount, 16) \
    X(ncclAllReduce, count, 16) \
    X(ncclAllToAll, count, 16) \
    X(ncclBroadcast, count, 16) \
    X(ncclGather, sendcount, 16) \
    X(ncclRecv, count, 8) \
    X(ncclReduce, count, 16) \
    X(ncclReduceScatter, recvcount, 16) \
    X(ncclScatter, recvcount, 16) \
    X(ncclSend, count, 8)

/* X(type, its number, its bytes) */
#define RCCL_TYPES(X) \
    X(ncclInt8, 0, 1) \
    X(ncclUint8, 1, 1) \
    X(ncclInt32, 2, 4) \
    X(ncclUint32, 3, 4) \
    X(ncclInt64, 4, 8) \
    X(ncclUint64, 5, 8) \
    X(ncclFloat16, 6, 2) \
    X(ncclFloat32, 7, 4) \
    X(ncclFloat64, 8, 8) \
    X(ncclBfloat16, 9, 2) \
    X(ncclFp8E4M3, 10, 1) \
    X(ncclFp8E5M2, 11, 1)

/* Streams that HIP names by a constant. */
enum { HIP_LEGACY_STREAM = 1, HIP_PER_THREAD_STREAM = 2 };
