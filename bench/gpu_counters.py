"""GPU hardware counters: what they cost the program, their set-up, and a minute of streaming."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from gpu import build_floor
from harness import (
    BUILD,
    HERE,
    SONDE,
    Command,
    elapsed,
    has,
    medians,
    printed,
    report_of,
    run,
    show,
)

LAUNCHES, ROUNDS = 800, 5
TRIAD_READS = 16 * 2**27
STREAM_S, WARM_S = 60, 10
MOST_GROWTH_MB = 2
PROGRAM = "./gpu_counted"


def counted(*command: str) -> Command:
    return [SONDE, "stat", "-g", "MEM", "-o", "stat.txt", "--", *command]


def show_slowing(what: str, ours: float, bare: float) -> None:
    beside = f"{ours * 1e6:.1f} us a launch, and {bare * 1e6:.1f} bare"
    show(what, f"{100 * (ours / bare - 1):+.2f}%", beside, "1%", ours < 1.01 * bare)


def own_megabytes(mark: str) -> dict[str, float]:
    """The private memory of the recorder and its child, whose environment has `mark`."""
    sizes = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            name = (folder / "comm").read_text().strip()
            if name.startswith("sonde-") and mark.encode() in (folder / "environ").read_bytes():
                kilobytes = (folder / "status").read_text().split("RssAnon:")[1].split()[0]
                sizes[name] = int(kilobytes) * 1024 / 1e6
    return sizes


def stream(bare: float) -> None:
    launches, mark = int(STREAM_S / bare), f"BENCHMARK_OF={os.getpid()}"
    flags = "--spm dram__bytes_read --spm-sample-interval 100 --spm-sample-interval-unit us"
    command = ["env", mark, str(SONDE), "counters", *flags.split(), "--output-format", "json"]
    command += ["-d", "streamed", "--", PROGRAM, f"triad:{launches}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        time.sleep(WARM_S)
        early = own_megabytes(mark)
        time.sleep(STREAM_S - WARM_S - 1)
        late = own_megabytes(mark)
        output = process.communicate()[0]
    if process.returncode or len(late) < 2:
        sys.exit(f"streaming gave status {process.returncode}, with the processes {list(late)}")

    (results,) = Path("streamed").rglob("*_results.json")
    records = json.loads(results.read_text())["rocprofiler-sdk-tool"][0]["callback_records"]
    values = [
        one["value"] for entry in records["spm_counter_collection"] for one in entry["records"]
    ]
    recording = next(Path("streamed").rglob("*.sonde"))
    (totals,) = report_of(str(recording.parent))["gpu"]["counter_sets"]
    interval, lost, total = (
        totals["interval_s"],
        totals["lost_samples"],
        totals["counters"][0]["value"],
    )

    beside = f"of {interval * 1e6:.1f} us, in {totals['counted_s']:.1f} s; {lost} lost"
    is_whole = not lost and abs(interval / 1e-4 - 1) < 0.01
    show("streaming, samples", f"{len(values)}", beside, "100 us, none lost", is_whole)
    ratio = sum(values) / total
    show("  their sum", f"{ratio:.6f}x", "the report's total", "equal", abs(ratio - 1) < 1e-6)
    ratio = sum(values) / (launches * TRIAD_READS)
    show("", f"{ratio:.6f}x", "the bytes that the triad reads", "1%", abs(ratio - 1) < 0.01)
    show_slowing("  slowing, with kernels traced", float(output) / launches, bare)
    for name, size in late.items():
        growth = size - early[name]
        beside = f"from {early[name]:.1f} MB after {WARM_S} s"
        show(f"  {name} grows by", f"{growth:.1f} MB", beside, "flat", growth < MOST_GROWTH_MB)
    show("  recording, a sample", f"{recording.stat().st_size / len(values):.1f} bytes")


def gpu_counters() -> None:
    if not os.path.exists("/dev/nvidiactl"):
        show("(there is no NVIDIA GPU)", "")
    elif has("nvcc"):
        source = HERE.parent / "tests" / "programs" / "gpu_counted.cu"
        api = [
            f"-I{HERE.parent}/include",
            f"-L{BUILD}/lib",
            "-lsonde",
            f"-Xlinker=-rpath={BUILD}/lib",
        ]
        run(["nvcc", "-O2", "-arch=native", source, *api, "-o", PROGRAM])
        measure()


def measure() -> None:
    work = [PROGRAM, f"triad:{LAUNCHES}"]
    bare, ours, least = medians(
        ROUNDS, printed(work), printed(counted(*work)), printed([*build_floor(), *work])
    )
    show_slowing("a triad under sonde stat", ours / LAUNCHES, bare / LAUNCHES)
    (whole,) = medians(3, elapsed(counted("true")))
    show(
        "  setting up and finishing",
        f"{whole:.2f} s",
        "sonde stat -g MEM -- true",
        "1 s",
        whole < 1,
    )
    stream(bare / LAUNCHES)
    show("  slowing by CUPTI's tracing alone", f"{100 * (least / bare - 1):+.2f}%", "the floor")
