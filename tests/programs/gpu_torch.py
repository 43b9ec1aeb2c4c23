"""PyTorch work with known counts."""

import sys

import torch
import torch.distributed as dist

values = torch.ones(1024, device="cuda")


def collectives() -> None:
    dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
    for _ in range(5):
        with torch.cuda.nvtx.range("step"):
            dist.all_reduce(values)
    torch.cuda.synchronize()
    dist.destroy_process_group()


def profiles() -> None:
    """Prints how many kernels each of two sessions of PyTorch's profiler saw."""
    for _ in range(20):
        values.sin_()
    torch.cuda.synchronize()
    for _ in range(2):
        with torch.profiler.profile() as profile:
            for _ in range(30):
                values.cos_()
            torch.cuda.synchronize()
        print(sum("cos_kernel" in event.name for event in profile.events()))


{"collectives": collectives, "profiles": profiles}[sys.argv[1]]()
