"""Progress points in causal runs, by their exact totals."""

import os
import sys

import pytest
from support import need_file

CAUSAL = ["--use-causal"]


def marks(run):
    return {mark["name"]: mark["count"] for mark in run.report["marks"]}


def why(run, point):
    (note,) = run.notes(f"progress point {point}")
    return note["why"]


@pytest.fixture
def program(build, prefix):
    need_file("/usr/include/coz.h")
    return build("progress_points.c", f"-L{prefix}/lib", "-lrocprof-sys-user")


def test_every_kind_of_point_is_counted_across_threads_and_a_fork(sonde, program):
    names = "handle_request,handle_requests,always_inlined,too_small,getpid"
    run = sonde.run(program, flags=[*CAUSAL, f"--progress={names}"])

    assert (run.result.returncode, run.result.stdout) == (0, "Coz is here\n")
    assert marks(run) == {
        **dict.fromkeys(["ours", "theirs", "coz", "handle_request"], 4000),
        **dict.fromkeys(["coz request [begun]", "coz request [ended]", "request [ended]"], 4000),
        "request [begun]": 4001,
        "last": 1,
    }
    assert run.calls == {}
    assert run.recording.stat().st_size < 20000
    assert "(the nearest: handle_request)" in why(run, "handle_requests")
    assert "inlined it in 1 place" in why(run, "always_inlined")
    assert "cannot be patched in progress_points" in why(run, "too_small")
    assert "libc.so.6" in why(run, "getpid")
    assert len(run.notes("progress point")) == 4


def test_other_runs_record_points_as_events_and_show_no_coz(sonde, program):
    run = sonde.run_unharmed(program)

    assert run.result.stdout == "no Coz\n"
    assert marks(run) == {"ours": 4000, "theirs": 4000, "last": 1}
    assert run.calls == {"request": 4001}


def test_too_many_latency_points_leave_room_for_the_others(sonde, program):
    run = sonde.run(program, "made up", flags=CAUSAL)

    assert sum(name.endswith("[ended]") for name in marks(run)) == 192
    assert marks(run)["last"] == 1
    assert "room for 256 names" in run.notes("some progress points")[0]["why"]


def test_a_cpp_name_takes_every_overload_instance_and_copy(sonde, build):
    names = "shop::Till::ring,shop::weigh,restock,ring,close_down,sync"
    run = sonde.run(build("progress_names.cpp"), flags=[*CAUSAL, f"--progress={names}"])

    assert marks(run) == {"shop::Till::ring": 20, "shop::weigh": 30, "restock": 10}
    assert "the nearest: shop::Till::ring" in why(run, "ring")
    assert "never patched (the nearest: shop::sync" in why(run, "sync")
    assert why(run, "close_down") == "that function was never called"


def test_a_function_of_a_library_that_is_opened_later(sonde):
    script = "import ctypes\nz = ctypes.CDLL('libzstd.so.1')\n"
    script += "print(len({z.ZSTD_compressBound(size) for size in range(1, 71)}))"
    run = sonde.run(sys.executable, "-c", script, flags=[*CAUSAL, "--progress=ZSTD_compressBound"])

    assert (run.result.stdout, marks(run)) == ("70\n", {"ZSTD_compressBound": 70})


def test_python_counts_progress(sonde):
    script = "import sonde\nfor _ in range(500): sonde.progress('row')"
    environment = {**os.environ, "PYTHONPATH": str(sonde.prefix / "lib/sonde/python")}
    run = sonde.run(sys.executable, "-c", script, flags=CAUSAL, env=environment)

    assert marks(run) == {"row": 500}, run.result.stderr
