"""--sample-realtime shows where threads wait."""

import os
import signal
import time

import pytest
from support import finish, query


def test_each_wait_is_charged_to_its_caller(sonde, build):
    run = sonde.run(build("waits.c"), "known", flags=["--sample-realtime"])

    timed = dict(map(str.split, run.result.stdout.splitlines()))
    assert len(timed) == 4
    for name, seconds in timed.items():
        assert run.total_s(name) == pytest.approx(float(seconds), abs=0.03)
    rows = {row["name"]: row for row in run.report["functions"]}
    assert rows["pthread_mutex_lock"]["wait_s"] == pytest.approx(float(timed["locks"]), abs=0.03)
    assert (rows["work"]["self_s"], rows["work"]["wait_s"]) == (pytest.approx(0.2, abs=0.03), 0)

    (((drawn_ns,),),) = query(
        run.trace, "select sum(dur) from slice where category = 'wait' and name = 'read'"
    )
    assert int(drawn_ns) / 1e9 == pytest.approx(float(timed["reads"]), abs=0.03)


def test_a_wait_goes_on_after_a_handlers_own_calls(sonde, build):
    run = sonde.run(build("waits.c"), "with_handler", flags=["--sample-realtime"])

    assert run.total_s("reads") == pytest.approx(float(run.result.stdout.split()[1]), abs=0.05)


def test_cpu_time_and_waiting_add_up_to_the_threads_life(sonde, build):
    run = sonde.run(build("resources.c"), "uses_known_amounts", flags=["--sample-realtime"])

    assert sum(row["self_s"] for row in run.report["functions"]) == pytest.approx(
        run.report["wall_s"], rel=0.08
    )


def test_a_deadlock_is_visible_though_its_wait_never_ends(sonde, build):
    run, process = sonde.start(build("waits.c"), "deadlocks", flags=["--sample-realtime"])
    assert process.stdout.readline() == "ready\n"
    time.sleep(1)
    os.kill(process.pid, signal.SIGTERM)
    finish(process)

    stack, seconds = max(run.stacks(), key=lambda row: row[1])
    assert stack[-2:] == ["locks", "pthread_mutex_lock"]
    assert seconds >= 0.95


def test_a_window_clips_waits(sonde):
    run = sonde.run("sleep", "1", flags=["--sample-realtime"])

    for start in (0.29, 0.5, 0.7):
        stacks = run.stacks("--from", start, "--to", start + 0.02)
        assert sum(seconds for _, seconds in stacks) == pytest.approx(0.02, abs=0.002)


def test_without_the_flag_waiting_is_unknown_not_zero(sonde, build):
    run = sonde.run(build("waits.c"), "known")

    assert {row["wait_s"] for row in run.report["functions"]} == {None}
    assert run.total_s("sleeps") < 0.05
