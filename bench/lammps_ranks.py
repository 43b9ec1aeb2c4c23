"""The slowdown of LAMMPS on two ranks, with default settings."""

import os
import signal
import statistics
from pathlib import Path

from harness import SONDE, Command, check_whole, has, report_of, show
from presets import MELT, STEPS, melt
from turns import Contestant, time_in_turns

MPIRUN = "mpirun.openmpi"
ON_LOOPBACK = [
    "--mca",
    "pml",
    "ob1",
    "--mca",
    "btl",
    "self,vader",
    "--mca",
    "oob_tcp_if_include",
    "lo",
]
TWO_RANKS = [
    MPIRUN,
    "--allow-run-as-root",
    "--use-hwthread-cpus",
    "--bind-to",
    "hwthread",
    *ON_LOOPBACK,
    "-n",
    "2",
]
ROUNDS = 9


def siblings(pid: int) -> list[int]:
    parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1]
    return [int(one) for one in Path(f"/proc/{parent}/task/{parent}/children").read_text().split()]


class Job(Contestant):
    """Its recorder takes turns with it, or the other job would pay half of that cost."""

    def __init__(self, name: str, launcher: Command, command: Command) -> None:
        super().__init__(name, launcher, command)
        # Of the launchers' children, only the recorder leads a session.
        self.pids += [pid for rank in self.pids for pid in siblings(rank) if os.getsid(pid) == pid]
        self.send(signal.SIGSTOP)

    def placement(self) -> str:
        """mpirun has bound the ranks already."""
        return ""


def slowdown(profiler: Command, steps: int = STEPS, rounds: int = ROUNDS) -> float:
    pairs = (
        time_in_turns(
            melt("a", TWO_RANKS, Job, steps), melt("b", [*TWO_RANKS, *profiler], Job, steps)
        )
        for _ in range(rounds)
    )
    return statistics.median(profiled / alone for alone, profiled in pairs)


def lammps_ranks() -> None:
    if not all(has(tool) for tool in ("lmp", MELT, MPIRUN)):
        return
    show("LAMMPS on 2 ranks beside itself", f"{slowdown([]):.3f}x", "the noise")
    ratio = slowdown([SONDE, "run", "-o", "lammps-ranks", "--"])
    check_whole("lammps-ranks")
    regions = report_of("lammps-ranks")["regions"]
    calls = sum(region["calls"] for region in regions if region["name"].startswith("MPI_"))
    beside = f"its time steps alone; {calls} MPI calls"
    show("  under sonde run", f"{ratio:.3f}x", beside, "1.02x", calls > 0 and ratio <= 1.02)
    # Reading each library's debug information once weighs less in a longer run.
    longer = slowdown([SONDE, "run", "-o", "lammps-ranks", "--"], 10 * STEPS, 3)
    show("  with ten times the steps", f"{longer:.3f}x", "", "1.02x", longer <= 1.02)
