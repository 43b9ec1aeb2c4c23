"""How often sonde diff raises a false alarm, and how often it catches a slowdown of 10%."""

import json
import subprocess
from pathlib import Path
from typing import Any

from harness import SONDE, compile_program, recorded, run, show

TRIES = 20
RUNS = 5


def compare(a: str, b: str) -> Any:
    command = [str(SONDE), "diff", a, b, "--format=json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)


def names_solve(result: Any) -> bool:
    return [cause["name"] for cause in result["causes"][:1]] == ["solve"]


def record(work: str, builds: dict[str, Path]) -> None:
    """In turns, as docs/diff.md advises. Runs this short need more than the default samples."""
    for attempt in range(TRIES):
        for _ in range(RUNS):
            for side, program in builds.items():
                run(recorded(f"{work}/{attempt}/{side}", program, work, flags=["--cpu=1000"]))


def judge(work: str, in_turns: bool) -> None:
    """For sides that ran one after the other, each try borrows the baseline of a neighbour."""
    alarms = caught = 0
    noise = []
    for attempt in range(TRIES):
        base = f"{work}/{attempt if in_turns else abs(attempt - 1)}/base"
        same = compare(base, f"{work}/{attempt}/same")
        alarms += same["regression"]
        caught += names_solve(compare(base, f"{work}/{attempt}/slower"))
        noise.append(100 * same["wall"]["noise_s"] / same["wall"]["a_s"])
    what = f"diff, {work}, {'in turns' if in_turns else 'apart'}"
    beside = f"of {TRIES}; the median noise is {sorted(noise)[TRIES // 2]:.1f}%"
    show(f"{what}: alarms", str(alarms), beside, "at most 1" if in_turns else "", alarms <= 1)
    beside = f"of {TRIES} slowdowns of 10%, naming the function"
    show(f"{what}: caught", str(caught), beside, "18" if in_turns else "", caught >= 18)


def diff() -> None:
    builds = {
        "base": compile_program("diff"),
        "same": compile_program("diff", ending="-same"),
        "slower": compile_program("diff", "-DSLOWER", ending="-slower"),
    }
    for work in ("ticks", "ordinary"):
        record(work, builds)
        judge(work, in_turns=True)
        judge(work, in_turns=False)
