"""sonde causal: its flags, its series of runs, how they add up, and the two exports."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from support import PROGRAMS, execute, finish, report_of, start, succeed, wait_until

POINT = "a=b\tc\nd"
STEPS = {"first", "second", "_third"}


@pytest.fixture
def app(build):
    return build("three_steps.c")


@pytest.fixture
def causal(sonde):
    return lambda *words, **options: execute([sonde.path, "causal", "-o", "out", *words], **options)


def records_in(path="out/causal/experiments.json"):
    return json.loads(Path(path).read_text())["rocprofsys"]["causal"]["records"]


def tried(record):
    return {
        (one["selection"]["info"]["dfunc"], one["virtual_speedup"]) for one in record["experiments"]
    }


def sampled(record):
    return {sample["info"]["dfunc"] for sample in record["samples"]} & STEPS


def coz_lines(text):
    """As strict as the viewers: one tab between fields, and one equals sign in each."""
    rows = [line.split("\t") for line in text.split("\n")[:-1]]
    return [(kind, dict(field.split("=") for field in fields)) for kind, *fields in rows]


def test_each_combination_gets_a_run_and_there_is_one_summary(sonde, causal, app):
    result = causal("-e", "-s", "0-50:50", "-F", "^first", "^sec;^none", "-g", "cfg", "--", app)
    records = records_in()

    assert (result.returncode, result.stdout) == (0, "done\n" * 4)
    assert [tried(record) for record in records] == [
        {("first", 0)},
        {("first", 50)},
        # A baseline also serves the experiment before it.
        {("second", 0), ("first", 0)},
        {("second", 50)},
    ]
    assert "sonde: run 4 of 4: -s 50 -F '^sec;^none'\n" in result.stderr
    assert result.stderr.count("experiments.coz") == 1
    assert report_of(sonde, "out")["causal"]["runs"] == 4
    assert sorted(os.listdir("cfg")) == [f"causal-{n}.cfg" for n in range(4)]

    succeed([sonde.path, "run", "-c", "cfg/causal-3.cfg", "--", app])
    assert [tried(record) for record in records_in()[4:]] == [{("second", 50)}]


def test_both_exports_hold_the_experiments_whatever_the_names(sonde, causal, app):
    causal("-m", "line", "-s", "0,50", "--", app, "700")
    (record,) = records_in()
    text = Path("out/causal/experiments.coz").read_text()
    lines = coz_lines(text)
    experiments = record["experiments"]
    name = "a\\x3db\\tc\\nd"

    assert lines[0] == ("startup", {"time": str(record["startup_time"])})
    assert [line for line in lines if line[0] in ("experiment", "throughput-point")] == [
        line
        for one in experiments
        for line in [
            (
                "experiment",
                {
                    "selected": "{file}:{line}".format(**one["selection"]["info"]),
                    "speedup": f"{one['virtual_speedup'] / 100:.2f}",
                    "duration": str(one["experiment_time"] - one["total_delay"]),
                    "selected-samples": str(one["selected"]),
                },
            ),
            ("throughput-point", {"name": name, "delta": str(one["progress_points"][0]["delta"])}),
        ]
    ]
    assert {one["progress_points"][0]["name"] for one in experiments} == {POINT}
    assert {one["selection"]["symbol_address"] for one in experiments} == {0}
    assert {one["selection"]["info"]["file"] for one in experiments} == {
        str(PROGRAMS / "three_steps.c")
    }
    assert {one["virtual_speedup"] for one in experiments} <= {0, 50}
    assert {row["location"]: int(row["count"]) for kind, row in lines if kind == "samples"} == {
        sample["location"]: sample["count"] for sample in record["samples"]
    }
    assert succeed([sonde.path, "export", "out", "--format", "coz"]) == text
    assert json.loads(succeed([sonde.path, "export", "out", "--format", "causal-json"])) == {
        "rocprofsys": {"causal": {"records": [record]}}
    }


@pytest.mark.parametrize("link", [[], ["-Wl,--build-id=none"]], ids=["build id", "none"])
def test_runs_add_up_until_a_rebuild_or_a_reset(sonde, causal, build, link):
    def count(*flags, name="experiments"):
        assert causal("-e", *flags, "--", "./app", "30").returncode == 0
        return len(records_in(f"out/causal/{name}.json"))

    shutil.copy(build("three_steps.c", *link), "app")
    assert [count(), count("--causal-file", "other", name="other"), count()] == [1, 1, 2]

    shutil.copy(build("three_steps.c", '-DPOINT="new"', *link), "app")
    assert count() == 1
    assert "the experiments of 2 earlier runs" in succeed([sonde.path, "report", "out"])
    assert count("-r", "-n", "2") == 2
    assert "earlier runs" not in succeed([sonde.path, "report", "out"])
    assert count("--causal-file-reset") == 1


def test_a_seed_repeats_the_choices_and_each_run_has_the_next(causal, app):
    def speedups(seed, runs):
        pool = ["--causal-fixed-speedup", "1-100:1"]
        causal("-e", "-r", *pool, "--causal-random-seed", seed, "-n", runs, "--", app, "30")
        return [record["experiments"][0]["virtual_speedup"] for record in records_in()]

    three = speedups(7, 3)

    assert speedups(8, 2) == three[1:]
    assert len(set(three)) > 1


@pytest.mark.alone
def test_scopes_and_exclusions_choose_the_candidates(causal, app):
    def candidates(*flags):
        causal("-e", "-r", *flags, "--", app)
        return sampled(records_in()[0]) if Path("out/causal/experiments.json").exists() else None

    assert (
        candidates("--causal-function-exclude-defaults=off", "--causal-backend", "timer") == STEPS
    )
    assert candidates("--causal-function-exclude", "^f", "--causal-source-scope", "steps") == {
        "second"
    }
    assert candidates("--causal-source-exclude", "three_steps") is None
    assert candidates("--causal-binary-scope", "no_such_library") is None
    assert candidates("--causal-binary-exclude", "three_steps") is None


def test_with_no_experiments_there_is_a_reason_and_no_file(sonde, causal, app):
    late = causal("--causal-delay", "1000", "--", app)
    export = execute([sonde.path, "export", "out", "--format", "coz", "-o", "none.coz"])
    short = causal("--causal-duration", "0.001", "--", app)

    assert (late.returncode, export.returncode) == (0, 2)
    assert "lower CAUSAL_DELAY" in late.stderr and "lower CAUSAL_DELAY" in export.stderr
    assert "run for longer" in short.stderr
    assert [path for path in Path().rglob("*") if path.suffix in (".coz", ".json")] == []


def test_run_makes_experiments_by_its_mode_or_a_preset(sonde, app):
    section = {"enabled": True, "mode": "line", "end_to_end": True}
    Path("mine.json").write_text(json.dumps({"causal": section}))
    flags = "--causal-end-to-end --causal-function-scope ^second --causal-fixed-speedup 35".split()
    by_mode = sonde.run(app, flags=["--mode", "causal", *flags])
    by_switch = sonde.run(app, flags=["--use-causal", "--causal-mode", "line", *flags])
    by_preset = sonde.run(app, flags=["--preset", "mine.json"])

    for run, is_line in [(by_mode, False), (by_switch, True), (by_preset, True)]:
        (record,) = records_in(run.folder / "causal/experiments.json")
        (experiment,) = record["experiments"]

        assert (experiment["selection"]["symbol_address"] == 0) == is_line
        assert run is by_preset or tried(record) == {("second", 35)}
        assert not run.trace.exists()


def test_rocprof_sys_causal_has_its_own_names_and_takes_a_launcher(sonde, app):
    flags = "-e -s 0,10 -o mine -l three_steps".split()
    launcher = ["sh", "-c", 'echo launched; exec "$@"', "sh"]
    result = execute([sonde.prefix / "bin/rocprof-sys-causal", *flags, "--", *launcher, app])
    folder = Path("rocprofsys-three_steps-output/causal")

    assert (result.returncode, result.stdout) == (0, "launched\ndone\n" * 2)
    assert sorted(os.listdir(folder)) == ["mine.coz", "mine.json"]
    assert [
        one["experiments"][0]["virtual_speedup"] for one in records_in(folder / "mine.json")
    ] == [0, 10]
    assert result.stderr.count("mine.coz") == 1


@pytest.mark.parametrize("ending, status", [("exit 3", 3), ("kill -USR1 $$", -signal.SIGUSR1)])
def test_the_first_run_that_fails_is_the_last(causal, ending, status):
    script = f"echo ran; if [ -e once ]; then {ending}; fi; : > once"
    result = causal("-n", "4", "--", "sh", "-c", script)

    assert (result.returncode, result.stdout) == (status, "ran\n" * 2)
    assert "stopped after run 2 of 4, which failed" in result.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_ctrl_c_ends_the_series_even_if_the_program_handles_it(sonde, send):
    script = "trap 'echo caught; exit 0' INT; : > ready; while :; do sleep 0.01; done"
    process = start([sonde.path, "causal", "-n", "3", "--", "sh", "-c", script])
    wait_until(Path("ready").exists)
    send(process.pid, signal.SIGINT)
    result = finish(process)

    assert (result.returncode, result.stdout) == (0, "caught\n")
    assert "stopped after run 1 of 3, which was interrupted" in result.stderr
    assert result.stderr.count("files in") == 1


@pytest.mark.parametrize(
    "flags, message",
    [
        ("-s 0 101", "-s cannot be '101'; give whole percents"),
        ("-s 50-20", "-s cannot be '50-20'"),
        ("-s 0-40:0", "-s cannot be '0-40:0'"),
        ("--causal-fixed-speedup 2.5", "--causal-fixed-speedup cannot be '2.5'"),
        ("-F good a;(", r"-F cannot be '\('; give a regular expression"),
        ("-n 0", "give a whole number from 1"),
        ("-e -s 0-100:1 -n 100", "more than 10000 runs"),
        ("-m lin", "did you mean line"),
        ("--output-name a b", "takes one name"),
    ],
)
def test_a_mistake_is_refused_before_the_first_run(causal, flags, message):
    result = causal(*flags.split(), "--", "echo", "ran")

    assert (result.returncode, result.stdout, os.listdir()) == (2, "", [])
    assert re.search(message, result.stderr)
