"""The Python interpreters that tests run: the system's 3.11, and others from conda-forge.

SONDE_PYTHONS names interpreters to use in their place, separated by colons. An empty item stands
for the usual ones, so that `SONDE_PYTHONS=:/opt/bin/python3.13` adds one.
"""

import fcntl
import functools
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import need, need_file, succeed

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sonde" / "pythons"


@functools.cache
def install(name, package):
    """The folder of a conda environment, which the first to ask for it makes."""
    folder = CACHE / name
    if not (folder / "complete").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with open(CACHE / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "complete").exists():
                shutil.rmtree(folder, ignore_errors=True)
                create = [need("micromamba"), "create", "-qy", "--always-copy", "-p", folder]
                succeed([*create, "-c", "conda-forge", package], umask=0o022)
                (folder / "complete").touch()
    return folder


@dataclass(frozen=True)
class Python:
    """Stands for its executable in a command, and is installed when first used."""

    name: str
    version: tuple  # such as (3, 12)
    executable: str = ""
    package: str = ""

    @property
    def path(self):
        if self.executable:
            return need_file(self.executable)
        return install(self.name, self.package) / "bin" / "python3"

    def __str__(self):
        return str(self.path)

    __fspath__ = __str__

    def ask(self, expression):
        return succeed([self, "-Ic", f"import sys, sysconfig; print({expression})"]).strip()

    @property
    def include(self):
        return Path(self.ask("sysconfig.get_path('include')"))

    def first_on_path(self, **variables):
        """An environment in which `python3` is this one."""
        return {**os.environ, "PATH": f"{self.path.parent}:{os.environ['PATH']}", **variables}

    def for_every_user(self, home):
        """Other users may not enter the cache, so this is a copy in the `home` fixture."""
        prefix = self.path.parents[1]
        if all(folder.stat().st_mode & 1 for folder in self.path.parents):
            return self
        copy = home / f"python-{self.name}"
        if not copy.exists():
            can_link = prefix.stat().st_dev == home.stat().st_dev
            succeed(["cp", "-al" if can_link else "-a", prefix, copy])
        return Python(self.name, self.version, str(copy / "bin" / self.path.name))


def from_conda(minor):
    build = f"*_cp3{minor}" if minor >= 13 else "*_cpython"
    return Python(f"3.{minor}", (3, minor), package=f"python=3.{minor}.*={build}")


def from_path(path):
    words = subprocess.check_output([path, "-V"], text=True).split()
    return Python(words[1], tuple(int(part) for part in words[1].split(".")[:2]), path)


def chosen():
    usual = [from_conda(9), SYSTEM, from_conda(12), from_conda(14)]
    paths = os.environ.get("SONDE_PYTHONS", "").split(":")
    pythons = [one for path in paths for one in ([from_path(path)] if path else usual)]
    return sorted(dict.fromkeys(pythons), key=lambda python: python.version)


def each(pythons):
    return pytest.mark.parametrize("python", pythons, ids=lambda python: python.name)


SYSTEM = Python("3.11", (3, 11), "/usr/bin/python3")
FREE_THREADED = Python("3.14t", (3, 14), package="python=3.14.*=*_cp314t")
PYTHONS = chosen()
OLDEST, NEWEST = PYTHONS[0], PYTHONS[-1]
EACH_PYTHON = each(PYTHONS)
