"""Patched code does as it did, and is counted as gcov counts it and nested as it was called."""

import functools
import json
import re
from collections import Counter
from pathlib import Path

import pytest
from support import PROGRAMS, need, succeed

SOURCES = PROGRAMS / "patching"
NEEDS = {
    "values.c": ["-lm"],
    "unwinding.cpp": ["-std=c++20"],
    "procedures.f90": ["-fno-inline", "-fno-ipa-cp", "-fno-ipa-sra", "-Wl,-z,execstack"],
    "shapes.c": ["-g0", SOURCES / "shapes.s"],
}
# Below -O2, gcc leaves no padding between functions, and so some have no room for a patch.
PADDED = "-falign-functions=32"
PACKED = ["-O1", "-Os"]
FLAGS = [
    f"-O0 {PADDED}",
    f"-O1 {PADDED}",
    "-O2",
    "-O3",
    f"-O2 -fno-pie -no-pie -fcf-protection {PADDED}",
    *PACKED,
]
# Every other function must be patched, unless the build is packed.
MAY_BE_LEFT = {"interprets_by_offsets", "switches_as_leaf", "tail_indirect"}
MANY = 20000

# gcov counts each computed goto as a call, and has no line for a second ENTRY. llvm-cov counts
# each return from sigsetjmp.
MISCOUNTED = {
    "flow.c": {"interprets": 7, "interprets_by_offsets": 7, "thread": 2},
    "procedures.f90": {"second_entry_": 8},
}


def builds(*compilers):
    cases = [(compiler, flags) for compiler in compilers for flags in FLAGS]
    return pytest.mark.parametrize("compiler, flags", cases)


def instrument(sonde, program, *flags):
    tool = sonde.prefix / "bin/rocprof-sys-instrument"
    return succeed([tool, "--functions", *flags, "--", program])


def rewritten(sonde, program):
    copy = sonde.scratch / "rewritten" / Path(program).name
    copy.parent.mkdir(exist_ok=True)
    instrument(sonde, program, "-o", copy)
    return copy


def left_alone(sonde, program, flags):
    """The functions that are listed as unsafe to patch."""
    text = instrument(sonde, program, "--simulate", "--print-excluded", "functions")
    rows = re.findall(r"^\[excluded\] \[(\w+)\]\[\d+\] (.+)", text, re.M)
    names = {name for name, reason in rows if "not chosen" not in reason} - {"_start"}
    assert len(names) < 20 if flags in PACKED else names <= MAY_BE_LEFT, names
    return names


def both_ways(sonde, program):
    """A run patched in memory and a run of a rewritten copy, which did all that it does alone."""
    copy = rewritten(sonde, program)
    assert succeed([copy]) == succeed([program])
    flags = ["--output-format=none"]
    runs = [
        sonde.run_unharmed(program, flags=[*flags, "--functions"]),
        sonde.run_unharmed(copy, flags=flags),
    ]
    assert [run.health["complete"] for run in runs] == [True, True]
    return runs


@pytest.fixture(scope="session")
def program(build):
    def compiled(source, compiler="gcc", flags="-O2"):
        return build(SOURCES / source, *flags.split(), *NEEDS.get(source, []), compiler=compiler)

    return compiled


@pytest.fixture(scope="session")
def gcov(program):
    """The calls of each function that has a C name, from a run of a build that counts them."""

    @functools.cache
    def counts(source, compiler):
        counting = program(source, compiler, "-O0 --coverage -fprofile-update=atomic")
        succeed([counting])
        tool = [need("llvm-cov"), "gcov"] if "clang" in compiler else [need("gcov")]
        text = succeed([*tool, "-b", "-t", *counting.parent.glob("*.gcda")], cwd=counting.parent)
        found = re.findall(r"^function (?!_Z|leaves_child)(\S+) called ([1-9]\d*)", text, re.M)
        assert len(found) >= 10
        return {name: int(calls) for name, calls in found} | MISCOUNTED.get(source, {})

    return counts


def callers(run):
    """For each function, those that it was directly inside. A thread's first is inside ''."""
    (profile,) = run.export("--format", "timemory").glob("wall_clock-*.json")
    (rank,) = json.loads(profile.read_text())["timemory"]["wall_clock"]["ranks"]
    found, path = {}, [""]
    for row in rank["graph"][1:]:
        name = row["prefix"].partition(">>>")[2].strip().removeprefix("|_")
        path[row["depth"] :] = [name]
        found.setdefault(name, set()).add(path[-2])
    return found


def check_counts(run, expected, left=()):
    expected = {name: None if name in left else calls for name, calls in expected.items()}
    assert {name: run.calls.get(name) for name in expected} == expected


def check_nesting(run, table, left):
    """Each line of the table is `caller: callees`, and a callee is under no other caller."""
    expected = {}
    for line in table.strip().splitlines():
        caller, callees = line.strip().split(":")
        for callee in callees.split():
            expected.setdefault(callee, set()).add(caller)
    expected = {name: above for name, above in expected.items() if not left & {name, *above}}
    found = callers(run)
    assert {name: found.get(name) for name in expected} == expected


def unended(run):
    rows = run.report["regions"]
    return {row["name"] for row in rows if row["cut"] or row["left_open"]}


@builds("gcc", "clang")
def test_values_are_the_same_bit_for_bit(sonde, program, gcov, compiler, flags):
    built = program("values.c", compiler, flags)
    left = left_alone(sonde, built, flags)
    for run in both_ways(sonde, built):
        check_counts(run, gcov("values.c", compiler), left)
        assert not unended(run)


FLOW = """
    main: case_short case_tail_calls case_recursion case_indirect_jumps case_cold case_moving_stack
    main: case_return_addresses case_longjmp case_signals case_vfork case_threads
    case_short: empty same loops_at_once
    case_recursion: recurs
    recurs: recurs
    case_indirect_jumps: switches switches_as_leaf interprets interprets_by_offsets
    switches: chosen
    case_cold: has_cold_part
    has_cold_part: rarely
    case_moving_stack: filled
    case_return_addresses: own_caller frames_above
    case_longjmp: jumped_over after_jump deeper_after_jump called_back_after_jump
    jumped_over: jumps
    case_signals: handles_signals
    handles_signals: raises faults
    raises: after_handler
    handles: in_handler
    case_vfork: after_child
    : thread
    thread: is_cancelled exits_thread cleans_up
"""


@builds("gcc", "clang")
def test_every_way_in_and_out_of_c(sonde, program, gcov, compiler, flags):
    built = program("flow.c", compiler, flags)
    left = left_alone(sonde, built, flags)
    for run in both_ways(sonde, built):
        check_counts(run, gcov("flow.c", compiler), left)
        check_nesting(run, FLOW, left)
        assert not unended(run)
        assert not [name for name in run.calls if ".cold" in name]


# A fiber's functions end when it yields, so its later calls are inside what resumed it.
UNWINDING = """
    main: case_throw case_cancel case_fibers case_fiber_changes_thread case_coroutine case_mixed
    case_throw: rethrows after_catch called_back_after_catch
    rethrows: thrown_through
    cancelled_thread: is_cancelled
    resumes: after_resume
    resumes: fiber_body mixed_body jumps after_catch
    mixed_body: catches_and_jumps
    catches_and_jumps: rethrows
"""


@builds("g++", "clang++")
def test_exceptions_cancellation_and_coroutines(sonde, program, gcov, compiler, flags):
    built = program("unwinding.cpp", compiler, flags)
    left = left_alone(sonde, built, flags)
    for run in both_ways(sonde, built):
        check_counts(run, gcov("unwinding.cpp", compiler), left)
        check_nesting(run, UNWINDING, left)
        assert "throws" not in callers(run).get("destroys", ())
        assert not unended(run)


@builds("gfortran")
def test_fortran(sonde, program, gcov, compiler, flags):
    built = program("procedures.f90", compiler, flags)
    left = left_alone(sonde, built, flags)
    for run in both_ways(sonde, built):
        check_counts(run, gcov("procedures.f90", compiler), left)
        assert not unended(run)


@pytest.mark.parametrize("flags", ["-O2", "-O2 -fno-pie -no-pie"])
@pytest.mark.parametrize("source, compiler", [("flow.c", "gcc"), ("unwinding.cpp", "clang++")])
def test_stripped_functions_are_counted_by_address(sonde, program, gcov, source, compiler, flags):
    whole = program(source, compiler, flags)
    succeed(["strip", "-o", "stripped", whole])
    symbols = [line.split() for line in succeed(["nm", "--defined-only", whole]).splitlines()]
    names = {name: f"stripped+{int(address, 16):#x}" for address, _, name in symbols}
    counts = gcov(source, compiler)
    expected = {names[name]: counts[name] for name in counts.keys() - MAY_BE_LEFT}
    for run in both_ways(sonde, sonde.scratch / "stripped"):
        check_counts(run, expected)


def test_awkward_shapes(sonde, program):
    functions = re.findall(r"^function (\w+)", (SOURCES / "shapes.s").read_text(), re.M)
    expected = Counter(dict.fromkeys(functions, MANY))
    # Two functions always go on to it, and two for half of their arguments.
    expected["three_bytes"] += 3 * MANY
    expected["tail_calls_itself"] += MANY // 2
    required = functions[: functions.index("packed_first")]
    for run in both_ways(sonde, program("shapes.c")):
        check_counts(run, {name: expected[name] for name in required})
        for name in set(functions) & set(run.calls):
            assert run.calls[name] == (2 * MANY if name == "fallen_into" else expected[name])
        inside = {
            caller for name, above in callers(run).items() if name in functions for caller in above
        }
        assert inside == {"main", "calls_at_once", "keeps_registers"}
        assert not unended(run)


@pytest.mark.parametrize("is_rewritten", [False, True], ids=["patched", "rewritten"])
def test_signals_that_land_inside_probes(sonde, program, is_rewritten):
    storm = rewritten(sonde, program("storm.c")) if is_rewritten else program("storm.c")
    flags = ["--output-format=none", "--cpu=10000", *([] if is_rewritten else ["--functions"])]
    run = sonde.run(storm, flags=flags)
    assert run.result.returncode == 0, run.result.stderr
    handled, stepped = map(int, run.result.stdout.split())
    check_counts(run, {"handles": handled, "in_handler": handled, "step": stepped, "thread": 3})
    assert not unended(run)
    assert run.health["complete"]


def test_node_still_runs_its_copy_of_the_builtins(sonde):
    flags = ["--functions=^Builtins_|^node::Start", "--output-format=none"]
    run = sonde.run_unharmed(need("node"), "-e", "console.log([3, 1, 2].sort())", flags=flags)
    assert any(name.startswith("node::Start") for name in run.calls)


def test_saving_a_great_many_call_paths_loses_no_calls(sonde):
    script = "f() { (($1 < 2)) || { f $(($1 - 1)); f $(($1 - 2)); }; }; f 17; echo done"
    flags = ["--functions", "--keep-timeline=false", "--output-format=none"]
    run = sonde.run_unharmed("bash", "-c", script, flags=flags)
    assert sum(run.calls.values()) > 1_000_000
    assert (run.health["events_lost"], run.health["complete"]) == (0, True)
