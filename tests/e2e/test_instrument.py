"""Choosing functions: sonde run --functions, and the flags, rules and lists of sonde instrument."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import MPIRUN, PROGRAMS, execute, need, succeed

CALLS = {
    "main": 1,
    "outer": 17,
    "inner": 17,
    "large": 1,
    "looping": 1,
    "helper": 2,
    "weakling": 1,
    "guarded": 1,
    "_private": 1,
    "through_pointer": 1,
    "divide": 1,
    "calls_library": 1,
}
IN_PROGRAM = {*CALLS, "never_called"} - {"weakling", "_private"}
ALL = IN_PROGRAM | {"in_library"}


@pytest.fixture
def library(build):
    flags = ["-shared", "-fPIC", "-Wl,-soname,libchoices.so.1"]
    return build("choices_library.c", *flags, name="libchoices.so.1")


@pytest.fixture
def linking(library):
    return [library, f"-Wl,-rpath,{library.parent}"]


@pytest.fixture
def program(build, linking):
    return build("choices.c", *linking)


@pytest.fixture
def tool(sonde):
    """Runs `sonde WORDS`, or the command that the first word names."""

    def run(line, *command, **variables):
        first, *words = shlex.split(line)
        start = [sonde.prefix / "bin" / first] if "-sys-" in first else [sonde.path, first]
        return execute(
            [*start, *words, *(["--", *command] if command else [])], env=os.environ | variables
        )

    return run


def printed(result, name="instrumented"):
    assert result.returncode == 0, result.stderr
    return re.findall(rf"(?m)^\[{name}\] \[(.*)\]\[\d+\]", result.stdout)


def listed(name, folder="lists"):
    lists = json.loads(Path(folder, "instrumentation", f"{name}.json").read_text())["rocprofsys"]
    return lists[f"{name}_module_functions"]["module_functions"]


def report(tool, folder="out"):
    return json.loads(tool(f"report {folder} --format json").stdout)


def calls_in(report):
    return sorted(
        (row["name"], row["calls"]) for row in report["regions"] if row["category"] == "host"
    )


@pytest.mark.parametrize(
    "flags, expected",
    [
        ("", {"large"}),
        ("-i 0", ALL),
        ("--min-instructions 30", {"large", "main"}),
        ("--min-address-range 150", {"large", "main"}),
        ("-i 30 -r 1000", {"large"}),
        ("--default-min-instructions 30", {"large", "main"}),
        ("--min-instructions-loop 0", {"large", "main", "looping"}),
        ("--min-address-range-loop 0", {"large", "main", "looping"}),
        ("-i 0 --min-instructions-loop 999", ALL - {"main", "looping"}),
        ("-I ^out --function-include weak in_lib", {"large", "outer", "weakling", "in_library"}),
        ("-I er$ --function-exclude ^outer$ lar -E point", {"inner", "helper"}),
        ("--function-restrict ^outer weak -I inner", {"outer", "weakling"}),
        ("--label file -R 'library.c]'", {"in_library", "helper"}),
        ("--module-include _library.c$", {"large", "in_library", "helper"}),
        ("-i 0 --module-exclude ^libchoices", IN_PROGRAM),
        ("--module-restrict ^libchoices -R outer", {"in_library", "helper"}),
        ("--caller-include ^inner ^in_library$", {"large", "outer", "calls_library"}),
        ("--dynamic-callsites -R outer", {"outer", "through_pointer"}),
        ("-i 0 --instruction-exclude ^divsd", ALL - {"divide"}),
        ("-i 0 --linkage weak local", {"weakling", "helper"}),
        ("-i 0 --visibility protected", {"guarded"}),
        ("-I _private", {"large"}),
        ("--functions --function-restrict er$ -E _", {"outer", "inner", "helper"}),
        ("-I _private --internal-function-include ^_private", {"large", "_private"}),
        ("-I _private --internal-module-include choices.c", {"large", "_private"}),
        ("-i 0 --exe-only", IN_PROGRAM),
        ("-i 0 --max-library-functions 1", IN_PROGRAM),
        ("-i 0 --internal-library-append libchoices.so", IN_PROGRAM),
        ("-i 0 --internal-library-append libchoices --internal-library-remove libchoices", ALL),
        ("-M sampling", {"main"}),
        ("-M sampling --main-function outer", {"outer"}),
        ("--functions=^_priv", {"_private"}),
    ],
)
def test_the_rules_in_their_order(tool, program, flags, expected):
    line = f"instrument --simulate --print-format txt --print-instrumented functions {flags}"

    assert set(printed(tool(line, program))) == expected


def test_the_lists_agree_with_nm_and_with_one_another(tool, program):
    flags = "--simulate --all-functions --exe-only -i 30 --print-instructions --print-dir lists"
    result = tool(f"rocprof-sys-instrument {flags} --print-format txt json xml", program)
    rows = {name: listed(name) for name in ["available", "instrumented", "excluded", "overlapping"]}
    symbols = re.findall(r"(?m)^(\w+) (\w+) [TtW] (.*)", succeed([need("nm"), "-S", program]))
    known = {row["function"]: row for row in rows["available"]}

    assert f"2 of {len(known)} functions instrumented" in result.stderr
    assert len(known) == len(rows["instrumented"]) + len(rows["excluded"])
    for start, size, name in symbols:
        assert (int(known[name]["start_address"], 16), known[name]["address_range"]) == (
            int(start, 16),
            int(size, 16),
        )
    assert known["looping"]["num_outer_loops"] == 1
    assert known["weakling"]["heuristics"]["is_linkage_constrained"]
    assert known["inner"]["reason"] == "under --min-instructions"
    assert known["inner"]["instructions"][-1][-1] == "ret"
    assert known["divide"]["signature"]["params"] == "(double, const double*)"
    for name, functions in rows.items():
        header, *lines = Path(f"lists/instrumentation/{name}.txt").read_text().splitlines()
        tree = ElementTree.parse(f"lists/instrumentation/{name}.xml")
        names = [row["function"] for row in functions]

        assert header.split()[:3] == ["StartAddress", "AddressRange", "#Instructions"]
        assert [line.split()[7] for line in lines] == names
        assert [element.text for element in tree.iter("function")] == names
        assert name != "excluded" or all(
            line.endswith(row["reason"]) for line, row in zip(lines, functions, strict=True)
        )


@pytest.mark.parametrize("saved", ["", "instrumented.json", "instrumented.xml"])
def test_a_saved_list_is_taken_as_it_is(tool, program, saved):
    tool(
        "instrument --simulate -R ^inner weak in_lib --print-dir a --print-format json xml", program
    )
    line = "instrument --simulate --print-instrumented functions --load-instr a/instrumentation/"

    assert set(printed(tool(line + saved, program))) == {"inner", "weakling", "in_library"}


def test_run_takes_the_executable_or_what_matches_anywhere(sonde, program, scratch):
    wrapper = scratch / "run.sh"
    wrapper.write_text(f"#!/bin/sh\n{program}\n")
    wrapper.chmod(0o755)
    every = sonde.run_unharmed(program, flags=["--functions"])
    matching = sonde.run_unharmed(wrapper, flags=["--functions=^helper$|in_lib"])
    by_rule = sonde.run(program, flags=["--instrument"])

    assert every.calls == CALLS
    assert calls_in(matching.report) == [("helper", 2), ("helper", 3), ("in_library", 1)]
    assert calls_in(by_rule.report) == [("large", 1)]


def test_a_stripped_function_is_named_by_its_address(sonde, program, scratch):
    succeed([need("strip"), "-o", "bare", program])
    address = int(re.search(r"(\w+) T outer", succeed([need("nm"), program]))[1], 16)

    assert sonde.run(scratch / "bare", flags=["--functions"]).calls[f"bare+{address:#x}"] == 17


def test_a_function_whose_name_starts_with_a_dot_has_its_name(sonde, build, scratch):
    (scratch / "dot.c").write_text(
        'static void region(void) __asm__(".omp_outlined.");\n'
        "static volatile int count;\n"
        "static void region(void) { count++; }\n"
        "int main(void) { region(); region(); }\n"
    )
    program = build(scratch / "dot.c", "-O0", "-g0")

    assert sonde.run(program, flags=["--functions"]).calls == {"main": 1, ".omp_outlined.": 2}


def test_a_namespace_that_only_ends_like_an_internal_one_is_the_users(tool, build, scratch):
    (scratch / "spaces.cpp").write_text(
        "namespace optim { int step(int x) { return x + 1; } }\n"
        "namespace tim { int step(int x) { return x + 2; } }\n"
        "int main() { return optim::step(tim::step(-3)); }\n"
    )
    line = "instrument --simulate -R step --print-instrumented functions"

    assert printed(tool(line, build(scratch / "spaces.cpp", "-O0"))) == ["optim::step"]


def test_a_compilers_copies_of_a_function_are_one_region(sonde, build):
    cloned = build("cloned.c", "-O3", "--param=ipa-cp-eval-threshold=1", compiler="gcc")
    regions = sonde.run(cloned, flags=["--functions=scale", "--instrument-loops"]).report["regions"]
    names = [region["name"] for region in regions]

    assert "scale.constprop" in succeed(["nm", cloned])
    assert len(names) == len(set(names))
    assert regions[names.index("scale")]["calls"] == 3000
    assert sum(region["calls"] for region in regions) == 6000


def test_the_cost_of_calls_says_that_it_leaves_out_coverage(tool, program):
    assert "without coverage's probes" in tool("instrument -R ^outer --coverage", program).stderr


def test_what_an_internal_library_loads_can_be_internal(tool, build, linking):
    flags = ["-shared", "-fPIC", "-Wl,--no-as-needed"]
    outer = build("cloned.c", *flags, "-Dmain=unused", *linking, name="libouter.so")
    app = build("choices.c", flags[-1], outer, *linking)
    line = "instrument --simulate -R in_library --print-instrumented functions"
    line += " --internal-library-append libouter.so"

    assert printed(tool(line, app)) == ["in_library"]
    assert "libchoices.so.1, which is left" in tool(f"{line} --internal-library-deps", app).stderr
    assert "cannot find libnone" in tool(f"{line} libnone --internal-library-deps", app).stderr


def test_force_runs_a_program_that_looks_like_a_library(tool, build, linking, library):
    loader = Path("loader.c").resolve()
    loader.write_text(
        'const char loader[] __attribute__((section(".interp"))) = "/lib64/ld-linux-x86-64.so.2";'
    )
    start = succeed(["gcc", "-print-file-name=Scrt1.o"]).strip()
    both = build("cloned.c", "-shared", "-fPIC", "-Wl,-soname,libboth.so", loader, start)

    assert "is a library" in tool("instrument -R scale", both).stderr
    assert tool("instrument -f -R scale --output-path out", both).returncode == 0
    assert calls_in(report(tool)) == [("scale", 3000)]
    assert "cannot run; drop --force" in tool("instrument -f", library).stderr


def test_a_copy_may_have_nothing_but_the_root(tool, program):
    result = tool("rocprof-sys-instrument -MR choices.c -E ^[^m] -o copy", program)

    assert result.returncode == 0, result.stderr
    assert tool("rocprof-sys-run", "./copy").stdout == succeed([program])


def test_mpi_is_accepted(tool, program):
    result = tool("instrument --mpi -R ^outer --output-path out", program)

    assert "MPI" not in result.stderr
    assert calls_in(report(tool)) == [("outer", 17)]


def test_a_sanitizer_that_is_linked_in_is_left_alone(tool, build, linking):
    program = build("choices.c", *linking, "-fsanitize=address", "-static-libasan")
    line = "instrument --functions --simulate --print-format txt --print-instrumented functions"
    names = set(printed(tool(line, program)))

    assert names >= set(CALLS)
    assert not names & {"malloc", "printf_common(void*, char const*, __va_list_tag*)"}
    assert not [name for name in names if re.search("__(asan|lsan|sanitizer|interceptor)", name)]


def test_a_cpp_function_has_a_short_name_and_a_whole_one(tool, build, scratch):
    (scratch / "names.cpp").write_text(
        """namespace grid { __attribute__((noipa)) long step(int n) { return n + 1L; } }
        int main() { return grid::step(-1); }"""
    )
    program = build(scratch / "names.cpp")
    styles = {
        "--functions=step$": "grid::step(int)",
        "-R 'step.int'": "grid::step",
        "-R ^grid::step$ --label return args": "long int grid::step(int)",
    }
    for flags, label in styles.items():
        line = f"instrument --simulate --exe-only --print-instrumented functions+ {flags}"

        assert printed(tool(line, program)) == [label]


def test_labels_and_loops(tool, program):
    lines = (PROGRAMS / "choices.c").read_text().splitlines()
    line = lines.index("KEPT void looping(int count)") + 1
    label = re.escape(f"void looping(int) [choices.c:{line}]")
    flags = "--label file line return args --instrument-loops -R looping --output-path out"

    assert tool(f"instrument {flags}", program).stdout == succeed([program])
    function, loop = calls_in(report(tool))
    assert re.fullmatch(label, function[0]) and (function[1], loop[1]) == (1, 1)
    assert re.fullmatch(rf"{label} \[\{{{line + 2},\d+\}}-\{{{line + 3},\d+\}}\]", loop[0])


@pytest.mark.parametrize(
    "flags, variables",
    [
        ("-M coverage", {}),
        ("--coverage basic_block", {}),
        ("", {"ROCPROFSYS_USE_CODE_COVERAGE": "ON"}),
    ],
)
def test_coverage_is_counted(tool, program, flags, variables):
    line = f"rocprof-sys-instrument -R ^outer never_called ^inner {flags} -o copy"
    tool(line, program, **variables)
    result = tool("rocprof-sys-run -o out", "./copy")

    assert re.search(r"code coverage +:: +66.67%", result.stdout + result.stderr), result.stderr
    assert bool(calls_in(report(tool))) == (flags != "-M coverage")


def test_upstreams_rewrite_caller(tool, build, linking):
    program = build("choices.c", *linking, "-fno-plt")
    flags = "-e -i 256 --caller-include ^inner -v 2 --print-instrumented functions -o caller.inst"
    said = tool(f"rocprof-sys-instrument {flags}", program).stderr
    result = tool("rocprof-sys-run -P", "./caller.inst", "17", ROCPROFSYS_COUT_OUTPUT="ON")

    assert "[function][Forcing] caller-include-regex :: 'outer'" in said
    assert re.search(r">>> ._outer ([ \|]+) 17", result.stdout)


def test_upstreams_help_lists_and_log(tool, library):
    headings = "DEBUG,MODE,LIBRARY,SYMBOL SELECTION,RUNTIME,GRANULARITY,DYNINST".split(",")
    place = {
        "ROCPROFSYS_OUTPUT_PATH": "o",
        "ROCPROFSYS_OUTPUT_PREFIX": "t/",
        "ROCPROFSYS_TIME_OUTPUT": "OFF",
    }
    flags = "--simulate --print-format json txt xml -v 2 --all-functions --log-file user.log"
    of_ls = tool(f"rocprof-sys-instrument {flags} --exe-only", "ls", **place)
    of_library = tool(
        "rocprof-sys-instrument --print-available functions -v 2",
        library.name,
        LD_LIBRARY_PATH=str(library.parent),
    )

    assert re.findall(r"\[(.*) OPTIONS\]", tool("rocprof-sys-instrument --help").stdout) == headings
    assert re.search("Opening .*/instrumentation/user.log", of_ls.stderr)
    assert {path.name for path in Path("o/t/instrumentation").iterdir()} == {"user.log"} | {
        f"{name}.{ending}"
        for name in ["available", "excluded", "instrumented", "overlapping"]
        for ending in ["json", "txt", "xml"]
    }
    assert "[function][Skipping]" in Path("o/t/instrumentation/user.log").read_text()
    assert "[rocprof-sys][exe] Runtime instrumentation is not possible!" in of_library.stderr
    assert "in_library" in printed(of_library, "available")


def test_a_copy_for_sampling_is_sampled(tool, program):
    assert tool("rocprof-sys-instrument -M sampling -o hello.instr", program).returncode == 0
    tool("rocprof-sys-avail -G defaults.cfg")
    result = tool("rocprof-sys-run -c defaults.cfg -o out", "./hello.instr", "50000000")

    assert result.returncode == 0, result.stderr
    assert report(tool)["health"]["samples"] > 0
    assert report(tool)["health"]["complete"]


def test_built_in_settings_are_the_weakest(tool, program):
    Path("built.cfg").write_text("ROCPROFSYS_OUTPUT_PATH = built\nROCPROFSYS_USE_ROCPD = ON\n")
    Path("run.cfg").write_text("ROCPROFSYS_USE_ROCPD = OFF\n")
    tool("instrument -C built.cfg --env GREETING=hello SONDE_TRACE=off -o copy", program)
    Path("built.cfg").unlink()

    assert tool("run", "./copy").stdout.endswith(" hello\n")
    assert tool("run -c run.cfg -o own --trace", "./copy", GREETING="hi").stdout.endswith(" hi\n")
    assert {path.suffix for path in Path("built").glob("*/*")} == {".sonde", ".db"}
    assert {path.suffix for path in Path("own").glob("*/*")} == {".sonde", ".pftrace"}


def test_built_in_settings_behind_a_wrapper_are_reported(sonde, tool, program):
    tool("instrument -R ^outer --budget 5 --env GREETING=hello -o copy", program)
    (note,) = sonde.run("env", "./copy").notes("built into")

    assert note["what"].endswith("copy (GREETING, ROCPROFSYS_BUDGET)")
    assert not sonde.run("./copy").notes("built into")


def test_a_budget_can_be_built_in(tool, program):
    tool("instrument -R ^inner --budget 1 -o copy", program)
    tool("run -o out --trace=off", "./copy", "100000000")
    ((_, calls),) = calls_in(report(tool))

    assert 0 < calls < 100000000


def test_a_program_that_starts_and_stops_tracing_starts_paused(tool, build, prefix, scratch):
    (scratch / "paused.c").write_text(
        """#include <rocprofiler-systems/user.h>
        __attribute__((noipa)) int step(volatile int x) { return x + 1; }
        int main(void) {
            step(step(0));
            rocprofsys_user_start_trace();
            step(0);
            rocprofsys_user_stop_trace();
            return step(-1);
        }"""
    )
    program = build(
        scratch / "paused.c", f"-L{prefix}/lib", "-lrocprof-sys-user", f"-Wl,-rpath,{prefix}/lib"
    )
    tool("rocprof-sys-instrument -R step --output-path out", program)
    tool("rocprof-sys-instrument -R step -o copy", program)
    tool("rocprof-sys-run -o rewritten", "./copy")
    tool("rocprof-sys-run -o enabled", "./copy", ROCPROFSYS_INIT_ENABLED="ON")

    assert [calls_in(report(tool, folder)) for folder in ["out", "rewritten", "enabled"]] == [
        [("step", count)] for count in [1, 1, 3]
    ]


def test_it_runs_under_mpirun(sonde, tool, program):
    command = [sonde.path, "instrument", "-R", "^outer", "--output-path", "out", "--", program]
    succeed([need("mpirun"), *MPIRUN[1:], "-n", "2", *command])

    assert calls_in(report(tool)) == [("outer", 34)]


def test_a_bare_output_never_names_the_input(tool, program, library, scratch):
    for name, copy in [(program, "choices.inst"), (library, f"instrumented/{library.name}")]:
        assert tool("instrument -i 0 -o", name).returncode == 0
        assert Path(name.name).read_bytes() != name.read_bytes()
        shutil.copy(name, scratch)
        assert tool("instrument -i 0 -o", f"./{name.name}").returncode == 0
        assert Path(copy).exists() and Path(name.name).read_bytes() == name.read_bytes()


def test_a_command_in_one_word_a_preload_and_needless_flags(tool, library):
    flags = "--traps -b 9 --dyninst-options SaveFPR --prefer static -L x --allow-overlapping"
    result = tool(f"instrument {flags} --load {library} -c 'cat /proc/self/maps'")

    assert str(library) in result.stdout
    assert len(re.findall("is not needed: ", result.stderr)) == 6


@pytest.mark.parametrize(
    "line, message",
    [
        ("run --functions=nothing", "--functions 'nothing' matches no function"),
        ("run --functions=^strtol$", "matches only in libc.so.6, which is never instrumented"),
        ("run --functions=(", "--functions cannot be '('; give a regular expression"),
        ("instrument -o copy -R nothing", "--function-restrict 'nothing' matches no function"),
        ("instrument -R nothing", "--function-restrict 'nothing' matches no function"),
        ("instrument -o copy -R _private", "_private: an internal name"),
        ("instrument -o copy -MR nothing", "matches no source file or binary"),
        (
            "instrument -o copy -E large",
            "under --min-instructions 1024 or --min-address-range 4096",
        ),
        ("instrument -o copy -e -I nothing", "--function-include 'nothing' matches no function"),
        ("instrument -o copy -I a [", "-I cannot be '['"),
        ("instrument -o copy --env ROCPROFSYS_TRACE=maybe", "give true or false"),
        ("instrument -o copy --env ROCPROFSYS_PROFIL=on", "the nearest is ROCPROFSYS_PROFILE"),
        ("instrument -o copy -C none.cfg", "none.cfg"),
        ("instrument -o copy --load x", "--load does not work with -o"),
        ("instrument --load-instr none.json", "cannot load the list none.json"),
        ("instrument --init-functions f", "--init-functions is not supported"),
        ("instrument -p 1", "cannot be attached to"),
        ("instrument -M causal", "give one of: trace sampling coverage"),
    ],
)
def test_what_is_refused_before_the_program_starts(tool, program, line, message):
    result = tool(line, program)

    assert (result.returncode, result.stdout, os.listdir()) == (2, "", [])
    assert message in result.stderr


def test_what_only_a_run_can_tell_is_in_its_summary(sonde, tool, program):
    wrapped = sonde.run("env", program, flags=["--functions=nothing"])
    strict = tool("rocprof-sys-instrument -E large", program)
    copied = tool("rocprof-sys-instrument -E large -o copy", program)

    assert "'nothing' matches no function" in wrapped.result.stderr
    for result in strict, copied:
        assert (result.returncode, "--min-instructions" in result.stderr) == (0, True)
    assert succeed(["./copy"]) == succeed([program])


@pytest.mark.parametrize("line", ["run --functions", "instrument", "instrument -o copy"])
def test_a_file_of_the_wrong_kind_is_named(tool, build, program, line):
    whole = program.read_bytes()
    files = {
        "statically linked": build(
            "choices.c", PROGRAMS / "choices_library.c", "-static"
        ).read_bytes(),
        "another CPU": whole[:18] + b"\xb7\0" + whole[20:],
        "damaged": whole[: len(whole) // 2],
        "script": b"#!/bin/sh\n",
    }
    for message, contents in files.items():
        Path("app").write_bytes(contents)
        Path("app").chmod(0o755)
        result = tool(line, "./app")

        assert message in result.stderr
        assert result.returncode == (0 if (line, message) == ("run --functions", "script") else 2)
