"""The report on a generated job of 4,096 ranks: by events, by ranks and by processes."""

import subprocess
import sys
from pathlib import Path

from harness import BUILD, HERE, MILLION, SONDE, Command, elapsed, has, medians, peak_kb, run, show

RANKS, RANKS_ON_A_NODE, STEPS = 4096, 64, 2000
# A step has three regions, a sample, an amount, a value and three exchanges.
EVENTS_IN_A_STEP = 12
MPIRUN: Command = [
    *("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
]


def writer_of(kind: str) -> Path:
    """Compiles one of the tests' writers of recordings."""
    writer = Path(f"write_{kind}_run").resolve()
    if not writer.exists():
        source = HERE.parent / f"tests/unit/{writer.name}.c"
        flags = ["-O2", "-D_GNU_SOURCE", f"-I{HERE.parent}/src"]
        libraries: Command = [BUILD / "libsonde_core.a", "-lzstd", "-ldeflate", "-lm"]
        run(["gcc", *flags, source, *libraries, "-o", writer])
    return writer


def generate(count: int, steps: int) -> Command:
    """Gives the command that reports on it."""
    folder = f"ranks-{count}-{steps}"
    run([writer_of("ranks"), folder, count, RANKS_ON_A_NODE, steps])
    return [SONDE, "report", folder]


def output_of(command: Command) -> bytes:
    return subprocess.check_output([str(word) for word in command], stdin=subprocess.DEVNULL)


def ranks() -> None:
    whole = generate(RANKS, STEPS)
    shorter, narrower = generate(RANKS, STEPS // 4), generate(RANKS // 4, STEPS)
    events = RANKS * STEPS * EVENTS_IN_A_STEP
    measures = [elapsed(whole), elapsed(shorter), elapsed(narrower)]
    shared = [*MPIRUN, "-n", 2, *whole]
    if has("mpirun.openmpi"):
        if output_of([*shared, "--format=json"]) != output_of([*whole, "--format=json"]):
            sys.exit("two processes give another report than one")
        measures.append(elapsed(shared))
    alone, of_shorter, of_narrower, *of_two = medians(3, *measures)
    show(
        f"report of {RANKS:,} ranks",
        f"{alone:.2f} s",
        f"{alone / events * 1e9:.0f} ns for each of {events / MILLION:.0f} M events",
    )
    for what, seconds in [("steps", of_shorter), ("ranks", of_narrower)]:
        show(
            f"  with a quarter of the {what}",
            f"{seconds:.2f} s",
            f"the whole takes {alone / seconds:.2f}x",
            "4.6x",
            alone <= 4.6 * seconds,
        )
    for two in of_two:
        show(
            "  on 2 processes, with mpirun's start",
            f"{two:.2f} s",
            f"{alone / two:.2f}x as fast",
            "1.8x",
            alone >= 1.8 * two,
        )
    if has("/usr/bin/time"):
        peak, peak_of_shorter = peak_kb(whole), peak_kb(shorter)
        show(
            "  memory",
            f"{peak / 1e3:.0f} MB",
            f"{peak_of_shorter / 1e3:.0f} MB with a quarter of the steps",
            "2 GB",
            peak <= 2 * MILLION,
        )
