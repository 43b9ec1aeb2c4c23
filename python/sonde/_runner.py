"""What `sonde python` does inside each interpreter, before the program's first line."""

from __future__ import annotations

import builtins
import os
import sys
from types import FrameType

from . import _native, _rules

# src/cli/python.c writes these. The second is for the first process alone.
_OPTIONS, _FIRST_OPTIONS = "_SONDE_PYTHON", "_SONDE_PYTHON_FIRST"
_SEPARATOR = "\x1f"
_EXIT_TROUBLE = 2


def _read_options() -> list[tuple[str, str]]:
    text = os.environ.get(_OPTIONS, "") + os.environ.pop(_FIRST_OPTIONS, "")
    items = (item.partition("=") for item in text.split(_SEPARATOR) if item)
    return [(name, value) for name, _, value in items]


def check() -> int:
    """Says what is wrong with the options, and gives an exit status."""
    for name, value in _read_options():
        if name in _rules.FILTERS:
            action, _, what = name.partition("_")
            try:
                _rules.compile_filter(value, f"--{what[:-1]}-{action}")
            except ValueError as error:
                print(f"sonde: {error}", file=sys.stderr)
                return _EXIT_TROUBLE
    return 0


def _configure(options: list[tuple[str, str]]) -> None:
    for name, value in options:
        if name in _rules.FILTERS:
            getattr(_rules.config, name).append(value)
        elif hasattr(_rules.config, name):
            setattr(_rules.config, name, int(value) if name == "verbosity" else value == "1")


def _run_setup(path: str) -> None:
    """The program sees the names that the file defines. If the file fails, nothing else runs."""
    folder = os.path.dirname(os.path.abspath(path))
    sys.path.insert(0, folder)
    try:
        with open(path, "rb") as file:
            source = file.read()
        exec(compile(source, path, "exec", dont_inherit=True), vars(sys.modules["__main__"]))
    except SystemExit:
        raise
    except BaseException as error:
        theirs = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(theirs), theirs)
        raise SystemExit(1) from None
    if folder in sys.path:
        sys.path.remove(folder)


def _is_start_of_program(frame: FrameType) -> bool:
    return frame.f_back is None and (
        frame.f_globals.get("__name__") == "__main__"
        or frame.f_code.co_name == "_run_module_as_main"
    )


def prepare() -> None:
    import rocprofsys

    options = _read_options()
    _configure(options)
    setup, waits_for_profile = dict(options).get("setup"), dict(options).get("builtin") == "1"
    profiler, pauser = rocprofsys.Profiler(), rocprofsys.FakeProfiler()
    vars(builtins).update(profile=profiler, trace=profiler, noprofile=pauser, notrace=pauser)

    # The rest of the interpreter's start is not the program's, and sys.path is not whole yet.
    def await_program(frame: FrameType, event: str, argument: object) -> None:
        if event != "call" or not _is_start_of_program(frame):
            return
        sys.setprofile(None)
        if setup:
            _run_setup(setup)
        if not waits_for_profile and _native.is_profiled():
            try:
                _rules.start()
            except RuntimeError as error:
                print(f"sonde: Python calls are not traced: {error}", file=sys.stderr)

    sys.setprofile(await_program)
