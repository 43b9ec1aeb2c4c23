"""The size of the HTML report of huge runs, and how soon it can be used.

This file cannot be html.py, which would hide Python's own module from the other benchmarks.
"""

import json
import os
import statistics
import subprocess
from pathlib import Path
from shutil import which

from harness import BUILD, HERE, MILLION, SONDE, Command, has, run, show
from ranks import RANKS, RANKS_ON_A_NODE, writer_of

ROUNDS = 5
# From the start of loading until the page has been drawn, and is free to run a task.
OPEN = """await open(value);
    return page.evaluate(() => new Promise((done) =>
        requestAnimationFrame(() => setTimeout(() => done(performance.now())))));"""


def ms_to_open(pages: list[Path]) -> list[float]:
    steps = "".join(json.dumps([OPEN, str(page.resolve())]) + "\n" for page in ROUNDS * pages)
    lines = subprocess.check_output(
        ["node", str(HERE.parent / "tests/tools/browser.cjs"), str(which("chromium"))],
        input=steps,
        text=True,
        env={**os.environ, "NODE_PATH": str(BUILD / "node/node_modules")},
    )
    answers = [json.loads(line) for line in lines.splitlines()]
    if problems := [problem for answer in answers for problem in answer["problems"]]:
        raise SystemExit(f"a page failed: {problems[0]}")
    times = [answer["result"] for answer in answers]
    return [statistics.median(times[at :: len(pages)]) for at in range(len(pages))]


def html_report() -> None:
    if not has("node") or not has("chromium"):
        return
    wide, ranks = writer_of("wide"), writer_of("ranks")
    runs: dict[str, Command] = {
        "100,000 functions": [wide, "many.sonde", 100_000, 1000, "vector<int>::" * 20],
        "1,000 names of 64 KB": [wide, "long.sonde", 1000, 1000, "<" * 64_000],
        f"{RANKS:,} ranks with GPUs": [ranks, "job", RANKS, RANKS_ON_A_NODE, 100, "gpu"],
    }
    pages = [Path(f"{command[1]}.html") for command in runs.values()]
    for command, page in zip(runs.values(), pages):
        run(command)
        run([SONDE, "report", command[1], "--format=html", "-o", page])
    Path("empty.html").write_text("<!DOCTYPE html><p>empty")
    floor, *times = ms_to_open([Path("empty.html"), *pages])
    for what, page, ms in zip(runs, pages, times):
        size = page.stat().st_size / MILLION
        show(f"HTML of {what}", f"{size:.2f} MB", "", "5 MB", size < 5)
        beside = f"an empty page takes {floor:.0f} ms"
        show("  until it can be used", f"{ms:.0f} ms", beside, "1 s", ms <= 1000)
