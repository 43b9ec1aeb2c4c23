"""Under mpirun, the processes of `sonde report` share the files and print what one would."""

import json
import os
import re
import shutil
import statistics
import struct
from pathlib import Path

import pytest
from mpis import EACH_MPI, MPICH, OPEN_MPI
from support import BUILD, ROOT, execute, need, need_file, succeed

WRITER = BUILD / "tests/unit/write_ranks_run"
BLOCK_HEADER_SIZE = 40
ALONE = "sonde: one process made this report, because "


def generate(ranks, on_node, steps, *words):
    succeed([need_file(WRITER), "run", ranks, on_node, steps, *words])
    return Path("run")


def same_report(sonde, launcher, *words, stderr=""):
    command = [sonde.path, "report", *words]
    alone, shared = succeed(command), execute([*launcher, *command])

    assert (shared.returncode, shared.stderr) == (0, stderr)
    assert shared.stdout == alone
    return alone


def same_json(sonde, launcher, run, **options):
    return json.loads(same_report(sonde, launcher, run, "--format=json", **options))


@EACH_MPI
@pytest.mark.parametrize("size", [2, 3])
def test_a_shared_report_has_the_known_answers(sonde, mpi, size):
    ranks, steps = 100, 70
    report = same_json(sonde, mpi.launcher(size), generate(ranks, 8, steps, "gpu"))
    regions = {region["name"]: region for region in report["regions"]}
    solves = [1e-3 + 1e-6 * ((7 * r + 13 * s) % 64) for r in range(ranks) for s in range(steps)]

    assert report["health"]["complete"]
    assert report["health"]["samples"] == (ranks + 1) * steps
    assert regions["MPI_Allreduce"]["calls"] == ranks * steps
    assert regions["refine"]["total_s"] == pytest.approx(steps * 5e-4)
    assert regions["solve"]["total_s"] == pytest.approx(sum(solves))
    assert regions["solve"]["stddev_s"] == pytest.approx(statistics.pstdev(solves), abs=1e-9)
    assert [(row["kind"], row["subject"], row["ranks"]) for row in report["findings"][:2]] == [
        ("gpu_idle", "solve_cells", []),
        ("rank_imbalance", "refine_mesh", [66]),
    ]
    assert report["findings"][1]["gain_s"] == pytest.approx(steps * 5e-4, rel=0.05)
    assert [(row["messages"], row["bytes"]) for row in report["traffic"]] == ranks * [
        (steps, steps * 1024)
    ]


@pytest.mark.parametrize("kind", ["gpu", "gpu folded", "gpu one-host"])
def test_text_and_json_are_the_same(sonde, kind):
    run = generate(50, 4, 20, *kind.split())

    assert "stencil" in same_report(sonde, MPICH.launcher(2), run)
    same_json(sonde, MPICH.launcher(3), run)


def test_more_processes_than_files_and_an_output_file(sonde):
    run = generate(6, 3, 5)

    assert not succeed([*OPEN_MPI.launcher(5), sonde.path, "report", run, "-o", "report.txt"])
    assert Path("report.txt").read_text() == succeed([sonde.path, "report", run])


@pytest.mark.parametrize("flags", [[], ["--keep-timeline=false"]], ids=["timeline", "folded"])
def test_real_recordings_give_the_same(sonde, build, flags):
    standins = ROOT / "tests" / "standins"
    soname = "-Wl,-soname,libcuda.so.1"
    driver = build(standins / "cuda.c", "-shared", "-fPIC", soname, name="libcuda.so.1")
    Path("libcupti.so.13").symlink_to(driver)
    environment = {**os.environ, "LD_LIBRARY_PATH": f"{driver.parent}:{Path.cwd()}"}
    busy = ["sh", "-c", "i=0; while [ $i -lt 40000 ]; do i=$((i + 1)); done"]
    regions = [build("regions.c"), "known"]
    Path("run").mkdir()
    for index, command in enumerate(
        [busy, regions, [build(standins / "cuda_user.c", driver), "launches"], regions, busy]
    ):
        run = sonde.run(*command, flags=["--output-format=none", *flags], env=environment)
        shutil.copy(run.recording, f"run/{index}.sonde")
    report = same_json(sonde, MPICH.launcher(3), "run")

    assert report["functions"] and report["regions"] and report["gpu"]["kernels"]
    same_report(sonde, MPICH.launcher(2), "run")


def test_findings_about_threads_in_other_members_files_are_the_same(sonde, build):
    modes = [["meets"], ["contends", "locked"], ["shares_one_cpu", 3, "busy"]]
    Path("run").mkdir()
    for index, words in enumerate(modes):
        run = sonde.run(build("locks.c"), *words)
        shutil.copy(run.recording, f"run/{index}.sonde")
    findings = same_json(sonde, MPICH.launcher(3), "run")["findings"]

    assert {"lock_contention", "oversubscription"} <= {finding["kind"] for finding in findings}


@pytest.mark.parametrize(
    ("block_kind", "stderr"),
    [(2, ""), (1, ALONE + "definitions were lost from the recording\n")],
    ids=["events", "definitions"],
)
def test_damage_in_another_members_file_is_reported(sonde, block_kind, stderr):
    run = generate(32, 8, 200)
    last = run / "node00003.sonde"
    data = bytearray(last.read_bytes())
    headers = [found.start() for found in re.finditer(b"\x89SND", data)]
    sizes = {
        at: struct.unpack_from("<I", data, at + 12) for at in headers if data[at + 6] == block_kind
    }
    data[max(sizes, key=sizes.get) + BLOCK_HEADER_SIZE] ^= 0xFF
    last.write_bytes(data)

    assert not same_json(sonde, MPICH.launcher(2), run, stderr=stderr)["health"]["complete"]


def test_processes_that_see_different_files_leave_it_to_the_first(sonde):
    run = generate(8, 2, 5)
    for rank in range(2):
        shutil.copytree(run, f"{rank}/run")
    Path("1/run/node00001.sonde").unlink()
    command = [sonde.path, "report", "run"]
    first, second = ["-wdir", Path("0").resolve()], ["-n", "1", "-wdir", Path("1").resolve()]
    result = execute([*MPICH.launcher(1), *first, *command, ":", *second, *command])

    assert result.stdout == succeed(command)
    assert result.stderr.startswith(ALONE + "the processes do not see the same files")


@pytest.mark.parametrize("words", [["absent"], ["--bad"]])
def test_an_error_is_printed_once(sonde, words):
    alone = execute([sonde.path, "report", *words])
    shared = execute([*MPICH.launcher(2), sonde.path, "report", *words])

    assert (shared.returncode, shared.stderr) == (alone.returncode, alone.stderr)


@EACH_MPI
def test_a_report_that_one_rank_starts_does_not_wait_for_the_others(sonde, mpi):
    command = [sonde.path, "report", generate(8, 2, 5)]
    script = 'if [ "$OMPI_COMM_WORLD_RANK$PMI_RANK" = 1 ]; then "$@"; "$@" --help; fi; true'
    expected = succeed(command) + succeed([*command, "--help"])

    assert succeed([*mpi.launcher(2), "sh", "-c", script, "sh", *command]) == expected


def test_with_no_library_the_first_process_reports_and_says_so(sonde):
    command = [sonde.path, "report", generate(8, 2, 5)]
    for name in ("libmpi.so.12", "libmpich.so.12"):
        Path(name).touch()
    launched = {**os.environ, "LD_LIBRARY_PATH": str(Path.cwd()), "PMI_SIZE": "2"}
    first, second = (execute(command, env={**launched, "PMI_RANK": rank}) for rank in "01")

    assert first.stdout == succeed(command)
    assert first.stderr.startswith(ALONE + "MPICH's library did not load")
    assert (second.returncode, second.stdout, second.stderr) == (0, "", "")


def test_a_run_may_have_more_files_than_a_process_has_descriptors(sonde):
    command = [sonde.path, "report", generate(300, 1, 2), "--format=json"]
    report = json.loads(succeed([need("prlimit"), "--nofile=100", *command]))

    assert report["health"]["complete"]
    assert len(report["processes"]) == 300
