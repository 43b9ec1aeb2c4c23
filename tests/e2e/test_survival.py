"""What was recorded survives kills, damage and full disks, and each loss is counted."""

import os
import random
import resource
import signal
import subprocess
import time

import pytest
from support import child_named, execute, finish, is_alive, query, start, wait_until

STEPS = 50


def start_job(sonde, build):
    """Gives the run, the launcher and the recorder, once STEPS are done."""
    run, process = sonde.start(build("regions.c"), "for_ever")
    for step in range(1, STEPS + 1):
        assert process.stdout.readline() == f"{step}\n"
    return run, process, child_named(process.pid, "sonde-recorder")


def finish_job(process, build, *signals):
    """Checks that it ended as the program does alone on these signals. Gives its last step too."""
    later = [int(line) for line in process.stdout]
    result = finish(process)
    alone = start([build("regions.c"), "for_ever"])
    assert alone.stdout.readline() == "1\n"
    for number in signals:
        os.killpg(alone.pid, number)

    assert result.returncode == finish(alone).returncode == -signal.SIGKILL
    assert later == list(range(STEPS + 1, STEPS + 1 + len(later)))
    return result, STEPS + len(later)


def assert_cut_but_readable(run, least_steps):
    assert run.calls["step"] >= least_steps
    assert run.total_s("work") >= 0.008 * least_steps
    whole = run.regions["whole job"]
    assert whole["cut"] == 1
    assert run.regions["step"]["total_s"] <= whole["total_s"] <= run.report["wall_s"]
    assert not run.health["complete"]
    cut = "select name from slice where extract_arg(arg_set_id, 'debug.cut') and depth = 0"
    assert query(run.export(), cut) == [[["whole job"]]]


def test_a_killed_program_loses_nothing(sonde, build):
    run, process, _ = start_job(sonde, build)
    os.kill(child_named(process.pid, "regions"), signal.SIGKILL)
    result, steps = finish_job(process, build, signal.SIGKILL)

    assert "killed by signal 9" in result.stderr
    assert "[cut] whole job" in result.stderr
    assert_cut_but_readable(run, steps)


def test_term_then_kill_to_the_whole_group(sonde, build):
    run, process, recorder = start_job(sonde, build)
    os.killpg(process.pid, signal.SIGTERM)
    time.sleep(0.1)
    os.killpg(process.pid, signal.SIGKILL)
    _, steps = finish_job(process, build, signal.SIGTERM, signal.SIGKILL)
    wait_until(lambda: not is_alive(recorder))

    assert_cut_but_readable(run, steps)
    assert run.report["exit"] == {"code": None, "signal": None}


def test_killing_the_recorder_too_loses_at_most_the_last_second(sonde, build):
    run, process, recorder = start_job(sonde, build)
    time.sleep(1)
    os.kill(recorder, signal.SIGKILL)
    os.killpg(process.pid, signal.SIGKILL)
    finish_job(process, build, signal.SIGKILL)

    assert_cut_but_readable(run, STEPS)
    assert run.notes("the end of the recording")


def test_killing_the_launcher_kills_the_program(sonde, build):
    _, process, recorder = start_job(sonde, build)
    program = child_named(process.pid, "regions")
    os.kill(process.pid, signal.SIGKILL)
    finish(process)

    assert wait_until(lambda: not is_alive(program) and not is_alive(recorder))


def start_on_demand(sonde, build, *flags):
    run, process = sonde.start(
        build("regions.c"),
        "on_demand",
        stdin=subprocess.PIPE,
        flags=["--process-metrics=off", "--sample=off", *flags],
    )
    assert process.stdout.readline() == "ready\n"
    return run, process, child_named(process.pid, "sonde-recorder")


def emit(process, regions):
    print(regions, file=process.stdin, flush=True)
    assert process.stdout.readline() == "done\n"
    return 2 * (regions + 1)


def finish_on_demand(process, build):
    """Each answer was checked as it came. The rest must be as when the program is asked nothing."""
    result, alone = finish(process), execute([build("regions.c"), "on_demand"])

    assert (result.returncode, "ready\n" + result.stdout) == (alone.returncode, alone.stdout)
    return result


def recorded_events(run):
    return 2 * sum(run.calls.values())


def test_a_tiny_buffer_loses_nothing_while_the_recorder_runs(sonde, build):
    run, process, _ = start_on_demand(sonde, build, "--buffer-size=0", "--output-format=none")
    emitted = emit(process, 3_000_000)
    finish_on_demand(process, build)

    assert (recorded_events(run), run.health["complete"]) == (emitted, True)


@pytest.mark.parametrize("records_again", [True, False])
def test_a_stalled_recorder_never_holds_the_program_and_the_loss_adds_up(
    sonde, build, records_again
):
    run, process, recorder = start_on_demand(sonde, build, "--buffer-size=0")
    emitted = emit(process, 10)
    os.kill(recorder, signal.SIGSTOP)
    emitted += emit(process, 500_000) + emit(process, 500_000)
    os.kill(recorder, signal.SIGCONT)
    if records_again:
        time.sleep(0.5)
        emitted += emit(process, 10)
    result = finish_on_demand(process, build)

    assert run.health["events_lost"] > 1_000_000
    assert recorded_events(run) + run.health["events_lost"] == emitted
    assert (run.calls["burst"], run.regions["burst"]["cut"]) == (3 if records_again else 2, 1)
    assert f"INCOMPLETE, {run.health['events_lost']:,} events lost" in result.stderr


def test_the_program_runs_on_when_the_recorder_dies(sonde, build):
    run, process, recorder = start_on_demand(sonde, build)
    emit(process, 10)
    wait_until(lambda: run.read_report()["regions"])
    os.kill(recorder, signal.SIGKILL)
    emit(process, 2_000_000)
    result = finish_on_demand(process, build)

    assert "the recorder was killed" in result.stderr
    assert (run.calls["tick"], run.health["complete"]) == (10, False)
    assert run.report["exit"]["code"] == 0
    assert "incomplete" in execute([sonde.path, "export", run.output, "-o", "trace"]).stderr


def test_a_recorder_that_dies_with_its_work_done_counts_nothing_twice(sonde, build):
    """It waits for a second node, which never comes."""
    place = {"RANK": "0", "SIZE": "2", "LOCAL_SIZE": "1"}
    run, process = sonde.start(
        build("regions.c"),
        "pauses",
        env={**os.environ, **{f"OMPI_COMM_WORLD_{name}": value for name, value in place.items()}},
    )
    wait_until(lambda: list(run.output.glob("*/nodes/*.done")))
    before = run.read_report()
    if recorder := child_named(process.pid, "sonde-recorder"):
        os.kill(recorder, signal.SIGKILL)
    finish(process)

    assert run.report["cpu_s"] == before["cpu_s"] > 0


def test_a_flood_of_losses_is_cut_short(sonde, build):
    for number in range(210):
        os.link(build("hello.c", "-static"), f"static-{number}")
    run = sonde.run("sh", "-c", "for each in ./static-*; do $each; done")
    losses = [note["what"] for note in run.health["unavailable"] if note["is_loss"]]

    assert (len(losses), losses[-1]) == (201, "more of the same kinds")


def test_a_full_disk_is_counted(sonde, build):
    run = sonde.run_unharmed(
        build("regions.c"),
        "many",
        3_000_000,
        before=["prlimit", "--fsize=100000"],
        flags=["--process-metrics=off", "--sample=off"],
        is_quiet=False,
    )

    assert (run.result.returncode, run.result.stdout) == (0, "done\n")
    assert run.health["events_lost"] > 0
    assert recorded_events(run) + run.health["events_lost"] == 6_000_000
    assert run.report["exit"]["code"] == 0
    assert "events lost" in run.result.stderr
    assert "could not be written" in run.result.stderr
    assert not list(run.folder.glob("*.part"))


def test_a_disk_that_is_full_while_nothing_happens_costs_nothing(sonde, build):
    run, process, recorder = start_on_demand(sonde, build)
    emitted = emit(process, 10)
    wait_until(lambda: run.read_report()["regions"])
    limits = resource.prlimit(recorder, resource.RLIMIT_FSIZE)
    resource.prlimit(recorder, resource.RLIMIT_FSIZE, (run.recording.stat().st_size, limits[1]))
    wait_until(lambda: "could not be written" in str(run.read_report()["health"]))
    resource.prlimit(recorder, resource.RLIMIT_FSIZE, limits)
    emitted += emit(process, 10)
    finish_on_demand(process, build)

    assert (recorded_events(run), run.health["complete"]) == (emitted, True)


def test_a_full_disk_is_mentioned_even_with_no_summary(sonde, build):
    run = sonde.run(
        build("regions.c"),
        "many",
        3_000_000,
        before=["prlimit", "--fsize=100000"],
        flags=["--output-format=none"],
    )

    assert "could not be written" in run.result.stderr


@pytest.mark.parametrize("damage", ["cut", "overwrite", "remove"])
def test_a_damaged_recording_reads_and_says_so(sonde, build, damage):
    run = sonde.run_unharmed(build("regions.c"), "many", 2_000_000, flags=["--output-format=none"])
    whole = run.recording.read_bytes()
    generator = random.Random(damage)

    for offset in [100, 700, len(whole) - 70, *generator.sample(range(1000, len(whole) - 70), 12)]:
        middle = {"cut": None, "overwrite": generator.randbytes(64), "remove": b""}[damage]
        run.recording.write_bytes(
            whole[:offset] + (b"" if middle is None else middle + whole[offset + 64 :])
        )
        report = run.read_report()
        calls = sum(region["calls"] for region in report["regions"])

        assert not report["health"]["complete"]
        assert any(note["is_loss"] for note in report["health"]["unavailable"]), offset
        assert calls <= 2_000_000
        assert calls >= (2_000_000 * (offset / len(whole) - 0.35) if damage == "cut" else 1_800_000)
        assert (
            execute([sonde.path, "export", run.output, "--to", "0.01", "-o", "part"]).returncode
            == 0
        )


@pytest.mark.parametrize("everything", [0, 1], ids=["chunks", "all"])
def test_a_program_that_scribbles_on_our_memory_harms_neither_itself_nor_the_recorder(
    sonde, build, everything
):
    run = sonde.run_unharmed(build("regions.c"), "scribbles", everything)

    assert run.calls["tick"] >= 1000
    assert run.report["exit"]["code"] == 0
    assert not run.health["complete"]
    assert not run.notes("the end of the recording")
