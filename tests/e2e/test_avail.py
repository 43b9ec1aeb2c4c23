"""The lists of sonde avail, and its choices in writing a config file."""

import csv
import os
import pty

import pytest
from support import ROOT, execute, succeed


@pytest.fixture
def avail(sonde):
    return sonde.prefix / "bin/rocprof-sys-avail"


def rows(avail, *flags):
    return list(csv.reader(succeed([avail, "--csv", *flags]).splitlines()))


def test_the_manual_has_the_table_of_settings(sonde):
    table = succeed(
        [sonde.path, "avail", "--advanced", "--description", "--markdown", "-R", "~::operations"],
        env={"HOME": "/nonexistent"},
    )

    assert table in (ROOT / "docs/settings.md").read_text()


def test_filters(avail):
    assert rows(avail, "-b", "-i", "-r", "^rocprofsys_trace_d", "~DELAY") == [
        ["ENVIRONMENT VARIABLE"],
        ["ROCPROFSYS_TRACE_DURATION"],
    ]
    assert "PROCESS_SAMPLING_FREQ" in succeed([avail, "-bd", "-R", "settings::gpu"])
    assert "ROCPROFSYS_VERBOSE" in succeed([avail, "-c", "core"])
    assert "HIPFILE" not in succeed([avail, "--available"])
    assert "hip_compiler_api" in succeed([avail, "--list-domains"])


def test_each_category_that_is_listed_chooses_something(avail):
    categories = succeed([avail, "--list-categories"]).split()

    assert {"settings::trace", "hw_counters::CPU", "component::sampling"} <= set(categories)
    for category in categories:
        if category.startswith("settings::"):
            assert len(rows(avail, "--advanced", "-R", f"^{category}$")) > 1


def test_keys_are_listed_and_expanded(avail):
    keys = {
        key: value for key, value, _ in rows(avail, "--list-keys", "--expand-keys", "-t", "app")
    }

    assert (keys["%tag%"], keys["%rank%"]) == ("app", "0")
    assert [key for key, value in keys.items() if key == value] == ["%cfg{NAME}%"]
    assert (
        rows(avail, "--expand-keys", "-t", "app", "SYS_OUTPUT_PATH")[1][1]
        == "rocprofsys-app-output"
    )


def test_a_narrow_table_loses_no_word(avail):
    wide, narrow = (succeed([avail, "-bd", "-W", width]) for width in ("0", "80"))

    def letters(table):
        return [letter for letter in table if letter not in "|- \n"]

    assert {len(line) for line in narrow.splitlines()} == {80}
    assert letters(narrow) == letters(wide)


@pytest.mark.parametrize(
    "flags, words",
    [
        (["-r", "("], "not a regular expression"),
        (["-W", "wide"], "number of characters"),
        (["--csv", "-M"], "drop one"),
        (["--list-operations", "hip_runtime_ap"], "did you mean hip_runtime_api?"),
        (["-G", "-F", "yaml"], "txt, json or xml"),
    ],
)
def test_mistakes(avail, flags, words):
    result = execute([avail, *flags])

    assert (result.returncode, result.stdout) == (1, "")
    assert words in result.stderr


@pytest.mark.parametrize("answer, replaces", [("y", True), ("", False), ("no", False)])
def test_a_terminal_is_asked_before_a_file_is_replaced(avail, scratch, answer, replaces):
    (scratch / "my.cfg").write_text("mine")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    result = execute([avail, "-G", "my.cfg"], stdin=terminal, stderr=terminal)
    os.close(terminal)
    os.close(keyboard)

    assert (result.returncode == 0, (scratch / "my.cfg").read_text() != "mine") == (
        replaces,
        replaces,
    )


def test_filters_choose_what_a_config_file_holds(avail, scratch):
    succeed([avail, "-G", "some", "-F", "txt", "json", "xml", "-c", "settings::sampling"])
    succeed([avail, "-G", "all.cfg", "--advanced"])

    for extension in ("cfg", "json", "xml"):
        text = (scratch / f"some.{extension}").read_text()
        assert ("SAMPLING_FREQ" in text, "OUTPUT_PATH" in text) == (True, False)
    assert "ROCM_MARKER_API_OPERATIONS_EXCLUDE" in (scratch / "all.cfg").read_text()


def test_each_component_that_is_listed_for_regions_can_be_chosen(sonde, avail):
    heading, *listed = rows(avail, "-C", "-vsfd", "-c", "regions")
    ids = [row[3] for row in listed]
    run = sonde.run("true", flags=["--profile", "--timemory-components", *ids])

    assert (
        heading == "COMPONENT AVAILABLE VALUE_TYPE STRING_IDS FILENAME DESCRIPTION CATEGORY".split()
    )
    assert (run.result.returncode, len(ids)) == (0, 31)
    assert [
        row[4]
        for row in listed
        if not row[0].startswith("papi") and not (run.folder / f"{row[4]}.txt").exists()
    ] == []


def test_counters_are_listed_as_this_machine_has_them(avail):
    heading, *listed = rows(avail, "-H", "-d", "-c", "CPU")
    working = {row[0] for row in listed if row[2] == "true"}

    assert heading == ["HARDWARE COUNTER", "DEVICE", "AVAILABLE", "DESCRIPTION"]
    assert "net:::lo:rx:byte" in working
    assert {name for (name,) in rows(avail, "-HAb")[1:]} == working
    assert all("(unavailable: " in row[3] for row in listed if row[0] not in working)
