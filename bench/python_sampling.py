"""What sampling Python at 1 kHz costs under 30 frames, beside py-spy."""

import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from harness import BUILD, HERE, MILLION, Command, check_whole, has, recorded, report_of, show
from turns import Contestant, time_in_turns

HERTZ = 1000
ROUNDS = 20 * MILLION
SCRIPT: Command = [sys.executable, HERE / "python_deep.py"]


def ratio_of_sonde(*flags: str) -> float:
    launcher = recorded("python-sampled", flags=[f"--cpu={HERTZ}", *flags])
    alone, ours = time_in_turns(
        Contestant("alone", [], [*SCRIPT, ROUNDS, "alone.pipe"]),
        Contestant("ours", launcher, [*SCRIPT, ROUNDS, "ours.pipe"]),
    )
    return ours / alone


def seconds_under(launcher: Command) -> float:
    """py-spy stops and continues the program itself, so it cannot run in turns."""
    result = Path("python.seconds")
    result.unlink(missing_ok=True)
    command = [str(word) for word in (*launcher, *SCRIPT, ROUNDS // 4, result)]
    # Its exit status says nothing: it may fail to wait for a child that has ended.
    errors = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    if not result.exists() or not result.read_text().strip():
        sys.exit(f"{' '.join(command)} failed:\n{errors}")
    return float(result.read_text())


def python_sampling() -> None:
    ratio = statistics.median(ratio_of_sonde() for _ in range(7))
    check_whole("python-sampled")
    report = report_of("python-sampled")
    if [row["function"] for row in report["python_lines"][:1]] != ["work"]:
        sys.exit("the samples have no Python frames, so their cost means nothing")
    rate = report["health"]["samples"] / report["cpu_s"]
    show(
        "Python under 30 frames, 1 kHz",
        f"{ratio:.3f}x",
        f"{rate:.0f} samples a CPU second",
        "1.03x",
        ratio <= 1.03,
    )
    native = statistics.median(ratio_of_sonde("--python-stacks=false") for _ in range(7))
    show("  with native stacks alone", f"{native:.3f}x")
    py_spy = shutil.which("py-spy") or str(BUILD / "py-spy/bin/py-spy")
    if not has(py_spy):
        return
    record: Command = [py_spy, "record", "-r", HERTZ, "-f", "raw", "-o", "py-spy.txt"]
    peers: dict[str, Command] = {
        "py-spy": [*record, "--"],
        "py-spy --nonblocking": [*record, "--nonblocking", "--"],
    }
    for what, launcher in peers.items():
        ratios = [seconds_under(launcher) / seconds_under([]) for _ in range(5)]
        show(f"  {what}", f"{statistics.median(ratios):.3f}x")
