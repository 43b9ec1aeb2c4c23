"""`sonde python` puts this folder on PYTHONPATH, so that each interpreter starts its own tracing.

The interpreter then runs the script itself, and no frame of ours lies under it. Run as a script,
this checks the interpreter and the options. Old Pythons read it too, so its syntax is plain.
"""

import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))
PACKAGES = os.path.dirname(os.path.dirname(FOLDER))


def obstacle():  # type: () -> str
    if sys.version_info[:2] < (3, 9) or sys.implementation.name != "cpython":  # noqa: UP036
        return "it is not CPython 3.9 or later"
    if "t" in sys.abiflags:
        return "it is a free-threaded build"
    sys.path.insert(0, PACKAGES)
    try:
        __import__("sonde._runner")
        __import__("rocprofsys")
    except ImportError as error:
        return str(error)
    finally:
        sys.path.remove(PACKAGES)
    return ""


def start():  # type: () -> None
    why = obstacle()
    # An isolated subinterpreter refuses the extension. It runs untraced, as the others do.
    if why and "in subinterpreters" not in why:
        sys.stderr.write("sonde: cannot trace the calls of " + sys.executable + ": " + why)
        sys.stderr.write("; choose another Python with --python PATH\n")
    if __name__ == "__main__":
        sys.exit(2 if why else sys.modules["sonde._runner"].check())
    if not why:
        sys.modules["sonde._runner"].prepare()


sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != FOLDER]
sys.path_importer_cache.pop(FOLDER, None)
start()

# The one that this hides takes its place. If there is none, `site` expects the ImportError.
ours = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
