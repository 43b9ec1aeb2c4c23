"""What the tests of traces, rocpd and metrics share. PYTEST_DONT_REWRITE"""

import json
import os

import pytest
from support import succeed

PAGES = 20000


def skip_without_perf_events(report):
    for note in report["health"]["unavailable"]:
        if "perf_event" in note["why"] + note["fix"]:
            pytest.skip(note["why"])


@pytest.fixture
def timeline(build, prefix):
    return build("timeline.c", f"-L{prefix}/lib", "-lrocprof-sys-user", f"-Wl,-rpath,{prefix}/lib")


@pytest.fixture
def traced(prefix, scratch):
    """Gives the trace, and Sonde's report on the same recording."""

    def run(*command, tool="sample", **variables):
        output = scratch / "output"
        environment = {
            **os.environ,
            "ROCPROFSYS_OUTPUT_PATH": str(output),
            "ROCPROFSYS_TRACE": "ON",
            **variables,
        }
        succeed([prefix / f"bin/rocprof-sys-{tool}", "--", *command], env=environment)
        (trace,) = output.rglob("perfetto-trace*")
        (recording,) = output.rglob("*.sonde")
        report = succeed([prefix / "bin/sonde", "report", recording, "--format", "json"])
        return trace, json.loads(report)

    return run
