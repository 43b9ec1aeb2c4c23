"""The command line: errors, settings, help, doctor, and the installation."""

import os
import re
import shutil

import pytest
from support import Sonde, as_ordinary_user, execute, succeed


def assert_one_line(result, status, *words):
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.startswith("sonde: ")
    assert result.stderr.count("\n") == 1
    for word in words:
        assert word in result.stderr


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["--sampel"], ["--sampel", "did you mean --sample?"]),
        (["--cpu=fast"], ["--cpu", "'fast'", "a number from"]),
        (["--cpu=0"], ["--cpu", "'0'"]),
        (["--cpu=nan"], ["--cpu"]),
        (["--cpu", "1e9"], ["20000"]),
        (["-f"], ["-f needs a value"]),
        (["-v", "1.5"], ["whole number"]),
        (["--trace=maybe"], ["true or false"]),
        (["--output-format", "yesterday"], ["pftrace"]),
        (["--output-format", "none,json"], ["none"]),
        (["--cupti-library", "/nonexistent.so"], ["/nonexistent.so"]),
        (["-o", "-v"], ["-o needs a value"]),
        (["-o", ""], ["not empty"]),
        (["-o", "/proc/nowhere"], ["/proc/nowhere", "-o"]),
        (["-o", "/dev/null"], ["/dev/null", "-o"]),
        (["--\x1b[2J"], ["\\x1b"]),
    ],
)
def test_a_bad_option_stops_before_the_program_starts(sonde, scratch, arguments, words):
    assert_one_line(execute([sonde.path, "run", *arguments, "--", "touch", "ran"]), 2, *words)
    assert not list(scratch.iterdir())


def test_an_unwritable_folder_stops_before_the_program_starts(sonde, scratch):
    (scratch / "locked").mkdir(mode=0o555)
    result = execute([*as_ordinary_user(), sonde.path, "run", "-o", "locked", "--", "touch", "ran"])

    assert_one_line(result, 2, "locked", "Permission denied")
    assert not (scratch / "ran").exists()


@pytest.mark.parametrize(
    "command, status, word",
    [
        ("no-such-program", 127, "not found"),
        ("./no-such-program", 127, "No such file"),
        ("job.sh", 127, "./job.sh"),
        ("./job.sh", 127, "interpreter"),
        ("./plain", 126, "chmod +x"),
        ("/tmp", 126, "directory"),
    ],
)
def test_a_command_that_cannot_run_gets_the_shells_status(sonde, scratch, command, status, word):
    (scratch / "plain").write_text("text\n")
    (scratch / "job.sh").write_text("#!/bin/sh\r\n")
    (scratch / "job.sh").chmod(0o755)

    assert_one_line(execute([sonde.path, "run", "--", command]), status, command, word)
    assert not (scratch / "sonde-output").exists()


@pytest.mark.parametrize(
    "arguments, word",
    [
        (["run"], "no program"),
        (["reprot"], "did you mean report?"),
        (["report"], "sonde run"),
        (["report", "/tmp/../dev"], "holds no run"),
        (["report", "/etc/passwd"], "another kind of file"),
        (["report", "a", "b"], "one run"),
        (["report", "--format", "jsno"], "did you mean json?"),
        (["export", "--from", "soon"], "seconds"),
        (["export", "--from", "2", "--to", "1"], "--from is after --to"),
        (["export", "--ranks", "3-1"], "0,2,4-7"),
        (["doctor", "--fix"], "takes only --gpu"),
    ],
)
def test_other_mistakes_get_one_line(sonde, arguments, word):
    assert_one_line(execute([sonde.path, *arguments]), 2, word)


def test_a_failed_export_says_why_and_destroys_nothing(sonde):
    run = sonde.run("true")
    recording = run.recording.read_bytes()

    for options, word in [
        (["-o", "/dev/full"], "No space"),
        (["-o", "/nonexistent/x"], "cannot write"),
        (["-o", run.recording], "named like a recording"),
        (["--ranks", "5"], "has no ranks"),
        (["--from", "100"], "after the end"),
    ]:
        assert_one_line(execute([sonde.path, "export", run.output, *options]), 2, word)
    assert run.recording.read_bytes() == recording


def test_flags_beat_sonde_variables_which_beat_rocprofsys_ones(sonde):
    def frequency(*flags, **variables):
        run = sonde.run("true", flags=["-v", "2", *flags], env={**os.environ, **variables})
        return re.search(r"SONDE_SAMPLING_FREQ=(.*)", run.result.stderr)[1]

    assert frequency() == "250 (default)"
    assert frequency(ROCPROFSYS_SAMPLING_FREQ="10") == "10 (ROCPROFSYS_SAMPLING_FREQ)"
    assert (
        frequency(ROCPROFSYS_SAMPLING_FREQ="10", SONDE_SAMPLING_FREQ="20")
        == "20 (SONDE_SAMPLING_FREQ)"
    )
    assert frequency("--cpu", "30", SONDE_SAMPLING_FREQ="20") == "30 (--cpu)"
    assert_one_line(
        sonde.run("true", env={"SONDE_SAMPLING_FREQ": "x"}).result, 2, "SONDE_SAMPLING_FREQ"
    )


def test_doctor_tries_things_and_names_fixes(sonde, build):
    result = execute([build("sandbox.c"), "without_perf", sonde.path, "doctor"])

    assert result.returncode == 0
    assert re.search(r"(?m)^ok +sampling", result.stdout)
    assert re.search(r"(?m)^no +perf events.*\n +fix: .*perf_event_paranoid", result.stdout)


def test_doctor_and_run_notice_a_broken_installation(sonde, scratch):
    broken = Sonde(shutil.copytree(sonde.prefix, scratch / "broken", symlinks=True), scratch)
    (broken.prefix / "lib/sonde/libsonde-runtime.so").unlink()

    assert execute([broken.path, "doctor"]).returncode == 1
    assert_one_line(broken.run("true").result, 2, "libsonde-runtime.so", "install Sonde again")


def test_an_installation_works_from_a_path_that_ld_preload_cannot_hold(sonde, build, scratch):
    moved = Sonde(shutil.copytree(sonde.prefix, scratch / "my tools: 2", symlinks=True), scratch)

    assert (
        moved.run_unharmed("sh", "-c", '"$0" exec_fails', build("children.c")).total_s("work")
        > 0.15
    )


def test_help_lists_each_flag_once(sonde):
    flags = re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", succeed([sonde.path, "run", "--help=all"]))

    assert "--flat-profile" in flags
    assert len(flags) == len(set(flags))
