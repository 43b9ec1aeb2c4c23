"""A launch-bound training loop. Prints milliseconds a step, and when its last step ended.

With `profile` it runs under torch.profiler, and adds the seconds and bytes of that one's trace.
"""

import os
import sys
import time

import torch

WARM_UP, STEPS = 30, 200

layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 6).cuda()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(16, 128, 256, device="cuda")


def train(steps: int) -> float:
    began = time.perf_counter()
    for _ in range(steps):
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
    torch.cuda.synchronize()
    return (time.perf_counter() - began) * 1e3 / steps


train(WARM_UP)
if sys.argv[1:] == ["profile"]:
    with torch.profiler.profile() as profile:
        print(train(STEPS), ended := time.time())
    profile.export_chrome_trace("torch.json")
    print(time.time() - ended, os.path.getsize("torch.json"))
else:
    print(train(STEPS), time.time())
