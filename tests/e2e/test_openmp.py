"""OpenMP under gcc's libgomp, under LLVM's runtime, and for gcc's code on LLVM's runtime."""

import collections
import os
import shutil
import sys
from pathlib import Path

import pytest
from support import PROGRAMS, ROOT, need, succeed, unavailable

CONSTRUCTS = "openmp/constructs.c"
QUIET = ["--output-format", "none"]
EACH_RUNTIME = pytest.mark.parametrize("runtime", ["libgomp", "libomp", "gcc-on-libomp"])


def environment(**variables):
    """Threads that spin would take the machine from those with work to do."""
    kept = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    return {**kept, "OMP_WAIT_POLICY": "passive", **variables}


def library_of(compiler, name):
    path = Path(succeed([need(compiler), f"-print-file-name={name}"]).strip())
    return path.resolve() if path.is_absolute() else unavailable(f"{name} is not installed")


def counts(run):
    """Calls by kind of region, whatever their place."""
    assert run.health["complete"], run.health
    found = collections.Counter()
    for region in run.report["regions"]:
        if region["category"] == "ompt":
            found[region["name"].split()[0].removeprefix("ompt_")] += region["calls"]
    return found


def only(found, **expected):
    assert {kind: found[kind] for kind in expected} == expected


def named(kind, word):
    lines = (PROGRAMS / CONSTRUCTS).read_text().splitlines()
    (line,) = [number for number, text in enumerate(lines, 1) if f"/* {word} */" in text]
    return f"ompt_{kind} constructs.c:{line}"


@pytest.fixture
def constructs(sonde, build):
    def run(runtime, mode, flags=(), **variables):
        libomp = library_of("clang", "libomp.so.5")
        program = build(CONSTRUCTS, "-fopenmp", compiler="clang" if runtime == "libomp" else "gcc")
        if runtime == "gcc-on-libomp":
            variables["LD_PRELOAD"] = str(libomp)
        return sonde.run_unharmed(
            program, mode, flags=[*QUIET, *flags], env=environment(**variables)
        )

    return run


@EACH_RUNTIME
def test_regions_and_barriers_are_counted_once_and_named_by_place(constructs, runtime):
    run = constructs(runtime, "teams")
    only(counts(run), parallel=6, implicit_task=16, barrier=30, implicit_barrier=15)
    assert run.calls[named("parallel", "outer")] == 5
    assert run.calls[named("implicit_task", "outer")] == 15
    assert run.calls[named("parallel", "alone")] == 1
    assert run.calls[named("barrier", "explicit")] == 15


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def test_a_profile_without_a_timeline_has_the_same_counts(constructs, runtime):
    run = constructs(runtime, "teams", flags=["--preset=profile-only", "--parallel=openmp"])
    only(counts(run), parallel=6, implicit_task=16, barrier=30, implicit_barrier=15)


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def test_combined_loops_and_sections(constructs, runtime):
    only(counts(constructs(runtime, "combined")), parallel=4, implicit_task=8, loop=6, sections=2)


@EACH_RUNTIME
def test_nested_regions(constructs, runtime):
    found = counts(constructs(runtime, "nested"))
    only(found, parallel=7, implicit_task=14, barrier=18, implicit_barrier=14)


@EACH_RUNTIME
def test_tasks(constructs, runtime):
    run = constructs(runtime, "tasks")
    # fibonacci(12) has 232 calls that are not leaves.
    only(counts(run), task=2 * 232 + 7 + 1, taskwait=232, taskloop=1)
    assert run.calls[named("task", "first")] == run.calls[named("task", "second")] == 232


@pytest.mark.parametrize(("runtime", "pieces"), [("libgomp", 1), ("libomp", 5)])
def test_untied_tasks_stay_balanced(constructs, runtime, pieces):
    """clang cuts an untied task at its start, and at each point where it may be switched."""
    found = counts(constructs(runtime, "untied"))
    only(found, task=3000 * (pieces + 1), taskwait=3000, implicit_barrier=3)


def test_task_reductions_find_their_data(constructs):
    run = constructs("libgomp", "reductions")
    assert run.result.stdout == "42\n"
    only(counts(run), parallel=1, task=2)


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def test_cancellation(constructs, runtime):
    run = constructs(runtime, "cancelled", OMP_CANCELLATION="true")
    only(counts(run), parallel=5, implicit_task=15, implicit_barrier=15)


@EACH_RUNTIME
def test_only_waits_for_locks_are_regions(constructs, runtime):
    run = constructs(runtime, "contended")
    for kind in ["ompt_critical_wait", "ompt_lock_wait"]:
        assert max(row["max_s"] for name, row in run.regions.items() if kind in name) > 0.01
    assert run.calls[named("lock_wait", "locking")] == 1
    # An interrupt can make a free lock look held.
    assert counts(constructs(runtime, "free_locks"))["critical_wait"] < 1000


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def test_idle_time_between_regions_is_in_no_region(constructs, runtime):
    run = constructs(runtime, "idle_between")
    longest = {name.split()[0]: row["max_s"] for name, row in run.regions.items()}
    assert longest["ompt_implicit_barrier"] <= longest["ompt_parallel"]
    assert longest["ompt_implicit_task"] <= longest["ompt_parallel"]


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def test_fork(constructs, runtime):
    only(counts(constructs(runtime, "forked")), parallel=3, implicit_task=5)


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def test_errno_is_kept(constructs, runtime):
    only(counts(constructs(runtime, "keeps_errno")), parallel=2, task=1)


def test_it_can_be_turned_off(constructs):
    assert not counts(constructs("libgomp", "teams", flags=["-E", "ompt"]))


def test_fortran(sonde, build):
    run = sonde.run_unharmed(build("openmp/sum.f90", "-fopenmp"), flags=QUIET, env=environment())
    only(counts(run), parallel=4, implicit_task=8, barrier=8, implicit_barrier=8)
    assert run.calls["ompt_parallel sum.f90:9"] == 4


def test_each_library_keeps_its_own_runtime(sonde, build, scratch):
    """As with wheels: two copies of libgomp and LLVM's runtime, one made global afterwards."""
    shared = ("-fopenmp", "-shared", "-fPIC", "-Wl,-z,now")
    first = build("openmp/library.c", *shared, "-DAT_START", name="first.so")
    llvm = build("openmp/library.c", *shared, compiler="clang", name="llvm.so")
    second = shutil.copy(build("openmp/library.c", *shared, name="second.so"), scratch)
    copy = shutil.copy(library_of("gcc", "libgomp.so.1"), scratch / "libgomp-copy.so")
    succeed([need("patchelf"), "--set-soname", "libgomp-copy.so", copy])
    succeed([need("patchelf"), "--replace-needed", "libgomp.so.1", copy, second])
    script = """if True:
        import ctypes, sys
        libraries = [ctypes.CDLL(path) for path in sys.argv[1:]]
        ctypes.CDLL("libgomp.so.1", ctypes.RTLD_GLOBAL)
        print([library.threads_seen() for library in libraries])"""
    run = sonde.run_unharmed(
        sys.executable, "-c", script, first, second, llvm, flags=QUIET, env=environment()
    )
    assert run.result.stdout == "[7, 7, 7]\n"
    only(counts(run), parallel=4, implicit_task=12, implicit_barrier=12)


def test_a_program_without_openmp_finds_none(sonde, build):
    run = sonde.run_unharmed(build("openmp/probes.c"), flags=QUIET)
    assert run.result.stdout == "1 1 1\n1 1\n"


@pytest.mark.parametrize("variable", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"])
def test_the_users_own_tool_wins(constructs, build, variable):
    tool = build("openmp/own_tool.c", "-shared", "-fPIC", name="tool.so")
    run = constructs("libomp", "teams", **{variable: str(tool)})
    assert "the user's tool has started" in run.result.stdout
    assert not counts(run)
    assert "OMPT tool of its own" in run.notes("OpenMP")[0]["why"]


def test_target_regions_of_libgomp(sonde, build):
    program = build("openmp/offload.c", "-fopenmp")
    run = sonde.run_unharmed(program, flags=QUIET, env=environment())
    assert counts(run) == {"target": 3}


def test_target_regions_of_a_stand_in_for_libomptarget(sonde, build):
    run = sonde.run_unharmed(build(ROOT / "tests/standins/omptarget.c"), flags=QUIET)
    steps = ["", "_alloc", "_to_device", "_submit", "_from_device", "_delete"]
    assert counts(run) == {f"target{step}": 3 for step in steps}


def test_our_declarations_match_the_real_header(build):
    build("ompt_layout.c", "-c", "-w", compiler="clang")
