"""MPI as its users meet it: from Fortran and Python, in real programs, and in jobs that die."""

import re
from array import array

import pytest
from mpis import EACH_MPI, MPICH, OPEN_MPI
from support import PROGRAMS, execute, need, need_file, query, ranks_of, succeed, wait_until
from test_call_tree import rows_by_path

STEPS = "mpi_users/steps.c"
MELT = "/usr/share/lammps/examples/melt/in.melt"
STARTS = pytest.mark.parametrize("is_outside", [False, True], ids=["in-mpirun", "round-mpirun"])


def launch(sonde, mpi, ranks, *command, is_outside=False):
    if is_outside:
        return sonde.run(*mpi.launcher(ranks), *command)
    return sonde.run(*command, before=mpi.launcher(ranks))


def traffic(run, ranks):
    """Calls and bytes of an average rank."""
    return {
        name: (row["calls"] / ranks, (row.get("bytes") or 0) / ranks)
        for name, row in run.regions.items()
        if name.startswith("MPI_")
    }


def check_one_result(run, ranks):
    assert run.result.returncode == 0, run.result.stderr
    assert run.result.stderr.count("files in") == 1
    assert ranks_of(run.report) == list(range(ranks))
    assert run.health["complete"]
    assert not run.notes("MPI")


@EACH_MPI
@pytest.mark.parametrize("binding", ["MPIF_H", "USE_MPI", "USE_MPI_F08"])
def test_fortran_calls_and_bytes_are_exact(sonde, build, scratch, mpi, binding):
    run = launch(sonde, mpi, 2, mpi.build(build, "mpi_users/ring.F90", f"-D{binding}"))

    check_one_result(run, 2)
    assert run.result.stdout == "3.0 1.0\n"
    assert (scratch / "ring.dat").read_bytes() == array("d", [1] * 5 + [2] * 5).tobytes()
    assert traffic(run, 2) == {
        "MPI_Init": (1, 0),
        "MPI_Comm_dup": (1, 0),
        "MPI_Send": (5, 5 * 80),
        "MPI_Recv": (5, 5 * 80),
        "MPI_Irecv": (3, 0),
        "MPI_Isend": (3, 3 * 160),
        "MPI_Waitall": (3, 3 * 160),
        "MPI_Recv_init": (1, 0),
        "MPI_Send_init": (1, 0),
        "MPI_Startall": (2, 2 * 240),
        "MPI_Waitany": (4, 2 * 240),
        "MPI_Request_free": (2, 0),
        "MPI_Allreduce": (1, 24 + 24),
        "MPI_Allgather": (1, 8 + 16),
        "MPI_File_open": (1, 0),
        "MPI_File_write_at": (1, 40),
        "MPI_File_close": (1, 0),
        "MPI_Comm_free": (1, 0),
        "MPI_Finalize": (1, 0),
    }


def test_mpi4py_calls_and_bytes_are_exact(sonde):
    need_file("/usr/lib/python3/dist-packages/mpi4py")
    run = launch(sonde, OPEN_MPI, 2, "/usr/bin/python3", PROGRAMS / "mpi_users/ring.py")

    check_one_result(run, 2)
    total, pickled = map(float, run.result.stdout.split())
    assert total == 3
    assert traffic(run, 2) == {
        "MPI_Init_thread": (1, 0),
        "MPI_Irecv": (5, 0),
        "MPI_Send": (5, 5 * 80),
        "MPI_Wait": (6, 5 * 80),
        "MPI_Allreduce": (1, 80 + 80),
        "MPI_Isend": (1, pickled),
        "MPI_Mprobe": (1, 0),
        "MPI_Mrecv": (1, pickled),
        "MPI_Ssend": (1, 0),
        "MPI_Barrier": (1, 0),
        "MPI_Finalize": (1, 0),
    }


def check_ring_of_four(run, trace):
    check_one_result(run, 4)
    assert run.result.stdout == "60\n"
    assert traffic(run, 4)["MPI_Sendrecv_replace"] == (10, 10 * (16 + 16))
    assert query(
        trace,
        "select count(distinct track_id), count(*) from slice where name = 'MPI_Sendrecv_replace'",
    ) == [[["4", "40"]]]


def test_the_hpc_preset_gives_one_result(sonde, build):
    run = sonde.new_run()
    sample = [sonde.prefix / "bin/rocprof-sys-sample", "--preset=trace-hpc", "-o", run.output]
    run.result = execute(
        [*OPEN_MPI.launcher(4), *sample, "--", OPEN_MPI.build(build, STEPS), "finishes"]
    )

    (trace,) = run.output.rglob("merged.proto")
    check_ring_of_four(run, trace)


@pytest.mark.parametrize(
    ("mpi", "is_outside"), [(OPEN_MPI, True), (MPICH, False)], ids=["round-openmpi", "in-mpich"]
)
def test_sonde_run_gives_one_result(sonde, build, mpi, is_outside):
    run = launch(sonde, mpi, 4, mpi.build(build, STEPS), "finishes", is_outside=is_outside)

    check_ring_of_four(run, run.trace)


def test_a_rewritten_binary_runs_under_mpirun(sonde, build, scratch):
    copy = scratch / "steps.inst"
    instrument = [sonde.path, "instrument", "-R", "^pass_token$", "-i", "0", "-o", copy]
    succeed([*instrument, "--", OPEN_MPI.build(build, STEPS)])
    run = launch(sonde, OPEN_MPI, 4, copy, "finishes")

    check_ring_of_four(run, run.trace)
    assert run.calls["pass_token"] == 40
    assert succeed([*OPEN_MPI.launcher(4), copy, "finishes"]) == "60\n"


def test_a_call_that_leaves_no_frame_is_below_its_caller(sonde, build):
    """MPICH's MPI_Waitany ends in a jump."""
    run = launch(sonde, MPICH, 2, MPICH.build(build, STEPS), "keeps_waiting")

    assert rows_by_path(run.report)["main/keeps_waiting/MPI_Waitany"]["calls"] == 2


@EACH_MPI
@STARTS
@pytest.mark.parametrize("ending", ["aborts", "is_killed"])
def test_a_job_that_dies_leaves_a_readable_run(sonde, build, mpi, is_outside, ending):
    program = mpi.build(build, STEPS)
    alone = execute([*mpi.launcher(2), program, ending])
    run = launch(sonde, mpi, 2, program, ending, is_outside=is_outside)

    assert run.result.returncode == alone.returncode != 0
    # Hydra kills the launchers too, and then the recorder outlasts it by a moment.
    wait_until(lambda: "still running, or" not in str(run.read_report()["health"]))
    assert ranks_of(run.report) == [0, 1]
    assert traffic(run, 2)["MPI_Sendrecv_replace"] == (10, 10 * (16 + 16))
    assert run.calls.get("MPI_Abort", 0) == (ending == "aborts")
    assert not run.health["complete"]


def test_lammps_gives_its_usual_results(sonde, scratch):
    (scratch / "in.melt").write_text(
        re.sub(r"\nrun\s+\d+", "\nrun 100", need_file(MELT).read_text())
    )
    command = [need("lmp"), "-in", "in.melt", "-log", "none"]
    alone = succeed([*OPEN_MPI.launcher(2), *command])
    run = launch(sonde, OPEN_MPI, 2, *command)

    def thermodynamics(output):
        return re.search(r"^Step.*?^Loop time", output, re.M | re.S)[0].splitlines()[1:-1]

    check_one_result(run, 2)
    assert len(thermodynamics(alone)) == 3
    assert thermodynamics(run.result.stdout) == thermodynamics(alone)
    # It receives all that it sends with MPI_Send by MPI_Irecv and MPI_Wait.
    assert run.calls["MPI_Send"] == run.calls["MPI_Irecv"] == run.calls["MPI_Wait"] > 200
    assert run.regions["MPI_Send"]["bytes"] == run.regions["MPI_Wait"]["bytes"] > 1e6
