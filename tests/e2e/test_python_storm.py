"""Samples that land while the interpreter makes and frees its frames do no harm, and are right."""

from pythons import EACH_PYTHON
from support import PROGRAMS


def impossible_calls(stack):
    for caller, callee in zip(stack, stack[1:]):
        parent, separator, _ = callee.partition("__")
        if parent.isalpha() and parent.islower() and separator and caller.rpartition("__")[2] != parent:
            yield caller, callee


@EACH_PYTHON
def test_every_sampled_call_is_one_that_the_script_makes(sonde, python):
    run = sonde.run(python, PROGRAMS / "python_storm.py", "0.25", flags=["--cpu=10000"])
    assert (run.result.returncode, run.result.stdout) == (0, "0\n"), run.result.stderr
    stacks = [stack for stack, _ in run.stacks()]
    assert any("run__recursion" in stack for stack in stacks)
    assert [call for stack in stacks for call in impossible_calls(stack)] == []
