"""What is made of exchanges, whichever runtime sent them. exchange_model.c has the answers."""

import os
import signal
import subprocess

import pytest
from support import PROGRAMS, child_named, finish, query

SOURCE = (PROGRAMS / "exchange_model.c").read_text()
TEAM_LINE = SOURCE.partition("the team's line")[0].count("\n") + 1
TEAM = f"team exchange_model.c:{TEAM_LINE}"
FOLDED = ["--trace=off", "--keep-timeline=off"]
EITHER_RECORDING = pytest.mark.parametrize("flags", [[], FOLDED], ids=["timeline", "folded"])


@pytest.fixture
def model(sonde, build):
    return lambda *arguments, flags=(): sonde.run(
        build("exchange_model.c"), *arguments, flags=flags
    )


@pytest.mark.parametrize(
    "flags",
    [[], FOLDED, ["--use-cycle-counter=off"], ["--timemory-components=cpu_clock", "--profile"]],
    ids=["timeline", "folded", "slow-clock", "readings"],
)
def test_calls_and_bytes_are_exact(model, flags):
    run = model("known", flags=flags)

    assert {name: (row["calls"], row.get("bytes") or 0) for name, row in run.regions.items()} == {
        "send": (1000, 8000),
        "wait for all": (1, 30000),
        "test": (501, 6),
        TEAM: (1, 0),
        "into a pause": (1, 3),
    }
    assert [process["rank"] for process in run.report["processes"]] == [3]
    assert run.health["complete"]


def test_repeated_calls_are_one_mark_in_the_trace(model):
    (slices,) = query(model("known").trace, "select count(*) from slice where name = 'test'")

    assert slices == [["2"]]


def test_a_category_can_be_left_out(model):
    assert model("known", flags=["--disable-categories=mpi"]).calls == {TEAM: 1}


@EITHER_RECORDING
def test_a_call_told_of_at_its_end_keeps_its_whole_time(model, flags):
    run = model("late", flags=["--use-cycle-counter=off", *flags])

    assert run.regions["spin"]["total_s"] >= 0.3999


def test_a_message_takes_few_bytes(model):
    run = model("send", 200000, flags=["--output-format=none"])

    assert run.calls == {"send": 200000}
    assert run.recording.stat().st_size < 200000 * 6


def test_with_a_stalled_recorder_what_is_lost_adds_up(sonde, build):
    run, process = sonde.start(
        build("exchange_model.c"),
        "on-demand",
        50000,
        flags=["--buffer-size=0", "--output-format=none"],
        stdin=subprocess.PIPE,
    )
    process.stdout.readline()
    recorder = child_named(process.pid, "sonde-recorder")
    for change in signal.SIGSTOP, signal.SIGCONT:
        os.kill(recorder, change)
        process.stdin.write("\n")
        process.stdin.flush()
        process.stdout.readline()
    finish(process)
    sent = run.regions["send"]

    assert run.health["events_lost"] > 0
    assert 2 * sent["calls"] + sent["bytes"] // 8 + run.health["events_lost"] == 3 * 100000


@pytest.mark.parametrize("what", ["kind", "rank", "members"])
def test_nonsense_from_the_program_is_noted(model, what):
    run = model(what)

    assert run.result.returncode == 0
    assert run.notes("some events") and not run.health["complete"]
