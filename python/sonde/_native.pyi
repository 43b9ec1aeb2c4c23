"""The C side of the packages: one binary, `_native.so`, for CPython 3.9 to 3.14.

With no profiler, every function checks its arguments and does nothing else.
"""

from collections.abc import Callable
from typing import Final

def is_profiled() -> bool:
    """Whether this process runs under Sonde."""

def load_runtime(path: str, /) -> None:
    """Loads Sonde's runtime into a process that started without it. Raises OSError."""

def push(name: str, /) -> None:
    """Opens a region on this thread."""

def pop(name: str | None = None, /) -> None:
    """Closes this thread's innermost region of that name, or of any name.

    Regions and traced calls that are open inside it end with it, and go on as `NAME (continued)`.
    A traced call that returns inside a region that it opened lasts until the region ends.
    """

def mark(name: str, /) -> None: ...
def counter(name: str, value: float, /) -> None: ...
def progress(name: str, /) -> None: ...
def pause() -> None:
    """Stops recording in this process."""

def resume() -> None: ...
def pause_thread() -> None:
    """Stops recording on this thread."""

def resume_thread() -> None: ...

SKIP: Final[int]
"""From `choose`: this function is no region, but what it calls may be."""
PRUNE: Final[int]
"""From `choose`: neither this function nor what it calls is a region."""
ARGUMENTS: Final[str]
"""In a label from `choose`: replaced at each call by its arguments, as `(n=3, mode='r')`."""

def start_tracing(
    choose: Callable[[str, str, int], str | int] | None = None,
    *,
    c_calls: bool = False,
    annotate: bool = False,
    all_threads: bool = True,
) -> None:
    """Makes calls, and pauses for garbage collection, regions of category `python`.

    `choose(qualified_name, file, first_line)` is asked once for each function, and gives the
    region's label, SKIP or PRUNE. For a C function, `file` is its module's name (or "") and the
    line is 0. Without it, the label is the qualified name. Its answers are kept for as long as
    the same `choose` (by `==`) is passed, so pass a new one when the filters change.

    `annotate` attaches each call's file, line and arguments to its region.

    With `all_threads`, every thread is traced, also those that start later. Otherwise only the
    calling thread is. Starts nest, and the outermost one's `choose`, `c_calls` and `annotate`
    hold. Calls that began earlier are not regions. Raises RuntimeError, with the cause, if
    another tool holds the interpreter's hook.
    """

def stop_tracing(*, all_threads: bool = True) -> None:
    """Undoes one start with the same `all_threads`, if there is one. Open calls end here."""

def is_tracing() -> bool:
    """Whether a start is in force for this thread."""

def hide_calls() -> None:
    """Until the matching `show_calls`, this thread's new calls are not regions. They nest."""

def show_calls() -> None: ...
