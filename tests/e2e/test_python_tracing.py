"""sonde python, rocprof-sys-python and python -m rocprofsys."""

import json
import os
from pathlib import Path

import pytest
from pythons import EACH_PYTHON, NEWEST, OLDEST, SYSTEM, each
from support import PROGRAMS, execute, query, succeed

CALLS = PROGRAMS / "python" / "traced_calls.py"
SMALL = """\
import math, helper
def leaf(n): return math.sqrt(n)
def branch(): leaf(4); helper.assist(leaf)
branch(); leaf(9)
"""
SELF_PORTRAIT = """\
import atexit, os, pickle, sys, traceback
class Point: pass
atexit.register(print, "at exit")
print(sys.argv, sys.path, __name__, __file__, __package__, __spec__ and __spec__.name)
print(sorted(globals()), type(__loader__), sys.flags, sys.modules["sitecustomize"].MARK)
print(pickle.loads(pickle.dumps(Point())).__class__, traceback.format_stack())
def fail(): raise eval(sys.argv[1])
fail()
"""


def trace(sonde, *words, python=SYSTEM, **options):
    run = sonde.new_run()
    quickly = ["--output-format=none", "--sample=off"]
    command = [sonde.path, "python", *quickly, "-v", "-1", "-o", run.output, *words]
    run.result = execute(command, **{"env": python.first_on_path(), **options})
    return run


def is_planned(name):
    """Collections come at any time, and setuptools, if it is installed, hooks every import."""
    return not name.startswith(("garbage collection", "DistutilsMetaFinder"))


def calls_of(run):
    assert (run.result.returncode, run.result.stderr) == (0, "")
    rows = [row for row in run.report["regions"] if row["category"] == "python"]
    return {row["name"]: row["calls"] for row in rows if is_planned(row["name"])}


@pytest.fixture
def small(scratch):
    Path("small.py").write_text(SMALL)
    Path("helper.py").write_text("def assist(function): function(1)\n")


@EACH_PYTHON
def test_every_call_is_counted_in_threads_and_workers(sonde, python):
    words = ["--sample=on", "-MR", "traced_calls", "--", CALLS, "fork", "spawn", "forkserver"]
    calls = calls_of(trace(sonde, *words, python=python))
    assert calls == {
        "Shape": 3,  # its body runs again in the workers that import the script
        "Shape.area": 1,
        "main": 1,
        "fib": 177,
        "branch": 1,
        "leaf": 7,
        "fail": 6,
        "numbers": 4,
        "task": 2,
        "at_exit": 1,
        "repeat": 6,
        "in_thread": 15,
        "in_fork": 11,
        "in_spawn": 11,
        "in_forkserver": 11,
    }


@pytest.mark.parametrize(
    ("python", "words", "status"),
    [
        (OLDEST, ["app/show.py", "KeyError(1)", "-m", "--", "a b"], 1),
        (NEWEST, ["-m", "app.show", "KeyError(1)", "-v"], 1),
        (SYSTEM, ["-m", "app.show", "SystemExit(7)"], 7),
        (SYSTEM, ["app/show.py", "KeyboardInterrupt()"], -2),
        (NEWEST, ["app/broken.py"], 1),
    ],
    ids=["script", "module", "exit", "interrupt", "syntax"],
)
def test_the_program_sees_and_prints_what_it_does_alone(sonde, python, words, status):
    Path("app").mkdir()
    Path("app/show.py").write_text(SELF_PORTRAIT)
    Path("app/broken.py").write_text("def (\n")
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("MARK = 'theirs'\n")
    env = python.first_on_path(PYTHONPATH="site")
    alone, run = execute(["python3", *words], env=env), trace(sonde, *words, env=env)
    assert alone.returncode == status
    assert (run.result.returncode, run.result.stdout, run.result.stderr) == (
        status,
        alone.stdout,
        alone.stderr,
    )
    assert run.calls.get("fail") == (None if "broken" in words[0] else 1)


@EACH_PYTHON
def test_a_report_holds_the_programs_calls_and_none_of_ours(sonde, small, python):
    calls = calls_of(trace(sonde, "-m", "small", python=python))
    assert calls == {"branch": 1, "leaf": 3, "assist": 1}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-E ^assist$ other", {"branch": 1, "leaf": 2}),
        ("-E assist leaf -I ^l[[:alpha:]]+$", {"branch": 1, "leaf": 2}),
        ("-R leaf --function-restrict assist", {"leaf": 3, "assist": 1}),
        ("-ME helper", {"branch": 1, "leaf": 3}),
        ("-ME \\.py$ -MI helper", {"assist": 1}),
        ("-R assist --label file line", {"[assist][helper.py:1]": 1}),
        ("-R branch --label line", {"branch:3": 1}),
        ("-R leaf --label args", {"leaf(n=4)": 1, "leaf(n=1)": 1, "leaf(n=9)": 1}),
        ("-R assist -F", {"[assist][HERE/helper.py]": 1}),
        ("-R leaf sqrt --trace-c", {"leaf": 3, "sqrt": 3}),
    ],
)
def test_filters_and_labels(sonde, small, scratch, flags, expected):
    calls = calls_of(trace(sonde, *flags.split(), "--", "small.py"))
    assert {name.replace(str(scratch), "HERE"): n for name, n in calls.items()} == expected


@each([OLDEST, NEWEST])
def test_builtin_traces_only_under_profile_and_setup_is_untraced(sonde, python):
    Path("setup.py").write_text("def leaf(): pass\nleaf()\n")
    Path("app.py").write_text(
        "@noprofile\ndef hidden(): leaf()\n"
        "@profile\ndef shown(): leaf(); hidden()\n"
        "leaf(); shown()\n"
        "with profile: leaf()\n"
    )
    run = trace(sonde, "-b", "-s", "setup.py", "app.py", python=python)
    assert calls_of(run) == {"shown": 1, "leaf": 2}
    assert calls_of(trace(sonde, "-s", "setup.py", "app.py", python=python)) == {
        "shown": 1,
        "leaf": 3,
    }


def test_a_setup_that_fails_stops_the_program(sonde):
    Path("setup.py").write_text("1 / 0\n")
    result = trace(sonde, "-s", "setup.py", "--", "-c", "print('ran')").result
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.count("File ") == 1 and "ZeroDivisionError" in result.stderr


def test_rocprof_sys_python_writes_that_tools_outputs(sonde, small):
    Path("app.cfg").write_text("ROCPROFSYS_PROFILE = on\nROCPROFSYS_TRACE = on\n")
    command = [sonde.prefix / "bin/rocprof-sys-python", "-c", "app.cfg", "-a", "--", "small.py"]
    succeed(command, env={**os.environ, "PYTHON_EXECUTABLE": str(NEWEST)})
    (folder,) = Path("rocprofsys-small-output").iterdir()
    (profile,) = folder.glob("wall_clock-*.json")
    graph = json.loads(profile.read_text())["timemory"]["wall_clock"]["ranks"][0]["graph"]
    rows = [(row["prefix"].split(">>> ")[1].lstrip(" |_"), row["entry"]["laps"]) for row in graph]
    rows = [(name, laps) for name, laps in rows if is_planned(name)]
    assert rows[-5:] == [("branch", 1), ("leaf", 1), ("assist", 1), ("leaf", 1), ("leaf", 1)]
    (timeline,) = folder.glob("perfetto-trace-*.proto")
    asked = (
        "select category, extract_arg(arg_set_id, 'debug.line') from slice where name = 'branch'"
    )
    assert query(timeline, asked) == [[["python", "3"]]]


def test_the_module_keeps_its_interpreter_and_flags(sonde):
    source = "import sys\ndef show(): print(sys.version_info[:2], sys.flags.optimize)\nshow()"
    run = sonde.new_run()
    run.result = execute(
        [OLDEST, "-Om", "rocprofsys", "-v", "-1", "-o", "out", "--", "-c", source],
        env={**os.environ, "PYTHONPATH": str(sonde.prefix / "lib/sonde/python")},
    )
    (run.output,) = Path("out").iterdir()
    assert calls_of(run) == {"show": 1}
    assert run.result.stdout == f"{OLDEST.version} 1\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "no script to run"),
        ("-- absent.py", "cannot read the script absent.py: No such file"),
        ("-s absent.py small.py", "cannot read the script absent.py"),
        ("-- ls", "is not a Python script"),
        ("-m", "-m needs a value"),
        ("-- -uI small.py", "Python's -I keeps tracing from starting"),
        ("-ME *.py -- small.py", "--module-exclude '*.py' is not a regular expression"),
        ("--label fil -- small.py", "did you mean file?"),
        ("--python absent small.py", "cannot run absent"),
        ("--python false small.py", "false did not run as Python does"),
    ],
)
def test_mistakes_are_named_before_anything_starts(sonde, small, words, message):
    run = trace(sonde, *words.split())
    assert (run.result.returncode, run.result.stderr.count("\n")) == (2, 1)
    assert message in run.result.stderr
    assert not run.output.exists()


SUBINTERPRETER = """\
import importlib, sys
module = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
interpreters = importlib.import_module(module)
def leaf(): pass
other = interpreters.create()
leaf()
interpreters.run_string(other, "def inside(): print('inside', flush=True)\\ninside()")
interpreters.destroy(other)
leaf()
"""


@EACH_PYTHON
def test_a_subinterpreter_runs_untraced_and_unharmed(sonde, python):
    Path("app.py").write_text(SUBINTERPRETER)
    run = trace(sonde, "-R", "^leaf$", "^inside$", "--", "app.py", python=python)
    assert calls_of(run) == {"leaf": 2}
    assert run.result.stdout == "inside\n"
