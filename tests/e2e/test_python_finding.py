"""The table of CPython's layouts, and finding the interpreter wherever a program keeps it."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from pythons import FREE_THREADED, PYTHONS, SYSTEM
from support import ROOT, need, need_file, succeed

SPIN = """
import time
def spin():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        for _ in range(1000): pass
spin()
"""


def rows_of(table):
    """Each row's fields, by the minor version and the first micro version that it serves."""
    rows = [dict(re.findall(r"\.(\S+)=(\S+?),?(?=\s|},$)", row)) for row in table.split("*/\n{")]
    return {(int(row.pop("minor")), int(row.pop("first_micro"))): row for row in rows[1:]}


def test_the_table_is_what_the_headers_say():
    need_file(SYSTEM.include / "Python.h")
    table = rows_of((ROOT / "src/format/python_layouts.def").read_text())
    made = rows_of(succeed([sys.executable, ROOT / "scripts/python_layouts.py", *PYTHONS]))
    assert list(table) == [(minor, 0) for minor in range(9, 15)]
    assert {minor for minor, _ in made} == {python.version[1] for python in PYTHONS}
    for release, row in made.items():
        assert int(row["frame_previous"]) > 0
        assert row == table[release]


def system_library():
    return need_file(Path(SYSTEM.ask("sysconfig.get_config_var('LIBDIR')")) / "libpython3.11.so")


def test_a_sample_while_python_is_unloaded_does_no_harm(sonde, build):
    command = [build("python_host.c"), "pass", system_library(), 40]

    assert sonde.run_unharmed(*command, flags=["--cpu=10000"]).result.returncode == 0


@pytest.mark.parametrize("way", ["linked", "opened"])
def test_an_embedded_python_is_found_each_time_it_starts(sonde, build, way):
    library = system_library()
    if way == "linked":
        command = [build("python_host.c", "-DLINKED", library), SPIN]
    else:
        command = [build("python_host.c"), SPIN, library]
    run = sonde.run_unharmed(*command)
    assert run.result.returncode == 0
    assert not run.notes("Python")
    stacks = [stack for stack, _ in run.stacks()]
    spinning = [stack for stack in stacks if "spin" in stack]
    assert spinning
    for stack in spinning:
        (host,) = [at for at, name in enumerate(stack) if name.startswith("host_runs")]
        assert host < stack.index("<module>") < stack.index("spin")
        assert "_PyEval_EvalFrameDefault" not in stack


def test_a_free_threaded_python_has_native_stacks_and_a_note(sonde):
    run = sonde.run_unharmed(FREE_THREADED, "-c", SPIN)
    (note,) = run.notes("Python frames")
    assert re.fullmatch(r"Python 3\.14\.\d+ is a free-threaded build", note["why"])
    assert run.total_s("_PyEval_EvalFrameDefault") > 0
    assert run.total_s("spin") == 0


def test_a_python_newer_than_ours_has_native_stacks_and_a_note(sonde, scratch):
    """The system's, with another number where it tells its version."""
    python = Path(shutil.copy(SYSTEM, scratch))
    symbols = succeed([need("nm"), "-D", python])
    address = int(re.search(r"(?m)^(\w+) . Py_Version$", symbols)[1], 16)
    span = [f"--start-address={address}", f"--stop-address={address + 4}"]
    offset = re.search(r"file offset: (\w+)", succeed(["objdump", "-sF", *span, python]))[1]
    with python.open("r+b") as file:
        file.seek(int(offset, 16))
        file.write(0x036300F0.to_bytes(4, "little"))
    run = sonde.run_unharmed(python, "-c", SPIN)

    (note,) = run.notes("Python frames")
    assert note["why"] == "Python 3.99.0 is not a version that Sonde knows"
    assert (run.result.returncode, run.total_s("spin")) == (0, 0)
    assert run.total_s("_PyEval_EvalFrameDefault") > 0
