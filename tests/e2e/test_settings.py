"""Config files, avail, rocprof-sys's flags and file names, and choosing what is recorded."""

import csv
import json
import os
import re

import pytest
from support import MPIRUN, ROOT, Run, execute, need, query, succeed


def values(sonde, config=None, **variables):
    variables = {**variables, **({"SONDE_CONFIG_FILE": config} if config else {})}
    table = succeed([sonde.path, "avail", "--advanced", "--csv"], env={**os.environ, **variables})
    return {name.removeprefix("SONDE_"): value for name, value, _ in csv.reader(table.splitlines())}


@pytest.mark.parametrize(
    "text",
    [
        "ROCPROFSYS_SAMPLING_FREQ = 75\nROCPROFSYS_TRACE = false\nOUTPUT_PATH = my runs\n",
        '\ufeff# note\r\n\r\nexport rocprofsys_sampling_freq="75"\r\n'
        "\tUSE_PERFETTO\xa0OFF # why\r\nSONDE_OUTPUT_PATH='my runs'",
        "$RATE = 7\n$env:WHERE = my\nSAMPLING_FREQ = ${RATE}5\nTRACE = 0;\n"
        "OUTPUT_PATH = $env:WHERE runs\n",
        """{"rocprofiler-systems": {"settings": {"ROCPROFSYS_SAMPLING_FREQ": {"value": "75"},
            "rocprofsys_trace": false, "ROCPROFSYS_OUTPUT_PATH": "my runs"}}}""",
        """<timemory_xml><rocprofiler-systems><settings>
           <ROCPROFSYS_SAMPLING_FREQ><count>1</count><value> 75 </value></ROCPROFSYS_SAMPLING_FREQ>
           <TRACE>no</TRACE><OUTPUT_PATH><value>my runs</value></OUTPUT_PATH>
           </settings></rocprofiler-systems></timemory_xml>""",
    ],
    ids=["clean", "as typed", "variables", "json", "xml"],
)
def test_config_files_read_alike_in_every_form(sonde, scratch, text):
    (scratch / "config").write_bytes(text.encode())

    assert values(sonde, "config") == {
        **values(sonde),
        "CONFIG_FILE": "config",
        "SAMPLING_FREQ": "75",
        "TRACE": "false",
        "OUTPUT_PATH": "my runs",
    }


def test_later_files_win_and_the_home_folder_has_a_default(sonde, scratch):
    (scratch / ".rocprof-sys.cfg").write_text("MAX_DEPTH = 1\nMAX_WIDTH = 50\n")
    (scratch / "a").write_text("CONFIG_FILE = .rocprof-sys.cfg\nMAX_DEPTH = 2\n")
    (scratch / "b").write_text("MAX_DEPTH = 3\n")

    assert values(sonde, HOME=str(scratch))["MAX_DEPTH"] == "1"
    assert values(sonde, HOME=str(scratch), SONDE_SUPPRESS_CONFIG="1")["MAX_DEPTH"] == "65535"
    assert [values(sonde, "a:b")[name] for name in ("MAX_DEPTH", "MAX_WIDTH")] == ["3", "50"]


@pytest.mark.parametrize(
    "text, words",
    [
        ("\nROCPROFSYS_SAMPLNG_FREQ = 5", ["config:2", "ROCPROFSYS_SAMPLING_FREQ"]),
        ("TRACE = maybe", ["config:1", "true or false"]),
        ("TRACE", ["NAME = value"]),
        ('OUTPUT_PATH = "open', ["quote"]),
        ("CONFIG_FILE = config", ["includes itself"]),
        ("CONFIG_FILE = absent", ["absent", "No such file"]),
        ("<settings>\n<TRACE>", ["config:2", "XML"]),
        ('{"tracing": {"enabled": true}}', ["--preset"]),
        ("\x7fELF\x00", ["not text"]),
    ],
)
def test_a_bad_config_file_stops_before_the_program_starts(sonde, scratch, text, words):
    (scratch / "config").write_text(text)
    result = sonde.run("touch", "ran", flags=["-c", "config"]).result

    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert [word for word in words if word not in result.stderr] == []
    assert not (scratch / "ran").exists()


@pytest.mark.parametrize("start", ["ROCPROFSYS", "SONDE"])
def test_a_misspelt_variable_stops_the_run(sonde, start):
    result = sonde.run("true", env={**os.environ, f"{start}_USE_SAMPLNG": "1"}).result

    assert result.returncode == 2
    assert f"{start}_USE_SAMPLING" in result.stderr


def test_a_users_own_variables_about_sonde_are_left_alone(sonde):
    own = {
        "SONDE_HOME": "/opt",
        "SONDE_BIN": "sonde",
        "SONDE_VERSION": "1",
        "ROCPROFSYS_ROOT": "/opt",
    }

    assert sonde.run("true", env={**os.environ, **own}).result.returncode == 0


@pytest.mark.parametrize("extension", ["cfg", "json", "xml"])
def test_a_generated_config_reads_back_and_asks_for_nothing(sonde, extension):
    odd = {"SONDE_OUTPUT_PREFIX": "a <b> & $HOME #1", "SONDE_SAMPLING_FREQ": "12.5"}
    generate = [sonde.path, "avail", "-G", f"mine.{extension}"]
    succeed(generate, env={**os.environ, **odd})

    assert values(sonde, f"mine.{extension}") == {
        **values(sonde, **odd),
        "CONFIG_FILE": f"mine.{extension}",
    }
    assert "warning" not in sonde.run("true", flags=["-c", f"mine.{extension}"]).result.stderr
    assert "--force" in execute(generate).stderr


def test_sample_still_samples_with_a_generated_config_at_home(sonde, build, scratch):
    environment = {**os.environ, "HOME": str(scratch)}
    succeed([sonde.prefix / "bin/rocprof-sys-avail", "-G", scratch / ".rocprof-sys.cfg"])
    succeed(
        [sonde.prefix / "bin/rocprof-sys-sample", "-o", "out", "--", build("regions.c"), "known"],
        env=environment,
    )

    assert Run(sonde, scratch / "out").total_s("work") > 0.05


def test_no_setting_that_is_unavailable_is_silently_ignored(sonde):
    other_values = {
        "MODE": "causal",
        "TRACE_PERIOD_CLOCK_ID": "cputime",
        "PERFETTO_BACKEND": "system",
        "TIMEMORY_COMPONENTS": "peak_rss",
        "CPU_METRICS": "load",
        "AMD_SMI_METRICS": "pcie",
        "ROCM_DOMAINS": "hsa_api",
        "CAUSAL_MODE": "line",
        "CAUSAL_BACKEND": "perf",
    }
    rows = list(
        csv.reader(succeed([sonde.path, "avail", "--advanced", "-d", "--csv"]).splitlines())
    )[1:]
    lacking = {name.removeprefix("SONDE_") for name, *_, text in rows if "Unavailable: " in text}
    asked = {f"SONDE_{name}": other_values.get(name, "1") for name in lacking}
    run = sonde.run("true", env={**os.environ, **asked})

    warned = set(re.findall(r"[( ]([A-Z_]+)[,)]", run.result.stderr))
    assert len(lacking) > 50
    assert lacking <= warned
    assert run.notes("GPU metrics")


def test_the_manual_has_the_table_of_settings(sonde):
    table = succeed(
        [sonde.path, "avail", "--advanced", "--description", "--markdown"],
        env={"HOME": "/nonexistent"},
    )

    assert table in (ROOT / "docs/settings.md").read_text()


def test_avail_filters_and_lists(sonde):
    avail = sonde.prefix / "bin/rocprof-sys-avail"

    assert succeed([avail, "-b", "--csv", "-i", "-r", "^rocprofsys_trace_d", "~DELAY"]).split() == [
        "ENVIRONMENT",
        "VARIABLE",
        "ROCPROFSYS_TRACE_DURATION",
    ]
    assert "how often" in succeed([avail, "-bd", "-R", "settings::gpu"])
    assert "PAPI" not in succeed([avail, "--available"])
    assert "| wall_clock " in succeed([avail, "-C", "-A"])
    assert "%rank%" in succeed([avail, "--list-keys"])
    assert "--generate-config" in succeed([avail, "--help"])
    assert execute([avail, "-r", "("]).returncode == 1


def test_old_flags_clusters_and_path_keys(sonde, build, scratch):
    succeed(
        [
            sonde.prefix / "bin/rocprof-sys-sample",
            "-PTH",
            "--freq",
            "20",
            "-o",
            "%tag%-%arg1%/$env{WHO}",
            "r%rank%",
            "--time-output",
            "off",
            "--trace-file",
            "t.pb",
            "--profile-format",
            "text",
            "--",
            build("regions.c"),
            "known",
        ],
        env={**os.environ, "WHO": "me"},
    )
    folder = scratch / "regions-known/me"
    pid = Run(sonde, folder).report["processes"][0]["pid"]

    assert {f"r0-t-{pid}.pb", f"r0-wall_clock-{pid}.txt", f"r0-metadata-{pid}.json"} <= set(
        os.listdir(folder)
    )
    assert not list(folder.glob("*wall_clock*.json"))


def test_ranks_get_a_trace_each_and_one_together(sonde, scratch):
    need("mpirun")
    succeed(
        [
            *MPIRUN,
            "-n",
            "2",
            sonde.prefix / "bin/rocprof-sys-sample",
            "--preset=trace-hpc",
            "-o",
            "out",
            "--time-output=off",
            "--",
            "true",
        ]
    )

    assert {"perfetto-trace-0.proto", "perfetto-trace-1.proto", "merged.proto"} <= set(
        os.listdir(scratch / "out")
    )


def test_secrets_are_masked_in_every_output(sonde, scratch):
    result = execute(
        [
            sonde.prefix / "bin/rocprof-sys-run",
            "-o",
            "out",
            "--output-format",
            "proto,rocpd,json,text",
            "--",
            "sh",
            "-c",
            "test ${#1} = 7",
            "--password",
            "hunter2",
        ],
        env={**os.environ, "HF_TOKEN": "hunter2", "DB": "pg://me:hunter2@host"},
    )
    (metadata,) = scratch.glob("out/*/metadata-*.json")
    recorded = json.loads(metadata.read_text())["rocprofiler-systems"]["metadata"]

    assert result.returncode == 0, "the program still gets it"
    assert {"key": "HF_TOKEN", "value": "***"} in recorded["environment"]
    assert (
        Run(sonde, scratch / "out").report["command"][-2:]
        == recorded["settings"]["command_line"][-2:]
        == ["--password", "***"]
    )
    assert "hunter2" not in result.stderr
    assert not [
        path
        for path in scratch.glob("out/*/*.*")
        if path.is_file() and b"hunter2" in path.read_bytes()
    ]


def test_with_the_master_switch_off_the_program_only_runs(sonde):
    run = sonde.run("sh", "-c", "exit 4", env={**os.environ, "ROCPROFSYS_ENABLED": "off"})

    assert (run.result.returncode, run.result.stderr, run.output.exists()) == (4, "", False)


@pytest.mark.parametrize(
    "flags, expected",
    [
        (["-d", "0.5"], ["0"]),
        (["-w", "0.5"], ["1", "2"]),
        (["-w", "0.5", "-d", "1"], ["1"]),
        (["--periods", "0:0.5", "1:5"], ["0", "2"]),
    ],
)
def test_windows_of_time(sonde, build, flags, expected):
    assert sorted(sonde.run(build("regions.c"), "each_second", flags=flags).calls) == expected


def test_categories_and_threads_can_be_chosen(sonde, build):
    without = sonde.run(build("regions.c"), "known", flags=["--disable-categories", "user"])
    only = sonde.run(build("regions.c"), "known", flags=["--enable-categories", "user"])
    second_thread = sonde.run(build("children.c"), "terminated_workers", flags=["-t", "1"])

    assert (without.calls, without.health["samples"] > 0) == ({}, True)
    assert (only.calls["step"], only.health["samples"], len(only.report["marks"])) == (200, 0, 1)
    assert (second_thread.total_s("work"), second_thread.total_s("main")) == (0, 0)
    assert second_thread.total_s("keep_busy") == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize(
    "policy, kept, end", [("discard", "name 0", "last"), ("ring_buffer", "name 19999", "first")]
)
def test_a_capped_trace_keeps_one_end_and_says_what_it_left_out(sonde, build, policy, kept, end):
    run = sonde.run(
        build("regions.c"),
        "distinct_names",
        20000,
        flags=["--trace-buffer-size", "160", "--trace-fill-policy", policy],
    )
    (names,) = query(run.trace, "select name from slice")

    assert [kept] in names
    assert 4000 <= len(names) <= 5200
    assert re.search(rf"the {end} [\d,]+ events in the trace", run.result.stderr)
    assert len(run.calls) == 20000
