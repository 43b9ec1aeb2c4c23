"""The NVIDIA plug-in on a real GPU."""

import os
import shutil

import pytest
from support import ARROWS, PROGRAMS, query, succeed

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="no NVIDIA GPU")


@pytest.fixture(scope="module")
def program(home, prefix):
    if not shutil.which("nvcc"):
        pytest.skip("no nvcc to build for the GPU")
    succeed(
        [
            "nvcc",
            "-O2",
            "-arch=native",
            f"-I{prefix}/include",
            PROGRAMS / "gpu_work.cu",
            f"-L{prefix}/lib",
            "-lsonde",
            "-Xlinker",
            f"-rpath={prefix}/lib",
            "-o",
            home / "gpu_work",
        ]
    )
    return home / "gpu_work"


def gpu_calls(run):
    return {
        name: row["calls"]
        for name, row in run.regions.items()
        if row["category"] in ("gpu_kernel", "gpu_copy")
    }


def test_counts_and_bytes_are_exact(sonde, program):
    run = sonde.run_unharmed(program, "rounds")

    assert gpu_calls(run) == {
        "void scale<float>(float*, float)": 300,
        "spin(long long)": 300,
        "copy host to device": 3,
        "copy device to host": 3,
        "memset": 1,
    }
    assert run.regions["copy device to host"]["bytes"] == 3 * (4 << 20)
    assert run.total_s("prepare_on_cpu()") > 0.2
    assert run.health["complete"]


def test_samples_and_kernels_share_one_timeline(sonde, program):
    if not shutil.which("node"):
        pytest.skip("no node on this GPU machine to run Perfetto's reader")
    assert query(
        sonde.run(program, "rounds").trace,
        """select count(*) from slice k, slice r
           where k.category = 'gpu_kernel' and r.name = 'gpu part'
           and k.ts >= r.ts and k.ts + k.dur <= r.ts + r.dur""",
        """select count(distinct r.id) from perf_sample p, slice r
           where r.name = 'gpu part' and p.ts between r.ts and r.ts + r.dur""",
        f"select count(*), min(b.ts >= a.ts) from {ARROWS}",
    ) == [[["600"]], [["3"]], [["607", "1"]]]


def test_a_kernels_time_matches_cuda_events(sonde, program):
    run = sonde.run(program, "timed")

    assert run.regions["spin(long long)"]["total_s"] == pytest.approx(
        float(run.result.stdout.split()[1]), rel=0.02
    )


@pytest.mark.parametrize(
    "mode, kernels",
    [("graph", 100), ("threads", 100_000), ("fork", 300), ("pause", 20), ("killed", 500)],
)
def test_kernel_counts_are_exact(sonde, program, mode, kernels):
    run = sonde.run_unharmed(program, mode)

    assert gpu_calls(run) == {"tiny()": kernels}
    assert run.health["complete"] == (mode != "killed")
