"""A training loop that leaves its GPU idle in two ways, with a flag to mend each."""

import argparse
import time
from collections.abc import Iterable

import torch

ROWS, WIDTH = 2048, 4096


class Batches(torch.utils.data.Dataset):
    def __init__(self, steps: int) -> None:
        self.steps = steps

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, index: int) -> torch.Tensor:
        shade = sum(range(index, index + 4_000_000)) % 7  # stands for decoding and augmenting
        return torch.full((ROWS, 1), shade / 7)


def keep_books() -> None:
    """Stands for logging and scheduling: work for the CPU that could overlap the GPU's."""
    end = time.perf_counter() + 0.006
    while time.perf_counter() < end:
        pass


def train(batches: Iterable[torch.Tensor], log_every: int) -> None:
    model = torch.nn.Sequential(*[torch.nn.Linear(WIDTH, WIDTH) for _ in range(3)]).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    table = torch.zeros(ROWS, WIDTH, device="cuda")
    losses = []
    for step, batch in enumerate(batches):
        loss = model(batch.cuda(non_blocking=True) + table).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % log_every == 0:
            losses.append(loss.item())
        keep_books()
    print(f"loss from {losses[0]:.4f} to {losses[-1]:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--log-every", type=int, default=1)
    options = parser.parse_args()
    loader = torch.utils.data.DataLoader(
        Batches(options.steps),
        batch_size=None,
        num_workers=options.workers,
        multiprocessing_context="fork",
        pin_memory=True,
    )
    train(loader, options.log_every)


main()
