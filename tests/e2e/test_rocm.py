"""The AMD plug-in against a stand-in for HIP and rocprofiler-sdk."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support import ARROWS, PROGRAMS, ROOT, execute, query, succeed

SCALE = "void scale<float>(float*, float)"
EVERY_DOMAIN = "--rocm=hip_api,hsa,rccl,kernel,memory,scratch,marker,memory_allocation"
SHOW_VARIABLES = ["sh", "-c", "echo $ROCP_TOOL_LIBRARIES,$ROCPROFILER_REGISTER_LIBRARY"]
NOTHING_INSTALLED = pytest.mark.skipif(Path("/opt/rocm").exists(), reason="ROCm is installed")


@pytest.fixture(scope="module")
def sdk(standin_rocm):
    return standin_rocm / "librocprofiler-sdk.so"


@pytest.fixture(scope="module")
def program(standin_rocm):
    return standin_rocm / "rocm_user"


@pytest.fixture
def on_path(sdk):
    return {**os.environ, "LD_LIBRARY_PATH": str(sdk.parent)}


@pytest.fixture
def run_on_standin(sonde, program, on_path):
    def run(mode, *flags, before=(), **variables):
        return sonde.run_unharmed(
            program, mode, flags=flags, before=before, env={**on_path, **variables}
        )

    return run


def test_every_domain(run_on_standin):
    run = run_on_standin("everything", EVERY_DOMAIN)

    assert run.calls == {
        "__hipRegisterFatBinary": 1,
        "across threads": 1,
        "step": 1,
        "hipLaunchKernel": 3001,
        "hipGraphLaunch": 1,
        "hipMalloc": 1,
        "hipMemcpy": 3,
        "hipMemset2D": 1,
        "hipFree": 1,
        "hipDeviceSynchronize": 1,
        "hsa_signal_store_screlease": 3006,
        "hsa_amd_memory_async_copy": 3,
        "HSA enqueue": 1,
        "ncclAllReduce": 1,
        SCALE: 3000,
        "reduce": 5,
        "copy host to device": 1,
        "copy device to host": 1,
        "copy peer to peer": 1,
        "memset": 1,
        "allocate": 1,
        "free": 1,
        "allocate scratch": 1,
    }
    moved = {
        "copy peer to peer": 4096,
        "memset": 100 * 7,
        "allocate": 2**20,
        "free": 2**20,
        "allocate scratch": 65536,
        "ncclAllReduce": 1000 * 8,
    }
    assert {name: run.regions[name]["bytes"] for name in moved} == moved
    gpu = run.report["gpu"]
    assert [(each["pci"], each["name"], each["kernels"]) for each in gpu["devices"]] == [
        ("0000:c1:00.0", "Stand-in MI210", 3004),
        ("0001:2a:01.0", "AMD GPU", 1),
    ]
    (shape,) = gpu["kernels"][0]["shapes"]
    assert (shape["grid"], shape["block"], shape["shared_bytes"]) == ([4, 4, 1], [256, 2, 1], 512)
    assert {row["name"]: row["kernels"] for row in gpu["by_region"]} == {
        "step": 3000,
        "ncclAllReduce": 1,
        None: 4,
    }
    # The program has two threads. The SDK's and ours are not counted.
    assert (run.health["events_lost"], run.report["processes"][0]["threads"]) == (0, 2)
    assert query(
        run.trace,
        f"select a.name, count(*), min(b.ts >= a.ts) from {ARROWS}"
        " where a.name != 'reduce' group by 1",
        "select t.name, count(*) from slice s join process_track t on t.id = s.track_id"
        " where t.name glob 'GPU * [sq]*' group by 1",
        "select count(*) from slice where name = 'halfway'",
    ) == [
        [
            ["HSA enqueue", "1", "1"],
            ["hipGraphLaunch", "1", "1"],
            ["hipLaunchKernel", "3001", "1"],
            ["hipMemcpy", "3", "1"],
            ["hipMemset2D", "1", "1"],
        ],
        [
            ["GPU 0 stream 1", "1504"],
            ["GPU 0 stream 2", "1503"],
            ["GPU 1 queue 4", "1"],
            ["GPU 1 stream 1", "1"],
        ],
        [["1"]],
    ]


def test_hsa_rccl_and_allocations_are_only_on_request(run_on_standin):
    calls = run_on_standin("everything").calls

    assert {SCALE, "hipMalloc", "step", "memset", "allocate scratch"} <= set(calls)
    assert not [name for name in calls if name.startswith(("hsa_", "nccl", "__hip", "free"))]


def test_kernels_keep_their_streams_and_regions_when_calls_are_not_shown(run_on_standin):
    run = run_on_standin("everything", "--rocm=kernel,marker")

    assert set(run.calls) == {"across threads", "step", SCALE, "reduce"}
    assert {row["name"]: row["kernels"] for row in run.report["gpu"]["by_region"]}["step"] == 3000


def test_kernels_belong_to_the_timed_functions_that_launched_them(run_on_standin):
    run = run_on_standin("functions", "--functions=^timed_")
    rows = {row["name"]: row for row in run.report["gpu"]["by_region"]}

    assert {name: (row["category"], row["kernels"]) for name, row in rows.items()} == {
        "timed_outer": ("host", 3 + 6),
        "timed_inner": ("host", 2 * 6),
        None: (None, 4),
    }
    assert 0 < rows["timed_outer"]["self_s"] < rows["timed_outer"]["total_s"]


def test_copies_done_by_kernels_have_the_bytes_and_direction_of_their_calls(run_on_standin):
    run = run_on_standin("kernel_copies")
    copies = {name: row for name, row in run.regions.items() if row["category"] == "gpu_copy"}

    assert {name: (row["calls"], row["bytes"]) for name, row in copies.items()} == {
        "copy host to device": (6, 1000 + 200 + 130),
        "copy": (1, 77),
        "copy device to device": (1, 50 * 9),
        "copy device to host": (1, 12),
    }
    # That of hipMemcpy3D, whose size is not known.
    assert run.calls["__amd_rocclr_copyBuffer"] == 1


def test_a_plain_copy_is_pageable_unless_hip_has_pinned_its_memory(run_on_standin):
    def pageable_calls(copy):
        rows = run_on_standin("host_memory", STANDIN_COPY=copy).report["gpu"]["idle"]
        return {row["name"] for row in rows if row["cause"] == "pageable_copy"}

    for copy in ("inside", "registered", "managed"):
        assert pageable_calls(copy) == set(), copy
    for copy in ("after", "before", "unregistered", "freed"):
        assert pageable_calls(copy) == {"hipMemcpy"}, copy


def test_an_uneven_exchange_has_bytes_while_its_ranks_are_known(run_on_standin):
    run = run_on_standin("exchanges", "--rocm=rccl")

    assert query(
        run.trace,
        "select ifnull(extract_arg(arg_set_id, 'debug.bytes'), 'none') from slice"
        " where name = 'ncclAllToAllv' order by ts",
    ) == [[[str(321 * 4)], [str(21 * 4)], ["none"]]]


def test_work_launched_in_a_pause_of_the_process_or_the_thread_is_left_out(run_on_standin):
    assert run_on_standin("pauses").calls == {"hipLaunchKernel": 20, SCALE: 20}


def test_forked_children_report_their_own_kernels_and_not_their_parents(run_on_standin):
    run = run_on_standin("forks")

    assert (run.calls[SCALE], run.health["complete"]) == (207, True)
    assert [process["threads"] for process in run.report["processes"]] == [1, 1, 1]


@pytest.mark.parametrize("in_namespace", [False, True])
def test_gpu_time_is_mapped_whatever_the_rate_and_origin_of_its_clock(run_on_standin, in_namespace):
    """Each kernel takes 20 ms by a clock that is 25% fast, and is over when its launch returns."""
    before = ["unshare", "--map-root-user", "--time", "--boottime=86400", "--monotonic=500"]
    if in_namespace and execute([*before, "true"]).returncode:
        pytest.skip("no time namespaces")
    run = run_on_standin(
        "long_kernels", before=before if in_namespace else (), STANDIN_DRIFT_PERCENT="25"
    )

    assert run.regions[SCALE]["total_s"] == pytest.approx(12 * 0.016, rel=0.005)
    assert query(
        run.trace,
        f"select count(*) from {ARROWS}"
        " where b.ts > a.ts + 15.9e6 and b.ts + b.dur < a.ts + a.dur + 1e5",
    ) == [[["12"]]]


def test_dropped_and_short_records_are_counted_once(run_on_standin):
    run = run_on_standin("loses")

    assert (run.calls[SCALE], run.health["events_lost"]) == (20, 5 + 2)
    assert "shorter" in run.notes("AMD GPU activity")[0]["why"]


def test_a_kill_keeps_what_was_flushed_and_says_that_more_may_be_missing(run_on_standin):
    run = run_on_standin("is_killed")

    assert run.calls[SCALE] == 500
    assert run.notes("the last GPU work")


@pytest.mark.parametrize(
    "variables, reason",
    [
        ({"STANDIN_VERSION": "600"}, "version 0.6.0"),
        ({"STANDIN_VERSION": "20103"}, "version 2.1.3"),
        ({"STANDIN_REFUSES": "1"}, "refused by the stand-in"),
    ],
)
def test_an_unknown_or_unwilling_sdk_is_explained(run_on_standin, variables, reason):
    run = run_on_standin("launches", **variables)

    assert reason in run.notes("AMD GPU activity")[0]["why"]
    assert run.calls == {}


@NOTHING_INSTALLED
def test_no_tool_is_named_without_an_sdk_that_loads(sonde, program, scratch):
    (scratch / "lib").mkdir()
    broken = {**os.environ, "ROCM_PATH": str(scratch)}

    assert sonde.run_unharmed(*SHOW_VARIABLES, env=broken).result.stdout == ",\n"
    (scratch / "lib/librocprofiler-sdk.so").write_text("no library")
    result = sonde.run(program, env=broken).result
    assert (result.returncode, result.stdout) == (0, "done\n")
    assert "rocprofiler-sdk does not load" in result.stderr


@NOTHING_INSTALLED
def test_an_sdk_off_the_loaders_path_is_found_under_rocm_path(sonde, program, sdk, scratch):
    (scratch / "lib").symlink_to(sdk.parent)
    run = sonde.run_unharmed(program, env={**os.environ, "ROCM_PATH": str(scratch)})

    assert run.calls[SCALE] == 500


def test_the_program_sees_only_the_users_own_tools(sonde, on_path):
    def shown(**variables):
        return sonde.run("env", *SHOW_VARIABLES, env=on_path | variables).result.stdout

    assert shown() == ",\n"
    assert shown(ROCP_TOOL_LIBRARIES="/their/tool.so") == "/their/tool.so,\n"


@pytest.mark.parametrize("is_brought", [False, True])
def test_the_sdk_is_kept_from_a_program_that_brings_its_own_rocm(sonde, sdk, scratch, is_brought):
    """Python loads HIP in a scope of its own, as it does a wheel's."""
    hip = sdk.parent / "libamdhip64.so"
    hip = shutil.copy(hip, scratch) if is_brought else hip
    script = (
        f"import ctypes; ctypes.CDLL('{hip}');"
        "print('librocprofiler-sdk' in open('/proc/self/maps').read())"
    )
    env = {**os.environ, "LD_LIBRARY_PATH": str(sdk.parent)}
    run = sonde.run(sys.executable, "-c", script, flags=["--rocm=hip_api"], env=env)

    assert (run.result.returncode, run.result.stdout) == (0, f"{not is_brought}\n")
    assert ("__hipRegisterFatBinary" in run.calls) != is_brought
    if is_brought:
        (note,) = run.notes("AMD GPU activity")
        assert f"{hip} is not from the ROCm of {sdk}" in note["why"]
        assert "ROCPROFILER_REGISTER_LIBRARY" in note["fix"]


@pytest.mark.parametrize(
    "order, has_own_tool, traced",
    [
        (["system", "brought"], False, 1),
        (["system", "brought", "sibling"], False, 101),
        (["brought", "system"], False, 0),
        (["system", "brought"], True, 11),
    ],
)
def test_each_library_is_checked_as_it_starts(sonde, sdk, scratch, order, has_own_tool, traced):
    """Each HIP sets its own number of bytes, so their sum tells which were traced."""
    system = shutil.copytree(sdk.parent, scratch / "rocm") / "libamdhip64.so"
    libraries = {
        "system": (str(system), 1),
        "brought": (str(shutil.copy(system, scratch)), 10),
        "sibling": (str(shutil.copy(system, system.with_name("librccl.so"))), 100),
    }
    script = (
        f"import ctypes\nfor path, size in {[libraries[name] for name in order]}:"
        " print(ctypes.CDLL(path).hipMemset(None, 0, ctypes.c_size_t(size)))"
    )
    env = {**os.environ, "LD_LIBRARY_PATH": str(system.parent)}
    if has_own_tool:
        env["ROCP_TOOL_LIBRARIES"] = ":"
    run = sonde.run_unharmed(sys.executable, "-c", script, env=env)

    assert run.regions.get("memset", {"bytes": 0})["bytes"] == traced
    assert [note["why"].split()[0] for note in run.notes("AMD GPU activity")] == (
        [] if has_own_tool else [libraries["brought"][0]]
    )


def test_an_sdk_that_the_user_chose_is_used_wherever_it_is(sonde, program, sdk, scratch):
    env = {**os.environ, "ROCPROFILER_REGISTER_LIBRARY": str(shutil.copy(sdk, scratch))}

    assert sonde.run_unharmed(program, env=env).calls[SCALE] == 500


def test_operations_are_listed_by_the_sdk(sonde, on_path):
    listing = [sonde.path, "avail", "--list-operations"]

    assert succeed([*listing, "hsa_api"], env=on_path).split() == [
        "hsa_signal_store_screlease",
        "hsa_amd_memory_async_copy",
    ]
    assert "no calls in the domain ompt" in execute([*listing, "ompt"], env=on_path).stderr


def test_our_declarations_match_amds_headers():
    headers = Path(os.environ.get("ROCM_PATH", "/opt/rocm")) / "include"
    # No package has these headers, so CI skips this too.
    if not (headers / "rocprofiler-sdk/rocprofiler.h").exists():
        pytest.skip("no GPU toolkit with rocprofiler-sdk's headers in ROCM_PATH")
    flags = ["-std=c++17", "-fsyntax-only", "-Wno-ignored-attributes", "-D__HIP_PLATFORM_AMD__"]

    succeed(["g++", *flags, f"-I{ROOT}/src", f"-I{headers}", PROGRAMS / "rocprofiler_layout.cpp"])
