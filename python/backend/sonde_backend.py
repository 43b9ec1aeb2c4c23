"""Builds Sonde's wheel and source archive for pip (PEP 517), with CMake and nothing downloaded.

The wheel holds a whole installation, which pip unpacks into the environment's prefix, and a copy
of the Python packages for site-packages. docs/installing.md lists the config settings.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NoReturn, Optional, Union

Settings = Optional[Mapping[str, Union[str, list[str]]]]

ROOT = Path(__file__).resolve().parents[2]
SETTINGS = ("cmake-args", "prebuilt")
SOURCES = (
    "CMakeLists.txt LICENSE Makefile README.md pyproject.toml "
    "bench cmake docs examples include packaging python scripts share src tests"
)
# The extension is one binary for every version of Python.
TAG = "py3-none-linux_x86_64"
PACKAGES = "lib/sonde/python"
# Links to the packages, for those who have no pip.
LEFT_OUT = "lib/python"


def fail(message: str) -> NoReturn:
    raise SystemExit(f"sonde: {message}")


def project(field: str) -> str:
    text = (ROOT / "CMakeLists.txt").read_text(encoding="utf-8")
    found = re.search(rf'^project\(.*\b{field} ("[^"]*"|\S+)', text, re.MULTILINE)
    return found[1].strip('"') if found else fail(f"CMakeLists.txt gives no {field}")


def release() -> str:
    return f"sonde-{project('VERSION')}"


def metadata() -> bytes:
    head = (
        "Metadata-Version: 2.2\n"
        "Name: sonde\n"
        f"Version: {project('VERSION')}\n"
        f"Summary: {project('DESCRIPTION')}\n"
        "Requires-Python: >=3.9\n"
        "Description-Content-Type: text/markdown\n\n"
    )
    return head.encode() + (ROOT / "README.md").read_bytes()


def dist_info() -> dict[str, bytes]:
    wheel = f"Wheel-Version: 1.0\nGenerator: sonde_backend\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    return {
        "METADATA": metadata(),
        "WHEEL": wheel.encode(),
        "LICENSE": (ROOT / "LICENSE").read_bytes(),
    }


def read_settings(given: Settings) -> dict[str, list[str]]:
    settings: dict[str, list[str]] = {name: [] for name in SETTINGS}
    for name, value in (given or {}).items():
        if name not in settings:
            fail(f"there is no config setting '{name}'; use {' or '.join(SETTINGS)}")
        settings[name] = [value] if isinstance(value, str) else value
    return settings


def cmake(*words: str | Path, failure: str) -> None:
    # DESTDIR would move the installation away from where it is packed.
    environment = {name: value for name, value in os.environ.items() if name != "DESTDIR"}
    environment.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))
    if subprocess.run(["cmake", *words], env=environment).returncode:
        fail(failure)


def build(folder: Path, arguments: list[str]) -> None:
    cmake(
        f"-S{ROOT}",
        f"-B{folder}",
        "-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O2 -DNDEBUG",
        # Libraries from modules or Spack are then found without those being loaded.
        "-DCMAKE_INSTALL_RPATH_USE_LINK_PATH=ON",
        *(word for text in arguments for word in shlex.split(text)),
        failure="CMake cannot set up the build; its errors above name the cause. Sonde needs a C "
        "compiler, make, CMake 3.20 and the headers of the libraries in docs/installing.md. "
        "Install those that are missing, or name their prefix in CMAKE_PREFIX_PATH.",
    )
    cmake("--build", folder, failure="the build failed; the errors are above")


def wheel_members(prefix: Path) -> Iterator[tuple[str, Path]]:
    """Each name in the wheel, and its file. A wheel has no links, so those become copies."""
    for path in sorted(prefix.rglob("*")):
        name = path.relative_to(prefix)
        if path.is_dir() or name.is_relative_to(LEFT_OUT):
            continue
        if name.is_relative_to("bin"):
            yield f"{release()}.data/scripts/{name.name}", path
        else:
            yield f"{release()}.data/data/{name}", path
        if name.is_relative_to(PACKAGES):
            yield str(name.relative_to(PACKAGES)), path


def write_wheel(path: Path, prefix: Path) -> None:
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    info = f"{release()}.dist-info"

    with zipfile.ZipFile(path, "w") as wheel:

        def add(name: str, content: bytes, is_program: bool = False) -> None:
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100755 if is_program else 0o100644) << 16
            wheel.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=1)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            rows.writerow([name, f"sha256={digest.decode()}", len(content)])

        for name, file in wheel_members(prefix):
            add(name, file.read_bytes(), bool(file.stat().st_mode & 0o100))
        for name, content in dist_info().items():
            add(f"{info}/{name}", content)
        add(f"{info}/RECORD", f"{record.getvalue()}{info}/RECORD,,\n".encode())


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    folder = Path(metadata_directory, f"{release()}.dist-info")
    folder.mkdir(exist_ok=True)
    for name, content in dist_info().items():
        (folder / name).write_bytes(content)
    return folder.name


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    settings = read_settings(config_settings)
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        fail(f"only x86-64 Linux is supported, and this is {platform.machine()} {sys.platform}")
    if not shutil.which("cmake"):
        fail("CMake 3.20 or later is needed, and no cmake is on PATH; install the package cmake")

    wheel = Path(wheel_directory, f"{release()}-{TAG}.whl")
    with tempfile.TemporaryDirectory(prefix="sonde-wheel-") as scratch:
        folder, prefix = Path(scratch, "build"), Path(scratch, "prefix")
        if settings["prebuilt"]:
            folder = Path(settings["prebuilt"][-1]).resolve()
        else:
            build(folder, settings["cmake-args"])
        failure = f"cannot install from {folder}, which must hold a finished build"
        cmake("--install", folder, "--prefix", prefix, failure=failure)
        # The wheel has a copy of the command for each of its names.
        if shutil.which("strip"):
            subprocess.run(["strip", "--strip-debug", prefix / "bin" / "sonde"], check=True)
        write_wheel(wheel, prefix)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        return None if member.name.endswith("/__pycache__") else member

    path = Path(sdist_directory, f"{release()}.tar.gz")
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        for name in SOURCES.split():
            archive.add(ROOT / name, f"{release()}/{name}", filter=without_owner)
        member = tarfile.TarInfo(f"{release()}/PKG-INFO")
        member.size = len(metadata())
        archive.addfile(member, io.BytesIO(metadata()))
    return path.name
