"""The views of sonde report, and the filters of report and export."""

import contextlib
import csv
import io
import json
import os
import pty
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest
from mpis import MPICH
from support import PROGRAMS, execute, query, succeed
from test_team_report import generate, same_report

RANKS, STEPS, LATE = 6, 10, 4
REFINE_S = STEPS * 5e-4
VIEWS = ["flat", "top-down", "bottom-up", "lines"]


def solve_s(*ranks):
    return sum(1e-3 + 1e-6 * ((7 * r + 13 * s) % 64) for r in ranks for s in range(STEPS))


def text(sonde, *words):
    return succeed([sonde.path, "report", *words])


def report(sonde, *words):
    return json.loads(text(sonde, *words, "--format=json"))


def rows(sonde, *words, keys=("name", "total_s")):
    return [tuple(row[key] for key in keys) for row in report(sonde, *words)["rows"]]


def by_name(table, key):
    return {row["name"]: row[key] for row in table}


def refusal(sonde, *words, command="report"):
    result = execute([sonde.path, command, *words])

    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr


@pytest.fixture(params=["timeline", "folded"])
def job(request, sonde):
    return generate(RANKS, 3, STEPS, "gpu", request.param)


def test_each_view_has_the_known_times(sonde, job):
    solve, refine = pytest.approx(solve_s(*range(RANKS))), pytest.approx(REFINE_S)
    both = pytest.approx(solve_s(*range(RANKS)) + REFINE_S)
    keys = ("depth", "name", "total_s", "self_s")

    assert rows(sonde, job, "--view=flat", keys=keys[1:]) == [
        ("solve_cells", solve, solve),
        ("refine_mesh", refine, refine),
        ("main", both, 0),
    ]
    assert rows(sonde, job, "--view=top-down", keys=keys) == [
        (0, "main", both, 0),
        (1, "solve_cells", solve, solve),
        (1, "refine_mesh", refine, refine),
    ]
    assert rows(sonde, job, "--view=bottom-up", keys=keys[:3]) == [
        (0, "solve_cells", solve),
        (1, "main", solve),
        (0, "refine_mesh", refine),
        (1, "main", refine),
    ]
    assert rows(sonde, job, "--view=lines", keys=("name", "line", "own_s")) == [
        ("solve_cells", None, solve),
        ("refine_mesh", None, refine),
    ]


def test_focus_and_limits(sonde):
    job = generate(RANKS, 3, STEPS)

    def names(*words):
        return [name for name, _ in rows(sonde, job, *words)]

    assert names("--function=^(ref|ma)") == ["refine_mesh", "main"]
    assert names("--view=top-down", "--function=refine") == ["refine_mesh"]
    assert names("--view=bottom-up", "--function=refine") == ["refine_mesh", "main"]
    assert names("--view=top-down", "--rows=2") == ["main", "solve_cells"]
    assert names("--view=top-down", "--min-share=10%") == ["main", "solve_cells"]
    assert names("--view=bottom-up", "--depth=1") == ["solve_cells", "refine_mesh"]
    assert "2 more rows are left out" in text(sonde, job, "--rows=1")
    assert [line[30:] for line in text(sonde, job, "--view=top-down").splitlines()[4:]] == [
        "main  app",
        "|- solve_cells  app",
        "`- refine_mesh  app",
    ]


@pytest.mark.parametrize(
    ("flags", "ranks"),
    [
        ("--ranks 1,4-5", [1, 4, 5]),
        ("--pid 1002", [1, 4]),
        ("--pid 1002 --ranks 0-2", [1]),
        ("--thread 1001 --thread 1002", [0, 1, 3, 4]),
    ],
)
def test_processes_and_threads_keep_their_own_work(sonde, job, flags, ranks):
    part = report(sonde, job, *flags.split())
    calls = by_name(part["regions"], "calls")

    assert by_name(part["functions"], "self_s")["solve_cells"] == pytest.approx(solve_s(*ranks))
    assert calls["solve"] == calls["stencil"] == len(ranks) * STEPS
    assert ("refine" in calls) == (LATE in ranks)
    assert (part["filter"], part["efficiency"], part["findings"]) == (flags, None, [])
    assert f"\n  only {flags}\n" in text(sonde, job, *flags.split())
    assert report(sonde, job, "--view=flat", *flags.split())["filter"] == flags


def test_a_region_has_its_samples_and_the_gpu_work_that_it_launched(sonde, job):
    refine, solve = report(sonde, job, "--region=refine"), report(sonde, job, "--region=solve")

    assert by_name(refine["regions"], "calls") == {"refine": STEPS}
    assert by_name(solve["regions"], "calls") == {"solve": RANKS * STEPS, "stencil": RANKS * STEPS}
    assert refine["wall_s"] == pytest.approx(REFINE_S)
    assert (refine["cpu_s"], refine["counters"], refine["ranks"]) == (None, [], [])
    assert refine["health"]["samples"] == STEPS
    assert refine["health"]["events_lost"] == report(sonde, job)["health"]["events_lost"]
    assert succeed([sonde.path, "export", job, "--format=folded", "--region=refine"]) == (
        "main;refine_mesh 5000\n"
    )


def test_the_formats_of_events_keep_to_the_filter(sonde):
    job = generate(RANKS, 3, STEPS, "gpu")
    export = [sonde.path, "export", job, "--region=solve", "--ranks=1,2"]

    succeed([*export, "-o", "part.pftrace"])
    succeed([*export, "--format=rocpd", "-o", "part.db"])
    (slices,) = query("part.pftrace", "select name, count(*) from slice group by 1 order by 1")
    assert [(name, int(calls)) for name, calls in slices] == [
        ("solve", 2 * STEPS),
        ("stencil", 2 * STEPS),
    ]
    with contextlib.closing(sqlite3.connect("part.db")) as database:
        assert database.execute("select count(*) from kernels").fetchall() == [(2 * STEPS,)]
        assert database.execute("select distinct name from regions").fetchall() == [("solve",)]


def test_a_window_is_the_wall_time(sonde):
    job = generate(RANKS, 3, STEPS, "gpu")
    part = report(sonde, job, "--from=0.0002", "--to=0.0008")

    assert part["wall_s"] == pytest.approx(0.0006)
    assert by_name(part["regions"], "total_s")["solve"] == pytest.approx(RANKS * 0.0006)
    assert report(sonde, job)["filter"] is None
    assert "only --to 0.01\n  wall 10.0 ms" in text(sonde, job, "--view=flat", "--to=0.01")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--ranks 9", "the run has the ranks 0-5"),
        ("--pid 1002,7", "--pid 7 matches nothing; the run has the processes 1001 (app), 1002"),
        ("--thread io --ranks 1", "the part with --ranks 1 has the threads 1002\n"),
        ("--region solv", "the run has the regions solve, "),
        ("--region refine --ranks 0", "the part with --ranks 0 has the regions solve, "),
        ("--region stencil", "the run has the regions solve, "),
        ("--function absent", "the most time is in solve_cells, refine_mesh, main"),
        ("--function (", "regular expression"),
        ("--view flatt", "did you mean flat?"),
        ("--view flat --format html", "give text, json or csv"),
        ("--depth 2", "--depth needs a tree"),
        ("--rows 0", "give a whole number from 1, or all"),
        ("--min-share 101", "give a percentage"),
        ("--pid 1-5", "give process ids"),
        ("--region MPI_Allreduce --view flat", "that part of the run has none"),
    ],
)
def test_what_matches_nothing_says_what_there_is(sonde, job, flags, message):
    assert message in refusal(sonde, job, *flags.split())


def test_a_folded_run_refuses_a_window(sonde):
    assert "--keep-timeline" in refusal(sonde, generate(2, 2, 2, "folded"), "--to=1")


@pytest.mark.parametrize("name", ["pftrace", "pprof"])
def test_binary_formats_refuse_a_terminal(sonde, name):
    job, (screen, terminal) = generate(2, 2, 2), pty.openpty()
    result = execute([sonde.path, "export", job, "--format", name], stdout=terminal)

    os.close(screen)
    os.close(terminal)
    assert (result.returncode, "name a file for it with -o" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "flags", ["--view bottom-up --ranks 2-9", "--region solve --format json", "--to 0.005"]
)
def test_a_team_prints_the_same(sonde, flags):
    job = generate(12, 3, STEPS, "gpu")

    assert "solve_cells" in same_report(sonde, MPICH.launcher(2), job, *flags.split())


def line_of(source, comment):
    return next(n for n, line in enumerate(source.read_text().splitlines(), 1) if comment in line)


def test_a_real_program(sonde, build):
    source = Path(shutil.copy(PROGRAMS / "views.c", "views.c")).absolute()
    run = sonde.run(build(source)).output
    lines = {(row["name"], row["line"]): row for row in report(sonde, run, "--view=lines")["rows"]}
    churns, call = (line_of(source, f"/* {word} */") for word in ["churns", "from left"])
    helper = by_name(report(sonde, run, "--thread=helper")["functions"], "total_s")
    late = report(sonde, run, "--region=late")

    assert lines["churn", churns]["is_inlined"]
    assert lines["left", call]["source"] == "    burn(3); /* from left */"
    assert lines["left", call]["total_s"] == pytest.approx(0.18, rel=0.3)
    assert helper["help"] == pytest.approx(0.12, rel=0.3)
    assert "burn" not in helper
    assert by_name(late["regions"], "calls") == {"late": 1}
    assert by_name(late["marks"], "count") == {"inside": 1}
    assert late["wall_s"] == late["regions"][0]["total_s"]
    assert (late["health"]["complete"], late["health"]["events_lost"]) == (True, 0)
    assert f"{call} |     burn(3);" in text(sonde, run, "--view=lines", "--function=left")

    source.touch()
    listing = text(sonde, run, "--view=lines", "--function=left")
    assert "burn(3)" not in listing
    assert f"{source} is newer than the run" in listing


def test_python_lines_and_odd_names_stay_text(sonde):
    name = '=cmd("a,b")\x1b[2J'
    Path("odd.py").write_text(
        "import time\n"
        "def spin():\n"
        "    while time.process_time() < 0.3: sum(range(99999))  # \x1b[2J\n"
        f"spin.__code__ = spin.__code__.replace(co_name={name!r}, co_qualname={name!r})\n"
        "spin()\n"
    )
    run = sonde.run(sys.executable, "odd.py").output
    (row,) = report(sonde, run, "--view=lines", "--function", name)["rows"]
    table = text(sonde, run, "--view=lines", "--format=csv", "--function", name)
    (cells,) = csv.DictReader(io.StringIO(table))

    assert (row["name"], row["line"]) == (name, 3)
    assert "sum(range(99999))" in row["source"]
    assert cells["name"].startswith('\'=cmd("a,b")\\')
    assert float(cells["total_s"]) == row["total_s"]
    filtered = text(sonde, run, "--format=csv", "--rows=1", "--to=99")
    assert next(csv.DictReader(io.StringIO(filtered)))["filter"] == "'--to 99"
    for view in VIEWS:
        shown = text(sonde, run, "--view", view, "--function=cmd")
        assert '=cmd("a,b")\\' in shown
        assert "\x1b" not in shown + table
