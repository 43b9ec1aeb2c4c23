"""Recording only a part of a run: selected regions, a paused start, and windows in CPU time."""

import os

import pytest


def test_only_what_happens_inside_selected_regions_is_recorded(sonde, build):
    run = sonde.run(
        build("collection.c"), "selected", flags=["--selected-regions", "chosen,also chosen,chosem"]
    )

    assert run.calls == {
        "chosen": 2,
        "inside": 1,
        "other thread, inside": 1,
        "child, inside": 1,
        "also chosen": 1,
        "left open": 1,
    }
    assert run.report["marks"] == []
    assert run.total_s("outside_work") == 0
    assert run.total_s("work") == pytest.approx(0.1, abs=0.03)
    assert [note["what"] for note in run.notes("selected")] == ["the selected region chosem"]
    assert run.health["complete"]


def test_too_many_selected_regions_are_refused(sonde):
    run = sonde.run("true", flags=["--selected-regions", "x" * 3000])

    assert run.result.returncode == 2
    assert "--selected-regions is longer than 2046 bytes" in run.result.stderr


def test_a_run_can_start_paused(sonde, build):
    environment = {**os.environ, "ROCPROFSYS_INIT_ENABLED": "OFF"}
    run = sonde.run(build("collection.c"), "resumes", env=environment)

    assert (run.calls, run.total_s("outside_work")) == ({"after": 1}, 0)
    assert run.total_s("work") == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(
    "flags, expected",
    [
        (["--trace-clock-id", "cputime", "--trace-wait", "0.15", "--trace-duration", "0.2"], "23"),
        (["--trace-clock-id", "cputime", "--trace-periods", "0.05:0.1 0.2:0.1"], "14"),
    ],
)
def test_windows_can_be_in_cpu_time(sonde, build, flags, expected):
    assert (
        "".join(sorted(sonde.run(build("collection.c"), "cpu_steps", flags=flags).calls))
        == expected
    )


def test_an_empty_run_says_why(sonde):
    run = sonde.run("true", flags=["-w", "1000", "--use-sampling=off"])

    assert (
        "not sampled by time, nothing lost; unavailable: all that follows the delay"
        in run.result.stderr
    )
