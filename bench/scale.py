"""Many events, threads and processes, and a long run: time must be linear, and memory flat."""

import contextlib
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from harness import MILLION, SONDE, Command, compile_program, report_of, show

# As in scale.c.
TASK_STEPS, BEATS_IN_A_SECOND = 4, 10
# Ten times the work may take this many times as long.
LINEAR = 12
# Peak memory varies by this much with the lag of the recorder, and with the code that is sampled.
NOISE_KB = 3000
# What an ended thread, and an ended process with its thread, may leave in the memory of a report.
THREAD_BYTES, PROCESS_BYTES = 800, 4000
# Waits are sampled, so that even a thread that is shorter than the kernel's tick has samples.
WITH_WAITS: Command = ["--sample-realtime"]
# Else the recorder's peak would tell which system libraries a rare sample happened to fall in.
NO_DEBUG_FILES = "--debug-folders=."


@dataclass
class Use:
    cpu_s: float
    peak_kb: float


@dataclass
class Measured:
    uses: dict[str, Use] = field(default_factory=dict)
    minutes: list[Use] = field(default_factory=list)  # the recorder's, from its start


@dataclass
class Counts:
    processes: int
    threads: int
    regions: dict[str, int]


def use_of(pid: int) -> Use:
    """A process that has ended still has its CPU time, but no peak."""
    cpu_clock = ~pid << 3 | 2  # as clock_getcpuclockid makes it
    peak = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split() or ["0"]
    return Use(time.clock_gettime(cpu_clock), float(peak[0]))


def recorder_of(launcher: int) -> int:
    """Of a launcher's children, only the recorder leads a session."""
    children = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()
    return next(pid for pid in map(int, children) if os.getsid(pid) == pid)


def start(command: Command, output: int) -> "subprocess.Popen[str]":
    words = [str(word) for word in command]
    return subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=output, stderr=subprocess.DEVNULL, text=True
    )


def follow_to_end(process: "subprocess.Popen[str]", *children: int) -> list[Use]:
    """What wait4 gives would add up the children, and have the peak of this interpreter."""
    uses = {pid: Use(0, 0) for pid in (process.pid, *children)}
    has_ended = False
    while not has_ended:
        has_ended = bool(os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG))
        for pid, known in uses.items():
            with contextlib.suppress(OSError):  # a child may be gone
                use = use_of(pid)
                known.cpu_s, known.peak_kb = use.cpu_s, max(known.peak_kb, use.peak_kb)
        time.sleep(0.001)
    if process.wait():
        sys.exit(f"{process.args!r} failed")
    return list(uses.values())


def tasks(threads: int, children: int) -> Counts:
    count = threads + children
    return Counts(1 + children, 1 + count, {"task": count, "step": TASK_STEPS * count})


def check_counts(folder: str, expected: Counts) -> None:
    report = report_of(folder)
    found = Counts(
        len(report["processes"]),
        sum(process["threads"] for process in report["processes"]),
        {region["name"]: region["calls"] for region in report["regions"]},
    )
    if found != expected or not report["health"]["complete"] or not report["health"]["samples"]:
        sys.exit(f"{folder} should have {expected}, but has {found} and {report['health']}")


def measure(mode: str, count: int, expected: Counts, flags: Command = ()) -> Measured:
    folder, measured = f"scale-{mode}-{count}", Measured()
    program = compile_program("scale")
    command: Command = [
        SONDE,
        "run",
        "-o",
        folder,
        NO_DEBUG_FILES,
        *flags,
        "--",
        program,
        mode,
        count,
    ]
    with start(command, subprocess.PIPE) as launcher:
        assert launcher.stdin and launcher.stdout
        while not select.select([launcher.stdout], [], [], 60)[0]:
            measured.minutes.append(use_of(recorder_of(launcher.pid)))
        measured.uses["program"] = Use(*map(float, launcher.stdout.readline().split()))
        recorder = recorder_of(launcher.pid)
        launcher.stdin.close()
        outputs, measured.uses["recorder"] = follow_to_end(launcher, recorder)
        measured.uses["outputs at the end"] = outputs
    with start([SONDE, "report", folder], subprocess.DEVNULL) as reporter:
        (measured.uses["report"],) = follow_to_end(reporter)
    check_counts(folder, expected)
    return measured


def compare(title: str, tenth: Measured, full: Measured, allowed_bytes: float) -> None:
    """`allowed_bytes` is what the added threads and processes may take in a reader."""
    show(title, "", "beside a tenth as many")
    for part, use in full.uses.items():
        small = tenth.uses[part]
        ratio = use.cpu_s / small.cpu_s
        show(f"  {part}, CPU", f"{use.cpu_s:.2f} s", f"{ratio:.1f}x", f"{LINEAR}x", ratio <= LINEAR)
        most_kb = NOISE_KB + (0 if part in ("program", "recorder") else allowed_bytes / 1024)
        show(
            f"  {part}, memory",
            f"{use.peak_kb / 1e3:.1f} MB",
            f"{use.peak_kb / small.peak_kb:.2f}x {small.peak_kb / 1e3:.1f} MB",
            f"+{most_kb / 1e3:.0f} MB",
            use.peak_kb <= small.peak_kb + most_kb,
        )


def at_two_sizes(
    mode: str, count: int, expected: Callable[[int], Counts], bytes_each: int, flags: Command = ()
) -> None:
    tenth, full = (measure(mode, size, expected(size), flags) for size in (count // 10, count))
    compare(f"{count:,} {mode}", tenth, full, 0.9 * count * bytes_each)


def scale() -> None:
    at_two_sizes("events", 100 * MILLION, lambda count: Counts(1, 1, {"step": count // 2}), 0)
    at_two_sizes("threads", 100_000, lambda count: tasks(count, 0), THREAD_BYTES, WITH_WAITS)
    at_two_sizes("processes", 10_000, lambda count: tasks(0, count), PROCESS_BYTES, WITH_WAITS)


def long_run() -> None:
    seconds = 20 * 60
    tenth, full = (
        measure("seconds", size, tasks(BEATS_IN_A_SECOND * size, size), WITH_WAITS)
        for size in (seconds // 10, seconds)
    )
    bytes_a_second = BEATS_IN_A_SECOND * THREAD_BYTES + PROCESS_BYTES
    compare(f"{seconds:,} seconds", tenth, full, 0.9 * seconds * bytes_a_second)
    for minute, (before, after) in enumerate(zip([Use(0, 0), *full.minutes], full.minutes), 1):
        cpu_ms = (after.cpu_s - before.cpu_s) * 1e3
        show(f"  recorder in minute {minute}", f"{cpu_ms:.0f} ms", f"{after.peak_kb / 1e3:.2f} MB")
