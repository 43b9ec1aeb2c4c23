#!/usr/bin/env python3
"""Measures each of Sonde's costs beside its floor or its peer. Arguments name benchmarks."""

import os
import statistics
import sys
import tempfile
from pathlib import Path

from causal import causal_accuracy, causal_baseline, causal_ranking
from diff import diff
from findings import findings
from functions import budget, calls, patched, planning
from gpu import gpu
from gpu_counters import gpu_counters
from harness import (
    MILLION,
    SONDE,
    Command,
    check_whole,
    compile_program,
    elapsed,
    has,
    medians,
    newest_size,
    peak_kb,
    printed,
    recorded,
    report_of,
    run,
    show,
)
from html_report import html_report
from lammps_ranks import lammps_ranks
from locks import locks
from mpi import mpi
from openmp import openmp
from presets import presets
from python_sampling import python_sampling
from python_tracing import python_tracing
from ranks import ranks
from scale import long_run, scale

PROFILER = "/usr/lib/x86_64-linux-gnu/libprofiler.so.0"


def regions() -> None:
    program, count = compile_program("regions"), 10 * MILLION
    floor, literal, string = medians(
        9,
        printed([program, "floor", count]),
        printed(recorded("literal", program, "literal", count)),
        printed(recorded("string", program, "string", count)),
    )
    for folder in ("literal", "string"):
        check_whole(folder)
    for what, ns in [("SONDE_BEGIN + SONDE_END", literal), ("sonde_push + sonde_pop", string)]:
        show(
            what,
            f"{ns:.1f} ns",
            f"{ns / floor:.2f}x the floor of {floor:.1f} ns",
            "1.3x",
            ns <= 1.3 * floor,
        )
    size = newest_size("literal") / count
    show("region on disk", f"{size:.2f} B", "", "4 B", size <= 4)


def samples() -> None:
    program = compile_program("deep")
    for hertz, seconds in [(250, 3), (10000, 1)]:
        deep: Command = [program, seconds, hertz]
        pairs = [
            run(recorded("paired", *deep, "floor", flags=[f"--cpu={hertz}"])).numbers
            for _ in range(5)
        ]
        added = statistics.median(ours - floor for ours, floor in pairs)
        floor = statistics.median(floor for _, floor in pairs)
        show(
            f"sample of 34 frames, {hertz} Hz",
            f"{floor + added:.1f} us",
            f"{added:+.2f} us over an empty handler's {floor:.1f}",
            "+3 us",
            added <= 3,
        )
        if has("perf"):
            (perf,) = medians(
                3,
                printed(
                    [
                        "perf",
                        "record",
                        "-q",
                        "--no-bpf-event",
                        "-e",
                        "cpu-clock",
                        "-F",
                        hertz,
                        "--call-graph",
                        "dwarf",
                        "-o",
                        "perf.data",
                        *deep,
                    ]
                ),
            )
            size = Path("perf.data").stat().st_size / (hertz * seconds)
            show("  perf record --call-graph dwarf", f"{perf:.1f} us", f"{size:.0f} B a sample")
        if hertz == 250 and has(PROFILER):
            (gperftools,) = medians(
                3,
                printed(
                    [
                        "env",
                        f"LD_PRELOAD={PROFILER}",
                        "CPUPROFILE=cpu.prof",
                        f"CPUPROFILE_FREQUENCY={hertz}",
                        *deep,
                    ]
                ),
            )
            show("  gperftools", f"{gperftools:.1f} us")
    check_whole("paired")
    for hertz, seconds in [(250, 10), (10000, 1)]:
        run(recorded("sized", program, seconds, hertz, flags=[f"--cpu={hertz}"]))
        size = newest_size("sized") / report_of("sized")["health"]["samples"]
        show(
            f"sample on disk, {seconds} s at {hertz} Hz",
            f"{size:.1f} B",
            "the whole file",
            "16 B",
            size <= 16,
        )


def startup() -> None:
    if not has("perf"):
        return
    ours, perf = medians(
        21,
        elapsed([SONDE, "run", "-o", "startup", "--", "/bin/true"]),
        elapsed(
            [
                "perf",
                "record",
                "--no-bpf-event",
                "-e",
                "cpu-clock",
                "-F",
                1000,
                "--call-graph",
                "dwarf",
                "-o",
                "perf.data",
                "/bin/true",
            ]
        ),
    )
    show(
        "sonde run -- /bin/true",
        f"{ours * 1e3:.1f} ms",
        f"{ours / perf:.2f}x perf record's {perf * 1e3:.0f} ms",
        "0.25x",
        ours <= perf / 4,
    )


def reading() -> None:
    program = compile_program("regions")
    for folder, count in [("ten", 10 * MILLION), ("hundred", 100 * MILLION)]:
        run(recorded(folder, program, "literal", count))
        check_whole(folder)
    if has("uftrace"):
        run(
            [
                "uftrace",
                "record",
                "--no-event",
                "--no-libcall",
                compile_program("calls", "-pg", ending="-pg"),
                10 * MILLION,
            ]
        )
        # The peer writes every event, so nothing may be merged.
        export: Command = ["env", "SONDE_PERFETTO_EVENT_LIMIT=0", SONDE, "export", "ten"]
        pairs: list[tuple[str, Command, Command, float]] = [
            ("report", [SONDE, "report", "ten"], ["uftrace", "report"], 0.25),
            ("Perfetto export", export, ["uftrace", "dump", "--chrome"], 0.5),
        ]
        for what, command, peer_command, most in pairs:
            ours, peer = medians(5, elapsed(command), elapsed(peer_command))
            show(
                f"{what} of 10 million regions",
                f"{ours:.2f} s",
                f"{ours / peer:.2f}x {' '.join(map(str, peer_command))}'s {peer:.2f} s",
                f"{most}x",
                ours <= most * peer,
            )
    if has("/usr/bin/time"):
        ten, hundred = medians(
            3,
            lambda: peak_kb([SONDE, "report", "ten"]),
            lambda: peak_kb([SONDE, "report", "hundred"]),
        )
        # Peak memory varies by a few hundred kB from run to run.
        show(
            "memory of a report of 100 million",
            f"{hundred / 1e3:.1f} MB",
            f"{ten / 1e3:.1f} MB at 10 million",
            "no larger",
            hundred <= ten + 500,
        )


def rocpd() -> None:
    count = 2 * MILLION
    run(recorded("database", compile_program("regions"), "literal", count))
    check_whole("database")
    ours, floor = medians(
        5,
        elapsed([SONDE, "export", "database", "--format=rocpd", "-o", "rocpd.db"]),
        elapsed([compile_program("inserts", "-lsqlite3"), "floor.db", count]),
    )
    show(
        "rocpd export, regions a second",
        f"{count / ours / MILLION:.2f} M",
        f"{floor / ours:.2f}x the {count / floor / MILLION:.2f} M of plain inserts",
        "0.5 M",
        count / ours >= MILLION / 2,
    )


def memory() -> None:
    program = compile_program("regions")
    for threads in (1, 64):
        command: Command = [program, "literal", 20 * MILLION // threads, threads]
        alone, ours = medians(
            3, printed(command, 1), printed(recorded("memory", *command, flags=["--cpu=1000"]), 1)
        )
        added, most = (ours - alone) * 1024 / 1e6, 8 + 0.256 * threads
        show(
            f"added memory, {threads} busy thread(s)",
            f"{added:.1f} MB",
            f"over {alone * 1024 / 1e6:.1f} MB alone",
            f"{most:.1f} MB",
            added <= most,
        )
    check_whole("memory")


def main() -> None:
    every = [regions, samples, startup, reading, rocpd, memory, locks, presets]
    every += [calls, patched, planning, budget, gpu, gpu_counters, ranks, lammps_ranks]
    every += [findings]
    every += [mpi, openmp, python_tracing, python_sampling]
    every += [causal_accuracy, causal_baseline, causal_ranking]
    every += [diff]
    every += [html_report]
    every += [scale, long_run]
    benchmarks = {one.__name__.replace("_", "-"): one for one in every}
    if unknown := set(sys.argv[1:]) - set(benchmarks):
        sys.exit(f"no benchmark called {unknown.pop()}; choose from {', '.join(benchmarks)}")
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name]()


if __name__ == "__main__":
    main()
