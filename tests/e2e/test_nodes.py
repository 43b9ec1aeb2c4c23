"""A job's nodes give one run. A node is a set of time, pid, IPC and UTS namespaces."""

import json
import os
import signal
import subprocess

import pytest
from mpis import EACH_MPI, MPICH
from support import execute, finish, need, start, succeed, unavailable, wait_until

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


def summaries(*processes):
    return [finish(process).stderr.count("files in") for process in processes]


def ranks_of(report):
    return sorted(row["rank"] for row in report["processes"] if row["rank"] is not None)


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
    os.killpg(doomed.pid, signal.SIGKILL)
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
    os.killpg(doomed.pid, signal.SIGKILL)
    assert summaries(doomed) == [0]
    print(100, file=alive.stdin, flush=True)

    assert summaries(alive) == [0]
    assert (alive.returncode, ticks(), ranks_of(run.report)) == (0, 107, [0, 1])
    assert run.notes("the end of the recording")
    next(run.output.glob("*/node2.sonde")).unlink()
    assert "rank 1 (1 of 2)" in succeed([sonde.path, "report", run.output])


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
