"""Hardware counters on a real NVIDIA GPU, against work whose counts are known."""

import json
import os
import shutil
import subprocess

import pytest
from nvidia_standin import kernel_counters, stat
from pytest import approx
from support import COUNTERS, execute, finish, query, start

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="no NVIDIA GPU")

# Of one launch.
ELEMENTS = 2**27
TRIAD_READS, TRIAD_WRITES, UPLOAD_BYTES = 16 * ELEMENTS, 8 * ELEMENTS, 2**26
FMAS = 10000 * 256 * 20001


@pytest.fixture(scope="module")
def program(build_for_gpu):
    return build_for_gpu("gpu_counted.cu")


@pytest.fixture
def count(sonde, program):
    def count_group(group, *steps):
        whole, regions = stat(sonde, group, program, *steps)
        print(group, whole["devices"], whole["unavailable"], regions)
        assert not [note for note in whole["unavailable"] if note["is_loss"]]
        if group.startswith("FLOPS") and whole["devices"][0]["architecture"] != "GH100":
            pytest.skip("the known counts are those of GH100")
        return regions

    return count_group


def test_a_triads_bytes(count):
    regions = count("MEM", "triad:250", "idle:50")
    triad = regions["triad"]

    assert triad["Memory read volume"] == approx(250 * TRIAD_READS, rel=0.01)
    assert regions["main"]["Memory read volume"] == approx(250 * TRIAD_READS, rel=0.01)
    assert triad["Memory write volume"] == approx(250 * TRIAD_WRITES, rel=0.02)
    assert 60 < triad["Memory bandwidth of peak"] < 100
    assert regions["idle"]["Memory bandwidth of peak"] < 0.1


@pytest.mark.parametrize(
    ("kind", "step", "metric", "flop_per_fma"),
    [
        ("DP", "doubles", "DP operations, upper bound", 2),
        ("SP", "singles", "SP operations, upper bound", 2),
        ("HP", "halves", "HP operations, estimate", 4),
    ],
)
def test_a_kernels_flop(count, kind, step, metric, flop_per_fma):
    other = "singles" if kind == "DP" else "doubles"
    regions = count(f"FLOPS_{kind}", f"{step}:50", f"{other}:10")

    assert regions[step][metric] == approx(50 * FMAS * flop_per_fma, rel=0.02)
    assert regions[other][metric] < 0.01 * FMAS * 10


def test_likwids_markers_wait_for_their_kernels(sonde, build_for_gpu):
    headers = f"-I{sonde.prefix}/include/sonde/likwid"
    marked = build_for_gpu("gpu_marked.cu", headers, "-DLIKWID_NVMON", "-lsonde-likwid")
    _, regions = stat(sonde, "MEM", marked)

    assert regions["copies"]["Memory read volume"] == approx(400 * 8 * ELEMENTS, rel=0.01)


def test_util(count):
    regions = count("UTIL", "singles:50", "idle:50")

    assert 90 < regions["singles"]["SM busy"] < 100.1
    assert 90 < regions["singles"]["GPU busy"] < 100.1
    assert regions["idle"]["SM busy"] < 1


def test_valu(count):
    regions = count("VALU", "singles:40", "half_warps:40")

    assert regions["singles"]["Thread instructions"] == approx(40 * FMAS, rel=0.04)
    assert regions["singles"]["VALU utilization"] == approx(100, abs=1)
    assert regions["half_warps"]["VALU utilization"] == approx(50, abs=1)


def test_salu(count):
    regions = count("SALU", "singles:40", "uniform:40")

    # A multiplication, a shift and an exclusive or in each of 10,000 rounds of 80,000 warps.
    assert 2.95 < regions["uniform"]["Uniform instructions"] / (40 * 10000 * 80000) < 3.5
    assert regions["singles"]["Share of all instructions"] < 2


def test_wave(count):
    regions = count("WAVE", "triad:150", "half_warps:40")

    assert regions["triad"]["Warps launched"] == approx(150 * ELEMENTS / 32, rel=0.01)
    assert 60 < regions["triad"]["Occupancy"] <= 100
    # An SM holds at most 32 blocks, and these are of one warp.
    assert 12 < regions["half_warps"]["Warps per active SM"] <= 32


def test_stalled(count):
    regions = count("STALLED", "triad:100", "singles:40")

    assert 0 <= regions["singles"]["Issue slots unused"] < 40
    assert 60 < regions["triad"]["Issue slots unused"] < 100


def test_cache(count):
    triad = count("CACHE", "triad:150")["triad"]
    moved = 150 * (TRIAD_READS + TRIAD_WRITES)

    assert triad["L1 volume"] == approx(moved, rel=0.05)
    assert 0.98 * moved < triad["L2 volume"] < 3 * moved
    assert triad["L1 hit rate"] < 40


def test_tensor(count):
    regions = count("TENSOR", "matrices:10", "triad:50")

    assert 20 < regions["matrices"]["Tensor pipe busy"] <= 100
    assert regions["triad"]["Tensor pipe busy"] < 1


def test_pci(count):
    upload = count("PCI", "upload:80")["upload"]

    assert 0.98 < upload["PCIe received volume"] / (80 * UPLOAD_BYTES) < 1.4
    assert upload["PCIe sent volume"] < 0.3 * upload["PCIe received volume"]


def test_power(count):
    triad = count("POWER", "triad:1000")["triad"]

    assert 20 < triad["Power"] < 1500
    assert 0.3 < triad["Energy"] / (triad["Power"] * triad["Runtime"]) < 3
    assert 10 < triad["Temperature"] < 110


def test_the_preset_gives_each_kernel_its_counters(sonde, program):
    run = sonde.run(program, "singles:20", "half_warps:20", flags=["--preset=trace-hw-counters"])
    print(run.result.stderr)
    kernels = kernel_counters(run)

    assert run.health["complete"]
    assert kernels["singles"]["VALUUtilization"] == approx(100, abs=1)
    assert kernels["half_warps"]["VALUUtilization"] == approx(50, abs=1)
    assert 25 < kernels["half_warps"]["Occupancy"] < kernels["singles"]["Occupancy"] <= 100


def test_the_spm_guides_line_counts_every_warp(sonde, program):
    line = (
        "--spm-beta-enabled --spm sm__warps_launched -spm-sample-interval-unit sclk_cycles"
        " --spm-sample-interval 1200 --output-format json --"
    )
    result = execute([sonde.prefix / "bin" / "rocprofv3", *line.split(), program, "triad:100"])
    print(result.stderr)
    (path,) = sonde.scratch.rglob("*_results.json")
    (results,) = json.loads(path.read_text())["rocprofiler-sdk-tool"]
    entries = results["callback_records"]["spm_counter_collection"]

    assert result.returncode == 0
    assert any("cannot keep decoding" in note["why"] for note in results["health"]["unavailable"])
    assert sum(entry["lost_samples"] for entry in entries) == 0
    assert sum(record["value"] for entry in entries for record in entry["records"]) == approx(
        100 * ELEMENTS / 32, rel=0.001
    )


def test_samples_of_100_us_show_both_phases(sonde, program):
    flags = ["--spm-events=dram__bytes_read", "--spm-sample-interval=100"]
    steps = ["triad:100", "singles:30"] * 2
    run = sonde.run(program, *steps, flags=[*flags, "--spm-sample-interval-unit=us"])
    print(run.result.stderr)
    (counted,) = run.report["gpu"]["counter_sets"]

    assert (counted["interval_s"], counted["lost_samples"]) == (approx(1e-4, rel=0.01), 0)
    assert counted["counters"][0]["value"] == approx(200 * TRIAD_READS, rel=0.01)

    if not shutil.which("node"):
        pytest.skip("all is well but for the trace, whose reader needs node")
    (rows,) = query(
        run.trace,
        f"""select s.name, avg(c.value) from {COUNTERS} join slice s on c.ts between s.ts
        and s.ts + s.dur where t.name glob '*dram__bytes_read*' and s.category = 'user'
        group by s.id order by s.ts""",
    )
    least_in_triads = min(float(value) for name, value in rows if name == "triad")
    assert [name for name, value in rows if float(value) < least_in_triads / 50] == ["singles"] * 2


def test_a_second_sampler_is_told_that_the_gpu_is_busy(sonde):
    counted = [sonde.path, "stat", "-g", "MEM", "--", "sh", "-c", "echo started; cat"]
    first = start(counted, stdin=subprocess.PIPE)
    assert first.stdout.readline() == "started\n"
    result = execute(counted)
    assert finish(first).returncode == 0

    assert (result.returncode, result.stdout) == (2, "")
    assert "are busy" in result.stderr, result.stderr
