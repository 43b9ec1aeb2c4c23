"""
Kills, stops, full disks and files that change under a run, at seeded random moments. Each trial
checks the whole promise of docs/faults.md; its id names what it does.
"""

import contextlib
import gzip
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from mpis import OPEN_MPI
from support import (
    PROGRAMS,
    as_ordinary_user,
    child_named,
    execute,
    finish,
    is_alive,
    need,
    start,
    succeed,
    wait_until,
)

WORKLOADS = ["threads", "children", "functions", "python", "mpi", "causal"]
MOMENTS = ["start", "run", "end", "outputs"]
TIMELINE = ["--output-format=perfetto,json,html,pprof"]
FOLDED = ["--output-format=json,html,pprof", "--keep-timeline=false"]
OUTPUTS = {"folded": {"report.json", "report.html", "profile.pb.gz"}}
OUTPUTS["timeline"] = {*OUTPUTS["folded"], "trace.pftrace"}
LONG, SHORT = 60, 10


def cases(count, quick, *choices):
    """Seeded draws that use each combination before any again. Those in `quick` also run in CI."""
    every = list(itertools.product(*choices))
    random.Random(count).shuffle(every)
    drawn = itertools.islice(itertools.cycle(every), count - len(quick))
    return [
        pytest.param(*case, id="-".join([*case, str(seed)]), marks=marks)
        for seed, (case, marks) in enumerate(
            [(tuple(words.split()), ()) for words in quick]
            + [(case, pytest.mark.full) for case in drawn]
        )
    ]


def text_of(path):
    """Empty if it is of a process that has gone."""
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def descendants(pid):
    yield pid
    for child in text_of(f"/proc/{pid}/task/{pid}/children").split():
        yield from descendants(int(child))


def send(pid, number):
    with contextlib.suppress(ProcessLookupError):
        if pid:
            os.kill(pid, number)


def is_whole_trace(data):
    at = 0
    while at < len(data) and data[at] == 0x0A:
        size = 0
        for shift in itertools.count(0, 7):
            at += 1
            size |= (data[at] & 0x7F) << shift
            if data[at] < 0x80:
                break
        at += 1 + size
    return at == len(data) > 0


IS_WHOLE = {
    ".pftrace": is_whole_trace,
    ".json": json.loads,
    ".gz": gzip.decompress,
    ".html": lambda data: data.rstrip().endswith(b"</html>"),
    ".txt": lambda data: data.endswith(b"\n"),
    ".coz": lambda data: data.endswith(b"\n"),
}


@pytest.fixture(scope="module")
def alone():
    """What each program gives without Sonde, and how many steps it takes."""
    return {}


class Trial:
    """One run of a steady program, which does not end before `release`."""

    def __init__(self, sonde, build, alone, seed, length):
        self.sonde, self.build, self.known_alone = sonde, build, alone
        self.random = random.Random(seed)
        self.output = sonde.scratch / "disk" / "out"
        self.mark = f"FAULT_TRIAL={sonde.scratch}"
        self.recorders, self.length = set(), length
        for folder in "disk", "tmp":
            Path(folder).mkdir()
            Path(folder).chmod(0o777)
        self.environment = {
            **os.environ,
            "FAULT_TRIAL": str(sonde.scratch),
            "TMPDIR": str(sonde.scratch / "tmp"),
            "PYTHONPATH": str(sonde.prefix / "lib/sonde/python"),
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def commands(self, workload):
        """The job's launcher, Sonde's command and the program."""
        if workload == "python":
            return [], ["python"], ["/usr/bin/python3", PROGRAMS / "steady.py"]
        if workload == "mpi":
            program = OPEN_MPI.build(self.build, "steady.c", "-DWITH_MPI")
            return OPEN_MPI.launcher(2), ["run"], [program, "ranks"]
        command, mode = {
            "threads": (["run"], "threads"),
            "children": (["run"], "children"),
            "functions": (["run", "--functions=^end_job$|^children$"], "children"),
            "causal": (["causal"], "threads"),
        }[workload]
        return [], command, [self.build("steady.c"), mode]

    def start(self, workload, keeps, before=()):
        launcher, command, program = self.commands(workload)
        program.append(self.length)
        key = tuple(program)
        Path("steps").write_text("")
        Path("steps").chmod(0o666)
        if key not in self.known_alone:
            result = execute([*launcher, *program], env=self.environment)
            self.known_alone[key] = (result.returncode, result.stdout), len(self.steps())
            Path("steps").write_text("")
        self.alone, self.step_count = self.known_alone[key]
        self.program_name = Path(program[0]).name
        if workload != "causal":
            command += TIMELINE if keeps == "timeline" else FOLDED
        Path("hold").touch()
        self.process = start(
            [*before, *launcher, self.sonde.path, *command, "-o", self.output, "--", *program],
            env=self.environment,
        )

    def steps(self):
        return [float(line) for line in Path("steps").read_text().split()]

    def named(self, name):
        """The first such process of the run, or None."""
        for pid in descendants(self.process.pid):
            if text_of(f"/proc/{pid}/comm").strip() == name:
                return pid
        return None

    def spin_until(self, condition):
        """For moments that last less than a millisecond. It also ends with the run."""
        deadline = time.monotonic() + 60
        while not (result := condition()) and self.process.poll() is None:
            assert time.monotonic() < deadline
            time.sleep(0.0001)
        return result

    def is_writing(self):
        for pid in self.launchers:
            with contextlib.suppress(OSError):
                for fd in Path(f"/proc/{pid}/fd").iterdir():
                    if str(self.output) in os.readlink(fd) and fd.is_file():
                        return True
        return False

    def reach(self, moment):
        self.recorder = self.spin_until(lambda: self.named("sonde-recorder"))
        assert self.recorder, finish(self.process).stderr
        self.recorders.add(self.recorder)
        if moment == "start":
            time.sleep(self.random.choice([0, 0.003, 0.03]) * self.random.random())
            return
        least = self.step_count
        if moment == "run":
            least = self.random.choice([least, self.random.randrange(1, least)])
        wait_until(lambda: len(self.steps()) >= least)
        if moment == "run":
            time.sleep(self.random.uniform(0, 0.025))
            return
        program = self.named(self.program_name)
        self.launchers = [
            pid
            for pid in descendants(self.process.pid)
            if text_of(f"/proc/{pid}/comm") == "sonde\n"
        ]
        self.release()
        self.spin_until(self.is_writing if moment == "outputs" else lambda: not is_alive(program))
        time.sleep(self.random.choice([0, 0.003, 0.03]) * self.random.random())

    def release(self):
        Path("hold").unlink(missing_ok=True)

    def processes(self):
        return [
            int(path.name)
            for path in Path("/proc").glob("[0-9]*")
            if self.mark in text_of(path / "environ").split("\0")
        ]

    def finish(self):
        self.release()
        self.result = finish(self.process)
        wait_until(lambda: not self.processes())
        wait_until(lambda: not self.used_segments())
        assert not list(Path("tmp").iterdir())

    def used_segments(self):
        """No call both creates a segment and marks it for removal, so an empty one may be left."""
        head, *lines = (line.split() for line in text_of("/proc/sysvipc/shm").splitlines())
        rows = [dict(zip(head, line)) for line in lines]
        rows = [row for row in rows if int(row["cpid"]) in self.recorders]
        for row in rows:
            if row["rss"] == row["nattch"] == "0":
                execute(["ipcrm", "-m", row["shmid"]])
        return [row for row in rows if row["rss"] != "0"]

    def assert_unharmed(self):
        assert (self.result.returncode, self.result.stdout) == self.alone, self.result.stderr

    def read(self, place=None):
        """Checks the outputs, and that the report is frank. None if nothing had been recorded."""
        place = place or self.output
        files = [path for path in place.rglob("*") if path.is_file()]
        self.outputs = {path.name for path in files if path.suffix != ".sonde"}
        for path in files:
            assert path.suffix == ".sonde" or IS_WHOLE[path.suffix](path.read_bytes()), path
        result = execute([self.sonde.path, "report", place, "--format", "json"])
        if result.returncode == 2 and not self.steps():
            assert all(path.stat().st_size == 0 for path in files), result.stderr
            return None
        assert result.returncode == 0, result.stderr

        report = json.loads(result.stdout)
        health = report["health"]
        losses = [note for note in health["unavailable"] if note["is_loss"]]
        calls = {row["name"]: row["calls"] for row in report["regions"]}
        self.recorded, self.is_complete = calls.get("step", 0), health["complete"]
        # Each of two threads or ranks may be killed between a step and its line.
        assert self.recorded <= min(len(self.steps()) + 2, self.step_count)
        assert self.is_complete == (not losses)
        if self.is_complete:
            assert self.recorded >= len(self.steps())
        else:
            text = succeed([self.sonde.path, "report", place])
            assert "INCOMPLETE" in text
            assert losses[0]["what"] in text
        return report

    def assert_nothing_lost(self, place=None):
        report = self.read(place)
        assert (self.recorded, self.is_complete) == (self.step_count, True), report["health"]
        return report

    def assert_kept_until(self, cut):
        assert self.recorded >= sum(when < cut - 1 for when in self.steps())


@pytest.fixture
def trial(sonde, build, alone, request, is_full):
    trial = Trial(sonde, build, alone, request.node.name, LONG if is_full else SHORT)
    yield trial
    for pid in trial.processes():
        send(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    "workload, keeps, moment, victims",
    cases(
        200,
        [
            "threads timeline start recorder",
            "threads folded run program+recorder",
            "threads timeline outputs launcher",
            "functions timeline run recorder",
        ],
        WORKLOADS,
        ["timeline", "folded"],
        MOMENTS,
        ["program", "recorder", "program+recorder", "launcher", "launcher+recorder"],
    ),
)
def test_a_kill(trial, workload, keeps, moment, victims):
    if workload == "threads" and moment == "run":
        trial.length = LONG
    trial.start(workload, keeps)
    trial.reach(moment)
    pids = {
        "program": trial.named(trial.program_name),
        "recorder": trial.named("sonde-recorder"),
        "launcher": trial.named("sonde"),
    }
    killed = {victim for victim in victims.split("+") if pids[victim]}
    cut = time.monotonic()
    for victim in sorted(killed):
        send(pids[victim], signal.SIGKILL)
    trial.finish()

    if killed <= {"recorder"} or (moment == "outputs" and "launcher" not in killed):
        trial.assert_unharmed()
    elif moment == "run" and workload != "mpi":
        assert trial.result.returncode == -signal.SIGKILL
    report = trial.read()
    if not report:
        return
    trial.assert_kept_until(cut)
    if moment == "run":
        assert not trial.is_complete
    if moment == "outputs":
        assert trial.is_complete
    if killed == {"program"}:
        assert trial.recorded >= len(trial.steps())
    if killed <= {"recorder"} and workload != "mpi":
        assert report["exit"]["code"] == trial.alone[0]


@pytest.mark.parametrize(
    "workload, keeps, moment, how_long",
    cases(
        36,
        ["threads timeline start ever", "children folded end ever"],
        WORKLOADS,
        ["timeline", "folded"],
        ["start", "run", "end"],
        ["ever", "while"],
    ),
)
def test_a_stopped_recorder(trial, workload, keeps, moment, how_long):
    trial.start(workload, keeps)
    trial.reach(moment)
    send(trial.named("sonde-recorder"), signal.SIGSTOP)
    if how_long == "while":
        time.sleep(trial.random.uniform(0, 1.5))
        send(trial.named("sonde-recorder"), signal.SIGCONT)
    trial.finish()

    trial.assert_unharmed()
    report = trial.read()
    assert trial.recorded == trial.step_count
    # A program that starts meanwhile gives up waiting for its probes.
    assert all(
        note["what"].startswith("traced functions") and workload == "functions"
        for note in report["health"]["unavailable"]
        if note["is_loss"]
    )


@pytest.mark.full
@pytest.mark.parametrize("workload", ["threads", "mpi"])
def test_a_stopped_recorder_does_not_outlast_its_killed_launchers(trial, workload):
    trial.start(workload, "timeline")
    trial.reach("run")
    send(trial.recorder, signal.SIGSTOP)
    send(trial.named("sonde"), signal.SIGKILL)
    trial.finish()

    trial.read()
    assert not trial.is_complete
    assert workload == "mpi" or trial.recorded >= len(trial.steps())


@pytest.mark.full
def test_a_job_that_is_suspended_as_it_ends_loses_nothing(trial):
    trial.start("threads", "timeline")
    trial.reach("run")
    program = trial.named(trial.program_name)
    send(trial.recorder, signal.SIGSTOP)
    trial.release()
    trial.spin_until(lambda: not Path(f"/proc/{program}").exists())
    for number, seconds in (signal.SIGSTOP, 11), (signal.SIGCONT, 0):
        for pid in descendants(trial.process.pid):
            send(pid, number)
        time.sleep(seconds)
    trial.finish()

    trial.assert_unharmed()
    trial.assert_nothing_lost()


@pytest.fixture
def small_disk(trial):
    """Mounts one where the output goes. Gives the command that enters there, and our way to it."""
    mount = "mount -t tmpfs -o size=2m none disk && echo && exec cat"
    holder = start([need("unshare"), "-Urm", "sh", "-c", mount], stdin=subprocess.PIPE)
    assert holder.stdout.readline() == "\n", finish(holder).stderr
    yield (
        [need("nsenter"), f"-t{holder.pid}", "-U", "-m", "-w", "--preserve-credentials"],
        Path(f"/proc/{holder.pid}/cwd/disk"),
    )
    finish(holder)


@pytest.mark.parametrize(
    "workload, keeps, moment, how_long",
    cases(
        30,
        ["threads timeline run ever", "threads folded run while"],
        ["threads", "children", "python", "mpi"],
        ["timeline", "folded"],
        ["run", "end", "outputs"],
        ["ever", "while"],
    ),
)
def test_a_full_disk(trial, small_disk, workload, keeps, moment, how_long):
    enter, disk = small_disk
    trial.start(workload, keeps, before=enter)
    trial.reach(moment)
    cut = time.monotonic()
    with open(disk / "filler", "wb", buffering=0) as filler:
        filler.write(bytes(2 << 20))
    if how_long == "while":
        time.sleep(trial.random.uniform(0.3, 1))
        (disk / "filler").unlink()
    trial.finish()

    trial.assert_unharmed()
    report = trial.read(shutil.copytree(disk / "out", Path("copy").absolute()))
    trial.assert_kept_until(cut)
    assert report["exit"]["code"] == trial.alone[0]
    assert trial.is_complete or "No space left" in report["health"]["unavailable"][0]["why"]
    assert OUTPUTS[keeps] <= trial.outputs or "No space left" in trial.result.stderr
    if (keeps, moment, how_long) == ("folded", "run", "while") or moment == "outputs":
        assert trial.is_complete


@pytest.mark.parametrize(
    "workload, keeps, moment, change",
    cases(
        30,
        ["threads timeline run remove", "threads folded run rename"],
        ["threads", "children"],
        ["timeline", "folded"],
        ["run", "end"],
        ["protect", "remove", "rename", "rename_parent"],
    ),
)
def test_a_folder_that_changes(trial, workload, keeps, moment, change):
    trial.start(workload, keeps, before=as_ordinary_user())
    trial.reach(moment)
    (folder,) = trial.output.iterdir()
    place = trial.output
    if change == "protect":
        folder.chmod(0o555)
    elif change == "remove":
        shutil.rmtree(trial.output, ignore_errors=True)
    else:
        place = (folder if change == "rename" else trial.output).rename(place.with_name("moved"))
    trial.finish()
    if change == "protect":
        folder.chmod(0o755)

    trial.assert_unharmed()
    if (moment, change) == ("end", "remove") and not list(place.rglob("*.sonde")):
        return
    trial.assert_nothing_lost(place)
    if (moment, change) == ("run", "protect"):
        assert not trial.outputs
        assert "Permission denied" in trial.result.stderr
        assert "nothing lost" in trial.result.stderr
    elif moment == "run":
        assert OUTPUTS[keeps] <= trial.outputs
        assert list(trial.output.glob("*")) == ([folder] if change == "remove" else [])


def builds(build, era, build_id):
    flags = [f"-Wl,--build-id={build_id}", *(["-DNEW"] if era == "new" else [])]
    shared = ["-DLIBRARY", "-shared", "-fPIC", "-Wl,-soname,libreplaced.so"]
    library = build("replaced.c", *flags, *shared, name="libreplaced.so")
    return [build("replaced.c", *flags, library, "-Wl,-rpath,$ORIGIN"), library]


@pytest.mark.parametrize(
    "change, when, build_id, how",
    cases(
        26,
        ["rename before none sampled", "rebuild after sha1 timed"],
        ["rename", "delete", "rebuild"],
        ["before", "after"],
        ["sha1", "none"],
        ["sampled", "timed"],
    ),
)
def test_a_replaced_file_gives_no_wrong_name(sonde, build, change, when, build_id, how):
    def ask(line):
        print(line, file=process.stdin, flush=True)
        return process.stdout.readline().strip()

    def names(*options):
        frames = {frame for stack, _ in run.stacks(*options) for frame in stack}
        return {frame for frame in frames if frame.startswith(("old_", "new_"))}

    for path in builds(build, "old", build_id):
        shutil.copy(path, ".")
    flags = ["--functions=_in_(program|library)$"] if how == "timed" else []
    run, process = sonde.start("./replaced", "on_demand", stdin=subprocess.PIPE, flags=flags)
    assert process.stdout.readline() == "ready\n"
    parent = child_named(process.pid, "replaced")
    if when == "after":
        assert ask("") == "old"
        wait_until(lambda: "old_in_library" in names())
    for path in builds(build, "new", build_id):
        if change == "rename":
            Path(shutil.copy(path, "next")).rename(path.name)
        else:
            Path(path.name).unlink()
        if change == "rebuild":
            shutil.copy(path, ".")
    assert ask("") == "old"
    assert change == "delete" or ask("./replaced") == "new"
    assert finish(process).returncode == 0

    old, new = {"old_in_program", "old_in_library"}, {"new_in_program", "new_in_library"}
    kept = names("--pid", parent)
    assert not kept - old
    assert kept == old or (when == "before" and run.notes("function names in"))
    for child in {row["pid"] for row in run.report["processes"]} - {parent}:
        assert names("--pid", child) == new
    if how == "timed":
        assert run.calls == {
            **dict.fromkeys(old, 2 if when == "after" else 1),
            **dict.fromkeys(() if change == "delete" else new, 1),
        }
    assert run.health["complete"]
