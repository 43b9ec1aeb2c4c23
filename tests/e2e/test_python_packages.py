"""The Python packages sonde and rocprofsys, and their installation by pip."""

import json
import os
import tarfile

import pytest
from pythons import EACH_PYTHON, NEWEST, OLDEST, SYSTEM
from support import PROGRAMS, ROOT, Run, execute, query, succeed, wait_until

REGIONS = PROGRAMS / "python" / "package_regions.py"
# A generator or a coroutine has a call for each time that it runs.
CALLS = {
    "countdown": 5,
    "naïve <b>'name'</b>": 1,
    "Model.make": 3,
    "Model.step": 3,
    "cached": 1,
    "echo": 4,
    "held": 4,
    "closed_early": 2,
    "give_way": 4,
    "a": 2,
    "b": 2,
    "waiting": 4,
    "cancelled": 2,
    "stream": 8,
    "resumed": 1,
}
PIP = [SYSTEM, "-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir"]


@pytest.fixture
def importable(prefix):
    return {**os.environ, "PYTHONPATH": str(prefix / "lib/sonde/python")}


@EACH_PYTHON
def test_decorated_code_behaves_as_it_does_alone(sonde, importable, python):
    run = sonde.run_unharmed(python, "-Werror", REGIONS, env=importable)

    assert (run.result.returncode, run.result.stderr) == (0, "")
    assert run.result.stdout.count("stream closed") == 2
    assert run.calls == CALLS
    assert run.health["complete"]
    marks = {mark["name"]: mark["count"] for mark in run.report["marks"]}
    assert (marks["batch"], marks.get("paused")) == (3, None)
    (loss,) = [row for row in run.report["counters"] if row["name"] == "loss"]
    assert (loss["updates"], loss["min"], loss["max"], loss["last"]) == (3, 0.5, 3, 2)


def test_a_suspended_function_has_no_region_open(sonde, importable):
    (marks,) = query(
        sonde.run(SYSTEM, REGIONS, env=importable).trace,
        """select name, 'in ' || coalesce((select group_concat(name, '/') from
               (select name from ancestor_slice(mark.id) order by depth)), '')
           from slice mark where name glob 'in *'""",
    )

    assert len(marks) == 14
    assert [found for _, found in marks] == [expected for expected, _ in marks]


def test_a_report_loads_into_pandas(sonde, importable):
    run = sonde.run(SYSTEM, REGIONS, env=importable)
    run.output = run.output.rename(sonde.scratch / "-a run")
    script = """if True:
        import json, pandas, sonde
        report = sonde.load("-a run")
        regions = report.frame("regions").set_index("name")
        assert (regions.calls.dtype, regions.total_s.dtype) == (int, float)
        assert pandas.DataFrame(report.marks).equals(report.frame("marks"))
        assert all(len(report.frame(name)) == len(rows) for name, rows in report.tables.items())
        assert "health.unavailable" in report.tables and "command" not in report.tables
        try:
            sonde.load("absent")
        except sonde.ReportError as error:
            print(json.dumps([regions.calls.to_dict(), report.data, str(error)]))
    """
    calls, data, error = json.loads(succeed([SYSTEM, "-c", script], env=importable))

    assert (calls, data) == (CALLS, run.report)
    assert "absent" in error


@pytest.mark.parametrize("python", [OLDEST, NEWEST], ids=["oldest", "newest"])
def test_rocprofsys_records_with_no_launcher(sonde, prefix, python):
    result = execute(
        [python, PROGRAMS / "python" / "package_rocprofsys.py"],
        env={**os.environ, "PYTHONPATH": str(prefix / "lib/python/site-packages")},
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "no child\n", "")

    run = Run(sonde, sonde.scratch / "rocprofsys-package_rocprofsys-output")
    wait_until(lambda: all(any(run.folder.glob(name)) for name in ("*.proto", "wall_clock*")))
    assert run.calls == {
        "outer": 1,
        "work": 1,
        "fib": 15,
        "leaf": 3,
        "steps": 3,
        "[leaf][package_rocprofsys.py:11]": 1,
        "hooked": 1,
        "last": 1,
    }
    assert run.regions["fib"]["category"] == "python"


def test_importing_is_light_and_starts_nothing(scratch, importable):
    script = "import rocprofsys, sys; print(rocprofsys.is_initialized(), *sys.modules)"
    initialized, *modules = succeed([SYSTEM, "-Sc", script], env=importable).split()

    assert initialized == "False"
    assert not {"typing", "inspect", "threading", "json", "subprocess"} & set(modules)
    assert not any(scratch.iterdir())


def test_coverage_files_are_added_up(sonde, build, importable):
    run = sonde.run(build("covered.c", "-O0"), flags=["--coverage=function"])
    script = """if True:
        import rocprofsys, sys
        coverage = rocprofsys.coverage
        summary, details = coverage.load(sys.argv[1])
        both = coverage.concat(details, details)
        assert coverage.get_summary(both) == summary
        assert summary.get_uncovered_functions() == {"never"}
        assert coverage.get_top(both, 1)[0].count == 160
        assert coverage.get_bottom(both, 1)[0].function == "never"
        coverage.save(summary, details, "new/copy")
    """
    succeed([SYSTEM, "-c", script, run.folder / "coverage.json"], env=importable)

    original, copy = (
        json.loads(path.read_text(), parse_float=lambda text: round(float(text), 9))
        for path in (run.folder / "coverage.json", sonde.scratch / "new/copy.json")
    )
    assert copy == original


def test_pip_installs_the_command_and_both_packages(scratch):
    if "SONDE_PREFIX" in os.environ:
        pytest.skip("an installation is under test, and not a build folder")
    backend = "import sonde_backend; print(sonde_backend.build_sdist('.'))"
    archive = succeed([SYSTEM, "-Bc", backend], env={"PYTHONPATH": str(ROOT / "python/backend")})
    with tarfile.open(archive.strip()) as sources:
        packed = {name.partition("/")[2] for name in sources.getnames()}
    assert {"PKG-INFO", "CMakeLists.txt", "src/cli/main.c", "python/sonde/py.typed"} <= packed

    succeed([SYSTEM, "-m", "venv", "--without-pip", "an env"])
    programs = scratch / "an env/bin"
    built = os.environ.get("SONDE_BUILD", ROOT / "build")
    succeed(
        [*PIP, "--python", programs / "python", "install", "--no-index", "--no-compile"]
        + [f"--config-settings=prebuilt={built}", archive.strip()]
    )

    record = "import rocprofsys, sonde; sonde.region('a')(rocprofsys.user.region('b')(dir))()"
    succeed([programs / "rocprof-sys-run", "-o", "out", "--", programs / "python", "-c", record])
    (scratch / "app.py").write_text("def leaf(): pass\nleaf()\n")
    trace = [programs / "sonde", "python", "--python", programs / "python", "-o", "calls", "app.py"]
    succeed(trace)
    count = "import sonde; print(*((r['name'], r['calls']) for r in sonde.load('calls').regions))"
    assert "('leaf', 1)" in succeed([programs / "python", "-c", count])

    read = "import sonde; print(*sorted(row['name'] for row in sonde.load('out').regions))"
    assert {"a", "b"} <= set(succeed([programs / "python", "-c", read]).split())


def test_the_build_backend_names_all_that_is_missing(scratch):
    def error_of(settings, path=os.environ["PATH"]):
        result = execute(
            [SYSTEM, "-Bc", f"import sonde_backend; sonde_backend.build_wheel('.', {settings})"],
            env={"PYTHONPATH": str(ROOT / "python/backend"), "PATH": path},
        )
        assert result.returncode == 1 and "Traceback" not in result.stderr
        return result.stderr

    error = error_of(
        {"cmake-args": f"-DCMAKE_FIND_ROOT_PATH={scratch} -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"}
    )
    assert all(text in error for text in ("libdw-dev", "zydis-devel", "docs/installing.md"))
    assert "no cmake is on PATH" in error_of({}, path=str(scratch))
    assert "no config setting 'bild'" in error_of({"bild": "x"})
