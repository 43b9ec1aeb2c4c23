"""ROUNDS FILE: pure Python under 30 frames. FILE gets a line at its start, and then its seconds."""

import sys
import time
from collections.abc import Callable

DEPTH = 30


def work(rounds: int) -> int:
    total = 0
    for number in range(rounds):
        total += number * number % 7
    return total


def caller_of(callee: Callable[[int], int]) -> Callable[[int], int]:
    """Each is compiled anew, since frames that share their code are cheaper to read."""
    caller: Callable[[int], int] = eval("lambda rounds: callee(rounds)", {"callee": callee})
    return caller


# Of the frames, the module's is one and the work's another.
outermost: Callable[[int], int] = work
for _ in range(DEPTH - 2):
    outermost = caller_of(outermost)

with open(sys.argv[2], "w", buffering=1) as file:
    print(file=file)
    began = time.perf_counter()
    outermost(int(sys.argv[1]))
    print(time.perf_counter() - began, file=file)
