"""`python -m rocprofsys` is rocprof-sys-python with this interpreter and its flags."""

from __future__ import annotations

import os
import signal
import sys

from sonde import _installation


def _interpreter_flags() -> list[str]:
    # sys.orig_argv came with 3.10.
    with open("/proc/self/cmdline", "rb") as file:
        words = [os.fsdecode(word) for word in file.read().split(b"\0")[:-1]]
    words = words[1 : len(words) - len(sys.argv) + 1]
    if words[-1:] in (["rocprofsys"], ["rocprofsys.__main__"]):
        words.pop()
    if not words or not words[-1].startswith("-"):
        return []
    before_m = words.pop().partition("m")[0]  # as in -um
    return words if before_m == "-" else [*words, before_m]


def main() -> None:
    flags = [f"--python-flag={flag}" for flag in _interpreter_flags()]
    # Python ignores these, and exec would hand that down.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    command = os.path.join(_installation.prefix(), "bin", "sonde")
    os.execv(command, ["rocprof-sys-python", f"--python={sys.executable}", *flags, *sys.argv[1:]])


if __name__ == "__main__":
    main()
