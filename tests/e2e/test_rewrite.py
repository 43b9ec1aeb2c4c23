"""Files that `rocprof-sys-instrument -o` writes, as loaders, debuggers and other tools see them."""

import ctypes
import os
import random
import re
import resource
import shutil
import struct
import zlib
from collections import namedtuple
from pathlib import Path

import pytest
from support import execute, need, succeed
from test_old_glibc import old_build  # noqa: F401

CALLS = {"probed_parent": 1000, "probed_leaf": 2010, "probed_thrower": 10}
LINKERS = ["bfd", "gold", "lld"]
PT_LOAD, PT_PHDR = 1, 6
NOTE_START = struct.pack("<III8s", 20, 0, 1, b"Sonde")
EVERYTHING = ["-I", "."]
HUGE_BSS = ["-DBSS_MIB=2200", "-mcmodel=medium"]

Segment = namedtuple("Segment", "type flags offset address physical size memory_size alignment")


@pytest.fixture
def instrument(prefix, scratch):
    def attempt(source, output, *flags, **options):
        choice = flags or ["-R", "^probed_", "-i", "0"]
        tool = prefix / "bin/rocprof-sys-instrument"
        return execute([tool, *choice, "-o", output, "--", source], **options)

    return attempt


@pytest.fixture
def rewrite(instrument, scratch):
    def write(source, output="copy", *flags):
        result = instrument(source, scratch / output, *flags)
        assert result.returncode == 0, result.stderr
        return scratch / output

    return write


def said(result):
    return " ".join((result.stdout + result.stderr).split())


def segments(path):
    data = path.read_bytes()
    (offset,), (count,) = struct.unpack_from("<Q", data, 32), struct.unpack_from("<H", data, 56)
    return [Segment(*struct.unpack_from("<II6Q", data, offset + 56 * i)) for i in range(count)]


def check_layout(path):
    loads = [segment for segment in segments(path) if segment.type == PT_LOAD]
    assert loads == sorted(loads, key=lambda load: load.address)
    assert not [load for load in loads if load.flags & 3 == 3]
    # What kernels before 5.18 give as AT_PHDR.
    (offset,) = struct.unpack_from("<Q", path.read_bytes(), 32)
    for headers in [segment for segment in segments(path) if segment.type == PT_PHDR]:
        assert headers.address == loads[0].address - loads[0].offset + offset


def complaints(path):
    lines = execute([need("eu-elflint"), "--gnu-ld", "-q", path]).stdout.splitlines()
    return {re.sub(r"\d+", "", line) for line in lines}


def check_tools_accept(original, copy):
    for command in (["readelf", "-aW", "--debug-dump=frames"], ["objdump", "-xd"]):
        result = execute([*command, copy])
        assert (result.returncode, result.stderr) == (0, "")
    assert complaints(copy) <= complaints(original)


def check_runs(sonde, original, copy, mode="memory", **options):
    assert succeed([copy, mode], **options) == succeed([original, mode])
    assert sonde.run_unharmed(copy, mode, **options).calls == CALLS


def needed(path):
    return re.findall(r"NEEDED.*", succeed(["readelf", "-d", path]))


@pytest.mark.parametrize("kind", [["-pie"], ["-no-pie", "-fno-pie", "-s", "-rdynamic"]])
@pytest.mark.parametrize("linker", LINKERS)
def test_a_program_from_each_linker(sonde, build, rewrite, linker, kind):
    need(f"ld.{linker}")
    original = build("rewritten.cpp", f"-fuse-ld={linker}", *kind)
    before = original.read_bytes()
    copy = rewrite(original)

    assert original.read_bytes() == before
    assert needed(copy) == needed(original)
    assert copy.stat().st_size < len(before) + 65536
    check_layout(copy)
    check_tools_accept(original, copy)
    check_runs(sonde, original, copy)
    in_stubs, lost = map(int, succeed([copy, "steps"]).split())
    assert in_stubs >= 12 and lost == 0


def test_a_bss_of_over_2_gb(sonde, build, instrument, rewrite):
    original = build("rewritten.cpp", *HUGE_BSS, "-no-pie", "-fno-pie")
    copy = rewrite(original)
    check_layout(copy)
    check_tools_accept(original, copy)
    check_runs(sonde, original, copy)

    refusal = instrument(build("rewritten.cpp", *HUGE_BSS), "pie")
    assert refusal.returncode and "link it with -no-pie" in said(refusal)
    assert not Path("pie").exists()


def test_program_headers_that_cannot_grow_in_place(sonde, build, rewrite):
    original = build("rewritten.cpp", "-DOWN_NOTE")
    copy = rewrite(original)

    assert segments(copy)[0].offset > 64 << 20
    check_layout(copy)
    check_tools_accept(original, copy)
    check_runs(sonde, original, copy)


def test_the_loader_of_glibc_2_28(sonde, rewrite, old_build):  # noqa: F811
    original = old_build("stacks.c")
    run = sonde.run_unharmed(rewrite(original, "copy", *EVERYTHING), "through_libc")

    assert run.result.returncode == 0
    assert run.calls["through_libc"] == 1
    assert run.total_s("work") > 0.15


def forbid_new_code():
    pr_set_mdwe, refuse_exec_gain = 65, 1
    if ctypes.CDLL(None).prctl(pr_set_mdwe, refuse_exec_gain, 0, 0, 0):
        os._exit(97)


def test_no_page_is_writable_and_then_executable(sonde, build, rewrite):
    if execute(["true"], preexec_fn=forbid_new_code).returncode:
        pytest.skip("PR_SET_MDWE needs Linux 6.3")
    original = build("rewritten.cpp")
    check_runs(sonde, original, rewrite(original), preexec_fn=forbid_new_code)


@pytest.mark.parametrize("kind", [[], ["-no-pie"]])
@pytest.mark.parametrize(
    "tool",
    [["strip"], ["eu-strip"], ["patchelf", "--set-rpath", "/a/new/and/longer/path"]],
    ids=lambda tool: tool[0],
)
def test_a_copy_survives(sonde, build, rewrite, tool, kind):
    original = build("rewritten.cpp", *kind)
    copy = rewrite(original)
    succeed([need(tool[0]), *tool[1:], copy])

    check_runs(sonde, original, copy)


@pytest.mark.parametrize("kind", [[], ["-no-pie"]])
def test_a_file_that_patchelf_has_changed(sonde, build, rewrite, scratch, kind):
    original = shutil.copy(build("rewritten.cpp", *kind), scratch / "input")
    succeed([need("patchelf"), "--set-rpath", "$ORIGIN" + "/long" * 200, original])
    copy = rewrite(original, "folder/copy")

    check_layout(copy)
    check_runs(sonde, original, copy)


def split_debug_file(program, scratch):
    """A stripped copy, and a folder in which only the build id finds its debug file."""
    (build_id,) = re.findall(r"Build ID: (\w+)", succeed(["readelf", "-n", program]))
    debug = scratch / "debug/.build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    debug.parent.mkdir(parents=True)
    succeed(["objcopy", "--only-keep-debug", program, debug])
    succeed(["strip", "-o", scratch / "stripped", program])
    return scratch / "stripped", scratch / "debug"


@pytest.mark.parametrize("is_stripped", [False, True])
def test_gdb_unwinds_from_every_instruction(build, rewrite, scratch, is_stripped):
    stripped, debug = split_debug_file(build("rewritten.cpp"), scratch)
    copy = rewrite(stripped if is_stripped else build("rewritten.cpp"), "copy", *EVERYTHING)
    commands = ["break *probed_parent", "run calls", *["stepi", "echo --\\n", "bt"] * 40]
    gdb = [need("gdb"), "-nx", "-batch", "-iex", f"set debug-file-directory {debug}"]
    text = succeed([*gdb, *(word for one in commands for word in ("-ex", one)), copy])

    stacks = text.split("--\n")[1:]
    assert len(stacks) == 40
    assert all(re.search(r"in calls \(\) at .*\n#\d .* in main ", stack) for stack in stacks), text
    assert re.search(r" in \?\? " if is_stripped else r" in probed_leaf.sonde", text)


def test_samples_are_unwound_and_named_from_a_debug_file(sonde, build, rewrite, scratch):
    stripped, debug = split_debug_file(build("rewritten.cpp"), scratch)
    copy = rewrite(stripped, "copy", *EVERYTHING)
    settings = {**os.environ, "ROCPROFSYS_DEBUG_FOLDERS": str(debug)}
    run = sonde.run(copy, "spins", flags=["--cpu=1000"], env=settings)

    assert run.health["stacks_truncated"] == 0
    assert run.total_s("spins") > 0.2
    assert run.total_s("probed_leaf") > 0


@pytest.fixture
def installation(build, scratch):
    """Installs a program in bin and its library in lib, and gives both."""

    def install(*user_flags, linker="bfd", soname="libplace.so.1"):
        flags = ["-shared", "-fPIC", f"-fuse-ld={linker}", f"-Wl,-soname,{soname}"]
        library = build("rewritten_library.c", *flags)
        program = build("rewritten_library.c", "-DUSER", library, *user_flags)
        for folder in ("bin", "lib"):
            (scratch / "my app" / folder).mkdir(parents=True)
        return (
            shutil.copy(program, scratch / "my app/bin/user"),
            shutil.copy(library, scratch / "my app/lib/libplace.so.1"),
        )

    return install


def place_of_library(command, **options):
    return Path(succeed(command, **options).strip()).resolve()


@pytest.mark.parametrize(
    "flags, soname",
    [
        (["-Wl,-rpath,/nowhere:$ORIGIN/../lib"], "libplace.so.1"),
        (["-no-pie", "-Wl,--disable-new-dtags,-rpath,${ORIGIN}/../lib"], "libplace.so.1"),
        ([], "$ORIGIN/../lib/libplace.so.1"),
    ],
    ids=["RUNPATH", "RPATH", "NEEDED"],
)
def test_origin_works_from_another_folder(installation, rewrite, scratch, flags, soname):
    program, library = installation(*flags, soname=soname)
    (scratch / "link").symlink_to(program)
    copy = rewrite(scratch / "link", "some/other/folder/copy", *EVERYTHING)

    assert place_of_library([copy]) == library
    check_tools_accept(program, copy)
    beside = rewrite(program, "my app/bin/copy", *EVERYTHING)
    assert "ORIGIN" in succeed(["readelf", "-d", beside])


def advised(result, start):
    (command,) = re.findall(f"{start}.*", result.stdout + result.stderr)
    return command


@pytest.mark.parametrize("linker", LINKERS)
def test_a_library_is_loaded_as_advised(sonde, installation, instrument, scratch, linker):
    program, library = installation("-Wl,-rpath,$ORIGIN/../lib", linker=linker)
    copy = scratch / "my copies/other name.so"
    result = instrument(library, copy)
    succeed(["sh", "-c", advised(result, "mkdir ")])
    command = ["sh", "-c", f'{advised(result, "LD_LIBRARY_PATH=")} exec "$0"', program]

    assert place_of_library(command) == copy
    assert sonde.run_unharmed(*command).calls == {"probed_place": 1, "probed_count": 7}
    check_layout(copy)
    check_tools_accept(library, copy)


def test_the_advice_overcomes_an_rpath(installation, instrument, scratch):
    program, library = installation("-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib")
    copy = scratch / "copies/libplace.so.1"
    result = instrument(library, copy)

    def run_with(setting):
        return place_of_library(["sh", "-c", f'{setting} exec "$0"', program])

    assert run_with(advised(result, "LD_LIBRARY_PATH=")) == library
    assert run_with(advised(result, "LD_PRELOAD=").split(",")[0]) == copy
    need("patchelf")
    succeed(["sh", "-c", advised(result, "patchelf ").replace("PROGRAM", '"$0"'), program])
    assert run_with("") == copy


def test_a_copy_for_sampling_carries_its_settings(sonde, build, rewrite):
    original = build("rewritten.cpp")
    copy = rewrite(original, "copy", "-M", "sampling", "--env", "ROCPROFSYS_SAMPLING_FREQ=20")

    check_tools_accept(original, copy)
    run = sonde.run_unharmed(copy, "spins")
    assert run.calls == {}
    assert 3 <= run.health["samples"] <= 12


def test_a_copy_with_no_probes_runs(sonde, installation, rewrite):
    program, library = installation()
    copy = rewrite(library, "copies/libplace.so.1", "-M", "sampling")
    run = sonde.run_unharmed(program, env={**os.environ, "LD_LIBRARY_PATH": str(copy.parent)})

    assert (run.result.stdout, run.calls) == (f"{copy}\n", {})
    check_tools_accept(library, copy)


@pytest.mark.parametrize("name", ["input", "./input", "soft", "hard", "new/../input"])
def test_the_input_is_refused_as_the_output(build, instrument, scratch, name):
    original = shutil.copy(build("rewritten.cpp"), scratch / "input")
    os.symlink("input", "soft")
    os.link("input", "hard")
    result = instrument(original, name)

    assert result.returncode and "choose another name with -o" in said(result)
    assert original.read_bytes() == build("rewritten.cpp").read_bytes()


def test_a_copy_is_not_rewritten_again(build, instrument, rewrite):
    result = instrument(rewrite(build("rewritten.cpp")), "again")

    assert result.returncode and "rewrite the original" in said(result)
    assert not Path("again").exists()


def test_the_mode_and_appended_data_are_kept_but_not_setuid(build, rewrite, scratch):
    original = scratch / "input"
    original.write_bytes(build("rewritten.cpp").read_bytes() + b"a packager's archive")
    original.chmod(0o6750)
    copy = rewrite(original)

    assert copy.stat().st_mode & 0o7777 == 0o750
    assert copy.read_bytes().endswith(b"a packager's archive")


def test_a_failed_write_leaves_the_old_output_and_nothing_else(build, instrument, scratch):
    (scratch / "out").mkdir()
    (scratch / "out/copy").write_text("old")
    result = instrument(
        build("rewritten.cpp"),
        "out/copy",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000)),
    )

    assert result.returncode > 0 and "free some space" in said(result)
    assert {path.name: path.read_text() for path in (scratch / "out").iterdir()} == {"copy": "old"}


def test_damaged_headers_never_crash_the_rewriter(build, instrument, scratch):
    whole = build("rewritten.cpp").read_bytes()
    (sections,) = struct.unpack_from("<Q", whole, 40)
    chance, statuses = random.Random(1), set()

    for _ in range(60):
        data = bytearray(whole)
        for area in (range(24, 1024), range(sections, len(whole))):
            for at in chance.sample(area, 3):
                data[at] = chance.choice([0, 1, 0x7F, 0xFF])
        (scratch / "damaged").write_bytes(data)
        statuses.add(instrument("./damaged", "copy").returncode)
    assert statuses == {0, 1}


@pytest.mark.parametrize("field", [12, 16, 24, 28, 36, 56], ids=lambda at: f"byte {at}")
def test_a_damaged_image_is_reported(sonde, build, rewrite, field):
    copy = rewrite(build("rewritten.cpp"))
    data = bytearray(copy.read_bytes())
    image, note = data.index(b"SondePrb"), data.index(NOTE_START) + len(NOTE_START)
    (size,) = struct.unpack_from("<I", data, image + 12)
    struct.pack_into("<I", data, image + field, 0x7FFFFFF8)
    struct.pack_into("<I", data, note, zlib.crc32(data[image : image + size]))
    copy.write_bytes(data)
    run = sonde.run_unharmed(copy, "calls")

    assert run.calls == {}
    assert "probes are damaged" in str(run.health["unavailable"])
