"""Times two programs in short turns on the same CPUs, so that noise touches both alike."""

import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

from harness import Command

TURN_S = 0.02
PATIENCE_S = 60


class Contestant:
    """A program that writes a line to NAME.pipe before the part to be timed, and one after it."""

    def __init__(self, name: str, launcher: Command, command: Command) -> None:
        pipe = Path(f"{name}.pipe")
        pipe.unlink(missing_ok=True)
        os.mkfifo(pipe)
        self.pipe = os.open(pipe, os.O_RDWR)
        Path(f"{name}.pid").unlink(missing_ok=True)
        script = f'echo $$ >> {name}.pid; exec {self.placement()} "$@"'
        self.process = subprocess.Popen(
            [str(word) for word in (*launcher, "sh", "-c", script, "sh", *command)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        if not self.hears_within(PATIENCE_S):
            sys.exit(f"{command[0]} never began its work")
        self.pids = [int(pid) for pid in Path(f"{name}.pid").read_text().split()]
        self.send(signal.SIGSTOP)
        self.seconds = 0.0
        self.is_done = False

    def placement(self) -> str:
        return f"taskset -c {max(os.sched_getaffinity(0))}"

    def send(self, number: signal.Signals) -> None:
        for pid in self.pids:
            os.kill(pid, number)

    def hears_within(self, seconds: float) -> bool:
        return bool(select.select([self.pipe], [], [], seconds)[0] and os.read(self.pipe, 64))

    def take_turn(self) -> None:
        began = time.perf_counter()
        self.send(signal.SIGCONT)
        self.is_done = self.hears_within(TURN_S)
        self.send(signal.SIGSTOP)
        self.seconds += time.perf_counter() - began

    def finish(self) -> float:
        self.send(signal.SIGCONT)
        if self.process.wait():
            sys.exit(f"{self.process.args!r} failed")
        os.close(self.pipe)
        return self.seconds


def time_in_turns(*contestants: Contestant) -> list[float]:
    """The wall time that each was given before it was done."""
    while running := [one for one in contestants if not one.is_done]:
        for one in running:
            one.take_turn()
    return [one.finish() for one in contestants]
