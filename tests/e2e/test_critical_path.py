"""Real programs have the right code on their critical path; test_critical.c checks the figures."""

import json
import os

import pytest
from mpis import MPICH
from support import succeed

QUIET = ["--output-format", "none"]
pytestmark = pytest.mark.alone


def steps_of(run):
    assert run.result.returncode == 0, run.result.stderr
    path = run.report["critical_path"]
    length = sum(step["time_s"] for step in path["steps"]) + path["other_s"]

    assert length == pytest.approx(run.report["wall_s"], rel=0.01)
    return {step["name"]: step for step in path["steps"]}


def gain(steps, name):
    return steps[name]["gain_s"] if name in steps else 0


@pytest.fixture
def program(build):
    return build("critical.c", "-fopenmp")


@pytest.mark.parametrize("mode", ["race", "background", "pipeline"])
def test_only_the_thread_that_is_waited_for_counts(sonde, program, mode):
    steps = steps_of(sonde.run(program, mode, flags=QUIET))

    assert next(iter(steps)) == "suspect"
    assert gain(steps, "work") < gain(steps, "suspect") / 2


def test_a_spinning_openmp_worker_hides_no_serial_code(sonde, program):
    environment = {**os.environ, "OMP_WAIT_POLICY": "active"}
    steps = steps_of(sonde.run(program, "openmp", flags=QUIET, env=environment))

    assert set(list(steps)[:2]) == {"suspect", "work"}
    assert gain(steps, "suspect") > steps["suspect"]["time_s"] / 2
    assert not [step for step in steps.values() if "libgomp" in (step["module"] or "")]


def test_the_children_of_a_script(sonde, program):
    run = sonde.run("sh", "-c", 'for i in 1 2 3; do "$0" child; done', program, flags=QUIET)
    steps = steps_of(run)

    assert list(steps)[:2] == ["suspect", "work"]
    assert gain(steps, "suspect") > 0.2


def test_a_late_rank_alone_and_under_mpirun(sonde, build):
    program = MPICH.build(build, "late/ranks.c")
    run = sonde.run(program, "allreduce", 1, flags=QUIET, before=MPICH.launcher(2))
    steps = steps_of(run)
    report = [sonde.path, "report", run.folder]

    assert next(iter(steps)) == "refine"
    assert gain(steps, "refine") > 0.2
    assert succeed(report).split("on the critical path\n")[1].split("\n")[0].endswith("refine")
    shared = json.loads(succeed([*MPICH.launcher(2), *report, "--format=json"]))
    assert shared["critical_path"] == run.report["critical_path"]
    assert json.loads(succeed([*report, "--format=json", "--ranks=0"]))["critical_path"] is None
