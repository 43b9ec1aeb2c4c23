"""Counting on NVIDIA GPUs, against a stand-in for CUPTI's PM sampling."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from nvidia_standin import TRIAD_READS, TRIAD_WRITES, kernel_counters, stat
from pytest import approx
from support import PROGRAMS, ROOT, execute, succeed

pytest_plugins = ["nvidia_standin"]

TOOLKIT = Path(
    os.environ.get("CUDA_HOME")
    or Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
)
GROUPS = ROOT / "share" / "groups" / "nvidia"


def in_toolkit(name):
    places = [TOOLKIT / below / name for below in (".", "extras/CUPTI")]
    return next((one for one in places if one.exists()), None) or pytest.skip(f"no GPU's {name}")


def stream(sonde, events, interval, unit, *command):
    flags = [f"--spm-events={events}", f"--spm-sample-interval={interval}"]
    run = sonde.run(*command, flags=[*flags, f"--spm-sample-interval-unit={unit}"])
    (counted,) = run.report["gpu"]["counter_sets"]
    return run, counted


@pytest.mark.parametrize(
    ("variables", "interval"),
    [
        ({}, "1ms"),
        ({}, "90ms"),
        ({"STANDIN_CAPABILITY": "75"}, "1ms"),
        ({"STANDIN_CAPABILITY": "80"}, "1ms"),
        ({"STANDIN_CUPTI_VERSION": "24", "STANDIN_PM_IGNORES_CLOCK": "1"}, "1ms"),
    ],
)
def test_totals_are_exact(sonde, nvidia, monkeypatch, variables, interval):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    margin = "idle:100" if interval == "90ms" else "idle:5"
    steps = [margin, "triad:20", "fma:10", margin]
    whole, regions = stat(sonde, "MEM", nvidia, *steps, flags=["--interval", interval])

    assert regions["main"]["Memory read volume"] == approx(20 * TRIAD_READS)
    assert regions["main"]["Memory write volume"] == approx(20 * TRIAD_WRITES)
    assert whole["unavailable"] == []


def test_plain_counting_leaves_the_programs_cupti_alone(sonde, nvidia, monkeypatch):
    monkeypatch.setenv("STANDIN_IS_TAKEN", "1")
    plain, _ = stat(sonde, "MEM", nvidia, "triad:5")
    traced, _ = stat(sonde, "MEM", nvidia, "triad:5", flags=["-m"])

    assert plain["unavailable"] == []
    assert "CUPTI would not start" in str(traced["unavailable"])


def test_spellings_and_rollups(sonde, nvidia):
    known = {
        "DRAM_BYTES_READ_SUM": 20 * TRIAD_READS,
        "dram__bytes_write": 20 * TRIAD_WRITES,
        "DRAM_BYTES_AVG": 20 * 3e9 / 100,
        "sm__pipe_fp64_cycles_active_realtime.sum": 20 * 1e7,
        "SM_WARPS_ACTIVE_REALTIME_AVG_PEAK_SUSTAINED": 64,
        "gr__cycles_elapsed.sum.per_second": 2e9,
    }
    events = ",".join(f"{name}:GPU{i}" for i, name in enumerate(known))
    _, regions = stat(sonde, events, nvidia, "idle:5", "triad:20", "idle:5")

    assert {name: regions["main"][name] for name in known} == approx(known)


def test_the_preset_has_nvidias_counterparts(sonde, nvidia):
    run = sonde.run(nvidia, "triad:30", "idle:5", "fma:30", flags=["--preset=trace-hw-counters"])

    assert kernel_counters(run) == {
        "triad": approx({"VALUUtilization": 100, "Occupancy": 75}),
        "fma": approx({"VALUUtilization": 75, "Occupancy": 25}),
    }


@pytest.mark.parametrize(
    ("events", "asked", "used_us", "is_raised"),
    [
        ("dram__bytes_read,dram__bytes_write", (100, "us"), 100, False),
        ("dram__bytes_read", (400000, "sclk_cycles"), 200, False),
        ("dram__bytes_read", (1200, "sclk_cycles"), 50, True),
        ("dram__bytes_read,sm__cycles_active,sm__warps_launched", (100, "us"), 110, True),
    ],
)
def test_an_interval_is_kept_or_raised_with_the_reason(
    sonde, nvidia, events, asked, used_us, is_raised
):
    run, counted = stream(sonde, events, *asked, nvidia, "triad:20")

    assert counted["interval_s"] == approx(used_us * 1e-6, rel=0.01)
    assert ["cannot keep" in note["why"] for note in run.notes("every")] == [True] * is_raised
    assert counted["counters"][0]["value"] == approx(20 * TRIAD_READS)


@pytest.mark.parametrize("capability", ["90", "80", "75"])
def test_what_the_hardware_overwrites_is_counted_as_lost(sonde, nvidia, monkeypatch, capability):
    monkeypatch.setenv("STANDIN_PM_BUFFER", "40000")
    monkeypatch.setenv("STANDIN_CAPABILITY", capability)
    run, counted = stream(sonde, "dram__bytes_read", 1, "ms", nvidia, "triad:500")

    # A gap may reach beyond the program's run.
    assert counted["lost_samples"] + 5 > 1000 * counted["lost_s"] > 100
    assert counted["samples"] == approx(1000 * counted["counted_s"], abs=5)
    assert counted["lost_s"] + counted["counted_s"] > 0.5
    assert not run.health["complete"]


def test_what_the_image_cannot_hold_is_counted_as_lost(sonde, nvidia, monkeypatch):
    monkeypatch.setenv("STANDIN_PM_STALL_MS", "1500")
    _, counted = stream(sonde, "dram__bytes_read", 1, "ms", nvidia, "triad:2000")

    # The image holds 1.2 s.
    assert counted["lost_samples"] >= 250
    assert counted["lost_s"] + counted["counted_s"] > 2
    assert counted["samples"] == approx(1000 * counted["counted_s"], abs=5)


@pytest.mark.parametrize(
    ("group", "variables", "says"),
    [
        ("MEM", ["STANDIN_PM_REFUSAL=26"], "are busy"),
        ("MEM", ["STANDIN_PM_REFUSAL=35"], "NVreg_RestrictProfilingToAdminUsers=0"),
        ("MEM", ["STANDIN_CAPABILITY=70"], "needs 7.5 (Turing)"),
        ("MEM", ["STANDIN_CUPTI_VERSION=23"], "CUDA 12.6 or later"),
        ("MEM", ["STANDIN_GPUS=0"], "no AMD or NVIDIA GPU"),
        ("DRAM_BYTES_RAED_SUM:GPU0", [], "dram__bytes_read.sum"),
        ("dram__bytes:GPU0,sm__pipe_fp64_cycles_active:GPU1", [], "active.sum needs several"),
        ("SMSP_SASS_THREAD_INST_EXECUTED_OP_DFMA_PRED_ON_SUM:GPU0", [], "by patching kernels"),
    ],
)
def test_refusals_come_before_the_program(sonde, nvidia, group, variables, says):
    result = execute(["env", *variables, sonde.path, "stat", "-g", group, "--", "echo", "started"])

    assert (result.returncode, result.stdout) == (2, "")
    assert says in result.stderr


@pytest.mark.parametrize(
    ("chip", "absent"),
    [
        ("GH100", []),
        ("GA100", ["FLOPS_HP", "SALU"]),
        ("AD102", ["FLOPS_HP"]),
        ("GB100", ["FLOPS_HP"]),
    ],
)
def test_the_real_cupti_fits_each_group_in_one_pass(sonde, nvidia, monkeypatch, chip, absent):
    monkeypatch.setenv("STANDIN_HOST", str(in_toolkit("lib64/libcupti.so")))
    monkeypatch.setenv("STANDIN_CHIP", chip)
    # The sampler refuses only a set that has passed every check.
    monkeypatch.setenv("STANDIN_PM_REFUSAL", "26")
    names = sorted({path.stem for path in GROUPS.rglob("*.txt")} - {"POWER"})

    def answer(name):
        return execute([sonde.path, "stat", "-g", name, "--", "true"]).stderr

    with ThreadPoolExecutor(2) as pool:
        answers = dict(zip(names, pool.map(answer, names)))
    assert [name for name in names if "are busy" not in answers[name]] == absent, answers
    assert not [name for name in absent if "passes" in answers[name]]


def test_the_real_cuptis_counters_are_listed(sonde, nvidia, monkeypatch):
    monkeypatch.setenv("STANDIN_HOST", str(in_toolkit("lib64/libcupti.so")))
    blocks = succeed([sonde.path, "counters", "-L"]).split("Counter_Name")[1:]
    is_sampled = {block.split()[1]: ":\tSupported" in block for block in blocks}

    assert len(is_sampled) == len(blocks) > 1000
    assert is_sampled["sm__pipe_fp64_cycles_active_realtime"]
    assert not is_sampled["sm__pipe_fp64_cycles_active"]


def test_our_declarations_match_nvidias_headers():
    headers = [in_toolkit("include/cupti_pmsampling.h").parent, TOOLKIT / "include", ROOT / "src"]
    check = ["g++", "-fsyntax-only", *(f"-I{folder}" for folder in headers)]

    assert succeed([*check, PROGRAMS / "cupti_pm_layout.cpp"]) == ""
