"""Timed functions and samples in one tree, and what the reports say of the probes."""

import json
import sqlite3

import pytest
from support import MPIRUN, execute, need, query, succeed

FUNCTIONS = "--functions=^(timed_|main$)"
TIMELINES = pytest.mark.parametrize("timeline", ["true", "false"], ids=["timeline", "folded"])


def rows_by_path(report):
    rows, path = {}, []
    for row in report["call_tree"]:
        path[row["depth"] :] = [row["name"]]
        assert "/".join(path) not in rows
        rows["/".join(path)] = row
    return rows


@TIMELINES
def test_samples_fill_the_gaps_between_timed_functions(sonde, build, timeline):
    run = sonde.run(
        build("call_tree.c"), flags=[FUNCTIONS, f"--keep-timeline={timeline}", "--trace=false"]
    )
    rows = rows_by_path(run.report)
    assert run.report["has_timeline"] == (timeline == "true")
    assert {path: row["calls"] for path, row in rows.items() if not row["is_sampled"]} == {
        "main": 1,
        "main/timed_phase": 4,
        "main/timed_phase/between/timed_kernel": 4,
        "main/timed_countdown": 10,
    }
    for row in rows.values():
        assert "libsonde" not in row["module"]
        if not row["is_sampled"]:
            assert row["total_s"] == pytest.approx(run.regions[row["name"]]["total_s"], abs=1e-7)

    # These are CPU times, which other load does not change.
    for path, seconds in [
        ("main/timed_phase/work", 0.2),
        ("main/timed_phase/between", 0.1),
        ("main/timed_countdown/work", 0.1),
    ]:
        assert rows[path]["calls"] is None
        assert rows[path]["self_s"] == pytest.approx(seconds, abs=0.04)

    lines = succeed([sonde.path, "report", run.output]).split("call tree")[1].splitlines()
    (between,) = [line.split() for line in lines if line.endswith(" between")]
    assert between[0].startswith("~") and between[-2] == "sampled"


@pytest.mark.parametrize("ranks", [1, 2])
def test_threads_and_ranks_add_up_in_one_tree(sonde, build, ranks):
    before = [need("mpirun"), *MPIRUN[1:], "-n", ranks] if ranks > 1 else []
    # With more threads than cores, the kernel's tick can miss a thread for tens of milliseconds.
    flags = [FUNCTIONS, "--cpu=2000"]
    rows = rows_by_path(
        sonde.run(build("call_tree.c"), "threads", flags=flags, before=before).report
    )
    assert {path: row["calls"] / ranks for path, row in rows.items() if row["calls"]} == {
        "main": 1,
        "main/timed_team": 1,
        "main/timed_team/timed_phase": 1,
        "main/timed_team/timed_phase/between/timed_kernel": 1,
        "worker/timed_phase": 2,
        "worker/timed_phase/between/timed_kernel": 2,
    }
    assert rows["worker/timed_phase/work"]["total_s"] / ranks == pytest.approx(0.1, abs=0.04)


def test_components_are_read_around_each_call(sonde, build):
    flags = [FUNCTIONS, "--profile", "--timemory-components=thread_cpu_clock"]
    profile = (
        sonde.run(build("call_tree.c"), "threads", flags=flags).folder / "thread_cpu_clock.json"
    )
    (rank,) = json.loads(profile.read_text())["timemory"]["thread_cpu_clock"]["ranks"]
    kernels = [row for row in rank["graph"] if row["prefix"].endswith("timed_kernel")]

    assert sum(row["entry"]["laps"] for row in kernels) == 3
    assert sum(row["stats"]["sum"] for row in kernels) == pytest.approx(0.15, abs=0.03)


@TIMELINES
def test_a_parent_of_tiny_calls_shows_the_cost_of_their_probes(sonde, build, timeline):
    calls = 2_000_000
    flags = [FUNCTIONS, f"--keep-timeline={timeline}", "--trace=false"]
    run = sonde.run(build("call_tree.c"), calls, flags=flags)
    probes, parent = run.report["probes"], run.regions["timed_parent"]
    each = probes["inside_s"] + probes["outside_s"]
    assert probes["calls"] == calls + 2 and each > 0
    assert probes["total_s"] == pytest.approx(probes["calls"] * each)
    assert parent["probes_s"] == pytest.approx(
        min(calls * each + probes["inside_s"], parent["total_s"])
    )
    assert parent["probes_self_s"] == pytest.approx(
        min(calls * probes["outside_s"] + probes["inside_s"], parent["self_s"])
    )
    assert list(rows_by_path(run.report))[:3] == [
        "main",
        "main/timed_parent",
        "main/timed_parent/timed_tiny",
    ]
    assert "[probes]" not in [row["name"] for row in run.report["call_tree"]]
    assert "2,000,002 probed calls" in run.result.stderr
    assert "--budget 5" in run.result.stderr
    assert len(run.result.stderr.splitlines()) <= 24


def test_every_format_marks_what_the_budget_switched_off(sonde, build):
    run = sonde.run(
        build("call_tree.c"),
        100_000_000,
        flags=[FUNCTIONS, "--budget=5", "--keep-timeline=true", "--trace=false"],
    )
    (off,) = run.report["switched_off"]
    assert (off["name"], off["calls"]) == ("timed_tiny", run.calls["timed_tiny"])
    assert [name for name, row in run.regions.items() if row["is_lower_bound"]] == ["timed_tiny"]
    assert "switched off 1 function" in run.result.stderr
    assert "--budget 5" not in run.result.stderr
    assert f">{off['calls']:,}" in succeed([sonde.path, "report", run.output])

    profiles = run.export("--format", "timemory")
    (table,) = profiles.glob("wall_clock-*.txt")
    assert table.read_text().endswith("lower bound, switched off by the budget: timed_tiny\n")
    (rank,) = json.loads(table.with_suffix(".json").read_text())["timemory"]["wall_clock"]["ranks"]
    assert [row.get("is_lower_bound") for row in rank["graph"]] == [None, None, None, True]

    # The last calls are enough.
    window = ["--from", str(max(off["after_s"] - 0.02, 0))]
    database = sqlite3.connect(run.export("--format", "rocpd", *window))
    assert database.execute(
        "select value from rocpd_metadata where tag = 'sonde_switched_off'"
    ).fetchall() == [("timed_tiny",)]
    assert query(
        run.export(*window),
        "select name, category from slice"
        " where extract_arg(arg_set_id, 'debug.switched_off_ns') is not null",
    ) == [[["timed_tiny", "host"]]]


def test_rocprof_sys_has_host_regions_under_the_root(prefix, scratch, build):
    result = execute(
        [prefix / "bin/rocprof-sys-instrument", "-R", "^timed_(parent|tiny)", "--"]
        + [build("call_tree.c"), 3],
        env={
            "ROCPROFSYS_OUTPUT_PATH": "out",
            "ROCPROFSYS_PROFILE": "1",
            "ROCPROFSYS_TRACE": "1",
            "ROCPROFSYS_USE_ROCPD": "1",
        },
    )
    assert result.returncode == 0, result.stderr
    expected = [("call_tree", 0, 1), ("timed_parent", 1, 1), ("timed_tiny", 2, 3)]

    (trace,) = scratch.glob("out/**/perfetto-trace*")
    assert query(
        trace,
        "select name, depth, count(*) from slice where category = 'host' group by 1, 2 order by 2",
    ) == [[[str(cell) for cell in row] for row in expected]]

    (profile,) = scratch.glob("out/**/wall_clock*.json")
    (rank,) = json.loads(profile.read_text())["timemory"]["wall_clock"]["ranks"]
    assert [
        (row["prefix"].split()[-1].removeprefix("|_"), row["depth"], row["entry"]["laps"])
        for row in rank["graph"]
    ] == expected

    (database,) = scratch.glob("out/**/rocpd*.db")
    assert sqlite3.connect(database).execute(
        "select name, count(*) from regions where category = 'host' group by 1 order by 1"
    ).fetchall() == [("timed_parent", 1), ("timed_tiny", 3)]
