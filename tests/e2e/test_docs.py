"""The manual: its links and paths lead somewhere, its messages exist, and its commands run."""

import os
import re
import shlex
import shutil
import sys

import pytest
from mpis import OPEN_MPI
from support import ROOT, execute, succeed

import manual
from manual import PAGES, name_of

pytest_plugins = ["nvidia_standin"]

DOCS = ROOT / "docs"
# Their blocks run whole. Of the other pages, only the lines that call Sonde do.
GUIDES = [
    ROOT / "README.md",
    *(DOCS / f"{name}.md" for name in ("getting-started", "rocprof-sys", "likwid")),
    *sorted((DOCS / "recipes").iterdir()),
]
REFERENCE = [
    page
    for page in PAGES
    if page not in GUIDES and any(block.commands for block in manual.shell_blocks(page))
]


def test_every_link_leads_somewhere():
    broken = [
        f"{name_of(page)}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in manual.links(page)
        if not file.exists() or (anchor and anchor not in manual.anchors(file))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {file for file, _ in manual.links(ROOT / "README.md")}
    assert [name_of(page) for page in PAGES[1:] if page not in listed] == []


def test_the_files_that_pages_name_exist():
    """Not those with a placeholder in capitals, nor those that the reader is to write."""
    path = r"`((?:src|tests|bench|scripts|cmake|examples)/[a-z0-9_./-]*)[` ]"
    missing = [
        f"{name_of(page)}: {name}"
        for page in PAGES
        for name in re.findall(path, re.sub(r"Write `.*?`", "", manual.prose(page)))
        if not (ROOT / name).exists()
    ]
    assert missing == []


def source_text():
    """All of the C code, with neighbouring strings joined."""
    files = (path for path in (ROOT / "src").rglob("*") if path.suffix in (".c", ".h", ".def"))
    return re.sub(r'"[\s\\]*"', "", "".join(path.read_text() for path in files))


def test_the_pages_that_the_source_names_exist():
    names = set(re.findall(r"docs/[\w/-]+\.md", source_text()))
    assert names and [name for name in names if not (ROOT / name).exists()] == []


def test_the_messages_in_troubleshooting_are_in_the_source():
    source = source_text()
    cells = re.findall(r"^\| (`.*?) \|", (DOCS / "troubleshooting.md").read_text(), re.MULTILINE)
    messages = [message for cell in cells for message in re.findall(r"`(.*?)`", cell)]

    assert len(messages) > 40
    assert [
        message
        for message in messages
        if not re.search(".*".join(re.escape(part.strip()) for part in message.split("…")), source)
    ] == []


@pytest.fixture(scope="session")
def stage(home, prefix, build, nvidia_driver):
    """What the pages take for granted, and the variables that make it work."""
    folder, tools = home / "manual", home / "manual-tools"
    (folder / "package").mkdir(parents=True)
    (tools / "site-packages").mkdir(parents=True)
    app = build("manual_app.c", nvidia_driver, name="app")
    (folder / "app").symlink_to(app)
    (folder / "examples").symlink_to(ROOT / "examples")
    for script in ("train.py", "package/module.py"):
        (folder / script).write_text("def step(): sum(range(100_000))\nstep()\n")
    shutil.copy(ROOT / "tests/standins/torch.py", tools / "site-packages")
    for name in ("python", "python3"):
        (tools / name).symlink_to(sys.executable)
    # Open MPI refuses a flag that is given twice, so pages are free to choose the binding.
    mpirun = shlex.join(OPEN_MPI.launcher(1)[:-2]).replace(" --bind-to none", "")
    for script, line in [(folder / "run.sh", "./app"), (tools / "mpirun", f'{mpirun} "$@"')]:
        script.write_text(f"#!/bin/sh\nexec {line}\n")
        script.chmod(0o755)
    variables = {
        "PATH": f"{tools}:{prefix}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "PYTHONPATH": str(tools / "site-packages"),
        "LD_LIBRARY_PATH": f"{nvidia_driver.parent}:{prefix}/lib",
        "STANDIN_GPU_WORK": "gpu-work",
    }
    for output, steps in [("RUN", 150), ("B", 5)]:
        succeed(
            ["sonde", "run", "-o", output, "--", app, steps], cwd=folder, env=os.environ | variables
        )
    for name in ("A", "sonde-output"):
        shutil.copytree(folder / "RUN", folder / name)
    return folder, variables


def parses(command, environment):
    """The parser reads flags in order, so it gives help only if it knows all those before."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = []
    for word in lexer:
        if word in ("--", "./app") or word[:1] in tuple("|&;<>"):
            break
        words.append(word)
    return execute([*words, "--help"], env=environment)


def test_a_command_that_is_not_run_still_has_its_flags_checked(stage, scratch):
    environment = os.environ | stage[1]
    assert parses("sonde run --cpu 100 -- ./app > log", environment).returncode == 0
    assert parses("sonde run --cpus-per-second 100 -- ./app", environment).returncode == 2
    assert parses("sonde report RUN --fromat json | less", environment).returncode == 2


@pytest.mark.parametrize(
    "page",
    [*(pytest.param(page, marks=pytest.mark.alone) for page in GUIDES), *REFERENCE],
    ids=name_of,
)
def test_the_commands_run(page, stage, scratch, amd_machine, standin_rocm):
    folder, variables = stage
    nvidia = os.environ | variables
    amd = amd_machine("MI300A", PATH=nvidia["PATH"])
    shutil.copytree(folder, scratch, symlinks=True, dirs_exist_ok=True)

    for block in manual.shell_blocks(page):
        assert set(block.marks) <= {"not run", "status", "gpu", "prints"}
        if "not run" in block.marks:
            for line, start in block.commands:
                result = parses(line[start:], nvidia)
                assert result.returncode == 0, f"{line}\n{result.stderr}"
            continue
        is_amd = block.marks.get("gpu") == "AMD"
        (scratch / "app").unlink()
        shutil.copy(standin_rocm / "rocm_user" if is_amd else folder / "app", scratch / "app")
        script = block.text if page in GUIDES else "\n".join(line for line, _ in block.commands)
        script = re.sub(r"mpirun -n (?!1 )\d+", "mpirun -n 2", script)

        result = execute(["bash", "-exc", script], env=amd if is_amd else nvidia)

        printed = result.stdout + result.stderr
        assert result.returncode == int(block.marks.get("status", 0)), printed
        for text in filter(None, block.marks.get("prints", "").split("; ")):
            assert text in " ".join(block.following.split())
            assert text in " ".join(printed.split()), printed
