"""What the benchmarks share: running, timing and showing."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Union

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("SONDE_BUILD", HERE.parent / "build"))
SONDE = BUILD / "bin" / "sonde"
MILLION = 1_000_000

Command = Sequence[Union[str, int, float, Path]]


@dataclass
class Outcome:
    seconds: float
    numbers: list[float]


def run(command: Command, keep_output: bool = True) -> Outcome:
    began = time.perf_counter()
    result = subprocess.run(
        [str(word) for word in command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    seconds = time.perf_counter() - began
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
    return Outcome(seconds, [float(word) for word in (result.stdout or "").split()])


def medians(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """Takes the measures in turn, so that a noisy spell touches them all alike."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results)]


def printed(command: Command, index: int = 0) -> Callable[[], float]:
    return lambda: run(command).numbers[index]


def elapsed(command: Command) -> Callable[[], float]:
    return lambda: run(command, keep_output=False).seconds


def peak_kb(command: Command) -> float:
    run(["/usr/bin/time", "-f", "%M", "-o", "peak", *command], keep_output=False)
    return float(Path("peak").read_text())


def compile_program(name: str, *flags: str, ending: str = "") -> Path:
    path = Path(name + ending)
    if not path.exists():
        run(
            [
                "gcc",
                "-O2",
                "-g",
                "-D_GNU_SOURCE",
                "-pthread",
                f"-I{HERE.parent}/include",
                HERE / f"{name}.c",
                *flags,
                f"-L{BUILD}/lib",
                "-lsonde",
                f"-Wl,-rpath,{BUILD}/lib",
                "-ldl",
                "-o",
                path,
            ]
        )
    return path.resolve()


def recorded(folder: str, *command: Union[str, int, float, Path], flags: Command = ()) -> Command:
    return [SONDE, "run", "-o", folder, "--output-format=none", *flags, "--", *command]


def report_of(folder: str) -> Any:
    return json.loads(subprocess.check_output([SONDE, "report", folder, "--format=json"]))


def check_whole(folder: str) -> None:
    """A profiler that dropped events would look fast."""
    for one_run in Path(folder).iterdir():
        if not report_of(str(one_run))["health"]["complete"]:
            sys.exit(f"{one_run} lost events, so its figures mean nothing")


def newest_size(folder: str) -> int:
    return max(Path(folder).glob("*/*.sonde"), key=lambda path: path.stat().st_mtime).stat().st_size


def show(what: str, figure: str, beside: str = "", target: str = "", met: bool = True) -> None:
    verdict = f"{'met' if met else 'MISSED'}: {target}" if target else ""
    print(f"{what:<38} {figure:>10}  {beside:<44} {verdict}", flush=True)


def has(tool: str) -> bool:
    if shutil.which(tool) or Path(tool).exists():
        return True
    show(f"({tool} is not installed)", "")
    return False
