"""The report of causal experiments, from recordings whose answers are known."""

import json
import re
import statistics

import pytest
from support import BUILD, need_file, succeed

WRITER = BUILD / "tests/unit/write_causal_run"


def reports(sonde, rounds, sample_ms=1):
    recording = f"{rounds}.sonde"
    succeed([need_file(WRITER), recording, rounds, sample_ms])
    command = [sonde.path, "report", recording]
    return succeed(command), json.loads(succeed([*command, "--format=json"]))["causal"]


def gains(point):
    return [(row["name"][:5], round(row["gain"], 6)) for row in point["candidates"]]


def test_each_point_ranks_the_candidates(sonde):
    text, causal = reports(sonde, 8)
    step, request = causal["points"]

    assert (causal["runs"], causal["experiments"]) == (1, 24)
    assert causal["paused_s"] == pytest.approx(0.85)
    assert (step["name"], step["kind"], step["verdict"]) == ("step", "throughput", "settled")
    assert (step["baseline_s"], step["speedup"], step["more_s"]) == (0.01, 0.5, None)
    assert gains(step) == [("solve", 0.3), ("pack\x1b", 0)]
    assert [at["gain"] for at in step["candidates"][0]["curve"]] == pytest.approx(
        [0.25, 0.3, 0.3, 0.3]
    )
    assert (request["kind"], request["baseline_s"]) == ("latency", 0.004)
    assert gains(request) == [("pack\x1b", 0.25), ("solve", 0)]

    assert "+30.0% +30.0% to +30.0% ▃▆████████ 8 solve app.c:10" in " ".join(text.split())
    assert "paused threads for up to 850 ms" in text
    assert "Too few" not in text and "read low" not in text
    assert "\x1b" not in text


def test_progress_that_outruns_the_samples_gets_a_warning(sonde):
    text, causal = reports(sonde, 8, sample_ms=5)
    step, request = text.split("latency of request")

    assert [point["sample_s"] for point in causal["points"]] == [0.005, 0.005]
    assert "read low" not in step
    assert "Samples are 5.00 ms apart, so gains read low" in request


def test_whole_numbers_in_flight_average_to_the_true_share(sonde):
    succeed([need_file(WRITER), "run.sonde", 200])
    text = succeed([sonde.path, "export", "run.sonde", "--format", "coz"])

    for speedup, in_flight in [("0.00", 0.4), ("0.50", 0.3), ("1.00", 0.2)]:
        pattern = rf"selected=pack.*speedup={speedup}.*\n.*difference=(\d+)\n"
        assert statistics.mean(map(int, re.findall(pattern, text))) == pytest.approx(in_flight)


def test_too_few_experiments_say_what_to_do(sonde):
    text, causal = reports(sonde, 2)
    step = causal["points"][0]

    assert (step["verdict"], step["more_runs"]) == ("too_few", 2)
    assert step["candidates"][0]["low"] is None
    assert "Too few experiments to tell. Run about 2 s longer, or 2 more times." in text

    text, causal = reports(sonde, 0)
    assert causal["points"] == []
    assert "No predictions" in text
