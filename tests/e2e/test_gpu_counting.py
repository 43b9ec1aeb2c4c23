"""The counting process: how settings become sets, and what its failures cost. On stand-ins."""

import csv
import os
import re
import runpy
import signal
import subprocess

import pytest
from support import MPIRUN, ROOT, child_named, execute, finish, is_alive, need, succeed, wait_until

pytest_plugins = ["nvidia_standin"]
pytestmark = pytest.mark.skipif(
    os.path.exists("/dev/nvidiactl"), reason="a real GPU would be found beside the stand-ins"
)

add_gpu = runpy.run_path(str(ROOT / "tests/standins/amdgpu_sysfs.py"))["add_gpu"]

ONE_UNIT = ("sh", "-c", "printf x >> $STANDIN_WORK")
WAVES = 4_000_000
READS = "dram__bytes_read.sum"


def totals(run):
    """For each set, in order, each counter's value."""
    return [
        {counter["name"]: counter["value"] for counter in each["counters"]}
        for each in run.report["gpu"]["counter_sets"]
    ]


@pytest.fixture
def waiting(sonde, amd_machine):
    """A run that has counted one unit, and goes on until its input ends."""
    run, process = sonde.start(
        "sh",
        "-c",
        f"{ONE_UNIT[2]}; echo; cat; exit 7",
        flags=["--gpu-perf-counters=SQ_WAVES"],
        env=amd_machine("MI210"),
        stdin=subprocess.PIPE,
    )
    process.stdout.readline()
    recorder = child_named(process.pid, "sonde-recorder")
    counting = child_named(recorder, "sonde-counting")
    wait_until(lambda: "4,000,000" in execute([sonde.path, "report", run.output]).stdout)
    return run, process, recorder, counting


def test_a_group_and_kernel_metrics_share_one_set(sonde, nvidia):
    flags = ["--gpu-counter-group=MEM", "--rocm-events=Occupancy,FetchSize"]
    run = sonde.run(nvidia, "triad:30", flags=flags)
    (total,) = totals(run)
    (kernel,) = run.report["gpu"]["kernels"]

    assert run.notes("every") == []
    # Both groups have a GPU0, and each means another event by it.
    assert total[READS] == pytest.approx(60e9, rel=1e-3)
    assert {each["name"]: each["value"] for each in kernel["counters"]} == pytest.approx(
        {"Occupancy": 75, "FetchSize": 60e9 / 1024}, rel=1e-2
    )


def test_a_counter_can_be_asked_of_one_gpu(sonde, amd_machine):
    flags = ["--gpu-perf-counters=SQ_WAVES,TCC_HIT:device=0", "--gpus=0,2"]
    run = sonde.run(*ONE_UNIT, flags=flags, env=amd_machine("MI300A"))

    assert [each["gpu"] for each in run.report["gpu"]["counter_sets"]] == [0, 2]
    assert [list(each) for each in totals(run)] == [["SQ_WAVES", "TCC_HIT"], ["SQ_WAVES"]]
    assert totals(run)[0] == {"SQ_WAVES": WAVES, "TCC_HIT": 3e9}


def test_each_vendor_counts_the_names_that_it_knows(sonde, nvidia, amd_machine, standin_rocm):
    env = amd_machine("MI210", LD_LIBRARY_PATH=f"{standin_rocm}:{os.environ['LD_LIBRARY_PATH']}")
    flags = [f"--gpu-perf-counters=SQ_WAVES,{READS}", "--gpu-counters-required"]
    run = sonde.run("sh", "-c", f"{ONE_UNIT[2]}; {nvidia} triad:10", flags=flags, env=env)

    assert totals(run) == [{"SQ_WAVES": WAVES}, {READS: pytest.approx(20e9, rel=1e-3)}]
    assert len(run.notes("the GPU counter ")) == 2


@pytest.mark.parametrize(
    "flags, seconds, cycles",
    [
        (["--gpu-counter-interval=0.004"], 0.004, None),
        (["--spm-sample-interval=2", "--spm-sample-interval-unit=ms"], 0.002, None),
        (["--spm-sample-interval=2000010"], None, 2_000_000),
    ],
)
def test_the_interval_is_the_one_asked_for(sonde, nvidia, flags, seconds, cycles):
    run = sonde.run(nvidia, "triad:200", flags=["--spm-events", READS, *flags])
    (counted,) = run.report["gpu"]["counter_sets"]

    assert counted["interval_cycles"] == cycles
    assert seconds is None or counted["interval_s"] == pytest.approx(seconds, rel=0.1)
    assert ("becomes 2000000, the nearest multiple of 32" in run.result.stderr) == bool(cycles)


def test_a_raised_interval_and_lost_samples_are_told(sonde, nvidia, monkeypatch):
    monkeypatch.setenv("STANDIN_PM_BUFFER", "100000")
    run = sonde.run(nvidia, "triad:200", flags=["--spm-events", READS, "--spm-sample-interval=32"])
    (counted,) = run.report["gpu"]["counter_sets"]
    (loss,) = run.notes("samples of GPU counters")

    assert run.notes("every 32 cycles")[0]["why"] in run.result.stderr
    assert re.match("sonde: warning: .*cannot keep.*the interval is raised to", run.result.stderr)
    assert (loss["is_loss"], run.health["complete"]) == (True, False)
    assert int(loss["what"].split()[0].replace(",", "")) >= counted["lost_samples"] > 0


@pytest.mark.parametrize(
    "flag, words",
    [
        ("--gpu-perf-counters=SQ_WAVS", "the nearest is SQ_WAVES"),
        ("--gpu-perf-counters=gr__cycles_active", "the nearest there is GRBM_GUI_ACTIVE"),
        ("--gpu-perf-counters=SQ_WAVES:device=1", "GPU 1, which is not visible"),
        ("--gpu-perf-counters=SQ_WAVES:device=x", "as in :device=0"),
        ("--gpu-counter-group=MEN", "MEM"),
        ("--rocm-events=GPU_POWER", "is a sensor"),
        ("--spm-events=SQ_WAVES", "--spm-beta-enabled"),
    ],
)
def test_a_failure_stops_the_run_only_if_counters_are_required(sonde, amd_machine, flag, words):
    env = amd_machine("MI210")
    refused = sonde.run("echo", "ran", flags=[flag, "--gpu-counters-required"], env=env)
    noted = sonde.run("echo", "ran", flags=[flag], env=env)

    assert (refused.result.returncode, refused.result.stdout) == (2, "")
    assert re.fullmatch(f"sonde: .*({words}).*\n", refused.result.stderr)
    assert not refused.output.exists()
    assert (noted.result.returncode, noted.result.stdout) == (0, "ran\n")
    assert re.match(f"sonde: warning: left out: .*({words})", noted.result.stderr)
    assert len(noted.notes("GPU counter")) == 1


def test_an_amd_gpu_counts_in_one_way_at_a_time(sonde, amd_machine):
    flags = ["--gpu-perf-counters=SQ_WAVES", "-G", "TCC_HIT"]
    run = sonde.run(*ONE_UNIT, flags=flags, env=amd_machine("MI210"))

    assert totals(run) == [{"SQ_WAVES": WAVES}]
    assert "at once" in run.notes("counters for each kernel")[0]["why"]


@pytest.mark.parametrize(
    "flags, variables",
    [(["--spm-beta-enabled"], {}), ([], {"ROCPROFILER_SPM_BETA_ENABLED": "1"})],
)
def test_amd_streams_only_with_consent_and_a_warning(sonde, amd_machine, flags, variables):
    run = sonde.run(
        *("sh", "-c", "echo started >&2"),
        flags=["-v", "-1", "--spm-events=SQ_WAVES", *flags],
        env=amd_machine("MI300A", **variables),
    )

    assert re.fullmatch("sonde: warning: .*can reboot the machine\nstarted\n", run.result.stderr)


def test_a_caveat_is_told_once_and_the_vendor_prints_nothing(sonde, amd_machine):
    env = amd_machine("MI300X", STANDIN_LOCK="1")
    run = sonde.run_unharmed("true", flags=["--gpu-counter-group=MEM"], env=env)

    assert len(totals(run)) == 8
    assert sum("CAP_PERFMON" in note["why"] for note in run.health["unavailable"]) == 1


def test_all_zero_is_unavailable_unless_another_gpu_of_the_kind_counts(sonde, nvidia, amd_machine):
    flags = [f"--gpu-perf-counters={READS}"]
    one_idle = sonde.run(nvidia, "triad:5", flags=flags, env={**os.environ, "STANDIN_GPUS": "2"})
    dead = sonde.run(*ONE_UNIT, flags=["--gpu-perf-counters=SQ_WAVES"], env=amd_machine("RX6900XT"))

    assert (totals(one_idle)[1], one_idle.notes("counters")) == ({READS: 0}, [])
    assert totals(dead) == [{"SQ_WAVES": None}]
    assert "stable_std" in str(dead.notes("GPU hardware counters"))


@pytest.mark.parametrize("more", ["", ",SQ_WAVES"], ids=["alone", "beside a counter"])
def test_sensors_are_events(sonde, amd_machine, scratch, more):
    # This kind of GPU has no count of its energy, so the power is summed.
    folder = add_gpu(scratch / "sys", 0, 0xC1, 3)
    (folder / "gpu_metrics").unlink()
    events = f"GPU_POWER,RSMI_POWER_AVE[0],GPU_ENERGY,RSMI_VOLT_VDDGFX{more}"
    run = sonde.run(
        *("sh", "-c", f"{ONE_UNIT[2]}; sleep 0.3"),
        flags=["--gpu-perf-counters", events, "--sysfs-root", scratch / "sys"],
        env=amd_machine("MI210"),
    )
    seconds = run.report["gpu"]["counter_sets"][0]["counted_s"]

    assert totals(run) == [
        {
            "GPU_POWER": pytest.approx(300),
            "RSMI_POWER_AVE[0]": pytest.approx(300e6),
            "GPU_ENERGY": pytest.approx(300 * seconds, rel=0.1),
            "RSMI_VOLT_VDDGFX": None,
            **({"SQ_WAVES": WAVES} if more else {}),
        }
    ]
    assert len(run.notes("RSMI_VOLT_VDDGFX")) == 1


@pytest.mark.parametrize(
    "harm, words", [(signal.SIGKILL, "ended early (Killed)"), (signal.SIGSTOP, "stopped answering")]
)
def test_a_crash_or_a_hang_costs_only_the_later_counters(waiting, harm, words):
    run, process, _, counting = waiting
    os.kill(counting, harm)

    assert finish(process).returncode == 7
    assert totals(run) == [{"SQ_WAVES": WAVES}]
    assert words in run.notes("the later GPU counters")[0]["why"]
    wait_until(lambda: not is_alive(counting))


def test_counting_survives_a_signal_to_the_job(waiting):
    run, process, _, counting = waiting
    # As a batch system does, to every process.
    os.kill(counting, signal.SIGTERM)
    os.killpg(process.pid, signal.SIGTERM)

    assert finish(process).returncode == -signal.SIGTERM
    assert (totals(run), run.notes("counters")) == ([{"SQ_WAVES": WAVES}], [])


def test_counting_ends_with_the_recorder(waiting):
    _, process, recorder, counting = waiting
    os.kill(counting, signal.SIGSTOP)
    os.kill(recorder, signal.SIGKILL)

    wait_until(lambda: not is_alive(counting))
    assert finish(process).returncode == 7


def test_a_node_has_one_set_for_all_its_ranks(sonde, amd_machine):
    need("mpirun")
    flags, env = ["--gpu-perf-counters=SQ_WAVES"], amd_machine("MI210")
    run = sonde.run(*ONE_UNIT, flags=flags, before=[*MPIRUN, "-np", "3"], env=env)

    assert totals(run) == [{"SQ_WAVES": 3 * WAVES}]


def test_a_run_that_asks_for_no_counters_has_no_counting_process(sonde, amd_machine):
    _, process = sonde.start(
        "sh", "-c", "echo; cat", env=amd_machine("MI210"), stdin=subprocess.PIPE
    )
    process.stdout.readline()

    assert child_named(child_named(process.pid, "sonde-recorder"), "sonde-counting") is None
    finish(process)


@pytest.mark.parametrize(
    "flags, words", [([], "no AMD or NVIDIA GPU"), (["--keep-timeline=false"], "need a timeline")]
)
def test_the_preset_runs_where_nothing_can_be_counted(sonde, flags, words):
    flags = ["--preset=trace-hw-counters", "--trace=false", *flags]
    run = sonde.run_unharmed("echo", "ran", flags=flags)

    assert words in run.notes("GPU hardware counters")[0]["why"]


def test_avail_lists_each_gpus_counters(sonde, amd_machine):
    command = [sonde.path, "avail", "-H", "-d", "--csv", "-c", "GPU"]
    lines = succeed(command, env=amd_machine("MI300A")).splitlines()
    rows = {row[0]: row[1:] for row in csv.reader(lines[1:])}

    assert {"SQ_WAVES:device=0", "SQ_WAVES:device=3", "GPU_POWER:device=1"} <= set(rows)
    assert {(row[0], row[1]) for row in rows.values()} == {("GPU", "true")}
    assert "streaming" in rows["SQ_WAVES:device=0"][2]


def test_doctor_tries_counting(sonde, amd_machine, scratch):
    add_gpu(scratch / "sys", 0, 0xC1, 3)
    env = amd_machine("MI210", SONDE_SYSFS_ROOT=str(scratch / "sys"))
    del env["STANDIN_WORK"]
    works = execute([sonde.path, "doctor", "--gpu"], env=env).stdout
    is_busy = execute([sonde.path, "doctor", "--gpu"], env={**env, "STANDIN_LOCK": "16"}).stdout

    assert re.search(r"(?m)^ok +counted test +GRBM_GUI_ACTIVE on GPU 0 was [1-9]", works)
    assert re.search(r"(?m)^no +counted test +another profiler holds.*\n +fix: end it", is_busy)
