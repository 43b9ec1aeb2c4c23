"""Prints the CPU nanoseconds added to a call by cProfile, by Sonde, and by Sonde if filtered."""

from __future__ import annotations

import cProfile
import statistics
import sys
import time
from collections.abc import Callable

from sonde import _native

CALLS = 20_000
ROUNDS = 31


def leaf(value: int) -> int:
    return value


def loop() -> float:
    began = time.thread_time_ns()
    for i in range(CALLS):
        leaf(i)
    return (time.thread_time_ns() - began) / CALLS


def under_cprofile() -> float:
    return cProfile.Profile().runcall(loop)


def under_sonde(choose: Callable[[str, str, int], int] | None = None) -> float:
    _native.start_tracing(choose)
    ns = loop()
    _native.stop_tracing()
    return ns


def skip_all(name: str, file: str, line: int) -> int:
    return _native.SKIP


if not _native.is_profiled():
    sys.exit("run this under sonde")
measures: list[Callable[[], float]] = [
    loop,
    under_cprofile,
    under_sonde,
    lambda: under_sonde(skip_all),
]
rounds = [[measure() for measure in measures] for _ in range(ROUNDS)]
alone, *traced = (statistics.median(column) for column in zip(*rounds))
print(*(ns - alone for ns in traced))
