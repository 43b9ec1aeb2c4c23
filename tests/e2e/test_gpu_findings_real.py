"""PyTorch on a real GPU: the faults that starve it are found, and a healthy loop has none."""

import importlib.util
import os
import sys

import pytest
from support import PROGRAMS

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="no NVIDIA GPU")

SCRIPT = PROGRAMS / "python_starved.py"
KINDS = ("gpu_idle", "gpu_sync", "pageable_copy")


def test_a_slow_loader_and_a_needless_item_are_found(sonde, capsys):
    if not importlib.util.find_spec("torch"):
        pytest.skip("no PyTorch on this GPU machine")
    source = SCRIPT.read_text().splitlines()
    loop_s, gains = {}, {}
    for faults in ("", "item", "loader item"):
        run = sonde.run(sys.executable, SCRIPT, *faults.split())
        with capsys.disabled():
            print(f"\nthe loop took {run.result.stdout}{run.result.stderr}")
        assert run.result.returncode == 0
        loop_s[faults] = float(run.result.stdout)
        gains[faults] = {
            (one["kind"], source[(one["line"] or 1) - 1].partition("  # ")[2]): one["gain_s"]
            for one in run.report["findings"]
            if one["kind"] in KINDS
        }

    item = pytest.approx(loop_s["item"] - loop_s[""], rel=0.2)
    loader = pytest.approx(loop_s["loader item"] - loop_s["item"], rel=0.2)
    assert gains == {
        "": {},
        "item": {("gpu_sync", "item"): item},
        "loader item": {("gpu_idle", "fetch"): loader, ("gpu_sync", "item"): item},
    }


def test_a_plain_copy_of_pageable_memory_is_known(sonde, build_for_gpu):
    run = sonde.run(build_for_gpu("gpu_work.cu"), "rounds")
    rows = run.report["gpu"]["idle"]

    assert {row["name"] for row in rows if row["cause"] == "pageable_copy"} == {"cudaMemcpy"}
