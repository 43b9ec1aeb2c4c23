"""pprof files, as `go tool pprof` reads them."""

import json
import re
import shutil
import sys

import pytest
from support import PROGRAMS, need, succeed
from test_team_report import generate


def pprof(path, *options):
    return succeed([need("go"), "tool", "pprof", "-symbolize=none", *options, path])


def top(path, kind, *options):
    """Flat and cumulative values by name. Times are in nanoseconds."""
    unit = [] if kind == "samples" else ["-unit=ns"]
    text = pprof(path, "-top", "-nodefraction=0", f"-sample_index={kind}", *unit, *options)
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*)", text, re.M)
    return {
        re.sub(r" \((partial-)?inline\)$", "", name): (int(flat), int(cumulative))
        for flat, cumulative, name in rows
    }


def added_up(report, key, scale=1e9):
    totals = {}
    for row in report["functions"]:
        totals[row["name"]] = totals.get(row["name"], 0) + round(row[key] * scale)
    return {name: total for name, total in totals.items() if total}


def flat(rows):
    return {name: own for name, (own, _) in rows.items() if own}


def test_pprof_agrees_with_the_report_without_the_binary(sonde, build, scratch):
    program = shutil.copy(build("pprof_lines.c"), scratch / "app")
    run = sonde.run(program, "burns", flags=["--sample-realtime", "--output-format", "pprof,html"])
    path, report = run.folder / "profile.pb.gz", run.report
    program.unlink()
    source = (PROGRAMS / "pprof_lines.c").read_text().splitlines()
    hot, inlined, call = (
        next(number for number, line in enumerate(source, 1) if f"/* {word} */" in line)
        for word in ("hot", "inlined", "call")
    )

    assert (run.folder / "report.html").stat().st_size
    wall = top(path, "wall")
    assert flat(wall) == added_up(report, "self_s")
    assert wall["holder"][1] == added_up(report, "total_s")["holder"]
    assert flat(top(path, "wait")) == added_up(report, "wait_s")
    assert flat(top(path, "samples")) == added_up(report, "samples", 1)
    assert sum(flat(top(path, "cpu")).values()) == sum(flat(wall).values()) - sum(
        added_up(report, "wait_s").values()
    )

    raw = pprof(path, "-raw")
    assert "cpu/nanoseconds[dflt]" in raw and "thread:[app]" in raw
    assert re.search(rf"M=1 folded_in \S+pprof_lines.c:{hot} .*\n +holder \S+:{inlined} ", raw)
    assert re.search(rf"M=1 burns \S+pprof_lines.c:{call} ", raw)
    assert re.search(rf"^1: \S+ {program} +\[FN\]\[FL\]\[LN\]\[IN\]", raw, re.M)
    assert re.search(rf"\dms +{hot}: +BURN", pprof(path, "-list", "folded_in", "-unit=ms"))

    view = [sonde.path, "report", run.folder, "--view=lines", "--function=holder", "--format=json"]
    rows = [row for row in json.loads(succeed(view))["rows"] if row["name"] == "holder"]
    assert max(rows, key=lambda row: row["total_s"])["line"] == inlined


@pytest.mark.parametrize("words", [[], ["folded"]], ids=["timeline", "folded"])
def test_ranks_and_gpu_time(sonde, words):
    run = generate(3, 2, 20, "gpu", *words)
    report = json.loads(succeed([sonde.path, "report", run, "--format", "json"]))
    succeed([sonde.path, "export", run, "--format", "pprof", "-o", "all"])
    succeed([sonde.path, "export", run, "--format", "pprof", "-o", "last", "--ranks", "2"])

    assert flat(top("all", "cpu")) == added_up(report, "self_s")
    assert flat(top("all", "gpu")) == {
        "stencil": round(report["gpu"]["kernels"][0]["total_s"] * 1e9)
    }
    assert top("all", "cpu", "-tagfocus=rank=^2$") == top("last", "cpu")


@pytest.mark.parametrize("flags", ["--region=solve", "--from=0.01 --to=0.03 --ranks=1"])
def test_a_filtered_profile_agrees_with_the_filtered_report(sonde, flags):
    run = generate(3, 2, 20, "gpu")
    whole, part = (
        json.loads(succeed([sonde.path, "report", run, "--format=json", *words]))
        for words in ([], flags.split())
    )
    succeed([sonde.path, "export", run, "--format=pprof", "-o", "part", *flags.split()])

    assert 0 < part["health"]["samples"] < whole["health"]["samples"]
    assert flat(top("part", "cpu")) == added_up(part, "self_s")


def test_a_window_has_its_own_duration(sonde):
    run = generate(1, 1, 1000)
    succeed([sonde.path, "export", run, "--format=pprof", "--from=1", "--to=1.25", "-o", "part"])

    assert "Duration: 250ms" in pprof("part", "-top")


def test_python_frames_have_their_lines(sonde, scratch):
    script = scratch / "spin.py"
    script.write_text(
        "import time\ndef spin():\n    while time.process_time() < 0.3: pass\nspin()\n"
    )
    raw = pprof(sonde.run(sys.executable, script).export("--format", "pprof"), "-raw")

    assert re.search(rf"spin\S* {script}:3 ", raw) and f"{script}:4 " in raw
