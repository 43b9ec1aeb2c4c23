"""CPU counters and overflow sampling, with the software events that need no PMU."""

import os
from pathlib import Path

import pytest
from support import as_ordinary_user, execute, need, need_file, need_perf_events, succeed

FAULTS, CLOCK, SWITCHES = "perf::PAGE-FAULTS", "perf::TASK-CLOCK", "perf::CONTEXT-SWITCHES"
OVERFLOW = ["--sample-overflow", "PERF_COUNT_SW_PAGE_FAULTS"]


def counting(*events):
    return ["--cpu-events=" + ",".join(events)]


def with_settings(**settings):
    return {**os.environ, **{f"ROCPROFSYS_{name}": value for name, value in settings.items()}}


def amount(row, event=FAULTS, key="total"):
    return sum(amount[key] for amount in row["amounts"] if amount["name"] == event)


def totals(run):
    return {counter["name"]: counter["total"] for counter in run.report["cpu_counters"]}


def overflows(run):
    return {row["name"]: row for row in run.report["overflows"]}


def about(faults, ours=60):
    """Sonde's own first touch of a page is a fault too; its first sample takes about 20."""
    return pytest.approx(faults + ours / 2, abs=ours / 2)


@pytest.fixture(scope="module", autouse=True)
def perf_events(prefix):
    need_perf_events(prefix)


@pytest.fixture
def no_pmu(sonde):
    if "no PMU" not in execute([sonde.path, "doctor"]).stdout:
        pytest.skip("this machine has a PMU")


def test_regions_have_known_amounts_for_an_ordinary_user(sonde, build):
    flags = [*counting(FAULTS, CLOCK, SWITCHES, "minor-faults:u"), "--sample=off"]
    run = sonde.run(build("counted.c"), "known_amounts", flags=flags, before=as_ordinary_user())

    regions = run.regions
    assert amount(regions["inner"]) == amount(regions["inner"], "minor-faults:u") == about(3000, 2)
    assert (amount(regions["outer"]), amount(regions["outer"], key="self")) == (
        about(3500),
        about(500),
    )
    assert 40 <= amount(regions["sleeps"], SWITCHES) < 100
    assert amount(regions["burns"], CLOCK) / 1e9 == pytest.approx(
        float(run.result.stdout), rel=0.05
    )
    assert 3500 < totals(run)[FAULTS] < 4000
    assert not run.notes("CPU counter")


def test_each_thread_and_child_counts_for_itself(sonde, build):
    run = sonde.run_unharmed(build("counted.c"), "threads_and_children", flags=counting(FAULTS))

    assert {name: amount(region) for name, region in run.regions.items()} == {
        "thread": about(4000, 200),
        "main": about(2000),
        "forked": about(700),
        "exec'd": about(900),
    }


def test_without_threading_only_first_threads_count(sonde, build):
    run = sonde.run(
        build("counted.c"),
        "threads_and_children",
        env=with_settings(PAPI_EVENTS=FAULTS, PAPI_THREADING="off"),
    )

    assert run.regions["thread"]["amounts"] == []
    assert (amount(run.regions["main"]), amount(run.regions["forked"])) == (about(2000), about(700))


def test_samples_carry_what_was_counted_since_the_last(sonde, build):
    run = sonde.run(build("counted.c"), "two_functions", flags=[*counting(FAULTS), "--cpu=5000"])

    faults = {row["name"]: amount(row) for row in run.report["functions"]}
    assert faults["faults_much"] == pytest.approx(30000, abs=5000)
    assert faults["work"] < 5000


def test_counting_goes_on_when_the_program_takes_every_descriptor(sonde, build):
    flags = [*counting(FAULTS), *OVERFLOW, "100"]
    run = sonde.run_unharmed(build("counted.c"), "takes_every_descriptor", flags=flags)

    assert {name: amount(region) for name, region in run.regions.items()} == {
        "around": about(600),
        "thread": about(1000),
        "forked": about(700),
    }
    assert overflows(run)["touch_in_region"]["self"] == pytest.approx(1700, abs=200)


@pytest.mark.parametrize(
    "source, mode",
    [
        ("resources.c", "lists_descriptors"),
        ("threads.c", "tiny_stack"),
        ("signals.c", "never_retries"),
        ("children.c", "raw_fork"),
        ("children.c", "execs_often"),
        ("children.c", "exec_fails"),
        ("sandbox.c", "allows_few_calls"),
    ],
)
def test_an_awkward_program_is_unharmed(sonde, build, source, mode):
    flags = [*counting(FAULTS, CLOCK), "--sample-overflow", "PERF_COUNT_SW_TASK_CLOCK", "5000"]
    run = sonde.run_unharmed(build(source), mode, flags=flags)

    assert overflows(run)["work"]["self"] > 0.05e9


def test_overflow_sampling_stops_before_the_signal_queue_is_closed(sonde, build):
    flags = ["--sample-overflow", CLOCK, "5000"]
    run = sonde.run_unharmed(build("resources.c"), "forbids_queued_signals", flags=flags)

    assert "ulimit -i" in run.notes("overflow sampling")[0]["fix"]


def test_threads_past_the_limit_on_locked_memory_are_noted(sonde, build):
    allowed_kb = int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text()) * os.cpu_count()
    before = [need("prlimit"), "--memlock=0", *as_ordinary_user()]
    run = sonde.run_unharmed(
        build("counted.c"),
        "threads_at_once",
        allowed_kb // 8 + 10,
        flags=counting(FAULTS),
        before=before,
    )

    assert "ulimit -l" in run.notes("CPU counters of some threads")[0]["fix"]
    assert not run.health["complete"]


@pytest.mark.parametrize("timer", [[], ["--sample-cputime", "10000"]], ids=["alone", "timer"])
def test_overflows_fall_on_the_functions_that_fault(sonde, build, timer):
    run = sonde.run(
        build("counted.c"),
        "two_functions",
        flags=timer,
        before=as_ordinary_user(),
        env=with_settings(
            SAMPLING_OVERFLOW="on", SAMPLING_OVERFLOW_EVENT=FAULTS, SAMPLING_OVERFLOW_FREQ="500"
        ),
    )

    rows = overflows(run)
    assert rows["faults_much"]["self"] == pytest.approx(30000, abs=500)
    assert rows["faults_much"]["samples"] == pytest.approx(60, abs=3)
    assert rows["faults_little"]["self"] == pytest.approx(10000, abs=500)
    assert run.total_s("work") == pytest.approx(0.1 if timer else 0, abs=0.03)


def test_papi_overflow_samples_on_the_first_event(sonde, build):
    env = with_settings(PAPI_EVENTS=f"{FAULTS} {CLOCK}", PAPI_OVERFLOW="1000")
    row = overflows(sonde.run(build("counted.c"), "two_functions", env=env))["faults_much"]

    assert (row["counter"], row["self"]) == (FAULTS, pytest.approx(30000, abs=1000))


def test_a_flood_of_overflows_is_slowed_and_still_adds_up(sonde, build):
    run = sonde.run_unharmed(build("counted.c"), "two_functions", flags=[*OVERFLOW, "1"])

    assert overflows(run)["faults_much"]["self"] == pytest.approx(30000, rel=0.03)
    assert run.notes("as often as was asked")


@pytest.mark.parametrize(
    "flags, message",
    [
        (counting("PAPI_TOT_CYCL"), "did you mean PAPI_TOT_CYC?"),
        (counting(FAULTS, "perf::PAGE-FALTS:u"), "did you mean perf::PAGE-FAULTS?"),
        (counting("perf::PAGE-FAULTS:nonsense"), "invalid event attribute"),
        (counting("perf::PAGE-FAULTS:period=3"), "leave out :period"),
        (["--sample-overflow", "PERF_COUNT_SW_CPU_CLOK"], "did you mean PERF_COUNT_SW_CPU_CLOCK?"),
        (["--sample-overflow", CLOCK, "1000000"], "20,000 times a second"),
        (["--papi-overflow=10"], "name an event"),
    ],
)
def test_a_bad_event_stops_before_the_program_starts(sonde, flags, message):
    result = sonde.run("echo", "started", flags=flags).result

    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_hardware_events_are_noted_without_a_pmu_and_the_rest_go_on(sonde, build, no_pmu):
    events = f"PAPI_TOT_INS,PAPI_L3_TCM,{FAULTS},perf::CYCLES,net:::lo:rx:byte"
    env = with_settings(PAPI_EVENTS=events, PAPI_MULTIPLEXING="on")
    run = sonde.run_unharmed(build("counted.c"), "threads_and_children", env=env, is_quiet=False)

    (note,) = run.notes("CPU counter")
    assert note["what"] == "CPU counter PAPI_TOT_INS, PAPI_L3_TCM, perf::CYCLES"
    assert "no PMU" in note["why"] and note["what"] in run.result.stderr
    assert list(totals(run)) == [FAULTS]
    assert [row["name"] for row in run.regions["main"]["amounts"]] == [FAULTS]
    assert amount(run.regions["main"]) == about(2000)
    assert not run.notes("exact counts")


def test_events_past_the_most_that_fit_are_noted_and_the_rest_go_on(sonde, build):
    names = ["PAGE-FAULTS", "FAULTS", "MINOR-FAULTS", "PERF_COUNT_SW_PAGE_FAULTS"]
    endings = ["", ":u", ":u=1", ":u:k=0", ":u=1:k=0"]
    events = [pmu + name + end for pmu in ("perf::", "") for name in names for end in endings][:34]
    flags = counting(*events)
    run = sonde.run_unharmed(build("counted.c"), "after_exec", flags=flags, is_quiet=False)

    (note,) = run.notes("CPU counter")
    assert note["what"] == "CPU counter " + ", ".join(events[32:])
    assert "room for 32" in note["why"] and note["what"] in run.result.stderr
    assert {row["name"]: row["total"] for row in run.regions["exec'd"]["amounts"]} == dict.fromkeys(
        events[:32], about(900)
    )


def test_each_event_that_cannot_be_counted_has_its_reason(sonde):
    reasons = {
        "cuda:::dram__bytes": "only perf_event and net",
        "amd64_k7::RETIRED_UOPS": "no such event",
        "perf::CPU-MIGRATIONS": "in the kernel",
    }
    flags = [*counting(*reasons), "--sample-overflow", SWITCHES]
    run = sonde.run_unharmed("echo", "ran", flags=flags, before=as_ordinary_user())

    for name, why in reasons.items():
        assert name in totals(run) or why in run.notes(name)[0]["why"]
    assert "interrupt" in run.notes("overflow sampling")[0]["why"]


def test_fail_on_error_stops_and_quiet_hides(sonde):
    flags = counting("cuda:::dram__bytes")
    failed = sonde.run("echo", "started", flags=flags, env=with_settings(PAPI_FAIL_ON_ERROR="on"))
    quiet = sonde.run("true", flags=flags, env=with_settings(PAPI_QUIET="on"))

    assert (failed.result.returncode, failed.result.stdout) == (2, "")
    assert "cannot count cuda:::dram__bytes" in failed.result.stderr
    assert not quiet.notes("CPU counter")


def test_the_hpc_preset_runs_where_papi_does_not_load(sonde, scratch):
    for line in succeed([need_file("/sbin/ldconfig"), "-p"]).splitlines():
        if line.split()[0].startswith(("libpapi.so", "libpfm.so")):
            (scratch / line.split()[0]).write_text("broken")
    env = {**os.environ, "LD_LIBRARY_PATH": str(scratch)}
    run = sonde.run("echo", "ran", flags=["--preset=trace-hpc"], env=env)

    assert (run.result.returncode, run.result.stdout) == (0, "ran\n")
    assert "cannot load PAPI" in run.notes("PAPI_TOT_INS, PAPI_TOT_CYC, PAPI_L3_TCM")[0]["why"]
    assert "cannot load PAPI" in execute([sonde.path, "doctor"], env=env).stdout


def test_papi_is_not_loaded_unless_an_event_is_asked_for(sonde):
    env = {**os.environ, "LD_DEBUG": "files"}

    assert "libpfm" in sonde.run("true", flags=counting(FAULTS), env=env).result.stderr
    plain = sonde.run("true", flags=counting("net:::lo:rx:byte"), env=env).result.stderr
    assert "libpfm" not in plain and "libpapi" not in plain
