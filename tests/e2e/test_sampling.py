"""Samples give true shares and whole stacks."""

import re

import pytest
from support import as_ordinary_user, need, need_file


def share_of(stacks, wanted):
    return sum(seconds for stack, seconds in stacks if wanted(stack)) / sum(s for _, s in stacks)


@pytest.mark.parametrize("hertz", [250, 2000])
@pytest.mark.parametrize("who", ["as started", "ordinary user", "perf denied"])
@pytest.mark.alone
def test_shares_match_the_programs_own_timers(sonde, build, who, hertz):
    before = {
        "as started": [],
        "ordinary user": [need("prlimit"), "--memlock=65536", *as_ordinary_user()],
        "perf denied": [build("sandbox.c"), "without_perf"],
    }[who]
    run = sonde.run(
        build("shares.c", "-fomit-frame-pointer"), flags=[f"--cpu={hertz}"], before=before
    )

    timed = {
        name: float(seconds) for name, seconds in map(str.split, run.result.stdout.splitlines())
    }
    assert len(timed) == 4
    for name, seconds in timed.items():
        assert run.total_s(name) / run.total_s("main") == pytest.approx(
            seconds / sum(timed.values()), abs=0.03
        )
    assert run.total_s("main") == pytest.approx(sum(timed.values()), rel=0.1)
    assert share_of(run.stacks(), lambda stack: "main" in stack) >= 0.99
    assert run.health["stacks_truncated"] <= run.health["samples"] / 100
    assert run.health["complete"]

    refusals = run.notes("faster than the kernel's tick")
    if who == "perf denied" and hertz == 2000:
        assert "perf_event_paranoid" in refusals[0]["fix"]
    elif not refusals:
        assert run.health["samples"] >= 0.8 * hertz * (timed["large"] + timed["small"])


@pytest.mark.alone
def test_lammps_top_function_matches_its_pair_timer(sonde, scratch):
    melt = need_file("/usr/share/lammps/examples/melt/in.melt").read_text()
    (scratch / "in.melt").write_text(re.sub(r"(?m)^run\s+\d+", "run 1500", melt))
    run = sonde.run(need("lmp"), "-in", "in.melt", "-log", "none")

    top = run.report["functions"][0]
    assert top["name"] == "LAMMPS_NS::PairLJCut::compute(int, int)"
    assert top["module"].startswith("liblammps.so")
    # Its timers count time off the CPU too, which a busy machine adds.
    on_cpu = float(re.search(r"([\d.]+)% CPU use", run.result.stdout)[1]) / 100
    pair_s = float(re.search(r"(?m)^Pair\s+\|\s+(\S+)", run.result.stdout)[1])
    assert top["self_s"] == pytest.approx(pair_s * on_cpu, rel=0.15)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    "mode, frames",
    [
        ("huge_frames", ["megabyte"] * 4 + ["work"]),
        ("variable_frame", ["work"]),
        ("realigned", ["work"]),
        ("in_handler", ["handler", "work"]),
        ("in_handler_on_own_stack", ["handler", "work"]),
        ("through_libc", ["compare", "work"]),
        ("frame_in_register", ["call_with_frame_in_rbx", "variable_frame", "work"]),
        ("through_generated_code", ["[generated code]", "variable_frame", "work"]),
        ("in_vdso", []),
        ("in_start_files", ["on_step", "work"]),
    ],
)
def test_awkward_frames_reach_the_root(sonde, build, compiler, mode, frames):
    run = sonde.run_unharmed(
        build("stacks.c", "-fomit-frame-pointer", compiler=compiler), mode, flags=["--cpu=2000"]
    )
    expected = ["_start", "main", mode, *frames]

    assert (
        share_of(run.stacks(), lambda stack: [f for f in stack if f in expected] == expected) > 0.9
    )
    assert run.health["stacks_truncated"] == 0
    if mode == "in_vdso":
        assert any(
            row["module"] == "[vdso]" and row["self_s"] > 0.05 for row in run.report["functions"]
        )


@pytest.mark.parametrize("depth", [1000, 15000])
@pytest.mark.alone
def test_deep_stacks_are_whole(sonde, build, depth):
    run = sonde.run_unharmed(build("stacks.c"), "deep", depth, flags=["--cpu=10000"])

    assert (
        share_of(run.stacks(), lambda stack: stack.count("recurse") == depth and "main" in stack)
        > 0.9
    )
    assert run.health["stacks_truncated"] == 0
    assert run.total_s("recurse") == pytest.approx(0.25, rel=0.3)


@pytest.mark.parametrize(
    "arguments, leaf",
    [
        (["deep", 20000], "work"),
        (["bad_pointers"], "spin_with_false_frame"),
        (["in_coroutine"], "work"),
    ],
)
def test_stacks_that_cannot_reach_the_root_say_so(sonde, build, arguments, leaf):
    run = sonde.run_unharmed(build("stacks.c"), *arguments)

    assert share_of(run.stacks(), lambda stack: stack[0] == "[truncated]" and leaf in stack) > 0.8
    assert run.health["stacks_truncated"] > 0.8 * run.health["samples"]


def test_a_threads_stack_has_none_of_our_frames(sonde, build):
    run = sonde.run_unharmed(build("stacks.c"), "in_thread")

    stack, _ = max(run.stacks(), key=lambda row: row[1])
    assert stack[-2:] == ["thread_main", "work"]
    assert len(stack) == 4, "only glibc's clone and start_thread come before"


@pytest.mark.alone
def test_a_low_rate_gives_the_same_time(sonde, build):
    run = sonde.run_unharmed(build("resources.c"), "uses_known_amounts", flags=["--cpu=50"])

    assert run.total_s("work") == pytest.approx(0.5, abs=0.05)
    assert run.health["samples"] <= 50 * run.report["cpu_s"] + 2


@pytest.mark.parametrize("hertz", [250, 1000])
@pytest.mark.alone
def test_threads_that_live_less_than_a_period_get_their_share(sonde, build, hertz):
    run = sonde.run(build("threads.c"), "short_lives", flags=[f"--cpu={hertz}"])

    assert run.total_s("live_briefly") == pytest.approx(float(run.result.stdout), rel=0.4)


def test_sampling_can_be_turned_off(sonde, build):
    run = sonde.run(build("regions.c"), "known", flags=["--sample", "off"])

    assert (run.report["functions"], run.health["samples"], run.calls["step"]) == ([], 0, 200)
