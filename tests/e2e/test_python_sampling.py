"""Python's frames among the native ones, on each version of the interpreter."""

import json
import re
from pathlib import Path

import pytest
from pythons import EACH_PYTHON, SYSTEM
from support import PROGRAMS, ROOT, Run, execute, succeed, unavailable

FOLDER = PROGRAMS / "python_stacks"
FAST = ["--cpu=5000"]
GLUE = re.compile(r"_?Py(_|Eval|Object|Function|Run)|(lib)?python3")


def holding(stacks, name):
    found = [stack for stack, _ in stacks if name in stack]
    assert found, f"no stack holds {name}"
    return found


def follows(stacks, *names):
    """Whether these frames come one right after another in some stack."""
    return any(f";{';'.join(names)};" in f";{';'.join(stack)};" for stack, _ in stacks)


@EACH_PYTHON
def test_stacks_are_merged_and_the_program_is_unharmed(sonde, build, python):
    library = build(FOLDER / "callback.c", "-shared", "-fPIC", name="callback.so")
    run = sonde.run_unharmed(
        python, FOLDER / "mixed.py", library, flags=[*FAST, "--sample-realtime"]
    )
    stacks = run.stacks()
    assert run.result.returncode == 1 and "ValueError: the end" in run.result.stderr

    order = ["<module>", "through_c", "c_calls_back", "called_back", "spin"]
    for stack in holding(stacks, "called_back"):
        assert [name for name in stack if name in order] in (order, order[:-1])
    assert follows(stacks, "<module>", "Outer.__init__", "spin")
    assert follows(stacks, "Outer.Inner.method", "Outer.Inner.method.<locals>.local", "spin")
    assert follows(stacks, "<module>", "größe_函数", "spin")
    assert follows(stacks, "task", "spin")
    assert follows(stacks, "Thread._bootstrap_inner", "Thread.run", "in_thread", "spin")
    assert follows(stacks, "<module>", *["recurse"] * 201, "spin")
    assert any(re.search("sleep|select", stack[-1]) for stack in holding(stacks, "napping"))
    for stack in holding(stacks, "spin"):
        assert not [name for name in stack if GLUE.match(name) or name == "[truncated]"]

    places = {row["name"]: (row["file"], row["line"]) for row in run.report["functions"]}
    file, line = places["spin"]
    assert Path(file).read_text().splitlines()[line - 1].endswith("# the hottest line")
    made = [number for number in range(10, 30) if places.get(f"made_{number}", [None])[0]]
    assert len(made) >= 10
    for number in made:
        assert places[f"made_{number}"] == (f"<made {number}>", number + 1)


@EACH_PYTHON
def test_lines_are_those_that_the_interpreter_gives(build, python):
    reader = ROOT / "src/runtime/python/lines.c"
    library = build(FOLDER / "line_reader.c", reader, "-shared", "-fPIC", name="lines.so")
    assert int(succeed([python, FOLDER / "lines.py", library])) > 1000


@pytest.mark.alone
@EACH_PYTHON
def test_shares_are_those_that_the_script_measures(sonde, python):
    run = sonde.run(python, FOLDER / "shares.py", flags=FAST)
    measured = json.loads(run.result.stdout)
    stacks = run.stacks()
    sampled = {name: sum(s for stack, s in stacks if name in stack) for name in measured}
    for name in measured:
        share = measured[name] / sum(measured.values())
        assert sampled[name] / sum(sampled.values()) == pytest.approx(share, abs=0.03)


def test_numpy_stays_under_its_python_caller(sonde):
    if execute([SYSTEM, "-c", "import numpy"]).returncode:
        unavailable("python3-numpy is not installed")
    script = """
import numpy
def sorting(values):
    for _ in range(5):
        values.copy().sort()
sorting(numpy.random.rand(400_000))
"""
    run = sonde.run(SYSTEM, "-c", script, flags=FAST)
    native = {row["name"] for row in run.report["functions"] if "_multiarray" in row["module"]}
    inside = [(stack, s) for stack, s in run.stacks() if "sorting" in stack]
    in_numpy = sum(s for stack, s in inside if native & set(stack[stack.index("sorting") :]))
    assert in_numpy > 0.8 * sum(s for _, s in inside)


def test_a_setting_keeps_stacks_native(sonde):
    script = "def adding(): sum(range(5_000_000))\nadding()"
    stacks = sonde.run(SYSTEM, "-c", script, flags=[*FAST, "--python-stacks=false"]).stacks()
    assert holding(stacks, "_PyEval_EvalFrameDefault")
    assert not follows(stacks, "adding")


def test_the_preset_for_training_shows_python(sonde, scratch):
    tool = sonde.prefix / "bin/rocprof-sys-sample"
    succeed([tool, "--preset=workload-trace", "--", SYSTEM, FOLDER / "shares.py"])
    run = Run(sonde, scratch / "rocprofsys-python3-output")
    assert run.total_s("<module>") > 0.5 * run.report["cpu_s"]


def test_a_deep_frame_whose_code_is_unmapped_does_no_harm(sonde):
    run = sonde.run(SYSTEM, PROGRAMS / "python_stale_frame.py", flags=FAST)
    assert (run.result.returncode, run.result.stdout) == (0, "survived\n"), run.result.stderr
    assert follows(run.stacks(), "main", "<module>", "spin")
