"""The HTML report, in Chromium, from recordings whose answers are known."""

import json
import os
import re
from pathlib import Path

from browser import BUILD, document_of
from mpis import MPICH
from support import need_file, need_perf_events, succeed
from test_gpu_findings import simulate  # noqa: F401

HOSTILE = (
    b"\"'</script><script>alert(1)</script></title><!--<img src=x onerror=alert(2)>&lt;\x1b[2J\xff"
)
AS_TEXT = HOSTILE[:-5].decode() + r"\x1b[2J\xff"
FRAME = "#flame-graph .details"


def write(kind, *words):
    succeed([need_file(BUILD / f"tests/unit/write_{kind}_run"), *words])
    return words[0]


def report(sonde, run, *flags):
    succeed([sonde.path, "report", run, "--format=html", "-o", "report.html", *flags])
    return Path("report.html")


def frames_of(document, kind):
    symbols = document["flames"]["symbols"]
    (graph,) = [graph for graph in document["flames"]["graphs"] if graph["kind"] == kind]
    return [(symbols[symbol][0], depth, ns) for symbol, depth, ns in graph["frames"]]


def frames_shown(browser, selector="div"):
    elements = f"[...document.querySelectorAll('.frames {selector}')]"
    return browser.evaluate(f"{elements}.map((each) => each.ariaLabel.split(', ')[0])")


def reading(browser, plot, *keys):
    selector = f'.plot[aria-label^="{plot}"]'
    browser.focus(selector)
    browser.press(*keys)
    return browser.texts(f"{selector} .tip")[0]


def test_an_mpi_job_shows_its_late_rank_everywhere(sonde, browser):
    browser.open(report(sonde, write("ranks", "run", 6, 6, 30, "gpu")))
    titles = browser.texts("h2")
    findings = json.loads(succeed([sonde.path, "report", "run", "--format=json"]))["findings"]

    assert titles[:4] == ["Findings", "Flame graph", "Timeline", "Ranks"]
    assert titles[-1] == "Health" and "Python" not in titles and "Causal profile" not in titles
    assert browser.texts(".findings h3") == [finding["subject"] for finding in findings]
    assert [row["Calls"] for row in browser.rows("gpu") if row.get("Kernel") == "stencil"] == [
        "180"
    ]
    assert [row["Step"] for row in browser.rows("critical-path")[:2]] == [
        "solve_cells",
        "refine_mesh",
    ]
    assert "Cause" in browser.rows("gpu")[1]

    # A step takes 1.5 ms, and a bin 0.19: in the seventh, only rank 4 still computes.
    to_seventh = ["Home", *6 * ["ArrowRight"]]
    assert "rank 0, 0% computing" in reading(browser, "Ranks", *to_seventh)
    assert "rank 4, 100% computing" in reading(browser, "Ranks", *4 * ["ArrowDown"])
    assert "6 cores, 6 in solve_cells" in reading(browser, "CPU", "ArrowRight")
    assert "1 in refine_mesh" in reading(browser, "CPU", *to_seventh)
    assert "100% busy" in reading(browser, "GPU 0")
    assert reading(browser, "Bytes sent", "ArrowRight") == "from 0 to 1: 30.7 kB"

    browser.activate(".findings li:has(h3:text-is('refine_mesh')) button")
    assert frames_shown(browser, ".found") == ["refine_mesh"]


def test_the_flame_graph_and_the_tables_work_by_keyboard(sonde, browser):
    browser.open(report(sonde, write("wide", "run.sonde", 25, 3, "step")))

    browser.focus(".frames")
    browser.press("ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert browser.texts(FRAME) == ["0 step4.00 ms · 2.0% of all · 1.00 ms self · app"]
    assert browser.texts(".frames div") == ["all", "main", "0 step", "shared"]
    browser.press("Escape", "/", "s", "h", ".", "r")
    assert browser.texts(".flame [role=status]") == ["25 frames, 37.5% of all"]
    browser.fill(".flame input", "descend")
    assert browser.texts(".flame [role=status]") == ["3 frames, 50.0% of all"]

    browser.activate("text=Inverted")
    browser.focus(".frames")
    browser.press("ArrowDown", "ArrowRight")
    assert browser.texts(FRAME) == ["shared75.0 ms · 37.5% of all · app"]

    assert [row["Function"] for row in browser.rows("functions")[:2]] == ["descend", "shared"]
    browser.activate("#functions th >> text=Total")
    assert browser.rows("functions")[0]["Function"] == "main"
    browser.press("Enter")
    assert browser.rows("functions")[0]["Total"] == "4.00 ms"
    browser.activate("#functions >> text=Show more")
    assert len(browser.rows("functions")) == 28
    browser.fill("#functions input", "^2[34] ")
    assert [row["Function"] for row in browser.rows("functions")] == ["23 step", "24 step"]


def test_names_stay_text_and_nothing_can_be_fetched(sonde, browser):
    page = report(sonde, write("wide", "run.sonde", 2, 1, HOSTILE))
    browser.open(page)

    assert f"1 {AS_TEXT}" in frames_shown(browser)
    assert f"1 {AS_TEXT}" in [row["Region"] for row in browser.rows("regions")]
    assert f"1 {AS_TEXT}" in browser.texts("#timeline .title b")
    assert "</script></title><!--" in browser.evaluate("document.title")
    assert browser.evaluate("document.querySelectorAll('script, img').length") == 2
    assert "content=\"default-src 'none'; script-src 'sha256-" in page.read_text()


def test_a_huge_run_makes_a_small_page_with_true_totals(sonde, browser):
    count = 9000
    page = report(sonde, write("wide", "run.sonde", count, 500, "<" * 400))
    document = document_of(page)
    callees = [frame for frame in frames_of(document, "top_down") if frame[1] == 2]

    assert page.stat().st_size < 5_000_000
    assert document["timeline"]["counters_left_out"] == count - 24
    assert callees[-1][0] == "[small frames]"
    assert sum(ns for _, _, ns in callees) == count * 8_000_000
    assert ("shared", 1, count * 3_000_000) in frames_of(document, "inverted")

    browser.open(page)
    (status,) = browser.texts("#regions [role=status]")
    shown, held, left_out = (int(n.replace(",", "")) for n in re.findall(r"\d[\d,]*", status))
    assert (shown, held + left_out) == (12, count)


def test_the_longest_names_are_shortened(sonde):
    page = report(sonde, write("wide", "run.sonde", 1, 1, "é" * 30_000))

    assert ("0 " + "é" * 295 + "...", 2, 4_000_000) in frames_of(document_of(page), "top_down")


def test_a_straggler_shows_among_many_ranks_and_mpirun_gives_the_same_page(sonde):
    page = report(sonde, write("ranks", "run", 200, 50, 10))
    document = document_of(page)
    rows = document["timeline"]["ranks"]["rows"]

    assert max(rows, key=lambda row: sum(row["values"]))["name"] == "132 – 135"
    assert max(document["ranks"]["times"], key=lambda row: row["computing_s"])["rank"] == 133
    assert sum(sum(row["values"]) for row in document["ranks"]["traffic"]) == 200 * 10 * 1024
    succeed([*MPICH.launcher(2), sonde.path, "report", "run", "--format=html", "-o", "shared.html"])
    assert Path("shared.html").read_bytes() == page.read_bytes()


def test_a_folded_run_has_all_but_the_timeline(sonde, browser):
    browser.open(report(sonde, write("ranks", "run", 6, 6, 20, "folded")))

    assert "Timeline" not in browser.texts("h2")
    assert "has no timeline" in browser.texts("#health")[0]
    assert "refine_mesh" in frames_shown(browser)
    # Without MPI_Init a rank's time starts at its first call, which leaves 19 steps of 1.03 ms.
    assert reading(browser, "Time by rank", "End").startswith("rank 5: 19.6 ms computing")


def test_a_faint_cell_of_a_heat_map_does_not_run_on(sonde, browser):
    page = report(sonde, write("ranks", "run", 6, 6, 2))
    document = document_of(page)
    document["timeline"]["ranks"]["rows"] = [{"name": "0", "values": [100, 1, 0, 0]}]
    held = json.dumps(document)
    page.write_text(re.sub('(?<=id="document">)[^<]*', lambda _: held, page.read_text(), count=1))
    browser.open(page)
    paths = "[...document.querySelectorAll('#ranks .heat path')].map((p) => p.getAttribute('d'))"

    assert browser.evaluate(paths)[:2] == ["M2 0H4v1H2z", "M1 0H2v1H1z"]


def test_a_run_that_writes_the_page_keeps_its_timeline(sonde):
    run = sonde.run("true", flags=["--output-format=html"])

    assert document_of(run.folder / "report.html")["timeline"]["span_s"] > 0


def figures(browser):
    return dict(zip(browser.texts(".figures dt"), browser.texts(".figures dd")))


def test_the_heading_says_what_the_text_report_says(sonde, browser):
    browser.open(report(sonde, write("timed", "run.sonde", 0, "main", 1234, "signal", 9)))
    shown = figures(browser)
    text = succeed([sonde.path, "report", "run.sonde"])

    assert f"wall {shown['Wall time']}, CPU {shown['CPU time']} " in text
    assert f"killed by {shown['Exit']}" in text
    assert "Overhead, at least" not in shown

    browser.open(report(sonde, write("timed", "cut.sonde", 0, "main", 1234, "cut", 1)))
    shown = figures(browser)
    assert (shown["Wall time"], shown["CPU time, from samples"]) == ("≥ 1.23 s", "1.23 s")
    assert "CPU at least 1.23 s," in succeed([sonde.path, "report", "cut.sonde"])


def test_idle_time_whose_work_was_lost_is_called_unknown(sonde, browser, simulate):  # noqa: F811
    run = simulate("lossy").output
    os.truncate(run, run.stat().st_size - 1)
    browser.open(report(sonde, run))

    causes = [row.get("Cause") for row in browser.rows("gpu")]
    assert "Not known: the record of the work was lost" in causes


def test_a_run_too_brief_for_a_sample_says_so(sonde, browser):
    browser.open(report(sonde, write("timed", "run.sonde", 0, "sleep", 100)))
    assert "too little CPU time" in browser.texts(".summary .note")[0]


def test_cpu_counters_are_listed_by_region(sonde, build):
    need_perf_events(sonde.prefix)
    flags = ["--cpu-events=page-faults", "--sample=off"]
    run = sonde.run(build("counted.c"), "known_amounts", flags=flags)
    tables = {table["title"]: table for table in document_of(report(sonde, run.folder))["tables"]}
    text = succeed([sonde.path, "report", run.folder])
    rows = tables["counters by region"]["rows"]

    assert rows
    for name, _, own, total, _ in rows:
        assert re.search(rf" {own:,} +{total:,} +[\d,]+  {re.escape(name)}\n", text)


def test_gpu_counters_have_tables_and_lanes(sonde, browser):
    browser.open(report(sonde, write("counted", "run.sonde", "device")))
    rows = {(row.get("Kernel"), row.get("Counter")): row for row in browser.rows("gpu")}

    assert [rows[None, "bytes"][key] for key in ("Value", "Of", "Note")] == [
        "5,200",
        "GPU 3",
        "without the lost samples",
    ]
    assert (rows["wide", "bytes"]["Value"], rows["wide", "bytes"]["Note"]) == ("4,000", "estimate")
    assert rows["wide", "heat"]["Value"] == "50"
    # From 200 to 300 us the GPU moves 3,000 bytes, and from 600 to 900 its samples are lost.
    assert reading(browser, "bytes, GPU 3", *6 * ["Shift+ArrowRight"]).endswith(": 30.0 MB/s")
    assert reading(browser, "bytes, GPU 3", *12 * ["Shift+ArrowRight"]).endswith(": no value")


def test_gpu_counters_that_are_unavailable_are_not_zero(sonde):
    document = document_of(report(sonde, write("counted", "run.sonde", "zeros")))
    (table,) = [table for table in document["tables"] if table["title"] == "hardware counters"]

    assert table["rows"][0] == [
        "bytes",
        "GPU 3",
        None,
        "bytes",
        "unavailable, because all read zero",
    ]
    assert document["timeline"]["counters"] == []


def test_a_selection_is_named_and_obeyed(sonde, browser):
    page = report(sonde, write("wide", "run.sonde", 25, 1, "step"), "--from=0.0205", "--to=0.0405")
    timeline = document_of(page)["timeline"]
    browser.open(page)

    assert "--from" in browser.texts(".summary code")[0]
    assert (timeline["from_s"], timeline["span_s"]) == (0.0205, 0.02)
    assert {"5 step", "9 step"} <= set(frames_shown(browser))
    assert not {"4 step", "10 step", "descend"} & set(frames_shown(browser))


def test_causal_curves_come_first_with_their_intervals(sonde, browser):
    browser.open(report(sonde, write("causal", "run.sonde", 8)))
    said = browser.evaluate("document.querySelector('.curves svg').ariaLabel")

    assert browser.texts("h2")[0] == "Causal profile"
    assert browser.texts(".curves b")[:2] == ["solve", r"pack\x1b[2J"]
    assert said.startswith(
        "25.0% faster gains +25.0% (+25.0% to +25.0%); 50.0% faster gains +30.0%"
    )
    assert browser.evaluate("document.querySelectorAll('.curves .interval').length") == 16


def test_themes_print_and_a_narrow_window(sonde, browser):
    scheme = "getComputedStyle(document.documentElement).colorScheme"
    page = report(sonde, write("ranks", "run", 6, 6, 20, "gpu"))
    browser.open(page, width=380, colorScheme="dark")

    assert browser.evaluate(scheme) == "dark"
    assert browser.evaluate("document.documentElement.scrollWidth") <= 380
    browser.do("await page.emulateMedia({media: 'print'})")
    assert browser.evaluate(scheme) == "light"
    browser.do("await page.emulateMedia({media: 'screen'})")
    browser.activate("text=Light theme")
    assert browser.evaluate(scheme) == "light"


def test_a_cut_recording_says_so_at_the_top(sonde, browser):
    run = Path(write("wide", "run.sonde", 600, 1, "step"))
    run.write_bytes(run.read_bytes()[:-200])
    browser.open(report(sonde, run))

    assert "incomplete" in browser.texts(".summary .warning")[0]
    assert browser.texts("#health .bad")
