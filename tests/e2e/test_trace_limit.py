"""Traces with more events than the limit, as Perfetto's trace processor reads them."""

import os
import subprocess
from pathlib import Path

import pytest
from support import ARROWS, COUNTERS, execute, need_perf_events, query, report_of, succeed
from test_team_report import generate

EVENTS = f"""select (select sum(iif(dur > 0, 2, 1)) from slice)
    + (select count(*) from {COUNTERS}) + (select count(*) from perf_sample)"""
TOTALS = """select replace(name, ' [merged]', ''),
    sum(ifnull(extract_arg(arg_set_id, 'debug.merged'), 1)), sum(dur) from slice group by 1"""
NESTING = """select distinct replace(p.name, ' [merged]', ''), replace(s.name, ' [merged]', '')
    from slice s join slice p on p.id = s.parent_id where s.category = 'user' and s.dur > 0"""
STICKING_OUT = """select s.id from slice s join slice p on p.id = s.parent_id
    where s.ts < p.ts or s.ts + s.dur > p.ts + p.dur"""
NOTICE = "select name from slice where category = 'notice'"
FACTS = "select substr(name, 4), int_value from metadata where name glob 'cr-sonde_*'"


def limited(events):
    return {**os.environ, "SONDE_PERFETTO_EVENT_LIMIT": str(events)}


def by_name(rows):
    return {name: (int(count), int(ns)) for name, count, ns in rows}


def totals_of(rows):
    return {row["name"]: (row["calls"], round(row["total_s"] * 1e9)) for row in rows}


def test_a_run_merges_the_shortest_and_says_so(sonde, build):
    flags = ["--trace-event-limit", "3000"]
    run = sonde.run_unharmed(build("dense.c"), "nested", 30_000, flags=flags, is_quiet=False)

    events, totals, nesting, sticking_out, notice, facts, whole, levels, last = query(
        run.trace,
        EVENTS,
        TOTALS,
        NESTING,
        STICKING_OUT,
        NOTICE,
        FACTS,
        "select name from slice where name in ('all', 'slow', 'halfway') order by 1",
        f"select min(value), max(value) from {COUNTERS} where name = 'level'",
        f"select value from {COUNTERS} where name = 'level' order by ts desc limit 1",
    )
    assert 100 < int(events[0][0]) <= 3000
    assert by_name(totals).items() >= totals_of(run.report["regions"]).items()
    assert by_name(totals)["stepped"] == (30_000, 0)
    assert sorted(nesting) == [["all", "step"], ["step", "even"], ["step", "odd"], ["step", "slow"]]
    assert (sticking_out, whole) == ([], [["all"], ["halfway"], ["slow"]])
    assert (levels, last) == ([["-1", "1000"]], [["-1"]])
    assert notice[0][0].startswith("slices under") and notice[0][0] in run.result.stderr
    assert int(dict(facts)["sonde_slices_merged_under_ns"]) > 0
    assert "--from" in run.result.stderr


def test_the_layout_of_rocprof_sys_is_merged_too(prefix, scratch, build):
    command = [prefix / "bin/rocprof-sys-sample", "--trace", "-f", "1000", "--", build("dense.c")]
    environment = {**os.environ, "ROCPROFSYS_PERFETTO_EVENT_LIMIT": "2000"}
    result = execute([*command, "nested", 10_000], env=environment)
    (trace,) = scratch.rglob("*.proto")

    events, totals, nesting, sticking_out = query(trace, EVENTS, TOTALS, NESTING, STICKING_OUT)
    assert int(events[0][0]) <= 2000 and "are merged" in result.stderr
    assert [by_name(totals)[name][0] for name in ("dense", "step", "odd")] == [1, 10_000, 10_000]
    assert ["dense", "all"] in nesting and sticking_out == []


def test_an_export_of_ranks_and_gpus_adds_up(sonde):
    export = [sonde.path, "export", generate(4, 2, 2000, "gpu")]
    report = report_of(sonde, "run")
    result = execute([*export, "-o", "small"], env=limited(4000))

    events, totals, sticking_out, facts, samples, sent = query(
        "small",
        EVENTS,
        TOTALS,
        STICKING_OUT,
        FACTS,
        "select count(*) from perf_sample",
        f"select max(value) from {COUNTERS} where name = 'MPI bytes sent' group by upid",
    )
    assert int(events[0][0]) <= 4000 and sticking_out == []
    assert by_name(totals).items() >= totals_of(report["regions"]).items()
    assert int(samples[0][0]) * int(dict(facts)["sonde_one_sample_in"]) == pytest.approx(
        report["health"]["samples"], rel=0.02
    )
    assert sent == [[str(2000 * (1024 + 8))]] * 4
    assert "to fit 4,000 events, slices under" in result.stderr and "--from" in result.stderr

    piped = subprocess.run(export, env=limited(4000), capture_output=True, check=True)
    assert piped.stdout == Path("small").read_bytes()

    result = execute([*export, "--from", 1, "--to", 1.5, "-o", "part"], env=limited(4000))
    merged, arrows = query(
        "part", "select id from slice where name glob '*merged*'", f"select count(*) from {ARROWS}"
    )
    assert merged == [] and int(arrows[0][0]) > 1000
    assert "which a browser may not load" in result.stderr


def test_a_trace_within_the_limit_is_untouched(sonde):
    export = [sonde.path, "export", generate(2, 2, 50, "gpu"), "-o"]

    assert execute([*export, "default"]).stderr == ""
    assert execute([*export, "unlimited"], env=limited(0)).stderr == ""
    assert Path("default").read_bytes() == Path("unlimited").read_bytes()


def test_too_many_names_share_a_summary(sonde, build):
    flags = ["--trace-event-limit", "3000"]
    run = sonde.run_unharmed(build("dense.c"), "with_many_names", flags=flags)

    events, totals = query(run.trace, EVENTS, TOTALS)
    calls = {name: count for name, (count, _) in by_name(totals).items() if "merged" not in name}
    assert int(events[0][0]) <= 3000
    assert sum(calls.values()) == 20_000 and calls["others"] > 10_000


def test_merged_waits_keep_their_number_and_time(sonde, build):
    run = sonde.run(build("dense.c"), "naps", flags=["--sample-realtime", "--cpu=4000"])
    for events in (0, 300):
        succeed([sonde.path, "export", run.folder, "-o", str(events)], env=limited(events))
    waits = TOTALS.replace("group by", "where category = 'wait' group by")

    (whole,), (merged, summaries) = (
        query("0", waits),
        query("300", waits, "select id from slice where name glob '*[[]merged]'"),
    )
    assert summaries and by_name(merged) == by_name(whole)


def test_thinned_overflows_keep_their_count(sonde, build):
    need_perf_events(sonde.prefix)
    flags = ["--sample-overflow", "PERF_COUNT_SW_PAGE_FAULTS", "2"]
    run = sonde.run_unharmed(build("dense.c"), "touches_pages", flags=flags)
    succeed([sonde.path, "export", run.folder, "-o", "small"], env=limited(150))

    events, counted, facts = query(
        "small",
        EVENTS,
        """select sum(extract_arg(arg_set_id, 'debug.count')) from slice
            where category = 'overflow_sampling' and depth = 0""",
        FACTS,
    )
    total = sum(row["self"] for row in run.report["overflows"])
    assert int(events[0][0]) <= 150 and int(dict(facts)["sonde_one_sample_in"]) > 2
    # The overflows after the last one that is kept are in no slice.
    assert total / 2 < int(counted[0][0]) <= total
