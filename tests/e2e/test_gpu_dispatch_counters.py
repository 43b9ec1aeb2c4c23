"""Counters for each kernel, and SPM, against the stand-in for rocprofiler-sdk."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from support import ROOT, query

SCALE = "void scale<float>(float*, float)"
# In one unit of work. The kernel `scale` does one, and `reduce` three.
WAVES, HITS = 4_000_000, 3_000_000_000
SPM = ("--spm-beta-enabled", "--spm-events", "SQ_WAVES,TCC_HIT")
KERNELS_OF_GPU_0 = [SCALE, SCALE, SCALE, "reduce", SCALE, "reduce"]


@pytest.fixture
def count(sonde, standin_rocm, amd_machine):
    def run(mode, *flags, machine="MI300A", **variables):
        run = sonde.run(
            standin_rocm / "rocm_user", mode, flags=flags, env=amd_machine(machine, **variables)
        )
        assert (run.result.returncode, run.result.stdout) == (0, "done\n"), run.result.stderr
        return run

    return run


def select(run, statement):
    with closing(sqlite3.connect(run.export("--format", "rocpd"))) as database:
        return database.execute(statement).fetchall()


def by_dispatch(run, counter):
    """Each kernel in order, with its value or None."""
    return select(
        run,
        f"""select k.name, (select e.value from rocpd_pmc_event e
                            join rocpd_info_pmc p on p.id = e.pmc_id
                            where e.event_id = d.event_id and p.name = '{counter}')
            from kernels k join rocpd_kernel_dispatch d on d.id = k.id order by k.start""",
    )


def samples(run, counter):
    """The time and the value of each sample that is known."""
    return select(
        run,
        f"""select s.timestamp, e.value from rocpd_sample s
            join rocpd_pmc_event e on e.event_id = s.event_id
            join rocpd_info_pmc p on p.id = e.pmc_id where p.name = '{counter}' order by 1""",
    )


def sets_of(run):
    return {each["gpu"]: each for each in run.report["gpu"]["counter_sets"]}


def totals_of(counter_set):
    return {each["name"]: each["value"] for each in counter_set["counters"]}


def share(total, sample, of=10):
    return total * (2 * sample + 1) / of**2


def test_each_kernel_has_its_exact_counts(count):
    run = count("counted", "-G", "SQ_WAVES,VALUUtilization", machine="MI300X")

    # The kernels of the graph share one launch. The second GPU counts nothing.
    assert by_dispatch(run, "SQ_WAVES")[:6] == [
        (name, WAVES if name == SCALE else 3 * WAVES) for name in KERNELS_OF_GPU_0
    ]
    (scale,) = (each for each in run.report["gpu"]["kernels"] if each["name"] == SCALE)
    assert [(each["name"], each["value"], each["is_estimate"]) for each in scale["counters"]] == [
        ("SQ_WAVES", 4 * WAVES, False),
        ("VALUUtilization", pytest.approx(75), False),
    ]
    assert sets_of(run)[0]["serialises_kernels"]
    assert "one at a time" in run.result.stderr
    assert query(
        run.trace,
        "select cast(extract_arg(arg_set_id, 'debug.SQ_WAVES') as int) from slice"
        " where name = 'reduce' order by ts limit 2",
    ) == [[[str(3 * WAVES)]] * 2]


def test_thousands_of_kernels_lose_nothing(count):
    run = count("everything", "-G", "SQ_WAVES:device=0")

    assert totals_of(sets_of(run)[0]) == {"SQ_WAVES": (3000 + 4 * 3) * WAVES}
    assert (sets_of(run)[0]["lost_samples"], run.health["events_lost"]) == (0, 0)


def test_device_picks_the_gpu(count):
    run = count("counted", "-G", "SQ_WAVES:device=0,SQ_WAVES_SAVED:device=1")

    assert {gpu: totals_of(each) for gpu, each in sets_of(run).items()} == {
        0: {"SQ_WAVES": 10 * WAVES},
        1: {"SQ_WAVES_SAVED": 3 * 96},
    }


@pytest.mark.parametrize(("mode", "kernels"), [("pauses", [20]), ("forks", [7, 100, 100])])
def test_counts_follow_the_recorded_kernels(count, mode, kernels):
    sets = count(mode, "-G", "SQ_WAVES").report["gpu"]["counter_sets"]

    assert sorted((totals_of(each)["SQ_WAVES"], each["lost_samples"]) for each in sets) == [
        (number * WAVES, 0) for number in kernels
    ]


def test_counts_that_never_come_are_lost_and_not_zero(count):
    run = count("counted", "-G", "SQ_WAVES:device=0", STANDIN_FORGETS="2")

    assert [value for _, value in by_dispatch(run, "SQ_WAVES")[:3]] == [WAVES, None, WAVES]
    assert sets_of(run)[0]["lost_samples"] == 1


def test_tracing_goes_on_if_the_counters_are_taken(count):
    run = count("counted", "-G", "SQ_WAVES", STANDIN_COUNTERS_TAKEN="1")

    (note,) = run.notes("GPU counters for each kernel")
    assert "would not start counting" in note["why"]
    assert run.calls[SCALE] == 4


def test_spm_samples_lie_in_their_kernel_and_add_up(count):
    run = count("counted", *SPM, "--spm-sample-interval", "4096", ROCPROFILER_SPM_BETA_ENABLED="0")

    assert totals_of(sets_of(run)[0]) == {"SQ_WAVES": 10 * WAVES, "TCC_HIT": 10 * HITS}
    assert sets_of(run)[0]["interval_cycles"] == 4096
    assert sets_of(run)[0]["serialises_kernels"]
    assert "reboot" in run.result.stderr
    found = samples(run, "TCC_HIT")
    for name, start, end in select(run, "select name, start, end from kernels order by 2 limit 6"):
        inside = [value for time, value in found if start <= time < end]
        total = HITS if name == SCALE else 3 * HITS
        assert sum(inside) == total
        assert inside == pytest.approx([share(total, sample) for sample in range(10)], rel=1e-5)


@pytest.mark.parametrize(("first", "last"), [(3, 5), (8, 9)])
def test_samples_that_one_die_lost_are_counted(count, first, last):
    run = count("one_kernel", *SPM, STANDIN_LOSES_FROM=str(first), STANDIN_LOSES_TO=str(last))

    assert sets_of(run)[0]["lost_samples"] == last - first + 1
    assert [value for _, value in samples(run, "TCC_HIT")] == pytest.approx(
        [share(HITS, sample) for sample in range(10) if not first <= sample <= last], rel=1e-5
    )
    assert f"{last - first + 1} samples of GPU counters" in run.result.stderr


def test_kernel_with_no_sample_is_said(count):
    run = count("one_kernel", *SPM, STANDIN_SAMPLES="0")

    assert "before their first sample" in run.notes("SPM samples")[0]["why"]
    assert not samples(run, "TCC_HIT")


def test_interval_is_kept_within_the_range_of_the_gpu(count):
    run = count("one_kernel", *SPM, "--spm-sample-interval", "1000000")

    assert sets_of(run)[0]["interval_cycles"] == 65504
    assert "from 32 to 65504 cycles" in run.notes("every 1000000 cycles")[0]["why"]


def test_spm_is_off_without_the_beta_flag(count):
    run = count("one_kernel", *SPM[1:])

    assert "--spm-beta-enabled" in run.result.stderr
    assert not run.report["gpu"]["counter_sets"]
    assert run.calls[SCALE] == 1


def test_variable_of_the_sdk_stands_for_the_beta_flag(count):
    run = count("one_kernel", *SPM[1:], ROCPROFILER_SPM_BETA_ENABLED="1")

    assert (sets_of(run)[0]["samples"], sets_of(run)[0]["interval_cycles"]) == (10, 8192)


def test_one_program_has_one_way_of_counting(count):
    run = count("counted", "-G", "SQ_WAVES:device=0", *SPM[:2], "SQ_WAVES_SAVED:device=1")

    assert {gpu: totals_of(each) for gpu, each in sets_of(run).items()} == {
        0: {"SQ_WAVES": 10 * WAVES}
    }
    assert "SPM on another" in run.result.stderr


def test_sdk_with_no_spm_service(sonde, build, standin_rocm, amd_machine, scratch):
    standins, folder = ROOT / "tests" / "standins", scratch / "rocm"
    parts = [standins / f"rocm_{part}.c" for part in ("sdk", "counters", "device")]
    shutil.copytree(standin_rocm, folder)
    shutil.copy(build(*parts, "-shared", "-fPIC", name="old.so"), folder / "librocprofiler-sdk.so")

    run = sonde.run(
        folder / "rocm_user",
        "one_kernel",
        flags=SPM,
        env=amd_machine("MI300A", LD_LIBRARY_PATH=str(folder)),
    )

    assert "has no rocprofiler_spm_" in run.result.stderr
    assert "ROCm 7.14" in run.notes("SPM samples")[0]["fix"]
    assert not run.report["gpu"]["counter_sets"]
    assert run.calls[SCALE] == 1
