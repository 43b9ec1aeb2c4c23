"""Awkward programs behave as they do alone, and are still profiled."""

import os
import signal

import pytest
from support import SAMPLERS, as_ordinary_user, need_file, set_signal_32

# The source, the mode, and the CPU seconds that it spends in work().
AWKWARD = [
    ("signals.c", "never_retries", 0.3),
    ("signals.c", "handles_every_signal", 0.2),
    ("signals.c", "ignores_every_signal", 0.2),
    ("signals.c", "blocks_every_signal", 0.2),
    ("signals.c", "goes_round_libc", 0.2),
    ("signals.c", "profiles_itself", 0.2),
    ("signals.c", "has_signal_stack", 0.2),
    ("signals.c", "jumps_out_of_handlers", 0.1),
    ("signals.c", "jumps_off_signal_stack", 0.2),
    ("signals.c", "has_a_large_handler", 0.2),
    ("signals.c", "keeps_errno", 0.2),
    ("signals.c", "overflows_stack", 0.2),
    ("threads.c", "tiny_stack", 0.2),
    ("threads.c", "main_leaves_first", 0.2),
    ("threads.c", "exits_under_threads", 0.1),
    ("threads.c", "cancels", 0.2),
    ("threads.c", "c11_threads", 0.2),
    ("threads.c", "works_in_key_destructor", 0.2),
    ("threads.c", "changes_ids", 0.2),
    ("threads.c", "reuses_descriptors", 0.1),
    ("threads.c", "spawns_from_tiny_stack", 0.2),
    ("sandbox.c", "refuses_one_call", 0.2),
    ("children.c", "clones", 0.2),
    ("resources.c", "lists_descriptors", 0.3),
    ("resources.c", "closes_descriptors", 0.3),
    ("resources.c", "overwrites_descriptors", 0.3),
    ("resources.c", "lowers_limits", 0.3),
    ("resources.c", "changes_folder", 0.3),
    ("resources.c", "drops_privileges", 0.3),
    ("resources.c", "shows_environment", 0.3),
    ("resources.c", "counts_own_threads", 0.3),
    ("children.c", "raw_fork", 0.2),
    ("children.c", "reaps_everything", 0.15),
    ("children.c", "exec_fails", 0.2),
    ("children.c", "execs_often", 0.1),
]


@SAMPLERS
@pytest.mark.parametrize("source, mode, seconds", AWKWARD, ids=[mode for _, mode, _ in AWKWARD])
def test_an_awkward_program(sonde, build, source, mode, seconds, flags):
    run = sonde.run_unharmed(build(source), mode, flags=flags)

    assert run.total_s("work") >= 0.7 * seconds
    assert run.health["complete"]


@SAMPLERS
def test_a_program_that_forbids_queued_signals_is_told_what_was_missed(sonde, build, flags):
    run = sonde.run_unharmed(build("resources.c"), "forbids_queued_signals", flags=flags)

    assert run.total_s("work") >= 0.07
    assert "ulimit -i" in run.notes("samples of some threads")[0]["fix"]
    assert not run.health["complete"]


@SAMPLERS
@pytest.mark.parametrize("mode", ["allows_few_calls", "goes_strict"])
def test_a_sandboxed_program_is_profiled_until_it_locks_us_out(sonde, build, mode, flags):
    run = sonde.run_unharmed(build("sandbox.c"), mode, flags=flags)

    assert (run.result.returncode, run.result.stdout) == (0, "alive\n")
    assert run.total_s("work") >= 0.07
    assert run.notes("sandboxed process")


@pytest.mark.parametrize(
    "mode, needs_it", [("forbids_exit", "--cpu=10000"), ("forbids_sleep", "--use-causal")]
)
def test_a_forbidden_call_locks_us_out_only_if_the_run_needs_it(sonde, build, mode, needs_it):
    needing, other = (
        sonde.run_unharmed(build("sandbox.c"), mode, flags=[flag])
        for flag in (needs_it, "--cpu=100")
    )

    assert (needing.result.returncode, needing.result.stdout) == (0, "alive\n")
    assert needing.notes("sandboxed process") and not needing.health["complete"]
    assert other.health["complete"] and other.total_s("work_and_stay") > 0


@pytest.mark.parametrize(
    "number", [signal.SIGSEGV, signal.SIGABRT, signal.SIGKILL, signal.SIGPIPE, signal.SIGPROF, 32]
)
def test_the_launcher_dies_as_the_program_did(sonde, build, number):
    run = sonde.run_unharmed(build("signals.c"), "dies_of_signal", int(number))

    assert run.result.returncode == -number
    assert run.report["exit"] == {"code": None, "signal": number}
    assert run.total_s("work") == pytest.approx(0.2, abs=0.03)
    assert run.trace.exists()


def test_a_program_that_inherits_the_sampling_signal_ignored_survives_it(sonde, build):
    run = sonde.run_unharmed(
        build("signals.c"), "dies_of_signal", 32, preexec_fn=lambda: set_signal_32(signal.SIG_IGN)
    )

    assert run.result.returncode == 0
    assert run.total_s("work") == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("preload", ["", "libm.so.6", "libm.so.6 libdl.so.2"])
def test_the_programs_own_preload_and_asan_options_look_untouched(sonde, build, preload):
    environment = {"A": "1", "LD_PRELOAD": preload, "ASAN_OPTIONS": "detect_leaks=0", "Z": "2"}

    assert (
        sonde.run_unharmed(build("resources.c"), "shows_environment", env=environment).total_s(
            "work"
        )
        > 0.2
    )


@pytest.mark.parametrize("allocator", [None, "libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
@SAMPLERS
def test_a_malloc_storm_ends(sonde, build, allocator, flags):
    preload = (
        {"LD_PRELOAD": need_file(f"/usr/lib/x86_64-linux-gnu/{allocator}")} if allocator else {}
    )
    run = sonde.run_unharmed(
        build("threads.c"), "malloc_storm", flags=flags, env={**os.environ, **preload}
    )

    assert run.total_s("allocate_wildly") > 0.1


def libraries(build):
    return [
        build("library.c", "-shared", "-fPIC", f"-DNAME={name}", name=f"{name}.so")
        for name in ("one", "two")
    ]


@SAMPLERS
def test_a_storm_of_exceptions_and_dlclose_ends(sonde, build, flags):
    run = sonde.run_unharmed(build("loader.cpp"), "storm", *libraries(build), flags=flags)

    modules = {row["name"]: row["module"] for row in run.report["functions"]}
    assert (modules["one"], modules["two"]) == ("one.so", "two.so")


def test_libraries_that_take_turns_at_one_address_keep_their_names(sonde, build):
    run = sonde.run_unharmed(build("loader.cpp"), "in_turn", *libraries(build))

    assert run.total_s("two") / run.total_s("one") == pytest.approx(3, rel=0.3)


def test_a_hundred_thousand_threads_are_counted_in_flat_memory(sonde, build, scratch):
    run = sonde.run_unharmed(build("threads.c"), "hundred_thousand")

    after_tenth_kb, at_end_kb = map(int, (scratch / "resident").read_text().split())
    assert (run.result.returncode, run.report["processes"][0]["threads"]) == (0, 100_001)
    assert at_end_kb - after_tenth_kb < 2048
    assert run.health["complete"]


def test_thousands_of_threads_at_once(sonde, build):
    run = sonde.run_unharmed(build("threads.c"), "thousands_at_once")

    assert run.report["processes"][0]["threads"] == 2001
    assert run.total_s("work") > 1
    assert run.health["complete"]


@pytest.mark.parametrize("denies_perf", [False, True])
def test_tight_limits_from_the_start(sonde, build, denies_perf):
    container = [build("sandbox.c"), "without_perf"] if denies_perf else []
    limits = ["prlimit", "--memlock=65536", "--nofile=16", "--as=400000000", "--stack=262144"]
    run = sonde.run_unharmed(
        build("resources.c"),
        "lists_descriptors",
        flags=["--cpu=1000"],
        before=[*limits, *as_ordinary_user(), *container],
    )

    assert run.total_s("work") >= 0.25


def test_inherited_descriptors_and_signal_settings_pass_through(sonde):
    setup = "trap '' CHLD INT HUP; exec 7</dev/null 0<&-; exec \"$@\""
    show = "ls /proc/$$/fd; grep -E '^Sig(Ign|Blk)' /proc/self/status"

    assert (
        "7"
        in sonde.run_unharmed(
            "bash", "-c", show, before=["bash", "-c", setup, "bash"]
        ).result.stdout
    )


def test_ldd_does_not_list_us(sonde):
    assert "sonde" not in sonde.run("ldd", "/bin/sh").result.stdout
