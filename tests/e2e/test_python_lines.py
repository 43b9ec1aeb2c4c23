"""The report's Python lines, with the kernels that they launch on the stand-in GPU."""

import json
import os
import shutil

import pytest
from commented_lines import kernel_calls, lines_by_comment
from mpis import MPICH
from pythons import EACH_PYTHON, SYSTEM
from support import PROGRAMS, succeed
from test_gpu_standin import driver  # noqa: F401
from test_team_report import same_report

SCRIPT = PROGRAMS / "python_lines.py"
KERNELS = {
    "forward": {"forward": 200},
    "shared": {"often": 150, "seldom": 50},
    "backward": {"backward": 30},
    "threaded": {"threaded": 1},
}


@pytest.fixture
def run_script(sonde, build, driver):  # noqa: F811
    helper = build("python_launcher.c", "-shared", "-fPIC", driver, name="libpython_launcher.so")
    environment = {**os.environ, "LD_LIBRARY_PATH": f"{driver.parent}:{helper.parent}"}

    def run(python, *flags):
        run = sonde.run(python, SCRIPT, flags=flags, env=environment)
        assert run.result.returncode == 0, run.result.stderr
        return run, lines_by_comment(run.report, SCRIPT)

    return run


def kernels_of(lines):
    return {name: kernel_calls(row) for name, row in lines.items() if row["kernels"]}


@EACH_PYTHON
def test_time_and_kernels_go_to_the_users_own_lines(sonde, run_script, python):
    run, lines = run_script(python)

    assert kernels_of(lines) == KERNELS
    assert {name: row["indirect_kernels"] for name, row in lines.items() if row["kernels"]} == {
        **dict.fromkeys(KERNELS, 0),
        "backward": 30,
    }
    assert (lines["copy"]["copies"], lines["copy"]["wait_s"]) == (1, None)
    assert lines["library"]["python_s"] > lines["library"]["native_s"]
    assert lines["native"]["native_s"] > lines["native"]["python_s"]
    assert all(row["is_own"] for row in lines.values())
    assert not [row for row in run.report["python_lines"] if "fractions" in row["file"]]
    assert f"python_lines.py:{lines['library']['line']} on_cpu\n" in run.result.stderr
    text = succeed([sonde.path, "report", run.output])
    assert f"python_lines.py:{lines['shared']['line']} launch -> often\n" in text
    assert " on_gpu -> [other thread] backward\n" in text


def test_a_folded_run_has_the_same_lines_and_waits_have_their_column(run_script):
    run, lines = run_script(SYSTEM, "--output-format=folded", "--sample-realtime")

    assert not run.report["has_timeline"]
    assert kernels_of(lines) == KERNELS
    assert lines["waiting"]["wait_s"] > 0.09


def test_whole_launch_stacks_give_the_same_lines_and_a_team_adds_up_nodes(sonde, run_script):
    (one, lines), (other, _) = run_script(SYSTEM, "--gpu-launch-stacks"), run_script(SYSTEM)
    assert kernels_of(lines) == KERNELS
    shutil.copy(other.recording, one.folder / "other.sonde")

    both = json.loads(same_report(sonde, MPICH.launcher(2), one.folder, "--format=json"))
    assert kernels_of(lines_by_comment(both, SCRIPT)) == {
        line: {name: 2 * calls for name, calls in kernels.items()}
        for line, kernels in KERNELS.items()
    }


def test_amds_work_has_its_line_too(sonde, amd_machine):
    code = "import ctypes\nhip = ctypes.CDLL('libamdhip64.so')\n"
    code += "hip.hipRuntimeGetVersion(ctypes.byref(ctypes.c_int()))\nhip.hipMemset(None, 0, 64)"
    run = sonde.run(SYSTEM, "-c", code, env=amd_machine("MI210"))

    rows = run.report["python_lines"]
    assert [row["line"] for row in rows if row["kernels"] + row["copies"]] == [4]
