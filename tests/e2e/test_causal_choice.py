"""What causal experiments select: scopes, modes and kinds of debug info. Nothing is timed."""

import json
import os

import pytest
from support import PROGRAMS, execute

SOURCE = "causal_places.c"
BUSY = {"own_work", "inlined_work", "calls_out"}


def line_of(mark):
    lines = (PROGRAMS / SOURCE).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if f"/* {mark} */" in line)
    return f"{SOURCE}:{number}"


@pytest.fixture(scope="module")
def library(build):
    def named(name):
        return build(SOURCE, "-shared", "-fPIC", f"-DLIBRARY={name}_work", name=f"lib{name}.so")

    return named


@pytest.fixture(scope="module")
def program(build, library):
    return lambda *flags: build(SOURCE, library("linked"), *flags)


class Causal:
    """One run, as its .coz file has it. Locations lose their folders."""

    def __init__(self, sonde, flags, *command, **options):
        self.sonde, self.output = sonde, sonde.new_run().output
        words = [sonde.path, "causal", "-o", self.output, *flags, "--", *command]
        self.result = execute(words, **options)
        assert self.result.returncode == 0, self.result.stderr
        self.said = " ".join(self.result.stderr.split())

    def rows(self, kind):
        lines = (self.output / "causal" / "experiments.coz").read_text().splitlines()
        return [
            {key: os.path.basename(value) for key, value in (f.split("=", 1) for f in fields)}
            for first, *fields in (line.split("\t") for line in lines)
            if first == kind
        ]

    @property
    def samples(self):
        return {row["location"]: int(row["count"]) for row in self.rows("samples")}

    @property
    def busy(self):
        """Leaves out the loop in main, which is seldom sampled."""
        return set(self.samples) - {"main", "atof"}


@pytest.mark.parametrize(
    "flags", [["-gdwarf-5"], ["-gdwarf-4", "-no-pie"]], ids=["dwarf5-pie", "dwarf4-fixed"]
)
def test_time_goes_to_the_nearest_function_in_scope(sonde, program, flags):
    run = Causal(sonde, ["-s", "30"], program(*flags), 0.7)
    assert run.busy == BUSY
    experiments = run.rows("experiment")
    assert {row["speedup"] for row in experiments} == {"0.00", "0.30"}
    assert {row["selected"] for row in experiments} <= BUSY
    assert all(int(row["delta"]) >= 5 for row in run.rows("throughput-point"))


def test_a_line_that_calls_out_is_charged_for_the_call(sonde, program):
    run = Causal(sonde, ["-e", "-m", "line", "-s", "0", "-FE", "^main$"], program("-gdwarf-5"), 0.3)
    marks = ["spins own", "spins inlined", "calls linked", "calls internal"]
    assert set(sorted(run.samples, key=run.samples.get)[-4:]) == {line_of(m) for m in marks}


@pytest.mark.parametrize(
    ("flags", "selected"),
    [
        (["-F", "^inlined"], "inlined_work"),
        (["-S", line_of("spins inlined") + "$"], "inlined_work"),
        (["-m", "line", "-S", line_of("calls linked") + "$"], line_of("calls linked")),
        (["-B", "libopened"], "opened_work"),
    ],
    ids=["function", "function-by-line", "line", "dlopened"],
)
def test_the_program_selects_the_samples_that_the_recorder_charges(
    sonde, program, library, flags, selected
):
    run = Causal(sonde, ["-e", "-s", "20", *flags], program("-gdwarf-5"), 0.4, library("opened"))
    (experiment,) = run.rows("experiment")
    assert (experiment["selected"], experiment["speedup"]) == (selected, "0.20")
    assert set(run.samples) == {selected}
    assert 0 < int(experiment["selected-samples"]) <= run.samples[selected]


def test_excluded_code_goes_to_its_caller(sonde, program, library):
    flags = ["-e", "-s", "0", "-B", "%MAIN%;lib(linked|opened)", "-BE", "libopened"]
    flags += ["-SE", line_of("declares inlined") + "$", "-FE", "^calls_out$;^main$"]
    flags += ["--causal-function-exclude-defaults=false", "-F", "_work$"]
    run = Causal(sonde, flags, program("-gdwarf-5"), 0.3, library("opened"))
    assert set(run.samples) == {"own_work", "linked_work", "_internal_work"}


def test_functions_need_no_debug_info_but_lines_do(sonde, program):
    assert Causal(sonde, ["-e", "-s", "0"], program("-g0"), 0.25).busy == BUSY - {"inlined_work"}
    said = Causal(sonde, ["-m", "line"], program("-g0"), 0.1).said
    assert "causal_places has no line information" in said
    assert "build it with -g" in said


def test_experiments_keep_to_their_window(sonde, program):
    run = Causal(sonde, ["-w", "0.1", "-d", "0.6"], program("-gdwarf-5"), 0.9)
    exported = json.loads((run.output / "causal" / "experiments.json").read_text())
    (record,) = exported["rocprofsys"]["causal"]["records"]
    assert record["experiments"]
    for experiment in record["experiments"]:
        start, end = (
            experiment[key] - record["startup_time"] for key in ("start_time", "end_time")
        )
        assert 0.1e9 <= start < end <= 0.7e9


@pytest.mark.parametrize(
    ("flags", "seconds", "variables", "cause", "fix"),
    [
        ([], 0.1, {"NO_PROGRESS": "1"}, "no progress point", "sonde_progress"),
        (["-B", "absent"], 0.1, {}, "no binary that ran", "CAUSAL_BINARY_SCOPE"),
        (["-F", "absent"], 0.1, {}, "no function or line that ran", "CAUSAL_FUNCTION_SCOPE"),
        (["-e", "--sampling-freq=1"], 0, {}, "no samples", "more work"),
        (["-w", "100"], 0.1, {}, "ended before", "CAUSAL_DELAY"),
        (["-d", "0.01"], 0.1, {}, "none could finish", "run for longer"),
    ],
    ids=["no-point", "no-binary", "no-function", "no-samples", "too-late", "too-short"],
)
def test_a_run_without_experiments_says_why(sonde, program, flags, seconds, variables, cause, fix):
    run = Causal(sonde, flags, program("-gdwarf-5"), seconds, env={**os.environ, **variables})
    assert cause in run.said
    assert fix in run.said
