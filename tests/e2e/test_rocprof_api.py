"""rocprof-sys's user API, its CMake package, its script and its module file."""

import os
import re
import shutil
import sys

import pytest
from support import execute, need, need_file, query, succeed

CAUSAL_USER = """#include <rocprofiler-systems/types.h>
#include <rocprofiler-systems/causal.h>
int main(void)
{
    rocprofsys_user_callbacks_t none = ROCPROFSYS_USER_CALLBACKS_INIT;
    ROCPROFSYS_CAUSAL_BEGIN("latency")
    ROCPROFSYS_CAUSAL_PROGRESS
    ROCPROFSYS_CAUSAL_PROGRESS_NAMED("named")
    ROCPROFSYS_CAUSAL_END("latency")
    return none.progress != NULL;
}
"""

# It has no header of ours, only the numbers and the layout that compiled programs rely on.
CTYPES_USER = """
import ctypes as c
user = c.CDLL("librocprof-sys-user.so.1")
class Table(c.Structure):
    _fields_ = [("entries", c.c_void_p * 10)]
names = '''start_trace stop_trace start_thread_trace stop_thread_trace push_region pop_region
    progress push_annotated_region pop_annotated_region annotated_progress'''.split()
called, former = [], Table()
callbacks = [c.CFUNCTYPE(c.c_int)(lambda i=i: called.append(i) or 0) for i in range(10)]
ours = Table(tuple(c.cast(callback, c.c_void_p) for callback in callbacks))
assert user.rocprofsys_user_configure(1, ours, c.byref(former)) == 0
assert [user["rocprofsys_user_" + name](None, None, 0) for name in names] == [0] * 10
assert called == list(range(10))
assert user.rocprofsys_user_configure(0, former, None) == 0
assert user.rocprofsys_user_push_region(b"loaded") == 0
assert user.rocprofsys_user_pop_region(b"loaded") == 0
"""


def link_flags(prefix):
    return [f"-L{prefix}/lib", "-lrocprof-sys-user", f"-Wl,-rpath,{prefix}/lib"]


def marks(run):
    return {mark["name"]: (mark["category"], mark["count"]) for mark in run.report["marks"]}


@pytest.fixture
def program(build, prefix):
    return build("rocprof_user.c", *link_flags(prefix))


def test_without_the_profiler_no_call_has_a_binding(program, scratch):
    assert succeed([program, "every_call"]) == "1" * 10
    assert not list(scratch.iterdir())


def test_every_call_is_recorded(sonde, program):
    run = sonde.run(program, "every_call")

    assert run.result.stdout == "0" * 10
    assert run.calls == {"plain": 1, "annotated": 1}
    assert run.regions["plain"]["category"] == "user"
    assert marks(run) == {"done": ("progress", 2)}
    assert run.health["unavailable"] == []


def test_any_name_at_any_depth_is_matched(sonde, program):
    run = sonde.run(program, "names", flags=["--output-format", "none"])

    many = {f"name {i}": 1 for i in range(50_000)}
    assert run.calls == {"(null)": 1, '"a"\nb': 1, "x" * 65536: 1, "deep": 5000, **many}
    assert (run.health["complete"], run.notes("regions")) == (True, [])


def test_a_pop_ends_the_region_that_it_names(sonde, program):
    run = sonde.run(program, "pops_by_name")

    parents = (
        "select s.name, ifnull(p.name, '-') from slice s left join slice p on p.id = s.parent_id"
    )
    assert query(run.trace, parents + " order by s.ts, s.depth") == [
        [
            ["outer", "-"],
            ["first", "outer"],
            ["second", "first"],
            ["third", "outer"],
            ["in third", "third"],
            ["after", "-"],
        ]
    ]
    assert len(run.notes("ends of some regions")) == len(run.notes("full length")) == 1
    assert not run.health["complete"]


@pytest.mark.parametrize("flags", [[], ["--cpu=2000", "--cycle-counter=off"]])
@pytest.mark.parametrize("mode", ["stops_process", "stops_thread"])
def test_a_stop_hides_all_but_the_users_regions(sonde, program, mode, flags):
    run = sonde.run(program, mode, flags=flags)

    assert run.result.returncode == 0, run.result.stderr
    assert run.calls == {"while stopped": 2, "other thread": 1, "restarted": 1}
    assert marks(run) == {"step": ("progress", 2)}
    assert run.total_s("unseen_work") == 0
    assert run.total_s("other_work") == pytest.approx(0.1, abs=0.04)
    assert run.total_s("work") == pytest.approx(0.1, abs=0.04)
    assert run.health["complete"]


def test_waits_of_a_stopped_thread_come_with_a_warning(sonde, program):
    run = sonde.run(program, "stops_thread", flags=["--sample-realtime"])

    assert len(run.notes("waiting times")) == 1
    assert run.total_s("unseen_work") == run.total_s("pthread_join") == 0


def test_a_fork_counts_nothing_twice(sonde, program):
    run = sonde.run(program, "forks")

    assert run.calls == {"spans the fork": 1, "in both": 2}
    assert (run.health["complete"], run.notes("regions")) == (True, [])


def test_callbacks_are_merged_as_the_mode_says(sonde, program):
    run = sonde.run_unharmed(program, "configures")

    assert (run.result.returncode, run.result.stdout) == (0, "wrapped;")
    assert (run.calls, marks(run)) == ({"wrapped": 1, "restored": 1}, {})


def test_each_error_has_its_own_text(program):
    below, *known, above = succeed([program, "error_strings"]).splitlines()

    assert (known[0], below, above) == ("Success", "Unknown error", "Unknown error")
    assert len({*known, above}) == 6


def test_the_binary_interface(sonde):
    environment = {**os.environ, "LD_LIBRARY_PATH": str(sonde.prefix / "lib")}
    run = sonde.run(sys.executable, "-c", CTYPES_USER, env=environment)

    assert run.result.returncode == 0, run.result.stderr
    assert run.calls == {"loaded": 1}


def test_the_library_needs_only_an_old_glibc(prefix):
    text = succeed([need("readelf"), "-dVW", prefix / "lib/librocprof-sys-user.so"])

    assert "soname: [librocprof-sys-user.so.1]" in text
    needed = set(re.findall(r"Shared library: \[(.*)\]", text))
    assert needed <= {"libc.so.6", "libdl.so.2", "libpthread.so.0"}
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", text))) <= 28


@pytest.mark.parametrize(
    "compiler, standard", [("gcc", "c89"), ("clang", "c17"), ("g++", "c++98"), ("clang++", "c++20")]
)
def test_the_headers_are_valid_c_and_cpp(sonde, scratch, compiler, standard):
    source = "user.cpp" if "++" in compiler else "user.c"
    (scratch / source).write_text(CAUSAL_USER)
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", f"-std={standard}"]
    command = [need(compiler), *strict, f"-I{sonde.prefix}/include", source]
    succeed([*command, "-DROCPROFSYS_CAUSAL_ENABLED=0", "-o", "needs-no-library"])
    succeed([*command, *link_flags(sonde.prefix), "-o", "user"])
    run = sonde.run("./user")

    assert run.calls == {"latency": 1}
    assert marks(run) == {f"{source}:7": ("progress", 1), "named": ("progress", 1)}


def configure_project(prefix, scratch, text):
    (scratch / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.20)\n" + text)
    return execute(["cmake", "-S", ".", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}"])


def test_cmake_finds_the_package(sonde, scratch):
    (scratch / "user.c").write_text(CAUSAL_USER)
    result = configure_project(
        sonde.prefix,
        scratch,
        """project(user C)
        find_package(rocprofiler-systems REQUIRED)
        find_package(rocprofiler-systems 1.2 REQUIRED COMPONENTS user OPTIONAL_COMPONENTS other)
        add_executable(all_of_it user.c)
        target_link_libraries(all_of_it rocprofiler-systems::rocprofiler-systems)
        add_executable(library user.c)
        target_link_libraries(library rocprofiler-systems::rocprofiler-systems-user-library)
        foreach(name ROOT_DIR INCLUDE_DIR LIB_DIR LIBRARIES VERSION)
          message(NOTICE "${rocprofiler-systems_${name}}")
        endforeach()
        """,
    )

    assert result.stderr.splitlines() == [
        str(sonde.prefix),
        f"{sonde.prefix}/include",
        f"{sonde.prefix}/lib",
        "rocprofiler-systems::rocprofiler-systems",
        "1.7.0",
    ]
    succeed(["cmake", "--build", "out"])
    assert sonde.run("out/all_of_it").calls == sonde.run("out/library").calls == {"latency": 1}


def test_cmake_names_an_unknown_component(prefix, scratch):
    text = "project(user NONE)\nfind_package(rocprofiler-systems REQUIRED COMPONENTS usr)\n"
    result = configure_project(prefix, scratch, text)

    assert result.returncode == 1
    assert "There is no component 'usr'" in result.stderr


@pytest.fixture
def spaced(prefix, scratch):
    """The installation once more, at a path with a space."""
    return shutil.copytree(prefix, scratch / "my tools", symlinks=True)


def environment_after(script, *words):
    start = {"PATH": "/usr/bin:/bin", "CMAKE_PREFIX_PATH": "/other"}
    text = succeed([need("bash"), "-ec", script + "\nenv -0", "bash", *words], env=start)
    found = dict(entry.split("=", 1) for entry in text.split("\0")[:-1])
    ours = r"PATH|LD_LIBRARY_PATH|PYTHONPATH|CMAKE_PREFIX_PATH|rocprofiler_systems_.*"
    return {name: value for name, value in found.items() if re.fullmatch(ours, name)}


def environment_of(root):
    return {
        "PATH": f"{root}/bin:{root}/libexec/rocprofiler-systems:/usr/bin:/bin",
        "LD_LIBRARY_PATH": f"{root}/lib",
        "PYTHONPATH": f"{root}/lib/python/site-packages",
        "CMAKE_PREFIX_PATH": f"{root}:/other",
        "rocprofiler_systems_ROOT": str(root),
        "rocprofiler_systems_DIR": f"{root}/lib/cmake/rocprofiler-systems",
    }


def test_the_script_finds_its_installation(spaced, scratch):
    script = spaced / "share/rocprofiler-systems/setup-env.sh"
    (scratch / "link.sh").symlink_to(script)
    twice = 'set -u; source "$1"; source "$1"; sonde --version >&2; test -z "${!_sonde*}"'

    for path in (script, script.relative_to(scratch), "./link.sh"):
        assert environment_after(twice, path) == environment_of(spaced)


def test_the_script_refuses_a_shell_that_hides_its_path(prefix):
    script = prefix / "share/rocprofiler-systems/setup-env.sh"
    result = execute([need("dash"), "-c", '. "$1"', "dash", script])

    assert result.returncode == 1
    assert "source it from bash or zsh" in result.stderr


@pytest.mark.parametrize("version", ["", "/1.7.0", "/1.0.0"])
def test_the_module_loads_and_unloads(spaced, version):
    modules = shutil.which("modulecmd") or need_file("/usr/share/Modules/libexec/modulecmd.tcl")
    load = f"""module() {{ eval "$({modules} bash "$@")"; }}
        module use "$1/share/modulefiles"
        module load rocprofiler-systems{version}
        sonde --version >&2
    """

    assert environment_after(load, spaced) == environment_of(spaced)
    unload = load + "module unload rocprofiler-systems"
    assert environment_after(unload, spaced) == environment_after("")
