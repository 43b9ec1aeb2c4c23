"""Exchanges in Perfetto's trace, rocpd and timemory's files. exchange_ring.c has the answers."""

import json
import sqlite3
from contextlib import closing

import pytest
from mpis import EACH_MPI, MPICH
from support import ARROWS, COUNTERS, Sonde, query, succeed
from test_nodes import launcher_on_two_nodes, node_script  # noqa: F401

RANK_OF = """(select cast(substr(p.name, instr(p.name, 'rank ') + 5) as int) from thread_track k
    join thread using (utid) join process p using (upid) where k.id = {0}.track_id)"""
MESSAGES = f"""select {RANK_OF.format("a")}, {RANK_OF.format("b")},
    (select name from slice where id = a.parent_id),
    (select name from slice where id = b.parent_id),
    extract_arg(a.arg_set_id, 'debug.communicator'), extract_arg(a.arg_set_id, 'debug.tag'),
    count(*), sum(extract_arg(b.arg_set_id, 'debug.bytes'))
    from {ARROWS} where a.ts <= b.ts group by 1, 2, 3, 4, 5, 6 order by 8"""
RING = [
    ["0", "2", "start all", "wait for two", "world", "5", "1", "100"],
    ["0", "1", "start all", "both", "world", "6", "1", "200"],
    ["0", "1", "start all", "receive", "0xabc", "5", "1", "300"],
    ["1", "2", "both", "wait for two", "world", "5", "1", "400"],
    ["0", "1", "start", "wait for all", "world", "5", "5000", "40000"],
]
MARKS = "select name, count(*) from slice where category = 'message' group by 1 order by 1"
TOTALS = f"""select p.name, t.name, cast(max(value) as int)
    from {COUNTERS} join process p using (upid)
    where t.name glob 'MPI *' group by 1, 2 order by 1, 2"""


def arguments_of(name):
    return f"""select substr(key, 7), display_value from slice join args using (arg_set_id)
        where name = '{name}' and key glob 'debug.*'"""


def totals(received, sent):
    rows = [(0, sent, 40600), (1, received, 40500), (1, sent, 400)]
    rows += [(2, received, 530), (2, sent, 10)]
    return [[f"exchange_ring (rank {rank})", name, str(total)] for rank, name, total in rows]


def in_turn(build, *ranks):
    return ["sh", "-c", "; ".join(f"{build('exchange_ring.c')} {rank}" for rank in ranks)]


@pytest.fixture(scope="module")
def ring(prefix, build, tmp_path_factory):
    run = Sonde(prefix, tmp_path_factory.mktemp("ring")).run(*in_turn(build, 0, 1, 2))
    assert run.result.returncode == 0, run.result.stderr
    return run


def test_each_message_has_an_arrow_and_each_call_its_arguments(ring):
    messages, misplaced, counters, polls, clocks, *calls = query(
        ring.trace,
        MESSAGES,
        """select m.id from slice m join slice c on c.id = m.parent_id where m.category = 'message'
        and m.ts != iif(m.name = 'message sent', c.ts, c.ts + c.dur)""",
        TOTALS,
        "select extract_arg(arg_set_id, 'debug.calls') from slice where name = 'test'",
        "select name from metadata where name glob '*sonde_clock*'",
        *map(arguments_of, ["receive", "wait for all", "gather"]),
    )

    assert messages == RING
    assert counters == totals("MPI bytes received", "MPI bytes sent")
    assert (misplaced, polls, clocks) == ([], [["500"]], [])
    assert [dict(call) for call in calls] == [
        {"peer": "0", "tag": "5", "bytes": "300", "communicator": "0xabc"},
        {"exchanges": "5000", "bytes": "40000"},
        {"root": "2", "bytes": "40", "sent_bytes": "10", "received_bytes": "30"}
        | {"communicator": "world", "collective": "7"},
    ]


def test_a_selection_keeps_the_arrows_that_lie_within_it(ring):
    with closing(sqlite3.connect(ring.export("--format", "rocpd"))) as database:
        middle = dict(
            database.execute(
                """select name, ((start + "end") / 2 - (select value from rocpd_metadata
                where tag = 'sonde_start_ns')) / 1e9 from regions"""
            )
        )
    window = ["--from", f"{middle['start all']:.9f}", "--to", f"{middle['wait for all']:.9f}"]

    assert query(ring.export("--ranks", "1,2"), MESSAGES) == [[RING[3]]]
    assert query(ring.export(*window), MESSAGES, MARKS) == [[], [["message received", "1"]]]


def test_rocpd_joins_the_ends_of_messages(ring):
    with closing(sqlite3.connect(ring.export("--format", "rocpd"))) as database:
        database.execute("create temp table m as select * from samples where category = 'message'")
        database.execute("create temp table r as select * from regions")
        pairs = database.execute(
            """select s.name, t.name, count(*) from m a join m b using (corr_id)
            join r s on s.stack_id = a.parent_stack_id join r t on t.stack_id = b.parent_stack_id
            where a.name = 'message sent' and b.name = 'message received' group by 1, 2"""
        ).fetchall()
        arguments = database.execute(
            "select a.name, value from region_args a join r using (id) where r.name = 'receive'"
        ).fetchall()
        highest = database.execute(
            """select counter_name, max(counter_value) from pmc_events
            where category = 'comm_data' group by 1"""
        ).fetchall()

    assert sorted(pairs) == sorted((row[2], row[3], int(row[6])) for row in RING)
    assert dict(arguments) == {"peer": "0", "tag": "5", "bytes": "300", "communicator": "0xabc"}
    assert dict(highest) == {"MPI bytes received": 40500, "MPI bytes sent": 40600}


def test_ranks_are_in_order_and_no_arrow_points_back_in_time(sonde, build):
    run = sonde.run(*in_turn(build, 2, 1))

    assert query(
        run.trace,
        "select name from process where name glob '*rank*' order by upid",
        "select id from flow",
    ) == [[["exchange_ring (rank 1)"], ["exchange_ring (rank 2)"]], []]


@EACH_MPI
def test_a_real_job_has_an_arrow_for_each_message(sonde, build, mpi):
    run = sonde.run(mpi.build(build, "mpi/neighbours.c"), before=mpi.launcher(3))
    (messages,) = query(run.trace, MESSAGES)

    assert sorted(messages) == sorted(
        [str(rank), str((rank + tag) % 3), call, "MPI_Waitall", "MPI_COMM_WORLD", str(tag)]
        + ["10", total]
        for rank in range(3)
        for call, tag, total in [("MPI_Isend", 1, "120"), ("MPI_Send", 2, "40")]
    )


def test_arrows_cross_nodes_and_the_error_is_stated(sonde, build, node_script):  # noqa: F811
    program = MPICH.build(build, "mpi/neighbours.c")
    run = sonde.run(program, before=launcher_on_two_nodes(MPICH, node_script))
    error_ns = round(run.report["clocks"]["error_s"] * 1e9)
    arrows, facts = query(
        run.export(),
        "select count(*) from flow",
        "select name, int_value from metadata where name glob '*sonde*'",
    )
    with closing(sqlite3.connect(run.export("--format", "rocpd"))) as database:
        stored = dict(database.execute("select tag, value from rocpd_metadata"))

    assert arrows == [["40"]]
    assert dict(facts) == {"cr-sonde_clock_nodes": "2", "cr-sonde_clock_error_ns": str(error_ns)}
    assert int(stored["sonde_clock_error_ns"]) == error_ns


def traffic_by_rank(folder):
    files = [json.loads(path.read_text()) for path in folder.rglob("comm_data*.json")]
    rows = [file["timemory"]["comm_data"]["ranks"][0]["graph"] for file in files]
    return sorted(
        [
            (row["prefix"].rpartition("> ")[2], row["entry"]["laps"], row["entry"]["value"])
            for row in graph
        ]
        for graph in rows
    )


@pytest.mark.parametrize("trace", ["on", "off"])
def test_the_rocprof_sys_commands_write_their_counters_and_comm_data(sonde, build, trace):
    output = sonde.scratch / "output"
    flags = ["-o", output, "--profile", f"--trace={trace}"]
    succeed([sonde.prefix / "bin/rocprof-sys-run", *flags, "--", *in_turn(build, 0, 1, 2)])

    assert traffic_by_rank(output)[1:] == [
        [("start", 5000, 40000), ("|_start/dst=1", 5000, 40000), ("start all", 3, 600)]
        + [("|_start all/dst=2", 1, 100), ("|_start all/dst=1", 2, 500)],
        [("wait for two", 2, 500), ("|_wait for two/src=1", 1, 400)]
        + [("|_wait for two/src=0", 1, 100), ("gather", 1, 40), ("|_gather/root=2", 1, 40)],
    ]
    if trace == "on":
        joined = sonde.scratch / "joined.proto"
        joined.write_bytes(b"".join(p.read_bytes() for p in output.rglob("perfetto-trace*.proto")))
        assert query(joined, MESSAGES, TOTALS) == [RING, totals("MPI Comm Recv", "MPI Comm Send")]
