"""What the recorder polls: the choice of metrics, CPUs and network interfaces."""

import os

import pytest
from support import COUNTERS, execute, query
from test_rocpd import exported

pytest_plugins = ["timelines"]

MEMORY = {"Resident memory", "Virtual memory", "Peak memory"}
FAULTS = {"Page faults", "Major page faults"}
TIMES = {"User time", "Kernel time"}
SENT_BYTES = 1000 * 50000


def highest(run):
    return dict(exported(run)("select name, max(counter_value) from pmc_events group by 1"))


@pytest.fixture
def sysfs(scratch):
    for cpu in range(os.cpu_count()):
        folder = scratch / f"sys/devices/system/cpu/cpu{cpu}/cpufreq"
        folder.mkdir(parents=True)
        (folder / "scaling_cur_freq").write_text(f"{2000 + cpu}000\n")
    return str(scratch / "sys")


@pytest.mark.parametrize(
    "variables, names",
    [
        ({"CPU_METRICS": "none"}, set()),
        ({"CPU_METRICS": "memory,frequency"}, MEMORY | {"CPU frequency"}),
        ({"CPU_METRICS": "cpu_time,ctx_switches"}, TIMES | {"Context switches"}),
        ({"CPU_METRICS": "page_faults,page_rss"}, FAULTS | {"Resident memory"}),
        ({"CPU_METRICS": "virt_mem,user_time,load"}, {"Virtual memory", "User time", "CPU use"}),
        ({"CPU_METRICS": "peak_rss,kernel_time"}, {"Peak memory", "Kernel time"}),
        ({"ENABLE_CATEGORIES": "process_page_fault,process_memory_hwm"}, FAULTS | {"Peak memory"}),
        (
            {"CPU_METRICS": "cpu_time", "DISABLE_CATEGORIES": "process_user_cpu_time"},
            {"Kernel time"},
        ),
        ({"DISABLE_CATEGORIES": "process_sampling", "SAMPLING_CPUS": "all"}, set()),
    ],
)
def test_only_the_chosen_metrics_are_polled(sonde, sysfs, variables, names):
    environment = {f"SONDE_{name}": value for name, value in variables.items()}
    run = sonde.run("sleep", "0.3", env={**os.environ, "SONDE_SYSFS_ROOT": sysfs, **environment})

    assert set(highest(run)) == names
    assert run.health["unavailable"] == []


def test_times_and_peak_memory_rise_to_their_totals(sonde, timeline):
    run = sonde.run(timeline, "annotated", flags=["--process-freq", "100"])
    (process,) = run.report["processes"]
    rows = exported(run)

    for name, total in [
        ("User time", process["user_s"] * 1e9),
        ("Kernel time", process["system_s"] * 1e9),
        ("Peak memory", process["peak_memory_bytes"]),
    ]:
        values = rows(f"select counter_value from pmc_events where name = '{name}' order by start")
        assert len(values) > 1
        assert values == sorted(values)
        assert values[-1][0] == pytest.approx(total, abs=1000)


def test_chosen_cpus_get_a_frequency_and_a_load(traced, timeline, sysfs):
    cpu = max(os.sched_getaffinity(0))
    trace, _ = traced(
        *["taskset", "-c", cpu, timeline, "changes_stacks"],
        tool="run",
        ROCPROFSYS_SAMPLING_CPUS=str(cpu),
        ROCPROFSYS_SYSFS_ROOT=sysfs,
    )
    ((frequency, load),) = query(
        trace, f"select name, max(value) from {COUNTERS} group by 1 order by 1"
    )

    assert frequency == [f"CPU Frequency [{cpu}] (S)", str(2000 + cpu)]
    assert load[0] == f"CPU Load [{cpu}] (S)"
    assert 90 <= float(load[1]) <= 100


def test_without_cpufreq_a_frequency_comes_from_cpuinfo_and_absent_cpus_are_noted(sonde):
    flags = ["--cpus", "0,60000", "--cpu-metrics", "frequency", "--sysfs-root", "/nonexistent"]
    run = sonde.run("true", flags=flags)
    ((name, megahertz),) = highest(run).items()

    assert name == "CPU frequency [0]"
    assert 100 < megahertz < 10000
    assert [note["what"] for note in run.health["unavailable"]] == [
        "metrics of some CPUs in SAMPLING_CPUS"
    ]


def loopback_bytes():
    with open("/proc/net/dev") as lines:
        return next(int(line.split(":")[1].split()[0]) for line in lines if " lo:" in line)


def test_traffic_on_an_interface_is_counted(sonde, timeline):
    before = loopback_bytes()
    flags = ["--network-interface", "lo", "--process-metrics=off"]
    run = sonde.run(timeline, "sends_on_loopback", flags=flags)
    whole_machine = loopback_bytes() - before
    most = highest(run)

    assert len(most) == 8
    for way in ("receive", "transmit"):
        assert SENT_BYTES < most[f"lo {way} bytes"] <= whole_machine
        assert most[f"lo {way} packets"] >= 1000


def test_network_counters_have_the_names_that_papi_gives_them(traced, timeline):
    trace, _ = traced(
        timeline,
        "sends_on_loopback",
        tool="run",
        ROCPROFSYS_PAPI_EVENTS="net:::lo:rx:byte net:::lo:tx:packets net:::lo:rx:bytes",
    )

    assert query(
        trace, f"select name, max(value) > {SENT_BYTES} from {COUNTERS} group by 1 order by 1"
    ) == [[["Thread lo receive byte [0] (S)", "1"], ["Thread lo transmit packet [0] (S)", "0"]]]


@pytest.mark.parametrize(
    "flag, advice",
    [
        ("--network-interface=loo", "no network interface 'loo' (did you mean lo?)"),
        ("--papi-events=net:::loo:rx:byte", "no network interface 'loo' (did you mean lo?)"),
        ("--papi-events=net:::lo:rx:bites", "counter 'rx:bites' (did you mean rx:bytes?)"),
        ("--papi-events=net:::lo", "as in net:::lo:rx:byte"),
    ],
)
def test_an_unknown_interface_or_counter_is_refused_first(sonde, flag, advice):
    result = execute([sonde.path, "run", flag, "--", "echo", "ran"])

    assert (result.returncode, result.stdout) == (2, "")
    assert advice in result.stderr
