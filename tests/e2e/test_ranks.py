"""The files of a job's ranks: their own, filtered, and added up."""

import json
import os
import re

import pytest
from support import finish, start
from test_components import frame, lines

RANKS = range(4)


@pytest.fixture
def job(prefix, scratch, build):
    """Runs four ranks, in which rank N writes 2000 bytes N + 1 times. Gives what each printed."""

    def run(*flags, output="out", more=0, **settings):
        settings = {"TIME_OUTPUT": False, "PROFILE": True, **settings}
        variables = {f"ROCPROFSYS_{name}": value for name, value in settings.items()}
        variables |= {"PMI_KVSNAME": scratch, "MPI_LOCALNRANKS": len(RANKS)}
        launchers = []
        for rank in RANKS:
            own = {"PMI_RANK": rank, "SOCKET": rank % 2, **variables}
            program = [build("components.c"), "writes", *["ab"] * (rank + 1 + more)]
            launchers.append(
                start(
                    [prefix / "bin/rocprof-sys-run", "-o", output, *flags, "--", *program],
                    env={**os.environ, **{name: str(value) for name, value in own.items()}},
                )
            )
        results = [finish(launcher) for launcher in launchers]
        assert [result.returncode for result in results] == [0] * len(RANKS), results
        return [result.stderr for result in results]

    return run


def test_each_rank_has_its_own_metadata_and_each_file_is_announced(job, scratch):
    printed = "".join(job("-v", "1"))
    announced = re.findall(r"\[rocprofiler-systems]\[\d+]\[\w+]> Outputting '(.*)'", printed)

    assert set(announced) == {
        f"out/{path.name}" for path in scratch.glob("out/*") if path.is_file()
    }
    for rank in RANKS:
        whole = json.loads((scratch / f"out/metadata-{rank}.json").read_text())
        metadata = whole["rocprofiler-systems"]["metadata"]

        assert {"key": "PMI_RANK", "value": str(rank)} in metadata["environment"]
        assert metadata["settings"]["command_line"].count("ab") == rank + 1
        assert [file["value"] for file in metadata["output"]["text"]] == [
            [f"out/wall_clock-{rank}.txt"]
        ]


@pytest.mark.parametrize(
    ("settings", "writing", "printing"),
    [
        ({"RANK_FILTER_OUTPUT": "0-1", "RANK_FILTER_LOGS": "1,3"}, [0, 1], [1, 3]),
        (
            {"RANK_FILTER_ID": "SOCKET", "RANK_FILTER_OUTPUT": 1, "RANK_FILTER_LOGS": 0},
            [1, 3],
            [0, 2],
        ),
        ({"RANK_FILTER_ID": "SOCKET", "RANK_FILTER_OUTPUT": 2, "RANK_FILTER_LOGS": 2}, [], []),
    ],
)
def test_filters_choose_who_writes_and_who_prints(job, sonde, scratch, settings, writing, printing):
    printed = job("-v", "1", TRACE=True, USE_ROCPD=True, **settings)
    run = sonde.new_run()
    run.output = scratch / "out"

    for name in ("perfetto-trace", "rocpd", "wall_clock", "functions", "metadata"):
        assert {int(path.stem[-1]) for path in scratch.glob(f"out/{name}-*")} == set(writing)
    assert [rank for rank in RANKS if "ROCPROFSYS_USE_ROCPD=" in printed[rank]] == printing
    assert "".join(printed).count("files in") == bool(printing) == any(printed)
    assert sorted(process["rank"] for process in run.report["processes"]) == list(RANKS)


@pytest.mark.parametrize(("logs", "printing"), [("", [0]), ("1-2", [1, 2])])
def test_a_note_about_the_settings_comes_once(job, logs, printing):
    printed = job(SAMPLING_FREQ=10, USE_SAMPLING=False, RANK_FILTER_LOGS=logs)

    assert [rank for rank in RANKS if "FREQ is set, but" in printed[rank]] == printing


def test_a_filter_on_a_missing_variable_is_refused(sonde):
    flags = ["--rank-filter-id", "NO_SUCH_RANK", "--rank-filter-output", "0"]
    result = sonde.run("true", flags=flags).result

    assert result.returncode == 2 and "NO_SUCH_RANK, which is not set" in result.stderr


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"COLLAPSE_PROCESSES": True}, {"|0>>> |_ab": (10, 4)}),
        ({"NODE_COUNT": 2}, {"|0:1|0>>> |_ab": (3, 2), "|2:3|0>>> |_ab": (7, 2)}),
    ],
)
def test_ranks_add_up(job, scratch, settings, expected):
    job(TIMEMORY_COMPONENTS="written_char", TRACE=False, MEMORY_UNITS="KB", **settings)
    (path,) = scratch.glob("out/written_char*.json")
    rows = frame(path)

    assert path.name == "written_char.json"
    assert [row["LABEL"] for row in lines(path.with_suffix(".txt"))[2::4]] == list(expected)
    for group, (calls, ranks) in enumerate(expected.values()):
        row = rows[group, 0, "components", "ab"]

        assert (row["count"], row["sum.written-char"]) == (calls, 2 * calls)
        assert rows[group, 0, "components"]["count"] == ranks


def test_each_rank_is_compared_with_itself(job, scratch):
    job(output="old", TRACE=False)
    job("--profile-diff", "old", more=2, TRACE=False)

    for rank in RANKS:
        difference = frame(scratch / f"out/wall_clock-{rank}.diff.json")
        assert difference[0, 0, "components", "ab"]["count"] == 2


def test_ranks_with_a_folder_each_miss_nobody(job, scratch):
    printed = "".join(job(output="out/%rank%"))

    assert "some ranks" not in printed
    assert all((scratch / f"out/{rank}/wall_clock-{rank}.txt").exists() for rank in RANKS)


def test_a_variable_in_the_folder_is_each_ranks_own(job, scratch):
    job(output="out/%env{SOCKET}%")

    assert all((scratch / f"out/{rank % 2}/wall_clock-{rank}.txt").exists() for rank in RANKS)
