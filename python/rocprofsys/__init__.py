"""The Python package of rocprof-sys, as a layer on the package `sonde`.

With no launcher, recording starts at the first use of `initialize`, `profile` or `user`.
"""

from __future__ import annotations

from sonde._rules import Config, config

from . import user
from ._life import finalize, initialize, is_finalized, is_initialized
from ._profiler import FakeProfiler, Profiler, profiler_finalize, profiler_function, profiler_init

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import coverage
else:

    def __getattr__(name: str) -> object:
        # A traced program should not pay for what this module imports.
        if name != "coverage":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return __import__("rocprofsys.coverage", fromlist=[name])


profile = Profiler
noprofile = FakeProfiler

__all__ = [
    "Config",
    "FakeProfiler",
    "Profiler",
    "config",
    "coverage",
    "finalize",
    "initialize",
    "is_finalized",
    "is_initialized",
    "noprofile",
    "profile",
    "profiler_finalize",
    "profiler_function",
    "profiler_init",
    "user",
]
