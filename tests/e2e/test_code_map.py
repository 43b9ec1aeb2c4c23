"""The planner's map of a binary's code, against objdump and the compilers' own assembly."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from support import BUILD, PROGRAMS, need, need_file

PRINTER = BUILD / "tests/unit/print_code_map"
PIE, FIXED = ("-fPIE", "-pie"), ("-fno-pie", "-no-pie")


@dataclass
class Instruction:
    size: int
    flow: str
    target: int
    rip_offset: int
    flags: list


@dataclass
class Function:
    name: str
    obstacle: str
    overlaps: bool
    parts: list = field(default_factory=list)
    instructions: dict = field(default_factory=dict)
    loops: list = field(default_factory=list)

    def flows(self):
        return [instruction.flow for instruction in self.instructions.values()]


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_map(path):
    """The functions by their entries."""
    functions = {}
    for line in run(need_file(PRINTER), path).splitlines():
        kind, address, *rest = line.split("\t")
        address = int(address, 16)
        if kind == "function":
            function = functions[address] = Function(rest[0], rest[1], rest[2] == "1")
        elif kind == "part":
            function.parts.append((address, int(rest[0], 16)))
        elif kind == "instruction":
            function.instructions[address] = Instruction(
                int(rest[0]), rest[1], int(rest[2], 16), int(rest[3]), rest[4].split()
            )
        elif kind == "loop":
            function.loops.append({"header": address, "obstacle": rest[0], "entry": [], "exit": []})
        else:
            function.loops[-1][kind].append((address, int(rest[0], 16)))
    return functions


def by_name(functions):
    return {function.name: function for function in functions.values()}


def instructions_of(functions):
    return {at: one for function in functions.values() for at, one in function.instructions.items()}


def labels_of(path):
    found = re.findall(r"(?m)^(\w+) [tT] (.*)", run("nm", "--special-syms", path))
    return {name: int(address, 16) for address, name in found}


def compile_with_labels(compiler, source, *flags):
    """Builds ./program with its local labels kept, and gives its assembly."""
    for_gas = ["-fno-addrsig"] if "clang" in compiler else []
    run(need(compiler), "-S", "-w", *flags, *for_gas, PROGRAMS / source, "-o", "program.s")
    linker = {"clang": "gcc", "clang++": "g++"}.get(compiler, compiler)
    run(linker, *flags, "-Wa,-L", "-Wl,--discard-none", "program.s", "-o", "program")
    run("strip", "program", "-o", "stripped")
    return Path("program.s").read_text()


def assert_same_instructions_as_objdump(path, functions):
    listing = run("objdump", "-d", "--no-show-raw-insn", path)
    theirs = {int(at, 16): text for at, text in re.findall(r"(?m)^ +(\w+):\t(.*)", listing)}
    for function in functions.values():
        for start, end in function.parts:
            ours = [at for at in function.instructions if start <= at < end]
            assert ours == [at for at in range(start, end) if at in theirs]
        for at, instruction in function.instructions.items():
            assert bool(instruction.rip_offset) == ("(%rip)" in theirs[at])
            assert (instruction.flow == "return") == bool(re.match(r"(repz )?ret", theirs[at]))
            if instruction.target:
                assert f" {instruction.target:x} <" in theirs[at]


def assert_stripping_changes_only_names(functions):
    for entry, stripped in read_map("stripped").items():
        function = functions[entry]
        assert (stripped.parts, stripped.obstacle) == (function.parts, function.obstacle)
        for at, instruction in function.instructions.items():
            assert stripped.instructions[at] == instruction


def assert_tables_are_marked(assembly, functions):
    labels = labels_of("program")
    names = re.findall(r"(?m)^\s\.(?:long|quad)\s+(\.L(?:\d+|BB\w+|tmp\d+))\b", assembly)
    targets = {labels[name] for name in names}
    checked = 0
    for function in functions.values():
        for at in targets:
            if not function.obstacle and any(start <= at < end for start, end in function.parts):
                assert "otherwise" in function.instructions[at].flags
                checked += 1
    assert checked >= 5


@pytest.mark.parametrize("addresses", [PIE, FIXED], ids=["pie", "fixed"])
@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-O3", "-Os"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c(scratch, compiler, level, addresses):
    assembly = compile_with_labels(compiler, "flow.c", level, *addresses)
    functions = read_map("program")
    named = by_name(functions)

    assert_same_instructions_as_objdump("program", functions)
    assert_tables_are_marked(assembly, functions)
    assert_stripping_changes_only_names(functions)
    assert {name for name in named if named[name].obstacle} == {"_start", "interpret_by_distances"}
    assert not [name for name in named if ".cold" in name or not name]
    assert named["only_tail_called"].parts[0][0] in read_map("stripped")
    assert named["switch_in_loop"].flows().count("table") >= 1
    assert "tail" not in named["interpret"].flows()
    assert "tail" not in named["switch_in_leaf"].flows()
    if level in ("-O2", "-O3"):
        assert "tail" in named["tail_call_by_pointer"].flows()
        assert named["switch_and_tail_call"].flows().count("table") <= 1
        assert "either" in named["switch_and_tail_call"].flows()
        assert len(named["cold_with_frame"].parts) == (2 if compiler == "gcc" else 1)
        assert len(named["cold_without_frame"].parts) == (2 if compiler == "gcc" else 1)
    calls = [one for one in named["ends_in_call"].instructions.values() if one.flow == "call"]
    assert ["final" in call.flags for call in calls] == [False, True]

    assert [loop["obstacle"] for loop in named["switch_in_loop"].loops] == [""]
    assert [loop["obstacle"] for loop in named["three_loops"].loops] == ["", ""]
    for loop in named["three_loops"].loops:
        assert loop["exit"] and {to for _, to in loop["entry"]} == {loop["header"]}


@pytest.mark.parametrize(
    "flags",
    [["-fcf-protection"], ["-Wl,-z,pack-relative-relocs"], ["-fno-plt", "-ffunction-sections"]],
    ids=["endbr", "relr", "sections"],
)
def test_other_ways_to_build(scratch, flags):
    assembly = compile_with_labels("gcc", "flow.c", "-O2", *PIE, *flags)
    functions = read_map("program")

    assert_tables_are_marked(assembly, functions)
    assert_stripping_changes_only_names(functions)
    assert not by_name(functions)["interpret"].obstacle


@pytest.mark.parametrize(("level", "addresses"), [("-O0", PIE), ("-O2", FIXED), ("-O3", PIE)])
def test_fortran(scratch, level, addresses):
    assembly = compile_with_labels("gfortran", "flow.f90", level, *addresses)
    functions = read_map("program")

    assert_same_instructions_as_objdump("program", functions)
    assert_tables_are_marked(assembly, functions)
    assert_stripping_changes_only_names(functions)


@pytest.mark.parametrize(("level", "addresses"), [("-O0", FIXED), ("-O2", PIE)])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_landing_pads(scratch, compiler, level, addresses):
    assembly = compile_with_labels(compiler, "flow.cpp", level, *addresses)
    functions, labels = read_map("program"), labels_of("program")
    names = re.findall(r"(?:\.uleb128 (?=\.L\d)|jumps to )(\.L\w+)", assembly)
    pads = {at: one.flags for at, one in instructions_of(functions).items() if "pad" in one.flags}

    assert names and set(pads) == {labels[name] for name in names}
    assert all("otherwise" in flags for flags in pads.values())
    assert [function.name for function in functions.values() if function.obstacle] == ["_start"]
    assert [loop["obstacle"] for loop in by_name(functions)["catch_in_loop"].loops] == [""]
    assert_stripping_changes_only_names(functions)


def test_assembly(scratch):
    run(need("gcc"), "-shared", "-nostdlib", "-Wl,-z,notext", PROGRAMS / "flow.S", "-o", "library")
    functions, labels = read_map("library"), labels_of("library")
    named, instructions = by_name(functions), instructions_of(functions)

    def flags_at(label):
        return set(instructions[labels[label]].flags)

    assert {name: named[name].obstacle for name in named if named[name].obstacle} == {
        "jumps_into_other": "it jumps into the middle of another function",
        "falls_through": "it runs on into the code that follows it",
        "inner": "it starts inside another function",
        "holds_bad_bytes": "it holds data, or an unknown instruction",
        "reads_own_bytes": "its bytes are read as data",
        "skips_prefix": "it jumps into the middle of an instruction",
        "finds_own_address": "it calls into its own body",
        "retpoline": "it calls into its own body",
        "goes_to_label_by_retpoline": "it jumps to its own labels through a retpoline",
        "computes_label": "it jumps to an address that it computes",
        "has_table_of_bytes": "it jumps to an address that it computes",
        "table_leads_to_start": "an indirect jump leads back to its first byte",
        "label_is_start": "an indirect jump leads back to its first byte",
        "takes_flags": "it takes flags or the red zone from the code before it",
        "takes_red_zone": "it takes flags or the red zone from the code before it",
        "hands_flags": "it hands flags or the red zone to another function",
        "hands_red_zone": "it hands flags or the red zone to another function",
        "returns_flags": "it returns a result in the flags",
        "spares_red_zone": "a caller keeps data below the stack pointer",
        "pushes_and_returns": "it jumps by pushing an address and returning",
        "jumps_with_frame": "it jumps to other code with its frame in place",
        "splits_stack": "it runs on a split stack",
        "more_stack": "it runs on a split stack",
        "returns_from_signal": "it returns from signal handlers",
    }
    overlapping = {name for name in named if named[name].overlaps}
    assert overlapping == {"is_jumped_into", "jumps_into_other", "outer", "inner"}
    assert flags_at("plain") == {"endbr", "otherwise", "block"}
    assert flags_at("plain_load") == set()
    assert flags_at("plain_padding") == {"padding"}
    assert instructions[labels["loops_to_start_branch"]].flow == "branch"
    assert [loop["header"] for loop in named["loops_to_start"].loops] == [labels["loops_to_start"]]
    for label in ("side_door", "inner", "from_bad_bytes"):
        assert "otherwise" in flags_at(label)
    for label in ("plain_syscall", "relocated", "looks_like_padding", "looks_like_return"):
        assert "pinned" in flags_at(label)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_split_stacks(scratch, compiler):
    compile_with_labels(compiler, "flow.c", "-O2", "-fsplit-stack")
    named = by_name(read_map("program"))

    assert named["three_loops"].obstacle == "it runs on a split stack"
    assert named["__morestack"].obstacle


def test_names_come_from_a_debug_file(scratch):
    compile_with_labels("gcc", "flow.c", "-O2")
    run("objcopy", "--only-keep-debug", "program", "program.debug")
    run("objcopy", "--add-gnu-debuglink=program.debug", "stripped")
    assert read_map("stripped") == read_map("program")


def test_files_that_are_refused(scratch):
    gcc, source = need("gcc"), PROGRAMS / "flow.c"
    run(gcc, "-c", source, "-o", "object")
    run(gcc, "object", "-o", "program")
    run(gcc, "-static", "object", "-o", "static")
    run(gcc, "-static-pie", "object", "-o", "static-pie")
    run("objcopy", "--only-keep-debug", "program", "debug")
    whole = Path("program").read_bytes()
    Path("script").write_text("#!/bin/sh\n")
    Path("empty").touch()
    Path("arm").write_bytes(whole[:18] + bytes([183]) + whole[19:])
    Path("short").write_bytes(whole[: len(whole) // 2])

    for name, reason in {
        "script": "it is a script",
        "empty": "it is not an ELF executable",
        "missing": "it cannot be read",
        "object": "link it first",
        "static": "it is statically linked",
        "static-pie": "it is statically linked",
        "debug": "it holds only debug information",
        "arm": "another CPU (AArch64)",
        "short": "it is a damaged ELF file (it is cut short)",
    }.items():
        result = subprocess.run([need_file(PRINTER), name], capture_output=True, text=True)
        assert result.returncode == 1
        assert result.stderr.startswith(f"cannot instrument {name}: ") and reason in result.stderr
