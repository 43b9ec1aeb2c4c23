"""GPU counters in every output, mostly from recordings that write_counted_run.c makes up."""

import os
import sqlite3
from contextlib import closing

import pytest
from support import BUILD, COUNTERS, execute, need, query, succeed

pytest_plugins = ["nvidia_standin"]

WRITER = BUILD / "tests/unit/write_counted_run"
START_NS = 10**9
TRIAD_BYTES_PER_S = 2e12
ARGUMENTS = """select s.name, (ts - 1000000000) / 1000, extract_arg(arg_set_id, 'debug.bytes'),
    extract_arg(arg_set_id, 'debug.counters'), extract_arg(arg_set_id, 'debug.serialised')
    from slice s where category = 'gpu_kernel' order by ts"""


@pytest.fixture
def scene(sonde, scratch):
    def write(name, repeats=1):
        run = sonde.new_run()
        run.output = scratch / f"{name}-{repeats}.sonde"
        succeed([WRITER, run.output, name, str(repeats)])
        return run

    return write


def text_of(run, **options):
    return succeed([run.sonde.path, "report", run.output], **options)


def values(row):
    return {counter["name"]: counter["value"] for counter in row["counters"]}


def kernels_of(run):
    return {kernel["name"]: kernel for kernel in run.report["gpu"]["kernels"]}


def track(name):
    return (
        f"select (ts - {START_NS}) / 1000, value from {COUNTERS} where name = '{name}' order by ts"
    )


def points(rows):
    return [(int(us), None if value == "NULL" else float(value)) for us, value in rows]


def database_rows(run, *statements, options=()):
    with closing(sqlite3.connect(run.export("--format", "rocpd", *options))) as database:
        assert database.execute("pragma foreign_key_check").fetchall() == []
        return [database.execute(statement).fetchall() for statement in statements]


def test_a_sample_of_the_device_is_shared_among_its_kernels(scene):
    run = scene("device")
    kernels = kernels_of(run)
    assert values(kernels["wide"]) == pytest.approx(
        {"bytes": 4000, "heat": 50, "Rate [bytes/s]": 2e7, "Per lane": 3000 / 200 / 3}
    )
    # These two have all of one sample's bytes, but only their own part of its cycles.
    assert values(kernels["tiny"]) == pytest.approx(
        {"bytes": 100, "heat": 50, "Rate [bytes/s]": 1e7, "Per lane": 75 / 10 / 3}
    )
    assert values(kernels["small"])["bytes"] == pytest.approx(300)
    first = {name: kernel["counters"][0] for name, kernel in kernels.items()}
    assert all(counter["is_estimate"] for counter in first.values())
    assert [first[name]["calls_shorter_than_interval"] for name in ("wide", "tiny")] == [0, 1]
    assert (first["hidden"]["value"], first["hidden"]["calls"]) == (None, 0)

    text = text_of(run)
    assert "~4,000  bytes" in text
    assert "1 call was shorter than the interval" in text
    assert "unavailable, because no call was counted from its start to its end" in text
    assert "~ is an estimate: the GPU was read every 100 us" in text
    assert "one at a time" not in text


def test_a_stream_has_its_total_and_its_losses(scene):
    run = scene("device")
    (counted,) = run.report["gpu"]["counter_sets"]
    assert values(counted) == pytest.approx(
        {"bytes": 5200, "heat": 40, "Rate [bytes/s]": 5200 / 7e-4, "Per lane": 3900 / 700 / 3}
    )
    assert (counted["gpu"], counted["samples"], counted["lost_samples"]) == (3, 7, 3)
    assert (counted["interval_s"], counted["lost_s"]) == pytest.approx((1e-4, 3e-4))
    assert len(run.report["gpu"]["devices"]) == 1
    assert "counters of GPU 3: 7 samples of 100 us, 3 lost" in text_of(run)
    assert "5,200  bytes [bytes], without the lost samples" in text_of(run)


def test_a_window_takes_parts_of_a_kernels_samples(scene):
    run = scene("device")
    window = ("--from", "0.00015", "--to", "0.000225")
    assert database_rows(
        run,
        "select value from counters_collection where counter_name = 'bytes'",
        "select counter_value from pmc_events where counter_name = 'bytes' and dispatch_id is null",
        options=window,
    ) == [[(1000 / 2 + 3000 / 4,)], [(3000,)]]


def test_kernels_that_ran_alone_have_their_own_counts(scene):
    run = scene("kernels")
    kernels = kernels_of(run)
    # The mean of the two calls' rates would be 2.2e7.
    assert values(kernels["twice"]) == pytest.approx(
        {"bytes": 5200, "heat": 50, "Rate [bytes/s]": 1.3e7, "Per lane": 3900 / 400 / 3}
    )
    assert [values(kernels[name])["bytes"] for name in ("first", "second")] == [40, 80]
    counter = kernels["twice"]["counters"][0]
    assert (counter["calls"], counter["is_estimate"]) == (2, False)
    assert run.report["gpu"]["counter_sets"][0]["serialises_kernels"]

    text = text_of(run)
    assert "(from 2 of the calls)" in text
    assert "kernels ran one at a time" in text
    assert "~" not in text


def test_the_trace_has_estimates_and_a_gap_for_a_loss(scene):
    kernels, moved, rate, losses = query(
        scene("device").export(),
        ARGUMENTS,
        track("GPU 3 bytes"),
        track("GPU 3 Rate [bytes/s]"),
        "select dur, extract_arg(arg_set_id, 'debug.samples') from slice where name = 'lost'",
    )
    assert kernels == [
        ["wide", "100", "4000", "estimated", "NULL"],
        ["tiny", "410", "100", "estimated; shorter than the interval", "NULL"],
        ["small", "450", "300", "estimated; shorter than the interval", "NULL"],
        ["hidden", "550", "NULL", "unavailable", "NULL"],
    ]
    expected = {0: 0, 100: 1000, 200: 3000, 300: 0, 400: 400, 500: 800, 600: None, 900: 0}
    assert points(moved) == [*expected.items(), (1000, None)]
    assert dict(points(rate))[200] == pytest.approx(3e7)
    assert losses == [["300000", "3"]]


def test_the_trace_has_exact_counts_and_zero_between_kernels(scene):
    (kernels,) = query(scene("kernels").export(), ARGUMENTS)
    assert [row[2:] for row in kernels] == [
        ["4000", "exact", "1"],
        ["1200", "exact", "1"],
        ["NULL", "unavailable", "1"],
        ["40", "exact", "1"],
        ["80", "exact", "1"],
    ]
    (moved,) = query(scene("samples").export(), track("GPU 0 bytes"))
    expected = {100: 400, 200: 800, 300: 0, 500: 40, 600: None, 700: 80, 800: 0}
    assert points(moved) == list(expected.items())


def test_rocpd_has_counters_by_kernel_and_by_sample(scene):
    by_kernel, derived, streamed, lost = database_rows(
        scene("device"),
        "select kernel_name, value, description from counters_collection"
        " where counter_name = 'bytes' order by start",
        "select expression, is_derived, value from counters_collection"
        " where kernel_name = 'wide' and counter_name = 'Per lane'",
        "select count(*), sum(counter_value) from pmc_events"
        " where category = 'gpu_counter' and counter_name = 'bytes'",
        f"select timestamp - {START_NS}, extdata from rocpd_sample where extdata like '%lost%'",
    )
    note = "Estimated from samples of the GPU. Bytes moved."
    assert by_kernel == [("wide", 4000, note), ("tiny", 100, note), ("small", 300, note)]
    assert derived == [("max(B)/C/L", 1, 5)]
    assert streamed == [(7, 5200)]
    assert lost == [(600000, '{"duration_ns":300000,"lost_samples":3}')]

    by_launch, serialised = database_rows(
        scene("samples"),
        "select sum(counter_value) from kernels k join samples s using (corr_id)"
        " join pmc_events v on v.event_id = s.event_id"
        " where counter_name = 'bytes' group by k.start order by k.start",
        "select value from rocpd_metadata where tag = 'sonde_kernels_serialised'",
    )
    assert (by_launch, serialised) == ([(1200,), (120,)], [("1",)])


def test_counters_that_all_read_zero_are_nowhere_a_number(scene):
    run = scene("zeros")
    rows = [*run.report["gpu"]["kernels"], *run.report["gpu"]["counter_sets"]]
    assert {(one["value"], one["unavailable"]) for row in rows for one in row["counters"]} == {
        (None, "all read zero")
    }
    assert "-  bytes [bytes]: unavailable\n" in text_of(run)
    assert query(run.export(), ARGUMENTS, "select * from counter") == [
        [["wide", "100", "NULL", "unavailable", "NULL"]],
        [],
    ]
    assert database_rows(run, "select * from pmc_events") == [[]]


def test_memory_does_not_grow_with_samples(scene, scratch):
    def peak_kib(run):
        timer = [need("time"), "-f", "%M"]
        result = execute([*timer, run.sonde.path, "export", run.output, "-o", scratch / "trace"])
        assert result.returncode == 0
        return int(result.stderr.split()[-1])

    # Both have more kernels than a replay holds back.
    short, long = scene("device", 70_000), scene("device", 140_000)
    assert values(kernels_of(short)["tiny"])["bytes"] == pytest.approx(100 * 70_000)
    assert peak_kib(long) < peak_kib(short) + 4096


def test_no_room_for_the_samples_is_said_and_the_rest_is_reported(scene, scratch):
    text = text_of(scene("device", 2000), env={**os.environ, "TMPDIR": str(scratch / "missing")})
    assert "unavailable: GPU counters, because" in text
    assert "set TMPDIR" in text
    assert "8,000 kernels" in text


def test_a_run_with_the_preset_has_each_kernels_own_values(sonde, nvidia):
    steps = ("idle:5", "triad:20", "idle:5", "fma:20", "idle:5")
    flags = ["--preset=trace-hw-counters", "--spm-events=dram__bytes_read.sum"]
    run = sonde.run(nvidia, *steps, flags=flags)
    assert "`sonde report` shows the GPU counters\n" in run.result.stderr
    kernels = kernels_of(run)
    assert values(kernels["triad"]) == pytest.approx(
        {"VALUUtilization": 100, "Occupancy": 75}, rel=0.01
    )
    assert values(kernels["fma"]) == pytest.approx(
        {"VALUUtilization": 75, "Occupancy": 25}, rel=0.01
    )
    read = TRIAD_BYTES_PER_S * kernels["triad"]["total_s"]
    (streamed,) = query(run.trace, track("GPU 0 dram__bytes_read.sum"))
    assert sum(value or 0 for _, value in points(streamed)) == pytest.approx(read, rel=0.01)
