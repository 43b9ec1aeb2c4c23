"""What tracing adds to an MPI call, beside EZTrace."""

import shutil
import sys
from pathlib import Path

from harness import (
    HERE,
    Command,
    check_whole,
    has,
    medians,
    newest_size,
    printed,
    recorded,
    report_of,
    run,
    show,
)
from ranks import MPIRUN

TRIPS = 201_000


def under_eztrace(launcher: Command, command: Command) -> float:
    # It refuses to write over a trace.
    shutil.rmtree("eztrace", ignore_errors=True)
    eztrace: Command = ["eztrace", "-o", "eztrace", "-t", "openmpi"]
    return run([*launcher, *eztrace, *command]).numbers[0]


def measure(what: str, ranks: int, program: Path) -> None:
    launcher: Command = [*MPIRUN, "-n", ranks]
    command: Command = [program, TRIPS]
    folder, calls = f"mpi-{ranks}", 2 * ranks * TRIPS
    alone, ours, peer = medians(
        7,
        printed([*launcher, *command]),
        printed(recorded(folder, *launcher, *command)),
        lambda: under_eztrace(launcher, command),
    )
    check_whole(folder)
    regions = report_of(folder)["regions"]
    if sum(row["calls"] for row in regions if row["name"] in ("MPI_Send", "MPI_Recv")) != calls:
        sys.exit("some MPI calls were not traced, so the figures mean nothing")
    ours, peer = ours - alone, peer - alone
    show(
        what,
        f"{ours:+.0f} ns",
        f"{ours / peer:.2f}x EZTrace's {peer:+.0f} ns, over {alone:.0f} ns",
        "0.4x" if ranks == 2 else "",
        ours <= 0.4 * peer,
    )
    show("  on disk", f"{newest_size(folder) / calls:.1f} B")


def mpi() -> None:
    if has("mpicc.openmpi") and has("eztrace"):
        program = Path("pingpong").resolve()
        run(["mpicc.openmpi", "-O2", "-g", HERE / "pingpong.c", "-o", program])
        measure("MPI call, 8-byte ping-pong", 2, program)
        measure("MPI call, 8 bytes to itself", 1, program)
