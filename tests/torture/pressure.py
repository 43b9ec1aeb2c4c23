"""Sampling at 10 kHz, and the proof that it was at work."""

from support import unavailable

FLAGS = ["--cpu=10000"]
# What the kernel's tick can give at most, in each second of CPU time.
TICKS = 1000


def check_sampled(run, *modules):
    """The recording reads, holds more than the tick gives, and has time in each of `modules`."""
    for note in run.notes("faster than the kernel's tick"):
        unavailable(note["why"])
    functions = run.report["functions"]
    assert run.health["events_lost"] == 0
    assert run.health["samples"] > TICKS * sum(row["self_s"] for row in functions) > 0
    for module in modules:
        assert any(row["self_s"] and (row["module"] or "").startswith(module) for row in functions)
