"""Runs programs alone and under an installed Sonde, and reads what it wrote."""

import ctypes
import functools
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SONDE_BUILD", ROOT / "build"))
PROGRAMS = ROOT / "tests" / "programs"
STANDINS = ROOT / "tests" / "standins"
TIMEOUT_S = 120
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

MPIRUN = [
    "mpirun",
    "--allow-run-as-root",
    "--oversubscribe",
    "--mca",
    "btl",
    "self,vader",
    "--mca",
    "oob_tcp_if_include",
    "lo",
]

# Real import errors have the severity `info`, so every statistic counts.
IMPORT_ERRORS = (
    "select name, value from stats where value > 0"
    " and name not glob '*_duration_ns' and name != 'clock_sync_cache_miss'"
)
COUNTERS = "counter c join process_counter_track t on t.id = c.track_id"
SAMPLED_FRAMES = """perf_sample p join stack_profile_callsite c on c.id = p.callsite_id
    join stack_profile_frame f on f.id = c.frame_id"""
ARROWS = "flow join slice a on a.id = slice_out join slice b on b.id = slice_in"
BROKEN_SLICES = "select id from slice where dur < 0 or name is null"

SAMPLERS = pytest.mark.parametrize(
    "flags", [[], ["--cpu=10000"], ["--sample-realtime"]], ids=["timer", "perf", "realtime"]
)


def unavailable(reason):
    """Skips the test. CI has every tool, so there it fails."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def need(tool):
    return shutil.which(tool) or unavailable(f"{tool} is not installed")


def need_file(path):
    return Path(path) if Path(path).exists() else unavailable(f"{path} is not installed")


def need_perf_events(prefix):
    """Debian's own kernel refuses them to all but root."""
    if "\nok   perf events" not in execute([prefix / "bin/sonde", "doctor"]).stdout:
        pytest.skip("this user may not open perf events; see sonde doctor")


def as_ordinary_user():
    return [need("setpriv"), *NOBODY[1:]] if os.getuid() == 0 else []


def start(command, **options):
    options = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        **options,
    }
    words = [word if isinstance(word, bytes) else str(word) for word in command]
    return subprocess.Popen(words, start_new_session=True, errors="backslashreplace", **options)


def finish(process):
    try:
        stdout, stderr = process.communicate(timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def set_signal_32(action):
    """Sets the signal that glibc keeps to itself and Sonde uses; only the system call can."""
    rt_sigaction, mask_size = 13, 8
    kernel_action = (ctypes.c_long * 4)(action)
    assert ctypes.CDLL(None).syscall(rt_sigaction, 32, kernel_action, None, mask_size) == 0


def execute(command, **options):
    return finish(start(command, **options))


def succeed(command, **options):
    result = execute(command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def report_of(sonde, place, *flags):
    return json.loads(succeed([sonde.path, "report", place, "--format", "json", *flags]))


def ranks_of(report):
    return sorted(row["rank"] for row in report["processes"] if row["rank"] is not None)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def child_named(parent, name):
    for child in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        if Path(f"/proc/{child}/comm").read_text().strip() == name:
            return int(child)
    return None


def query(trace, *statements):
    """Each statement's rows, from Perfetto's own trace processor, after checking the import."""
    need("node")
    need("micromamba")
    separator = "select '--'"
    every = [IMPORT_ERRORS, BROKEN_SLICES, *statements]
    text = succeed(
        [ROOT / "tests/tools/tp-query", trace, *(s for one in every for s in (one, separator))]
    )
    tables = [
        [line.split("\t") for line in part.split("\n")[:-1]] for part in text.split("--\n")[:-1]
    ]
    assert tables[:2] == [[], []]
    return tables[2:]


class Run:
    """An output folder, and what its newest run holds."""

    # Any threaded program waits for a mutex now and then, so only the tests of locks see that.
    by_chance = frozenset({"pthread_mutex_lock"})

    def __init__(self, sonde, output):
        self.sonde = sonde
        self.output = output
        self.result = None

    @property
    def folder(self):
        (folder,) = self.output.iterdir()
        return folder

    @property
    def recording(self):
        (recording,) = self.folder.glob("*.sonde")
        return recording

    @property
    def trace(self):
        return self.folder / "trace.pftrace"

    def read_report(self):
        return report_of(self.sonde, self.output)

    @functools.cached_property
    def report(self):
        return self.read_report()

    @property
    def health(self):
        return self.report["health"]

    @property
    def regions(self):
        return {
            row["name"]: row for row in self.report["regions"] if row["name"] not in self.by_chance
        }

    @property
    def calls(self):
        return {name: region["calls"] for name, region in self.regions.items()}

    def total_s(self, name):
        return sum(row["total_s"] for row in self.report["functions"] if row["name"] == name)

    def notes(self, text):
        return [note for note in self.health["unavailable"] if text in note["what"]]

    def export(self, *options):
        path = self.output.parent / f"export-{time.monotonic_ns()}"
        succeed([self.sonde.path, "export", self.output, "-o", path, *options])
        return path

    def stacks(self, *options):
        """Seconds by stack, root first."""
        lines = self.export("--format", "folded", *options).read_text().splitlines()
        return [
            (stack.split(";"), int(us) / 1e6)
            for stack, us in (line.rsplit(" ", 1) for line in lines)
        ]


class Sonde:
    def __init__(self, prefix, scratch):
        self.prefix = prefix
        self.path = prefix / "bin" / "sonde"
        self.scratch = scratch
        self.runs = 0

    def new_run(self):
        self.runs += 1
        return Run(self, self.scratch / f"output-{self.runs}")

    def start(self, *command, flags=(), before=(), **options):
        run = self.new_run()
        return run, start(
            [*before, self.path, "run", "-o", run.output, *flags, "--", *command], **options
        )

    def run(self, *command, **options):
        run, process = self.start(*command, **options)
        run.result = finish(process)
        return run

    def run_unharmed(self, *command, flags=(), before=(), is_quiet=True, **options):
        """Also checks that the output and the exit status are those of the program alone.

        Unless it is quiet, Sonde may add to the end of standard error.
        """
        alone = execute([*before, *command], **options)
        assert alone.returncode not in (97, 98, 99), alone.stderr
        flags = ["-v", "-1", *flags] if is_quiet else flags
        run = self.run(*command, flags=flags, before=before, **options)
        stderr = run.result.stderr if is_quiet else run.result.stderr[: len(alone.stderr)]
        assert (run.result.returncode, stderr, run.result.stdout) == (
            alone.returncode,
            alone.stderr,
            alone.stdout,
        ), run.result.stderr
        assert run.report["command"][0] == str(command[0])
        return run
