"""What is made of GPU events, whichever vendor sent them. gpu_model.c has the known answers."""

import os
import runpy
import sqlite3

import pytest
from support import ARROWS, ROOT, execute, query, succeed

STEP = "step(float*)"
EVERYTHING = "--rocm=hip,kernel,memory,marker,scratch,hsa,rccl,memory_allocation"
ANNOTATIONS = """select key, display_value from slice join args using (arg_set_id)
    where name = '{}' and dur = {} and key like 'debug.%'"""
TRACKS = "select distinct t.name from slice join process_track t on t.id = track_id order by 1"


@pytest.fixture
def run_model(sonde, build):
    def run(*flags, arguments=(), **settings):
        variables = {f"SONDE_{name}": value for name, value in settings.items()}
        return sonde.run(
            build("gpu_model.c"),
            *arguments,
            flags=["--use-cycle-counter=off", *flags],
            env={**os.environ, **variables},
        )

    return run


def cells(rows, *keys):
    """Times in whole milliseconds."""
    return [
        tuple(round(row[key] * 1e3) if key.endswith("_s") else row[key] for key in keys)
        for row in rows
    ]


@pytest.mark.parametrize("has_timeline", [True, False])
def test_the_report_has_the_known_answers(run_model, has_timeline):
    run = run_model(EVERYTHING, *([] if has_timeline else ["--trace=off"]))
    gpu = run.report["gpu"]
    (device,), (kernel,), (copy,) = gpu["devices"], gpu["kernels"], gpu["copies"]

    assert (run.report["has_timeline"], run.health["complete"]) == (has_timeline, True)
    assert cells([device], "pci", "name", "vendor", "kernels", "kernel_s", "copies", "copy_s") == [
        ("0000:c1:00.0", "Model X", "AMD", 3, 40, 1, 4)
    ]
    assert device["busy_s"] == pytest.approx(0.034, rel=1e-3)
    assert cells([kernel], "name", "calls", "total_s", "min_s", "max_s") == [(STEP, 3, 40, 10, 20)]
    assert sorted(
        cells(kernel["shapes"], "grid", "block", "shared_bytes", "scratch_bytes", "calls")
    ) == [([100, 2, 1], [64, 1, 1], 512, 16, 2), ([200, 2, 1], [64, 1, 1], 512, 16, 1)]
    assert (copy["direction"], copy["bytes"]) == ("host to device", 8e6)
    assert copy["bytes_per_s"] == pytest.approx(2e9, rel=1e-3)
    assert sorted(cells(gpu["allocations"], "name", "operation", "bytes", "is_scratch")) == [
        ("allocate", "allocate", 4096, False),
        ("free", "free", 4096, False),
        ("scratch", "allocate", 256, True),
    ]
    assert sorted(cells(gpu["collectives"], "name", "calls", "bytes")) == [
        ("ncclAllReduce", 2, 4000),
        ("ncclSend", 1, 50),
    ]
    assert cells(gpu["by_region"], "name", "self_s", "total_s", "kernels", "copies") == [
        ("net:layer", 20, 20, 1, 0),
        (None, 14, 14, 1, 1),
        ("solve", 10, 30, 2, 0),
    ]
    assert (run.calls["epoch"], run.report["marks"][0]["name"]) == (1, "checkpoint")
    assert "GPU 0, Model X at 0000:c1:00.0: busy" in run.result.stderr

    text = succeed([run.sonde.path, "report", run.output])
    assert all(part in text for part in ["[2 shapes] step", "bandwidth", "launching region"])


def test_our_trace_and_database(run_model):
    run = run_model(EVERYTHING, "--gpu-call-arguments", "--output-format=perfetto,rocpd")
    tracks, arrows, kernel, traffic, arguments = query(
        run.trace,
        TRACKS,
        f"select a.name, b.name, count(*) from {ARROWS} group by 1, 2",
        ANNOTATIONS.format(STEP, "(select max(dur) from slice where category = 'gpu_kernel')"),
        """select t.name, cast(max(value) as int) from counter join counter_track t
            on t.id = track_id where t.name like 'Collective%' group by 1""",
        "select extract_arg(arg_set_id, 'debug.device') from slice where name = 'hipSetDevice'",
    )
    database = sqlite3.connect(run.folder / "rocpd.db")

    def rows(statement):
        return sorted(database.execute(statement).fetchall())

    assert [name for (name,) in tracks] == [
        *("GPU 0 memory", "GPU 0 stream 1", "GPU 0 stream 2", "GPU 1 stream 1", "Marker ranges")
    ]
    assert arrows == [["hipLaunchKernel", STEP, "3"], ["hipMemcpy", "copy host to device", "1"]]
    assert dict(kernel) == {
        "debug.grid": "(200,2,1)",
        "debug.block": "(64,1,1)",
        "debug.shared_bytes": "512",
        "debug.scratch_bytes": "16",
    }
    assert dict(traffic) == {"Collective bytes received": "4000", "Collective bytes sent": "50"}
    assert arguments == [["3"]]
    assert rows("select region, grid_x, grid_y, workgroup_x, lds_size, queue from kernels") == [
        ("", 6400, 2, 64, 512, "GPU 1 queue 9"),
        ("net:layer", 12800, 2, 64, 512, "GPU 0 queue 9"),
        ("solve", 6400, 2, 64, 512, "GPU 0 queue 9"),
    ]
    assert rows("select src_agent_type, dst_agent_type, size from memory_copies") == [
        ("CPU", "GPU", 8e6)
    ]
    assert rows("select type, level, size from memory_allocations") == [
        ("ALLOC", "REAL", 4096),
        ("ALLOC", "SCRATCH", 256),
        ("FREE", "REAL", 4096),
    ]
    assert rows(
        "select distinct product_name, extdata from rocpd_info_agent where type = 'GPU'"
    ) == [("Model X", '{"pci":"0000:c1:00.0"}')]
    assert rows("select category from regions where name = 'epoch'") == [("gpu_marker",)]
    assert rows("pragma foreign_key_check") == []


def test_the_layout_of_rocprof_sys_by_queue(prefix, scratch, build):
    settings = {"ROCM_GROUP_BY_QUEUE": "ON", "USE_RCCLP": "ON", "USE_PID": "OFF", "TRACE": "ON"}
    succeed(
        [prefix / "bin/rocprof-sys-run", "--use-cycle-counter=off", "--", build("gpu_model.c")],
        env={**os.environ, **{f"ROCPROFSYS_{name}": value for name, value in settings.items()}},
    )
    trace = max(scratch.rglob("perfetto-trace*"), key=lambda path: path.stat().st_size)
    tracks, kernel, copy, categories, counters = query(
        trace,
        TRACKS,
        ANNOTATIONS.format(STEP, f"(select max(dur) from slice where name = '{STEP}')"),
        ANNOTATIONS.format("copy host to device", "dur"),
        "select distinct category from slice where category like 'rocm%' order by 1",
        "select name from counter_track where name like 'RCCL%' order by 1",
    )

    assert {"GPU Kernel Dispatch [0] Queue 9", "GPU Memory Copy to Agent [0] Thread 0"} <= {
        name for (name,) in tracks
    }
    assert (
        dict(kernel).items()
        >= {
            "debug.stream_id": "2",
            "debug.queue": "9",
            "debug.grid_size": "(12800,2,1)",
            "debug.workgroup_size": "(64,1,1)",
            "debug.group_segment_size": "512",
            "debug.private_segment_size": "16",
        }.items()
    )
    assert (dict(copy)["debug.src_agent"], dict(copy)["debug.dst_agent"]) == ("0", "1")
    assert [name.removeprefix("rocm_") for (name,) in categories] == [
        *("hip_api", "kernel_dispatch", "marker_api", "memory_copy", "rccl_api", "scratch_memory")
    ]
    assert counters == [["RCCL Comm Recv"], ["RCCL Comm Send"]]


@pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="a real GPU would be polled too")
def test_polled_gpus_are_in_the_summary_the_trace_and_the_database(prefix, scratch):
    add_gpu = runpy.run_path(str(ROOT / "tests/standins/amdgpu_sysfs.py"))["add_gpu"]
    for number, bus in enumerate([0xC1, 0x05]):
        add_gpu(scratch / "sys", number, bus, 5)
    variables = {**os.environ, "SONDE_SYSFS_ROOT": str(scratch / "sys")}
    flags = ["--gpu=power,temp", "--gpus=0-1", "--output-format=perfetto,rocpd", "--", "true"]
    ours = execute([prefix / "bin/sonde", "run", "-o", "ours", *flags], env=variables)
    succeed([prefix / "bin/rocprof-sys-run", "-o", "theirs", *flags], env=variables)
    (trace,), (database,) = scratch.glob("theirs/**/perfetto*"), scratch.glob("theirs/**/*.db")

    assert "at 0000:05:00.0: no work recorded" in ours.stderr
    assert query(
        trace,
        """select distinct name, cast(value as int) from counter join counter_track t
            on t.id = track_id where name like 'GPU%Power%' order by 1""",
    ) == [[["GPU Current Power [0] (S)", "300"], ["GPU Current Power [1] (S)", "300"]]]
    assert sqlite3.connect(database).execute(
        """select distinct type_index, a.extdata, value from rocpd_pmc_event
            join rocpd_info_pmc p on p.id = pmc_id join rocpd_info_agent a on a.id = agent_id
            where p.name = 'device_temp' and target_arch = 'GPU' order by 1"""
    ).fetchall() == [(0, '{"pci":"0000:c1:00.0"}', 71), (1, '{"pci":"0000:05:00.0"}', 71)]


def test_work_keeps_its_region_and_stack_when_its_launch_is_not_shown(run_model):
    run = run_model("--rocm=kernel", "--gpu-launch-stacks", USE_SAMPLING="false")
    gpu = run.report["gpu"]

    assert run.calls == {"solve": 1, STEP: 3}
    assert cells(gpu["by_region"], "name", "total_s") == [("solve", 30), (None, 10)]
    assert [(row["stack"][:2], row["kernels"]) for row in gpu["by_stack"]] == [
        (["launch", "solve"], 2),
        (["launch", "work_in_two_processes"], 1),
    ]


@pytest.mark.parametrize("selected, kernels", [("net:layer", 1), ("epoch", 2)])
def test_markers_select_regions(run_model, selected, kernels):
    run = run_model(SELECTED_REGIONS=selected)

    assert (run.calls[selected], run.calls[STEP], run.report["gpu"]["copies"]) == (1, kernels, [])


def test_operations_are_filtered(run_model):
    run = run_model(
        EVERYTHING,
        ROCM_HIP_RUNTIME_API_OPERATIONS="launch,memcpy",
        ROCM_HIP_RUNTIME_API_OPERATIONS_EXCLUDE="^hipMem",
        ROCM_HIP_RUNTIME_API_OPERATIONS_ANNOTATE_BACKTRACE="Kernel$",
        ROCM_HSA_CORE_API_OPERATIONS="signal",
        ROCM_MARKER_API_OPERATIONS_EXCLUDE="^net:",
        ROCM_MEMORY_COPY_OPERATIONS_EXCLUDE="MEMORY_COPY_HOST_TO_DEVICE",
        ROCM_MEMORY_ALLOCATION_OPERATIONS="free",
        ROCM_SCRATCH_MEMORY_OPERATIONS_EXCLUDE=".",
        ROCM_RCCL_API_OPERATIONS="Send",
    )
    (stacks,) = query(
        run.trace,
        """select distinct name, substr(display_value, 1, 6) from slice join args using (arg_set_id)
            where key = 'debug.called_from'""",
    )
    refused = run_model(ROCM_KERNEL_DISPATCH_OPERATIONS="a(")

    assert set(run.calls) == {"solve", "epoch", "hipLaunchKernel", STEP, "free", "ncclSend"}
    assert stacks == [["hipLaunchKernel", "launch"]]
    assert refused.result.returncode != 0
    assert "correct SONDE_ROCM_KERNEL_DISPATCH_OPERATIONS" in refused.result.stderr


def test_each_domain_has_its_own_lists(run_model):
    starts = {
        "HIP_RUNTIME_API": "hip",
        "HIP_COMPILER_API": "__hip",
        "HSA_CORE_API": "hsa_",
        "HSA_AMD_EXT_API": "hsa_amd_",
        "HSA_IMAGE_EXT_API": "hsa_ext_image_",
        "HSA_FINALIZE_EXT_API": "hsa_ext_program_",
        "MARKER_API": "marker",
        "RCCL_API": "nccl",
        "KERNEL_DISPATCH": "kernel",
        "MEMORY_COPY": "copy",
        "MEMORY_ALLOCATION": "allocate",
        "SCRATCH_MEMORY": "scratch",
    }
    lists = {"": "[01]", "_EXCLUDE": "1", "_ANNOTATE_BACKTRACE": "0"}
    settings = {
        f"ROCM_{domain}_OPERATIONS{kind}": f"^{start}{ending}"
        for domain, start in starts.items()
        for kind, ending in lists.items()
    }
    run = run_model(EVERYTHING + ",hip_api", arguments=["domains"], **settings)
    (with_stacks,) = query(
        run.trace, "select name from slice join args using (arg_set_id) where key like '%ed_from'"
    )

    assert set(run.calls) == {f"{start}0" for start in starts.values()}
    assert {name for (name,) in with_stacks} == set(run.calls)


def test_many_launches_are_small_and_come_before_their_work(run_model):
    launches = 20000
    run = run_model("--output-format=rocpd", arguments=[str(launches + 1)])
    database = sqlite3.connect(run.folder / "rocpd.db")

    assert cells(run.report["gpu"]["by_region"], "name", "kernels") == [("loop", launches)]
    assert run.recording.stat().st_size <= 24 * launches
    starts = "select correlation_id, start from rocpd_{} r join rocpd_event e on e.id = event_id"
    launched = dict(database.execute(starts.format("region")))
    work = database.execute(starts.format("kernel_dispatch")).fetchall()
    assert sum(start >= launched[flow] for flow, start in work) == launches
