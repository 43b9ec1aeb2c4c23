"""What timing every call costs, and how many functions it reaches, beside uftrace."""

import re
import statistics
import subprocess
import sys
from pathlib import Path

from harness import (
    MILLION,
    SONDE,
    Command,
    check_whole,
    compile_program,
    elapsed,
    has,
    medians,
    printed,
    recorded,
    report_of,
    run,
    show,
)
from turns import Contestant, time_in_turns

EVERY_FUNCTION: Command = [SONDE, "instrument", "--functions"]
UFTRACE = ["uftrace", "record", "--no-event", "--no-libcall"]
LAMMPS = "/usr/lib/x86_64-linux-gnu/liblammps.so.0"
PYTHON_PARTS = "/usr/lib/python3.11/config-3.11-x86_64-linux-gnu"


def text_of(command: Command) -> str:
    words = [str(word) for word in command]
    return subprocess.check_output(words, stderr=subprocess.STDOUT, text=True)


def sqlite() -> Path:
    return compile_program("queries", "-l:libsqlite3.a", "-lm")


def cpython() -> Path:
    """Debian's own is stripped, which hides most of its functions from uftrace."""
    parts = [f"{PYTHON_PARTS}/python.o", f"{PYTHON_PARTS}/libpython3.11.a"]
    run(["gcc", "-no-pie", "-rdynamic", *parts, "-lexpat", "-lz", "-lm", "-o", "cpython"])
    return Path("cpython").resolve()


def calls() -> None:
    program, count = compile_program("calls"), 10 * MILLION
    text_of([*EVERY_FUNCTION, "-o", "calls.inst", "--", program])
    floor, in_memory, in_file = medians(
        9,
        printed([compile_program("regions"), "floor", count]),
        printed(recorded("patched", program, count, flags=["--functions"])),
        printed(recorded("rewritten", "./calls.inst", count)),
    )
    for what, ns in [("patched", in_memory), ("rewritten", in_file)]:
        check_whole(what)
        if {row["name"]: row["calls"] for row in report_of(what)["regions"]}.get("region") != count:
            sys.exit(f"the {what} function's calls were not all timed")
        beside = f"{ns / floor:.2f}x the floor of {floor:.1f} ns"
        show(f"call of a {what} function", f"{ns:.1f} ns", beside, "1.5x", ns <= 1.5 * floor)
    if has("uftrace"):
        ours, peer = medians(
            5,
            printed(recorded("patched", program, count, flags=["--functions"])),
            printed([*UFTRACE, "-P", ".", program, count]),
        )
        beside = f"Sonde takes {ours / peer:.2f}x"
        show("  uftrace record -P .", f"{peer:.1f} ns", beside, "0.25x", ours <= peer / 4)


def count_functions(program: Path) -> int:
    """By binutils, so that a function which Sonde overlooks counts against it."""
    rows = (line.split() for line in text_of(["readelf", "-sW", program]).splitlines())
    defined = (row for row in rows if row[3:4] == ["FUNC"] and row[6] != "UND")
    return len({row[1] for row in defined if ".cold" not in row[7]})


def patched() -> None:
    programs = [("SQLite", sqlite(), ["1"])]
    if has(PYTHON_PARTS):
        programs.append(("CPython", cpython(), ["-c", "pass"]))
    for name, program, arguments in programs:
        total = count_functions(program)
        listing = ["--simulate", "--print-instrumented", "functions"]
        ours = text_of([*EVERY_FUNCTION, *listing, "--", program]).count("[instrumented] [")
        what, share = f"functions patched in {name}", ours / total
        show(what, f"{share:.1%}", f"{ours} of {total}", "95%", share >= 0.95)
        if has("uftrace"):
            tracing = [*UFTRACE, "--debug-domain", "dynamic:1", "-D1", "-P", "."]
            peer = int(re.findall(r"patched: +(\d+)", text_of([*tracing, program, *arguments]))[0])
            show("  uftrace record -P .", f"{peer / total:.1%}", f"{peer} of {total}")


def planning() -> None:
    cases: list[tuple[str, Command, str, str, float]] = [
        ("SQLite", [sqlite(), 1], "--functions", ".", 0.2)
    ]
    if has("lmp") and has(LAMMPS):
        idle = ["lmp", "-in", "/dev/null", "-screen", "none", "-log", "none"]
        cases.append(("LAMMPS's library", idle, "--module-include=liblammps", ".@liblammps", 2))
    for name, command, flag, pattern, most in cases:
        flags = ["--functions", flag]
        alone, ours = medians(
            7, elapsed(command), elapsed(recorded("planned", *command, flags=flags))
        )
        if len(report_of("planned")["regions"]) < 100:
            sys.exit(f"the functions of {name} were not timed")
        added, beside = ours - alone, f"over {alone:.2f} s alone"
        show(f"start-up with {name}", f"{added:.2f} s", beside, f"{most} s", added <= most)
        if has("uftrace"):
            (peer,) = medians(3, elapsed([*UFTRACE, "--force", "-P", pattern, *command]))
            show("  uftrace record -P", f"{peer - alone:.2f} s")


def slowdown(launcher: Command, rows: int, rounds: int) -> float:
    def contestant(name: str, before: Command) -> Contestant:
        return Contestant(name, before, [sqlite(), rows, f"{name}.pipe"])

    pairs = (time_in_turns(contestant("a", []), contestant("b", launcher)) for _ in range(rounds))
    return statistics.median(profiled / alone for alone, profiled in pairs)


def budget() -> None:
    ratio = slowdown(recorded("budget", flags=["--functions", "--budget=5"]), MILLION, 7)
    check_whole("budget")
    if len(report_of("budget")["regions"]) < 100:
        sys.exit("SQLite's functions were not timed")
    show(
        "SQLite, --functions --budget 5",
        f"{ratio:.3f}x",
        "the program alone",
        "1.10x",
        ratio <= 1.1,
    )
    command: Command = [sqlite(), 50000]
    alone, ours = medians(
        5, elapsed(command), elapsed(recorded("all", *command, flags=["--functions"]))
    )
    show("  with no budget", f"{ours / alone:.1f}x", "start-up included")
    if has("uftrace"):
        (peer,) = medians(3, elapsed([*UFTRACE, "-P", ".", *command]))
        show("  uftrace record -P .", f"{peer / alone:.1f}x", "start-up included")
