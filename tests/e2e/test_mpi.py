"""MPI calls from C, under both ABIs. traffic.c makes the calls that are added up here."""

from mpis import EACH_MPI, MPICH

INT = 4
# Calls and bytes of all three ranks. Bytes are those sent plus those received.
TRAFFIC = {
    "Init_thread": (3, 0),
    "Finalize": (3, 0),
    "Barrier": (9, 0),
    "Send": (11, 250 * INT),
    "Ssend": (1, 30 * INT),
    "Recv": (12, 280 * INT),
    "Sendrecv": (3, 3 * 4 * INT),
    "Irecv": (63, 0),
    "Isend": (60, 3 * 210 * INT),
    "Waitall": (3, 3 * 210 * INT),
    "Recv_init": (3, 0),
    "Send_init": (3, 0),
    "Startall": (9, 9 * 4 * INT),
    "Waitany": (18, 9 * 4 * INT),
    "Request_free": (6, 0),
    "Cancel": (3, 0),
    "Wait": (9, 0),
    "Issend": (3, 3 * 6 * INT),
    "Mprobe": (3, 0),
    "Mrecv": (3, 3 * 6 * INT),
    "Bcast": (3, 3 * 10 * INT),
    "Reduce": (3, 4 * 5 * INT),
    "Allreduce": (3, 6 * 3 * INT),
    "Gather": (3, 2 * 6 * INT),
    "Scatterv": (3, 2 * 6 * INT),
    "Allgatherv": (3, (6 + 3 * 6) * INT),
    "Alltoall": (3, 6 * 12 * INT),
    "Iallreduce": (3, 6 * 7 * INT),
    "Comm_split": (3, 0),
    "Sendrecv_replace": (2, 4 * 11 * INT),
    "Cart_create": (3, 0),
    "Neighbor_alltoall": (3, 2 * 4 * 5 * INT),
    "Comm_free": (6, 0),
    "Win_allocate": (3, 0),
    "Win_fence": (6, 0),
    "Put": (3, 3 * 8 * INT),
    "Get": (3, 3 * 9 * INT),
    "Accumulate": (3, 3 * 2 * INT),
    "Fetch_and_op": (3, 3 * INT),
    "Win_free": (3, 0),
    "File_open": (3, 0),
    "File_write_at_all": (3, 3 * 100 * INT),
    "File_sync": (3, 0),
    "File_read_at": (3, 3 * 100 * INT),
    "File_close": (3, 0),
    "Bsend": (6, 0),
}
# Messages and ints. Each rank gives the next 27 and 247, beside what only some pairs have.
PAIRS = {
    (0, 0): (2, 3),
    (0, 1): (27 + 11, 247 + 251),
    (0, 2): (3, 42),
    (1, 0): (1, 2),
    (1, 2): (27, 247),
    (2, 0): (27 + 2, 247 + 13),
}
PARTS = "blocking nonblocking collectives communicators one_sided files mistakes".split()


def totals(run):
    return {
        region["name"].removeprefix("MPI_"): (region["calls"], region["bytes"] or 0)
        for region in run.report["regions"]
        if region["category"] == "mpi"
    }


def traffic(sonde, build, mpi, ranks, *parts, flags=()):
    # To yield the CPU in each poll would take long on a busy machine.
    options = ["env", "OMPI_MCA_mpi_yield_when_idle=0"] if ranks == 1 else []
    program = mpi.build(build, "mpi/traffic.c")
    run = sonde.run(*mpi.launcher(ranks), *options, program, *parts, flags=["-v", "-1", *flags])
    assert (run.result.returncode, run.result.stderr) == (0, "")
    return run


@EACH_MPI
def test_calls_and_bytes_are_exact(sonde, build, mpi):
    run = traffic(sonde, build, mpi, 3, *PARTS)

    assert totals(run) == TRAFFIC
    assert {
        (pair["from"], pair["to"]): (pair["messages"], pair["bytes"] / INT)
        for pair in run.report["traffic"]
    } == PAIRS
    assert run.health["complete"]
    assert not run.notes("MPI")


@EACH_MPI
def test_threads_and_polls_are_counted(sonde, build, mpi):
    run = traffic(sonde, build, mpi, 1, "threads", "polls")

    assert totals(run) == {
        "Init_thread": (1, 0),
        "Irecv": (1001, 0),
        "Isend": (1000, 1000 * INT),
        "Waitall": (1000, 1000 * INT),
        "Send": (1, 5 * INT),
        "Test": (int(run.result.stdout), 5 * INT),
        "Finalize": (1, 0),
    }


def test_polls_do_not_flood_the_trace(sonde, build):
    run = traffic(sonde, build, MPICH, 1, "polls")

    assert run.calls["MPI_Test"] > 20000
    assert run.trace.stat().st_size < 20000


def test_a_persistent_collective_has_bytes_at_each_start(sonde, build):
    run = traffic(sonde, build, MPICH, 3, "persistent_collectives")

    assert totals(run) == {
        "Init_thread": (3, 0),
        "Allreduce_init": (3, 0),
        "Gather_init": (3, 0),
        "Barrier_init": (3, 0),
        "Start": (6, 2 * 6 * 3 * INT),
        "Startall": (6, 2 * 6 * 5 * INT),
        "Waitall": (6, 0),
        "Request_free": (9, 0),
        "Finalize": (3, 0),
    }
    assert not run.notes("MPI")


def test_what_is_not_followed_has_a_note(sonde, build):
    run = traffic(sonde, build, MPICH, 1, "gaps")
    failed, unfollowed = sorted(note["why"] for note in run.notes("MPI"))[::-1]

    assert "returned an error" in failed
    assert "partitioned messages" in unfollowed
    assert totals(run)["Bcast_c"] == (1, 3 * INT)


def test_tracing_can_be_turned_off(sonde, build):
    assert totals(traffic(sonde, build, MPICH, 1, "polls", flags=["--use-mpip=false"])) == {}


def test_a_program_without_mpi_finds_none(sonde, build):
    assert sonde.run_unharmed(build("mpi/without.c", "-ldl")).result.stdout == "0 0\n"
