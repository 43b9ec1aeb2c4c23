"""Launchers of one job share a recorder, and signals reach the program exactly once."""

import os
import signal
import subprocess
import time

import pytest
from support import MPIRUN, child_named, execute, finish, need, query, start

RANK_VARIABLES = {
    "slurm": lambda rank: {
        "SLURM_JOB_ID": os.getpid(),
        "SLURM_STEP_ID": 0,
        "SLURM_PROCID": rank,
        "SLURM_NODEID": 2,
        "SLURM_STEP_TASKS_PER_NODE": "1(x2),3,5",
    },
    "torchrun": lambda rank: {
        "TORCHELASTIC_RUN_ID": os.getpid(),
        "RANK": rank,
        "LOCAL_RANK": rank,
        "LOCAL_WORLD_SIZE": 3,
    },
    "mpich": lambda rank: {"PMI_RANK": rank, "PMI_KVSNAME": os.getpid(), "MPI_LOCALNRANKS": 3},
}


def test_ranks_under_mpirun_give_one_run_and_one_summary(sonde, build):
    need("mpirun")
    run = sonde.run(build("regions.c"), "known", before=[*MPIRUN, "-n", "4"])

    assert run.result.returncode == 0, run.result.stderr
    assert run.result.stderr.count("files in") == 1
    assert run.recording.exists()
    assert sorted(process["rank"] for process in run.report["processes"]) == [0, 1, 2, 3]
    assert (run.calls["step"], run.health["complete"]) == (800, True)
    assert query(
        run.export("--ranks", "1,3"),
        "select name from process where pid > 0 order by 1",
        "select count(*) from slice where name = 'step'",
    ) == [[["regions (rank 1)"], ["regions (rank 3)"]], [["400"]]]


def test_programs_that_a_job_runs_in_turn_are_separate_runs(sonde, scratch):
    need("mpirun")
    script = """cd rank$OMPI_COMM_WORLD_RANK
        "$0" run -- sleep 0.$((OMPI_COMM_WORLD_RANK * 4 + 1))
        "$0" run -- true"""
    for rank in range(2):
        (scratch / f"rank{rank}").mkdir()
    result = execute([*MPIRUN, "-n", "2", "sh", "-c", script, sonde.path])

    assert result.stderr.count("files in") == result.stderr.count(" 2 processes") == 2
    assert len(list(scratch.glob("rank*/sonde-output/*/trace.pftrace"))) == 2


def start_rank(sonde, run, variables, *command):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    return start(
        [sonde.path, "run", "-o", run.output, "--", *command],
        env=environment,
        stdin=subprocess.PIPE,
    )


@pytest.mark.parametrize("launcher", RANK_VARIABLES)
def test_a_rank_that_ends_before_the_next_starts_is_in_the_same_run(sonde, launcher):
    run, ranks = sonde.new_run(), []
    for rank in range(3):
        ranks.append(
            start_rank(sonde, run, RANK_VARIABLES[launcher](rank), "sh", "-c", f"exit {rank}")
        )
        time.sleep(0.1)
    results = [finish(rank) for rank in ranks]

    assert [result.returncode for result in results] == [0, 1, 2]
    assert sum("files in" in result.stderr for result in results) == 1
    assert sorted(process["rank"] for process in run.report["processes"]) == [0, 1, 2]
    assert run.report["exit"]["code"] in (1, 2)
    assert not run.notes("some ranks")


def test_ranks_that_never_came_and_settings_that_differ_are_mentioned(sonde):
    run = sonde.new_run()
    ranks = [
        start_rank(
            sonde, run, {**RANK_VARIABLES["mpich"](rank), "SONDE_SAMPLING_FREQ": 100 + rank}, "true"
        )
        for rank in range(2)
    ]
    for rank in ranks:
        finish(rank)

    assert run.notes("some ranks")
    assert run.notes("the settings of some launchers")


@pytest.mark.alone
def test_the_recorder_outlives_the_launcher_that_started_it(sonde, build):
    run, ranks = sonde.new_run(), []
    for _ in range(2):
        ranks.append(
            start_rank(sonde, run, {"SONDE_JOB_ID": os.getpid()}, build("regions.c"), "on_demand")
        )
        assert ranks[-1].stdout.readline() == "ready\n"
    os.killpg(ranks[0].pid, signal.SIGKILL)
    finish(ranks[0])
    print(5, file=ranks[1].stdin, flush=True)

    assert "files in" in finish(ranks[1]).stderr
    assert run.calls["tick"] == 5


def test_runs_that_start_together_never_overwrite_each_other(sonde):
    run = sonde.new_run()
    for process in [start_rank(sonde, run, {}, "sh", "-c", f"exit {i}") for i in range(8)]:
        finish(process)

    reports = [execute([sonde.path, "report", folder]).stdout for folder in run.output.iterdir()]
    assert sorted(report.split("\n")[0] for report in reports) == [
        f"sonde: sh -c 'exit {i}'" for i in range(8)
    ]


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["launcher", "group"])
def test_a_signal_reaches_the_program_once(sonde, build, send):
    _, process = sonde.start(build("signals.c"), "counts_signals")
    assert process.stdout.readline() == "ready\n"
    for number in [
        signal.SIGINT,
        signal.SIGTERM,
        signal.SIGHUP,
        signal.SIGRTMIN + 1,
        signal.SIGUSR2,
    ]:
        send(process.pid, number)
        time.sleep(0.2)
    result = finish(process)

    assert (result.returncode, result.stdout) == (0, "1 1 1 1 ")
    assert "files in" in result.stderr


@pytest.mark.parametrize("continued", ["group", "program"])
def test_the_launcher_stops_and_continues_with_its_program(sonde, continued):
    _, process = sonde.start("sh", "-c", "kill -STOP $$; echo again")
    _, status = os.waitpid(process.pid, os.WUNTRACED)
    assert os.WIFSTOPPED(status)
    os.kill(
        -process.pid if continued == "group" else child_named(process.pid, "sh"), signal.SIGCONT
    )

    assert finish(process).stdout == "again\n"


def test_a_reader_sees_the_end_of_output_when_the_program_closes_it(sonde):
    _, process = sonde.start("sh", "-c", "echo last; exec >&-; read line", stdin=subprocess.PIPE)

    assert process.stdout.read() == "last\n"
    assert process.poll() is None
    process.stdin.close()
    process.wait(timeout=30)
