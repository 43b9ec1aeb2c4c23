"""With tracing off a recording holds totals: the same numbers, in a file that does not grow."""

import os
import signal
import subprocess
import time

import pytest
from support import MPIRUN, child_named, execute, finish, need, wait_until

FOLDED = ["--output-format=folded"]
QUIET = ["--process-metrics=off", "--sample=off"]


def counts(run):
    return (
        {name: (row["calls"], row["cut"], row["left_open"]) for name, row in run.regions.items()},
        run.report["counters"],
        run.report["marks"],
    )


@pytest.mark.parametrize("mode", ["known", "across_fork"])
def test_counts_are_those_of_a_timeline(sonde, build, mode):
    folded = sonde.run(build("regions.c"), mode, flags=FOLDED)
    whole = sonde.run(build("regions.c"), mode, flags=[*FOLDED, "--keep-timeline=true"])

    assert (folded.report["has_timeline"], whole.report["has_timeline"]) == (False, True)
    assert counts(folded) == counts(whole)
    assert folded.health["complete"]
    if mode == "known":
        inside, outside = map(float, folded.result.stdout.split())
        assert inside * 0.999 <= folded.regions["outer"]["total_s"] <= outside * 1.001
        assert folded.calls["step"] == 200
        assert sum(s for stack, s in folded.stacks() if "work" in stack) >= 0.07


@pytest.mark.parametrize(
    ("flags", "has_timeline"),
    [
        ([], True),
        (["--output-format=none"], True),
        (["--output-format=rocpd"], True),
        (["--output-format=text"], False),
        (["--trace=false"], False),
        (["--output-format=none", "--keep-timeline=false"], False),
    ],
)
def test_the_timeline_is_kept_if_an_output_needs_it(sonde, build, flags, has_timeline):
    run = sonde.run(build("regions.c"), "many", 10, flags=flags)

    assert (run.report["has_timeline"], run.calls) == (has_timeline, {"tick": 10})


def test_a_trace_without_a_timeline_stops_before_the_program(sonde, build):
    run = sonde.run(build("regions.c"), "many", 1, flags=["--keep-timeline=false"])

    assert (run.result.returncode, run.result.stdout) == (2, "")
    assert "keep-timeline" in run.result.stderr


def test_the_size_does_not_grow_with_events(sonde, build):
    run = sonde.run(build("regions.c"), "many", 5_000_000, flags=[*FOLDED, *QUIET])

    assert (run.calls, run.health["complete"]) == ({"tick": 5_000_000}, True)
    # A timeline takes megabytes. This is the most that old totals can add, however slow the run.
    assert run.recording.stat().st_size < 40_000


def test_what_needs_a_timeline_is_refused_with_the_fix(sonde, build):
    run = sonde.run(build("regions.c"), "many", 10, flags=FOLDED)
    path = sonde.scratch / "refused"

    for options in [
        ["--format=pftrace"],
        ["--format=rocpd"],
        ["--format=folded", "--from=0.001"],
        ["--format=timemory", "--to=5"],
    ]:
        result = execute([sonde.path, "export", run.output, "-o", path, *options])

        assert (result.returncode, path.exists()) == (2, False)
        assert "tracing off" in result.stderr
        assert "--keep-timeline=true" in result.stderr


def test_ranks_can_be_chosen(sonde, build):
    need("mpirun")
    run = sonde.run(build("regions.c"), "known", flags=FOLDED, before=[*MPIRUN, "-n", 2])
    both, first, second = (
        sum(s for _, s in run.stacks("--ranks", ranks)) for ranks in ["0-1", "0", "1"]
    )

    assert run.calls["step"] == 400
    assert min(first, second) >= 0.07
    assert first + second == pytest.approx(both, abs=0.001)


def test_killing_the_recorder_too_loses_at_most_the_last_second(sonde, build):
    run, process = sonde.start(build("regions.c"), "for_ever", flags=FOLDED)
    while (steps := int(process.stdout.readline())) < 30:
        pass
    time.sleep(1)
    os.kill(child_named(process.pid, "sonde-recorder"), signal.SIGKILL)
    os.killpg(process.pid, signal.SIGKILL)
    finish(process)

    whole = run.regions["whole job"]
    assert run.calls["step"] >= steps
    assert run.total_s("work") >= 0.008 * steps
    assert whole["cut"] == 1
    assert whole["total_s"] == pytest.approx(whole["self_s"] + run.regions["step"]["total_s"])
    assert whole["total_s"] <= run.report["wall_s"]
    assert run.notes("the end of the recording")


def test_a_full_disk_is_counted(sonde, build):
    run = sonde.run(
        build("regions.c"),
        "distinct_names",
        5000,
        before=["prlimit", "--fsize=70000"],
        flags=[*FOLDED, *QUIET],
    )

    assert run.result.returncode == 0
    assert "could not be written" in run.result.stderr
    assert run.health["events_lost"] > 0
    assert 2 * sum(run.calls.values()) + run.health["events_lost"] == 10_000
    assert not list(run.folder.glob("*.part"))


def test_a_recording_that_cannot_be_rewritten_loses_nothing_and_says_so(sonde, build):
    script = f"echo ready; read go; exec {build('regions.c')} distinct_names 5000"
    run, process = sonde.start("sh", "-c", script, flags=FOLDED, stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    # Unlike a read-only folder, this stops root too.
    for ending in ".part", f".{child_named(process.pid, 'sonde-recorder')}.part":
        run.recording.with_name(run.recording.name + ending).mkdir()
    finish(process)

    assert (len(run.calls), run.health["complete"]) == (5000, True)
    assert "could not be rewritten" in run.notes("a recording that stays small")[0]["why"]


def test_a_run_reads_while_it_goes_on(sonde, build):
    run, process = sonde.start(build("regions.c"), "on_demand", flags=FOLDED, stdin=subprocess.PIPE)
    print(1000, file=process.stdin, flush=True)
    assert process.stdout.readline() == "ready\n"

    assert wait_until(lambda: 1000 in [row["calls"] for row in run.read_report()["regions"]])
    finish(process)


def test_damage_loses_only_the_blocks_that_it_hits(sonde, build):
    run = sonde.run(build("regions.c"), "distinct_names", 20_000, flags=[*FOLDED, *QUIET])
    whole = run.recording.read_bytes()

    for offset in [10, *range(2000, len(whole) - 200, len(whole) // 6)]:
        run.recording.write_bytes(whole[:offset] + b"\xaa" * 16 + whole[offset + 16 :])
        report = run.read_report()
        calls = sum(region["calls"] for region in report["regions"])

        assert not report["health"]["complete"]
        assert not report["has_timeline"]
        assert calls >= 19_000
        assert 2 * calls + report["health"]["events_lost"] == 40_000
