"""Groups of GPU counters in an installation, and LIKWID's GPU markers."""

import json
import os

import pytest
from support import PROGRAMS, ROOT, execute, need, query, succeed

ON = ("-DLIKWID_NVMON", "-DLIKWID_ROCMON", "-DLIKWID_PERFMON")
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
COUNTING = {"SONDE_GPU_COUNTER_GROUP": "MEM"}


@pytest.fixture(scope="module")
def marked(build, prefix):
    library = (f"-L{prefix}/lib", "-lsonde-likwid", f"-Wl,-rpath,{prefix}/lib")
    return lambda *flags: build("likwid_markers.c", *ON, *STRICT, *flags, *library)


@pytest.fixture(scope="module")
def driver(build):
    source = ROOT / "tests/standins/gpu_waits.c"
    library = build(source, "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", name="libcuda.so.1")
    return ("-Wl,--no-as-needed", library, f"-Wl,-rpath,{library.parent}")


def test_regions_overlap_and_belong_to_threads(sonde, marked):
    run = sonde.run_unharmed(marked(), "threads", flags=["--trace"])

    assert run.calls == {"first": 1, "second": 1, "step": 200}
    assert not run.notes("LIKWID")
    ((first, second),) = query(
        run.trace, "select ts, ts + dur from slice where name in ('first', 'second') order by name"
    )
    assert int(first[0]) < int(second[0]) < int(first[1]) < int(second[1])


def test_what_has_no_effect_is_noted(sonde, marked, scratch):
    run = sonde.run_unharmed(marked(), "misuse")

    assert run.result.stdout == "0 GPUs, 0 events\n"
    assert run.calls == {"twice": 1} | {f"open {i}": 1 for i in range(64)}
    for what in ["some starts", "some stops", "RESET", "SWITCH", "GET", "WRITE_FILE"]:
        assert len(run.notes(what)) == 1, what
    assert "more than 64 open" in str(run.health)
    assert not (scratch / "markers.txt").exists()


@pytest.mark.parametrize(
    ("flags", "variables", "waits"),
    [
        ((), {}, []),
        ((), COUNTING, ["cuda"]),
        ((), COUNTING | {"STANDIN_HSA_IS_UP": "1"}, ["cuda", "hip"]),
        (("-DSONDE_LIKWID_WAIT=0",), COUNTING, []),
    ],
    ids=["not counting", "HIP is not up", "counting", "turned off"],
)
def test_markers_wait_only_while_a_group_is_counted(sonde, marked, driver, flags, variables, waits):
    program, environment = marked(*flags, *driver), os.environ | variables
    run = sonde.run(program, env=environment)

    assert (run.result.returncode, run.result.stdout.split()) == (0, 4 * waits)
    assert succeed([program], env=environment) == ""


@pytest.mark.parametrize("language", [("gcc", "c", "c99"), ("g++", "c++", "c++11")], ids=str)
@pytest.mark.parametrize("header", ["likwid.h", "likwid-marker.h"])
def test_the_headers_are_found_only_when_asked_for(sonde, scratch, header, language):
    compiler, kind, standard = language
    text = (PROGRAMS / "likwid_markers.c").read_text()
    (scratch / "user.c").write_text(text.replace("sonde/likwid/likwid-marker.h", header))
    environment = os.environ | {"PKG_CONFIG_PATH": str(sonde.prefix / "lib/pkgconfig")}
    found = succeed([need("pkg-config"), "--cflags", "--libs", "sonde-likwid"], env=environment)
    command = [need(compiler), "-x", kind, f"-std={standard}", "-D_GNU_SOURCE", *STRICT, "user.c"]
    command += ["-pthread", *found.split(), f"-Wl,-rpath,{sonde.prefix}/lib"]

    succeed([*command, "-DLIKWID_ROCMON", "-o", "on"])
    succeed([*command, "-o", "off"])

    assert sonde.run("./on").calls == {"second": 1}
    assert "likwid" not in succeed([need("nm"), "-u", "off"])
    assert not [*sonde.prefix.glob("include/likwid*"), *sonde.prefix.glob("lib/liblikwid*")]


def test_cmake_finds_the_markers(sonde, scratch):
    (scratch / "user.c").write_text(
        "#include <likwid-marker.h>\n"
        'int main(void) { NVMON_MARKER_START("a"); NVMON_MARKER_STOP("a"); }\n'
    )
    (scratch / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user C)\nfind_package(sonde REQUIRED)\n"
        "add_executable(user user.c)\ntarget_link_libraries(user sonde::likwid)\n"
        "target_compile_definitions(user PRIVATE LIKWID_NVMON)\n"
    )
    succeed(["cmake", "-S", ".", "-B", "out", f"-DCMAKE_PREFIX_PATH={sonde.prefix}"])
    succeed(["cmake", "--build", "out"])

    assert sonde.run("out/user").calls == {"a": 1}


def test_markers_are_regions_of_stat(sonde, marked, amd_machine, scratch):
    command = [sonde.path, "stat", "-g", "WAVE", "-m", "-o", "out.json", marked(), "threads"]
    succeed(command, env=amd_machine("MI210"))

    regions = json.loads((scratch / "out.json").read_text())["regions"]
    calls = {region["name"]: region["calls"] for region in regions if region["name"] != "main"}
    assert calls == {"first": 1, "second": 1, "step": 200}


def test_a_moved_installation_finds_its_groups(sonde, amd_machine, scratch):
    environment = amd_machine("NONE", HOME=str(scratch))
    listed = json.loads(succeed([sonde.path, "stat", "-a", "--format", "json"], env=environment))

    shipped = {path.stem for path in (ROOT / "share/groups").rglob("*.txt")}
    assert {group["name"] for group in listed["groups"]} == shipped


def test_a_users_group_hides_ours_and_is_warned_of_once(sonde, amd_machine, scratch):
    path = scratch / ".likwid/groups/amd_gpu/MEM.txt"
    path.parent.mkdir(parents=True)
    path.write_text("EVENTSET\nROCM0 ROCP_TA_TA_BUSY\n\nMETRICS\nBusiest unit max(ROCM0,16)\n")
    environment = amd_machine("MI300A", HOME=str(scratch))

    result = execute([sonde.path, "stat", "-g", "mem", "true"], env=environment)

    assert result.returncode == 0, result.stderr
    assert "Busiest unit" in result.stderr
    assert result.stderr.count(f"warning: {path}:5: max(ROCM0,16) is no reduction") == 1
