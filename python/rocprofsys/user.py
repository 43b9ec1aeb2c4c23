"""Regions of the user's own, and stopping and restarting. The calls give 0, as in rocprof-sys."""

from __future__ import annotations

from sonde import _native

from ._life import ensure_recording
from ._profiler import Switch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def _call(function: Callable[..., None], *arguments: str) -> int:
    if ensure_recording():
        function(*arguments)
    return 0


def push_region(name: str) -> int:
    return _call(_native.push, name)


def pop_region(name: str) -> int:
    # Also after finalize(), so that a region around that call ends.
    _native.pop(name)
    return 0


def start_trace() -> int:
    return _call(_native.resume)


def stop_trace() -> int:
    return _call(_native.pause)


def start_thread_trace() -> int:
    return _call(_native.resume_thread)


def stop_thread_trace() -> int:
    return _call(_native.pause_thread)


class Region(Switch):
    """As `sonde.region`, and it starts a recorder if there is none."""

    def __init__(self, label: str) -> None:
        self._label = label

    def _begin(self) -> None:
        push_region(self._label)

    def _end(self) -> None:
        pop_region(self._label)


region = Region
