"""The NVIDIA plug-in against a stand-in for the driver and CUPTI."""

import os
import shutil
from pathlib import Path

import pytest
from support import ARROWS, PROGRAMS, ROOT, query, succeed

STANDINS = ROOT / "tests" / "standins"
SCALE = "void scale<float>(float*, float)"


@pytest.fixture(scope="module")
def driver(build):
    path = build(
        STANDINS / "cuda.c", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", name="libcuda.so.1"
    )
    (path.parent / "libcupti.so.13").symlink_to(path)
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


def test_work_that_had_not_finished_is_counted_as_lost(run_on_standin):
    run = run_on_standin("leaves_work_running")

    assert (run.calls[SCALE], run.health["events_lost"], run.health["complete"]) == (10, 1, False)


def test_a_kill_keeps_what_was_flushed_and_says_that_more_may_be_missing(run_on_standin):
    run = run_on_standin("is_killed")

    assert run.calls[SCALE] == 500
    assert run.notes("the last GPU work")


@pytest.mark.parametrize(
    "variables, reason",
    [
        ({"SONDE_CUPTI_LIBRARY": "/bin/sh"}, "could be loaded"),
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


def test_our_declarations_match_nvidias_headers():
    toolkit = Path(
        os.environ.get("CUDA_HOME")
        or Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    )
    headers = [
        path for path in (toolkit / "include", toolkit / "extras/CUPTI/include") if path.exists()
    ]
    if not any((path / "cupti.h").exists() for path in headers):
        pytest.skip("no GPU toolkit with CUPTI's headers")

    assert (
        succeed(
            [
                "gcc",
                "-fsyntax-only",
                f"-I{ROOT}/src",
                *(f"-I{path}" for path in headers),
                PROGRAMS / "cupti_layout.c",
            ]
        )
        == ""
    )
