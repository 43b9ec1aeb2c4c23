"""Presets, domain flags, --export-config and the help."""

import json
import os
import sqlite3

import pytest
from support import Run, execute, query, succeed, unavailable

# Whether each gives a trace, profiles, samples and a rocpd database.
EFFECTS = {
    "balanced": (True, True, True, False),
    "profile-only": (False, True, False, False),
    "detailed": (True, True, True, False),
    "trace-gpu": (True, False, False, False),
    "workload-trace": (True, True, False, True),
    "trace-hw-counters": (True, True, False, False),
    "trace-hpc": (True, True, False, False),
    "trace-openmp": (True, False, False, False),
    "profile-mpi": (False, True, False, False),
    "sys-trace": (True, True, False, False),
    "runtime-trace": (True, True, False, False),
}


@pytest.fixture
def tool(sonde):
    return lambda name: sonde.prefix / "bin" / f"rocprof-sys-{name}"


def exported(tool, *flags, **variables):
    return json.loads(
        succeed([tool("run"), *flags, "--export-config"], env={**os.environ, **variables})
    )


@pytest.mark.parametrize("command", ["run", "sample"])
@pytest.mark.parametrize("preset", EFFECTS)
def test_each_preset_has_its_effect_from_run_and_from_sample(
    sonde, tool, build, scratch, preset, command
):
    succeed([tool(command), f"--preset={preset}", "--", build("regions.c"), "known"])
    run = Run(sonde, scratch / "rocprofsys-regions-output")
    pid = run.report["processes"][0]["pid"]

    def has(name):
        return (run.folder / name.format(pid)).exists()

    assert (
        has("perfetto-trace-{}.proto"),
        has("wall_clock-{}.txt"),
        run.health["samples"] > 0,
        has("rocpd-{}.db"),
    ) == EFFECTS[preset]
    assert has("metadata-{}.json")
    if preset == "balanced":
        assert run.health["samples"] <= 8
    if preset in ("profile-only", "profile-mpi"):
        assert "|_" not in (run.folder / f"wall_clock-{pid}.txt").read_text()


def test_region_counts_agree_in_every_output(sonde, tool, build, scratch):
    succeed(
        [
            tool("run"),
            "--output-format",
            "proto",
            "rocpd,json",
            "-o",
            "out",
            "--time-output",
            "off",
            "--use-pid",
            "false",
            "--",
            build("regions.c"),
            "known",
        ]
    )
    calls = Run(sonde, scratch / "out").calls

    (in_trace,) = query(
        "out/perfetto-trace.proto",
        "select name, count(*) from slice"
        " where category in ('user', 'pthread') and name != 'halfway' group by 1",
    )
    in_database = sqlite3.connect("out/rocpd.db").execute(
        "select name, count(*) from regions group by 1"
    )
    in_profile = {}
    for row in json.loads((scratch / "out/wall_clock.json").read_text())["timemory"]["wall_clock"][
        "ranks"
    ][0]["graph"][1:]:
        name = row["prefix"].split("|_")[-1]
        in_profile[name] = in_profile.get(name, 0) + row["entry"]["laps"]
    assert calls["step"] == 200
    assert (
        {name: int(count) for name, count in in_trace} == dict(in_database) == in_profile == calls
    )


@pytest.mark.parametrize("order", [1, -1])
def test_domain_flags_override_a_preset_in_any_order(tool, order):
    flags = [
        "--preset=trace-hpc",
        "--gpu=Temperature,memory",
        "--rocm=hip,kernel,rccl",
        "--cpu=50",
        "--parallel=mpi",
    ]
    config = exported(tool, *flags[::order])
    domains = config["domains"]

    assert list(domains["gpu"]["metrics"]) == ["mem_usage", "temp"]
    assert list(domains["rocm"]["api_domains"]) == [
        "hip_runtime_api",
        "kernel_dispatch",
        "rccl_api",
    ]
    assert [
        name for name, runtime in domains["parallel"]["runtimes"].items() if runtime["enabled"]
    ] == ["mpi"]
    assert config["sampling"] == {"enabled": True, "frequency_hz": {"value": 50}}


@pytest.mark.parametrize(
    ("line", "setting", "value", "lacks"),
    [
        ("run --cpu", "SAMPLING_FREQ", 100, ""),
        ("run --cpu=50", "SAMPLING_FREQ", 50, ""),
        ("run --gpu", "USE_AMD_SMI", True, ""),
        ("run --gpu=temp,power,busy", "AMD_SMI_METRICS", "temp,power,busy", ""),
        ("run --parallel", "USE_KOKKOSP", True, ""),
        ("run --parallel=mpi,openmp", "USE_KOKKOSP", False, ""),
        ("run --rocm", "USE_SAMPLING", False, ""),
        (
            "run --rocm=hip,kernel,memory",
            "ROCM_DOMAINS",
            "hip_runtime_api,kernel_dispatch,memory_copy",
            "",
        ),
        ("run --preset=balanced --gpu=temp,power", "AMD_SMI_METRICS", "temp,power", ""),
        ("run --preset=profile-only --cpu=100", "USE_SAMPLING", True, ""),
        (
            "sample --preset=trace-hpc --rocm=hip,kernel,rccl",
            "ROCM_DOMAINS",
            "hip_runtime_api,kernel_dispatch,rccl_api",
            "",
        ),
    ],
)
def test_domain_flags_run_without_the_hardware(tool, scratch, line, setting, value, lacks):
    name, *flags = line.split()
    result = execute([tool(name), *flags, "-o", "out", "--", "sh", "-c", "exit 7"])
    (path,) = (scratch / "out").rglob("metadata-*.json")
    settings = json.loads(path.read_text())["rocprofiler-systems"]["metadata"]["settings"]
    warnings = "".join(one for one in result.stderr.splitlines() if "warning:" in one)

    assert (result.returncode, settings[f"ROCPROFSYS_{setting}"]["value"]) == (7, value)
    assert lacks in warnings if lacks else not warnings


def test_bare_domain_flags_have_their_defaults(tool):
    config = exported(tool, "--gpu", "--rocm", "--cpu", "--parallel")

    assert config["sampling"]["frequency_hz"]["value"] == 100
    assert (
        len(config["domains"]["rocm"]["api_domains"]),
        len(config["domains"]["parallel"]["runtimes"]),
    ) == (5, 4)
    assert config["domains"]["gpu"] == {"enabled": True}


def test_an_export_holds_every_source_in_order_of_strength_and_reloads_to_itself(tool, scratch):
    (scratch / "site.cfg").write_text(
        "SAMPLING_FREQ = 1\nMAX_DEPTH = 2\nTRACE = off\nTRACE_DELAY = 3\nUSE_PID = no\n"
    )
    variables = {
        "ROCPROFSYS_TRACE": "off",
        "ROCPROFSYS_TRACE_DELAY": "4",
        "ROCPROFSYS_OUTPUT_PREFIX": "mine",
    }
    succeed(
        [
            tool("run"),
            "-c",
            "site.cfg",
            "--preset=balanced",
            "--trace-wait",
            "5",
            "-t",
            "0,2",
            "--export-config=team.json",
        ],
        env={**os.environ, **variables},
    )
    config = json.loads((scratch / "team.json").read_text())

    assert config["advanced"] == {"max_depth": {"value": 2}, "trace_delay_sec": {"value": 5}}
    assert (config["sampling"]["frequency_hz"]["value"], config["tracing"]) == (
        50,
        {"enabled": False},
    )
    assert (config["settings"], "output" in config) == ({"ROCPROFSYS_SAMPLING_TIDS": "0,2"}, False)
    assert exported(tool, "--preset=./team.json") == config


def test_presets_and_their_exports_fit_the_schema(sonde, tool):
    try:
        import jsonschema
    except ImportError:
        unavailable("python3-jsonschema is not installed")
    folder = sonde.prefix / "share/rocprofiler-systems/presets"
    schema = json.loads((folder / "schema.json").read_text())

    for name in EFFECTS:
        preset = json.loads((folder / f"{name}.json").read_text())
        jsonschema.validate(preset, schema)
        jsonschema.validate(exported(tool, f"--{name}"), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"sampling": {"frequency_hz": {"value": -5}}}, schema)


def test_custom_presets_are_found_in_their_folders(tool, scratch):
    for folder, name, hertz in [
        ("mine", "balanced", 7),
        ("rocm/share/rocprofiler-systems/presets", "site", 8),
    ]:
        (scratch / folder).mkdir(parents=True)
        (scratch / folder / f"{name}.json").write_text(
            json.dumps({"sampling": {"frequency_hz": hertz}})
        )
    variables = {"ROCPROFSYS_PRESET_DIR": "mine", "ROCM_PATH": "rocm"}

    assert (
        exported(tool, "--preset", "balanced", **variables)["sampling"]["frequency_hz"]["value"]
        == 7
    )
    assert exported(tool, "--preset", "site", **variables)["sampling"]["frequency_hz"]["value"] == 8
    listing = succeed([tool("run"), "--list-presets"], env={**os.environ, **variables})
    assert [name for name in [*EFFECTS, "site"] if listing.count(f"  {name} - ") != 1] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_preset_as_people_save_it(tool, scratch, encoding):
    text = (
        '{"Tracing": "off",\r\n'
        '"SAMPLING": {"Enabled": 1, "frequency_hz": "75", "description": "x"}}\r\n'
    )
    (scratch / "p.json").write_bytes(text.encode(encoding))

    assert exported(tool, "--preset=p.json") == {
        "tracing": {"enabled": False},
        "sampling": {"enabled": True, "frequency_hz": {"value": 75}},
    }


@pytest.mark.parametrize(
    "text, words",
    [
        ('{\n"sampling": {\n"frequncy_hz": 5}}', ["p.json:3", "sampling.frequency_hz"]),
        ('{\n"samplng": {}}', ["p.json:2", "the nearest is sampling)"]),
        ('{"sampling":\n{"frequency_hz": {"value": "fast"}}}', ["p.json:2", "'fast'"]),
        ('{"domains": {"gpu": {"metrics": {"tmep": {"enabled": true}}}}}', ["did you mean temp?"]),
        ('{\n"tracing": {"enabled": true,}}', ["p.json:2", "JSON"]),
        ('{"domains": {"gpu": {"metrics": {"tmep": false}}}}', ["did you mean temp?"]),
        ("[]", ["must be an object"]),
    ],
)
def test_a_bad_preset_stops_before_the_program_starts(tool, scratch, text, words):
    (scratch / "p.json").write_text(text)
    result = execute([tool("run"), "--preset=./p.json", "--", "touch", "ran"])

    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert [word for word in words if word not in result.stderr] == []
    assert not (scratch / "ran").exists()


@pytest.mark.parametrize(
    "flag, words",
    [
        ("--preset=balancd", "did you mean balanced?"),
        ("--explain=nothing", "--list-presets"),
        ("--gpu=powr", "did you mean power?"),
        ("--rocm=everything", "kernel_dispatch"),
        ("--parallel=mpx", "did you mean mpi?"),
        ("--help=samplng", "did you mean sampling?"),
    ],
)
def test_an_unknown_name_is_refused_with_the_nearest(tool, flag, words):
    result = execute([tool("sample"), flag, "--", "true"])

    assert result.returncode == 1
    assert words in result.stderr


def test_explain_and_verbose_show_what_a_preset_sets(tool):
    explained = succeed([tool("run"), "--explain=balanced"])
    verbose = execute([tool("run"), "--preset=balanced", "-v", "2", "--", "true"]).stderr

    assert "Preset: balanced\n" in explained
    assert "ROCPROFSYS_SAMPLING_FREQ = 50\n" in explained
    for text in ["Preset: balanced\n", "Tracing: ON", "ROCPROFSYS_SAMPLING_FREQ=50 ("]:
        assert text in verbose


def test_each_help_topic_is_a_part_of_the_whole(tool):
    whole = succeed([tool("run"), "--help=all"])
    topics = {
        "preset": "--explain",
        "general": "--output",
        "tracing": "--trace-file",
        "profiling": "--flat-profile",
        "sampling": "--sampling-freq",
        "functions": "--budget",
        "process": "--host",
        "counters": "--cpu-events",
        "backend": "--include",
        "debug": "--verbose",
        "misc": "--fork",
        "gpu": "--gpus",
        "cpu": "--cpus",
        "rocm": "--rocm-domains",
        "parallel": "--use-mpip",
    }

    assert len(succeed([tool("run"), "--help"]).splitlines()) <= 24
    for topic, flag in topics.items():
        text = succeed([tool("run"), f"--help={topic}"])
        assert flag in text
        assert flag in whole
        assert len(text) < len(whole) / 2


def test_an_export_that_cannot_be_written_names_its_own_flag(sonde):
    result = sonde.run("true", flags=["--export-config=absent/x.json"]).result

    assert result.returncode == 2
    assert "No such file or directory; give --export-config another file" in result.stderr
