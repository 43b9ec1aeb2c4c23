"""A training loop with forked data loaders. Comments name the lines that a test looks for."""

import torch

STEPS, BATCH, WIDTH = 60, 32, 1024


class Samples(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return STEPS * BATCH

    def __getitem__(self, index: int) -> torch.Tensor:
        seed = sum(range(index, index + 60000))  # augment
        return torch.full((16, WIDTH), seed % 7 / 7)


class Model(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.up = torch.nn.Linear(WIDTH, 4 * WIDTH)
        self.down = torch.nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        hidden = self.up(batch)  # up
        hidden = torch.sin(hidden)  # sine
        return self.down(hidden)


def train() -> None:
    model = Model().cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    loader = torch.utils.data.DataLoader(
        Samples(), BATCH, num_workers=2, multiprocessing_context="fork"
    )
    for batch in loader:
        batch = batch.cuda()  # copy
        loss = model(batch).square().mean()
        optimizer.zero_grad()
        loss.backward()  # backward
        optimizer.step()  # step
    torch.cuda.synchronize()


train()
