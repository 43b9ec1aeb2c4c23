"""The gain that each kind of finding predicts, beside the time that its fix saves."""

from pathlib import Path

from harness import (
    HERE,
    Command,
    compile_program,
    elapsed,
    has,
    medians,
    recorded,
    report_of,
    run,
    show,
)
from lammps_ranks import MPIRUN, TWO_RANKS

ROUNDS = 3
TOLERANCE = 0.2
FLAGS: dict[str, Command] = {
    "frequent_small_calls": ["--functions=^scaled$", "--budget", 5],
    "context_variance": ["--functions=^(look_up|by_key|by_name)$"],
}


def compare(kind: str, faulty: Path, fixed: Path, launcher: Command = ()) -> None:
    folder = f"findings-{kind}"

    def predicted() -> float:
        run([*launcher, *recorded(folder, faulty, kind, "faulty", flags=FLAGS.get(kind, []))])
        gains = [row["gain_s"] for row in report_of(folder)["findings"] if row["kind"] == kind]
        return float(max(gains, default=0))

    gain, before, after = medians(
        ROUNDS,
        predicted,
        elapsed([*launcher, faulty, kind, "faulty"]),
        elapsed([*launcher, fixed, kind, "fixed"]),
    )
    ratio = gain / (before - after)
    show(
        f"gain of {kind}",
        f"{gain:.3f} s",
        f"{ratio:.2f}x the {before - after:.3f} s that the fix saved",
        "0.8x to 1.2x",
        abs(ratio - 1) <= TOLERANCE,
    )


def findings() -> None:
    program = compile_program("findings")
    for kind in ("hot_function", *FLAGS, "lock_contention", "thread_imbalance", "oversubscription"):
        compare(kind, program, program)
    compare("build_flags", compile_program("findings", "-O0", ending="-O0"), program)
    if has(MPIRUN) and has("mpicc.openmpi"):
        ranks = Path("findings-mpi").resolve()
        flags = ["-O2", "-g", "-D_GNU_SOURCE", "-DWITH_MPI", "-pthread"]
        run(["mpicc.openmpi", *flags, HERE / "findings.c", "-o", ranks])
        compare("rank_imbalance", ranks, ranks, TWO_RANKS)
