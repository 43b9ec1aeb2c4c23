"""What docs/security.md promises, of recorders and files that these tests make."""

import contextlib
import os
import re
import select
import shutil
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest
from support import (
    PROGRAMS,
    Sonde,
    as_ordinary_user,
    child_named,
    execute,
    finish,
    need,
    need_file,
    report_of,
    start,
    succeed,
    wait_until,
)
from test_hostile_names import generate

# Far above those of real users, and different for each process that runs tests.
OWNER = 1_000_000_000 + 2 * os.getpid()
STRANGER = OWNER + 1
WAITS = ["sh", "-c", "echo started; read line; true"]
REGIONS = 20000

needs_two_users = pytest.mark.skipif(os.getuid() != 0, reason="only root can act as two users")


def as_user(uid):
    return [need("setpriv"), f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


def stranger(*words, uid=STRANGER):
    script = (PROGRAMS / "stranger.py").read_text()
    return [*as_user(uid), need_file("/usr/bin/python3"), "-ISc", script, *words]


@contextlib.contextmanager
def holding(process, first_line):
    """Keeps a process that waits for its input alive, and leaves its result in it."""
    try:
        assert process.stdout.readline() == first_line
        yield process
    finally:
        process.result = finish(process)
    assert process.result.returncode == 0, process.result.stderr


def start_job(sonde, **options):
    """A run that others could join, with one output folder and so one name for every call."""
    command = [sonde.path, "run", "-o", "job", "--job-id", "job", "--", *WAITS]
    return start([*as_user(OWNER), *command], stdin=subprocess.PIPE, **options)


def sockets_of(pid):
    links = []
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.append(os.readlink(path))
    return {link[8:-1] for link in links if link.startswith("socket:[")}


def look_as_owner(script, pid):
    """In a container, even root may not look into another user's process."""
    return succeed([*as_user(OWNER), "sh", "-c", script], env={"P": f"/proc/{pid}"})


def socket_name(launcher):
    recorder = child_named(launcher.pid, "sonde-recorder")
    inodes = re.findall(r"socket:\[(\d+)", look_as_owner("ls -l $P/fd", recorder))
    rows = [line.split() for line in Path("/proc/net/unix").read_text("latin-1").splitlines()]
    (name,) = {row[7] for row in rows if len(row) > 7 and row[6] in inodes}
    return name


@needs_two_users
def test_another_user_can_neither_join_a_recorder_nor_map_its_memory(sonde):
    with holding(start_job(sonde), "started\n") as launcher:
        maps = look_as_owner("grep SYSV $P/maps", child_named(launcher.pid, "sonde-recorder"))
        segments = [line.split()[4] for line in maps.splitlines()]

        assert len(segments) > 1
        assert set(succeed(stranger("attach", *segments, uid=OWNER)).split()) == {"attached"}
        assert set(succeed(stranger("attach", *segments)).split()) == {"EACCES"}
        assert succeed(stranger("join", socket_name(launcher))) == "b''\n"
    assert report_of(sonde, "job")["health"]["complete"]


@needs_two_users
@pytest.mark.parametrize("manner", ["listening", "deaf", "full"])
def test_a_socket_name_that_another_user_took_neither_captures_nor_stops_a_job(sonde, manner):
    with holding(start_job(sonde), "started\n") as launcher:
        name = socket_name(launcher)
    shutil.rmtree("job")

    with holding(start(stranger("take", name, manner), stdin=subprocess.PIPE), "taken\n") as taker:
        first, second = start_job(sonde), start_job(sonde)
        with holding(first, "started\n"), holding(second, "started\n"):
            pass

    assert taker.result.stdout == ("b''\n" if manner == "listening" else "")
    assert len(list(Path("job").glob("*/*.sonde"))) == 1
    assert len(report_of(sonde, "job")["processes"]) == 2


@needs_two_users
@pytest.mark.parametrize("taken_by", [None, "mkdir -m 777", "ln -s $PWD/theirs"])
def test_libraries_are_linked_only_from_a_folder_of_our_own(sonde, prefix, scratch, taken_by):
    moved = Sonde(shutil.copytree(prefix, scratch / "a b:c", symlinks=True), scratch)
    usual = Path(f"/tmp/sonde-{OWNER}")
    Path("script.py").write_text("def f(): pass\nf()\n")
    python = [moved.path, "python", "--python", need_file("/usr/bin/python3"), "-o", "python"]
    try:
        if taken_by:
            succeed([*as_user(STRANGER), "sh", "-c", f"mkdir -m 777 theirs; {taken_by} {usual}"])
        run = moved.run("true", before=as_user(OWNER))
        succeed([*as_user(OWNER), *python, "script.py"])
        (ours,) = [p for p in usual.parent.glob(f"{usual.name}*") if p.lstat().st_uid == OWNER]

        assert run.health["complete"] and len(run.report["processes"]) == 1
        assert "f" in [region["name"] for region in report_of(sonde, "python")["regions"]]
        assert ours.lstat().st_mode == stat.S_IFDIR | 0o700
        assert list(usual.iterdir()) == [] if taken_by else ours == usual
    finally:
        succeed(["rm", "-rf", *usual.parent.glob(f"{usual.name}*")])


@needs_two_users
def test_two_users_count_jobs_with_one_temporary_folder(sonde, scratch, amd_machine):
    (scratch / "tmp").mkdir()
    (scratch / "tmp").chmod(0o1777)
    environment = amd_machine("MI210", TMPDIR=str(scratch / "tmp"), SONDE_JOB_ID="job")
    for uid in (STRANGER, OWNER):
        command = [sonde.path, "stat", "-G", "0", "-g", "SQ_WAVES:ROCM0", "true"]
        result = execute([*as_user(uid), *command], env=environment, umask=0o022)

        assert result.returncode == 0 and "SQ_WAVES" in result.stderr, result.stderr


@pytest.mark.parametrize("umask", [0o077, 0o002], ids=oct)
def test_every_output_obeys_the_umask_and_holds_no_secret(sonde, build, umask):
    secret = "hunter2-hunter2"
    environment = {**os.environ, "HF_TOKEN": secret, "DATABASE": f"db://me:{secret}@host"}
    formats = ["proto", "rocpd", "otf2", "html", "json", "text", "folded"]
    command = [sonde.prefix / "bin/rocprof-sys-run", "-o", "out", "--output-format", *formats]
    program = [build("regions.c"), "known", "--password", secret]
    succeed([*command, "--", *program], env=environment, umask=umask)
    paths = list(Path("out").rglob("*"))
    (metadata,) = Path("out").rglob("metadata*.json")

    assert {path.suffix for path in paths} >= {".sonde", ".db", ".otf2", ".html", ".json"}
    for path in paths:
        assert path.stat().st_mode & 0o777 == (0o777 if path.is_dir() else 0o666) & ~umask, path
        assert path.is_dir() or secret.encode() not in path.read_bytes(), path
    assert "HF_TOKEN" in metadata.read_text()
    assert report_of(sonde, "out")["command"][-2:] == ["--password", "***"]


def test_no_process_of_a_run_has_a_network_socket(sonde):
    _, launcher = sonde.start(*WAITS, flags=["--job-id", "job"], stdin=subprocess.PIPE)
    with holding(launcher, "started\n"):
        children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
        sockets = set().union(*map(sockets_of, [launcher.pid, *children]))
        local = {row.split()[6] for row in Path("/proc/net/unix").read_text("latin-1").splitlines()}

        assert len(children) == 3 and sockets and sockets <= local


def test_no_run_report_or_export_makes_a_network_socket(sonde, build):
    offline = [build("sandbox.c"), "without_network"]
    control = [need_file("/usr/bin/python3"), "-ISc", "import _socket; _socket.socket()"]
    assert execute([*offline, *control]).returncode == -signal.SIGSYS

    run = sonde.run(build("regions.c"), "known", before=offline)
    assert (run.result.returncode, run.health["complete"], run.trace.exists()) == (0, True, True)
    for flags in ([], ["--view", "lines"], ["--format", "html"], ["--format", "json"]):
        assert "work" in succeed([*offline, sonde.path, "report", run.output, *flags])
    for format in ("pftrace", "folded", "pprof", "rocpd", "otf2", "timemory"):
        succeed([*offline, sonde.path, "export", run.output, "--format", format, "-o", format])
        assert Path(format).exists()


def test_no_debug_info_is_fetched(sonde, build):
    program = build("scribbler.c", "-s", "-Wl,--build-id")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        environment = {**os.environ, "DEBUGINFOD_URLS": url, "DEBUGINFOD_TIMEOUT": "1"}
        run = sonde.run(program, "nothing", 0, flags=["--cpu=1000"], env=environment)
        for flags in (["--view", "lines"], ["--format", "html"]):
            succeed([sonde.path, "report", run.output, *flags], env=environment)

        assert run.health["samples"] > 0
        assert select.select([server], [], [], 0)[0] == []


def scribble(sonde, build, part, flags):
    """SONDE_SEEDS=N tries more garbage, which is worth doing with a recorder built with ASan."""
    for seed in range(int(os.environ.get("SONDE_SEEDS", "1"))):
        run = sonde.run(build("scribbler.c"), part, seed, flags=["--output-format=none", *flags])

        assert run.result.returncode == 0, run.result.stderr
        assert not run.notes("the end of the recording"), seed
        assert any("overwrote" in note["why"] for note in run.health["unavailable"]), seed
        assert not run.health["complete"]
        assert run.recording.stat().st_size < 5e6
        yield run


@pytest.mark.parametrize(
    ("part", "flags"),
    [
        ("events", []),
        ("events", ["--sample-realtime", "--functions=^work$"]),
        ("events", ["--keep-timeline=false", "--use-causal"]),
        ("processes", ["--functions=^work$"]),
        ("own_chain", ["--buffer-size-kb=64"]),
        ("header", []),
    ],
    ids=lambda value: value if isinstance(value, str) else "".join(value),
)
def test_garbage_from_one_process_costs_the_others_nothing(sonde, build, part, flags):
    for run in scribble(sonde, build, part, flags):
        assert run.calls["after"] == run.calls["latecomer"] == REGIONS
        assert run.calls["before"] >= REGIONS


@pytest.mark.parametrize("flags", [["--functions=^work$"], ["--use-causal"]], ids="".join)
def test_the_recorder_outlives_garbage_in_the_tables_that_all_share(sonde, build, flags):
    for run in scribble(sonde, build, "tables", flags):
        assert run.report["exit"]["code"] == 0


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_pasting_the_next_command_runs_nothing_else(sonde, shell):
    for number, name in enumerate(
        ["'\n;touch made;'", "\t\\';touch made;'", "`touch made`;'$(touch made)"]
    ):
        finding = report_of(sonde, generate(f"{name}{number}", 20, [name]))["findings"][0]

        assert (
            succeed([need(shell), "-c", f"sonde() {{ echo ran; }}; {finding['next']}"]) == "ran\n"
        )
        assert not Path("made").exists()


def test_the_command_that_instrument_suggests_is_quoted(sonde, build):
    words = ["instrument", "-o", "a copy;touch made", "--functions=^steps$", "--"]
    said = execute([sonde.path, *words, build("regions.c")]).stderr
    script = f'sonde() {{ echo "$3"; }}; {re.search("profile it with (.*)", said)[1]}'

    assert succeed(["sh", "-c", script]) == "./a copy;touch made\n"


def test_a_program_that_preloads_by_hand_keeps_its_empty_arguments(sonde):
    environment = {**os.environ, "LD_PRELOAD": str(sonde.prefix / "lib/sonde/libsonde-runtime.so")}
    succeed(["/bin/true", "", "--token", "secret"], env=environment)
    wait_until(lambda: list(Path("sonde-output").glob("*/*.pftrace")))

    assert report_of(sonde, "sonde-output")["command"] == ["/bin/true", "", "--token", "***"]


def test_names_in_a_recording_lead_to_no_pipe_and_to_no_other_folder(sonde, scratch):
    os.mkfifo("pipe")
    os.utime("pipe", (0, 0))
    (scratch / "a/b").mkdir(parents=True)
    names = [scratch / "pipe", "/dev/zero", "../escaped", "../../escaped", scratch / "escaped"]
    run = generate("run", 5, names)
    for name in ("other.sonde", "rank-0.json"):
        os.mkfifo(f"run/{name}")
    before = set(scratch.rglob("*"))

    for flags in (["--view", "lines"], ["--format", "html"], ["--format", "json"]):
        assert "escaped" in succeed([sonde.path, "report", run, *flags])
    for format in ("pftrace", "pprof", "rocpd", "otf2", "timemory"):
        succeed([sonde.path, "export", run, "--format", format, "-o", f"a/b/{format}"])
    assert all(scratch / "a/b" in path.parents for path in set(scratch.rglob("*")) - before)
    assert not list(scratch.rglob("*escaped*"))
    assert execute([sonde.path, "report", "run/other.sonde"]).returncode == 2


def test_an_unfinished_output_is_not_written_through_a_link(sonde):
    Path("precious").write_text("kept")
    script = 'ln -s precious out.$$.part; exec "$0" report "$1" -o out'
    succeed(["sh", "-c", script, sonde.path, generate("run", 5, ["name"])])

    assert Path("precious").read_text() == "kept"
    assert not Path("out").is_symlink() and "name" in Path("out").read_text()


def test_an_ordinary_user_needs_no_home_and_writes_only_where_told(sonde, build, scratch):
    """As root, the tests make the installation read-only to the user whom they become."""
    Path("script.py").write_text("def f(): pass\nf()\n")
    (scratch / "locked").mkdir(mode=0o555)
    program = [build("regions.c"), "known"]

    def as_that_user(*words):
        options = {"cwd": "locked", "env": {"PATH": "/usr/bin:/bin"}}
        return succeed([*as_ordinary_user(), sonde.path, *words], **options)

    as_that_user("instrument", "-o", "../copy", "--functions=^steps$", "--", program[0])
    for name, region, words in [
        ("run", "step", ["--", *program]),
        ("run", "steps", ["--functions=^steps$", "--", *program]),
        ("run", "steps", ["--", "../copy", "known"]),
        ("python", "f", ["--", "../script.py"]),
        ("causal", "step", ["--", *program]),
    ]:
        run = sonde.new_run()
        as_that_user(name, "-o", run.output, *words)

        assert run.health["complete"] and region in run.calls, words
        assert region in as_that_user("report", run.output)
    assert re.search("^ok +sampling", as_that_user("doctor"), re.MULTILINE)
