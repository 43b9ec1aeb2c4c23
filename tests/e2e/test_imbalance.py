"""A planted late rank or thread is blamed on its function, with the gain that the program timed."""

import os

import pytest
from mpis import MPICH, OPEN_MPI
from support import succeed

QUIET = ["--output-format", "none"]
NOBODY = -1
STEPS = 6


def findings(run, kind):
    return [finding for finding in run.report["findings"] if finding["kind"] == kind]


def printed(run):
    assert run.result.returncode == 0, run.result.stderr
    return [float(word) for word in run.result.stdout.split()]


def blamed(run, kind):
    first = findings(run, kind)[0]
    assert (first["subject"], os.path.basename(first["file"])) == ("refine", "steps.h")
    assert first["gain_s"] == pytest.approx(printed(run)[0], rel=0.2)
    return first


def run_threads(sonde, build, mode, late, compiler="gcc", **options):
    program = build("late/threads.c", "-fopenmp", compiler=compiler)
    environment = {**os.environ, "OMP_WAIT_POLICY": "passive"}
    return sonde.run(program, mode, late, flags=QUIET, env=environment, **options)


def run_ranks(sonde, build, mpi, mode, late):
    program = mpi.build(build, "late/ranks.c")
    return sonde.run(program, mode, late, flags=QUIET, before=mpi.launcher(2))


@pytest.mark.parametrize(
    ("mode", "late", "compiler", "call"),
    [
        ("openmp", 0, "gcc", "ompt_implicit_barrier threads.c:"),
        ("openmp", 2, "clang", "ompt_implicit_barrier threads.c:"),
        ("barrier", 0, "gcc", "pthread_barrier_wait"),
    ],
    ids=["libgomp", "libomp", "pthread"],
)
@pytest.mark.alone
def test_a_late_thread(sonde, build, mode, late, compiler, call):
    run = run_threads(sonde, build, mode, late, compiler)

    assert (
        f"thread {printed(run)[1]:.0f} late for {call}" in blamed(run, "thread_imbalance")["text"]
    )
    assert "set_up" not in [finding["subject"] for finding in run.report["findings"]]
    assert (run.report["ranks"], run.report["efficiency"]) == ([], None)


def test_a_team_on_one_cpu_gains_nothing_from_balance(sonde, build):
    cpu = min(os.sched_getaffinity(0))
    run = run_threads(sonde, build, "barrier", 0, before=["taskset", "-c", cpu])

    assert printed(run)[0] > 0.1
    assert not findings(run, "thread_imbalance")


@pytest.mark.parametrize(
    ("mpi", "mode", "late"),
    [(OPEN_MPI, "allreduce", 1), (MPICH, "halo", 0)],
    ids=["allreduce", "halo"],
)
@pytest.mark.alone
def test_a_late_rank(sonde, build, mpi, mode, late):
    run = run_ranks(sonde, build, mpi, mode, late)
    gain, *computing = printed(run)
    ranks, efficiency = run.report["ranks"], run.report["efficiency"]
    mean = sum(computing) / 2
    text = succeed([sonde.path, "report", run.output])

    assert blamed(run, "rank_imbalance")["ranks"] == [late]
    assert [rank["computing_s"] for rank in ranks] == pytest.approx(computing, abs=0.2 * gain)
    assert ranks[1 - late]["waiting_s"] > gain
    assert efficiency["load_balance"] == pytest.approx(mean / (mean + gain), rel=0.2)
    assert efficiency["parallel"] == pytest.approx(
        efficiency["load_balance"] * efficiency["communication"]
    )
    assert f"makes rank {late} late for MPI_" in text
    assert f"x communication {efficiency['communication']:.0%}" in text
    assert [tuple(pair.values()) for pair in run.report["traffic"]] == (
        [(1, 0, STEPS, STEPS * 800), (0, 1, STEPS, STEPS * 400)] if mode == "halo" else []
    )


@pytest.mark.alone
def test_even_work_gets_no_more_blame_than_the_machine_made_true(sonde, build):
    for kind, run in [
        ("thread_imbalance", run_threads(sonde, build, "openmp", NOBODY)),
        ("rank_imbalance", run_ranks(sonde, build, MPICH, "allreduce", NOBODY)),
    ]:
        assert sum(finding["gain_s"] for finding in findings(run, kind)) <= 1.2 * printed(run)[0]
