"""Samples that land while the interpreter makes and frees its frames do no harm, and are right."""

import re

from pythons import EACH_PYTHON, PYTHONS, each
from support import PROGRAMS


def impossible_calls(stack):
    for caller, callee in zip(stack, stack[1:]):
        match = re.fullmatch(r"([a-z]+)__[a-z0-9]+", callee)
        if match and caller != "[truncated]" and caller.rpartition("__")[2] != match[1]:
            yield caller, callee


@EACH_PYTHON
def test_every_sampled_call_is_one_that_the_script_makes(sonde, python):
    run = sonde.run(python, PROGRAMS / "python_storm.py", "0.25", flags=["--cpu=10000"])
    assert (run.result.returncode, run.result.stdout) == (0, "0\n"), run.result.stderr
    stacks = [stack for stack, _ in run.stacks()]
    assert any("run__recursion" in stack for stack in stacks)
    assert [call for stack in stacks for call in impossible_calls(stack)] == []


SUBINTERPRETER = """
import importlib, sys
module = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
interpreters = importlib.import_module(module)
other = interpreters.create()
interpreters.run_string(other, "def inside():\\n for _ in range(2_000_000): pass\\ninside()")
interpreters.destroy(other)
"""


@each([python for python in PYTHONS if python.version >= (3, 12)])
def test_a_subinterpreter_runs_below_the_call_that_entered_it(sonde, python):
    run = sonde.run(python, "-c", SUBINTERPRETER, flags=["--cpu=10000"])
    assert run.result.returncode == 0, run.result.stderr
    inside = [stack for stack, _ in run.stacks() if "inside" in stack]
    assert inside
    for stack in inside:
        assert not [name for name in stack[stack.index("inside") :] if "run_string" in name]
