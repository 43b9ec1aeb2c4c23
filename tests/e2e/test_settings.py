"""Config files, rocprof-sys's flags and file names, and choosing what is recorded."""

import csv
import hashlib
import json
import os
import re

import pytest
from support import MPIRUN, Run, execute, need, succeed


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
        ('ROCM_DOMAINS = "hip","kernel"', ["config:1", "whole value"]),
        ("MAX_DEPTH = $env:NOT_SET", ["config:1", "whole number"]),
        ("TRACE_PERIODS = 0:1:1:cputime 1:1", ["config:1", "on all or on none"]),
        ("\nOUTPUT_PREFIX = %r_%s-%rnak%", ["config:2", "%rnak% (did you mean %rank%?)"]),
        ("LOG_FILE = %cfg{NOPE}%", ["config:1", "unknown key %cfg{NOPE}%"]),
        ("TRACE = on\nPERFETTO_FILE = config/new/t.pb", ["config:2", "Not a directory"]),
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


@pytest.mark.parametrize("name, text", [("a.json", "// mine\n{}"), ("a.json", ""), ("a.xml", "")])
def test_a_file_that_is_not_what_its_name_says_is_refused_as_that(sonde, scratch, name, text):
    (scratch / name).write_text(text)

    assert f"correct the {name[2:].upper()}" in sonde.run("true", flags=["-c", name]).result.stderr


@pytest.mark.parametrize("start", ["ROCPROFSYS", "SONDE"])
def test_a_misspelt_variable_stops_the_run(sonde, start):
    result = sonde.run("true", env={**os.environ, f"{start}_USE_SAMPLNG": "1"}).result

    assert result.returncode == 2
    assert f"{start}_USE_SAMPLING" in result.stderr


@pytest.mark.parametrize("place", ["file", "environment"])
def test_without_strictness_an_unknown_name_warns_and_reaches_the_program(sonde, scratch, place):
    lines = ["ROCPROFSYS_MINE = 5"] if place == "file" else []
    (scratch / "config").write_text("\n".join([*lines, "STRICT_CONFIG = off"]))
    mine = {"ROCPROFSYS_MINE": "5"} if place == "environment" else {}
    result = sonde.run(
        "printenv", "ROCPROFSYS_MINE", flags=["-c", "config"], env={**os.environ, **mine}
    ).result

    assert (result.returncode, result.stdout) == (0, "5\n")
    assert re.search("warning: .*unknown setting ROCPROFSYS_MINE", result.stderr)


def test_the_variables_that_rocprof_sys_keeps_for_itself_stop_nothing(sonde):
    names = """INIT_TOOLING PRELOAD ROOT PATH LIBRARY DL_LIBRARY USER_LIBRARY SCRIPT_PATH PRESET_DIR
        DATABASE_DIR COMMAND_LINE ROOT_PROCESS RECYCLE_TIDS CI_TIMEOUT
        CAUSAL_SPEEDUP_DIVISIONS LOG_COUNT VERBOSE_INSTRUMENT DEBUG_PUSH
        SAMPLING_KEEP_DYNINST_SUFFIX IGNORE_DYNINST_TRAMPOLINE INSTALL_DIR LAUNCHER"""

    assert values(sonde, **{f"ROCPROFSYS_{name}": "1" for name in names.split()}) == values(sonde)


def test_a_config_files_name_may_hold_keys(sonde, scratch):
    (scratch / "true-3.cfg").write_text("OUTPUT_PREFIX = mine")
    run = sonde.run(
        "true",
        flags=["--config=~/%tag%-%env{N}%.cfg"],
        env={**os.environ, "HOME": str(scratch), "N": "3"},
    )

    assert (run.folder / "mine-trace.pftrace").exists()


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


def test_each_path_key_has_its_value(sonde, scratch):
    def md5(text):
        return hashlib.md5(text.encode()).hexdigest()

    (scratch / "app.exe").symlink_to(need("true"))
    expected = {
        "%tag%": "app",
        "%argv%": "app.exe_-n_in_a",
        "%argt%": "app-n_in_a",
        "%args%": "-n_in_a",
        "%arg2%%arg3%%arg3_hash%": "in_a",
        "%argv_hash%": md5("app.exe_-n_in_a"),
        "%m": md5("app-n_in_a"),
        "%tag_hash%": md5("app"),
        "%arg1_hash%": md5("-n"),
        "%psize%": "1",
        "%rank%-%r-%size%-%s-%job%-%j": "0-0-1-1-77-77",
        "%launch_time%": "when",
        "%cfg{ROCPROFSYS_MAX_DEPTH}%$ENV{SLURM_JOB_ID}": "6553577",
    }
    command = [
        sonde.path,
        "run",
        "-o",
        "/".join(expected),
        "--time-format=when",
        "--",
        "./app.exe",
        "-n",
        "../in/a",
    ]
    succeed(["sh", "-c", '"$@"; exit', "sh", *command], env={**os.environ, "SLURM_JOB_ID": "77"})

    assert scratch.joinpath(*expected.values()).is_dir()


@pytest.mark.parametrize(
    "flags, expected",
    [
        ("--trace-wait 1 -w 2", {"TRACE_DELAY": "1", "SAMPLING_DELAY": "2"}),
        ("-d 2 --sampling-duration 1 -d 3", {"TRACE_DURATION": "3", "SAMPLING_DURATION": "1"}),
        ("--sampling-realtime 20", {"USE_SAMPLING": "true", "SAMPLING_FREQ": "20"}),
        ("--profile-format console", {"PROFILE": "true", "TEXT_OUTPUT": "false"}),
        ("--use-process-sampling=off -H", {"USE_PROCESS_SAMPLING": "true"}),
        ("--rocm-hsa-core-api-operations a b", {"ROCM_HSA_CORE_API_OPERATIONS": "a,b"}),
        ("--precision 2 --timing-precision 3", {"TIMING_PRECISION": "3", "MEMORY_PRECISION": "2"}),
        ("--periods 0:1:1:cputime", {"TRACE_PERIODS": "0:1:1:cputime"}),
    ],
)
def test_what_a_flag_comes_to(sonde, flags, expected):
    said = execute([sonde.prefix / "bin/rocprof-sys-run", "-v", "1", *flags.split(), "--", "true"])
    resolved = dict(re.findall(r"(?m)^ROCPROFSYS_(\w+)=(\S*)", said.stderr))

    assert (said.returncode, {name: resolved.get(name) for name in expected}) == (0, expected)


@pytest.mark.parametrize(
    "flags, note",
    [
        ("-f 50", "SAMPLING_FREQ is set, but USE_SAMPLING is off"),
        ("--timeline-profile", "TIMELINE_PROFILE is set, but PROFILE is off"),
        ("-v 1 --preset=trace-hpc --cpu", "--cpu overrides"),
        ("-v 1 --rocm", "--gpu is for their metrics"),
        ("-v 1 --parallel", "--rocm chooses that"),
        ("-v 1 --cpu --gpu --rocm", "--list-presets"),
        ("-w 0.1 --output-format proto", None),
    ],
)
def test_flags_that_may_not_do_what_was_meant_get_a_note(sonde, flags, note):
    said = execute([sonde.prefix / "bin/rocprof-sys-run", *flags.split(), "--", "true"]).stderr
    notes = "".join(re.findall("sonde: note: .*", said))

    assert note in notes if note else not notes


def test_every_kind_of_flag_at_once(sonde, scratch):
    flags = """--monochrome --debug=false -o out -TPHD -S cputime realtime --trace-wait=1.0e-12
        --wait=1.0 --trace-fill-policy=ring_buffer --profile-format json text --process-freq 1000
        --cpus 0-4 --gpus 0 -t 0-3 --sample-cputime 1000 1.0 0-3 --sample-realtime 10 0.5 0-3 -I all
        -E mutex-locks rw-locks -C perf::INSTRUCTIONS --inlines --hsa-interrupt 0 --ci --tmpdir t
        --kokkosp-prefix=[kokkos] --perfetto-backend inprocess --use-pid false --time-output off
        --thread-pool-size 0 --timemory-components wall_clock peak_rss --fork"""
    run = [sonde.prefix / "bin/rocprof-sys-run", *flags.split()]

    assert succeed([*run, "--", "printenv", "HSA_ENABLE_INTERRUPT"]) == "0\n"
    assert {"perfetto-trace.proto", "peak_rss.json"} <= set(os.listdir(scratch / "out"))


def test_a_log_file_has_what_was_said_and_none_of_the_programs_own(sonde, scratch):
    run = sonde.run(
        "sh", "-c", "echo own >&2", flags=["--log-file=logs/%tag%.txt", "--use-hipfile"]
    )
    refused = sonde.run("touch", "ran", flags=["--log-file=logs"]).result

    assert "hipFile" in run.result.stderr
    assert (scratch / "logs/sh.txt").read_text() == run.result.stderr.replace("\nown\n", "\n")
    assert (refused.returncode, (scratch / "ran").exists()) == (2, False)


@pytest.mark.parametrize("name", [["sonde", "run"], ["rocprof-sys-run"]], ids=" ".join)
def test_a_launcher_is_left_alone_and_its_ranks_are_profiled(sonde, scratch, name):
    need("mpirun")
    command = [sonde.prefix / "bin" / name[0], *name[1:], "-o", "%tag%"]
    succeed([*command, "-l", "^sle+p", "--", *MPIRUN, "-n", "2", need("sleep"), "0.1"])
    processes = Run(sonde, scratch / "sleep").report["processes"]

    assert sorted(process["rank"] for process in processes) == [0, 1]
    assert "matches no word" in execute([*command, "-l", "app", "--", "env", "true"]).stderr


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


@pytest.mark.alone
def test_categories_and_threads_can_be_chosen(sonde, build):
    without = sonde.run(build("regions.c"), "known", flags=["--disable-categories", "user"])
    only = sonde.run(build("regions.c"), "known", flags=["--enable-categories", "user"])
    second_thread = sonde.run(build("children.c"), "terminated_workers", flags=["-t", "1"])

    assert (without.calls, without.health["samples"] > 0) == ({}, True)
    assert (only.calls["step"], only.health["samples"], len(only.report["marks"])) == (200, 0, 1)
    assert (second_thread.total_s("work"), second_thread.total_s("main")) == (0, 0)
    assert second_thread.total_s("keep_busy") == pytest.approx(0.2, abs=0.04)
