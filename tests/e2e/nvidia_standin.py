"""Stand-in NVIDIA GPUs with counters. A test module names this in `pytest_plugins`.

PYTEST_DONT_REWRITE, since they import it too.
"""

import json

import pytest
from support import STANDINS, succeed

# What a kernel does in a millisecond. tests/standins/cupti_pm.c has the rest.
TRIAD_READS, TRIAD_WRITES, PEAK_BYTES = 2e9, 1e9, 4e9


@pytest.fixture(scope="session")
def nvidia_driver(build):
    """One library that is both the driver and CUPTI."""
    flags = (STANDINS / "cupti_pm.c", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1")
    path = build(STANDINS / "cuda.c", *flags, name="libcuda.so.1")
    (path.parent / "libcupti.so.13").symlink_to(path)
    return path


@pytest.fixture
def nvidia(nvidia_driver, build, scratch, monkeypatch):
    """Gives this test's processes a GPU, and gives a program that takes steps such as triad:20."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(nvidia_driver.parent))
    monkeypatch.setenv("STANDIN_GPU_WORK", str(scratch / "gpu-work"))
    return build(STANDINS / "cuda_counted.c", nvidia_driver)


def stat(sonde, group, *command, flags=()):
    """What `sonde stat` gives: all of it, and the first GPU's values by region and name."""
    path = sonde.scratch / "stat.json"
    succeed([sonde.path, "stat", "-g", group, "--format=json", "-o", path, *flags, "--", *command])
    whole = json.loads(path.read_text())
    return whole, {
        region["name"]: {
            row["name"]: row["values"][0] for row in region["events"] + region["metrics"]
        }
        for region in whole["regions"]
    }


def kernel_counters(run):
    return {
        kernel["name"]: {row["name"].split(" [")[0]: row["value"] for row in kernel["counters"]}
        for kernel in run.report["gpu"]["kernels"]
    }
