"""Each component on a program with known answers, and differences between runs."""

import json
import os
import re

import pytest
from support import ROOT, execute, need_perf_events

PAGES_MB = 10000 * 4096 / 1e6
FILE_NAMES = {
    "num_io_in": "io_in",
    "num_io_out": "io_out",
    "num_major_page_faults": "major_page_faults",
    "num_minor_page_faults": "minor_page_faults",
    "priority_context_switch": "prio_cxt_swch",
    "voluntary_context_switch": "vol_cxt_swch",
}


def every_component():
    text = (ROOT / "src/settings/vocabulary.h").read_text()
    definition = re.search(r"#define COMPONENTS(.*?)\n\n", text, re.DOTALL)[1]
    return "".join(re.findall('"(.*)"', definition)).split()


def profile(prefix, folder, *command, flags=(), **settings):
    settings = {"TIME_OUTPUT": False, "USE_PID": False, "TRACE": False, "PROFILE": True, **settings}
    variables = {f"ROCPROFSYS_{name}": str(value) for name, value in settings.items()}
    launcher = [prefix / "bin/rocprof-sys-run", "-o", folder, *flags, "--"]
    return execute([*launcher, *command], env={**os.environ, **variables})


def frame(path):
    """What Hatchet's reader makes of a file: columns by rank, thread and call path."""
    ((key, body),) = json.loads(path.read_text())["timemory"].items()
    found = {}

    def add(item, rank, calls):
        node = item["node"]
        if node["hash"]:
            calls += (node["prefix"],)
            row = found[rank, *node["tid"], *calls] = {"count": node["inclusive"]["entry"]["laps"]}
            for side, ending in (("inclusive", " (inc)"), ("exclusive", "")):
                for figure, values in node[side]["stats"].items():
                    if isinstance(body["type"], str):
                        row[f"{figure}.{key}{ending}"] = values
                    elif figure != "count":
                        for metric, value in zip(body["type"], values, strict=True):
                            row[f"{figure}.{metric.replace('_', '-')}{ending}"] = value
        for child in item["children"]:
            add(child, rank, calls)

    for rank, roots in enumerate(body.get("graph") or body["mpi"]):
        for root in roots:
            add(root, rank, ())
    return found


def by_name(path):
    return {key[-1]: row for key, row in frame(path).items()}


def lines(path):
    text = path.read_text().splitlines()
    assert len({len(line) for line in text}) == 1
    headings, *rows = (
        [cell.strip() for cell in line[2:-2].split(" | ")] for line in [text[3], *text[5:-1]]
    )
    return [dict(zip(headings, row, strict=True)) for row in rows]


@pytest.fixture(scope="module")
def everything(home, prefix, build):
    folder = home / "every-component"
    result = profile(
        prefix,
        folder,
        build("components.c"),
        "resources",
        TIMEMORY_COMPONENTS=",".join(every_component()),
        NETWORK_INTERFACE="lo",
    )
    assert result.returncode == 0, result.stderr
    return folder


def amount(folder, component, region, metric=None):
    row = by_name(folder / f"{FILE_NAMES.get(component, component)}.json")[region]
    return row[f"sum.{metric or component} (inc)"]


def test_every_component_has_its_text_and_its_json(everything):
    for component in set(every_component()) - {"papi_array", "papi_vector"}:
        name = FILE_NAMES.get(component, component)
        counts = {key: row["count"] for key, row in by_name(everything / f"{name}.json").items()}
        rows = [row for row in lines(everything / f"{name}.txt") if row["LABEL"]]

        assert (len(counts), counts["components"], counts["sleep"]) == (8, 1, 20), component
        assert [int(row["COUNT"]) for row in rows] == list(counts.values())
    assert not list(everything.glob("papi_*"))


def test_pages_that_a_region_touches(everything):
    assert 10000 <= amount(everything, "num_minor_page_faults", "touch") < 10200
    for component in ("peak_rss", "page_rss", "virtual_memory"):
        assert amount(everything, component, "touch") == pytest.approx(PAGES_MB, rel=0.15)
        assert abs(amount(everything, component, "sleep")) < 2
    assert PAGES_MB < amount(everything, "current_peak_rss", "sleep") < 2 * PAGES_MB


def test_bytes_that_a_region_moves(everything):
    assert amount(everything, "written_char", "write", "written-char") == 1
    assert amount(everything, "written_char", "read", "written-char") == 0
    assert amount(everything, "read_char", "read", "read-char") == 0.5
    assert amount(everything, "written_bytes", "write", "written-bytes") == 0
    assert amount(everything, "read_char", "read", "read-rate") == pytest.approx(
        0.5 / amount(everything, "wall_clock", "read")
    )
    assert by_name(everything / "written_char.json")["all"]["sum.written-char"] == 0
    assert amount(everything, "network_stats", "send", "tx-packets") >= 50
    assert amount(everything, "network_stats", "send", "rx-bytes") >= 0.05


@pytest.mark.parametrize("scope", ["", "thread_", "process_"])
def test_spinning_is_cpu_time_and_sleeping_is_not(everything, scope):
    spun = amount(everything, f"{scope}cpu_clock", "spin")

    assert 0.099 < spun < 0.15 and amount(everything, f"{scope}cpu_clock", "sleep") < 0.05
    assert amount(everything, f"{scope}cpu_util", "spin") == pytest.approx(
        100 * spun / amount(everything, "wall_clock", "spin")
    )


def test_the_parts_of_cpu_time_and_the_other_counts(everything):
    whole = amount(everything, "cpu_clock", "all")
    user = amount(everything, "user_clock", "all")
    in_thread = [amount(everything, f"{mode}_mode_time", "all") for mode in ("user", "kernel")]

    assert user + amount(everything, "system_clock", "all", "sys_clock") == pytest.approx(whole)
    assert sum(in_thread) == pytest.approx(whole, abs=0.02) and user > whole / 4
    assert amount(everything, "voluntary_context_switch", "sleep") >= 15
    assert amount(everything, "trip_count", "sleep") == 20
    assert amount(everything, "monotonic_clock", "sleep") >= 0.099


def test_an_export_has_every_component_that_was_recorded(everything, sonde, scratch):
    execute([sonde.path, "export", everything, "--format=timemory", "-o", scratch])
    exported = {path.name.split("-")[0]: path for path in scratch.glob("*.json")}

    assert {path.stem for path in everything.glob("*.txt")} == set(exported)
    assert frame(exported["page_rss"]) == frame(everything / "page_rss.json")


def test_only_the_listed_components_are_written(prefix, scratch, build):
    command = [build("components.c"), "writes", "a"]
    result = profile(prefix, "out", *command, TIMEMORY_COMPONENTS="peak_rss,papi_vector")

    assert [path.name for path in scratch.glob("out/*.txt")] == ["peak_rss.txt"]
    assert "unavailable: the profile papi_vector" in result.stderr


def test_memory_has_its_own_unit_and_notation(prefix, scratch, build):
    command = [build("components.c"), "writes", "ab"]
    style = {"MEMORY_UNITS": "kib", "MEMORY_PRECISION": 4, "MEMORY_SCIENTIFIC": True}
    profile(prefix, "out", *command, TIMEMORY_COMPONENTS="written_char,wall_clock", **style)
    written, rate = lines(scratch / "out/written_char.txt")[2:]

    assert (written["SUM"], written["UNITS"]) == ("1.9531e+00", "KiB")
    assert (rate["METRIC"], rate["UNITS"], rate["MIN"]) == ("written_rate", "KiB/sec", "-")
    assert re.fullmatch(r"0\.\d{6}", lines(scratch / "out/wall_clock.txt")[1]["SUM"])

    refused = profile(prefix, "no", "touch", "ran", MEMORY_UNITS="pages")
    assert refused.returncode == 1 and "pages" in refused.stderr and not (scratch / "ran").exists()


def test_counters_have_profiles_without_being_listed(prefix, scratch, build):
    need_perf_events(prefix)
    event = "perf::PAGE-FAULTS"
    command = [build("components.c"), "resources"]
    profile(prefix, "out", *command, PAPI_EVENTS=event, USE_SAMPLING=True)

    assert 10000 <= amount(scratch / "out", "papi_array", "touch", event) < 10200
    assert amount(scratch / "out", "sampling_papi_array", "main", event) > 9000


@pytest.mark.parametrize(
    "shape",
    [{}, {"FLAT_PROFILE": True}, {"COLLAPSE_THREADS": True}, {"MAX_DEPTH": 1}],
    ids=["tree", "flat", "collapsed", "shallow"],
)
def test_a_folded_run_gives_the_same_rows(prefix, scratch, build, shape):
    for keeps in (True, False):
        settings = {"TIMEMORY_COMPONENTS": "written_char", "MEMORY_UNITS": "B", **shape}
        profile(prefix, keeps, build("components.c"), "nested", KEEP_TIMELINE=keeps, **settings)
    events, folded = (lines(scratch / f"{keeps}/written_char.txt")[::2] for keeps in (True, False))
    outer = next(row for row in folded if row["LABEL"].endswith("outer"))
    expected = {
        "FLAT_PROFILE": ("6", "6330.000", "5.2"),
        "COLLAPSE_THREADS": ("6", "12660.000", "4.7"),
        "MAX_DEPTH": ("3", "6330.000", "100.0"),
        None: ("3", "6330.000", "4.7"),
    }

    assert folded == events
    assert (outer["COUNT"], outer["SUM"], outer["% SELF"]) == expected[next(iter(shape), None)]


@pytest.mark.parametrize("has_tree", [True, False])
def test_a_difference_is_this_run_less_the_earlier(prefix, scratch, build, has_tree):
    settings = {"TIMEMORY_COMPONENTS": "written_char,wall_clock", "USE_PID": True}
    earlier = {"OUTPUT_PREFIX": "old", "TIME_OUTPUT": True, "MEMORY_UNITS": "KB"}
    first = [build("components.c"), "writes", "ab", "ab", "abc", "gone"]
    second = [build("components.c", name="renamed"), "writes", "abc", "new", *["ab"] * 5]
    profile(prefix, "a", *first, TREE_OUTPUT=has_tree, **settings, **earlier)
    (saved,) = scratch.glob("a/*/old-written_char-*.json")
    saved = saved.rename(saved.with_suffix(".saved"))
    flags = ["--profile-diff", "a", "old"]
    profile(prefix, "b", *second, flags=flags, INPUT_EXTENSIONS="saved", **settings)
    (path,) = scratch.glob("b/written_char-*.diff.json")
    text = path.with_suffix(".txt")

    assert {
        name: (row["count"], pytest.approx(row["sum.written-char (inc)"]))
        for name, row in by_name(path).items()
    } == {"renamed": (0, 0.005), "abc": (0, 0), "ab": (3, 0.006)}
    assert [row["SUM"] for row in lines(text)[::2]] == ["0.005", "0.000", "0.006"]
    assert f" vs. {saved.relative_to(scratch)}" in text.read_text()

    def seconds(pattern):
        (found,) = scratch.glob(pattern)
        (rank,) = json.loads(found.read_text())["timemory"]["wall_clock"]["ranks"]
        return rank["graph"][0]["stats"]["sum"]

    assert seconds("b/wall_clock-*.diff.json") == pytest.approx(
        seconds("b/wall_clock-*[0-9].json") - seconds("a/*/old-wall_clock-*.json"), abs=1e-9
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot read the earlier run's folder"),
        ("", "no profile to compare with"),
        ('{"timemory": {"wall_clock": {', "old/wall_clock-7.json:1"),
        ('{"timemory": {"wall_clock": {"ranks": 3}}}', "has no rows"),
    ],
)
def test_a_bad_earlier_run_is_refused_before_the_program_starts(prefix, scratch, content, cause):
    if content is not None:
        (scratch / "old").mkdir()
    if content:
        (scratch / "old/wall_clock-7.json").write_text(content)
    result = profile(prefix, "out", "touch", "ran", DIFF_OUTPUT=True, INPUT_PATH="old")

    assert result.returncode == 1 and cause in result.stderr
    assert not (scratch / "ran").exists() and not (scratch / "out").exists()


def test_functions_json_has_the_hashes_of_the_profiles(everything):
    names = json.loads((everything / "functions.json").read_text())["rocprofiler-systems"]
    (rank,) = json.loads((everything / "wall_clock.json").read_text())["timemory"]["wall_clock"][
        "ranks"
    ]

    assert names["functions"] == {
        re.sub(r".*>>> *(\|_)?", "", row["prefix"]): [row["hash"]] for row in rank["graph"]
    }
