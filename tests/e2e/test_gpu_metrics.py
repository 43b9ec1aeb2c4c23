"""GPU and AI NIC metrics, against stand-ins for NVML and AMD SMI, and a made-up sysfs tree."""

import os
import runpy
import shutil
import sqlite3
import subprocess
import time
import types
from pathlib import Path

import pytest
from support import (
    PROGRAMS,
    ROOT,
    STANDINS,
    child_named,
    execute,
    finish,
    is_alive,
    query,
    succeed,
    wait_until,
)
from test_metrics import highest

amdgpu = types.SimpleNamespace(**runpy.run_path(str(STANDINS / "amdgpu_sysfs.py")))

GIB = 1 << 30
BUSES = [0xC1, 0x05, 0x85]
COMMON = {
    "GPU busy": 90,
    "GPU memory busy": 40,
    "GPU temperature": 71,
    "GPU power": 300,
    "GPU clock": 1700,
    "GPU memory clock": 1600,
}

pytestmark = pytest.mark.skipif(
    os.path.exists("/dev/nvidiactl"), reason="a real GPU would be found beside the stand-ins"
)


def environment(**variables):
    return {**os.environ, **{name: str(value) for name, value in variables.items()}}


@pytest.fixture
def amd(scratch):
    """Three GPUs whose order is not that of their addresses: an MI200, and two newer."""
    root = scratch / "sys"
    folders = [amdgpu.add_gpu(root, n, BUSES[n], revision) for n, revision in enumerate((3, 5, 8))]
    return types.SimpleNamespace(root=root, folders=folders, variables={"SONDE_SYSFS_ROOT": root})


@pytest.fixture(scope="module")
def nvml(build):
    path = build(STANDINS / "nvml.c", "-shared", "-fPIC", name="libnvidia-ml.so.1")
    return {"LD_LIBRARY_PATH": path.parent, "SONDE_SYSFS_ROOT": "/nonexistent"}


@pytest.fixture
def smi(build, scratch):
    path = build(STANDINS / "amd_smi.c", "-shared", "-fPIC", name="libamd_smi.so")
    (scratch / "rocm").mkdir()
    (scratch / "rocm" / "lib").symlink_to(path.parent)
    return {"ROCM_PATH": scratch / "rocm", "SMI_CALLS": scratch / "calls"}


@pytest.fixture
def future_amd(amd):
    """GPUs with a revision of gpu_metrics that only AMD SMI knows."""
    for folder in amd.folders:
        amdgpu.write(folder, {"gpu_metrics": amdgpu.table(8)[:3] + b"\x63" + amdgpu.table(8)[4:]})
    return amd


def polled(sonde, variables, *flags, **more):
    env = environment(**variables, **more)
    return sonde.run_unharmed("echo", "ran", flags=flags, env=env, is_quiet=False)


def gpus(run):
    return sorted(run.report["gpu"]["devices"], key=lambda gpu: gpu["index"])


def last_values(run):
    return [
        {row["name"]: row["last"] for row in gpu["metrics"]}
        | ({} if gpu["energy_j"] is None else {"GPU energy": gpu["energy_j"]})
        for gpu in gpus(run)
    ]


def buses(run):
    return {gpu["index"]: int(gpu["pci"].split(":")[1], 16) for gpu in gpus(run)}


def reasons(run):
    return {note["what"]: note["why"] for note in run.notes("GPU") + run.notes("NIC")}


def test_each_revision_of_the_metrics_table_gives_the_same_values(sonde, scratch):
    for number, revision in enumerate(range(3, 10)):
        amdgpu.add_gpu(scratch / "sys", number, 0x10 + number, revision)
    run = polled(sonde, {"SONDE_SYSFS_ROOT": scratch / "sys"}, "--gpu=all")

    assert len(gpus(run)) == 7
    for revision, values in enumerate(last_values(run), 3):
        wanted = {**COMMON, "GPU memory used": revision * GIB, "GPU energy": 0, "GPU SDMA time": 0}
        wanted |= {"GPU PCIe width": 16, "GPU PCIe speed": 32}
        if revision >= 4:
            wanted |= {"GPU VCN activity [0]": 11, "GPU PCIe bandwidth": 12}
            wanted |= {"GPU xGMI read [1]": 0, "GPU xGMI written [1]": 0}
        if revision >= 5:
            wanted["GPU JPEG activity [2]"] = 22
        assert values == pytest.approx(wanted)
    assert reasons(run)["GPU JPEG activity of GPU 1"] == "gpu_metrics 1.4 does not have it"


def test_a_failed_sensor_loses_one_track_and_markers_are_never_data(sonde, amd):
    first, second, third = amd.folders
    amdgpu.write(first, {"mem_info_vram_used": "N/A"})
    markers = {"gpu_busy_percent": 65535, "hwmon/hwmon3/temp2_input": 65535000}
    amdgpu.write(second, {**markers, "gpu_metrics": amdgpu.table(5)[:100]})
    amdgpu.write(third, {**markers, "hwmon/hwmon3/power1_average": 2**32 - 1})
    run = polled(sonde, amd.variables, "--gpu")
    values = last_values(run)

    assert reasons(run) == {
        "GPU memory used of GPU 0": "mem_info_vram_used: Invalid argument",
        "GPU busy of GPU 1": "gpu_busy_percent: the driver marks it as unknown",
        "GPU temperature of GPU 1": "temp2_input: the driver marks it as unknown",
    }
    assert values[0] == pytest.approx({**COMMON, "GPU energy": 0})
    assert set(COMMON) - set(values[1]) == {"GPU busy", "GPU temperature"}
    assert values[2] == pytest.approx({**COMMON, "GPU energy": 0, "GPU memory used": 5 * GIB})


@pytest.mark.parametrize(
    "variables, flags, wanted",
    [
        ({}, ["--gpu"], {0: 0, 1: 1, 2: 2}),
        ({}, ["--gpus", "0,2"], {0: 0, 2: 2}),
        ({"HIP_VISIBLE_DEVICES": "2,0,7,1", "CUDA_VISIBLE_DEVICES": "1"}, ["-D"], {0: 2, 1: 0}),
        ({"ROCR_VISIBLE_DEVICES": "2,1", "CUDA_VISIBLE_DEVICES": "1"}, ["--gpu"], {0: 1}),
        ({"ROCR_VISIBLE_DEVICES": "GPU-000000000000abc2,0"}, ["--gpus", "0"], {0: 2}),
        ({}, [], {}),
    ],
)
def test_gpus_are_numbered_as_the_runtime_does(sonde, amd, variables, flags, wanted):
    run = polled(sonde, amd.variables, *flags, **variables)

    assert buses(run) == {index: BUSES[number] for index, number in wanted.items()}
    assert reasons(run) == {}


@pytest.mark.parametrize(
    "variables, names",
    [
        ({"SONDE_AMD_SMI_METRICS": "temp,gfx_clock"}, {"GPU temperature", "GPU clock"}),
        ({"SONDE_AMD_SMI_METRICS": "energy"}, {"GPU energy"}),
        ({"SONDE_ENABLE_CATEGORIES": "device_busy_umc"}, {"GPU memory busy"}),
        ({"SONDE_DISABLE_CATEGORIES": "amd_smi"}, set()),
    ],
)
def test_only_the_chosen_sensors_are_read(sonde, amd, variables, names):
    run = polled(sonde, amd.variables, "--gpus", "0", **variables)

    assert {name for values in last_values(run) for name in values} == names


def test_totals_count_from_the_start_of_the_run(sonde, amd):
    nic = amdgpu.add_nic(amd.root, "ionic_0", "enp9s0")
    amdgpu.add_nic(amd.root, "ionic_1", "enp10s0")
    (amd.folders[0] / "gpu_metrics").unlink()
    variables = {"SONDE_AMD_SMI_FREQ": 200, "SONDE_PROCESS_SAMPLING_FREQ": 0.001}
    began = time.monotonic()
    run, process = sonde.start(
        "cat",
        flags=["--gpu=power,xgmi,sdma_usage", "--ai-nics", "enp9s0,eth7"],
        env=environment(**amd.variables, **variables),
        stdin=subprocess.PIPE,
    )

    def has_saved_every_gpu():
        result = execute([sonde.path, "report", run.output, "--format", "json"])
        return not result.returncode and run.read_report()["gpu"]["devices"][2:]

    def replace(path, content):
        amdgpu.write(amd.root, {"new": content})
        (amd.root / "new").rename(path)

    wait_until(has_saved_every_gpu)
    replace(amd.folders[2] / "gpu_metrics", amdgpu.table(8, 2**40 + 5 * 2**16, xgmi=1003))
    replace(amd.root / "class/kfd/kfd/proc/77/sdma_1002", 750)
    replace(nic / "tx_rdma_ucast_bytes", 65535 + 4096)
    wait_until(lambda: any(gpu["energy_j"] == 5 for gpu in run.read_report()["gpu"]["devices"]))
    (amd.folders[2] / "gpu_metrics").unlink()
    counted_s = time.monotonic() - began
    time.sleep(0.3)
    finish(process)

    # The energy does not claim the time after its sensor failed.
    assert 0 < gpus(run)[2]["energy_s"] <= counted_s
    assert ", 5 J in " in succeed([sonde.path, "report", run.output])
    assert last_values(run)[2] == {
        "GPU power": 300,
        "GPU energy": 5,
        "GPU SDMA time": 250_000,
        "GPU xGMI read [1]": 3 * 1024,
        "GPU xGMI written [1]": 6 * 1024,
    }
    assert {name: last for name, last in highest(run).items() if "ionic" in name} == {
        **{f"ionic_0 {name}": 0 for name in amdgpu.NIC_COUNTERS},
        "ionic_0 tx_rdma_ucast_bytes": 4096,
    }
    assert reasons(run)["AI NIC counters"] == "no AI NIC named eth7 was found"
    # With no count of its own, a GPU's energy is its power over time, here at least 5 ms.
    assert 0.005 <= gpus(run)[0]["energy_j"] / 300 <= time.monotonic() - began


def test_summed_energy_does_not_jump_to_a_count_that_appears_later(sonde, amd):
    table = amd.folders[2] / "gpu_metrics"
    table.unlink()
    env = environment(**amd.variables, SONDE_AMD_SMI_FREQ=200)
    began = time.monotonic()
    run, process = sonde.start("cat", flags=["--gpu=energy"], env=env, stdin=subprocess.PIPE)

    def has_saved_every_gpu():
        result = execute([sonde.path, "report", run.output, "--format", "json"])
        return not result.returncode and run.read_report()["gpu"]["devices"][2:]

    wait_until(has_saved_every_gpu)
    for power in amd.folders[2].glob("hwmon/*/power1_*"):
        power.unlink()
    without_power = bytearray(amdgpu.table(8))
    without_power[10:12] = b"\xff\xff"
    table.write_bytes(without_power)
    finish(process)

    assert gpus(run)[2]["energy_j"] <= 300 * (time.monotonic() - began)


@pytest.mark.parametrize("visible", ["1,0", "1"])
def test_unasked_only_the_gpu_in_use_is_polled_and_it_meets_its_kernels(sonde, build, amd, visible):
    env = environment(**amd.variables, HIP_VISIBLE_DEVICES=visible)
    run = sonde.run(build("gpu_model.c"), flags=["--use-cycle-counter=off"], env=env)
    (gpu,) = gpus(run)

    assert (gpu["pci"], gpu["kernels"]) == ("0000:c1:00.0", 3)
    assert last_values(run)[0]["GPU memory used"] == 3 * GIB


def test_engines_have_the_names_that_rocprof_sys_gives_them(prefix, amd, scratch):
    flags = ["--gpu=vcn_activity,jpeg_activity", "--gpus=1", "--output-format=perfetto,rocpd"]
    command = [prefix / "bin/rocprof-sys-run", "-o", "out", *flags, "--", "true"]
    succeed(command, env=environment(**amd.variables))
    (trace,), (database,) = scratch.glob("out/**/perfetto*"), scratch.glob("out/**/*.db")

    assert query(trace, "select name from counter_track where name like 'GPU%' order by 1") == [
        [["GPU [1] JPEG Activity [02] (S)"], ["GPU [1] VCN Activity [00] (S)"]]
    ]
    assert sqlite3.connect(database).execute(
        "select name from rocpd_info_pmc where target_arch = 'GPU' order by 1"
    ).fetchall() == [("device_jpeg_activity_2",), ("device_vcn_activity_0",)]


def test_polling_can_be_turned_off(sonde, amd):
    assert gpus(polled(sonde, amd.variables, "--gpus", "0", SONDE_USE_AMD_SMI="false")) == []


def test_all_nics_can_be_asked_for(sonde, amd):
    amdgpu.add_nic(amd.root, "ionic_0", "enp9s0")
    (amdgpu.add_nic(amd.root, "ionic_1", "enp10s0") / "rx_rdma_cnp_pkts").unlink()
    run = polled(sonde, amd.variables, SONDE_USE_AINIC="true")

    assert sum("ionic" in name for name in highest(run)) == 19
    assert [note["what"] for note in run.notes("ionic")] == ["ionic_1 rx_rdma_cnp_pkts"]


def test_partitions_share_the_sensors_of_their_gpu(sonde, amd):
    properties = f"simd_count 52\nlocation_id {BUSES[2] << 8 | 1}\ndrm_render_minor 131"
    amdgpu.write(amd.root, {"class/kfd/kfd/topology/nodes/4/properties": properties})
    alone = polled(sonde, amd.variables, "--gpu=mem_usage", HIP_VISIBLE_DEVICES=3)

    assert last_values(alone) == [{"GPU memory used": 5 * GIB}]
    assert len(gpus(polled(sonde, amd.variables, "--gpu"))) == 3


@pytest.mark.parametrize("version", ["26.1", "26.5", "27.1"])
def test_amd_smi_gives_what_sysfs_does_not(sonde, future_amd, smi, version):
    for folder in future_amd.folders:
        (folder / "hwmon/hwmon3/power1_average").unlink()
        (folder / "mem_info_vram_used").write_text("N/A")
    run = polled(sonde, future_amd.variables, "--gpu=all", **smi, SMI_VERSION=version)
    older, newer, unlisted = last_values(run)
    both = {**COMMON, "GPU SDMA time": 0, "GPU PCIe width": 8, "GPU PCIe speed": 16}
    wanted = {**both, "GPU power": 410, "GPU memory used": 7 * GIB, "GPU PCIe bandwidth": 9}
    wanted |= {"GPU xGMI read [3]": 0, "GPU xGMI written [3]": 0}
    wanted |= {"GPU VCN activity [1]": 33, "GPU JPEG activity [39]": 44}
    if version != "26.5":
        wanted["GPU VCN activity [4]"] = 34
    del older["GPU energy"], newer["GPU energy"]

    assert newer == pytest.approx(wanted)
    assert older == pytest.approx({**both, "GPU power": 210, "GPU VCN activity [2]": 66})
    assert "GPU power" not in unlisted
    assert reasons(run)["GPU PCIe bandwidth of GPU 0"].endswith("; AMD SMI marks it as unknown")
    assert reasons(run)["GPU PCIe width of GPU 2"].endswith("AMD SMI has no GPU at this address")


def test_amd_smi_is_asked_only_while_it_may_add_something(sonde, amd, smi):
    polled(sonde, amd.variables, "--gpu", **smi)
    polled(sonde, amd.variables, "--gpu=all", "--gpus", "1,2", **smi)
    assert not smi["SMI_CALLS"].exists()

    env = environment(**amd.variables, **smi, SONDE_AMD_SMI_FREQ=200)
    run = sonde.run("sleep", "0.1", flags=["--gpu=xgmi", "--gpus", "0"], env=env)
    assert smi["SMI_CALLS"].read_text() == "sm"
    assert reasons(run)["GPU xGMI read of GPU 0"] == "gpu_metrics 1.3 does not have it"


@pytest.mark.parametrize(
    "variables, why",
    [
        ({"ROCM_PATH": "/nonexistent"}, "was not found"),
        ({"SMI_VERSION": "25.4"}, "is version 25, and only 26 and 27 are known"),
        ({"SMI_VERSION": "28.0"}, "is version 28, and only 26 and 27 are known"),
        ({"SMI_FAILS": "s"}, "does not start: AMDSMI_STATUS_NO_PERM"),
        ({"SMI_FAILS": "m"}, "gives AMDSMI_STATUS_NO_PERM"),
    ],
)
def test_without_a_usable_amd_smi_sysfs_still_serves(sonde, future_amd, smi, variables, why):
    run = polled(sonde, future_amd.variables, "--gpu=temp,pcie", **smi | variables)

    assert last_values(run)[0] == {"GPU temperature": 71}
    assert reasons(run)["GPU PCIe width of GPU 0"] == (
        f"Sonde does not know gpu_metrics of revision 1.99 and 3872 bytes; AMD SMI {why}"
    )
    assert smi["SMI_CALLS"].exists() == ("SMI_FAILS" in variables)


def test_doctor_tells_of_amd_smi(sonde, amd, smi, scratch):
    def said(**variables):
        env = environment(**amd.variables, **variables)
        return execute([sonde.path, "doctor", "--gpu"], env=env).stdout

    amdgpu.write(scratch, {"broken/lib/libamd_smi.so.26": "no library"})

    assert "rocm/lib/libamd_smi.so, version 27.1.0" in said(**smi)
    assert "libamd_smi.so was not found" in said(ROCM_PATH="/nonexistent")
    assert "libamd_smi.so cannot be loaded: " in said(ROCM_PATH=scratch / "broken")


def test_nvml_gives_the_same_metrics(sonde, nvml):
    run, process = sonde.start(
        "cat", flags=["--gpu"], env=environment(**nvml), stdin=subprocess.PIPE
    )
    wait_until(lambda: "GPU" in execute([sonde.path, "report", run.output]).stdout)
    finish(process)
    values = last_values(run)

    assert buses(run) == {0: 0x0A, 1: 0x4B, 2: 0xC3}
    assert values[1] == {
        "GPU busy": 81,
        "GPU memory busy": 30,
        "GPU temperature": 61,
        "GPU power": 251.5,
        "GPU energy": 7,
        "GPU memory used": 6 * GIB,
        "GPU clock": 1981,
        "GPU memory clock": 2620,
    }
    assert set(values[1]) - set(values[2]) == {"GPU temperature", "GPU memory busy"}
    assert reasons(run) == {
        "GPU temperature of GPU 2": "NVML says: Not Supported",
        "GPU memory busy of GPU 2": "NVML marks it as unknown",
    }


def test_cudas_own_order_and_uuids_are_followed(sonde, nvml, scratch):
    library = nvml["LD_LIBRARY_PATH"] / "libnvidia-ml.so.1"
    (scratch / "libcuda.so.1").symlink_to(library)
    mixed = {**nvml, "LD_LIBRARY_PATH": f"{library.parent}:{scratch}", "NVML_MIXED": 1}
    listed = polled(sonde, nvml, "--gpu=busy", CUDA_VISIBLE_DEVICES="GPU-abc1,0,GPU-abc,2")
    by_address = polled(sonde, mixed, "--gpus", "0", CUDA_DEVICE_ORDER="PCI_BUS_ID")

    assert buses(listed) == {0: 0x4B, 1: 0x0A}
    assert buses(polled(sonde, mixed, "--gpu=busy")) == {0: 0xC3, 1: 0x0A, 2: 0x4B}
    assert buses(by_address) == {0: 0x0A}


def test_nvml_is_not_started_unasked_and_cannot_stall_the_recording(sonde, nvml, scratch):
    variables = {**nvml, "NVML_STARTED": scratch / "started", "NVML_HANGS": 1}

    assert reasons(polled(sonde, variables)) == {}
    assert not (scratch / "started").exists()
    run = polled(sonde, variables, "--gpu")
    assert (scratch / "started").exists()
    assert run.health["complete"]
    assert reasons(run) == {"GPU metrics": "the GPU's driver had not answered when the run ended"}


@pytest.mark.parametrize(
    "fault, look, what, why",
    [
        ("crash", 0, "GPU metrics", "ended early (Segmentation fault)"),
        ("crash", 2, "the later GPU metrics", "ended early (Segmentation fault)"),
        ("abort", 2, "the later GPU metrics", "ended early (Aborted)"),
        ("exit", 2, "the later GPU metrics", "ended early (it exited)"),
        ("hang", 2, "the last values of GPU metrics", "had not answered"),
    ],
)
def test_a_fault_in_nvml_costs_only_the_gpu_metrics(sonde, build, nvml, fault, look, what, why):
    run, process = sonde.start(
        build("regions.c"),
        "on_demand",
        stdin=subprocess.PIPE,
        flags=["--gpu=busy", "--gpus", "0"],
        env=environment(**nvml, NVML_FAULT=fault, NVML_FAULT_AT=look),
    )
    assert process.stdout.readline() == "ready\n"
    recorder = child_named(process.pid, "sonde-recorder")
    polling = Path(f"/proc/{recorder}/task/{recorder}/children").read_text().split()
    wait_until(
        lambda: run.read_report()["gpu"] if fault == "hang" else not any(map(is_alive, polling))
    )
    print(1000, file=process.stdin, flush=True)
    result = finish(process)

    assert (result.returncode, run.calls["tick"], run.health["complete"]) == (0, 1000, True)
    assert result.stdout == "done\n"
    assert list(reasons(run)) == [what]
    assert why in reasons(run)[what]
    assert what in result.stderr
    assert not look or last_values(run) == [{"GPU busy": 80, "GPU memory busy": 30}]
    assert wait_until(lambda: not any(map(is_alive, polling)))


def test_with_nothing_to_poll_there_is_one_note(sonde, amd):
    none = polled(sonde, {"SONDE_SYSFS_ROOT": "/nonexistent"}, "--gpu=all")
    hidden = polled(sonde, amd.variables, "--gpu", ROCR_VISIBLE_DEVICES="")
    beyond = polled(sonde, amd.variables, "--gpus", "2-3")

    assert reasons(none) == {"GPU metrics": "no AMD or NVIDIA GPU was found"}
    assert "GPU metrics" in none.result.stderr
    assert "hides every GPU" in reasons(hidden)["GPU metrics"]
    assert (list(reasons(beyond).values()), buses(beyond)) == (
        ["3 GPUs are visible, from 0"],
        {2: BUSES[2]},
    )


def test_doctor_lists_devices_and_what_each_sensor_gives(sonde, amd, nvml):
    variables = {**nvml, **amd.variables, "HIP_VISIBLE_DEVICES": 0, "ROCM_PATH": "/nonexistent"}
    result = execute([sonde.path, "doctor", "--gpu"], env=environment(**variables))
    lines = {" ".join(line.split()).split(", read in")[0] for line in result.stdout.splitlines()}

    assert result.returncode == 1
    assert lines >= {
        "ok GPU 0 Instinct stand-in (gfx90a) at 0000:c1:00.0",
        "ok hidden GPU Instinct stand-in (gfx942) at 0000:05:00.0",
        "ok temperature 71 C",
        "no tracing library librocprofiler-sdk.so was not found",
        "no xGMI read gpu_metrics 1.3 does not have it",
        "ok power 250.5 W",
        "no temperature NVML says: Not Supported",
        "no traced test not run, since libcuda.so.1 cannot be loaded",
    }
    assert "driver 555.5" in result.stdout


def test_doctor_counts_traced_work(sonde, amd, standin_rocm):
    env = environment(**amd.variables, LD_LIBRARY_PATH=standin_rocm)
    untraced = execute(
        [sonde.path, "doctor", "--gpu"], env={**env, "SONDE_DISABLE_CATEGORIES": "gpu_copy"}
    )
    said = succeed([sonde.path, "doctor", "--gpu"], env=env)

    assert "3 calls of hipMemset were recorded as 3 calls and 3 memsets" in said
    assert "traced with" in said
    assert (untraced.returncode, "3 calls and 0 memsets" in untraced.stdout) == (1, True)


def test_our_declarations_match_nvml_h():
    nvcc = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve()
    headers = Path(os.environ.get("CUDA_HOME") or nvcc.parents[1]) / "include"
    if not (headers / "nvml.h").exists():
        pytest.skip("no GPU toolkit with nvml.h")

    succeed(["gcc", "-fsyntax-only", f"-I{ROOT}/src", f"-I{headers}", PROGRAMS / "nvml_layout.c"])


def test_our_declarations_match_amdsmi_h():
    headers = Path(os.environ.get("ROCM_PATH", "/opt/rocm")) / "include"
    if not (headers / "amd_smi/amdsmi.h").exists():
        pytest.skip("no GPU toolkit with amdsmi.h in ROCM_PATH")

    source = PROGRAMS / "amd_smi_layout.c"
    succeed(["gcc", "-fsyntax-only", "-D_GNU_SOURCE", f"-I{ROOT}/src", f"-I{headers}", source])
