"""Sanitizers, and languages with runtimes of their own, run unharmed."""

import sys

import pytest
from support import PROGRAMS, SAMPLERS, need


@SAMPLERS
@pytest.mark.parametrize(
    "compiler, sanitizer", [("gcc", "address"), ("clang", "address"), ("gcc", "undefined")]
)
def test_a_sanitized_program(sonde, build, compiler, sanitizer, flags):
    run = sonde.run_unharmed(
        build("resources.c", f"-fsanitize={sanitizer}", compiler=compiler),
        "closes_descriptors",
        flags=flags,
    )

    assert run.result.returncode == 0
    assert run.total_s("work") > 0.2


def test_asan_finds_no_leak_that_is_ours(sonde, build):
    run = sonde.run_unharmed(build("threads.c", "-fsanitize=address"), "exits_as_threads_start")

    assert run.result.returncode == 0


def test_asan_still_finds_bugs_and_keeps_its_own_defaults(sonde, build, scratch):
    (scratch / "bug.c").write_text(
        '#include <stdlib.h>\nconst char *__asan_default_options(void) { return "exitcode=42"; }\n'
        "int main(int argc, char **argv) { return ((volatile char *)malloc(1))[argc]; }\n"
    )
    run = sonde.run(build(scratch / "bug.c", "-fsanitize=address"))

    assert run.result.returncode == 42
    assert "heap-buffer-overflow" in run.result.stderr


@SAMPLERS
def test_go(sonde, go_program, flags):
    run = sonde.run_unharmed(go_program, flags=flags)

    assert run.total_s("main.churn") > 0.05
    assert ["echo", "child"] in [process["command"] for process in run.report["processes"]]


@SAMPLERS
def test_node(sonde, flags):
    run = sonde.run_unharmed(need("node"), PROGRAMS / "busy.js", flags=flags)

    assert run.result.stdout.endswith("42\n")
    assert run.total_s("[generated code]") > 0
    assert len(run.report["processes"]) >= 2


@SAMPLERS
def test_java(sonde, flags):
    run = sonde.run_unharmed(need("java"), PROGRAMS / "Busy.java", flags=flags)

    assert run.result.stdout.endswith("overflowed\n3\n")
    assert "libjvm.so" in {row["module"] for row in run.report["functions"]}


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_python_workers(sonde, scratch, method):
    (scratch / "pool.py").write_text(
        "import multiprocessing, sys\n"
        "if __name__ == '__main__':\n"
        "    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:\n"
        "        print(pool.map(sum, [range(10**7)] * 4))\n"
    )
    run = sonde.run_unharmed(sys.executable, "pool.py", method)

    assert len(run.report["processes"]) >= 3
    # Nobody waits for a fork server, so the run's CPU time may be unknown.
    sampled_s = sum(row["self_s"] for row in run.report["functions"])
    assert run.total_s("mapstar") > 0.5 * max(sampled_s, run.report["cpu_s"] or 0)
