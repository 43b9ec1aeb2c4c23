"""Switches the tracing of calls on and off for parts of a program."""

from __future__ import annotations

import sys

from sonde import _native, _rules
from sonde._scope import Scope

from ._life import ensure_recording

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from threading import local
    from types import FrameType
    from typing import Any, TypeVar

    Result = TypeVar("Result")
else:
    from _thread import _local as local


class Switch(Scope):
    """The ways in which rocprof-sys lets a scope be used."""

    def start(self) -> None:
        self._begin()

    def stop(self) -> None:
        self._end()

    def runcall(self, function: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Result:
        with self:
            return function(*args, **kwargs)


class Profiler(Switch):
    """Traces the calls of every thread while it is in force, as `rocprofsys.config` says."""

    _condition: Callable[[], object] | None = None

    def __init__(self) -> None:
        # For each start that is in force, whether it traces. The condition may change meanwhile.
        self._starts: list[bool] = []

    @staticmethod
    def condition(predicate: Callable[[], object]) -> None:
        """From now on, a profiler starts only if `predicate()` is true."""
        Profiler._condition = predicate

    @staticmethod
    def is_enabled() -> bool:
        return Profiler._condition is None or bool(Profiler._condition())

    def _begin(self) -> None:
        _native.hide_calls()
        try:
            traces = self.is_enabled() and ensure_recording()
            if traces:
                _rules.start()
        finally:
            _native.show_calls()
        self._starts.append(traces)

    def _end(self) -> None:
        if self._starts and self._starts.pop():
            _native.stop_tracing()

    def run(self, code: str) -> Profiler:
        names = vars(sys.modules["__main__"])
        return self.runctx(code, names, names)

    def runctx(self, code: str, globals: dict[str, Any], locals: dict[str, Any]) -> Profiler:
        with self:
            exec(code, globals, locals)
        return self


class FakeProfiler(Switch):
    """Hides this thread's calls while it is in force."""

    def _begin(self) -> None:
        _native.hide_calls()

    def _end(self) -> None:
        _native.show_calls()


class _Hooked(local):
    def __init__(self) -> None:
        # What the rules said of each call that profiler_function has seen begin and not end.
        self.calls: list[str | int] = []
        self.rules = _rules.Rules(_rules.config)


_hooked = _Hooked()


def profiler_init() -> None:
    """Prepares `profiler_function` on this thread, with `config` as it is now."""
    ensure_recording()
    _hooked.rules = _rules.Rules(_rules.config)


def profiler_function(frame: FrameType, event: str, argument: object) -> None:
    """A hook for `sys.setprofile`. It is far slower than a `Profiler`."""
    calls, code = _hooked.calls, frame.f_code
    if event == "call":
        label: str | int = _native.PRUNE
        if calls[-1:] != [_native.PRUNE] and ensure_recording():
            name = getattr(code, "co_qualname", code.co_name)
            label = _hooked.rules(name, code.co_filename, code.co_firstlineno)
        if isinstance(label, str):
            label = label.replace(_native.ARGUMENTS, "")
            _native.push(label)
        calls.append(label)
    elif event == "return" and calls and isinstance(label := calls.pop(), str):
        _native.pop(label)


def profiler_finalize() -> None:
    """Ends the calls that `profiler_function` has left open on this thread."""
    while _hooked.calls:
        if isinstance(label := _hooked.calls.pop(), str):
            _native.pop(label)
