"""GPU tracing beside the CUPTI floor, Nsight Systems and torch.profiler."""

import importlib.util
import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import (
    HERE,
    SONDE,
    Command,
    check_whole,
    has,
    medians,
    newest_size,
    printed,
    recorded,
    report_of,
    run,
    show,
)

LAUNCHES = 100_000
LAUNCH_ROUNDS, TRAINING_ROUNDS = 11, 7


def build_floor() -> Command:
    toolkit = Path(shutil.which("nvcc") or "").resolve().parents[1]
    headers = [f"-I{toolkit}/{folder}" for folder in ("include", "extras/CUPTI/include")]
    library = next(toolkit.rglob("libcupti.so.1?"))
    linked = [str(library), f"-Wl,-rpath,{library.parent}"]
    run(["gcc", "-O2", "-shared", "-fPIC", *headers, HERE / "gpu_floor.c", *linked, "-o", "floor"])
    return ["env", f"CUDA_INJECTION64_PATH={Path('floor').resolve()}"]


def under_nsight(command: Command) -> Callable[[], float]:
    """Tracing only CUDA, which is its cheapest. It talks on stdout, so the figure is in a file."""
    beside_ncu = Path("/opt/nvidia").glob("nsight-compute/*/host/target-linux-x64/nsys")
    nsys = shutil.which("nsys") or next(map(str, beside_ncu), "")
    options = ["-t", "cuda", "-s", "none", "--cpuctxsw=none", "-f", "true", "-o", "nsight"]
    quietly = ["sh", "-c", '"$@" >/dev/null; true', "sh"]
    to_file = ["sh", "-c", 'exec "$@" >figure', "sh"]

    def measure() -> float:
        if not nsys:
            return float("nan")
        Path("figure").unlink(missing_ok=True)
        run([*quietly, nsys, "profile", *options, *to_file, *command])
        return float(Path("figure").read_text().split()[0])

    return measure


def kernels_in(folder: Path) -> dict[str, dict[str, float]]:
    regions = report_of(str(folder))["regions"]
    return {row["name"]: row for row in regions if row["category"] == "gpu_kernel"}


def launches(floor: Command) -> None:
    run(["nvcc", "-O2", "-arch=native", HERE / "gpu_launches.cu", "-o", "launches"])
    command: Command = ["./launches", "empty", LAUNCHES]
    bare, least, ours, nsight = medians(
        LAUNCH_ROUNDS,
        printed(command),
        printed([*floor, *command]),
        printed(recorded("empty", *command)),
        under_nsight(command),
    )
    check_whole("empty")
    beside = f"{ours / least:.2f}x the floor's {least:.2f}; {bare:.2f} bare"
    show("empty kernel, a launch", f"{ours:.2f} us", beside, "1.05x", ours <= 1.05 * least)
    if nsight > 0:
        show("", "", f"{nsight:.2f} under Nsight Systems", "no slower", ours <= nsight)

    size = newest_size("empty") / LAUNCHES
    theirs = [f"{path.stat().st_size / LAUNCHES:.0f}" for path in Path().glob("nsight.*")]
    beside = f"{theirs[0]} by Nsight Systems" if theirs else ""
    show("  bytes on disk", f"{size:.1f}", beside, "24", size <= 24)

    counts = {kernels_in(one)["empty()"]["calls"] for one in Path("empty").iterdir()}
    show("  kernels counted", f"{min(counts)}", f"of {LAUNCHES}", "exact", counts == {LAUNCHES})

    by_events = run(recorded("long", "./launches", "long")).numbers[0]
    seconds = kernels_in(Path("long"))["spin(long long)"]["total_s"]
    beside = f"{by_events:.5f} s by CUDA events"
    show("a long kernel", f"{seconds:.5f} s", beside, "2%", abs(seconds / by_events - 1) <= 0.02)


def training(floor: Command) -> None:
    command: Command = [sys.executable, HERE / "gpu_train.py"]
    tails: dict[str, list[float]] = {"bare": [], "ours": []}

    def with_tail(name: str, launcher: Command) -> Callable[[], float]:
        """Also keeps the time from the last step to the end of everything."""

        def measure() -> float:
            step, ended = run([*launcher, *command]).numbers
            tails[name].append(time.time() - ended)
            return step

        return measure

    bare, ours, least, nsight = medians(
        TRAINING_ROUNDS,
        with_tail("bare", []),
        with_tail("ours", [SONDE, "run", "-o", "training", "--"]),
        printed([*floor, *command]),
        under_nsight(command),
    )
    check_whole("training")
    # Once, since it takes so long to finish.
    profiled, _, finishing, size = run([*command, "profile"]).numbers
    beside = f"{ours:.2f} ms, and {bare:.2f} bare"
    show("launch-bound PyTorch step", f"{ours / bare:.2f}x", beside, "1.2x", ours <= 1.2 * bare)
    peers = {"the floor": least, "Nsight Systems": nsight, "torch.profiler": profiled}
    for name, step in peers.items():
        show(f"  under {name}", f"{step / bare:.2f}x" if step > 0 else "absent")

    bare_tail, our_tail = (statistics.median(tails[name]) for name in ("bare", "ours"))
    added = our_tail - bare_tail
    beside = f"over Python's own {bare_tail:.2f} s; torch.profiler {finishing:.1f} s"
    show("  finishing, trace included", f"{added:.2f} s", beside, "1 s", added <= 1)
    beside = f"torch.profiler {size / 1e6:.0f} MB"
    show("  recording", f"{newest_size('training') / 1e6:.1f} MB", beside)


def gpu() -> None:
    if not os.path.exists("/dev/nvidiactl"):
        show("(there is no NVIDIA GPU)", "")
    elif has("nvcc"):
        floor = build_floor()
        launches(floor)
        if importlib.util.find_spec("torch"):
            training(floor)
        else:
            show("(PyTorch is not installed)", "")
