"""A part of CPython's own test suite, with every function of the interpreter patched."""

import re

import pytest
from support import need_file
from test_patching import rewritten

PYTHON = "/usr/bin/python3.11"
MODULES = "test_grammar test_generators test_exception_group test_complex test_bool".split()


@pytest.mark.parametrize("is_rewritten", [False, True], ids=["patched", "rewritten"])
def test_cpython_passes_its_own_tests(sonde, is_rewritten):
    need_file("/usr/lib/python3.11/test/test_grammar.py")
    python = rewritten(sonde, PYTHON) if is_rewritten else PYTHON
    flags = ["--output-format=none", "--keep-timeline=false"]
    flags += [] if is_rewritten else ["--functions"]
    run = sonde.run(python, "-I", "-m", "unittest", *(f"test.{m}" for m in MODULES), flags=flags)
    assert run.result.returncode == 0, run.result.stderr
    assert int(re.search(r"^Ran (\d+) tests", run.result.stderr, re.M)[1]) > 150
    assert run.calls["Py_BytesMain"] == 1
    assert run.calls["_PyEval_EvalFrameDefault"] > 1000
    # Sonde calls this for each sample, which must not count.
    assert run.calls.get("PyGILState_GetThisThreadState", 0) < run.health["samples"] / 2
    assert len(run.calls) > 1500
    assert run.health["complete"]
