"""Each command that writes a file says why it could not, and leaves no part of it."""

import os
import resource

import pytest
from browser import BUILD
from support import execute, need_file, succeed

COMMANDS = [
    *(f"report run --format={name}" for name in ("text", "json", "html")),
    "report run --view=flat --format=csv",
    *(f"export run --format={name}" for name in ("pftrace", "folded", "pprof")),
    *(f"diff run run --format={name}" for name in ("text", "json", "html")),
]


@pytest.fixture
def run():
    os.mkdir("run")
    writer = need_file(BUILD / "tests/unit/write_timed_run")
    succeed([writer, "run/node.sonde", 0, "main;solve", 400, "region:step", 100])


@pytest.mark.parametrize("command", [*COMMANDS, "export run --format=timemory"])
def test_a_limit_on_file_size_is_an_error(sonde, run, command):
    os.mkdir("out")
    result = execute(
        [sonde.path, *command.split(), "-o", "out/" if "timemory" in command else "out/file"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
    )

    assert result.returncode > 0
    assert "File too large; free some space" in result.stderr
    assert os.listdir("out") == []


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_device_is_an_error(sonde, run, command):
    result = execute([sonde.path, *command.split(), "-o", "/dev/full"])

    assert result.returncode > 0
    assert "cannot write /dev/full: No space left on device" in result.stderr


@pytest.mark.parametrize("limit", [4, 5])
def test_a_recording_with_no_descriptor_does_not_blame_the_folder(sonde, limit):
    result = execute(
        [sonde.path, "run", "--", "true"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)),
    )

    assert result.returncode == 2
    assert "Too many open files; raise ulimit -n" in result.stderr
