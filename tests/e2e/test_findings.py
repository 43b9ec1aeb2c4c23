"""Planted faults are found, with the right subjects in the right order, and nothing is invented."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest
from support import PROGRAMS, succeed

QUIET = ["--output-format", "none"]
FOLDED = ["--trace=false"]
LOOK_UPS = "--functions=^(look_up|from_cache|from_disk)$"
SCRIPT = """\
import math, time
def add(a, b):
    return a + b
def sums():
    total, end = 0, time.thread_time() + 0.3
    while time.thread_time() < end:
        for i in range(1000):
            total = add(total, i)
def powers():
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        math.factorial(5000)
"""


@pytest.fixture
def faults(build):
    return build("faults.c", "-lm")


def found(run):
    assert run.result.returncode == 0, run.result.stderr
    return [(finding["kind"], finding["subject"]) for finding in run.report["findings"]]


def first(run):
    return run.report["findings"][0]


def source_of(finding):
    return Path(finding["file"]).read_text().splitlines()[finding["line"] - 1]


def follow(sonde, finding):
    """Runs the command that a finding gives."""
    words = shlex.split(finding["next"])
    assert words[0] == "sonde"
    return succeed([sonde.path, *words[1:]])


@pytest.mark.parametrize("mode", ["flat", "brief"])
def test_a_flat_or_a_short_run_gets_none(sonde, faults, mode):
    assert found(sonde.run(faults, mode, flags=QUIET)) == []


def test_a_hot_function_is_named_with_its_line_and_a_way_to_count_its_calls(sonde, faults):
    run = sonde.run(faults, "hot")

    assert found(run) == [("hot_function", "solve")]
    assert source_of(first(run)).endswith("/* the hot line */")
    assert 0.3 < first(run)["gain_s"] < run.report["wall_s"]
    assert f"solve (faults.c:{first(run)['line']}) takes" in run.result.stderr
    assert shlex.split(first(run)["next"])[:3] == ["sonde", "run", "--functions=^solve$"]


def test_time_in_libm_is_charged_to_the_line_that_calls_it(sonde, faults):
    run = sonde.run(faults, "in_library", flags=QUIET)

    assert found(run) == [("hot_function", "tabulate")]
    assert source_of(first(run)).endswith("/* the call */")
    assert "gamma" in first(run)["text"] and "libm" in first(run)["text"]
    assert run.report["critical_path"]["steps"][0]["name"] == "tabulate"
    assert "tabulate" in follow(sonde, first(run))


def test_the_interpreters_time_is_charged_to_the_python_line(sonde):
    Path("script.py").write_text(SCRIPT + "powers()\n")
    run = sonde.run(sys.executable, "script.py", flags=QUIET)

    assert found(run) == [("hot_function", "powers")]
    assert source_of(first(run)).strip() == "math.factorial(5000)"


def test_a_slow_import_is_no_hot_function(sonde):
    Path("site-packages").mkdir()
    Path("site-packages/heavy.py").write_text(SCRIPT + "powers()\n")
    Path("script.py").write_text("import sys\nsys.path.append('site-packages')\nimport heavy\n")
    run = sonde.run(sys.executable, "script.py", flags=QUIET)

    assert run.total_s("powers") > 0.2
    assert run.report["critical_path"]["steps"][0]["name"] == "[imports]"
    assert found(run) == []


@pytest.mark.parametrize("budget", [[], ["--budget", "5"]])
def test_a_tiny_function_is_told_once_and_without_the_probes_cost(sonde, faults, budget):
    run = sonde.run(faults, "small_calls", flags=[*QUIET, "--functions=^mix$", *budget])

    assert found(run) == [("frequent_small_calls", "mix")]
    assert first(run)["evidence"]["least_calls" if budget else "calls"] == run.calls["mix"]
    assert ("at least" in first(run)["text"]) == bool(budget)
    assert "mix_for" in follow(sonde, first(run))


def test_a_tiny_python_function_is_found_by_tracing(sonde):
    Path("script.py").write_text(SCRIPT + "sums()\n")
    run = sonde.new_run()
    succeed([sonde.path, "python", "-o", run.output, *QUIET, "--", "script.py"])

    small = [row for row in run.report["findings"] if row["kind"] == "frequent_small_calls"]
    assert [(row["subject"], row["evidence"]["calls"]) for row in small] == [
        ("add", run.calls["add"])
    ]


@pytest.mark.alone
@pytest.mark.parametrize("flags", [QUIET, FOLDED])
def test_the_slow_context_is_named(sonde, faults, flags):
    run = sonde.run(faults, "by_context", flags=[*flags, LOOK_UPS])

    assert found(run) == [("context_variance", "look_up")]
    assert "under from_disk" in first(run)["text"]
    evidence = first(run)["evidence"]
    assert evidence["slow_calls"] == 15
    assert evidence["slow_mean_s"] == pytest.approx(run.regions["from_disk"]["total_s"] / 15, 0.02)
    assert evidence["stddev_s"] == pytest.approx(run.regions["look_up"]["stddev_s"], 0.01)


def test_variance_that_no_context_explains_is_not_told(sonde, faults):
    run = sonde.run(faults, "by_chance", flags=[*QUIET, LOOK_UPS])

    assert found(run) == [("hot_function", "look_up")]


@pytest.mark.alone
def test_of_nested_regions_with_one_slow_context_the_outer_is_told(sonde, faults):
    run = sonde.run(faults, "by_region", flags=QUIET)

    assert found(run) == [("context_variance", "fetch")]
    assert "under search" in first(run)["text"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_unoptimised_build_is_told_from_the_recording_alone(sonde, build, compiler):
    program = shutil.copy(build("faults.c", "-O0", "-lm", compiler=compiler), "slow")
    run = sonde.run(f"./{program}", "flat", flags=QUIET)
    Path(program).unlink()

    assert found(run) == [("build_flags", "slow")]
    assert "not optimised" in first(run)["text"]
    assert first(run)["file"] == str(PROGRAMS / "faults.c")


def test_an_optimised_build_by_clang_gets_none(sonde, build):
    assert found(sonde.run(build("faults.c", "-lm", compiler="clang"), "flat", flags=QUIET)) == []


def test_missing_debug_info_is_told_last_and_gains_nothing(sonde, build):
    run = sonde.run(build("faults.c", "-g0", "-lm"), "hot")

    assert found(run) == [("hot_function", "solve"), ("build_flags", "faults")]
    assert run.report["findings"][1]["gain_s"] == 0
    assert "faults has no debug info" in run.result.stderr


@pytest.mark.alone
def test_three_faults_come_in_order_on_one_screen(sonde, faults):
    run = sonde.run(faults, "three", flags=[LOOK_UPS, "--functions=^mix$", "--budget", "5"])

    assert found(run) == [
        ("hot_function", "solve"),
        ("context_variance", "look_up"),
        ("frequent_small_calls", "mix"),
    ]
    assert all(finding["next"] for finding in run.report["findings"])
    assert len(run.result.stderr.splitlines()) <= 24


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_without_debug_info_the_code_shows_whether_it_is_optimised(sonde, build, compiler, level):
    program = build("faults.c", level, "-g0", "-fno-omit-frame-pointer", "-lm", compiler=compiler)
    run = sonde.run(program, "hot", flags=QUIET)

    (finding,) = [row for row in run.report["findings"] if row["kind"] == "build_flags"]
    assert ("build it with -O2 -g" in finding["text"]) == (level == "-O0")
    assert (finding["gain_s"] > 0) == (level == "-O0")


@pytest.mark.parametrize("word", ["x" * 40000, "--api-key=hidden"], ids=["cut", "masked"])
def test_a_command_that_was_not_recorded_whole_is_not_offered(sonde, faults, word):
    run = sonde.run(faults, "hot", word, flags=QUIET)

    assert first(run)["next"] == "sonde run '--functions=^solve$' -- YOUR_COMMAND"


@pytest.mark.alone
def test_a_lock_is_charged_to_code_named_like_a_wrapper_and_hides_nothing(sonde, faults):
    assert set(found(sonde.run(faults, "locks", flags=QUIET))) >= {
        ("lock_contention", "locker"),
        ("lock_contention", "under_lock"),
        ("hot_function", "solve"),
    }


@pytest.mark.alone
def test_the_first_thread_of_a_team_is_no_context(sonde, build):
    run = sonde.run(build("faults.c", "-fopenmp", "-lm"), "uneven", flags=[*QUIET, LOOK_UPS])

    assert found(run) == [("thread_imbalance", "look_up")]
    assert "faults.c" in follow(sonde, first(run))


@pytest.mark.alone
def test_hot_functions_leave_an_imbalance_its_place_in_the_summary(sonde, build):
    run = sonde.run(build("faults.c", "-fopenmp", "-lm"), "crowded_out")

    assert ("thread_imbalance", "look_up") in found(run)
    assert "'--functions=^look_up$'" in run.result.stderr
