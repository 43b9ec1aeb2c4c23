"""Coverage by function and by block, against gcov."""

import json

import pytest
from support import PROGRAMS, execute, need, query, succeed


@pytest.fixture
def gcov(scratch):
    succeed([need("gcc"), "-O0", "--coverage", PROGRAMS / "covered.c", "-o", "covered"])
    succeed([scratch / "covered"])
    (file,) = json.loads(succeed([need("gcov"), "--json-format", "--stdout", "covered.gcda"]))[
        "files"
    ]
    return file


def coverage_in(path):
    return json.loads(path.read_text())["rocprofsys"]["coverage"]


def test_functions_are_counted_as_gcov_counts_them(prefix, scratch, build, gcov):
    result = execute(
        [prefix / "bin/rocprof-sys-instrument", "-M", "coverage", "-MR", "covered.c", "--"]
        + [build("covered.c", "-O0")],
        env={"ROCPROFSYS_OUTPUT_PATH": "out", "ROCPROFSYS_USE_PID": "0"},
    )
    assert result.returncode == 0, result.stderr
    assert "code coverage     ::  66.67%" in result.stderr
    assert "module coverage   :: 100.00%" in result.stderr
    assert "function coverage ::  66.67%" in result.stderr

    (path,) = [
        path for path in scratch.glob("out/**/coverage.json") if "instrumentation" not in path.parts
    ]
    coverage = coverage_in(path)
    summary, details = coverage["summary"], coverage["details"]
    assert {row["function"]: row["count"] for row in details} == {
        row["name"]: row["execution_count"] for row in gcov["functions"]
    }
    assert (summary["count"], summary["size"]) == (2, 3)
    assert summary["covered"]["functions"] == ["main", "sometimes"]
    assert summary["possible"]["functions"] == ["main", "never", "sometimes"]
    assert summary["coverage"]["total"] == pytest.approx(2 / 3)
    assert [line.split(None, 2) for line in path.with_suffix(".txt").read_text().splitlines()] == [
        [str(row["count"]), hex(row["address"]), row["source"]] for row in details
    ]
    assert [row["count"] for row in details] == [80, 1, 0]


@pytest.mark.parametrize("timeline", ["true", "false"], ids=["timeline", "folded"])
def test_blocks_are_counted_as_gcov_counts_their_lines(sonde, build, gcov, timeline):
    run = sonde.run(
        build("covered.c", "-O0"),
        flags=["--coverage=basic_block", f"--keep-timeline={timeline}", "--trace=false"],
    )
    path = run.folder / "coverage.json"
    most = {}
    for row in coverage_in(path)["details"]:
        if row["module"].endswith("covered.c"):
            most[row["line"]] = max(most.get(row["line"], 0), row["count"])
    expected = {row["line_number"]: row["count"] for row in gcov["lines"]}
    lines = most.keys() & expected.keys()
    assert {most[line] for line in lines} >= {0, 1, 20, 60, 80, 100}
    assert {line: most[line] for line in lines} == {line: expected[line] for line in lines}

    assert run.export("--format", "coverage-json").read_text() == path.read_text()
    assert run.export("--format", "coverage").read_text() == path.with_suffix(".txt").read_text()
    assert run.report["marks"] == []
    if timeline == "true":
        assert query(run.export(), "select count(*) from slice") == [[["0"]]]


def test_a_run_without_coverage_says_how_to_get_it(sonde):
    run = sonde.run("true")
    result = execute([sonde.path, "export", run.output, "--format", "coverage"])
    assert result.returncode and "has no coverage" in result.stderr
    assert not list(run.folder.glob("coverage*")) and run.report["coverage"] is None
