"""A Python program's workers have Python frames, and each of their samples counts once."""

from collections import Counter
from pathlib import Path

import pytest
from pythons import NEWEST, SYSTEM, each
from support import PROGRAMS

SCRIPT = PROGRAMS / "python_workers.py"


def check_times(run):
    """Gives the functions that timed themselves."""
    assert run.result.returncode == 0, run.result.stderr
    used, sampled = Counter(), Counter()
    for path in Path().glob("*.seconds"):
        used[path.name.partition(".")[0]] += float(path.read_text())
    for stack, seconds in run.stacks():
        if "spin" in stack:
            sampled[stack[stack.index("spin") - 1]] += seconds

    assert dict(sampled) == pytest.approx(dict(used), rel=0.4)
    assert run.health["complete"]
    return set(used)


@pytest.mark.alone
@each(dict.fromkeys([SYSTEM, NEWEST]))
def test_workers_are_followed_however_they_start_and_end(sonde, python):
    run = sonde.run_unharmed(python, SCRIPT, "workers")

    assert run.result.stdout == "-15 0 0 0 0\n"
    assert check_times(run) == {
        "before_forks",
        "by_fork",
        "by_spawn",
        "by_forkserver",
        "by_subprocess",
        "exits_at_once",
        "is_terminated",
    }
    assert run.report["python_lines"][0]["function"] == "spin"


@pytest.mark.alone
def test_workers_started_as_torchrun_does_are_ranks(sonde, scratch):
    (scratch / "torchrun").write_text(f"#!{SYSTEM}\n{SCRIPT.read_text()}")
    (scratch / "torchrun").chmod(0o755)
    run = sonde.run(scratch / "torchrun", "as_torchrun")

    assert run.result.stdout == "0 0\n"
    assert check_times(run) == {"as_rank"}
    assert {row["rank"] for row in run.report["processes"]} == {None, 0, 1}
    assert not run.notes("stacks for")
