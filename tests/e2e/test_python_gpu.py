"""PyTorch on a real GPU: the hot Python lines, and the kernels that each launched."""

import importlib.util
import os
import sys

import pytest
from commented_lines import kernel_calls, lines_by_comment
from support import PROGRAMS, succeed

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="no NVIDIA GPU")

SCRIPT = PROGRAMS / "python_training.py"
STEPS = 60


def calls_of(row, part):
    return sum(calls for name, calls in kernel_calls(row).items() if part in name)


def test_a_training_loops_hot_lines_and_their_kernels_are_in_the_report(sonde, capsys):
    if not importlib.util.find_spec("torch"):
        pytest.skip("no PyTorch on this GPU machine")
    run = sonde.run(sys.executable, SCRIPT)
    text = succeed([sonde.path, "report", run.output])
    with capsys.disabled():
        print(run.result.stderr, *(line[:150] for line in text.splitlines()[:30]), sep="\n")
    assert run.result.returncode == 0
    lines = lines_by_comment(run.report, SCRIPT)

    assert {"augment", "up", "sine", "copy", "backward", "step"} <= set(lines)
    # Only the forked loaders run this line.
    assert lines["augment"]["python_s"] > 0.1 and not lines["augment"]["kernels"]
    assert lines["sine"]["kernels"] == calls_of(lines["sine"], "sin_kernel") == STEPS
    assert lines["up"]["kernels"] >= STEPS and not lines["up"]["indirect_kernels"]
    assert lines["copy"]["copies"] >= STEPS
    assert calls_of(lines["step"], "multi_tensor_apply") >= STEPS
    # The sine's derivative, on autograd's thread.
    assert 0.9 * STEPS <= calls_of(lines["backward"], "cos_kernel") <= STEPS
    assert lines["backward"]["indirect_kernels"] >= 3 * STEPS
    every_kernel = sum(row["calls"] for row in run.report["gpu"]["kernels"])
    assert sum(row["kernels"] for row in run.report["python_lines"]) >= 0.95 * every_kernel
    assert f"{SCRIPT.name}:{lines['backward']['line']} train -> [other thread] " in text
