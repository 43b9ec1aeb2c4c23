"""Names that could be taken for something else stay text in every output.

Each name is that of a region, a mark, a counter, a thread, a function, a file, a library, a kernel,
a GPU and a command.
"""

import csv
import io
import json
import os
import re
import sqlite3
import subprocess
import unicodedata
from contextlib import closing
from pathlib import Path

import pytest
from browser import chromium
from support import BUILD, need, need_file, query, report_of, succeed
from test_pprof import flat, pprof, top

WRITER = BUILD / "tests/unit/write_named_run"
NAMES = [
    b"it's\n\x1b[2J\\ $(touch made) \xff",
    b'quo"te, \\',
    b"'); drop table rocpd_string; --",
    b"new\nline\r\ttab",
    b"<script>alert(1)</script><!--",
    b"<img src=x onerror=alert(2)>",
    b"=1+1",
    b"@SUM(A1)",
    b"\x1b]0;title\x07",
    "c1\u009b2J".encode(),
    "bidi\u202e\u2066\u200f\u061c\u2028".encode(),
    b"bad\xff\xc0\x80\xed\xa0\x80",
    b"semi;colon %s%n",
    "naïve ✓".encode(),
    b"x" * 65536,
]
UNSEEN = {"Cc", "Cf", "Zl", "Zp"}


def as_text(name):
    return name.decode(errors="backslashreplace")


def as_shown(name):
    def escape(character):
        plain = {"\n": "\\n", "\t": "\\t"}.get(character)
        return plain or "".join(f"\\x{byte:02x}" for byte in character.encode())

    return "".join(escape(c) if unicodedata.category(c) in UNSEEN else c for c in as_text(name))


TEXTS = sorted(map(as_text, NAMES))
SHOWN = sorted(map(as_shown, NAMES))
FOLDED = [name.replace(";", ":") for name in SHOWN]


def harmless(data):
    """The text, which must be valid UTF-8 with no control character but the ends of lines."""
    text = data.decode()
    assert {c for c in set(text) if unicodedata.category(c) in UNSEEN} <= {"\n"}
    return text


def printed(*command, status=0, **options):
    words = [word if isinstance(word, bytes) else str(word) for word in command]
    result = subprocess.run(words, capture_output=True, timeout=120, check=False, **options)
    assert result.returncode == status, result.stderr
    return harmless(result.stdout), harmless(result.stderr)


def cells(text):
    rows = list(csv.reader(io.StringIO(text)))
    assert len({len(row) for row in rows}) == 1
    assert not [cell for row in rows for cell in row if re.match(r"[=@]|[+-]\D", cell)]
    return {cell.removeprefix("'") for row in rows for cell in row} | {c for r in rows for c in r}


def generate(folder, step_ms, names=NAMES):
    succeed([need_file(WRITER), folder, step_ms, *names])
    return folder


@pytest.fixture
def run(scratch):
    return generate("run", 5)


def export(sonde, run, format):
    printed(sonde.path, "export", run, "--format", format, "-o", format)
    return Path(format)


def test_the_summary_of_a_real_run(sonde, build, scratch):
    program = scratch / os.fsdecode(NAMES[0])
    program.symlink_to(build("regions.c"))
    command = [os.fsencode(program), "named_by_arguments", *NAMES]
    output, summary = printed(sonde.path, "run", "-o", NAMES[8], "--", *command)
    report = report_of(sonde, NAMES[8])

    assert printed(*command) == (output, "")
    assert report["health"]["complete"]
    assert len(summary.splitlines()) <= 24 and max(map(len, summary.splitlines())) < 400
    assert report["command"][2:-1] == [as_text(name) for name in NAMES[:-1]]
    for key in ("regions", "marks", "counters"):
        assert sorted(row["name"] for row in report[key]) == TEXTS


def test_the_report_and_json(sonde, run):
    text, _ = printed(sonde.path, "report", run)
    report = report_of(sonde, run)

    assert all(name[:20] in text for name in SHOWN)
    for rows in [report[key] for key in ("functions", "marks", "counters")]:
        assert sorted(row["name"] for row in rows) == TEXTS
    assert sorted(row["name"] for row in report["gpu"]["kernels"]) == TEXTS
    assert sorted(row["file"] for row in report["functions"]) == TEXTS
    assert sorted(row["command"][0] for row in report["processes"]) == TEXTS


def test_a_shell_reads_the_next_command_as_it_was_meant(sonde):
    for name in NAMES[:-1]:
        folder = b"run " + name.replace(b"/", b"")
        finding = report_of(sonde, generate(folder, 20, [name]))["findings"][0]
        script = f"sonde() {{ printf '%s\\0' \"$@\"; }}; {finding['next']}"
        words = subprocess.check_output([need("bash"), "-c", script]).split(b"\0")[:-1]

        assert finding["subject"] == as_text(name)
        assert finding["next"] in printed(sonde.path, "report", folder)[0]
        if words[0] == b"run":
            assert words[-1] == name
        else:
            assert as_shown(name) in printed(sonde.path, *words)[0]
    assert not Path("made").exists()


@pytest.mark.parametrize("view", ["flat", "top-down", "bottom-up", "lines"])
def test_views(sonde, run, view):
    command = [sonde.path, "report", run, "--view", view, "--rows", "all"]
    text, _ = printed(*command)
    table, _ = printed(*command, "--format", "csv")
    document = json.dumps(report_of(sonde, run, "--view", view))

    assert all(name[:20] in text for name in SHOWN)
    assert set(SHOWN) <= cells(table)
    assert all(json.dumps(name) in document for name in TEXTS)


def test_a_name_selects_what_has_it(sonde, run):
    for name in NAMES:
        report = report_of(sonde, run, b"--region=" + name, b"--thread=" + name)

        assert [row["name"] for row in report["functions"]] == [as_text(name)]


def test_a_difference(sonde, run):
    command = [sonde.path, "diff", run, generate(os.fsdecode(NAMES[0]), 10)]
    text, _ = printed(*command, status=1)
    folded, _ = printed(*command, "--format", "folded", status=1)
    result = subprocess.run([*command, "--format", "json"], capture_output=True, check=False)

    assert as_shown(NAMES[0])[:20] in text
    assert sorted(line.rsplit(" ", 2)[0] for line in folded.splitlines()) == FOLDED
    for key in ("functions", "regions", "kernels"):
        assert sorted(row["name"] for row in json.loads(result.stdout)[key]) == TEXTS


def test_the_pages_of_a_report_and_a_difference(sonde):
    # A table shows only its first rows.
    names = [NAMES[index] for index in (0, 1, 4, 5, 8, 9, 10, 11, 14)]
    run, slow = generate("run", 5, names), generate("slow", 10, names)
    printed(sonde.path, "report", run, "--format", "html", "-o", "report.html")
    printed(sonde.path, "diff", run, slow, "--format=html", "-o", "diff.html", status=1)

    with chromium() as browser:
        for page in ("report.html", "diff.html"):
            browser.open(page)
            shown = " ".join(browser.texts("td"))

            harmless(shown.encode())
            assert [name for name in names if as_shown(name)[:100] not in shown] == [], page
            assert browser.evaluate("document.querySelectorAll('img, td script').length") == 0


def test_folded_stacks_and_pprof(sonde, run):
    lines = harmless(export(sonde, run, "folded").read_bytes()).splitlines()
    path = export(sonde, run, "pprof")

    assert sorted(line.rsplit(" ", 1)[0] for line in lines) == FOLDED
    assert sorted(flat(top(path, "cpu"))) == sorted(flat(top(path, "gpu"))) == SHOWN
    harmless(pprof(path, "-raw").encode())


def test_perfetto(sonde, run):
    tables = query(
        export(sonde, run, "pftrace"),
        "select distinct hex(name) from slice where category = 'user' and dur > 0",
        "select distinct hex(name) from slice where dur = 0",
        "select distinct hex(name) from slice where category = 'gpu_kernel'",
        "select distinct hex(name) from thread where tid > 0",
        "select distinct hex(name) from stack_profile_frame",
        "select distinct hex(name) from process_counter_track where name not glob '* 10[0-9]* *'",
    )
    for rows in tables:
        assert sorted(bytes.fromhex(name).decode() for (name,) in rows) == TEXTS


def test_rocpd(sonde, run):
    with closing(sqlite3.connect(export(sonde, run, "rocpd"))) as database:
        for statement in [
            "select distinct name from regions where category != 'timer_sampling'",
            "select distinct name from kernels",
            "select distinct name from rocpd_info_thread",
        ]:
            assert {name for (name,) in database.execute(statement)} >= set(TEXTS), statement
        tables = "select name from sqlite_master where type = 'table'"
        for (table,) in database.execute(tables).fetchall():
            rows = database.execute(f'select * from "{table}"')
            columns = [column[0] for column in rows.description]
            for row in rows:
                for column, value in zip(columns, row, strict=True):
                    if column in ("extdata", "call_stack", "line_info") and value:
                        json.loads(value)


def test_otf2(sonde, run):
    result = subprocess.run(
        [need("otf2-print"), "-Werror", "-A", export(sonde, run, "otf2") / "traces.otf2"],
        capture_output=True,
        check=True,
    )
    text = harmless(result.stdout)

    assert result.stderr == b""
    assert all(f'Region: "{name[:30_000]}' in text for name in SHOWN)


def test_timemory(sonde, run):
    folder = export(sonde, run, "timemory")
    documents = "".join(
        json.dumps(json.loads(path.read_bytes())) for path in folder.glob("wall_clock*.json")
    )

    assert all(json.dumps(name)[1:-1] in documents for name in TEXTS)
    assert all([harmless(path.read_bytes()) for path in folder.glob("*.txt")])


def test_the_csv_of_settings(sonde):
    for name in NAMES:
        environment = {**os.environb, b"SONDE_OUTPUT_PREFIX": name.replace(b"%", b"")}
        text, _ = printed(sonde.path, "avail", "--csv", "-r", "OUTPUT_PREFIX", env=environment)

        assert as_shown(name).replace("%", "") in cells(text)


def test_the_tables_of_stat(sonde, build, amd_machine):
    stat = [sonde.path, "stat", "-G", "0", "-R", "ROCP_SQ_WAVES:ROCM0"]
    program = [build("stat_regions.c"), "named", *NAMES]
    printed(*stat, "-m", "-O", "-o", "out", "--keep", "kept", *program, env=amd_machine("MI210"))
    text = harmless(Path("out").read_bytes())

    assert {f"Region {name}" for name in SHOWN} <= cells(text)
    printed(sonde.path, "stat", "--recording", "kept")
