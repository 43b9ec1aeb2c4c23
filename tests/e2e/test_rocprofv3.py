"""sonde counters, as rocprofv3, on the stand-ins for both vendors' GPUs."""

import json
import os
import re
import socket
import sqlite3
from collections import Counter

import pytest
from support import execute, finish, query, start, succeed

pytest_plugins = ["nvidia_standin"]

SCALE = "void scale<float>(float*, float)"
OUTSIDE = "[outside any kernel]"
WAVES = 4e6  # in one unit of work; scale does one, and reduce three
TRIAD_READS, TRIAD_WRITES = 2e9, 1e9  # in a millisecond on NVIDIA
GUIDE_WITH_ONE_DASH = (
    "--spm-beta-enabled --spm SQ_WAVES -spm-sample-interval-unit sclk_cycles "
    "--spm-sample-interval 1200  --output-format json --"
)
GUIDE_AS_TYPESET = re.sub("(?<![^ ])--?", "\N{EN DASH}", GUIDE_WITH_ONE_DASH)


class Results:
    def __init__(self, path):
        (self.data,) = json.loads(path.read_text())["rocprofiler-sdk-tool"]
        self.records = self.data["buffer_records"]
        self.totals = self.data["callback_records"]["counter_collection"]
        self.samples = self.data["callback_records"]["spm_counter_collection"]

    def kernel(self, entry):
        info = entry.get("dispatch_data", entry)["dispatch_info"]
        return self.data["kernel_symbols"][info["kernel_id"]]["formatted_kernel_name"]

    def operations(self, key):
        kinds = self.data["strings"]["buffer_records"]
        return Counter(kinds[r["kind"]]["operations"][r["operation"]] for r in self.records[key])

    def sum(self, entries, name):
        (id_,) = {c["id"]["handle"] for c in self.data["counters"] if c["name"] == name}
        records = (record for entry in entries for record in entry["records"])
        return sum(r["value"] for r in records if r["counter_id"]["handle"] == id_)


def results_in(folder):
    (path,) = folder.rglob("*_results.json")
    return Results(path)


@pytest.fixture
def rocprofv3(prefix):
    def run(flags, *program, status=0, **options):
        result = execute([prefix / "bin" / "rocprofv3", *flags.split(), *program], **options)
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.fixture
def hip(standin_rocm):
    return standin_rocm / "rocm_user"


@pytest.mark.parametrize("line", [GUIDE_WITH_ONE_DASH, GUIDE_AS_TYPESET], ids=["dash", "typeset"])
def test_the_command_lines_of_the_guide(rocprofv3, amd_machine, hip, scratch, line):
    result = rocprofv3(line, hip, "counted", env=amd_machine("MI300X"))
    results = results_in(scratch)
    pid, dispatches = results.data["metadata"]["pid"], results.records["kernel_dispatch"]

    assert f"{socket.gethostname()}/{pid}_results.json" in result.stderr
    assert re.search("1,?216", result.stderr) and "reboot" in result.stderr
    assert {c["sample_interval_cycles"] for c in results.data["counters"]} == {1216}
    assert results.data["counters"][0]["dimensions"][-1] == {
        "name": "DIMENSION_XCC",
        "instance_size": 8,
    }
    by_id = {d["dispatch_info"]["dispatch_id"]: d for d in dispatches}
    waves = Counter()
    for entry in results.samples:
        info = entry["dispatch_data"]["dispatch_info"]
        if dispatch := by_id.get(info["dispatch_id"]):
            assert info == dispatch["dispatch_info"]
            waves[info["dispatch_id"]] += results.sum([entry], "SQ_WAVES")
    agents = {agent["id"]["handle"]: agent for agent in results.data["agents"]}
    first_gpu = [
        d for d in dispatches if agents[d["dispatch_info"]["agent_id"]["handle"]]["gpu_index"] == 0
    ]
    assert len(first_gpu) == 6
    for dispatch in first_gpu:
        units = 1 if results.kernel(dispatch) == SCALE else 3
        assert waves[dispatch["dispatch_info"]["dispatch_id"]] == units * WAVES


def test_pmc_gives_each_kernel_its_instances(rocprofv3, amd_machine, hip, scratch):
    flags = "--pmc SQ_WAVES,TCC_HIT TCC_MISS -f JSON -d out -o run --"
    rocprofv3(flags, hip, "one_kernel", env=amd_machine("MI300X"))
    results = Results(scratch / "out" / "run_results.json")
    (entry,) = results.totals

    assert (results.kernel(entry), entry["is_estimate"]) == (SCALE, False)
    assert [results.sum([entry], n) for n in ("SQ_WAVES", "TCC_HIT", "TCC_MISS")] == [4e6, 3e9, 1e9]
    assert len(entry["records"]) == 4 * 8 + 2 * 16 * 8
    assert results.data["kernel_symbols"][1]["truncated_kernel_name"] == "scale"
    assert "gfx942" in {agent["name"] for agent in results.data["agents"]}


def test_lost_samples_are_counted(rocprofv3, amd_machine, hip, scratch):
    machine = amd_machine("MI300X", STANDIN_LOSES_FROM="4", STANDIN_LOSES_TO="5")
    rocprofv3(GUIDE_WITH_ONE_DASH, hip, "one_kernel", env=machine)
    results = results_in(scratch)

    assert sum(entry["lost_samples"] for entry in results.samples) > 0
    assert 0 < results.sum(results.samples, "SQ_WAVES") < WAVES
    assert not results.data["health"]["complete"]


def test_the_list_has_the_blocks_of_the_guide(rocprofv3, amd_machine):
    blocks = rocprofv3("-L", env=amd_machine("MI300A")).stdout.split("\n\n")
    misses = [block for block in blocks if block.startswith("Counter_Name        :\tTCC_MISS\n")]

    assert len(misses) == 4
    assert re.fullmatch(
        r"Counter_Name        :\tTCC_MISS\nDescription         :\t.+\nBlock               :\tTCC\n"
        r"SPM                 :\tSupported\n"
        r"Dimensions          :\tDIMENSION_INSTANCE\[0:15\] DIMENSION_XCC\[0:5\]",
        misses[0],
    )
    (derived, *_) = [block for block in blocks if ":\tVALUUtilization\n" in block]
    assert "\nExpression          :\t" in derived and ":\tNot Supported" in derived


def test_device_samples_are_listed_once_and_add_up(rocprofv3, nvidia, scratch):
    """Two processes share the GPU, and the samples of each one's kernels are in its own file."""
    flags = "--spm dram__bytes_read --spm-sample-interval 500 --spm-sample-interval-unit us -f json"
    script = f"{nvidia} triad:20 idle:10 fma:10; {nvidia} idle:2 triad:10"
    rocprofv3(flags + " -o same --", "sh", "-c", script)
    first, second = Results(scratch / "same_results.json"), Results(*scratch.glob("same_*_*.json"))
    times = [r["timestamp"] for one in (first, second) for e in one.samples for r in e["records"]]

    assert [first.kernel(e) for e in first.samples if e["dispatch_data"].get("end_timestamp")] == [
        "triad",
        "fma",
    ]
    assert OUTSIDE in map(first.kernel, first.samples)
    assert [second.kernel(entry) for entry in second.samples] == ["triad"]
    assert len(times) == len(set(times)) == round((max(times) - min(times)) / 5e5) + 1
    assert first.sum(first.samples, "dram__bytes_read") == pytest.approx(20 * TRIAD_READS, 1e-3)
    assert second.sum(second.samples, "dram__bytes_read") == pytest.approx(10 * TRIAD_READS, 1e-3)


def test_pmc_on_nvidia_is_an_estimate(rocprofv3, nvidia, scratch):
    rocprofv3("--pmc dram__bytes_write -f json --", nvidia, "triad:20", "idle:5", "fma:5")
    results = results_in(scratch)

    assert [(results.kernel(e), e["is_estimate"]) for e in results.totals] == [
        ("triad", True),
        ("fma", True),
    ]
    assert [results.sum([entry], "dram__bytes_write") for entry in results.totals] == [
        pytest.approx(20 * TRIAD_WRITES, 1e-3),
        0,
    ]


def test_the_guide_on_nvidia_names_a_counter_that_works(rocprofv3, nvidia, scratch):
    counterpart = "tpc__warps_launched_shader_cs"
    assert counterpart in rocprofv3(GUIDE_AS_TYPESET, nvidia, status=2).stderr

    line = GUIDE_AS_TYPESET.replace("SQ_WAVES", counterpart).replace("json", "json pftrace")
    assert "cannot keep decoding" in rocprofv3(line, nvidia, "triad:10").stderr
    results = results_in(scratch)
    assert results.sum(results.samples, counterpart) == pytest.approx(4 * 10e6, 1e-3)
    ((tracks,),) = query(
        *scratch.rglob("*_results.pftrace"),
        f"select count(*) from counter_track where name like '%{counterpart}%'",
    )
    assert tracks == ["1"]


def test_a_large_trace_keeps_to_the_limit(rocprofv3, amd_machine, hip, scratch):
    environment = {**amd_machine("MI300X"), "SONDE_PERFETTO_EVENT_LIMIT": "2000"}
    result = rocprofv3("-s -f pftrace --", hip, "everything", env=environment)

    (((slices, calls),),) = query(
        *scratch.rglob("*_results.pftrace"),
        """select count(*), sum(ifnull(extract_arg(arg_set_id, 'debug.merged'), 1)) from slice
            where name glob 'hipLaunchKernel*'""",
    )
    assert int(slices) < 1000 and calls == "3001"
    assert "are merged" in result.stderr


def test_sys_trace(rocprofv3, amd_machine, hip, scratch):
    rocprofv3("-s -f json --", hip, "everything", env=amd_machine("MI300X"))
    results = results_in(scratch)
    records, types = results.records, {a["id"]["handle"]: a["type"] for a in results.data["agents"]}
    launches = {call["correlation_id"]["internal"] for call in records["hip_api"]}
    messages = {entry["key"]: entry["value"] for entry in results.data["strings"]["marker_api"]}

    assert Counter(map(results.kernel, records["kernel_dispatch"])) == {SCALE: 3000, "reduce": 5}
    assert results.operations("hip_api")["hipLaunchKernel"] == 3001
    assert results.operations("hip_api")["__hipRegisterFatBinary"] == 1
    assert results.operations("hsa_api")["hsa_amd_memory_async_copy"] == 3
    assert results.operations("rccl_api") == {"ncclAllReduce": 1}
    assert results.operations("scratch_memory") == {"SCRATCH_MEMORY_ALLOC": 1}
    assert set(results.operations("memory_allocation")) == {
        "MEMORY_ALLOCATION_ALLOCATE",
        "MEMORY_ALLOCATION_FREE",
    }
    assert [
        (
            types[copy["src_agent_id"]["handle"]],
            types[copy["dst_agent_id"]["handle"]],
            copy["bytes"],
        )
        for copy in sorted(records["memory_copy"], key=lambda copy: copy["operation"])
    ] == [(1, 2, 4096), (2, 1, 4096), (2, 2, 4096), (2, 2, 700)]
    markers = {messages[marker["correlation_id"]["internal"]] for marker in records["marker_api"]}
    assert markers >= {"step", "across threads"}
    for dispatch in records["kernel_dispatch"]:
        if results.kernel(dispatch) == SCALE:
            assert dispatch["correlation_id"]["internal"] in launches
            assert dispatch["dispatch_info"]["workgroup_size"] == {"x": 256, "y": 2, "z": 1}


@pytest.mark.parametrize(
    ("flags", "lists"),
    [
        ("--kernel-trace", "kernel_dispatch"),
        ("--hip-trace --marker-trace", "hip_api marker_api"),
        ("--hsa-amd-trace --rccl-trace 1", "hsa_api rccl_api"),
        (
            "--hip-runtime-trace=off -r --kernel-trace false --rccl-trace=no --marker-trace 0",
            "memory_copy memory_allocation scratch_memory",
        ),
    ],
)
def test_tracing_flags(rocprofv3, amd_machine, hip, scratch, flags, lists):
    rocprofv3(f"{flags} -f json --", hip, "everything", env=amd_machine("MI300X"))

    assert {key for key, found in results_in(scratch).records.items() if found} == {*lists.split()}


def test_the_default_is_a_database_named_after_the_gpu_user(sonde, amd_machine, hip, scratch):
    script = f"{hip} one_kernel >/dev/null & echo $!; wait; exit 7"
    command = [sonde.path, "counters", "--kernel-trace", "-d", "out", "--", "sh", "-c", script]
    result = execute(command, env=amd_machine("MI210"))
    path = scratch / "out" / socket.gethostname() / f"{result.stdout.split()[0]}_results.db"

    assert result.returncode == 7
    assert [*scratch.rglob("*_results.*")] == [path]
    database = sqlite3.connect(path)
    assert database.execute("select name from kernels").fetchall() == [(SCALE,)]
    database.close()
    assert "scale" in succeed([sonde.path, "report", "out"])


def test_each_rank_has_its_own_files(prefix, amd_machine, hip, scratch):
    command = [prefix / "bin" / "rocprofv3", "-r", "--pmc", "SQ_WAVES", "-o", "rank%rank%"]
    job = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": scratch.name}
    launchers = [
        start(
            [*command, "-f", "json", "rocpd", "--", hip, mode],
            env=amd_machine("MI210", RANK=str(rank), LOCAL_RANK=str(rank), **job),
        )
        for rank, mode in enumerate(["one_kernel", "long_kernels"])
    ]
    assert [finish(launcher).returncode for launcher in launchers] == [0, 0]
    first, second = (Results(scratch / f"rank{rank}_results.json") for rank in (0, 1))

    assert len([*scratch.glob("sonde-output/*")]) == 1 and len([*scratch.glob("rank?_*.db")]) == 2
    assert first.operations("hip_api") == {"hipLaunchKernel": 1}
    assert first.sum(first.totals, "SQ_WAVES") == WAVES
    assert second.operations("hip_api") == {"hipLaunchKernel": 12}
    assert second.sum(second.totals, "SQ_WAVES") == 12 * WAVES


def test_the_words_of_the_program_are_left_alone(rocprofv3, scratch):
    words = ["\N{EN DASH}spm", "-pmc", "\N{EM DASH}", '"\\']
    environment = {**os.environ, "ROCPROF_OUTPUT_FILE_NAME": "%tag%-%q{WHO}%", "WHO": "me"}
    result = rocprofv3("\N{MINUS SIGN}f json \N{EM DASH}", "echo", *words, env=environment)

    assert result.stdout.split() == words
    assert Results(scratch / "echo-me_results.json").data["metadata"]["command"][1:] == words


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--att --", "--att is not supported; Sonde has no thread trace"),
        ("\N{EN DASH}stats --", "--stats is not supported; a summary"),
        ("-i in.yaml --", "-i is not supported; give its counters with --pmc"),
        ("--kernel-include-regex=a --", "--kernel-include-regex is not supported"),
        ("--kernel-trac --", "did you mean --kernel-trace?"),
        ("--kernel-trace=maybe --", "cannot be 'maybe'"),
        ("-f csv --", "sqlite3 -csv"),
        ("-f jsno --", "did you mean json?"),
        ("--pmc SQ_WAVES --pmc TCC_HIT --", "--pmc is given twice"),
        ("--pmc --", "--pmc needs a value"),
        ("--pmc , --", "--pmc names no counter"),
        ("--pmc SQ_WAVE --", "SQ_WAVES"),
        ("--spm SQ_WAVES --", "--spm-beta-enabled"),
        ("--spm-sample-interval 64 --", "needs counters to sample"),
        ("--spm SQ_WAVES --spm-sample-interval 0 --", "cannot be 0"),
        ("--spm SQ_WAVES --spm-sample-interval-unit refclk_cycles --", "sclk_cycles"),
        ("-d work/out --", "cannot write the results in work/out/"),
        ("-o %pidd% --", "did you mean %pid%?"),
        ("-L --", "runs nothing"),
        ("--kernel-trace", "put -- before the program"),
        ("--pmc SQ_WAVES", "no program to run"),
    ],
)
def test_mistakes_come_before_the_program(rocprofv3, amd_machine, scratch, flags, message):
    result = rocprofv3(flags, "touch", "ran", status=2, env=amd_machine("MI300X"))

    assert message in result.stderr
    assert [path.name for path in scratch.iterdir()] == ["work"]
