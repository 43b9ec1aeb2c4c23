"""Why a GPU is idle: simulated jobs with known gains, and a job on the stand-in driver."""

import json
import os
import shlex
import signal
import subprocess

import gpu_simulator as job
import pytest
from mpis import MPICH
from pythons import SYSTEM
from support import BUILD, PROGRAMS, succeed
from test_gpu_standin import driver, run_on_standin  # noqa: F401

WRITER = BUILD / "tests/unit/write_idle_run"
KINDS = ("gpu_idle", "gpu_sync", "pageable_copy")


@pytest.fixture
def simulate(sonde, scratch):
    def write(*faults, **options):
        made, run = job.Job(faults, **options), sonde.new_run()
        run.output = scratch / f"{'-'.join(faults)}.sonde"
        subprocess.run(
            [WRITER, run.output, str(made.period), str(int(made.waits))],
            input="\n".join([*made.lines, f"end {made.now}"]),
            text=True,
            check=True,
        )
        return run

    return write


def gpu_findings(run):
    return [finding for finding in run.report["findings"] if finding["kind"] in KINDS]


def true_gain(faults, mended):
    return pytest.approx((job.Job(faults).now - job.Job(mended).now) / 1e9, rel=0.1)


def assert_each_moment_counts_once(run):
    gpu = run.report["gpu"]
    idle = sum(row["idle_s"] for row in gpu["idle"])
    assert idle + gpu["devices"][0]["busy_s"] == pytest.approx(run.report["wall_s"], abs=1e-5)


@pytest.mark.parametrize("api", ["cuda", "hip"])
@pytest.mark.parametrize("file", ["/job/train.py", "/job/train.c"])
@pytest.mark.parametrize(
    ("fault", "mended", "kind", "subject", "line"),
    [
        ("item", [], "gpu_sync", "train", job.ITEM),
        ("pageable", ["pinned"], "pageable_copy", "train", job.UPLOAD),
    ],
)
def test_a_call_that_holds_the_host_back(simulate, api, file, fault, mended, kind, subject, line):
    run = simulate(fault, api=api, file=file)
    (finding,) = gpu_findings(run)

    assert [finding[key] for key in ("kind", "subject", "file", "line")] == [
        *(kind, subject, file, line)
    ]
    assert finding["gain_s"] == true_gain([fault], mended)
    assert_each_moment_counts_once(run)


@pytest.mark.parametrize(
    ("fault", "waits", "line", "words"),
    [
        ("loader", False, job.FETCH, "workers that are in Batches.load (train.py:30)"),
        ("loader", True, job.FETCH, "workers that are in Batches.load (train.py:30)"),
        ("disk", True, job.FETCH, "workers that are in Batches.load (train.py:30)"),
        ("tiny", False, job.TINY, "launch-bound"),
        ("nap", True, job.NAP, "off the CPU"),
    ],
)
def test_idle_time_goes_to_the_line_that_causes_it(simulate, fault, waits, line, words):
    run = simulate(fault, waits=waits)
    (finding,) = gpu_findings(run)

    assert (finding["kind"], finding["subject"], finding["line"]) == ("gpu_idle", "train", line)
    assert words in finding["text"]
    assert finding["gain_s"] == true_gain([fault], [])
    assert_each_moment_counts_once(run)


@pytest.mark.parametrize("file", ["/job/train.py", "/job/train.c"])
def test_slow_host_code_is_named(simulate, file):
    (finding,) = gpu_findings(simulate("prepare", file=file))

    assert (finding["kind"], finding["subject"], finding["line"]) == ("gpu_idle", "prepare", 50)
    assert finding["gain_s"] == true_gain(["prepare"], [])


def test_a_plain_copy_is_pageable_only_if_its_memory_is(simulate):
    run = simulate("plain", "pageable", file="/job/train.c")
    (pageable,) = gpu_findings(run)
    pinned = simulate("plain", "pinned", file="/job/train.c").report["gpu"]["idle"]

    assert (pageable["kind"], pageable["line"]) == ("pageable_copy", job.UPLOAD)
    assert pageable["text"].endswith("pin it, and copy asynchronously")
    assert pageable["gain_s"] == true_gain(["plain", "pageable"], ["pinned"])
    assert {row["cause"] for row in pinned} & {"sync", "pageable_copy"} == {"sync"}
    assert_each_moment_counts_once(run)


def test_the_driver_says_which_memory_is_pageable(run_on_standin):  # noqa: F811
    rows = run_on_standin("uploads").report["gpu"]["idle"]

    assert [row["name"] for row in rows if row["cause"] == "pageable_copy"] == ["cudaMemcpy"]


def test_a_pause_of_the_recording_is_not_blamed_on_the_program(run_on_standin):  # noqa: F811
    run = run_on_standin("pauses")
    (paused,) = (row for row in run.report["gpu"]["idle"] if row["cause"] == "paused")

    assert paused["idle_s"] >= 0.25
    assert_each_moment_counts_once(run)


def test_work_that_was_lost_is_not_blamed_on_the_program(simulate):
    run = simulate("lossy")
    os.truncate(run.output, run.output.stat().st_size - 1)
    idle = {row["cause"]: row["idle_s"] for row in run.report["gpu"]["idle"]}

    assert not gpu_findings(run) and "shutdown" not in idle
    assert idle["lost"] == pytest.approx(len(job.LOST_FLOWS) * 0.011 + 0.2, abs=0.001)
    assert "its record was lost" in succeed([run.sonde.path, "report", run.output])
    assert_each_moment_counts_once(run)


def test_a_launch_with_no_work_is_no_loss_in_a_whole_recording(simulate):
    assert "lost" not in {row["cause"] for row in simulate("lossy").report["gpu"]["idle"]}


@pytest.mark.parametrize(
    ("folder", "function"),
    [("/home/mamba/models", "prepare"), ("/opt/conda/envs/gpu", "train"), ("/usr/share", "train")],
)
def test_installed_code_is_known_by_one_rule(simulate, folder, function):
    (finding,) = gpu_findings(simulate("prepare", helper=f"{folder}/helper.py"))

    assert finding["subject"] == function


def test_a_window_is_kept_in_the_next_command(simulate, sonde):
    command = [sonde.path, "report", simulate("item").output, "--from=1.5", "--to=2"]
    report = json.loads(succeed([*command, "--format=json"]))
    (finding,) = (one for one in report["findings"] if one["kind"] in KINDS)

    assert finding["next"].endswith(" --from 1.5 --to 2")
    assert "only --from 1.5 --to 2" in succeed([sonde.path, *shlex.split(finding["next"])[1:]])
    assert "% of this part)" in succeed(command)


def test_a_sync_is_found_behind_a_slow_loader(simulate):
    run = simulate("loader", "item")
    loader, sync = gpu_findings(run)

    assert (loader["line"], sync["line"]) == (job.FETCH, job.ITEM)
    assert loader["gain_s"] == true_gain(["loader", "item"], ["item"])
    assert sync["gain_s"] == true_gain(["item"], [])
    assert "slow workers hide" in sync["text"]
    assert_each_moment_counts_once(run)


def test_a_sync_gains_no_more_than_the_host_could_overlap(simulate):
    gains = {one["kind"]: one["gain_s"] for one in gpu_findings(simulate("item", "prepare"))[::-1]}

    assert gains["gpu_sync"] == true_gain(["item", "prepare"], ["prepare"])


@pytest.mark.parametrize("faults", [[], ["pinned"]])
def test_start_up_and_shutdown_are_shown_but_not_blamed(simulate, faults):
    run = simulate(*faults)
    idle = {row["cause"]: row["idle_s"] for row in run.report["gpu"]["idle"]}

    assert not gpu_findings(run)
    assert (idle["start_up"], idle["shutdown"]) == pytest.approx((1, 0.2), abs=0.001)
    assert "83%  start-up" in succeed([run.sonde.path, "report", run.output])


@pytest.mark.parametrize(
    ("fault", "options", "flag"),
    [
        ("nap", {}, "--sample-realtime"),
        ("prepare", {"period": 0}, "--cpu=250"),
        ("tiny", {"file": "/job/train.c"}, "--gpu-launch-stacks"),
    ],
)
def test_a_line_that_was_not_recorded_gets_the_run_that_finds_it(simulate, fault, options, flag):
    (finding,) = gpu_findings(simulate(fault, **options))

    assert flag in finding["next"]
    assert finding["gain_s"] == true_gain([fault], [])


def test_idle_time_adds_up_over_gpus_and_gains_do_not(simulate, sonde, scratch):
    simulate("item")
    simulate("item", "pinned")
    command = [sonde.path, "report", scratch, "--format=json"]
    alone, report = (json.loads(succeed([*before, *command])) for before in ([], MPICH.launcher(2)))
    (finding,) = (one for one in report["findings"] if one["kind"] in KINDS)

    assert report["gpu"] == alone["gpu"] and len(report["gpu"]["devices"]) == 2
    assert finding["gain_s"] == true_gain(["item"], [])
    assert finding["evidence"]["idle_s"] == pytest.approx(2 * finding["gain_s"], rel=0.05)


@pytest.mark.alone
def test_a_killed_job_with_forked_loaders_and_no_perf_events(sonde, build, driver):  # noqa: F811
    script = PROGRAMS / "python_fed.py"
    environment = {**os.environ, "LD_LIBRARY_PATH": str(driver.parent)}
    run = sonde.run(SYSTEM, script, flags=["--perf-events=off"], env=environment)
    source = script.read_text().splitlines()
    finding = gpu_findings(run)[0]

    assert run.result.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL)
    assert source[finding["line"] - 1].endswith("# fetch")
    assert "waits for workers that are in augment" in finding["text"]
    assert finding["text"] in run.result.stderr
