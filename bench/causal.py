"""Causal profiling's predictions beside the truth, its cost, and how soon it ranks beside Coz."""

import itertools
import math
import operator
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import (
    HERE,
    SONDE,
    Command,
    compile_program,
    has,
    medians,
    printed,
    report_of,
    run,
    show,
)

KINDS = ["barrier", "pipeline", "lock", "openmp"]
BACKENDS = ["perf", "timer"]
MODES = ["function", "line"]
# In the order of their true gain. The last is off the critical path.
FUNCTIONS = ["major", "minor", "slack"]
# One on each side of the point where the other thread becomes the slower.
SPEEDUPS = [25, 75]
# Rounds of about 2.5 ms are shorter than the timer's period, and five times that are not.
SCALES = [1, 5]
COZ_SAMPLE_NS = 1e6
# The DWARF reader of Debian's Coz needs these.
COZ_FLAGS = ["-DWITH_COZ", "-gdwarf-4", "-gno-variable-location-views"]

Gains = dict[tuple[str, int], float]


def profiled(folder: str, flags: Command, command: Command) -> Command:
    return [SONDE, "causal", "-o", folder, "--reset", *flags, "--", *command]


def true_gains(program: Path, kind: str, scale: int) -> Gains:
    changes = [(function, speedup) for function in FUNCTIONS for speedup in SPEEDUPS]
    command: Command = [program, kind, 0.25, scale]
    before, *after = medians(5, printed(command), *(printed([*command, *one]) for one in changes))
    return {change: 100 * (1 - time / before) for change, time in zip(changes, after)}


def predicted_gains(program: Path, kind: str, scale: int, backend: str, mode: str) -> Gains:
    folder = f"{kind}-{backend}-{mode}"
    flags = ["-b", backend, "-m", mode, "-s", ",".join(map(str, [0, *SPEEDUPS]))]
    run(profiled(folder, flags, [program, kind, 6, scale]))
    (point,) = report_of(folder)["causal"]["points"]
    # Of the lines of a function, the one with the most samples comes last, and stands.
    return {
        (candidate["function"], round(100 * tried["speedup"])): 100 * tried["gain"]
        for candidate in sorted(point["candidates"], key=operator.itemgetter("samples"))
        for tried in candidate["curve"]
    }


def listed(gains: Gains, changes: Gains) -> str:
    return " ".join(f"{gains.get(change, math.nan):+6.1f}" for change in changes)


def causal_accuracy() -> None:
    program = compile_program("causal", "-fopenmp")
    show("gains in % at 25% and 75% faster", "worst miss", "".join(f"{f:>13} " for f in FUNCTIONS))
    for kind, scale in itertools.product(KINDS, SCALES):
        truth = true_gains(program, kind, scale)
        show(f"{kind} x{scale}, really made faster", "", listed(truth, truth))
        for backend in BACKENDS:
            for mode in MODES:
                gains = predicted_gains(program, kind, scale, backend, mode)
                miss = max(abs(gains.get(one, math.inf) - truth[one]) for one in truth)
                slack = max(abs(gains.get(("slack", speedup), math.inf)) for speedup in SPEEDUPS)
                show(
                    f"  predicted by {mode}, {backend}",
                    f"{miss:.1f}",
                    listed(gains, truth),
                    "5 points",
                    max(miss, slack) <= 5,
                )


def causal_baseline() -> None:
    program = compile_program("causal", "-fopenmp")
    for kind in KINDS:
        command: Command = [program, kind, 0.6, 1]
        alone, *ours = medians(
            5,
            printed(command),
            *(printed(profiled("baseline", ["-b", one, "-s", 0], command)) for one in BACKENDS),
        )
        for backend, time in zip(BACKENDS, ours):
            show(
                f"baseline experiments, {kind}, {backend}",
                f"{100 * (time / alone - 1):+.1f}%",
                f"on a round of {alone:.2f} ms",
                "2%",
                time <= 1.02 * alone,
            )


@dataclass
class Experiment:
    line: int
    speedup: float
    virtual_ns: float
    elapsed_ns: float
    visits: int


def experiments_in(profile: Path) -> Iterator[Experiment]:
    pattern = (
        r"experiment\tselected=\S*:(\d+)\tspeedup=(\S+)\tduration=(\d+)\tselected-samples=(\d+)\n"
        r"throughput-point\tname=round\tdelta=(\d+)"
    )
    # An export repeats each baseline for every candidate, so that the viewers find it.
    seen = set()
    for line, speedup, ns, samples, visits in re.findall(pattern, profile.read_text()):
        if (speedup, ns, visits) not in seen:
            seen.add((speedup, ns, visits))
            paused_ns = int(samples) * float(speedup) * COZ_SAMPLE_NS
            yield Experiment(int(line), float(speedup), int(ns), int(ns) + paused_ns, int(visits))


def slopes_of(experiments: list[Experiment], lines: list[int]) -> Iterator[float]:
    """Lines through the origin, by least squares, against all baselines together."""
    baselines = [one for one in experiments if not one.speedup]
    for line in lines:
        tried = [one for one in experiments if one.speedup and one.line == line]
        if not tried or not baselines:
            yield math.nan
            continue
        round_ns = sum(one.virtual_ns for one in baselines) / sum(one.visits for one in baselines)
        gained = sum(one.speedup * (1 - one.virtual_ns / one.visits / round_ns) for one in tried)
        yield gained / sum(one.speedup**2 for one in tried)


def seconds_to_rank(command: Command, profile: Path) -> float:
    """When the order of the three lines became right for good. Both tools get the same judge."""
    source = (HERE / "causal.c").read_text().splitlines()
    lines = [source.index(f"    WORK({function}_ticks)") + 1 for function in FUNCTIONS]
    profile.unlink(missing_ok=True)
    seconds = run(command).seconds
    experiments = list(experiments_in(profile))
    needed = len(experiments)
    while needed:
        major, minor, slack = slopes_of(experiments[:needed], lines)
        if not major > minor > slack:
            break
        needed -= 1
    if needed == len(experiments):
        return math.inf
    # The time between experiments, and to start, is spread over them.
    elapsed = [one.elapsed_ns for one in experiments]
    return seconds * sum(elapsed[: needed + 1]) / sum(elapsed)


def causal_ranking() -> None:
    if not has("coz"):
        return
    program, longest = compile_program("causal", "-fopenmp", *COZ_FLAGS, ending="-coz"), 15
    our_times, coz_times = [], []
    for kind in KINDS[:3]:
        command = profiled("ranked", ["-m", "line"], [program, kind, 3, 1])
        our_times.append(seconds_to_rank(command, Path("ranked/causal/experiments.coz")))
        command = ["coz", "run", "---", program, kind, longest, 1]
        coz_times.append(seconds_to_rank(command, Path("profile.coz")))
        peer = f"{coz_times[-1]:.1f} s" if coz_times[-1] < math.inf else f"over {longest} s"
        show(f"time to a right ranking, {kind}", f"{our_times[-1]:.1f} s", f"Coz takes {peer}")
    ours, coz = statistics.median(our_times), min(statistics.median(coz_times), longest)
    show("  the median", f"{ours:.1f} s", f"{ours / coz:.2f}x Coz's {coz:.1f} s", "1x", ours < coz)
