"""As steady.c."""

import os
import sys
import time

import sonde


def step():
    with sonde.region("step"):
        sum(range(20000))
    with open("steps", "a") as steps:
        steps.write(f"{time.monotonic():.3f}\n")


with sonde.region("job"):
    for _ in range(int(sys.argv[1])):
        step()
        time.sleep(0.025)
    while os.path.exists("hold"):
        time.sleep(0.002)
print("done")
sys.exit(3)
