"""The start and the end of recording, for a program that may have no launcher."""

from __future__ import annotations

import os
import sys

from sonde import _installation, _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from threading import RLock
else:
    from _thread import RLock

# `sonde watch` then takes the defaults of rocprof-sys, and names the outputs after the script.
_COMMAND_VARIABLE = "_SONDE_ROCPROF_COMMAND"
_COMMAND_MAX_LENGTH = 8192

_lock = RLock()
_has_tried = False
_is_finalized = False


def _load_runtime(command: list[str]) -> None:
    os.putenv(_COMMAND_VARIABLE, "\n".join(command)[:_COMMAND_MAX_LENGTH])
    try:
        _native.load_runtime(os.path.join(_installation.prefix(), _installation.RUNTIME))
    finally:
        os.unsetenv(_COMMAND_VARIABLE)


def ensure_recording(command: list[str] | None = None) -> bool:
    """Starts a recorder if there is none, and says whether events are wanted."""
    global _has_tried
    if _is_finalized or _native.is_profiled():
        return not _is_finalized
    with _lock:
        if not _has_tried:
            _has_tried = True
            # With -c, -m or a prompt, there may be no script to name the outputs after.
            script = sys.argv if sys.argv and sys.argv[0].lstrip("-") not in ("", "c", "m") else []
            cause = "its recorder did not start"
            try:
                _load_runtime(command or script)
            except OSError as error:
                cause = str(error)
            if not _native.is_profiled():
                print(f"rocprofsys: this program is not profiled: {cause}", file=sys.stderr)
    return _native.is_profiled()


def initialize(command: str | list[str] = "") -> None:
    """Starts recording, unless it has started. The outputs are named after `command`."""
    if _is_finalized:
        raise RuntimeError("rocprofsys cannot be initialized again after finalize()")
    if isinstance(command, str):
        command = [command] if os.path.exists(command) else command.split()
    ensure_recording(command)


def finalize() -> None:
    """Ends recording in this process. The outputs are written when the process ends."""
    global _is_finalized
    _is_finalized = True
    _native.pause()


def is_initialized() -> bool:
    return _native.is_profiled()


def is_finalized() -> bool:
    return _is_finalized
