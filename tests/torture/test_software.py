"""Real software, sampled at 10 kHz, prints, makes and ends as it does alone."""

import hashlib
import os
import re
import shutil
import socket
from pathlib import Path

import pytest
from pressure import FLAGS, check_sampled
from support import PROGRAMS, ROOT, as_ordinary_user, execute, need, need_file

pytestmark = pytest.mark.usefixtures("patience")

SCRIPTS = PROGRAMS / "torture"
JEMALLOC = "/usr/lib/x86_64-linux-gnu/libjemalloc.so.2"


def test_bash(sonde, is_full):
    run = sonde.run_unharmed(SCRIPTS / "shell.sh", 20 if is_full else 1, flags=FLAGS)

    assert run.result.returncode == 9
    for line in ["caught USR1", "and killed", "ended 5", "timed out 124", "too large 153"]:
        assert line in run.result.stdout
    check_sampled(run, "bash")


def test_git(sonde, is_full):
    need("git")
    folder, commits = (ROOT / "src", 20) if is_full else (ROOT / "src/runtime", 3)
    run = sonde.run_unharmed(SCRIPTS / "history.sh", folder, commits, flags=FLAGS)

    assert run.result.returncode == 0
    assert "is the first bad commit" in run.result.stdout
    check_sampled(run, "git", "libz")


@pytest.mark.full
def test_a_parallel_make_of_this_project(sonde, scratch):
    # A copy, so that an edit between the two builds is not taken for harm.
    sources = shutil.copytree(
        ROOT, scratch / "sources", ignore=shutil.ignore_patterns("build", "build-*", "dist", ".*")
    )
    folder = scratch / "build"
    script = 'cmake -S "$0" -B build -G "Unix Makefiles" >/dev/null && make -s -C build -j 4'
    command = ["sh", "-c", script, sources]
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}

    def take_objects():
        sums = {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*.o")}
        shutil.rmtree(folder)
        return sums

    def steps(result):
        return sorted(re.sub(r"\[ *\d+%\] ", "", result.stdout + result.stderr).splitlines())

    alone = execute(command, env=environment)
    expected = take_objects()
    run = sonde.run(*command, flags=["-v", "-1", *FLAGS], env=environment)

    assert run.result.returncode == alone.returncode == 0
    assert steps(run.result) == steps(alone)
    assert len(expected) > 40
    assert [path.name for path, _ in take_objects().items() ^ expected.items()] == []
    check_sampled(run, "cc1", "cmake")


# Their quick part is in tests/e2e/test_runtimes.py.
@pytest.mark.full
def test_node(sonde):
    run = sonde.run_unharmed(need("node"), PROGRAMS / "busy.js", 30, flags=FLAGS)

    assert run.result.stdout.count("RangeError") == 30
    assert run.total_s("[generated code]") > 0
    check_sampled(run)


@pytest.mark.full
@pytest.mark.parametrize("collector", ["G1", "Parallel", "Z"])
def test_java(sonde, collector):
    run = sonde.run_unharmed(
        need("java"), f"-XX:+Use{collector}GC", "-Xmx256m", PROGRAMS / "Busy.java", 10, flags=FLAGS
    )

    assert run.result.stdout.count("\n2\noverflowed\n3\n") == 10
    check_sampled(run, "libjvm.so")


@pytest.mark.full
def test_go(sonde, go_program):
    run = sonde.run_unharmed(go_program, 10, flags=FLAGS)

    assert run.result.stdout.count("nil pointer dereference") == 10
    check_sampled(run, "busy")


@pytest.mark.full
def test_postgresql_under_pgbench(sonde, scratch):
    # Debian keeps the server's programs off the path.
    path = os.pathsep.join([*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.defpath])
    need_file(shutil.which("initdb", path=path) or "PostgreSQL")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    run = sonde.run_unharmed(
        shutil.copy(SCRIPTS / "database.sh", scratch),
        port,
        1000,
        flags=FLAGS,
        before=as_ordinary_user(),
        env={"PATH": path},
    )

    assert run.result.returncode == 0, run.result.stderr
    total = re.search(r"(?m)^8000\|(-?\d+)$", run.result.stdout)[1]
    assert f"\n{total}\n" in run.result.stdout
    assert "statement timeout" in run.result.stderr
    check_sampled(run, "postgres", "pgbench")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    "mode, verdict",
    [
        ("uses_after_free", "heap-use-after-free"),
        ("leaks", "123 byte(s) leaked in 1 allocation"),
        ("follows_null", "SEGV on unknown address"),
    ],
)
def test_asan_reports_the_same(sonde, build, compiler, mode, verdict):
    def without_addresses(report):
        return re.sub(r"0x[0-9a-f]{8,}|==\d+==", "", report.partition("Shadow bytes")[0])

    program = build("torture/memory_bugs.c", "-fsanitize=address", compiler=compiler)
    alone = execute([program, mode])
    run = sonde.run(program, mode, flags=["-v", "-1", *FLAGS])

    assert verdict in alone.stderr
    assert run.result.returncode == alone.returncode
    assert without_addresses(run.result.stderr) == without_addresses(alone.stderr)
    check_sampled(run, "memory_bugs")


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    "source, mode",
    [("threads.c", "malloc_storm"), ("children.c", "every_way"), ("children.c", "execs_often")],
)
def test_a_sound_program_under_asan(sonde, build, compiler, source, mode):
    program = build(source, "-fsanitize=address", compiler=compiler)
    run = sonde.run_unharmed(program, mode, flags=FLAGS)

    assert run.result.returncode == 0
    check_sampled(run, program.name)


@pytest.mark.parametrize("options", ["", "background_thread:true,dirty_decay_ms:1"])
def test_programs_on_jemalloc(sonde, is_full, options):
    script = (
        "import concurrent.futures as futures, subprocess, sys\n"
        "def churn(seed):\n"
        "    blocks = [bytes(i * seed % 3000) for i in range(10000)]\n"
        "    return sum(map(len, blocks)), subprocess.check_output(['sort'], input=b'b\\na')\n"
        "for pool in futures.ThreadPoolExecutor, futures.ProcessPoolExecutor:\n"
        "    with pool(4) as workers:\n"
        "        print(list(workers.map(churn, range(int(sys.argv[1])))))\n"
    )
    allocator = {"LD_PRELOAD": need_file(JEMALLOC), "MALLOC_CONF": options}
    run = sonde.run_unharmed(
        "/usr/bin/python3",
        "-c",
        script,
        100 if is_full else 8,
        flags=FLAGS,
        env={**os.environ, **allocator, "PYTHONMALLOC": "malloc"},
    )

    assert run.result.returncode == 0
    check_sampled(run, "libjemalloc")
