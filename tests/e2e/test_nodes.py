"""A job's nodes give one run. A node is a set of time, pid, IPC and UTS namespaces."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from mpis import EACH_MPI, MPICH, OPEN_MPI
from support import execute, finish, need, query, ranks_of, start, succeed, unavailable, wait_until

# As ssh would, it takes a host and then a command. The shell stays, as process 1.
NODE = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
host=$1; shift
exec unshare --map-root-user --pid --fork --kill-child --mount-proc --ipc --uts \\
    --time --monotonic "${host##*.}000" sh -c "hostname node${host##*.}; $*; exit"
"""
LAUNCHERS = {
    "slurm": "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID={rank} SLURM_NODEID={node}"
    " SLURM_STEP_NUM_TASKS={size} SLURM_STEP_TASKS_PER_NODE={local}",
    "torchrun": "TORCHELASTIC_RUN_ID=none MASTER_PORT=29500 RANK={rank} WORLD_SIZE={size}"
    " LOCAL_WORLD_SIZE={local}",
    "pmi": "PMI_KVSNAME=kvs_7_0 PMI_RANK={rank} PMI_SIZE={size} MPI_LOCALNRANKS={local}",
    "pmix": "PMIX_NAMESPACE=slurm.pmix.7.0 PMIX_RANK={rank} PMIX_SERVER_TMPDIR=/node{node}"
    " SLURM_STEP_NUM_TASKS={size} SLURM_STEP_TASKS_PER_NODE={local}",
}


@pytest.fixture
def node_script(scratch):
    path = scratch / "node"
    path.write_text(NODE)
    path.chmod(0o755)
    need("unshare")
    if execute([path, "1", "true"]).returncode:
        unavailable("this user may not create namespaces")
    return path


@pytest.fixture
def start_node(sonde, node_script):
    def start_one(run, node, program, nodes=2, local=1, launcher="slurm", tool="sonde run", **more):
        ranks = [
            LAUNCHERS[launcher].format(rank=rank, node=node, size=nodes * local, local=local)
            + f" {sonde.prefix}/bin/{tool} -o {run.output} -- {program} <&3 &"
            for rank in range(node * local, (node + 1) * local)
        ]
        return start(
            [node_script, more.pop("host", node + 1), "exec 3<&0;", *ranks, "wait"],
            stdin=subprocess.PIPE,
            **more,
        )

    return start_one


def start_waiting(start_node, run, node, **options):
    process = start_node(run, node, "sh -c 'echo ready; read line; true'", **options)
    assert process.stdout.readline() == "ready\n"
    return process


def cut_power(node):
    """The end of process 1 ends the rest at one stroke, so the recorder has no time to finish."""
    first = Path(f"/proc/{node.pid}/task/{node.pid}/children").read_text()
    os.kill(int(first), signal.SIGKILL)
    node.wait()


def summaries(*processes):
    return [finish(process).stderr.count("files in") for process in processes]


def commands_by_run(sonde, run):
    reports = [
        json.loads(execute([sonde.path, "report", folder, "--format", "json"]).stdout)
        for folder in run.output.glob("[!.]*")
    ]
    return sorted(
        sorted((process["rank"], process["command"][-1]) for process in report["processes"])
        for report in reports
    )


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_nodes_that_start_together_give_one_run(sonde, start_node, launcher):
    run = sonde.new_run()
    nodes = [start_node(run, n, "true", nodes=3, local=2, launcher=launcher) for n in range(3)]

    assert sum(summaries(*nodes)) == 1
    (folder,) = run.output.glob("[!.]*")
    assert {path.stem for path in folder.glob("*.sonde")} == {"node1", "node2", "node3"}
    assert (folder / "trace.pftrace").exists()
    assert (ranks_of(run.report), run.health["complete"]) == (list(range(6)), True)
    assert run.report["clocks"] == {"nodes": 3, "error_s": None, "early_s": 0}
    assert "clocks of 3 nodes: error unknown" in succeed([sonde.path, "report", run.output])


def test_the_last_node_writes_though_names_pids_and_times_of_day_mislead(sonde, start_node):
    run = sonde.new_run()
    early, late = (
        start_waiting(
            start_node, run, n, tool="rocprof-sys-run", host=1, env={**os.environ, "TZ": zone}
        )
        for n, zone in enumerate(["UTC0", "UTC5"])
    )

    assert summaries(late, early) == [0, 1]
    (folder,) = run.output.glob("[!.]*")
    assert {"merged.proto", "metadata-0.json", "metadata-1.json"} <= set(os.listdir(folder))
    assert ranks_of(run.report) == [0, 1]
    assert len({process["pid"] for process in run.report["processes"]}) == 1


def test_a_repeated_identity_starts_a_new_run(sonde, start_node):
    run = sonde.new_run()
    for word, hosts in [("a", (1, 2)), ("b", (2, 1)), ("c", (3, 4))]:
        nodes = [start_node(run, n, f"true {word}", host=host) for n, host in enumerate(hosts)]
        assert sum(summaries(*nodes)) == 1

    assert commands_by_run(sonde, run) == [[(0, word), (1, word)] for word in "abc"]


def test_jobs_that_lack_a_node_end_and_are_not_joined_later(sonde, start_node):
    """One job ends by itself, and the other is killed. Both wait their 3 s at the same time."""
    ended, killed = sonde.new_run(), sonde.new_run()
    lonely = start_node(ended, 1, "true old", nodes=4)
    doomed = start_waiting(start_node, killed, 0)
    cut_power(doomed)
    finish(doomed)
    later = [start_node(killed, n, "true new", host=n + 3) for n in range(2)]

    assert "ranks 0,2-3 (3 of 4)" in finish(lonely).stderr
    later += [start_node(ended, n, "true new") for n in range(2)]
    assert sum(summaries(*later)) == 2
    for run in ended, killed:
        runs = commands_by_run(sonde, run)
        assert len(runs) == 2 and [(0, "new"), (1, "new")] in runs


def test_a_dead_node_keeps_its_past_and_holds_nobody_up(sonde, build, start_node):
    run = sonde.new_run()
    alive, doomed = (start_node(run, n, f"{build('regions.c')} on_demand") for n in range(2))
    assert [node.stdout.readline() for node in (alive, doomed)] == ["ready\n"] * 2

    def ticks():
        return {row["name"]: row["calls"] for row in run.read_report()["regions"]}.get("tick")

    print(7, file=doomed.stdin, flush=True)
    wait_until(lambda: ticks() == 7)
    cut_power(doomed)
    assert summaries(doomed) == [0]
    print(100, file=alive.stdin, flush=True)

    assert summaries(alive) == [0]
    assert (alive.returncode, ticks(), ranks_of(run.report)) == (0, 107, [0, 1])
    assert run.notes("the end of the recording")
    next(run.output.glob("*/node2.sonde")).unlink()
    assert "rank 1 (1 of 2)" in succeed([sonde.path, "report", run.output])


def launcher_on_two_nodes(mpi, node_script):
    hosts = "127.0.0.2,127.0.0.3"
    if mpi is MPICH:
        options = f"-launcher ssh -launcher-exec {node_script} -hosts {hosts} -iface lo"
        options += " -genv UCX_TLS self,tcp -genv UCX_NET_DEVICES lo"
    else:
        options = f"--allow-run-as-root --bind-to none -H {hosts}"
        for name, value in {
            "plm_rsh_agent": node_script,
            "plm_rsh_no_tree_spawn": 1,
            "orte_leave_session_attached": 1,
            "pml": "ob1",
            "btl": "self,tcp",
            "btl_tcp_if_include": "lo",
            "oob_tcp_if_include": "lo",
            "mpi_yield_when_idle": 1,
        }.items():
            options += f" --mca {name} {value}"
    return [mpi.launcher(2)[0], *options.split(), "-n", "2"]


def calls_in_trace(run):
    """For each rank, the start and end of each exchange."""
    statement = """select ts, ts + dur from slice s join thread_track t on t.id = s.track_id
        join thread using (utid) join process p using (upid)
        where s.name = 'MPI_Sendrecv_replace' and p.name glob '*(rank {})' order by ts"""
    (trace,) = run.output.glob("*/trace.pftrace")
    tables = query(trace, statement.format(0), statement.format(1))
    return [[(int(start), int(end)) for start, end in table] for table in tables]


def shifts_from_true_time(rank, calls):
    """For each call, the least and the most by which the trace's clock can be ahead."""
    lines = Path(f"times-{rank}").read_text().splitlines()
    true_times = [map(int, line.split()) for line in lines]
    return [
        (end - after, start - before)
        for (start, end), (before, after) in zip(calls, true_times, strict=True)
    ]


@EACH_MPI
def test_a_real_job_on_nodes_with_wrong_clocks_has_one_timeline(sonde, build, node_script, mpi):
    wrong_clock = build("wrong_clock.c", "-shared", "-fPIC")
    script = f'[ "$(hostname)" = node3 ] && export LD_PRELOAD={wrong_clock}; exec "$@"'
    Path("rank").write_text(script)
    program = mpi.build(build, "job_ranks.c")
    launcher = [*launcher_on_two_nodes(mpi, node_script), "sh", "rank"]
    alone = succeed([*launcher, program])
    run = sonde.run(program, before=launcher)

    assert run.result.stdout == alone and "token" in alone
    assert (run.result.returncode, run.result.stderr.count("files in")) == (0, 1), run.result.stderr
    hosts = {row["rank"]: row["host"] for row in run.report["processes"]}
    assert hosts == {0: "node2", 1: "node3"}
    assert (run.calls["MPI_Sendrecv_replace"], run.health["complete"]) == (40, True)
    assert run.report["clocks"]["early_s"] == 0
    assert "clocks of 2 nodes are aligned by their messages, to within" in run.result.stderr

    calls = calls_in_trace(run)
    for (sent, received), (other_sent, other_received) in zip(*calls, strict=True):
        assert received >= other_sent and other_received >= sent
    error_ns = run.report["clocks"]["error_s"] * 1e9
    shifts = [shifts_from_true_time(rank, calls[rank]) for rank in range(2)]
    for (least, most), (other_least, other_most) in zip(*shifts, strict=True):
        assert max(least - other_most, other_least - most) <= error_ns

    report = [sonde.path, "report", run.output, "--format=json"]
    assert succeed([*mpi.launcher(2), *report]) == succeed(report)


@EACH_MPI
def test_ranks_inside_one_launch_have_their_numbers_and_files(sonde, scratch, mpi):
    tool = [sonde.prefix / "bin/rocprof-sys-run", "-o", "out/%rank%", "--rank-filter-output", "1-2"]
    variables = {**os.environ, "ROCPROFSYS_TIME_OUTPUT": "off"}
    result = execute([*tool, "--", *mpi.launcher(3), "true"], env=variables)
    run = sonde.new_run()
    run.output = scratch / "out/0"

    assert result.returncode == 0, result.stderr
    for row in run.report["processes"]:
        assert (row["rank"] is not None) == (row["command"] == ["true"])
    assert (ranks_of(run.report), run.health["complete"]) == ([0, 1, 2], True)
    for name in "perfetto-trace-{}.proto", "metadata-{}.json":
        assert set(scratch.glob("out/*/" + name.format("*"))) == {
            scratch / f"out/{rank}" / name.format(rank) for rank in (1, 2)
        }


def test_a_second_launch_keeps_the_files_of_each_rank(sonde, scratch):
    for _ in range(2):
        succeed([sonde.path, "run", "-o", "out/%rank%", "--", *MPICH.launcher(2), "true"])
    runs = os.listdir("out/0")

    assert len(runs) == 2
    assert set(scratch.glob("out/**/trace.pftrace")) == {
        scratch / f"out/{rank}/{run}/trace.pftrace" for rank in range(2) for run in runs
    }


@pytest.mark.parametrize(
    ("mpi", "fate", "is_outside"),
    [(OPEN_MPI, "kill", True), (OPEN_MPI, "abort", False), (MPICH, "kill", False)],
    ids=["openmpi-kill-outside", "openmpi-abort", "mpich-kill"],
)
def test_a_job_that_fails_leaves_a_readable_run(sonde, build, mpi, fate, is_outside):
    program = mpi.build(build, "job_ranks.c"), fate
    launcher = mpi.launcher(2)
    if mpi is OPEN_MPI:
        launcher += ["--mca", "odls_base_sigkill_timeout", "0"]
    alone = execute([*launcher, *program])
    run = sonde.run(*launcher, *program) if is_outside else sonde.run(*program, before=launcher)

    def finished_report():
        report = run.read_report()
        return "the end of the recording" not in str(report["health"]) and report

    report = wait_until(finished_report)
    assert run.result.returncode == alone.returncode != 0
    # What the launcher adds has process ids in it.
    assert run.result.stdout.startswith("2 ranks\n") and alone.stdout.startswith("2 ranks\n")
    assert ranks_of(report) == [0, 1]
    assert {row["name"]: row["calls"] for row in report["regions"]}["MPI_Sendrecv_replace"] == 40
