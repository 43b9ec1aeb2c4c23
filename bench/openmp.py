"""What tracing adds to OpenMP's smallest constructs, on two threads."""

from pathlib import Path

from harness import HERE, MILLION, Command, check_whole, has, medians, printed, recorded, run, show

KINDS = ["region", "barrier", "task", "critical"]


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
    check_whole("openmp")
