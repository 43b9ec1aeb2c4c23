"""The Perfetto trace of the rocprof-sys commands, read by Perfetto's trace processor."""

import json
import os

import pytest
from support import ARROWS, COUNTERS, ROOT, query, succeed

STANDINS = ROOT / "tests" / "standins"
ON_PROCESS = "slice s join process_track t on t.id = s.track_id"
ON_THREAD = "slice s join thread_track t on t.id = s.track_id join thread using (utid)"
OUTER = "samples [rocprof-sys]"


@pytest.fixture
def traced(prefix, scratch):
    """Gives the trace, and Sonde's report on the same recording."""

    def run(*command, tool="sample", **variables):
        output = scratch / "output"
        environment = {
            **os.environ,
            "ROCPROFSYS_OUTPUT_PATH": str(output),
            "ROCPROFSYS_TRACE": "ON",
            **variables,
        }
        succeed([prefix / f"bin/rocprof-sys-{tool}", "--", *command], env=environment)
        (trace,) = output.rglob("perfetto-trace*")
        (recording,) = output.rglob("*.sonde")
        report = succeed([prefix / "bin/sonde", "report", recording, "--format", "json"])
        return trace, json.loads(report)

    return run


def test_regions_are_under_the_executable_and_metrics_have_their_names(traced, build):
    trace, report = traced(
        build("regions.c"), "known", tool="run", ROCPROFSYS_CPU_FREQ_ENABLED="ON"
    )
    (process,) = report["processes"]
    slices, counters = query(
        trace,
        f"select category, s.name, depth, count(*) from {ON_THREAD}"
        " where is_main_thread and s.name not glob 'part*' group by 1, 2, 3",
        f"select t.name, max(value) from {COUNTERS} group by 1",
    )
    most = {name: float(value) for name, value in counters}

    assert slices == [
        ["causal", "step done", "2", "100"],
        ["host", "regions", "0", "1"],
        ["user", "halfway", "2", "1"],
        ["user", "inner", "2", "1"],
        ["user", "outer", "1", "1"],
        ["user", "step", "2", "100"],
    ]
    assert [name for name in most if not name.endswith(" (S)")] == ["depth"]
    assert {"CPU Context Switches (S)", "CPU Page Faults (S)"} <= set(most)
    assert 0.1 < most["CPU Memory Usage (S)"] <= most["CPU Virtual Memory Usage (S)"] < 1e5
    assert most["CPU Peak Memory (S)"] == pytest.approx(process["peak_memory_bytes"] / 1e6)
    assert most["CPU User Time (S)"] == pytest.approx(process["user_s"], abs=1e-5)
    assert most["CPU Kernel Time (S)"] == pytest.approx(process["system_s"], abs=1e-5)


def test_each_process_has_one_root_even_after_an_exec(traced, build):
    trace, _ = traced("sh", "-c", 'exec "$0" across_fork', build("regions.c"), tool="run")

    assert query(
        trace,
        f"select category, s.name, count(*) from {ON_THREAD} where depth = 0 group by tid, 1, 2",
        "select count(*) from slice where name = 'tick'",
    ) == [[["host", "regions", "1"]] * 2, [["2000"]]]


def test_a_frame_is_one_slice_for_as_long_as_it_is_sampled(traced, build):
    trace, report = traced(build("shares.c"))
    tracks, frames, [[unmerged]] = query(
        trace,
        f"select distinct t.name, category, s.name from {ON_PROCESS} where depth = 0",
        f"select s.name, sum(dur) / 1e9 from {ON_PROCESS} group by 1",
        "select count(*) from (select ts = lag(ts + dur) over same as abuts from slice"
        " window same as (partition by track_id, parent_id, name order by ts)) where abuts",
    )
    sampled = {row["name"]: row["total_s"] for row in report["functions"]}

    assert tracks == [[f"Thread 0 (S) {report['processes'][0]['pid']}", "timer_sampling", OUTER]]
    assert unmerged == "0"
    for name in ("main", "large", "small"):
        assert 0.9 * sampled[name] < float(dict(frames)[name]) < sampled[name] + 1e-5


@pytest.mark.parametrize("realtime", ["OFF", "ON"])
def test_a_sleep_is_covered_only_if_waits_are_sampled(traced, realtime):
    spin = "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done"
    trace, _ = traced(
        "sh",
        "-c",
        f"{spin}; sleep 0.5; {spin}",
        ROCPROFSYS_SAMPLING_CPUTIME="ON",
        ROCPROFSYS_SAMPLING_REALTIME=realtime,
    )

    assert query(
        trace,
        f"select count(*) from {ON_PROCESS} join process p using (upid),"
        " (select ts + dur / 2 as middle from slice where category = 'host' and name = 'sleep')"
        " where p.name = 'sh' and depth = 0 and middle between s.ts and s.ts + s.dur",
    ) == [[[str(int(realtime == "ON"))]]]


def test_gpu_work_is_on_activity_streams(traced, build):
    driver = build(
        STANDINS / "cuda.c", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", name="libcuda.so.1"
    )
    cupti = driver.parent / "libcupti.so.13"
    if not cupti.exists():
        cupti.symlink_to(driver)
    program = build(STANDINS / "cuda_user.c", driver)
    trace, _ = traced(program, "launches", tool="run", LD_LIBRARY_PATH=str(driver.parent))

    assert query(
        trace,
        f"select t.name, count(*) from {ON_PROCESS} where category glob 'rocm*' group by 1",
        f"select a.category, b.category, count(*) from {ARROWS} group by 1, 2",
    ) == [
        [["HIP Activity Stream 7", "1502"], ["HIP Activity Stream 8", "1500"]],
        [
            ["rocm_hip_api", "rocm_kernel_dispatch", "3000"],
            ["rocm_hip_api", "rocm_memory_copy", "2"],
        ],
    ]
