"""Profiles in timemory's formats. tests/unit/test_timemory.c has the options, on known times."""

import json
import os
import sys
from collections import Counter

import pytest
from support import execute

COLUMNS = "LABEL,COUNT,DEPTH,METRIC,UNITS,SUM,MEAN,MIN,MAX,VAR,STDDEV,% SELF".split(",")
SAMPLED = ["sampling_cpu_clock", "sampling_percent", "sampling_wall_clock"]


def export(run, *options):
    return run.export("--format", "timemory", *options)


def load(path):
    ((name, body),) = json.loads(path.read_text())["timemory"].items()
    assert path.name.startswith(name) and body["type"] == name
    return body


def only(folder, component, extension="json"):
    (path,) = folder.glob(f"{component}-*.{extension}")
    return path


def rows(path):
    (rank,) = load(path)["ranks"]
    assert rank["graph_size"] == len(rank["graph"])
    return rank["graph"]


def nodes(path):
    """The tree layout's nodes, depth first."""
    body = load(path)
    ((top,),) = body.get("graph") or body["mpi"]
    assert top["node"]["hash"] == 0
    found, pending = [], top["children"][::-1]
    while pending:
        item = pending.pop()
        assert all(
            child["node"]["depth"] == item["node"]["depth"] + 1 for child in item["children"]
        )
        found.append(item["node"])
        pending += item["children"][::-1]
    # Hatchet raises an error for other threads under "graph".
    assert ("graph" in body) == all(node["tid"] == [0] for node in found)
    return found


def calls(folder):
    counts = Counter()
    for path in folder.glob("wall_clock-*.json"):
        for node in nodes(path)[1:]:
            counts[node["prefix"]] += node["inclusive"]["entry"]["laps"]
    return counts


def seconds(path, name, kind="inclusive"):
    return sum(node[kind]["stats"]["sum"] for node in nodes(path) if node["prefix"] == name)


def cells(path):
    lines = path.read_text().splitlines()
    assert len({len(line) for line in lines}) == 1 and all(line.isprintable() for line in lines)
    return [[cell.strip() for cell in line[2:-2].split(" | ")] for line in [lines[3], *lines[5:-1]]]


def test_the_text_and_both_layouts_agree_with_the_report(sonde, build):
    run = sonde.run(build("regions.c"), "known")
    folder = export(run)
    path = only(folder, "wall_clock")
    expected = [
        ("|0>>> regions", 1, 0),
        ("|0>>> |_outer", 1, 1),
        ("|0>>>   |_step", 100, 2),
        ("|0>>>     |_part 0", 50, 3),
        ("|0>>>     |_part 1", 50, 3),
        ("|0>>>   |_inner", 1, 2),
        ("|1>>> |_step", 100, 1),
        ("|1>>>   |_part 0", 50, 2),
        ("|1>>>   |_part 1", 50, 2),
    ]

    assert path.name == f"wall_clock-{run.report['processes'][0]['pid']}.json"
    assert [(row["prefix"], row["entry"]["laps"], row["depth"]) for row in rows(path)] == expected
    headings, *table = cells(only(folder, "wall_clock", "txt"))
    assert headings == COLUMNS
    assert [(row[0], int(row[1]), int(row[2])) for row in table] == expected
    assert [row[5] for row in table] == [f"{row['stats']['sum']:.6f}" for row in rows(path)]
    assert calls(folder) == run.calls
    for name, region in run.regions.items():
        assert seconds(path, name) == pytest.approx(region["total_s"])
        assert seconds(path, name, "exclusive") == pytest.approx(region["self_s"])
    assert seconds(path, "outer") < seconds(path, "regions")


def test_samples_agree_with_the_report_and_waits_are_wall_time(sonde):
    script = "import time; sum(range(5_000_000)); time.sleep(0.3)"
    run = sonde.run(sys.executable, "-c", script, flags=["--sample-realtime"])
    folder = export(run)
    cpu, percent, wall = (only(folder, name) for name in SAMPLED)
    sleep = "clock_nanosleep"

    assert seconds(wall, sleep) == pytest.approx(run.total_s(sleep))
    assert seconds(wall, sleep) - seconds(cpu, sleep) > 0.25
    whole = sum(function["self_s"] for function in run.report["functions"])
    assert sum(node["exclusive"]["stats"]["sum"] for node in nodes(wall)) == pytest.approx(whole)
    assert seconds(percent, sleep) == pytest.approx(100 * run.total_s(sleep) / whole)
    assert "not sampled" not in load(wall)["description"]


def test_a_program_without_regions_has_its_root(sonde):
    (root,) = rows(only(export(sonde.run("sleep", "0.2")), "wall_clock"))

    assert root["prefix"] == "|0>>> sleep" and root["stats"]["sum"] > 0.15


@pytest.mark.parametrize("rank", [None, 12])
def test_each_process_has_its_own_files_even_in_one_rank(sonde, build, rank):
    job = {"PMI_RANK": str(rank), "PMI_KVSNAME": str(os.getpid()), "MPI_LOCALNRANKS": "1"}
    run = sonde.run(build("regions.c"), "across_fork", env={**os.environ, **(job if rank else {})})
    folder = export(run)
    parent, child = (process["pid"] for process in run.report["processes"])
    endings = [rank, f"{child}-{rank}"] if rank else [parent, child]
    paths = [folder / f"wall_clock-{ending}.json" for ending in endings]

    assert calls(folder) == run.calls
    assert [nodes(path)[0]["pid"] for path in paths] == [[parent], [child]]
    assert rows(paths[0])[0]["prefix"] == ("|12|0>>> regions" if rank else "|0>>> regions")


def test_names_stay_text(sonde, build):
    names = ['quo"te\\', "new\nline", "\x1b[2J", "%s%n", "naïve ✓", "x" * 65536, b"bad\xff"]
    run = sonde.run(build("regions.c"), "named_by_arguments", *names)
    folder = export(run)

    assert calls(folder) == run.calls and len(run.calls) == len(names)
    labels = [row[0] for row in cells(only(folder, "wall_clock", "txt"))]
    assert "|0>>> |_new\\nline" in labels and max(map(len, labels)) == 120


def test_a_very_deep_stack_is_whole_in_rows_and_the_tree_stays_readable(sonde, build):
    run = sonde.run(build("stacks.c"), "deep", 15000)
    path = only(export(run), "sampling_wall_clock")
    tree = nodes(path)

    assert len({row["depth"] for row in rows(path) if row["prefix"].endswith("|_recurse")}) == 15000
    assert max(node["depth"] for node in tree) == 400
    assert sum(node["exclusive"]["stats"]["sum"] for node in tree) == pytest.approx(
        sum(function["self_s"] for function in run.report["functions"])
    )
    assert "waits were not sampled" in load(path)["description"]


def test_a_file_that_cannot_be_written_is_named(sonde, scratch):
    run = sonde.run("true")
    blocked = scratch / "tables" / f"wall_clock-{run.report['processes'][0]['pid']}.txt"
    blocked.mkdir(parents=True)
    result = execute([sonde.path, "export", run.output, "--format=timemory", "-o", blocked.parent])

    assert result.returncode != 0 and str(blocked) in result.stderr
