"""
python_starved.py [FAULT...]: a training loop that keeps the GPU busy unless it is given faults, and
prints the seconds that it took. Comments name the lines that a test looks for.

loader: the forked loaders are too slow.
item: each step waits for its loss, then works on the CPU.
pageable: each step copies a table that is not pinned.
pinned: the same, with that mended.
tiny: each step launches many small kernels.
"""

import sys
import time

import torch

FAULTS = set(sys.argv[1:])
STEPS, ROWS, WIDTH = 100, 2048, 4096


class Batches(torch.utils.data.Dataset):
    def __len__(self):
        return STEPS

    def __getitem__(self, index):
        if "loader" in FAULTS:
            sum(range(index, index + 4_000_000))  # augment
        return torch.full((ROWS, 1), index % 7 / 7)


def keep_books(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:  # books
        pass


def train(model, optimizer, batches, table):
    total = torch.zeros((), device="cuda")
    for batch in batches:  # fetch
        batch = batch.cuda(non_blocking=True) + table.cuda(non_blocking=True)[:ROWS]  # copy
        loss = model(batch).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        for _ in range(3000 if "tiny" in FAULTS else 0):
            total += 1  # tiny
        total += loss.item() if "item" in FAULTS else loss.detach()  # item
        keep_books(0.006)
    torch.cuda.synchronize()


def main():
    layers = [torch.nn.Linear(WIDTH, WIDTH) for _ in range(3)]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    is_pageable = "pageable" in FAULTS
    table = torch.zeros(4 * ROWS, WIDTH, device="cpu" if is_pageable else "cuda")
    loader = torch.utils.data.DataLoader(
        Batches(), None, num_workers=2, multiprocessing_context="fork", pin_memory=True
    )
    if "pinned" in FAULTS:
        table = table.cpu().pin_memory()
    train(model, optimizer, [torch.zeros(ROWS, 1)], table)
    began = time.perf_counter()
    train(model, optimizer, loader, table)
    print(f"{time.perf_counter() - began:.3f}")


main()
