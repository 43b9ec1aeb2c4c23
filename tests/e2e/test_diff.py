"""sonde diff, on recordings whose times are known."""

import itertools
import json
import os
import shutil
from pathlib import Path

import pytest
from browser import document_of
from support import ROOT, execute, need_file, succeed

WRITER = Path(os.environ.get("SONDE_BUILD", ROOT / "build")) / "tests/unit/write_timed_run"
STEADY = (400, 410, 395, 405, 390)
SLOWER = (505, 490, 520, 500, 495)
starts = itertools.count()


def write(folder, parts):
    Path(folder).mkdir(parents=True)
    words = itertools.chain.from_iterable(parts.items())
    succeed([need_file(WRITER), f"{folder}/node.sonde", next(starts), *words])


def solving(times, **more):
    return [{"main;solve": ms, "main;parse": 600, **more} for ms in times]


def record(a, b):
    for index, pair in enumerate(itertools.zip_longest(a, b)):
        for side, parts in zip("ab", pair):
            if parts:
                write(f"{side}/{index}", parts)


def diff(sonde, *flags):
    """The exit status, the text and the JSON."""
    text = execute([sonde.path, "diff", "a", "b", *flags])
    data = execute([sonde.path, "diff", "a", "b", "--format=json", *flags])
    assert (text.returncode, text.stderr) == (data.returncode, "")
    return text.returncode, text.stdout, json.loads(data.stdout)


def causes(result):
    return [(cause["kind"], cause["name"]) for cause in result["causes"]]


def test_a_slowdown_fails_and_names_its_function(sonde):
    record(solving(STEADY), solving(SLOWER))
    status, text, result = diff(sonde)

    assert (status, result["verdict"], result["warnings"]) == (1, "regression", [])
    assert text.startswith(
        "Regression: wall time +10.2% ± 1.5%, above the limit of 5%.\n"
        "  function solve: +102 ms a run (+25.5%)\n"
    )
    # From SciPy: ttest_ind(SLOWER, STEADY, equal_var=False), and t.ppf for the margin.
    assert result["wall"]["p_value"] == pytest.approx(6.954344e-07, rel=1e-5)
    assert result["wall"]["noise_s"] == pytest.approx(0.0147305, rel=1e-5)
    assert [(row["name"], row["significant"]) for row in result["functions"]] == [
        ("solve", True),
        ("parse", False),
        ("main", False),
    ]
    assert diff(sonde, "--fail-above=12%")[0] == 0
    assert succeed([sonde.path, "diff", "b", "a"]).startswith("No regression, B is faster")


def test_noise_passes_and_says_whether_it_could_hide_a_slowdown(sonde):
    record(solving((300, 500, 400, 560, 280)), solving((420, 640, 350, 600, 440)))
    status, text, result = diff(sonde)

    assert (status, result["verdict"], result["causes"]) == (0, "inconclusive", [])
    assert f"About {result['runs_needed']} runs a side" in text
    assert diff(sonde, "--fail-above=30")[2]["verdict"] == "unchanged"


def test_no_number_of_runs_is_promised_for_a_limit_of_zero(sonde):
    record(solving(STEADY), solving(reversed(STEADY)))
    status, text, _ = diff(sonde, "--fail-above=0")
    assert (status, "raise --fail-above" in text, "should settle" in text) == (0, True, False)


def test_a_huge_change_is_a_factor(sonde):
    record([{"wait": 1, "rest": 1000}], [{"wait": 2000, "rest": 1000}])
    assert "function wait: +2.00 s a run (2000x)" in diff(sonde)[1]


@pytest.mark.parametrize("runs", [3, 5])
def test_one_disturbed_run_hides_nothing(sonde, runs):
    record(solving((400, 3000, 402, 405, 395)[:runs]), solving((505, 500, 502, 495, 498)[:runs]))
    status, text, result = diff(sonde)

    assert (status, result["a"]["runs_used"]) == (1, runs - 1)
    assert "a/1 is left out: it looks disturbed" in text
    assert result["causes"][0]["a_s"] == pytest.approx(0.401, abs=0.001)


def test_one_disturbed_run_raises_no_alarm(sonde):
    record(solving(STEADY), solving((400, 405, 9000, 395, 402)))
    assert diff(sonde)[2]["verdict"] == "unchanged"


@pytest.mark.parametrize(
    ("ms", "flags", "expected"), [(1400, [], 1), (600, [], 0), (600, ["--fail-above=10"], 1)]
)
def test_one_run_a_side_cannot_know_the_noise(sonde, ms, flags, expected):
    record(solving([400]), solving([ms]))
    status, text, result = diff(sonde, *flags)

    assert status == expected
    assert "cannot know the noise" in text
    assert (result["noise_known"], result["wall"]["noise_s"]) == (False, None)
    assert causes(result) == [("function", "solve")] * expected


def test_a_single_run_borrows_the_noise_of_the_other_side(sonde):
    record(solving(STEADY), solving([500]))
    status, _, result = diff(sonde)

    # A prediction interval: t(0.975, 4) times the deviation times the root of 1 + 1/5.
    assert (status, result["wall"]["noise_s"]) == (1, pytest.approx(0.0240447, rel=1e-4))


def test_a_doubling_fails_however_few_and_noisy_the_runs(sonde):
    record(solving([300, 500]), solving([1200, 1900]))
    status, _, result = diff(sonde)
    assert (status, result["wall"]["significant"]) == (1, False)


@pytest.mark.parametrize("sleeps", [(300, 10, 500, 200, 400), (3000, 1000, 2500, 2000, 4000)])
def test_cpu_time_decides_when_wall_time_is_too_noisy(sonde, sleeps):
    record(
        *([{"solve": ms, "sleep": s} for ms, s in zip(side, sleeps)] for side in (STEADY, SLOWER))
    )
    status, _, result = diff(sonde)
    assert (status, result["judged_by"], causes(result)) == (1, "cpu", [("function", "solve")])


def test_the_cpu_time_of_a_program_that_mostly_sleeps_raises_no_alarm(sonde):
    sleeps = (3000, 2000, 5000, 2500, 4000)
    record(*([{"poll": ms, "sleep": s} for s in sleeps] for ms in (4, 6)))
    status, _, result = diff(sonde)
    assert (status, result["verdict"], result["cpu"]["significant"]) == (0, "inconclusive", True)


@pytest.mark.parametrize(("wait", "verdict"), [("queued", "regression"), ("sleep", "faster")])
def test_a_machine_that_held_up_the_baseline_hides_no_slowdown(sonde, wait, verdict):
    record(solving(STEADY, **{wait: 700}), solving(SLOWER))
    assert diff(sonde)[2]["verdict"] == verdict


@pytest.mark.parametrize(
    ("wait", "expected", "reason"), [("sleep", 1, "not CPU time"), ("queued", 0, "other jobs")]
)
def test_waiting_counts_unless_it_is_for_a_busy_machine(sonde, wait, expected, reason):
    record(solving(STEADY), solving(STEADY, **{wait: 700}))
    status, text, result = diff(sonde)
    assert (status, result["causes"]) == (expected, [])
    assert reason in text


def test_regions_and_kernels_are_compared(sonde):
    record(*([{"region:io": ms, "kernel:gemm": ms} for ms in side] for side in (STEADY, SLOWER)))
    result = diff(sonde)[2]

    assert causes(result) == [("region", "io"), ("kernel", "gemm")]
    assert (result["kernels"][0]["b_s"], result["kernels"][0]["b_calls"]) == (0.502, 1)


def test_ranks_that_wait_are_not_the_cause(sonde):
    for side, steps in (("a", 10), ("b", 20)):
        succeed([need_file(WRITER.with_name("write_ranks_run")), side, 8, 8, steps])
    found = causes(diff(sonde)[2])
    assert ("region", "solve") in found and ("region", "MPI_Allreduce") not in found


@pytest.mark.parametrize(("module", "is_blamed"), [("/opt/app", False), ("/lib/libmpi.so", True)])
def test_a_wait_is_a_cause_only_if_no_work_is(sonde, module, is_blamed):
    sides = (STEADY, SLOWER)
    record(*([{"module": module, "f": ms, "mpi:MPI_Barrier": ms} for ms in side] for side in sides))
    assert causes(diff(sonde)[2]) == [("function", "f")] + is_blamed * [("region", "MPI_Barrier")]


def test_names_match_across_builds_and_inlining_is_no_cause(sonde):
    old = {"module": "/old/app", "main;load;read": 300, "main;load": 50, "app+0x10": 40}
    new = {"module": "/new/app2", "main;load": 350, "app2+0x98": 40}
    record(
        [{**old, "main;solve._omp_fn.0": ms} for ms in STEADY],
        [{**new, "main;solve._omp_fn.1": ms} for ms in SLOWER],
    )
    result = diff(sonde)[2]
    rows = {row["name"]: row for row in result["functions"]}

    assert causes(result) == [("function", "solve._omp_fn")]
    assert (rows["load"]["moved_s"], rows["read"]["moved_s"]) == (0.3, -0.3)
    assert rows["[unnamed code in the program]"]["change_s"] == 0


def test_a_new_function_is_a_cause(sonde):
    record(solving(STEADY), solving(STEADY, **{"main;solve;check": 200}))
    assert causes(diff(sonde)[2]) == [("function", "check")]


def test_a_slowdown_spread_thin_is_charged_to_the_caller(sonde):
    leaves = [f"main;run;index;f{index}" for index in range(10)]
    record(*(solving([100] * 5, **dict.fromkeys(leaves, ms)) for ms in (10, 30)))
    _, text, result = diff(sonde)

    assert (result["causes"], result["caller"]["name"]) == ([], "index")
    assert "function index, with what it calls: +200 ms a run (+200%)" in text


def test_a_lucky_function_among_many_is_not_significant(sonde):
    others = {f"f{index}": 100 for index in range(30)}
    record(*([{**others, "lucky": ms + more} for ms in STEADY] for more in (0, 14)))
    lucky = diff(sonde)[2]["functions"][0]
    assert (lucky["name"], lucky["p_value"] < 0.05, lucky["significant"]) == ("lucky", True, False)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("exit", "failed with status 9"), ("signal", "killed by signal 9"), ("cut", "has no end")],
)
def test_broken_runs_are_left_out_and_never_pass_alone(sonde, fault, reason):
    record(solving(STEADY), solving([1], **{fault: 9}))
    alone = execute([sonde.path, "diff", "a", "b"])
    assert (alone.returncode, alone.stdout) == (2, "")
    assert reason in alone.stderr

    write("b/good", solving([400])[0])
    status, text, result = diff(sonde)
    assert (status, result["b"]["runs_used"]) == (0, 1)
    assert reason in text


def test_mismatches_are_said(sonde):
    other = {"command": "/new/other", "host": "elsewhere", "ranks": 2}
    record(solving([400]) + solving([400], host="third"), solving([400], **other))
    text = diff(sonde)[1]

    assert "different commands: app in A, but other in B" in text
    assert "different hosts: node in A, but elsewhere in B" in text
    assert "different rank counts: 0 in A, but 2 in B" in text
    assert "A mixes runs with different hosts" in text
    assert "b/0 is incomplete" in text


def test_runs_are_found_at_any_depth_and_count_once(sonde):
    for folder in ("a/x/y/z/0", "a/1", "b"):
        write(folder, solving([400])[0])
    Path("a/x/loop").symlink_to("..")
    shutil.copytree("a/1", "a/2")
    Path("a/junk").mkdir()
    Path("a/junk/node.sonde").write_text("not a recording")
    _, text, result = diff(sonde)

    assert (result["a"]["runs_used"], len(result["a"]["runs"]), result["b"]["runs_used"]) == (
        2,
        4,
        1,
    )
    assert "a/2 is left out: it is a copy of a/1" in text
    assert "a/junk is left out" in text


def test_every_format_keeps_names_as_text_and_the_status(sonde):
    name = "</script><b>\x1b[2J\udcff"
    record([{f"main;{name}": 400, "main;gone": 100}], [{f"main;{name}": 900}])
    _, text, result = diff(sonde)
    folded = execute([sonde.path, "diff", "a", "b", "--format=folded"])
    page = execute([sonde.path, "diff", "a", "b", "--format=html", "-o", "diff.html"])

    assert result["causes"][0]["name"] == "</script><b>\x1b[2J\\xff"
    assert "\x1b" not in text + folded.stdout + page.stderr
    assert [line.split()[-2:] for line in folded.stdout.splitlines()] == [
        ["400000", "900000"],
        ["100000", "0"],
    ]
    assert (folded.returncode, page.returncode, page.stdout) == (1, 1, "")
    assert page.stderr.startswith("Regression")
    assert "</script><b>" not in Path("diff.html").read_text()


def test_the_page_draws_the_change(sonde, browser):
    name = "</script><script>alert(1)</script>"
    record([{f"main;{name}": 400, "main;gone;inner": 100}], [{f"main;{name}": 900}])
    execute([sonde.path, "diff", "a", "b", "--format=html", "-o", "diff.html"])
    browser.open("diff.html")
    frames = "#flame-graph [role=treeitem]"

    assert browser.texts("h1")[0].startswith("Regression: wall time +80.0%")
    assert [(row["Name"], row["Change"]) for row in browser.rows("functions")][:2] == [
        (name, "+500 ms"),
        ("inner", "-100 ms"),
    ]
    assert browser.rows("functions")[2]["With callees"] == "+400 ms"
    assert browser.texts(frames) == ["all", "main", name]
    browser.activate("#flame-graph button:has-text('Widths of A')")
    assert browser.texts(frames) == ["all", "main", name, "gone", "inner"]


def test_the_page_of_a_huge_comparison_stays_small(sonde):
    succeed([need_file(WRITER.with_name("write_wide_run")), "a.sonde", 3000, 1, "<" * 400])
    succeed([sonde.path, "diff", "a.sonde", "a.sonde", "--format=html", "-o", "diff.html"])
    document = document_of(Path("diff.html"))

    assert Path("diff.html").stat().st_size < 5_000_000
    assert 100 < len(document["regions"]) < 1000 < document["counts"]["regions"]
    assert document["frames"][0]["b"] == pytest.approx(3000 * 0.008)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["a"], "two folders"),
        (["a", "missing"], "cannot read missing"),
        (["a", "empty"], "empty holds no run"),
        (["a", "a", "--fail-above=-1"], "give a percentage"),
        (["a", "a", "--format=jsn"], "did you mean json"),
        (["a", "a", "-o", "/dev/full"], "/dev/full"),
    ],
)
def test_trouble_is_status_2(sonde, words, reason):
    write("a", {"main": 1})
    Path("empty").mkdir()
    result = execute([sonde.path, "diff", *words])
    assert (result.returncode, reason in result.stderr) == (2, True), result.stderr
