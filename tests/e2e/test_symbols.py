"""Names, lines and inlined frames, from every kind of debug info."""

import os
import re
import shutil
import subprocess

import pytest
from support import PROGRAMS, finish, need, succeed

METHOD = "physics::Solver<double>::advance(double)"
SOURCE = PROGRAMS / "symbols.cpp"
HOT_LINE = 1 + next(
    i for i, line in enumerate(SOURCE.read_text().split("\n")) if "HOT LINE" in line
)


def assert_full_detail(run):
    top = run.report["functions"][0]
    assert top["name"] in ("inlined_leaf", "inlined_leaf()")
    assert (top["file"], top["line"]) == (str(SOURCE), HOT_LINE)
    stack, _ = max(run.stacks(), key=lambda row: row[1])
    assert stack[-3:] == ["main", METHOD, top["name"]]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-gsplit-dwarf", "-gz", "-no-pie"])
def test_debug_info_gives_lines_and_inlined_frames(sonde, build, compiler, flags):
    assert_full_detail(sonde.run_unharmed(build("symbols.cpp", flags, compiler=compiler)))


def test_without_debug_info_symbols_still_name_functions(sonde, build):
    top = sonde.run_unharmed(build("symbols.cpp", "-g0")).report["functions"][0]

    assert (top["name"], top["module"], top["file"], top["line"]) == (METHOD, "symbols", None, None)


def test_inlined_frames_can_be_left_out(sonde, build):
    assert (
        sonde.run(build("symbols.cpp"), flags=["--inlines=false"]).report["functions"][0]["name"]
        == METHOD
    )


def split(program, scratch, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    succeed([need("objcopy"), "--only-keep-debug", program, debug_file])
    succeed(
        ["objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program, scratch / "app"]
    )
    return scratch / "app"


@pytest.mark.parametrize("place", ["app.debug", ".debug/app.debug"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_link_is_followed(sonde, build, scratch, place, build_id):
    assert_full_detail(
        sonde.run(
            split(build("symbols.cpp", f"-Wl,--build-id={build_id}"), scratch, scratch / place)
        )
    )


def test_a_compressed_debug_file_is_read_although_every_cpu_is_busy(sonde, build, scratch):
    app = split(build("symbols.cpp", "-gz"), scratch, scratch / "app.debug")
    # Enough to inflate that it is put off until the end.
    padding = scratch / "padding"
    padding.write_bytes(bytes(20_000_000))
    succeed(["objcopy", f"--add-section=.debug_ranges={padding}", scratch / "app.debug"])
    succeed(["objcopy", "--compress-debug-sections=zlib", scratch / "app.debug"])
    rivals = [subprocess.Popen(["yes"], stdout=subprocess.DEVNULL) for _ in os.sched_getaffinity(0)]
    try:
        assert_full_detail(sonde.run(app))
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


def test_a_debug_file_is_found_by_build_id(sonde, build, scratch):
    app = split(
        build("symbols.cpp", "-Wl,--build-id=0x0123456789abcdef"),
        scratch,
        scratch / "store/.build-id/01/23456789abcdef.debug",
    )

    assert_full_detail(sonde.run(app, flags=["--debug-folders", scratch / "store"]))


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_another_builds_debug_file_is_not_believed(sonde, build, scratch, build_id):
    app = split(build("symbols.cpp", f"-Wl,--build-id={build_id}"), scratch, scratch / "app.debug")
    shutil.copy(build("symbols.cpp", "-O1", f"-Wl,--build-id={build_id}"), scratch / "app.debug")

    assert sonde.run(app).report["functions"][0]["name"].startswith("app+0x")


def test_a_nameless_function_is_called_by_its_start(sonde, build, scratch):
    program = build("symbols.cpp", "-rdynamic", "-fno-toplevel-reorder")
    start = int(re.search(r"(\w+) t not_exported", succeed([need("nm"), program]))[1], 16)
    succeed(["strip", program, "-o", scratch / "app"])
    run = sonde.run_unharmed(scratch / "app")

    assert run.total_s(f"app+{start:#x}") == pytest.approx(0.15, abs=0.03)
    assert run.total_s("exported_neighbour") == pytest.approx(0.05, abs=0.03)


def test_static_functions_of_one_name_stay_apart(sonde, build, scratch):
    step = "static KEEP void step(void) { BURN(0.1); }\n"
    sources = {
        scratch / "a.c": step + "void b(void), c(void); int main(void) { step(); b(); c(); }",
        scratch / "b.c": step + "void b(void) { step(); }",
        scratch / "other/b.c": "\n" + step + "void c(void) { step(); }",
    }
    (scratch / "other").mkdir()
    for path, text in sources.items():
        path.write_text(f'#include "{PROGRAMS}/harness.h"\n{text}\n')
    rows = sonde.run(build(*sources)).report["functions"]

    assert sorted(row["file"] for row in rows if row["name"] == "step") == list(map(str, sources))


def test_fortran_procedures_have_names_and_lines(sonde, build):
    top = sonde.run_unharmed(build("solver.f90", "-fno-inline")).report["functions"][0]

    assert "smooth" in top["name"]
    assert top["file"].endswith("solver.f90")


def test_names_outlive_the_program_file(sonde, build, scratch):
    shutil.copy(build("symbols.cpp"), scratch / "app")
    run = sonde.run(scratch / "app")
    (scratch / "app").unlink()

    assert_full_detail(run)


def test_a_program_replaced_while_it_runs_keeps_its_own_names(sonde, build, scratch):
    shutil.copy(build("resources.c"), scratch / "app")
    run, process = sonde.start(
        "sh", "-c", "exec 3<app; rm app; echo new >app; exec /proc/self/fd/3 uses_known_amounts"
    )
    finish(process)

    assert run.total_s("work") > 0.4
