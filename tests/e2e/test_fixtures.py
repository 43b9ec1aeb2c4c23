"""What the first release wrote, every later one must read. Never record these files again."""

import json
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from support import ROOT, Run, query, succeed
from test_otf2 import Archive

FIXTURES = ROOT / "tests" / "fixtures"
RUNS = sorted(path.parent for path in FIXTURES.glob("format-*/*/values.json"))


def holds(actual, expected):
    """Later versions may add keys and rows, and change the order of rows."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            key in actual and holds(actual[key], value) for key, value in expected.items()
        )
    if isinstance(expected, list) and expected and isinstance(expected[0], dict):
        return all(any(holds(row, wanted) for row in actual or []) for wanted in expected)
    if isinstance(expected, float):
        return actual == pytest.approx(expected, rel=1e-6, abs=1e-8)
    return actual == expected


def opened(sonde, folder):
    run = Run(sonde, sonde.scratch / "run")
    run.output.symlink_to(folder)
    return run, json.loads((folder / "values.json").read_text())


def calls_of(values, *categories):
    calls = Counter()
    for region in values.get("regions", []):
        if region["category"] in categories:
            calls[region["name"]] += region["calls"]
    return calls


def test_no_fixture_is_missing():
    assert len([run for run in RUNS if run.parent.name == "format-1"]) == 21


@pytest.mark.parametrize("folder", RUNS, ids=lambda run: f"{run.parent.name}/{run.name}")
def test_a_recording_reads_in_every_format(sonde, folder):
    run, values = opened(sonde, folder)
    regions = calls_of(values, "user", "host")

    for key, expected in values.items():
        assert holds(run.report[key], expected), (key, run.report[key])
    for kind in ("text", "html"):
        page = succeed([sonde.path, "report", folder, "--format", kind])
        assert all(name in page for name in regions)
    for function in values.get("functions", []):
        assert run.total_s(function["name"]) > 0
    sampled_s = sum(row["self_s"] for row in run.report["functions"])
    assert sum(seconds for _, seconds in run.stacks()) == pytest.approx(sampled_s, abs=1e-3)
    assert run.export("--format", "pprof").stat().st_size
    assert run.export("--format", "timemory").is_dir()
    if folder.name not in ("killed", "causal"):
        assert "No regression" in succeed([sonde.path, "diff", folder, folder])

    if values["coverage"]:
        assert json.loads(run.export("--format", "coverage-json").read_text())
    if "causal" in values:
        lines = run.export("--format", "coz").read_text().splitlines()
        assert any(line.startswith("experiment\t") for line in lines)
    if values["has_timeline"]:
        assert run.export().stat().st_size
        assert regions.items() <= Archive(run.export("--format", "otf2-regions")).entered().items()
        with closing(sqlite3.connect(run.export("--format", "rocpd"))) as database:
            found = database.execute("select name, count(*) from regions group by name")
            assert regions.items() <= set(found)


def test_perfetto_finds_the_regions_of_a_recording(sonde):
    run, values = opened(sonde, FIXTURES / "format-1" / "regions")
    (found,) = query(run.export(), "select name, count(*) from slice group by name")

    assert calls_of(values, "user").items() <= {(name, int(count)) for name, count in found}
    assert calls_of(values, "user")["step"] == 200


@pytest.mark.parametrize("name", ["config.cfg", "config.json", "config.xml", "preset.json"])
def test_settings_keep_their_values_and_export_them(sonde, name):
    flag = "--preset" if name == "preset.json" else "--config"
    path = FIXTURES / "settings" / name
    expected = json.loads((FIXTURES / "settings" / "preset.json").read_text())
    succeed([sonde.path, "run", f"{flag}={path}", "--export-config=exported.json"])
    succeed([sonde.path, "run", "--preset=exported.json", "--export-config=again.json"])

    for exported in ("exported.json", "again.json"):
        assert holds(json.loads((sonde.scratch / exported).read_text()), expected)
