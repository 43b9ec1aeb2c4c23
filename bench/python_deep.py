"""ROUNDS FILE: pure Python under 30 frames. FILE gets a line at its start, and then its seconds."""

import sys
import time

DEPTH = 30


def work(rounds: int) -> int:
    total = 0
    for number in range(rounds):
        total += number * number % 7
    return total


def descend(depth: int, rounds: int) -> int:
    """Of the frames, the module's is one and the work's another."""
    return descend(depth - 1, rounds) if depth > 3 else work(rounds)


with open(sys.argv[2], "w", buffering=1) as file:
    print(file=file)
    began = time.perf_counter()
    descend(DEPTH, int(sys.argv[1]))
    print(time.perf_counter() - began, file=file)
