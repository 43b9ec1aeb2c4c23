"""Waits for locks, barriers and joins, and the findings about locks and CPUs."""

import json
import os

import pytest
from support import MPIRUN, PROGRAMS, Run, need, query, succeed

EVERY_CALL = {
    **os.environ,
    **{
        f"SONDE_TRACE_THREAD_{kind}": "true" for kind in ("LOCKS", "RW_LOCKS", "SPIN_LOCKS", "JOIN")
    },
}
MODES = pytest.mark.parametrize("env", [os.environ, EVERY_CALL], ids=["waits", "every_call"])


@pytest.fixture(autouse=True)
def _every_wait_counts(monkeypatch):
    monkeypatch.setattr("support.Run.by_chance", frozenset())


def findings(run, kind):
    return [finding for finding in run.report["findings"] if finding["kind"] == kind]


@pytest.mark.parametrize("flags", [[], ["--sample-realtime"]], ids=["cpu", "realtime"])
def test_a_wait_for_each_kind_of_lock_is_one_region(sonde, build, flags):
    run = sonde.run(build("locks.c"), "waits_once_for_each", flags=flags)

    timed = {name: float(s) for name, s in map(str.split, run.result.stdout.splitlines())}
    assert run.calls == dict.fromkeys(timed, 1)
    assert len(timed) == 4
    for name, seconds in timed.items():
        assert run.regions[name]["total_s"] == pytest.approx(seconds, abs=0.03)
    if flags:
        assert run.total_s("pthread_mutex_lock") == pytest.approx(
            timed["pthread_mutex_lock"], abs=0.03
        )


def test_free_locks_leave_nothing_unless_every_call_is_wanted(sonde, build):
    assert sonde.run(build("locks.c"), "never_waits").calls == {}

    once = "mutex_lock mutex_trylock mutex_unlock rwlock_rdlock rwlock_wrlock spin_lock spin_unlock"
    assert sonde.run(build("locks.c"), "never_waits", env=EVERY_CALL).calls == {
        **{f"pthread_{name}": 100 for name in once.split()},
        "pthread_rwlock_unlock": 200,
        "pthread_create": 1,
        "pthread_join": 1,
    }


@pytest.mark.parametrize(
    "setting, value, mode, stems",
    [
        ("TRACE_LOCK_WAITS", False, "shares_with_a_child", set()),
        ("TRACE_THREAD_BARRIERS", False, "meets", set()),
        ("TRACE_THREAD_JOIN", True, "never_waits", {"create", "join"}),
        ("TRACE_THREAD_LOCKS", True, "never_waits", {"mutex"}),
        ("TRACE_THREAD_RW_LOCKS", True, "never_waits", {"rwlock"}),
        ("TRACE_THREAD_SPIN_LOCKS", True, "never_waits", {"spin"}),
    ],
)
def test_each_setting_selects_its_own_calls(sonde, build, setting, value, mode, stems):
    run = sonde.run(build("locks.c"), mode, env={**os.environ, f"SONDE_{setting}": str(value)})

    assert {name.split("_")[1] for name in run.calls} == stems


def test_barriers_are_regions(sonde, build):
    assert sonde.run_unharmed(build("locks.c"), "meets").calls == {"pthread_barrier_wait": 30}


@MODES
def test_every_kind_of_mutex_behaves_as_alone(sonde, build, env):
    run = sonde.run_unharmed(build("locks.c"), "uses_each_kind", env=env)

    assert run.result.stdout.startswith("0 35 0 1 1 0\n")
    assert bool(run.calls) == (env is EVERY_CALL)


def test_a_child_waits_for_a_mutex_of_its_parent(sonde, build):
    run = sonde.run_unharmed(build("locks.c"), "shares_with_a_child")

    assert run.calls == {"pthread_mutex_timedlock": 1}


def test_very_many_waits_are_counted_but_not_drawn(sonde, build):
    run = sonde.run(build("locks.c"), "waits_very_often")

    assert run.calls == {"pthread_mutex_timedlock": 60000}
    (((drawn,),),) = query(run.trace, "select count(*) from slice where name glob 'pthread*'")
    assert 3 * 256 <= int(drawn) < 6000


@MODES
def test_cancellation_and_longjmp_end_a_wait(sonde, build, env):
    run = sonde.run_unharmed(build("locks.c"), "leaves_waits", env=env)

    assert run.calls["pthread_mutex_timedlock"] == 1
    assert run.calls.get("pthread_join", 0) == (2 if env is EVERY_CALL else 0)
    assert not any(region["left_open"] for region in run.regions.values())


@MODES
def test_an_allocator_that_locks_early(sonde, build, env):
    allocator = build("locking_allocator.c", "-shared", "-fPIC", name="liballocator.so")
    program = build("locks.c", "-Wl,--no-as-needed", allocator)

    assert sonde.run_unharmed(program, "meets", env=env).calls["pthread_barrier_wait"] == 30


@MODES
def test_a_library_with_its_own_c11_threads(sonde, build, env):
    library = build("own_c11_threads.c", "-DLIBRARY", "-shared", "-fPIC", name="libown_c11.so")
    run = sonde.run_unharmed(build("own_c11_threads.c", "-Wl,--no-as-needed", library), env=env)

    assert run.result.stdout == "20\n"
    once_each = ["pthread_create", "pthread_join", "pthread_mutex_lock", "pthread_mutex_unlock"]
    assert run.calls == (dict.fromkeys(once_each, 20) if env is EVERY_CALL else {})


@pytest.mark.parametrize(
    "flags, mode, calls",
    [
        ("--parallel", "meets", {"pthread_barrier_wait"}),
        ("--trace-thread-join --parallel=mpi,openmp", "meets", set()),
        ("--parallel=off", "shares_with_a_child", set()),
        ("--parallel=pthread", "meets", {"pthread_barrier_wait", "pthread_create", "pthread_join"}),
    ],
)
def test_the_list_of_runtimes_keeps_only_those(sonde, build, flags, mode, calls):
    assert set(sonde.run(build("locks.c"), mode, flags=flags.split()).calls) == calls


def test_a_sanitizer_still_sees_the_order_of_locks(sonde, build):
    program = build("locks_standard.cpp", "-fsanitize=thread")
    # It cannot start under the widest randomisation of addresses.
    run = sonde.run(need("setarch"), "-R", program)

    assert run.result.returncode == 66
    assert run.result.stderr.count("WARNING: ThreadSanitizer") == 1
    assert "lock-order-inversion" in run.result.stderr


def test_contention_is_charged_to_the_wrappers_caller_with_what_removing_it_saves(sonde, build):
    program = build("locks.c")
    locked, free = (sonde.run(program, "contends", how) for how in ("locked", "free"))

    (finding,) = findings(locked, "lock_contention")
    assert finding["subject"] == "update_table"
    saved = float(locked.result.stdout) - float(free.result.stdout)
    assert finding["gain_s"] == pytest.approx(saved, rel=0.3)
    assert findings(free, "lock_contention") == []


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_contention_behind_std_mutex_has_its_line(sonde, build, level):
    run = sonde.run(build("locks_standard.cpp", level))

    (finding,) = findings(run, "lock_contention")
    lines = (PROGRAMS / "locks_standard.cpp").read_text().splitlines()
    assert finding["subject"].startswith("add_entry")
    assert finding["file"].endswith("locks_standard.cpp")
    assert lines[finding["line"] - 1].endswith("// the place")


def test_busy_threads_on_one_cpu(sonde, build):
    run = sonde.run(build("locks.c"), "shares_one_cpu", 3, "busy")

    (finding,) = findings(run, "oversubscription")
    assert finding["subject"].startswith(f"CPU {run.result.stdout.strip()} of ")
    assert (finding["evidence"]["busy_threads"], finding["evidence"]["allowed_cpus"]) == (3, 1)


def test_a_crowd_outside_the_window_is_not_told(sonde, build):
    script = f"{build('locks.c')} shares_one_cpu 3 busy; sleep 0.3"
    run = sonde.run("sh", "-c", script)
    window = f"--from={run.report['wall_s'] - 0.2:.3f}"
    report = json.loads(succeed([sonde.path, "report", run.output, window, "--format=json"]))

    assert findings(run, "oversubscription")
    assert report["findings"] == []


@pytest.mark.parametrize("threads, state", [(1, "busy"), (4, "asleep")])
def test_one_cpu_is_enough(sonde, build, threads, state):
    run = sonde.run(build("locks.c"), "shares_one_cpu", threads, state)

    assert findings(run, "oversubscription") == []


def test_ranks_that_share_a_cpu(sonde, build):
    run = Run(sonde, sonde.scratch / "ranks")
    program = [build("locks.c"), "shares_one_cpu", 1, "busy"]
    need("mpirun")
    succeed(
        [*MPIRUN, "--bind-to", "none", "-n", 2, sonde.path, "run", "-o", run.output, "--", *program]
    )

    (finding,) = findings(run, "oversubscription")
    assert finding["ranks"] == [0, 1]
