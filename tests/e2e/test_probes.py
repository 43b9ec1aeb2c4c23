"""Probes at run time: modules, handlers, and regions that stay balanced however they are left."""

import shutil
from collections import Counter

import pytest
from support import MPIRUN, execute, need, succeed

TRACE = ["--functions=^t_"]
PLAIN_CALLS = {"t_tail": 100000, "t_leaf": 100000, "t_recurse": 1000}


@pytest.fixture
def probed(build):
    return build("probed.c")


@pytest.fixture
def thrower(build):
    return build("probed_throw.cpp")


def library(build, factor, *flags):
    return build("probed_library.c", "-shared", "-fPIC", f"-DFACTOR={factor}", *flags, name="l.so")


def paths(run):
    """Calls by call path, over all threads."""
    found, path = Counter(), []
    for row in run.report["call_tree"]:
        path[row["depth"] :] = [row["name"] if row["calls"] else None]
        if row["calls"]:
            found[" ".join(filter(None, path))] += row["calls"]
    return dict(found)


def assert_whole(run):
    assert run.health["complete"], run.health
    assert all(row["cut"] == row["left_open"] == 0 for row in run.report["regions"])


def rewritten(sonde, program, scratch):
    succeed([sonde.path, "instrument", *TRACE, "-o", scratch / "copy", "--", program])
    return scratch / "copy"


@pytest.mark.parametrize(
    "flags",
    [[], ["--output-format=folded"], ["--use-cycle-counter=false"]],
    ids=["plain", "folded", "slow-clock"],
)
def test_counts_are_exact_and_the_cost_is_measured(sonde, probed, flags):
    run = sonde.run_unharmed(probed, "plain", flags=[*TRACE, *flags])
    assert run.calls == PLAIN_CALLS
    assert paths(run)["t_leaf"] == 100000, "a tail call follows its caller"
    assert run.report["probes"]["inside_s"] > 0 and run.report["probes"]["outside_s"] > 0
    assert_whole(run)


@pytest.mark.parametrize(
    "flags", [[], ["--timemory-components=wall_clock,thread_cpu_clock"]], ids=["fast", "readings"]
)
def test_registers_and_errno_are_kept(sonde, probed, flags):
    run = sonde.run_unharmed(probed, "registers", flags=[*TRACE, *flags])
    assert run.calls["t_sum"] == run.calls["t_long"] == run.calls["t_known"] == 9000
    assert bool(run.regions["t_sum"]["amounts"]) == bool(flags)


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        (
            "endings",
            {"t_cancelled": 1, "t_cancelled t_wait": 1, "t_quit": 1, "t_exit": 1},
        ),
        ("children", {"t_spawn": 1, "t_spawn t_exec": 1, "t_spawn t_after": 1, "t_leaf": 2}),
        (
            "signal_stack",
            {
                "t_outer": 1,
                "t_outer t_raise": 1,
                "t_outer t_raise t_handler": 1,
                "t_outer t_raise t_handler t_after": 1,
                "t_outer t_raise t_leaf": 1,
            },
        ),
        (
            "coroutines",
            {
                "t_outer": 16,
                "t_outer t_resume": 16,
                "t_outer t_resume t_coroutine": 4,
                "t_outer t_resume t_coroutine t_yield": 4,
                "t_outer t_resume t_yield": 8,
                "t_outer t_resume t_after": 16,
            },
        ),
        (
            "paused",
            {"t_leaf": 1, "t_pause": 1, "t_after": 1}
            | {"chosen": 1, "chosen t_tail": 1, "chosen t_leaf": 1},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_calls_keep_their_callers(sonde, probed, scene, expected):
    run = sonde.run_unharmed(probed, scene, flags=TRACE)
    assert paths(run) == expected
    assert_whole(run)


def test_selected_regions_choose_the_calls(sonde, probed):
    run = sonde.run_unharmed(probed, "paused", flags=[*TRACE, "--selected-regions=chosen"])
    assert run.calls == {"chosen": 1, "t_tail": 1, "t_leaf": 1}


def test_longjmp_ends_the_functions_that_it_leaves(sonde, probed):
    run = sonde.run_unharmed(probed, "longjmp", flags=TRACE)
    assert run.calls == {"t_catch": 1, "t_jump": 3, "t_after": 1}
    assert paths(run)["t_catch t_after"] == 1
    assert run.regions["t_catch"]["self_s"] >= 0.3, "the sleep after the jump is the catcher's"
    assert_whole(run)


@pytest.mark.parametrize("flags", [[], ["--use-sampling=false"]], ids=["sampled", "unsampled"])
def test_an_exception_ends_the_functions_that_it_leaves(sonde, thrower, flags):
    run = sonde.run_unharmed(thrower, "throw", flags=[*TRACE, *flags])
    assert paths(run) == {
        "t_catch": 1,
        "t_catch t_rethrow": 1,
        "t_catch t_rethrow t_throw": 1,
        "t_catch t_rethrow t_leaf": 1,
        "t_catch t_leaf": 2,
    }
    outer, inner = run.regions["t_catch"], run.regions["t_rethrow"]
    assert outer["total_s"] - inner["total_s"] >= 0.25, "the work after the catch is the catcher's"
    assert_whole(run)


def test_a_loop_ends_with_its_function(sonde, probed):
    run = sonde.run_unharmed(probed, "loops", flags=[*TRACE, "--instrument-loops"])
    (loop,) = (row["name"] for row in run.report["regions"] if row["site"]["kind"] == "loop")
    assert paths(run) == {
        "t_loop": 2,
        f"t_loop {loop}": 2,
        f"t_loop {loop} t_leaf": 12,
        "t_after": 1,
    }


def test_regions_that_cross_functions_keep_their_extent(sonde, probed):
    run = sonde.run_unharmed(probed, "regions", flags=TRACE)
    assert run.calls == {
        "t_outer": 1,
        "t_start": 3000,
        "timed": 3000,
        "t_leaf": 3001,
        "t_stop": 3001,
        "t_start_and_call": 1,
        "late": 1,
        "t_after": 1,
    }
    found = paths(run)
    assert found["t_outer timed t_leaf"] > 2900
    assert found["t_outer t_start_and_call late t_stop"] == found["t_outer t_after"] == 1
    assert run.notes("exact times of functions such as t_start")
    assert_whole(run)


def test_a_signal_in_the_middle_of_an_event_loses_nothing(sonde, probed):
    run = sonde.run(probed, "storm", flags=TRACE)
    calls, handled = map(int, run.result.stdout.split())
    assert run.calls == {"t_leaf": calls, "t_handler": handled, "t_after": handled}
    assert not [path for path in paths(run) if "t_handler t_leaf" in path]
    assert_whole(run)


def test_a_handler_may_jump_out_of_an_event(sonde, probed):
    run = sonde.run(probed, "escapes", flags=TRACE)
    assert run.calls["t_escape"] == int(run.result.stdout)
    assert_whole(run)


def test_the_programs_own_allocator_is_counted(sonde, thrower):
    run = sonde.run(thrower, "allocate", flags=["--functions=^(malloc|free)$"])
    assert run.calls["malloc"] >= int(run.result.stdout.split()[1]) >= 40
    assert run.calls["malloc"] <= int(run.result.stdout.split()[2])
    assert_whole(run)


def test_backtrace_passes_through_probes(sonde, thrower):
    assert sonde.run(thrower, "backtrace", flags=TRACE).result.stdout == "0 cut\n"


@pytest.mark.parametrize("is_rewritten", [False, True], ids=["patched", "rewritten"])
def test_samples_pass_through_probes(sonde, probed, scratch, is_rewritten):
    program = rewritten(sonde, probed, scratch) if is_rewritten else probed
    run = sonde.run(program, "spin", flags=["--cpu=2000", *([] if is_rewritten else TRACE)])
    assert run.health["stacks_truncated"] == 0
    in_probes = [stack for stack, _ in run.stacks() if "[probes]" in stack]
    assert {stack[stack.index("spin") + 1] for stack in in_probes} == {"t_tail", "t_leaf"}
    assert {stack[-1] for stack in in_probes} == {"[probes]"}
    assert not [row for row in run.report["functions"] if row["name"].startswith("cpu_probe")]


def test_libraries_are_patched_before_their_constructors_at_each_load(sonde, probed, build):
    one, two = library(build, 1), library(build, 2)
    run = sonde.run_unharmed(probed, "load", one, one, two, one, flags=TRACE)
    calls = [row["calls"] for row in run.report["regions"] if row["name"] == "t_library"]
    assert sum(calls) == 4 * 3
    assert_whole(run)


def test_a_rewritten_library_needs_no_flag(sonde, probed, build, scratch):
    copy = rewritten(sonde, library(build, 1), scratch)
    assert sonde.run_unharmed(probed, "load", copy, copy).calls == {"t_library": 6}


def test_a_library_that_may_be_running_is_left_alone(sonde, probed, build):
    early = library(build, 1, "-nostartfiles", "-Wl,-z,nodelete")
    run = sonde.run_unharmed(probed, "load", early, library(build, 2), flags=TRACE)
    assert "no _init" in run.notes(str(early))[0]["why"]
    assert run.calls == {"t_library": 3}


def test_an_executable_at_a_fixed_address(sonde, build):
    run = sonde.run_unharmed(build("probed.c", "-no-pie"), "plain", flags=TRACE)
    assert run.calls == PLAIN_CALLS


def test_protected_code_runs_on_and_its_rewrite_is_traced(sonde, probed, scratch):
    if execute([probed, "protect", shutil.which("true")]).returncode == 77:
        pytest.skip("this kernel has no PR_SET_MDWE")
    run = sonde.run_unharmed(probed, "protect", probed, "plain", flags=TRACE)
    (note,) = run.notes("traced functions in")
    assert "PR_SET_MDWE" in note["why"] and "instrument -o" in note["fix"]
    assert not run.health["complete"]
    copy = rewritten(sonde, probed, scratch)
    assert sonde.run_unharmed(probed, "protect", copy, "plain").calls == PLAIN_CALLS


def test_an_empty_result_is_explained(sonde, probed):
    run = sonde.run(probed, "leaf", flags=["--functions=^no_such_name$"])
    assert "matches no function" in run.notes("traced functions")[0]["why"]
    assert not run.health["complete"]
    run = sonde.run(probed, "leaf", flags=["--functions=^t_jump$"])
    assert "was called" in run.notes("traced functions")[0]["why"]


def test_ranks_share_one_plan(sonde, probed):
    need("mpirun")
    run = sonde.run(probed, "plain", flags=TRACE, before=[*MPIRUN, "-n", "2"])
    assert run.calls == {name: 2 * calls for name, calls in PLAIN_CALLS.items()}
