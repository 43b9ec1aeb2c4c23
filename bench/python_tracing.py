"""What tracing adds to a Python call, beside cProfile in the same process."""

import os
import statistics
import sys
from pathlib import Path

from harness import BUILD, HERE, check_whole, has, recorded, report_of, run, show

RUNS = 3
TRACED_CALLS = 31 * 20_000
# tests/e2e/pythons.py installs them.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sonde" / "pythons"
OTHER_PYTHONS = [str(CACHE / version / "bin" / "python3") for version in ("3.9", "3.12", "3.14")]


def python_tracing() -> None:
    for python in filter(has, [sys.executable, *OTHER_PYTHONS]):
        minor = int(run([python, "-c", "import sys; print(sys.version_info[1])"]).numbers[0])
        folder = f"python-traced-{minor}"
        command = recorded(
            folder, "env", f"PYTHONPATH={BUILD}/lib/sonde/python", python, HERE / "python_calls.py"
        )
        runs = [run(command).numbers for _ in range(RUNS)]
        check_whole(folder)
        calls = {row["name"]: row["calls"] for row in report_of(folder)["regions"]}
        if calls.get("leaf") != TRACED_CALLS:
            sys.exit("some calls were not traced, so their cost means nothing")
        peer, ours, filtered = (statistics.median(column) for column in zip(*runs))
        most = 0.7 if minor >= 12 else 0.85
        show(
            f"traced call, Python 3.{minor}",
            f"{ours:+.0f} ns",
            f"{ours / peer:.2f}x the {peer:.0f} ns of cProfile",
            f"{most}x",
            ours <= most * peer,
        )
        show(f"excluded call, Python 3.{minor}", f"{filtered:+.0f} ns")
