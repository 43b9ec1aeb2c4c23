"""What tracing adds to OpenMP's smallest constructs, on two threads, in time and instructions."""

from pathlib import Path

from harness import HERE, MILLION, Command, check_whole, has, medians, printed, recorded, run, show

KINDS = ["region", "barrier", "task", "critical"]
# No sample, and no spinning, so that a count is the same on every run.
UNSAMPLED = ["env", "SONDE_USE_SAMPLING=false"]
COUNTER = ["env", "OMP_WAIT_POLICY=passive", "valgrind", "-q", "--tool=callgrind"]


def instructions(program: Path, kind: str, is_traced: bool) -> float:
    """Of one construct, over both threads. The difference of two runs leaves the start out."""

    def total(count: int) -> int:
        command: Command = [*COUNTER, "--callgrind-out-file=counts", program, kind, count]
        run([*UNSAMPLED, *recorded("counted", *command)] if is_traced else command)
        return int(Path("counts").read_text().rpartition("totals:")[2])

    return (total(11_000) - total(1_000)) / 10_000


def build(compiler: str) -> Path:
    program = Path(f"openmp-{compiler}").resolve()
    run([compiler, "-O2", "-g", "-fopenmp", HERE / "openmp.c", "-o", program])
    return program


def openmp() -> None:
    for compiler, runtime in [("gcc", "libgomp"), ("clang", "libomp")]:
        if not has(compiler):
            continue
        program = build(compiler)
        for kind in KINDS:
            command: Command = [program, kind, MILLION // 4]
            alone, traced = medians(5, printed(command), printed(recorded("openmp", *command)))
            show(f"{runtime}, empty {kind}", f"{traced - alone:+.0f} ns", f"{alone:.0f} ns alone")
            if has("valgrind"):
                alone, traced = (instructions(program, kind, flag) for flag in (False, True))
                show("  instructions", f"{traced - alone:+.0f}", f"{alone:.0f} alone")
    check_whole("openmp")
