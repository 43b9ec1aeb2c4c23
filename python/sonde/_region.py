"""Named regions, as decorators and context managers."""

from __future__ import annotations

import types

from ._native import is_profiled, pop, push
from ._scope import Scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, overload

    from ._scope import Function


class Region(Scope):
    """What `region(name)` gives. It may be kept and used again."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a region's name must be a str, not {type(name).__name__}")
        self.name = name

    def _begin(self) -> None:
        push(self.name)

    def _end(self) -> None:
        pop(self.name)

    def __call__(self, function: Function) -> Function:
        # A wrapper hides the methods of other callables, which must not depend on the profiler.
        is_plain = isinstance(function, types.FunctionType)
        return function if is_plain and not is_profiled() else super().__call__(function)


if TYPE_CHECKING:

    @overload
    def region(name: str) -> Region: ...
    @overload
    def region(name: Function) -> Function: ...


def region(name: Any) -> Any:
    """Times a part of the program: `with region("name")`, `@region("name")` or `@region`.

    The last takes the function's qualified name. A decorated generator or coroutine is timed
    only while it runs, and each time that it resumes counts as a call.
    """
    function = name.__func__ if isinstance(name, (classmethod, staticmethod)) else name
    if callable(function):
        return Region(getattr(function, "__qualname__", type(function).__qualname__))(name)
    return Region(name)
