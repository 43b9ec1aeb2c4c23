"""AMD's device counters against the stand-in SDK, with the counts of LIKWID's pull request 716."""

import errno
import json
import os
import runpy
from pathlib import Path

import pytest
from support import PROGRAMS, ROOT, execute, succeed

WORK = "printf x >> $STANDIN_WORK"
GROUPS = ROOT / "share" / "groups" / "amd"


@pytest.fixture
def stat(prefix, amd_machine):
    def run(machine, group, *flags, script=WORK, **variables):
        command = [prefix / "bin" / "sonde", "stat", "-g", group, *flags, "--", "sh", "-c", script]
        return execute(command, env=amd_machine(machine, **variables))

    return run


@pytest.fixture
def tables(stat):
    """The JSON, with the rows of the whole run by their names."""

    def run(machine, group, *flags, **options):
        result = stat(machine, group, "-o", "stat.json", *flags, **options)
        assert result.returncode == 0, result.stderr
        whole = json.loads(Path("stat.json").read_text())
        (main,) = whole["regions"]
        return whole | main | {row["name"]: row for row in main["events"] + main["metrics"]}

    return run


@pytest.mark.parametrize(
    ("machine", "busy_cycles", "active_cycles", "percent"),
    [
        ("MI210", [238884935114], 3470060345, 66.19),
        ("MI300A", [120435247544, 0, 0, 0], 5302032889, 59.78),
        ("MI300X", [468017431161, 0, 0, 0, 0, 0, 0, 0], 30459941723, 40.43),
    ],
)
def test_memory_unit_busy(tables, machine, busy_cycles, active_cycles, percent):
    # Several readings follow the work, and each holds all of it again.
    found = tables(machine, "MEM", script=f"{WORK}; sleep 0.05")

    assert found["TA_TA_BUSY"]["values"] == busy_cycles
    assert found["GRBM_GUI_ACTIVE"]["values"][0] == active_cycles
    working, *idle = found["Memory unit busy"]["values"]
    assert round(working, 2) == percent
    assert idle == [0] * (len(busy_cycles) - 1)
    assert found["unavailable"] == []


@pytest.mark.parametrize(
    ("machine", "read", "peak"),
    [
        ("MI210", 1.9e9 * 64 + 1e8 * 32, 1638.4e9),
        ("MI300X", 1.5e9 * 128 + 5e8 * 64, 5300e9),
        ("MI355X", 1.8e9 * 128 + 2e8 * 64, 8000e9),
    ],
)
def test_memory_volume_and_peak(tables, machine, read, peak):
    found = tables(machine, "MEM", "-I", "0")

    written = 9e8 * 64 + 1e8 * 32
    bandwidth = (read + written) / found["runtime_s"]
    assert found["Memory read volume"]["values"] == [read]
    assert found["Memory write volume"]["values"] == [written]
    assert found["Memory bandwidth"]["values"] == [pytest.approx(bandwidth, 1e-3)]
    assert found["Memory bandwidth of peak"]["values"] == [
        pytest.approx(100 * bandwidth / peak, 1e-3)
    ]


def test_an_unknown_peak_is_unavailable(tables):
    found = tables("UNLISTED", "MEM")

    assert found["MEMORY_PEAK_BANDWIDTH"]["values"] == [None]
    assert found["Memory bandwidth of peak"]["values"] == [None]
    assert found["Memory bandwidth"]["values"][0] > 0


def test_averages_and_constants(tables):
    found = tables("MI300A", "ROCP_SQ_WAVES_SAVED:ROCM0,ROCP_SE_NUM:ROCM1,ROCP_TA_TA_BUSY:ROCM2")

    same, constant, busy = found["events"]
    assert (same["values"], same["sum"], same["avg"]) == ([96] * 4, 384, 96)
    assert (constant["values"], constant["sum"], constant["avg"]) == ([24] * 4, None, 24)
    assert (busy["min"], busy["max"], busy["avg"]) == (0, 120435247544, 120435247544 / 4)


def test_counters_that_all_read_zero_are_unavailable(stat, tables):
    found = tables("RX6900XT", "MEM")
    text = stat("RX6900XT", "MEM").stderr

    assert found["TA_TA_BUSY"]["values"] == found["Memory unit busy"]["values"] == [None]
    assert "unavailable" in text
    assert text.count("stable_std") == 1


def test_a_missing_capability_is_one_line(stat):
    result = stat("MI300X", "MEM", STANDIN_LOCK=str(errno.EPERM))

    assert result.returncode == 0
    assert len([line for line in result.stderr.splitlines() if "PERFMON" in line]) == 1
    assert "40.43" in result.stderr


@pytest.mark.parametrize(
    ("variables", "gpus"),
    [
        ({"HIP_VISIBLE_DEVICES": "2,0"}, [2, 0]),
        ({"CUDA_VISIBLE_DEVICES": "3"}, [3]),
        ({"ROCR_VISIBLE_DEVICES": "1,GPU-abcdef0000000003", "HIP_VISIBLE_DEVICES": "1"}, [3]),
    ],
)
def test_visible_gpus_are_numbered_as_hip_does(tables, variables, gpus):
    found = tables("MI300A", "GRBM_GUI_ACTIVE:ROCM0", **variables)

    cycles = [5302032889, 212066636, 328843541, 359586414]
    assert [(each["index"], each["pci"]) for each in found["devices"]] == [
        (index, f"0000:{0xC1 - 0x10 * gpu:x}:00.0") for index, gpu in enumerate(gpus)
    ]
    assert found["GRBM_GUI_ACTIVE"]["values"] == [cycles[gpu] for gpu in gpus]


def test_derived_counters_add_up(tables):
    found = tables("MI210", "TCC_HIT_sum:ROCM0,TCC_HIT:ROCM1", script=f"{WORK}; sleep 0.05; {WORK}")

    assert [row["values"] for row in found["events"]] == [[6e9]] * 2


def test_a_ratio_of_the_sdk_is_not_differenced(tables):
    found = tables("MI300X", "VALUUtilization:ROCM0", script=f"{WORK}; sleep 0.1", STANDIN_WORK="")

    assert found["VALUUtilization"]["values"][0] == pytest.approx(75)
    assert "ratio" in json.dumps(found["unavailable"])


def test_counts_that_fall_are_lost(tables):
    found = tables("MI210", "UTIL", STANDIN_FALLS="1")

    assert found["GRBM_COUNT"]["values"] == [None]
    assert [note["is_loss"] for note in found["unavailable"]] == [True]


def test_power_comes_from_the_driver(tables, scratch):
    amdgpu = runpy.run_path(str(ROOT / "tests" / "standins" / "amdgpu_sysfs.py"))
    amdgpu["add_gpu"](scratch / "sys", 0, 0xC1, 3)

    found = tables("MI210", "POWER", SONDE_SYSFS_ROOT=str(scratch / "sys"))

    assert found["Power"]["values"] == [pytest.approx(300)]
    assert found["Temperature"]["values"] == [pytest.approx(71)]
    assert found["Energy, estimated"]["values"] == [pytest.approx(300 * found["runtime_s"], 1e-3)]


def test_sensors_stand_when_the_counters_read_zero(tables, scratch):
    amdgpu = runpy.run_path(str(ROOT / "tests" / "standins" / "amdgpu_sysfs.py"))
    amdgpu["add_gpu"](scratch / "sys", 0, 0xC1, 3)
    (scratch / "mixed.txt").write_text(
        "EVENTSET\nA SQ_WAVES\nB GPU_POWER\n\nMETRICS\nTime time\nkW B/1000\nWaves per W A/B\n"
    )

    found = tables("RX6900XT", "./mixed.txt", SONDE_SYSFS_ROOT=str(scratch / "sys"))

    assert found["SQ_WAVES"]["values"] == found["Waves per W"]["values"] == [None]
    assert "read zero" in found["Waves per W"]["why"][0]
    assert found["GPU_POWER"]["values"] == [pytest.approx(300)]
    assert found["kW"]["values"] == [pytest.approx(0.3)]
    assert found["Time"]["values"] == [pytest.approx(found["runtime_s"], 1e-3)]


SOME_METRICS = {
    "CACHE": {"L1 hit rate, at most": 60, "L2 hit rate": 75},
    "FLOPS_DP": {"DP operations": 64 * 1e7 + 512 * 5e5},
    "FLOPS_HP": {"HP vector operations": 64 * 1e7},
    "FLOPS_SP": {"SP matrix operations": 512 * 5e5},
    "KERNEL": {"VALUUtilization": 75, "VALUInsts": 100},
    "PCI": {"Remote read requests": 1e8, "Remote write requests": 0},
    "SALU": {"Scalar instructions per wave": 25},
    "STALLED": {"Waiting for a dependency": 50, "Waiting to issue to LDS": 1},
    "TENSOR": {"BF16 matrix operations": 512 * 5e5},
    "UTIL": {"GPU utilization": 50},
    "VALU": {"Vector instructions per wave": 100, "Active lanes": 75},
    "WAVE": {"Waves": 4e6, "Cycles per wave": 8e4},
}


@pytest.mark.parametrize("machine", ["MI210", "MI300X"])
def test_every_group(tables, machine):
    assert {path.stem for path in GROUPS.glob("*.txt")} == {*SOME_METRICS, "MEM", "POWER"}
    for group, metrics in SOME_METRICS.items():
        found = tables(machine, group, "-I", "0")

        assert {name: found[name]["values"][0] for name in metrics} == pytest.approx(metrics)
        for row in found["metrics"]:
            assert 0 <= row["values"][0] <= (100 if row["unit"] == "%" else float("inf")), row


FIVE_OF_ONE_BLOCK = ",".join(
    f"TCC_{name}:ROCM{number}"
    for number, name in enumerate(["HIT", "MISS", "EA_RDREQ", "EA_WRREQ", "EA_RDREQ_32B"])
)


@pytest.mark.parametrize(
    ("group", "variables", "cause"),
    [
        ("SQ_WAVE:ROCM0", {}, "SQ_WAVES"),
        (FIVE_OF_ONE_BLOCK, {}, "several passes"),
        ("MEM", {"STANDIN_LOCK": str(errno.EBUSY)}, "another profiler"),
        ("MEM", {"STANDIN_NO_RENDER_NODE": "1"}, "/dev/dri"),
        ("MEM", {"STANDIN_NO_HSA": "1"}, "HSA would not start"),
        ("MEM", {"STANDIN_REFUSES": "1"}, "refused by the stand-in"),
        ("MEM", {"HIP_VISIBLE_DEVICES": "-1"}, "hides every AMD GPU"),
        ("MEM", {"STANDIN_MACHINE": "NONE"}, "GPU was found"),
    ],
)
def test_refusals_come_before_the_program(stat, group, variables, cause):
    result = stat("MI210", group, script="touch ran", **variables)

    assert result.returncode == 2
    assert cause in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not Path("ran").exists()


def test_our_declarations_match_amds_headers():
    headers = Path(os.environ.get("ROCM_PATH", "/opt/rocm")) / "include"
    if not (headers / "rocprofiler-sdk/counters.h").exists():
        pytest.skip("no GPU toolkit with rocprofiler-sdk's headers in ROCM_PATH")
    flags = ["-std=c++17", "-fsyntax-only", "-Wno-ignored-attributes", f"-I{ROOT}/src"]

    succeed(["g++", *flags, f"-I{headers}", PROGRAMS / "rocprofiler_counters_layout.cpp"])
