"""The NVIDIA plug-in against a stand-in for the driver and CUPTI."""

import os
import shutil
from pathlib import Path

import pytest
from support import ARROWS, PROGRAMS, ROOT, STANDINS, query, succeed

SCALE = "void scale<float>(float*, float)"


@pytest.fixture(scope="module")
def driver(build):
    path = build(
        STANDINS / "cuda.c", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", name="libcuda.so.1"
    )
    # Other modules share this fixture, and the build.
    if not (cupti := path.parent / "libcupti.so.13").exists():
        cupti.symlink_to(path)
    return path


@pytest.fixture
def run_on_standin(sonde, build, driver):
    def run(mode, *flags, **variables):
        environment = {**os.environ, "LD_LIBRARY_PATH": str(driver.parent), **variables}
        return sonde.run_unharmed(
            build(STANDINS / "cuda_user.c", driver), mode, flags=flags, env=environment
        )

    return run


def test_kernels_and_copies_are_on_streams_with_an_arrow_from_each_launch(run_on_standin):
    run = run_on_standin("launches")

    assert {name: (row["category"], row["calls"]) for name, row in run.regions.items()} == {
        "gpu part": ("user", 1),
        "cudaLaunchKernel": ("gpu_api", 3000),
        "cudaMemcpy": ("gpu_api", 2),
        SCALE: ("gpu_kernel", 3000),
        "copy host to device": ("gpu_copy", 2),
    }
    assert run.regions["copy host to device"]["bytes"] == 8192
    (device,), (kernel,) = run.report["gpu"]["devices"], run.report["gpu"]["kernels"]
    assert (device["name"], device["pci"]) == ("Stand-in GPU", "0001:3b:02.0")
    assert [(one["grid"], one["block"]) for one in kernel["shapes"]] == [([2, 3, 4], [8, 4, 2])]
    assert (run.health["complete"], run.report["processes"][0]["threads"]) == (True, 1)
    assert query(
        run.trace,
        "select t.name, count(*) from slice s join process_track t on t.id = s.track_id group by 1",
        f"select a.name, count(*), min(b.ts >= a.ts) from {ARROWS} group by 1",
        "select count(*) from slice where name = 'cudaLaunchKernel' and depth = 1",
    ) == [
        [["GPU 0 stream 7", "1502"], ["GPU 0 stream 8", "1500"]],
        [["cudaLaunchKernel", "3000", "1"], ["cudaMemcpy", "2", "1"]],
        [["3000"]],
    ]


def test_each_forked_child_has_its_own_kernels(run_on_standin):
    by_process = (
        "select count(*) from slice s join process_track t on t.id = s.track_id group by upid"
    )

    assert query(run_on_standin("forks").trace, by_process, "select count(*) from flow") == [
        [["100"]] * 3,
        [["300"]],
    ]


def test_work_that_had_not_finished_is_counted_as_lost_and_the_rest_once(run_on_standin):
    run = run_on_standin("exits_behind_long_kernel")

    assert (run.calls[SCALE], run.health["events_lost"], run.health["complete"]) == (10, 1, False)


def test_a_kill_keeps_the_work_before_a_long_kernel_and_says_that_more_may_be_missing(
    run_on_standin,
):
    run = run_on_standin("is_killed")

    assert run.calls[SCALE] == 500
    assert run.notes("the last GPU work")


@pytest.mark.parametrize(
    "variables, reason",
    [
        ({"SONDE_CUPTI_LIBRARY": "/bin/sh"}, "could be loaded"),
        ({"STANDIN_IS_NEWER": "1"}, "not that of CUDA 12 or 13"),
        ({"STANDIN_IS_TAKEN": "1"}, "MULTIPLE_SUBSCRIBERS"),
    ],
)
def test_without_cupti_nothing_else_changes(run_on_standin, variables, reason):
    run = run_on_standin("launches", **variables)

    assert reason in run.notes("NVIDIA GPU activity")[0]["why"]
    assert run.calls == {"gpu part": 1}
    assert run.total_s("work") > 0.07


def test_gpu_tracing_can_be_turned_off(run_on_standin):
    run = run_on_standin("launches", "--use-cuda=off")

    assert (run.calls, run.health["complete"]) == ({"gpu part": 1}, True)


def test_other_calls_and_allocations_come_on_request(run_on_standin):
    domains = "hip_api,hsa_api,kernel_dispatch,memory_allocation"
    usual = run_on_standin("allocates")
    full = run_on_standin("allocates", SONDE_ROCM_DOMAINS=domains)

    assert usual.calls == {"cudaMalloc": 1, "cudaLaunchKernel": 1, SCALE: 1}
    assert {
        name: full.regions[name]["category"] for name in set(full.calls) - set(usual.calls)
    } == {
        "cudaGetDevice": "gpu_api",
        "cuCtxGetCurrent": "gpu_driver_api",
        "cuLaunchKernel": "gpu_driver_api",
        "cuMemAlloc": "gpu_driver_api",
        "allocate device memory": "gpu_allocation",
    }
    assert full.regions["allocate device memory"]["bytes"] == 5000


def test_only_work_between_a_profiler_stop_and_a_start_is_left_out(run_on_standin):
    assert run_on_standin("stops_and_starts").calls == {"cudaLaunchKernel": 1011, SCALE: 1011}


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_the_programs_own_profiler_gets_cupti_and_the_gap_is_explained(
    sonde, build, driver, binding
):
    cupti = build(STANDINS / "cuda.c", "-shared", "-fPIC", "-Wl,-soname,libcupti.so.13")
    program = build(STANDINS / "cuda_user.c", cupti, f"-Wl,-z,relro,-z,{binding}")
    environment = {**os.environ, "LD_LIBRARY_PATH": str(driver.parent)}
    run = sonde.run_unharmed(program, "profiles_itself", env=environment)

    assert run.result.stdout == "subscribed 0\nown buffer with 648 bytes\n"
    assert (run.calls[SCALE], run.health["complete"]) == (20, False)
    assert run.notes("the program's own profiler")


def toolkit_headers():
    toolkit = Path(
        os.environ.get("CUDA_HOME")
        or Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    )
    folders = [toolkit / "include", toolkit / "extras/CUPTI/include"]
    for header in ("cupti.h", "nvtx3/nvToolsExtPayload.h"):
        if not any((folder / header).exists() for folder in folders):
            pytest.skip(f"no GPU toolkit with {header}")
    return [f"-I{folder}" for folder in folders]


def test_nvtx_ranges_and_nccls_calls(sonde, build, driver):
    environment = {
        **os.environ,
        "LD_LIBRARY_PATH": str(driver.parent),
        "SONDE_ROCM_DOMAINS": "marker_api,rccl_api",
    }
    run = sonde.run_unharmed(build("nvtx_user.c", *toolkit_headers(), "-ldl"), env=environment)

    assert run.calls == {
        "outer": 1,
        "solver:sweep": 3,
        "größe €𝄞": 3,
        "ncclAllReduce": 3,
        "solver:größe €𝄞": 1,
        "handed over": 1,
    }
    assert run.regions["ncclAllReduce"]["bytes"] == 3000
    assert query(run.trace, "select depth, count(*) from slice where name = 'mark'") == [
        [["3", "3"]]
    ]


def test_our_declarations_match_nvidias_headers():
    check = ["gcc", "-fsyntax-only", f"-I{ROOT}/src", *toolkit_headers()]

    assert succeed([*check, PROGRAMS / "cupti_layout.c"]) == ""
