"""The NVIDIA plug-in on a real GPU."""

import importlib.util
import os
import shutil
import sqlite3
import sys

import pytest
from support import ARROWS, PROGRAMS, execute, query, succeed

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="no NVIDIA GPU")

TIME_NAMESPACE = ["unshare", "--time", "--monotonic=5000", "--boottime=90000"]


@pytest.fixture(scope="module")
def program(build_for_gpu):
    return build_for_gpu("gpu_work.cu")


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
    [
        ("graph", 100),
        ("threads", 100_000),
        ("fork", 300),
        ("pause", 20),
        ("profiler", 30),
        ("killed", 500),
        ("killed_behind", 500),
    ],
)
def test_kernel_counts_are_exact(sonde, program, mode, kernels):
    run = sonde.run_unharmed(program, mode)

    assert gpu_calls(run) == {"tiny()": kernels}
    assert run.health["complete"] == ("killed" not in mode)


def test_work_that_waited_behind_a_long_kernel_counts_once(sonde, program):
    run = sonde.run(program, "long")

    assert gpu_calls(run) == {"tiny()": 500, "spin(long long)": 1}
    assert run.health["complete"]


def rows(run, statement):
    return sqlite3.connect(run.export("--format", "rocpd")).execute(statement).fetchall()


@pytest.mark.parametrize("wrapper", [[], TIME_NAMESPACE], ids=["plain", "namespace"])
def test_kernels_lie_between_their_launch_and_the_wait_for_them(sonde, program, wrapper):
    if execute([*wrapper, "true"]).returncode:
        pytest.skip("no time namespace for this GPU test")
    run = sonde.run(*wrapper, program, "rounds")
    launches = rows(run, "select start from regions where name = 'cudaLaunchKernel' order by 1")
    waits = rows(run, "select end from regions where name = 'cudaDeviceSynchronize' order by 1")
    kernels = rows(run, "select start, end from kernels order by 1")

    assert len(launches) == len(kernels) == 600
    assert all(kernel[0] >= launch[0] for kernel, launch in zip(kernels, launches))
    assert all(end <= waits[i // 200][0] for i, (_, end) in enumerate(kernels))


def test_other_calls_and_allocations_come_on_request(sonde, program):
    usual = sonde.run(program, "allocates")
    domains = "hip_api,hsa_api,kernel_dispatch,memory_allocation"
    full = sonde.run(program, "allocates", env={**os.environ, "SONDE_ROCM_DOMAINS": domains})

    assert set(usual.calls) == {
        "cudaMalloc",
        "cudaMallocHost",
        "cudaFree",
        "cudaFreeHost",
        "cudaLaunchKernel",
        "tiny()",
    }
    assert (full.calls["cudaGetDeviceCount"], full.calls["cuLaunchKernel"]) == (7, 1)
    assert full.regions["free device memory"]["bytes"] == 3 << 20
    assert full.regions["allocate host memory"]["bytes"] == 1 << 20


def test_a_kernel_has_its_sizes_and_its_device(sonde, program):
    run = sonde.run(program, "allocates")
    name, address = (
        succeed(["nvidia-smi", "--query-gpu=name,pci.bus_id", "--format=csv,noheader"])
        .splitlines()[0]
        .split(", ")
    )

    assert rows(
        run, "select grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z from kernels"
    ) == [(2 * 8, 3 * 4, 4 * 2, 8, 4, 2)]
    (device,) = run.report["gpu"]["devices"]
    assert (device["name"], device["pci"], device["kernels"]) == (name, address[4:].lower(), 1)


def test_each_kernel_has_its_launch_stack_on_request(sonde, program):
    run = sonde.run(program, "rounds", flags=["--gpu-launch-stacks"])

    assert "main" in str(run.report["gpu"]["by_stack"])


def run_torch(sonde, mode, **variables):
    if not importlib.util.find_spec("torch"):
        pytest.skip("no PyTorch on this GPU machine")
    script = PROGRAMS / "gpu_torch.py"
    run = sonde.run(sys.executable, script, mode, env={**os.environ, **variables})
    assert run.result.returncode == 0, run.result.stderr
    return run


def test_pytorchs_ranges_and_collectives(sonde):
    run = run_torch(
        sonde,
        "collectives",
        SONDE_ROCM_DOMAINS="marker_api,kernel_dispatch,rccl_api",
        NCCL_SOCKET_IFNAME="lo",
    )

    assert (run.calls["step"], run.calls["ncclAllReduce"]) == (5, 5)
    assert run.regions["ncclAllReduce"]["bytes"] == 5 * 4096
    assert run.health["complete"]


def test_torch_profiler_gets_its_own_kernels_and_the_gap_is_explained(sonde):
    run = run_torch(sonde, "profiles")

    assert run.result.stdout.split() == ["30", "30"]
    assert "CUPTI_ERROR" not in run.result.stderr and "unknown buffer" not in run.result.stderr
    assert [calls for name, calls in gpu_calls(run).items() if "sin_kernel" in name] == [20]
    assert run.notes("the program's own profiler")
