"""--budget switches off what is too small and frequent to time, and nothing else."""

from support import succeed

TRACE = "--functions=^t_"
ALL_LEAF_CALLS = 2 * 200 * 100000


def assert_only_the_leaf_is_off(run):
    large, leaf = run.regions["t_large"], run.regions["t_leaf"]
    assert (large["calls"], large["is_lower_bound"]) == (400, False)
    assert leaf["is_lower_bound"] and 0 < leaf["calls"] < ALL_LEAF_CALLS / 10
    assert leaf["cut"] == leaf["left_open"] == 0
    assert run.health["complete"]


def test_a_small_function_gets_its_own_code_back_also_in_later_programs(sonde, build):
    run = sonde.run(build("probed.c"), "costly", "exec", flags=[TRACE, "--budget", "5"])
    assert run.result.stdout == "0 1\n0 1\n"
    assert_only_the_leaf_is_off(run)


def test_a_rewritten_program_keeps_its_jumps(sonde, build, scratch):
    succeed([sonde.path, "instrument", TRACE, "-o", scratch / "copy", "--", build("probed.c")])
    run = sonde.run(scratch / "copy", "costly", flags=["--budget", "5"])
    assert run.result.stdout == "1 1\n"
    assert_only_the_leaf_is_off(run)


def test_a_few_calls_are_inside_any_budget(sonde, build):
    run = sonde.run(build("probed.c"), "coroutines", flags=[TRACE, "--budget", "0.1"])
    assert run.calls["t_yield"] == 12
    assert run.report["switched_off"] == []
