"""
Who has the machine. Tests share it, but one that is marked `alone` has it to itself. So has one
that missed a bound on a measurement beside the others: it is measured once more, and listed.
A wrong count, a changed output, a crash or a hang gets no second turn.
"""

import ast
import fcntl
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

BOUNDS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("alone") is not None)


def missed_a_bound(failure):
    if not failure or not failure.errisinstance(AssertionError):
        return False
    place = failure.traceback[-1]
    path = Path(place.path)
    if not path.name.startswith("test_"):
        return False
    return any(
        isinstance(node, BOUNDS) or getattr(node, "attr", None) == "approx"
        for check in ast.walk(ast.parse(path.read_text()))
        if isinstance(check, ast.Assert) and check.lineno <= place.lineno + 1 <= check.end_lineno
        for node in ast.walk(check.test)
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call):
    report = (yield).get_result()
    report.missed_a_bound = call.when == "call" and missed_a_bound(call.excinfo)


def take_turn(item, nextitem, is_alone):
    """The gate keeps newcomers from starving one that waits to be alone."""
    with open(__file__) as machine:
        with open(item.config.inipath) as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(machine, fcntl.LOCK_EX if is_alone else fcntl.LOCK_SH)
        return runtestprotocol(item, log=False, nextitem=nextitem)


def pytest_runtest_protocol(item, nextitem):
    is_alone = item.get_closest_marker("alone") is not None

    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    reports = take_turn(item, nextitem, is_alone)
    misses = [report for report in reports if report.missed_a_bound]
    if misses and not is_alone:
        reports = take_turn(item, nextitem, is_alone=True)
        reports[-1].first_miss = misses[0].longrepr.reprcrash.message.partition("\n")[0]
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.stats.get("", []):
        if hasattr(report, "first_miss"):
            terminalreporter.line(f"MEASURED AGAIN, ALONE {report.nodeid}: {report.first_miss}")
