"""Reports, the summary, and traces as Perfetto reads them."""

import json
import os
import pty
import shutil
import sys

import pytest
from support import COUNTERS, SAMPLED_FRAMES, execute, query, succeed

NAMES = [
    'quo"te\\',
    "new\nline",
    "<script>alert(1)</script>",
    "=cmd|' /C calc'!A0",
    "\x1b[2Jclear",
    "semi;colon",
    "%s%n",
    "naïve ✓",
    "x" * 65536,
]


def test_perfetto_reads_exactly_what_the_report_counts(sonde, build):
    run = sonde.run(build("regions.c"), "known")

    slices, samples, values, threads, outer, inside = query(
        run.trace,
        "select name, count(*) from slice group by name",
        "select count(*), count(callsite_id) from perf_sample",
        f"select value from {COUNTERS} where name = 'depth' order by ts",
        "select count(*) from thread where name = 'regions'",
        "select dur from slice where name = 'outer'",
        f"""select count(*), sum(p.ts between s.ts and s.ts + s.dur) from slice s, {SAMPLED_FRAMES}
           where s.name = 'inner' and f.name = 'work'""",
    )
    assert {name: int(count) for name, count in slices} == {
        **run.calls,
        "halfway": 1,
        "step done": 200,
    }
    assert samples == [[str(run.health["samples"])] * 2]
    assert [float(value) for (value,) in values] == [1.5, 3, 4.5, 6, 7.5]
    assert threads == [["2"]]
    assert int(outer[0][0]) == round(run.regions["outer"]["total_s"] * 1e9)
    assert int(inside[0][0]) == int(inside[0][1]) > 10


def test_a_trace_of_many_compressed_packets(sonde, build):
    run = sonde.run(build("regions.c"), "many", 200_000)

    assert query(run.trace, "select name, count(*) from slice group by name") == [
        [["tick", "200000"]]
    ]


def test_a_time_window_clips_regions_and_samples(sonde, build):
    run = sonde.run(build("regions.c"), "pauses")
    end = run.report["wall_s"]
    window = ["--from", end - 0.08, "--to", end - 0.04]

    (((name, duration),),) = query(run.export(*window), "select name, dur from slice")
    assert (name, int(duration)) == ("around", pytest.approx(0.04e9, abs=10))
    assert 0 < sum(seconds for _, seconds in run.stacks(*window)) < 0.06


def test_names_stay_text_in_every_format(sonde, build):
    run = sonde.run(
        build("regions.c"),
        "named_by_arguments",
        *NAMES,
        b"bad\xff\xc0byte",
        flags=["--output-format", "pftrace,json,text,folded"],
    )
    expected = [*NAMES, "bad\\xff\\xc0byte"]

    assert sorted(run.calls) == sorted(expected)
    assert json.loads((run.folder / "report.json").read_text()) == run.report
    (names,) = query(run.trace, "select distinct hex(name) from slice")
    assert sorted(bytes.fromhex(name).decode() for (name,) in names) == sorted(expected)
    for text in [run.result.stderr, (run.folder / "report.txt").read_text()]:
        assert all(line.isprintable() and len(line) < 400 for line in text.split("\n"))
    assert "new\\nline" in (run.folder / "report.txt").read_text()


def test_an_odd_file_name_keeps_folded_stacks_valid(sonde, build, scratch):
    shutil.copy(build("children.c", "-s"), scratch / "a;b c\nd")
    run = sonde.run(scratch / "a;b c\nd", "exec_fails")

    stack, _ = max(run.stacks(), key=lambda row: row[1])
    assert stack[-1].startswith("a:b c\\nd+0x")


def test_the_json_report_has_the_promised_shape(sonde, build):
    run = sonde.run(build("regions.c"), "known")
    report = run.report

    assert (report["schema"], report["exit"], report["findings"]) == (
        1,
        {"code": 0, "signal": None},
        [],
    )
    assert (
        report["command"] == report["processes"][0]["command"] == [str(build("regions.c")), "known"]
    )
    assert (report["processes"][0]["rank"], report["processes"][0]["host"]) == (
        None,
        os.uname().nodename,
    )
    assert report["wall_s"] >= run.regions["outer"]["total_s"]
    assert 0 < run.health["overhead_percent"] < 50
    assert sum(row["samples"] for row in report["functions"]) == run.health["samples"]
    for rows, key in [(report["functions"], "self_s"), (report["regions"], "total_s")]:
        assert [row[key] for row in rows] == sorted((row[key] for row in rows), reverse=True)
    assert sum(seconds for _, seconds in run.stacks()) == pytest.approx(
        sum(row["self_s"] for row in report["functions"])
    )


def test_the_summary_is_one_screen_on_stderr(sonde, build):
    run = sonde.run(build("regions.c"), "known")
    summary = run.result.stderr

    assert len(summary.splitlines()) <= 24
    for text in [
        "wall ",
        "CPU ",
        "work  harness.h:",
        "outer",
        "nothing lost",
        run.folder.name,
        "trace.pftrace",
    ]:
        assert text in summary
    assert len(run.result.stdout.splitlines()) == 1


@pytest.mark.parametrize("flags, traces", [(["--output-format", "none"], 0), (["-v", "-1"], 1)])
def test_quiet_runs(sonde, flags, traces):
    run = sonde.run("true", flags=flags)

    assert run.result.stderr == ""
    assert len(list(run.folder.iterdir())) == 1 + traces


def test_report_finds_the_newest_run_by_default(sonde, scratch):
    for word in ["zebra", "apple"]:
        succeed([sonde.path, "run", "echo", word])
    for folder in (scratch / "sonde-output").iterdir():
        os.utime(
            next(folder.glob("*.sonde")),
            (1, 1) if "apple" in succeed([sonde.path, "report", folder]) else None,
        )

    assert succeed([sonde.path, "report"]).startswith("sonde: echo apple\n")


def test_recordings_of_two_nodes_in_one_folder_add_up(sonde, build):
    first, second = (sonde.run(build("regions.c"), "many", count) for count in (3, 4))
    shutil.copy(second.recording, first.folder / "other.sonde")

    assert (first.calls["tick"], len(first.report["processes"])) == (7, 2)
    assert query(first.export(), "select count(*) from slice") == [[["7"]]]


def test_a_copy_of_a_recording_is_not_counted_again(sonde, build):
    run = sonde.run(build("regions.c"), "many", 3)
    shutil.copy(run.recording, run.folder / "backup.sonde")

    assert run.calls == {"tick": 3}


def test_a_childs_peak_memory_is_its_own_and_a_killed_ones_totals_are_unknown(sonde):
    script = """if True:
        import subprocess, time
        ballast = b"x" * (200 << 20)
        subprocess.run(["true"])
        child = subprocess.Popen(["sleep", "100"])
        time.sleep(0.3)
        child.kill(), child.wait()"""
    parent, finished, killed = sonde.run(sys.executable, "-c", script).report["processes"]

    assert parent["peak_memory_bytes"] > 200 << 20
    assert 0 < finished["peak_memory_bytes"] < 20 << 20
    assert (killed["user_s"], killed["minor_faults"]) == (None, None)


def test_process_metrics_match_known_amounts(sonde, build, scratch):
    for cpu in range(os.cpu_count()):
        folder = scratch / f"sys/devices/system/cpu/cpu{cpu}/cpufreq"
        folder.mkdir(parents=True)
        (folder / "scaling_cur_freq").write_text("2345000\n")
    run = sonde.run(
        build("resources.c"), "uses_known_amounts", env={"SONDE_SYSFS_ROOT": str(scratch / "sys")}
    )

    rows, cpu = query(
        run.trace,
        f"select name, max(value) from {COUNTERS} group by name",
        f"""select sum(value * (next - ts)) / 1e11 from
           (select value, ts, lead(ts) over (order by ts) next
           from {COUNTERS} where name = 'CPU use')""",
    )
    most = {name: float(value) for name, value in rows}
    assert 64 << 20 <= most["Resident memory"] <= 76 << 20
    assert most["Bytes read"] == pytest.approx(32 << 20, rel=0.01)
    assert most["Bytes written"] == pytest.approx(16 << 20, rel=0.01)
    assert most["Page faults"] == pytest.approx((64 << 20) / 4096, rel=0.05)
    assert most["Context switches"] >= 200
    assert most["CPU frequency"] == 2345
    assert float(cpu[0][0]) == pytest.approx(run.report["cpu_s"], rel=0.1)
    assert run.report["processes"][0]["peak_memory_bytes"] == pytest.approx(
        most["Resident memory"], rel=0.1
    )


def test_an_unknown_frequency_is_unavailable_not_zero(sonde):
    run = sonde.run("sleep", "0.5", env={**os.environ, "SONDE_SYSFS_ROOT": "/nonexistent"})

    assert "cpufreq" in run.notes("CPU frequency")[0]["why"]
    assert run.health["complete"]
    assert query(run.trace, "select id from counter_track where name = 'CPU frequency'") == [[]]


def test_slow_work_shows_progress_on_a_terminal_only(sonde, build):
    run = sonde.run(build("regions.c"), "many", 1_000_000, flags=["--output-format=none"])
    # A reader that is late makes the export slow.
    slow = ["sh", "-c", '"$0" export "$1" | (sleep 1.5; cat >/dev/null)', sonde.path, run.output]
    ours, theirs = pty.openpty()

    assert execute(slow).stderr == ""
    execute(slow, stderr=theirs)
    # A terminal hands its text over in pieces.
    os.write(theirs, b"$")
    shown = ""
    while not shown.endswith("$"):
        shown += os.read(ours, 4096).decode()
    assert "writing the trace" in shown
    assert shown.endswith("\r\x1b[K$")
