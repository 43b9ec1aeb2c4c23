"""Every child is followed, or named as missed."""

import os
import shutil

import pytest
from support import (
    NOBODY,
    SAMPLED_FRAMES,
    SAMPLERS,
    as_ordinary_user,
    need,
    query,
    succeed,
    unavailable,
    wait_until,
)

SAMPLES_BY_PROCESS = f"""
    select count(*) from {SAMPLED_FRAMES} join thread using (utid)
    where f.name = '{{}}' group by upid"""


@pytest.mark.alone
def test_forked_workers_have_their_own_samples(sonde, build):
    run = sonde.run_unharmed(build("children.c"), "terminated_workers")

    assert [process["threads"] for process in run.report["processes"]] == [2] + [1] * 8
    assert run.total_s("work") == pytest.approx(0.8, rel=0.15)
    assert run.total_s("parent_work") == pytest.approx(0.4, rel=0.15)
    workers, parents = query(run.trace, *map(SAMPLES_BY_PROCESS.format, ["work", "parent_work"]))
    assert (len(workers), len(parents)) == (8, 1)


def test_perf_events_miss_nothing_of_workers_that_share_one_cpu(sonde, build):
    """They run between the kernel's ticks, so the timer alone would miss the end of each."""
    one_cpu = [need("taskset"), "-c", min(os.sched_getaffinity(0))]
    run = sonde.run(*one_cpu, build("children.c"), "terminated_workers", flags=["--cpu=1000"])

    for note in run.notes("faster than the kernel's tick"):
        unavailable(note["why"])
    assert run.total_s("work") == pytest.approx(0.8, rel=0.1)


@SAMPLERS
def test_every_way_of_starting_a_program_is_followed(sonde, build, flags):
    run = sonde.run_unharmed(build("children.c"), "every_way", flags=flags)

    ways = [
        process["command"][2]
        for process in run.report["processes"]
        if process["command"][1] == "child"
    ]
    assert len(ways) == len(set(ways)) == 14
    assert run.total_s("work") >= 0.7 * 14 * 0.04
    assert run.total_s("parent_work") >= 0.15, "a vfork child must not stop its parent's timer"
    assert run.health["complete"]


def test_a_chain_of_wrappers_is_one_process(sonde, build, scratch):
    script = scratch / "wrapper"
    script.write_text('#!/bin/sh\nexec env -i nice "$@"\n')
    script.chmod(0o755)
    run = sonde.run_unharmed(script, build("children.c"), "child", "x")

    (process,) = run.report["processes"]
    assert (process["command"][1:], process["threads"]) == (["child", "x"], 1)
    assert run.total_s("work") > 0.02


def test_a_script_with_no_first_line_runs_as_in_the_shell(sonde, scratch):
    (scratch / "bare").write_text("echo ran; exit 3\n")
    (scratch / "bare").chmod(0o755)
    result = sonde.run("./bare").result

    assert (result.returncode, result.stdout) == (3, "ran\n")


def test_the_loader_can_be_the_command(sonde, build):
    run = sonde.run_unharmed("/lib64/ld-linux-x86-64.so.2", build("children.c"), "exec_fails")

    assert run.total_s("work") > 0.15


def test_a_thousand_short_processes_are_all_counted(sonde):
    run = sonde.run_unharmed(
        "sh", "-c", "i=0; while [ $i -lt 1000 ]; do /bin/true; i=$((i+1)); done"
    )

    assert len(run.report["processes"]) == 1001
    assert run.health["complete"]


@pytest.mark.parametrize("through_shell", [False, True])
@pytest.mark.parametrize(
    "compiler, flags, reason",
    [
        ("gcc", ["-static"], "statically linked"),
        ("gcc", ["-static-pie"], "statically linked"),
        ("gcc", ["-m32"], "32-bit"),
        ("musl-gcc", [], "musl"),
    ],
)
def test_a_program_that_cannot_be_profiled_runs_and_is_named(
    sonde, build, compiler, flags, reason, through_shell
):
    program = build("hello.c", *flags, compiler=compiler)
    try:
        succeed(["sh", "-c", '"$0"; test $? = 6', program])
    except AssertionError:
        pytest.skip("this CPU or kernel cannot run 32-bit programs")
    run = sonde.run_unharmed(*(["sh", "-c", '"$0"; exit $?'] if through_shell else []), program)

    assert reason in run.notes(str(program))[0]["why"]
    assert not run.health["complete"]


@pytest.mark.parametrize("limit", ["-v 4000", "-v 24000", "-d 1000"])
def test_a_program_with_no_memory_to_spare_runs_and_is_named(sonde, limit):
    run = sonde.run_unharmed("sh", "-c", f"ulimit {limit}; exec env", env={"A": "1"})

    assert "A=1" in run.result.stdout
    assert "ulimit -v" in run.notes("env")[0]["fix"]


@pytest.mark.parametrize("limit", ["-v 65536", "-d 16384"])
def test_the_least_memory_that_is_asked_for_is_enough(sonde, build, limit):
    run = sonde.run_unharmed("sh", "-c", f'ulimit {limit}; exec "$0" child x', build("children.c"))

    assert run.total_s("work") > 0
    assert run.health["complete"]


def test_a_program_that_finds_its_recorder_gone_sees_nothing_of_us(sonde):
    preload = sonde.prefix / "lib/sonde/libsonde-runtime.so"
    environment = {"A": "1", "LD_PRELOAD": preload, "SONDE_RECORDER": "2147483647,1,1"}

    assert succeed([need("env")], env=environment) == "A=1\n"


def test_a_setuid_program_runs_and_is_named(sonde, build, scratch):
    if os.getuid():
        unavailable("making a setuid program of another user needs root")
    shutil.copy(build("hello.c"), scratch / "privileged")
    (scratch / "privileged").chmod(0o4755)
    run = sonde.run_unharmed("sh", "-c", "./privileged; exit $?", before=as_ordinary_user())

    assert "setuid" in run.notes("privileged")[0]["why"]


@pytest.mark.parametrize("wrapper", [NOBODY, ["unshare", "--ipc"]], ids=["user", "namespace"])
def test_a_child_that_cannot_reach_the_recorder_runs_and_is_named(sonde, build, wrapper):
    if os.getuid():
        unavailable("changing user or namespace needs root")
    run = sonde.run_unharmed(need(wrapper[0]), *wrapper[1:], build("hello.c"))

    assert "another user" in run.notes("hello")[0]["why"]


def test_a_child_in_its_own_pid_namespace_is_followed(sonde, build):
    if os.getuid():
        unavailable("a new namespace needs root")
    run = sonde.run_unharmed(
        need("unshare"), "--pid", "--fork", build("resources.c"), "uses_known_amounts"
    )

    assert run.total_s("work") > 0.4
    assert run.report["processes"][-1]["pid"] == 1


def test_the_command_returns_when_the_program_does(sonde, build, scratch):
    release = scratch / "release"
    run = sonde.run(build("children.c"), "leaves_an_orphan", release, flags=["--cpu=5000"])

    assert run.result.returncode == 0
    assert run.notes("the end of some child processes")
    assert run.health["events_lost"] == 0
    release.touch()
    wait_until(lambda: not release.exists())  # The orphan lives on, unharmed, and says so.


def test_sonde_can_profile_sonde(sonde, build):
    inner = sonde.new_run()
    outer = sonde.run(
        sonde.path, "run", "-o", inner.output, "--", build("children.c"), "exec_fails"
    )

    assert inner.total_s("work") > 0.15
    assert outer.total_s("exec_fails") == 0
    assert outer.result.returncode == 0


def test_cpu_time_is_unknown_if_a_killed_child_was_not_waited_for(sonde):
    script = """
import os, time
if not (child := os.fork()):
    while time.process_time() < 0.4:
        pass
    os.kill(os.getpid(), 9)
os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
"""
    run = sonde.run_unharmed(need("/usr/bin/python3"), "-c", script)

    assert run.report["cpu_s"] is None
