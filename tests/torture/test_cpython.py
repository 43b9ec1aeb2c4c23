"""Each of CPython's own tests ends under Sonde as it does alone."""

import tempfile
import warnings
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pressure import FLAGS, check_sampled
from support import as_ordinary_user, execute, finish, start, unavailable

PYTHON = "/usr/bin/python3"
REPEATS = 5

# None of these goes beyond loopback.
QUICK = ["test_thread", "test_resource", "test_fcntl", "test_posix"]
FULL = [
    "test_concurrent_futures",
    "test_ctypes",
    "test_eintr",
    "test_epoll",
    "test_faulthandler",
    "test_fork1",
    "test_mmap",
    "test_multiprocessing_fork",
    "test_multiprocessing_forkserver",
    "test_multiprocessing_spawn",
    "test_os",
    "test_poll",
    "test_popen",
    "test_pty",
    "test_queue",
    "test_select",
    "test_selectors",
    "test_signal",
    "test_subprocess",
    "test_sys_setprofile",
    "test_threading",
    "test_threading_local",
    "test_threadsignals",
    "test_time",
    "test_wait3",
    "test_wait4",
]
# These would set the machine's clock, given the right.
NEVER_RUN = ["test_clock_settime", "test_monotonic_settime"]


class Suite:
    """One run of a module, in a folder of its own. Root's runs could change the machine."""

    def __init__(self, scratch, module, only=()):
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        self.folder.chmod(0o777)
        self.command = [PYTHON, "-m", "test", "-W", "--junit-xml", self.folder / "results.xml"]
        self.command += [f"--ignore={name}" for name in NEVER_RUN]
        self.command += [*(f"--match={name}" for name in only), module]
        self.environment = {"PATH": "/usr/bin:/bin", "HOME": self.folder, "LANG": "C.UTF-8"}

    def outcomes(self, result):
        results = self.folder / "results.xml"
        assert results.exists(), result.stdout + result.stderr
        return {
            case.get("name"): next(
                (part.tag for part in case if part.tag in ("skipped", "failure", "error")), "passed"
            )
            for case in ElementTree.parse(results).iter("testcase")
            if case.get("name")
        }


def run_both(sonde, module, only=()):
    """At the same time, since most of the tests sleep, and so that both meet the same load."""
    bare, profiled = (Suite(sonde.scratch, module, only) for _ in range(2))
    process = start([*as_ordinary_user(), *bare.command], env=bare.environment)
    run = sonde.run(
        *profiled.command, flags=FLAGS, before=as_ordinary_user(), env=profiled.environment
    )
    alone = finish(process)
    return alone, bare.outcomes(alone), run, profiled.outcomes(run.result)


def harmed_again(sonde, module, suspects, first_alone):
    """Those that again end in a way that they never do alone. Load explains the others."""
    alone = {name: {first_alone[name]} for name in suspects}
    profiled = {name: set() for name in suspects}
    for _ in range(REPEATS):
        _, expected, _, seen = run_both(sonde, module, only=suspects)
        for name in suspects:
            alone[name].add(expected[name])
            profiled[name].add(seen[name])
    return [name for name in suspects if profiled[name] - alone[name]]


@pytest.mark.parametrize(
    "module", QUICK + [pytest.param(module, marks=pytest.mark.full) for module in FULL]
)
def test_each_test_ends_as_it_does_alone(sonde, patience, module):
    if execute([PYTHON, "-c", "import test.test_os"]).returncode:
        unavailable(f"the test suite of {PYTHON} is not installed")
    alone, expected, run, seen = run_both(sonde, module)

    assert "passed" in expected.values()
    assert seen.keys() == expected.keys()
    check_sampled(run, "python3")
    suspects = [name for name in expected if seen[name] != expected[name]]
    if suspects:
        assert not harmed_again(sonde, module, suspects, expected), run.result.stdout[-20000:]
        warnings.warn(f"differed once, but not when repeated: {suspects}", stacklevel=1)
    else:
        assert run.result.returncode == alone.returncode
    print(f"{module}: {len(seen)} tests, {run.health['samples']} samples")
