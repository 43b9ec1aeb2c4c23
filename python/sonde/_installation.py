"""Finds the rest of the installation that this package belongs to."""

import os

RUNTIME = "lib/sonde/libsonde-runtime.so"
# The package lies in lib/sonde/python, or in lib/pythonX.Y/site-packages after pip.
_LEVELS_BELOW_PREFIX = 4


def prefix() -> str:
    """The folder that holds bin/sonde and lib/sonde."""
    package = folder = os.path.dirname(os.path.realpath(__file__))
    for _ in range(_LEVELS_BELOW_PREFIX):
        folder = os.path.dirname(folder)
        if os.path.exists(os.path.join(folder, RUNTIME)):
            return folder
    raise FileNotFoundError(f"no folder above {package} has {RUNTIME}; install Sonde again")
