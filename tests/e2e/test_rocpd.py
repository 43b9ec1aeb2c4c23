"""The rocpd export, read by Python's sqlite3."""

import contextlib
import json
import os
import resource
import signal
import sqlite3
import statistics

import pytest
from support import STANDINS, execute, finish, need_file, start, succeed
from timelines import PAGES, skip_without_perf_events

pytest_plugins = ["timelines"]

SCALE = "void scale<float>(float*, float)"
TIMED = """select category, name, duration from regions
    union all select category, name, duration from kernels
    union all select category, name, duration from memory_copies"""


def reader(path):
    """Checks the file and every view, and gives a function from a query to its rows."""

    def rows(sql):
        with contextlib.closing(sqlite3.connect(path)) as database:
            return database.execute(sql).fetchall()

    assert rows("pragma integrity_check") == [("ok",)]
    assert rows("pragma foreign_key_check") == []
    for (view,) in rows("select name from sqlite_master where type = 'view'"):
        rows(f"select * from {view} limit 1")
    return rows


def exported(run, *options):
    return reader(run.export("--format", "rocpd", *options))


def export_command(run, path):
    return [run.sonde.path, "export", run.output, "--format", "rocpd", "-o", path]


def assert_agrees_with_report(rows, run):
    ours = rows(f"select category, name, count(*), max(duration) from ({TIMED}) group by 1, 2")

    assert sorted(ours) == sorted(
        (row["category"], row["name"], row["calls"], round(row["max_s"] * 1e9))
        for row in run.report["regions"]
    )
    assert dict(rows("select name, total_calls from top")) == run.calls
    assert sorted(rows("select pid, count(*) from threads group by 1")) == sorted(
        (process["pid"], process["threads"]) for process in run.report["processes"]
    )


@pytest.fixture
def run_on_standin(sonde, build):
    driver = build(
        STANDINS / "cuda.c", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", name="libcuda.so.1"
    )
    environment = {**os.environ, "SONDE_CUPTI_LIBRARY": str(driver)}
    environment["LD_LIBRARY_PATH"] = str(driver.parent)
    return lambda mode: sonde.run(build(STANDINS / "cuda_user.c", driver), mode, env=environment)


def test_the_tables_and_their_metadata_are_those_of_schema_3(sonde):
    run = sonde.run("true")
    rows = exported(run)
    facts = dict(rows("select tag, value from rocpd_metadata"))
    tables = [name for (name,) in rows("select name from sqlite_master where type = 'table'")]

    assert (facts["schema_version"], facts["sonde_complete"]) == ("3", "1")
    assert facts["uuid"] == "_" + facts["guid"].replace("-", "_")
    assert len(tables) == 20
    assert all(name.startswith("rocpd_") and name.endswith(facts["uuid"]) for name in tables)
    assert rows("select guid, command, rank from processes") == [(facts["guid"], "true", None)]
    assert " ".join(name for (name,) in rows("select name from pragma_table_info('regions')")) == (
        "id guid category name nid pid tid start end duration event_id stack_id parent_stack_id"
        " corr_id extdata call_stack line_info"
    )
    assert rows("pragma journal_mode") == [("delete",)]
    assert exported(run, "--to", "9")("select guid from processes") != [(facts["guid"],)]


def test_regions_marks_and_counters_are_those_that_the_program_made(sonde, build):
    run = sonde.run(build("regions.c"), "known")
    rows = exported(run)
    inside, outside = map(float, run.result.stdout.split())

    assert_agrees_with_report(rows, run)
    assert inside - 1e-4 < rows("select duration / 1e9 from regions where name = 'outer'")[0][0]
    assert rows("select total_duration / 1e6 from top where name = 'outer'")[0][0] < outside + 1e-4
    assert rows(
        """select a.name, b.name, count(*), min(a.tid = b.tid and a.start <= b.start)
        from regions a join regions b on b.parent_stack_id = a.stack_id group by 1, 2"""
    ) == [
        ("outer", "inner", 1, 1),
        ("outer", "step", 100, 1),
        ("step", "part 0", 100, 1),
        ("step", "part 1", 100, 1),
    ]
    assert rows(
        """select category, name, count(*), count(distinct tid) from samples
        where category in ('user', 'progress') group by 1, 2"""
    ) == [("progress", "step done", 200, 2), ("user", "depth", 5, 1), ("user", "halfway", 1, 1)]
    assert rows(
        "select counter_value from pmc_events where counter_name = 'depth' order by start, id"
    ) == [(1.5,), (3.0,), (4.5,), (6.0,), (7.5,)]

    steps = [ns for (ns,) in rows("select duration from regions where name = 'step'")]
    assert rows(
        """select calls, "DURATION (nsec)", "AVERAGE (nsec)", "MIN (nsec)", STD_DEV
        from region_summary where name = 'step'"""
    )[0] == pytest.approx(
        (200, sum(steps), statistics.mean(steps), min(steps), statistics.stdev(steps))
    )
    assert rows("select sum(percentage) from top")[0][0] == pytest.approx(100)


def test_samples_and_waits_have_the_stacks_and_weights_of_the_folded_export(sonde, build):
    run = sonde.run(build("waits.c"), "known", flags=["--sample-realtime"])
    rows = exported(run)
    ours, folded = {}, {}
    for stack, ns in rows("select call_stack, weight_ns from samples where weight_ns not null"):
        frames = json.loads(stack)
        ours[frames[0]["name"]] = ours.get(frames[0]["name"], 0) + ns / 1e9
    for stack, seconds in run.stacks():
        folded[stack[-1]] = folded.get(stack[-1], 0) + seconds

    assert {name: ours[name] for name in folded} == pytest.approx(folded, abs=1e-4)
    assert rows("select distinct category from samples where weight_ns not null order by 1") == [
        ("timer_sampling",),
        ("wait",),
    ]
    assert rows("""select 1 from samples where call_stack like '%"name":"main"%'""")
    assert rows("select units from pmc_info where name = 'Resident memory'") == [("bytes",)]
    assert rows("select max(counter_value) from pmc_events where name = 'Resident memory'") > [
        (100_000,)
    ]


def test_kernels_and_copies_are_tied_to_their_launches(run_on_standin):
    run = run_on_standin("launches")
    rows = exported(run)

    assert_agrees_with_report(rows, run)
    assert rows(
        """select k.name, k.region, k.stream, r.name, count(*), max(k.grid_x),
        min(k.tid = r.tid and k.start >= r.start and k.corr_id = r.corr_id)
        from kernels k join regions r using (stack_id) group by 1, 2, 3, 4"""
    ) == [
        (SCALE, "gpu part", f"GPU 0 stream {n}", "cudaLaunchKernel", 1500, 2 * 8, 1) for n in (7, 8)
    ]
    assert rows(
        """select r.name, region_name, size, src_agent_type, dst_device
        from memory_copies c join regions r using (corr_id) order by c.start"""
    ) == [("cudaMemcpy", region, 4096, "CPU", "GPU 0") for region in ("gpu part", "")]
    assert rows("select name, total_calls, percentage from top_kernels") == [(SCALE, 3000, 100)]
    assert rows("select type, GpuTime from busy") == [
        ("GPU", round(1e9 * sum(run.regions[n]["total_s"] for n in (SCALE, "copy host to device"))))
    ]
    assert dict(rows("select name, calls from domain_summary")) == {
        "user": 1,
        "gpu_api": 3002,
        "gpu_kernel": 3000,
        "gpu_copy": 2,
    }


def test_each_forked_child_has_its_own_kernels(run_on_standin):
    rows = exported(run_on_standin("forks"))

    assert (
        rows(
            """select count(*), min(k.pid = r.pid and k.tid = r.tid)
            from kernels k join regions r using (corr_id) group by k.pid"""
        )
        == [(100, 1)] * 3
    )


def test_a_window_clips_regions_and_keeps_the_threads_of_kernels(run_on_standin):
    run = run_on_standin("launches")
    whole = exported(run)
    ((began,),) = whole("select 0 + value from rocpd_metadata where tag = 'sonde_start_ns'")
    ((middle,),) = whole("select start + duration / 2 from kernels where dispatch_id = 1500")
    rows = exported(run, "--from", f"{(middle - began) / 1e9:.9f}")
    ((kernels, with_thread),) = rows("select count(*), count(tid) from kernels")

    assert 0 < kernels == with_thread < 3000
    assert rows("select start from regions where name = 'gpu part'")[0][0] == pytest.approx(
        middle, abs=2
    )


def test_processes_have_their_parent_and_their_times(sonde, build):
    rows = exported(sonde.run(build("regions.c"), "across_fork"))
    parent, child = rows("select pid, ppid, start, end from processes order by start")

    assert child[1] == parent[0]
    assert parent[2] < child[2] < child[3] <= parent[3]
    assert rows(
        "select count(*) from regions r join processes p using (pid)"
        " where name = 'tick' and r.start >= p.start and r.end <= p.end"
    ) == [(2000,)]


def test_ranks_can_be_chosen(sonde, build):
    run = sonde.new_run()
    for rank in range(2):
        job = {"PMI_RANK": str(rank), "PMI_KVSNAME": str(os.getpid()), "MPI_LOCALNRANKS": "2"}
        command = [sonde.path, "run", "-o", run.output, "--", build("regions.c"), "many", 7 + rank]
        succeed(command, env={**os.environ, **job})

    assert exported(run, "--ranks", "1")(
        "select rank, count(id) from processes left join regions using (pid) group by 1"
    ) == [(1, 8)]


def test_regions_that_never_ended_say_so(sonde, build):
    run, process = sonde.start(build("regions.c"), "for_ever")
    assert process.stdout.readline() == "1\n"
    process.send_signal(signal.SIGINT)
    finish(process)
    rows = exported(run)

    assert_agrees_with_report(rows, run)
    assert rows(
        """select a.name, a.value from regions r join region_args a using (id)
        where r.name = 'whole job'"""
    ) == [("cut", "true")]


def test_any_name_stays_text(sonde, build):
    names = ["'); drop table x; --", 'a "b"\nc', "größe", "", "x" * 65000, "bad \\xff"]
    run = sonde.run(build("regions.c"), "named_by_arguments", *names, b"bad \xff")
    rows = exported(run)
    expected = {**dict.fromkeys(names, 1), "bad \\xff": 2}

    assert dict(rows("select name, total_calls from top")) == expected
    assert (
        dict(rows("select name, count(*) from pmc_events where category = 'user' group by 1"))
        == expected
    )


def test_memory_does_not_grow_with_regions(sonde, build, scratch):
    def peak_kb(count):
        run = sonde.run(build("regions.c"), "many", count, flags=["--output-format=none"])
        succeed(
            [need_file("/usr/bin/time"), "-f", "%M", "-o", "peak", *export_command(run, "out.db")]
        )
        with contextlib.closing(sqlite3.connect("out.db")) as database:
            assert database.execute("select count(*) from regions").fetchall() == [(count,)]
        return int((scratch / "peak").read_text())

    assert peak_kb(600_000) < peak_kb(150_000) + 1500


@pytest.mark.parametrize("limit", [1000, 1_000_000, 6_000_000])
@pytest.mark.parametrize("name", ["old.db", "link"])
def test_a_write_that_fails_says_why_and_keeps_the_old_file(sonde, build, scratch, limit, name):
    run = sonde.run(build("regions.c"), "many", 50_000, flags=["--output-format=none"])
    (scratch / "old.db").write_text("old")
    (scratch / "link").symlink_to("old.db")
    result = finish(
        start(
            export_command(run, name),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        )
    )

    assert result.returncode == 2
    assert "old.db: File too large; free some space" in result.stderr
    assert [(path.name, path.read_text()) for path in scratch.glob("old*")] == [("old.db", "old")]


def test_an_old_database_and_its_journal_are_replaced(sonde, build, scratch):
    run = sonde.run(build("regions.c"), "many", 3)
    path = scratch / "file:a?b.db"
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as old:
        old.executescript("pragma journal_mode = wal; create table old (x)")
        journal = (scratch / f"{path.name}-wal").read_bytes()
    (scratch / f"{path.name}-wal").write_bytes(journal)
    succeed(export_command(run, path.name))

    assert list(scratch.glob("file:*")) == [path]
    assert reader(path)("select count(*) from regions") == [(3,)]


@pytest.mark.parametrize(
    "path, reason",
    [(".", "must be a regular file"), ("no/such.db", "No such file"), ("-", "standard output")],
)
def test_a_place_that_cannot_hold_a_database_is_refused(sonde, path, reason):
    result = execute(export_command(sonde.run("true"), path))

    assert result.returncode == 2
    assert reason in result.stderr


def test_arguments_and_amounts_belong_to_their_region(sonde, timeline):
    run = sonde.run(timeline, "annotated", flags=["--timemory-components", "num_minor_page_faults"])
    rows = exported(run)
    ((name, counter, faults),) = rows(
        "select name, counter_name, counter_value from pmc_events where duration > 0"
    )

    assert rows(
        "select r.name, arg_type, arg_name, arg_value from regions r"
        " join events_args using (event_id) order by arg_position"
    ) == [
        ("annotated", "int64_t", "step", "-7"),
        ("annotated", "uint64_t", "size", str(1 << 40)),
        ("annotated", "string", "text", 'it\'s "\\xff"'),
        ("annotated", "double", "residual", "0.1"),
    ]
    assert rows("select count(*) from region_args") == [(4,)]
    assert rows("select name, arg_name from samples join events_args using (event_id)") == [
        ("point", "step")
    ]
    assert (name, counter) == ("annotated", "minor_faults")
    assert PAGES <= faults < PAGES + 200
    assert rows("select value_type from rocpd_info_pmc where name = 'minor_faults'") == [
        ("RELATIVE",)
    ]


def test_under_the_rocprof_sys_names_it_has_that_tools_categories(traced, timeline):
    trace, report = traced(
        timeline,
        "annotated",
        ROCPROFSYS_USE_ROCPD="ON",
        ROCPROFSYS_CPU_METRICS="peak_rss",
        ROCPROFSYS_SAMPLING_CPUTIME="ON",
        ROCPROFSYS_SAMPLING_OVERFLOW="ON",
        ROCPROFSYS_SAMPLING_OVERFLOW_EVENT="perf::PERF_COUNT_SW_PAGE_FAULTS",
        ROCPROFSYS_SAMPLING_OVERFLOW_FREQ="100",
    )
    rows = reader(*trace.parent.glob("rocpd*.db"))
    sums = dict(rows("select category, sum(counter_value) from pmc_events group by 1"))

    assert rows("select category from samples where name = 'point'") == [("causal",)]
    assert {"process_memory_hwm", "thread_cpu_time", "thread_context_switch"} < set(sums)
    assert PAGES <= sums["thread_page_fault"] < PAGES + 1000
    skip_without_perf_events(report)
    assert rows(
        "select sum(event_count) from samples where category = 'overflow_sampling'"
        " and json_extract(call_stack, '$[0].name') = 'touch_pages'"
    )[0][0] == pytest.approx(PAGES, rel=0.02)
