"""The Perfetto trace of the rocprof-sys commands, read by Perfetto's trace processor."""

import os
import re

import pytest
from support import ARROWS, COUNTERS, MPIRUN, ROOT, STANDINS, execute, need, query, succeed
from timelines import PAGES, skip_without_perf_events

pytest_plugins = ["timelines"]

ON_PROCESS = "slice s join process_track t on t.id = s.track_id"
ON_THREAD = "slice s join thread_track t on t.id = s.track_id join thread using (utid)"
OUTER = "samples [rocprof-sys]"
ARGUMENTS = "slice s join args using (arg_set_id)"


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
        ["pthread", "pthread_create", "2", "1"],
        ["pthread", "pthread_join", "2", "1"],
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
        f"select count(*) from {ARROWS} where extract_arg(a.arg_set_id, 'debug.corr_id')"
        " = extract_arg(b.arg_set_id, 'debug.corr_id')",
        f"select int_value, count(*) from {ARGUMENTS} where key = 'debug.stream_id' group by 1",
        f"select count(*) from {ARGUMENTS} where key = 'debug.bytes' and int_value > 0",
    ) == [
        [["HIP Activity Stream 7", "1502"], ["HIP Activity Stream 8", "1500"]],
        [
            ["rocm_hip_api", "rocm_kernel_dispatch", "3000"],
            ["rocm_hip_api", "rocm_memory_copy", "2"],
        ],
        [["3002"]],
        [["7", "1502"], ["8", "1500"]],
        [["2"]],
    ]


def test_slices_carry_their_times_arguments_amounts_and_lines(traced, timeline):
    trace, _ = traced(timeline, "annotated", ROCPROFSYS_TIMEMORY_COMPONENTS="num_minor_page_faults")
    region, point, times, place = query(
        trace,
        f"select key, display_value from {ARGUMENTS} where category = 'user'",
        f"select key, display_value from {ARGUMENTS} where name = 'point' and key glob 'debug*'",
        "select name from slice where extract_arg(arg_set_id, 'debug.begin_ns') = ts"
        " and extract_arg(arg_set_id, 'debug.end_ns') = ts + dur",
        "select distinct extract_arg(arg_set_id, 'debug.file'),"
        " extract_arg(arg_set_id, 'debug.line') from slice where name = 'work'",
    )
    found = dict(region)
    source = (ROOT / "tests/programs/harness.h").read_text().splitlines()

    assert [found[f"debug.{name}"] for name in ("step", "size", "residual", "text")] == [
        "-7",
        str(1 << 40),
        "0.1",
        'it\'s "\\\\xff"',
    ]
    assert PAGES <= int(found["debug.minor_faults"]) < PAGES + 200
    assert point == [["debug.step", "-7"]]
    assert times == [["timeline"], ["annotated"]]
    assert {
        source[int(line) - 1].strip() for file, line in place if file.endswith("harness.h")
    } == {"BURN(seconds);"}


def test_annotations_can_be_left_out(traced, timeline):
    trace, _ = traced(timeline, "annotated", ROCPROFSYS_PERFETTO_ANNOTATIONS="OFF")

    assert query(
        trace,
        "select key from args where key glob 'debug*'",
        "select name from slice where category = 'user'",
    ) == [[], [["annotated"]]]


def test_sondes_own_layout_has_the_arguments_but_not_the_times(sonde, timeline):
    run = sonde.run(timeline, "annotated")

    assert query(
        run.trace,
        "select distinct key from args where key glob 'debug*' order by 1",
        "select unit from counter_track where name in ('Peak memory', 'User time') order by name",
    ) == [[["debug.residual"], ["debug.size"], ["debug.step"], ["debug.text"]], [["bytes"], ["ns"]]]


def test_samples_give_each_thread_its_counters(traced, timeline):
    trace, report = traced(timeline, "annotated")
    (rows,) = query(trace, f"select name, sum(value), max(value) from {COUNTERS} group by 1")
    sums = {name: float(total) for name, total, _ in rows}
    most = {name: float(value) for name, _, value in rows}

    assert "Thread Context Switches [0] (S)" in sums
    assert sums["Thread CPU time [0] (S)"] == pytest.approx(report["cpu_s"], rel=0.2)
    assert PAGES <= sums["Thread Page Faults [0] (S)"] < PAGES + 1000
    assert most["Thread Peak Memory Usage [0] (S)"] == pytest.approx(PAGES * 4096 / 1e6, rel=0.1)


def test_each_thread_counter_is_a_category_of_its_own(traced, timeline):
    trace, _ = traced(timeline, "annotated", ROCPROFSYS_DISABLE_CATEGORIES="thread_page_fault")
    (names,) = query(trace, f"select distinct name from {COUNTERS}")

    assert ["Thread CPU time [0] (S)"] in names
    assert ["Thread Page Faults [0] (S)"] not in names


def test_overflows_and_cpu_counters_have_their_tracks(traced, timeline):
    trace, report = traced(
        timeline,
        "annotated",
        ROCPROFSYS_PAPI_EVENTS="perf::PAGE-FAULTS",
        ROCPROFSYS_SAMPLING_CPUTIME="ON",
        ROCPROFSYS_SAMPLING_OVERFLOW="ON",
        ROCPROFSYS_SAMPLING_OVERFLOW_EVENT="perf::PERF_COUNT_SW_PAGE_FAULTS",
        ROCPROFSYS_SAMPLING_OVERFLOW_FREQ="100",
    )
    skip_without_perf_events(report)
    overflows, counters = query(
        trace,
        f"select t.name, sum(extract_arg(arg_set_id, 'debug.count')) from {ON_PROCESS}"
        " where category = 'overflow_sampling' and s.name = 'touch_pages' group by 1",
        f"select sum(value) from {COUNTERS} where name like 'Thread %fault% [0] (S)' group by name",
    )

    ((track, count),) = overflows
    assert track == f"Thread 0 Overflow (S) {report['processes'][0]['pid']}"
    assert int(count) == pytest.approx(PAGES, rel=0.02)
    assert [float(total) for (total,) in counters] == pytest.approx([PAGES, PAGES], rel=0.05)


def test_sondes_own_layout_has_them_too(sonde, timeline):
    flags = ["-C", "perf::PAGE-FAULTS", "--sampling-cputime", "--sampling-overflow"]
    event = "--sampling-overflow-event=perf::PERF_COUNT_SW_PAGE_FAULTS"
    run = sonde.run(timeline, "annotated", flags=[*flags, event, "--sampling-overflow-freq=100"])
    skip_without_perf_events(run.report)
    [[overflowed]], [[counted]] = query(
        run.trace,
        f"select sum(extract_arg(arg_set_id, 'debug.count')) from {ON_PROCESS}"
        " where t.name glob 'timeline * overflows of *' and s.name = 'touch_pages'",
        f"select sum(value) from {COUNTERS} where name glob 'timeline * perf::PAGE-FAULTS'",
    )

    assert [float(overflowed), float(counted)] == pytest.approx([PAGES, PAGES], rel=0.05)


@pytest.mark.parametrize(
    "command, mode, policy, kept",
    [
        (["rocprof-sys-sample"], "changes_stacks", "discard", "first"),
        (["rocprof-sys-run"], "has_many_regions", "ring_buffer", "last"),
        (["sonde", "run"], "has_many_regions", "discard", "first"),
    ],
)
def test_the_file_stays_near_its_cap(prefix, scratch, timeline, command, mode, policy, kept):
    environment = {
        **os.environ,
        "ROCPROFSYS_PERFETTO_BUFFER_SIZE_KB": "12",
        "ROCPROFSYS_PERFETTO_FILL_POLICY": policy,
    }
    result = execute(
        [prefix / "bin" / command[0], *command[1:], "--", timeline, mode], env=environment
    )
    (trace,) = [*scratch.rglob("*.proto"), *scratch.rglob("*.pftrace")]
    dropped = "first" if kept == "last" else "last"

    assert 0.8 * 12 * 1024 < trace.stat().st_size <= 12 * 1024
    assert query(trace, "select name from slice where name in ('first', 'last')") == [[[kept]]]
    assert re.search(rf"the {dropped} [\d,]+ events in the trace", result.stderr)


def test_joined_files_keep_every_rank_and_every_run_apart(prefix, scratch, build):
    need("mpirun")
    merge = prefix / "libexec/rocprofiler-systems/rocprof-sys-merge-output.sh"
    folder = scratch / "my traces"
    sample = [prefix / "bin/rocprof-sys-sample", "--host", "--", build("regions.c"), "known"]
    environment = {**os.environ, "ROCPROFSYS_OUTPUT_PATH": folder, "ROCPROFSYS_TIME_OUTPUT": "OFF"}
    succeed([*MPIRUN, "-n", "2", *sample], env=environment)
    succeed(sample, env=environment)
    # The later run comes first in the file, so that its clock steps back.
    max(folder.glob("perfetto-trace-*"), key=lambda path: len(path.name)).rename(folder / "a.proto")

    assert succeed([merge, folder]).startswith("Merged 3 traces")
    assert query(
        folder / "merged.proto",
        f"select count(*) from {ON_THREAD} where s.name = 'step' group by upid",
        f"select count(distinct upid) from {COUNTERS} where name = 'CPU Page Faults (S)'",
    ) == [[["200"]] * 3, [["3"]]]
    assert execute([merge, scratch / "absent"]).returncode == 1
